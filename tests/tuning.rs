//! `tune`: wrong candidates never win, failures stop nothing, and nothing is lost.

mod common;

use common::{Folder, complaint, example, json, json_with_code, warning_codes};
use hiptime::{Candidate, Status, Time, TuneOptions, spin, tune};
use serde_json::{Value, json};

const REFERENCE: &str = "[buffers]\nunused = 'u8:1'\nx = 'f32:100'\n[[step]]\nop = 'a * 2'\nargs = ['x']\nout = 'y'";

fn space(kinds: &str, check: &str) -> String {
    let step = "kernel = 'planted.hip'\nentry = 'twice'\ngrid = 2\nblock = 64\nargs = ['x', 'y', 'i32=100']";
    format!(
        "[buffers]\nx = 'f32:100'\ny = 'f32:100:out'\n[[step]]\n{step}\n[tune]\n{check}\n[tune.space]\nKIND = {:?}",
        kinds.split(' ').collect::<Vec<_>>()
    )
}

fn project(kinds: &str, check: &str) -> Folder {
    Folder::with(&[
        ("planted.hip", include_str!("kernels/planted.hip")),
        ("plain.toml", REFERENCE),
        ("t.toml", &space(kinds, check)),
    ])
}

/// With `ok` for `slower` too, since which of two right candidates is faster is no test's business.
fn statuses(report: &Value) -> String {
    report["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| result["status"].as_str().unwrap().replace("slower", "ok"))
        .collect::<Vec<_>>()
        .join(" ")
}

const TUNE: &str = "tune t.toml --device cpu --max-time 0.05 --timeout 2";

#[test]
fn each_planted_flaw_is_blamed_on_its_own_candidate() {
    let kinds = "wrong clobbers right broken crashes also_right hangs not_a_number lazy overruns slow";
    for check in ["reference = 'plain.toml'", ""] {
        let folder = project(kinds, check);
        let report = json(&mut folder.run(&format!("{TUNE} --t4 t4.json")));
        assert_eq!(statuses(&report), "wrong wrong ok compile-error fault ok timeout wrong wrong fault ok", "{check}");
        assert!(["right", "also_right", "slow"].contains(&report["best"]["params"]["KIND"].as_str().unwrap()));
        assert_eq!(warning_codes(&report).contains(&"no-reference"), check.is_empty());
        assert!(report["results"][3]["error"].as_str().unwrap().contains("planted compile error"));
        assert!(
            report["results"][8]["error"].as_str().unwrap().contains("1 of the 100 elements of `y` were never written")
        );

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
    assert_eq!(statuses(&json_with_code(&mut folder.run(TUNE), 1)), "wrong wrong");
    json(&mut folder.run("op a*3 f32:100 -n 1 --dump e"));
    folder.write("t.toml", space("right wrong", "expect = { y = 'e/out.npy' }"));
    assert!(json_with_code(&mut folder.run(TUNE), 1)["best"].is_null());
    json(&mut folder.run("op a*2 f32:100 -n 1 --dump e"));
    assert_eq!(statuses(&json(&mut folder.run(TUNE))), "ok wrong");
}

#[test]
fn a_journal_resumes_from_any_point_and_never_serves_a_stale_entry() {
    let folder = project("right wrong also_right slow", "");
    let resume = |more: &str| json(&mut folder.run(&format!("{TUNE} --journal j {more}")));
    let (first, journal) = (resume(""), std::fs::read(folder.path("j")).unwrap());
    let again = resume("");
    assert_eq!(
        (&again["results"], &again["tuning"]["resumed"], &again["tuning"]["measure_ms"]),
        (&first["results"], &json!(4), &json!(0.0))
    );

    let ends: Vec<_> = (0..journal.len()).filter(|&at| journal[at] == b'\n').collect();
    for (length, resumed) in [(5, 0), (ends[2] + 30, 2), (ends[6] + 1, 4)] {
        folder.write("j", &journal[..length]);
        let report = resume("");
        assert_eq!((statuses(&report).as_str(), &report["tuning"]["resumed"]), ("ok wrong ok ok", &json!(resumed)));
    }
    assert_eq!(resume("--seed 1")["tuning"]["resumed"], 0);
    folder.write("planted.hip", format!("{}// edited", include_str!("kernels/planted.hip")));
    assert_eq!(resume("")["tuning"]["resumed"], 0);
}

#[test]
fn a_file_that_is_not_a_journal_of_this_version_is_left_as_it_is() {
    let folder = project("right", "");
    for (text, cause) in [("my notes", "not a hiptime journal"), ("{\"hiptime_journal\":2}\n", "version 2")] {
        folder.write("j", text);
        assert!(complaint(&mut folder.run(&format!("{TUNE} --journal j")), 2).contains(cause));
        assert_eq!(std::fs::read_to_string(folder.path("j")).unwrap(), text);
    }
}

#[test]
fn a_compiler_that_crashes_or_hangs_is_a_compile_error() {
    use std::os::unix::fs::PermissionsExt;
    let folder = project("crashes hangs right", "");
    let script = "#!/bin/sh\ngrep -qs 'KIND crashes' \"$TMPDIR\"/*/kernel.cpp && kill -SEGV $$\ngrep -qs 'KIND hangs' \"$TMPDIR\"/*/kernel.cpp && sleep 600\nexec c++ \"$@\"";
    folder.write("cxx", script);
    std::fs::set_permissions(folder.path("cxx"), std::fs::Permissions::from_mode(0o755)).unwrap();
    let report = json(folder.run(&format!("{TUNE} --compile-timeout 15")).env("HIPTIME_CXX", folder.path("cxx")));
    assert_eq!(statuses(&report), "compile-error compile-error ok");
}

#[test]
fn devices_share_the_candidates_and_a_sample_or_budget_takes_some() {
    let folder = project("right wrong also_right slow", "reference = 'plain.toml'");
    assert_eq!(statuses(&json(&mut folder.run("tune t.toml --devices cpu,cpu --max-time 0.05"))), "ok wrong ok ok");
    assert_eq!(json(&mut folder.run(&format!("{TUNE} --sample 2")))["results"].as_array().unwrap().len(), 2);
    let hurried = json(&mut folder.run(&format!("{TUNE} --budget 0.000001")));
    assert!(warning_codes(&hurried).contains(&"budget-spent") && hurried["best"].is_object(), "{hurried}");
}

#[test]
fn the_example_is_right_and_its_winner_is_printed_as_flags_that_run() {
    let folder = Folder::with(&[]);
    let sizes = "-D m=33 -D n=70 -D k=19 -D TILE=32 -D DEPTH=8 --max-time 0.05";
    let output =
        folder.run(&format!("tune {sizes}")).arg(example("gemm.toml")).assert().success().get_output().stdout.clone();
    let text = String::from_utf8(output).unwrap();
    let flags = text.lines().find_map(|line| line.strip_prefix("best: ")).unwrap();
    assert!(text.contains("2 of 2 candidates") && !text.contains("wrong"), "{text}");
    assert_eq!(
        json(folder.run(&format!("run {sizes} {flags} -n 1")).arg(example("gemm.toml")))["results"][0]["status"],
        "ok"
    );
}

#[test]
fn a_recording_is_raced_by_the_same_rules() {
    let entry = |size: u32, time: f64| json!({"size": size, "time": time, "times": vec![time; 32]});
    let cache = json!({"1": entry(1, 3.0), "2": entry(2, 1.0), "3": {"size": 3, "time": "CompilationFailedConfig"}});
    let folder = Folder::with(&[(
        "c.json",
        &json!({"device_name": "made up", "tune_params_keys": ["size"], "cache": cache}).to_string(),
    )]);
    let report = json(&mut folder.run("tune --replay c.json"));
    assert_eq!((&report["best"]["params"], &report["best"]["time_us"]), (&json!({"size": 2}), &json!(1000.0)));
    assert_eq!(statuses(&report), "ok ok compile-error");
    assert_eq!(
        report["results"][0]["device_ms"].as_f64().unwrap(),
        3.0 * report["results"][0]["launches"].as_f64().unwrap()
    );
}

#[test]
fn a_space_past_the_limit_is_refused() {
    let axes: String = (0..8).map(|axis| format!("\nP{axis} = {:?}", Vec::from_iter(0..10))).collect();
    let folder = project("right", "");
    folder.write("t.toml", space("right", "") + &axes);
    assert!(complaint(&mut folder.run(TUNE), 2).contains("10 million"));
}

#[test]
fn closures_race_and_one_that_fails_is_left_behind() {
    let (ctx, mut options) = (common::cpu(), TuneOptions::default());
    options.options = common::quick();
    let candidates = [
        Candidate::closure("fails", || Err(hiptime::Error::call("no"))),
        Candidate::closure("spins", || spin(&ctx, Time::from_micros(50.0))),
    ];
    let report = tune(&ctx, candidates, &options).unwrap();
    assert_eq!((report.results[0].status, report.best.unwrap().name.as_str()), (Status::LaunchError, "spins"));
}

#[test]
fn a_winner_that_is_right_only_at_first_is_struck_out() {
    let source = "__device__ int runs;
__global__ void twice(float *x, float *y, int n) {
    const int i = threadIdx.x + 64 * blockIdx.x, later = runs >= 128;
    atomicAdd(&runs, 1);
    if (KIND == 1 && later) return;
    if (i < n + (KIND == 2 && later)) y[i] = 2 * x[i];
    for (long start = wall_clock64(); KIND == 0 && wall_clock64() - start < 2000;) {}
}";
    for check in ["reference = 'plain.toml'", ""] {
        let folder = project("0 1 2", check);
        folder.write("planted.hip", source);
        let report = json(&mut folder.run(&format!("{TUNE} --dump out")));
        assert_eq!((statuses(&report).as_str(), &report["best"]["name"]), ("ok wrong fault", &json!("KIND=0")));
    }
}

#[test]
fn zeros_do_not_pass_for_small_values_and_idlers_are_no_majority() {
    let folder = project("1 0", "reference = 'plain.toml'");
    folder.write("plain.toml", REFERENCE.replace("a * 2", "a * 1e-7"));
    folder.write("planted.hip", "__global__ void twice(float *x, float *y, int n) { for (int i = 0; i < n; i++) if (KIND < 2) y[i] = KIND * 1e-7f * x[i]; }");
    assert_eq!(statuses(&json(&mut folder.run(TUNE))), "ok wrong");
    folder.write("t.toml", space("1 2 3", "").replace(":out", ""));
    assert_eq!(statuses(&json(&mut folder.run(TUNE))), "ok wrong wrong");
}
