//! Each flaw is blamed on its own candidate.

use crate::common::{json, json_with_code, warning_codes};
use crate::project::{BY_REFERENCE, REFERENCE, TUNE, error, project, space, statuses};
use serde_json::Value;

#[test]
fn each_planted_flaw_is_blamed_on_its_own_candidate() {
    let kinds = "wrong clobbers right broken crashes slower hangs not_a_number lazy overruns slow";
    for check in [BY_REFERENCE, ""] {
        let folder = project(kinds, check);
        let report = json(&mut folder.run(&format!("{TUNE} --t4 t4.json")));
        assert_eq!(
            statuses(&report),
            "wrong wrong ok compile-error fault slower timeout wrong wrong fault slower",
            "{check}"
        );
        assert_eq!(report["best"]["params"]["KIND"], "right");
        assert_eq!(warning_codes(&report).contains(&"no-reference"), check.is_empty());
        assert!(error(&report, 3).contains("planted compile error"));
        assert!(error(&report, 8).contains("1 of the 100 elements of `y` were never written"));

        let t4: Value = serde_json::from_slice(&std::fs::read(folder.path("t4.json")).unwrap()).unwrap();
        let invalidity: Vec<_> = t4["results"].as_array().unwrap()[1..7]
            .iter()
            .map(|result| result["invalidity"].as_str().unwrap())
            .collect();
        assert_eq!(invalidity, ["correctness", "correct", "compile", "runtime", "correct", "timeout"]);
    }
}

#[test]
fn with_no_right_candidate_or_no_majority_nothing_wins() {
    let folder = project("right wrong", "");
    assert_eq!(statuses(&json_with_code(&mut folder.run(TUNE), 1)), "inconclusive inconclusive");
    json(&mut folder.run("op a*3 f32:100 -n 1 --dump e"));
    folder.write("t.toml", space("right wrong", "expect = { y = 'e/out.npy' }"));
    assert!(json_with_code(&mut folder.run(TUNE), 1)["best"].is_null());
    json(&mut folder.run("op a*2 f32:100 -n 1 --dump e"));
    assert_eq!(statuses(&json(&mut folder.run(TUNE))), "ok wrong");
}

#[test]
fn a_changed_input_is_wrong_and_a_workspace_is_not() {
    for check in [BY_REFERENCE, "expect = { y = 'e/out.npy' }"] {
        let folder = project("clobbers nudges_input uses_workspace right", check);
        json(&mut folder.run("op a*2 f32:100 -n 1 --dump e"));
        let report = json(&mut folder.run(TUNE));
        assert_eq!((statuses(&report).as_str(), warning_codes(&report)), ("wrong wrong slower ok", vec![]), "{check}");
        assert!(error(&report, 1).contains("changes its input `x`"));

        let marked = |program: &str| program.replace("x = 'f32:100'", "x = 'f32:100:reset'");
        folder.write("t.toml", marked(&space("clobbers slow", check)));
        folder.write("plain.toml", marked(REFERENCE));
        assert_eq!(statuses(&json(&mut folder.run(TUNE))), "ok slower", "{check}");
    }
}

#[test]
fn an_input_that_every_candidate_changes_is_warned_of() {
    let folder = project("clobbers", "expect = { y = 'e/out.npy' }");
    json(&mut folder.run("op a*2 f32:100 -n 1 --dump e"));
    let report = json(&mut folder.run(TUNE));
    assert!(report["warnings"][0]["message"].as_str().unwrap().contains("leaves out `x`"), "{report}");
}

#[test]
fn a_scratch_buffer_has_no_say_in_the_majority() {
    let folder = project("right slow uses_workspace", "");
    assert_eq!(statuses(&json(&mut folder.run(TUNE))), "ok slower wrong");
    folder.write(
        "t.toml",
        space("right slow uses_workspace", "").replace("workspace = 'f32:100", "workspace = 'f32:100:scratch"),
    );
    assert_eq!(statuses(&json(&mut folder.run(TUNE))), "ok slower slower");
}

