//! `compare` with any number of candidates.

use crate::common::{complaint, json, json_with_code};
use crate::task::{BRIEFLY, PROGRAM, each, kernel, task};

fn lasting(ticks: u32) -> String {
    format!("const auto start = wall_clock64(); while (wall_clock64() - start < {ticks}) {{}} work();")
}

#[test]
fn a_failure_stops_no_other_candidate_and_the_rest_are_ranked() {
    let folder = task(&[
        ("slow", &lasting(200_000)),
        ("empty", ""),
        ("broken", "work("),
        ("crashes", "*(volatile float *)8 = 0;"),
        ("hangs", "while (*(volatile float *)x < 2) {}"),
        ("same", "work();"),
    ]);
    folder.write("other.hip", "__global__ void k(float *y) {}");
    folder.write("typo.toml", "[buffers");
    let words = format!(
        "compare old.toml slow.hip empty.hip broken.hip crashes.hip hangs.hip other.hip typo.toml same.hip --check --timeout 2 {BRIEFLY}"
    );
    let report = json_with_code(&mut folder.run(&words), 1);
    assert_eq!(
        each(&report["results"], "name"),
        ["old", "slow", "empty", "broken", "crashes", "hangs", "other", "typo", "same"]
    );
    let statuses = ["ok", "ok", "wrong", "compile-error", "fault", "timeout", "launch-error", "compile-error", "ok"];
    assert_eq!(each(&report["results"], "status"), statuses);
    let comparisons = report["comparisons"].as_array().unwrap();
    assert_eq!(Vec::from_iter(comparisons.iter().map(|found| [&found["old"], &found["new"]])), [[0, 1], [0, 8]]);
    let is_first_quicker = comparisons[0]["ratio"].as_f64() < comparisons[1]["ratio"].as_f64();
    assert_eq!([&comparisons[0]["rank"], &comparisons[1]["rank"]], if is_first_quicker { [1, 2] } else { [2, 1] });

    let output = folder.run(&format!("compare old.toml empty.hip same.hip --check {BRIEFLY}")).output().unwrap();
    let (table, said) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    let starts: Vec<_> =
        table.lines().skip(1).take(3).map(|line| Vec::from_iter(line.split_whitespace().take(2))).collect();
    assert_eq!(starts, [["old", "old"], ["1", "same"], ["empty", "wrong"]]);
    assert!(said.contains("error (empty): 1024 of the 1024 elements of `y`"), "{said}");
    let csv =
        folder.run(&format!("compare old.toml empty.hip same.hip --check --csv {BRIEFLY}")).output().unwrap().stdout;
    let verdicts = csv::Reader::from_reader(&csv[..]).into_records().map(|row| !row.unwrap()[18].is_empty());
    assert_eq!(Vec::from_iter(verdicts), [false, false, true]);
}

#[test]
fn a_difference_is_wrong_whether_or_not_a_check_was_asked_for() {
    let folder = task(&[("empty", ""), ("once", "if (launch == 1) work();")]);
    for words in ["empty.hip", "empty.hip --check", "once.hip", "once.hip --check"] {
        let report = json_with_code(&mut folder.run(&format!("compare old.toml {words} {BRIEFLY}")), 1);
        assert_eq!(each(&report["results"], "status"), ["ok", "wrong"], "{words}");
    }
}

#[test]
fn outputs_are_compared_where_names_and_forms_match() {
    let folder = task(&[]);
    let op = |buffers: &str, input: &str, out: &str| {
        format!("[buffers]\n{buffers}\n[[step]]\nop = '2 * a + 1'\nargs = ['{input}']\nout = '{out}'\n")
    };
    for (program, is_comparable) in [
        (op("unused = 'f32:8'\ny = 'f32:1024:out'\nx = 'f32:1024'", "x", "y"), true),
        (op("input = 'f32:1024'", "input", "y"), true),
        (op("x = 'f32:1024'", "x", "z"), false),
        (op("x = 'f16:1024'", "x", "y"), false),
        (op("x = 'f32:512'", "x", "y"), false),
    ] {
        folder.write("new.toml", &program);
        let plain = &json(&mut folder.run(&format!("compare old.toml new.toml {BRIEFLY}")))["results"][1];
        assert!(plain["check"].is_null() != is_comparable, "{program}");
        let checked = json_with_code(
            &mut folder.run(&format!("compare old.toml new.toml --check {BRIEFLY}")),
            (!is_comparable).into(),
        );
        let error = checked["results"][1]["error"].as_str().unwrap_or_default();
        assert!(is_comparable || error.contains("nothing to compare with the old one's `y` as f32:1024"), "{error}");
    }
}

