//! Nothing is compiled or measured twice.

use crate::common::json;
use crate::project::{BY_REFERENCE, TUNE, names, project, space, statuses};
use serde_json::{Value, json};

fn same_as(report: &Value) -> Vec<&str> {
    report["results"].as_array().unwrap().iter().map(|result| result["same_as"].as_str().unwrap_or("-")).collect()
}

#[test]
fn an_unread_axis_gives_twins_and_one_of_the_launch_only_shares_the_code() {
    let folder = project("right", BY_REFERENCE);
    let file = space("right wrong", BY_REFERENCE).replace("block = 64", "block = '{WIDTH}'");
    folder.write("t.toml", file + "\nWIDTH = [50, 64]\nTWIN = [1, 2]");
    for flags in ["--device cpu --journal j", "--device cpu --journal j", "--devices cpu,cpu"] {
        let report = json(&mut folder.run(&format!("tune t.toml --max-time 0.05 {flags}")));
        let (names, results) = (names(&report), &report["results"]);
        assert_eq!(same_as(&report), ["-", names[0], "-", names[2], "-", names[4], "-", names[6]]);
        assert!(statuses(&report).ends_with("wrong wrong wrong wrong"));
        assert_eq!((&results[1]["launches"], &results[1]["time_us"]), (&json!(0), &results[0]["time_us"]));
        let twin = report["best"]["name"].as_str().unwrap().replace("TWIN=1", "TWIN=2");
        assert!(report["tuning"]["ties"].as_array().unwrap().contains(&json!(twin)));
        assert_eq!(report["tuning"]["compiles"], if report["tuning"]["resumed"] == 0 { 2 } else { 0 });
    }
}

#[test]
fn a_define_that_is_read_and_changes_nothing_gives_twins() {
    let folder = project("right", "");
    folder.write("planted.hip", format!("static_assert(UNROLL > 0);\n{}", include_str!("../kernels/planted.hip")));
    folder.write("t.toml", space("right hangs", "") + "\nUNROLL = [1, 2]");
    let report = json(&mut folder.run(TUNE));
    assert_eq!((statuses(&report).as_str(), &report["tuning"]["compiles"]), ("ok ok timeout timeout", &json!(4)));
    assert_eq!(same_as(&report), ["-", "KIND=right UNROLL=1", "-", "KIND=hangs UNROLL=1"]);
}

#[test]
fn twins_have_one_vote_and_a_comment_reads_no_define() {
    let folder = project("right", "");
    folder.write("planted.hip", format!("// PAD is unused.\n{}", include_str!("../kernels/planted.hip")));
    let rule = "restrict = [\"KIND == 'wrong' or PAD == 1\", \"KIND == 'right' or WIDTH == 64\"]";
    let file = space("right wrong", rule).replace("block = 64", "block = '{WIDTH}'");
    folder.write("t.toml", file + "\nWIDTH = [50, 64]\nPAD = [1, 2, 3]");
    let report = json(&mut folder.run(TUNE));
    assert!(statuses(&report).ends_with("wrong wrong wrong") && report["best"]["params"]["KIND"] == "right");
    assert_eq!(report["tuning"]["compiles"], 2);
}

#[test]
fn a_launch_size_takes_one_compile_whatever_it_is_called() {
    for name in ["N", "W", "block"] {
        let program = format!(
            "step = [{{ kernel = 'k.hip', grid = 1, block = '{{{name}}}' }}]\ntune = {{ check = false, space = {{ {name} = [1, 2, 3] }} }}"
        );
        let folder = crate::common::Folder::with(&[("k.hip", "__global__ void k() {}"), ("k.toml", &program)]);
        let report = crate::common::json(&mut folder.run("tune k.toml --device cpu --max-time 0.01"));
        assert_eq!(report["tuning"]["compiles"], 1, "{name}");
    }
}