#[test]
fn one_that_is_right_only_at_first_neither_wins_nor_ties_nor_harms_another() {
    for check in [BY_REFERENCE, ""] {
        for (kinds, expected) in [
            ("idles_later right overruns_later", "wrong ok fault"),
            ("overruns_later idles_later clobbers_later right", "fault wrong wrong ok"),
            ("right clobbers_later", "ok wrong"),
        ] {
            assert_eq!(
                statuses(&json(&mut project(kinds, check).run(&format!("{TUNE} --dump out")))),
                expected,
                "{check}"
            );
        }
        // A precision this wide makes them ties, whichever is ahead.
        let report = json(&mut project("right level_and_wrong_later", check).run(&format!("{TUNE} --precision 90")));
        assert_eq!((statuses(&report).as_str(), &report["tuning"]["ties"]), ("ok wrong", &Value::Array(Vec::new())));
    }
}

#[test]
fn zeros_do_not_pass_for_small_values_and_idlers_are_no_majority() {
    let folder = project("1 0", BY_REFERENCE);
    folder.write("plain.toml", REFERENCE.replace("a * 2", "a * 1e-7"));
    folder.write("planted.hip", "__global__ void twice(float *x, float *y, float *, int n) { for (int i = 0; i < n; i++) if (KIND < 2) y[i] = KIND * 1e-7f * x[i]; }");
    assert_eq!(statuses(&json(&mut folder.run(TUNE))), "ok wrong");
    folder.write("t.toml", space("1 2 3", "").replace(":out", ""));
    assert_eq!(statuses(&json(&mut folder.run(TUNE))), "ok wrong wrong");
}

#[test]
fn one_cut_off_beside_a_rival_that_proves_wrong_gets_its_chance() {
    let folder = project("0 1", "expect = { y = 'f32:100:fill=1' }");
    let body = "for (int i = 0; i < n; i++) y[i] = KIND || !hiptime_runs; hiptime_runs++; for (long t = wall_clock64(); wall_clock64() - t < KIND * 110000000l;) {}";
    folder.write("planted.hip", format!("__device__ int hiptime_runs; __global__ void twice(float *, float *y, float *, int n) {{ if (!blockIdx.x && !threadIdx.x) {{ {body} }} }}"));
    assert_eq!(statuses(&json(&mut folder.run("tune t.toml --device cpu --max-time 0.05"))), "wrong ok");
}

#[test]
fn zeros_are_an_input_if_the_reference_reads_them() {
    let zeros = |text: &str| {
        text.replace("x = 'f32:100'", "x = 'f32:100:zeros'")
            .replace("workspace = 'f32:100'", "workspace = 'f32:100:zeros'")
    };
    let folder = project("", "");
    folder.write("t.toml", zeros(&space("0 1 2", BY_REFERENCE)));
    folder.write("plain.toml", zeros(&REFERENCE.replace("unused = 'u8:1'", "workspace = 'f32:100'")));
    let body =
        "int i = blockIdx.x * 64 + threadIdx.x; if (i < n) { y[i] = 2 * x[i]; if (KIND) (KIND == 1 ? x : w)[i] = 1; }";
    folder.write("planted.hip", format!("__global__ void twice(float *x, float *y, float *w, int n) {{ {body} }}"));
    assert_eq!(statuses(&json(&mut folder.run(TUNE))).replace("slower", "ok"), "ok wrong ok");
}

#[test]
fn a_large_input_is_watched_too() {
    let folder = project("", "");
    folder.write(
        "t.toml",
        space("0 1", "expect = { y = 'f32:100:fill=1' }").replace("x = 'f32:100'", "x = 'f32:2000000'"),
    );
    let body = "for (int i = 0; i < n; i++) y[i] = 1; if (KIND && hiptime_runs++ == 1) for (int i = 0; i < 9999; i++) x[i] = 0;";
    folder.write("planted.hip", format!("__device__ int hiptime_runs; __global__ void twice(float *x, float *y, float *, int n) {{ if (!blockIdx.x && !threadIdx.x) {{ {body} }} }}"));
    assert!(error(&json(&mut folder.run(TUNE)), 1).contains("a later launch changed its input `x`"));
}

#[test]
fn a_result_that_the_majority_cannot_compare_is_named() {
    let folder = project("", "");
    let file = space("right", "")
        .replace("'f32:100:out'", "'f32:{N}:zeros:out'")
        .replace("workspace = 'f32:100'", "workspace = 'f32:100:zeros:out'");
    folder.write("t.toml", file + "\nN = [100, 200]");
    assert!(json(&mut folder.run(TUNE))["warnings"].to_string().contains("`y` was not compared"));
}