#[test]
fn a_fused_program_needs_only_the_last_outputs_and_sets_no_rules() {
    let folder = task(&[("off", "work(); y[3] += 0.5f;")]);
    let first = "[buffers]\nx = 'f32:1024'\n[[step]]\nop = '2 * a'\nargs = ['x']\nout = 'twice'\n";
    folder.write("steps.toml", format!("{first}[[step]]\nop = 'a + 1'\nargs = ['twice']\nout = 'y'"));
    folder.write("lazy.toml", first);
    folder.write("loose.toml", PROGRAM.replace("plain", "off") + "[check]\natol = 0.6");
    folder.write("hidden.toml", PROGRAM.replace("plain", "off").replace(":out", ":scratch"));
    let report = json_with_code(
        &mut folder.run(&format!("compare steps.toml old.toml lazy.toml loose.toml hidden.toml --check {BRIEFLY}")),
        1,
    );
    assert_eq!(each(&report["results"], "status"), ["ok", "ok", "wrong", "wrong", "wrong"]);
    json(&mut folder.run(&format!("compare loose.toml old.toml --check {BRIEFLY}")));
}

#[test]
fn code_takes_the_place_of_the_kernel_under_its_name_or_as_the_only_one() {
    let folder = task(&[]);
    folder.write("old.toml", PROGRAM.to_owned() + "entry = 'affine'\ndefines = { ONE = 1 }");
    folder.write("two.cpp", kernel("work();") + "__global__ void helper() {}");
    std::fs::create_dir(folder.path("mine")).unwrap();
    folder.write(
        "mine/two.cu",
        "// In place of affine.\n".to_owned() + &kernel("n *= ONE; work();").replace("affine", "renamed"),
    );
    let report = json(&mut folder.run(&format!("compare old.toml two.cpp mine/two.cu --check --dump out {BRIEFLY}")));
    assert_eq!(each(&report["results"], "name"), ["old", "two.cpp", "mine/two.cu"]);
    assert_eq!(folder.values::<f32>("out/new2/y.npy"), folder.values::<f32>("out/old/y.npy"));
}

#[test]
fn a_failure_of_the_old_one_is_its_own() {
    let folder = task(&[("plain", "work("), ("new", "work();")]);
    let report = json_with_code(&mut folder.run("compare old.toml new.hip new.hip --strict"), 1);
    assert_eq!(each(&report["results"], "status"), ["compile-error"]);
}

#[test]
fn saved_reports_are_ranked_too() {
    let folder = task(&[]);
    let mut saved = json(&mut folder.run("run old.toml -n 1"));
    for (name, time_us) in [("old", 10.0), ("slow", 30.0), ("quick", 5.0)] {
        saved["results"][0]["time_us"] = time_us.into();
        folder.write(&format!("{name}.json"), saved.to_string());
    }
    let report = json_with_code(&mut folder.run("compare old.json slow.json quick.json --fail-slower 10"), 3);
    let fields =
        |found: &serde_json::Value| ["ratio", "rank", "old", "new"].map(|field| found[field].as_f64().unwrap());
    assert_eq!(
        Vec::from_iter(report["comparisons"].as_array().unwrap().iter().map(fields)),
        [[3.0, 2.0, 0.0, 1.0], [0.5, 1.0, 2.0, 3.0]]
    );
    assert!(complaint(&mut folder.run("compare old.json slow.json --check"), 2).contains("no outputs to check"));
}
