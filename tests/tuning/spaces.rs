//! Which candidates are tried, and where.

use crate::common::{self, Folder, complaint, example, json, json_with_code, warning_codes};
use crate::project::{BY_REFERENCE, TUNE, compiler, names, project, space, statuses, wide};
use hiptime::{Candidate, ProgramFile, Status, Time, TuneOptions, spin, tune};
use serde_json::json;

#[test]
fn devices_on_threads_of_their_own_share_one_majority_and_one_final() {
    let folder = project("slow wrong slower right idles_later", "");
    let report = json(&mut folder.run("tune t.toml --devices cpu,cpu --max-time 0.05 --majority"));
    assert_eq!(statuses(&report), "slower wrong slower ok wrong");
}

#[test]
fn a_seed_gives_the_sample_that_it_always_has() {
    let folder = Folder::with(&[("t.toml", &wide(3, "'P0 != P1'"))]);
    assert_eq!(
        names(&json(&mut folder.run(&format!("{TUNE} --sample 2 --seed 7")))),
        ["P0=8 P1=3 P2=7", "P0=9 P1=5 P2=6"]
    );
}

#[test]
fn a_budget_ends_the_run_whether_or_not_any_is_right() {
    let folder = project("right", BY_REFERENCE);
    for (kind, code) in [("right", 0), ("wrong", 1)] {
        folder.write("t.toml", space(kind, BY_REFERENCE) + "\nTWIN = [1, 2, 3, 4, 5]");
        let report = json_with_code(&mut folder.run(&format!("{TUNE} --budget 0.000001")), code);
        assert_eq!((warning_codes(&report), names(&report).len()), (vec!["budget-spent"], 2));
    }
}

#[test]
fn a_candidate_is_compiled_once_even_with_no_cache_and_an_unread_axis_not_at_all() {
    let folder = project("right slow", "");
    let cxx = compiler(&folder, "case \"$*\" in *kernel.cpp*) echo >>compiles; esac");
    let compiles = |cache: &str| {
        json(
            folder
                .run(&format!("{TUNE} --jobs 1"))
                .env("HIPTIME_CXX", &cxx)
                .env("HIPTIME_CACHE_DIR", folder.path(cache)),
        );
        let count = std::fs::read(folder.path("compiles")).unwrap().len();
        std::fs::remove_file(folder.path("compiles")).map(|()| count).unwrap()
    };
    assert_eq!(compiles("t.toml/no folder"), 2);
    folder.write("t.toml", space("right slow", "") + "\nTWIN = [1, 2, 3]");
    assert_eq!(compiles("cache"), 2);
}

#[test]
fn the_limit_counts_what_passes_the_restrictions() {
    let candidates = |axes, restrict: &str| ProgramFile::parse(&wide(axes, restrict), "p.toml").unwrap().candidates();
    let product = Vec::from_iter((0..18).map(|axis| format!("P{axis}"))).join(" * ");
    assert_eq!(candidates(18, &format!("'{product} <= 3'")).unwrap(), 37);
    assert_eq!(candidates(7, "").unwrap(), 10_000_000);
    assert!(candidates(8, "").unwrap_err().to_string().contains("10 million"));
    assert!(candidates(18, "'P16 % 2 == P17 % 2'").unwrap_err().to_string().contains("10 million"));
    assert!(candidates(19, "").unwrap_err().to_string().contains("10^18"));
    assert!(candidates(2, "'{P0} < 3'").unwrap_err().to_string().contains("p.toml:5: a rule cannot have braces"));
}

#[test]
fn a_space_too_large_to_list_is_sampled() {
    let folder = Folder::with(&[("t.toml", &wide(15, "'P13 == P14'"))]);
    assert!(complaint(&mut folder.run(TUNE), 2).contains("10 million"));
    let report = json(&mut folder.run(&format!("{TUNE} --sample 5")));
    let results = report["results"].as_array().unwrap();
    assert!(results.len() == 5 && results.iter().all(|result| result["params"]["P13"] == result["params"]["P14"]));
}

#[test]
fn a_mistake_in_the_file_is_an_error_and_one_in_a_candidate_its_result() {
    let folder = Folder::with(&[("t.toml", &wide(7, "").replace("'f32:4'", "'absent'"))]);
    assert!(complaint(&mut folder.run(TUNE), 2).contains("unknown buffer `absent`"));
    folder.write("t.toml", wide(1, "'P0 < 3'").replace("f32:4", "f32:{P0 - 1}"));
    assert_eq!(statuses(&json(&mut folder.run(TUNE))), "launch-error ok");
}

#[test]
fn the_family_follows_the_code_and_the_space_and_not_the_sizes() {
    let folder = project("right", "");
    let family = |file: &str, more: &str| {
        folder.write(
            "t.toml",
            format!("[params]\nn = 100\n{}", file.replace("workspace = 'f32:100'", "workspace = 'f32:{n}'")),
        );
        json(&mut folder.run(&format!("{TUNE} {more}")))["tuning"]["family"].as_str().unwrap().to_owned()
    };
    let (file, first) = (space("right", ""), family(&space("right", ""), ""));
    assert_eq!(family(&file, "-D n=200"), first);
    assert_ne!(family(&space("right slow", ""), ""), first);
    folder.write("planted.hip", format!("{}// edited", include_str!("../kernels/planted.hip")));
    assert_ne!(family(&file, ""), first);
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
    assert_eq!(statuses(&report), "slower ok compile-error");
    assert_eq!(
        report["results"][0]["device_ms"].as_f64().unwrap(),
        3.0 * report["results"][0]["launches"].as_f64().unwrap()
    );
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
