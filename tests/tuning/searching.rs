//! The model-based strategy: on its own, on a recording, on a device, and with a caller's builder.

use crate::common::{self, Folder, complaint, json};
use crate::project::{TUNE, names, wide};
use hiptime::*;
use serde_json::{Value, json};
use std::collections::HashSet;

/// 4,096 points. One value of LAYOUT is good, and a quarter of the points fail.
fn space() -> SearchSpace {
    let space = SearchSpace::default().axis("BLOCK", (1..=16).map(|step| 32 * step)).unwrap();
    let space = space.axis("ITEMS", 1..=8).unwrap().axis("LAYOUT", ["rows", "columns", "tiles", "z"]).unwrap();
    space.axis("SHARE", [0.25, 0.5, 0.75, 1.0]).unwrap().axis("FUSED", [false, true]).unwrap()
}

fn time_of(params: &Params) -> Option<f64> {
    let number = |name: &str| params[name].as_real().unwrap();
    let off = (number("BLOCK") / 192.0).ln().abs() + (number("ITEMS") / 3.0).ln().abs() + (number("SHARE") - 0.5).abs();
    let slow = if params["LAYOUT"] == Param::from("tiles") { 1.0 } else { 2.0 };
    (number("ITEMS") < 7.0).then_some(slow * (1.0 + off) * (2.0 - number("FUSED")))
}

fn search(space: &SearchSpace, seed: u64, rounds: usize, batch: usize) -> (Vec<Params>, f64) {
    let (mut search, mut tried) = (Search::new(space, seed).unwrap(), Vec::new());
    for _ in 0..rounds {
        let asked = Vec::from_iter((0..batch).map_while(|_| search.ask().unwrap()));
        asked.iter().rev().for_each(|params| search.tell(params, time_of(params)).unwrap());
        tried.extend(asked);
    }
    (tried, search.best().unwrap().1)
}

#[test]
fn it_finds_the_one_best_point_and_learns_to_avoid_failures() {
    for (seed, batch) in [(0, 1), (1, 1), (2, 4), (3, 8)] {
        let (tried, best) = search(&space(), seed, 96 / batch, batch);
        let failures = tried[16..].iter().filter(|params| time_of(params).is_none()).count();
        assert!(best == 1.0 && failures < 10, "seed {seed}: {best}, with {failures} failures");
    }
}

#[test]
fn a_seed_gives_one_search_and_each_allowed_point_comes_once() {
    assert_eq!(search(&space(), 5, 20, 2), search(&space(), 5, 20, 2));
    assert_ne!(search(&space(), 5, 20, 2).0, search(&space(), 6, 20, 2).0);
    let small = space().restrict("BLOCK ** 2 <= 4096 and LAYOUT in ('z', 'tiles') and SHARE < 0.6").unwrap();
    let (tried, _) = search(&small, 0, 50, 3);
    let distinct = HashSet::<_>::from_iter(tried.iter().map(|params| format!("{params:?}")));
    assert_eq!((tried.len(), distinct.len(), small.candidates().unwrap()), (128, 128, 128));
}

#[test]
fn what_is_told_must_be_a_point_and_a_time() {
    let mut search = Search::new(&space(), 0).unwrap();
    let mut params = search.ask().unwrap().unwrap();
    assert!(search.tell(&params, Some(f64::NAN)).unwrap_err().to_string().contains("above 0"));
    params["BLOCK"] = 33.into();
    assert!(search.tell(&params, None).unwrap_err().to_string().contains("not a point"));
}

#[test]
fn a_recording_is_searched_and_the_results_are_in_the_order_tried() {
    let entry = |a: i32, b: i32| {
        let time = 1.0 + f64::from((a - 17).abs() + (b - 5).abs()) / 10.0;
        (format!("{a},{b}"), json!({"a": a, "b": b, "time": time, "times": vec![time; 8]}))
    };
    let cache = serde_json::Map::from_iter((1..=30).flat_map(|a| (1..=30).map(move |b| entry(a, b))));
    let folder = Folder::with(&[("c.json", &json!({"tune_params_keys": ["a", "b"], "cache": cache}).to_string())]);
    let run = |flags: &str| json(&mut folder.run(&format!("tune --replay c.json {flags}")));
    let (short, long) = (run("--trials 20 --seed 3"), run("--trials 50 --seed 3"));
    assert_eq!((names(&short), names(&long).len()), (names(&long)[..20].to_vec(), 50));
    assert_eq!((&long["best"]["name"], &long["tuning"]["strategy"]), (&json!("a=17 b=5"), &json!("model")));
    assert_eq!(names(&run("--trials 2 --strategy Exhaustive")), ["a=1 b=1", "a=1 b=2"]);
    assert_eq!(run("--trials 2 --strategy random")["tuning"]["strategy"], "random");
    for (flags, cause) in
        [("--trials 0", "at least one"), ("--strategy modle", "model"), ("--trials 1 --sample 1", "--sample")]
    {
        assert!(complaint(&mut folder.run(&format!("tune --replay c.json {flags}")), 2).contains(cause));
    }
}

#[test]
fn a_search_goes_on_from_its_journal_whatever_the_jobs() {
    let space = wide(12, "'P0 * P1 <= 20', 'P10 != P11'");
    let folder = Folder::with(&[("t.toml", &format!("[buffers]\nw = 'f32:{{P0 * 10 + P2}}:scratch'\n{space}"))]);
    let run = |flags: &str| json(&mut folder.run(&format!("{TUNE} --journal j {flags}")));
    let (first, more) = (run("--trials 14 --jobs 1"), run("--trials 18 --jobs 3"));
    assert_eq!((names(&first), &more["tuning"]["resumed"]), (names(&more)[..14].to_vec(), &json!(14)));
    let again = run("--trials 18 --jobs 2");
    assert_eq!((&again["best"], names(&again)), (&more["best"], names(&more)));
    let value = |result: &Value, name: &str| result["params"][name].as_i64().unwrap();
    assert!(more["results"].as_array().unwrap().iter().all(|result| value(result, "P0") * value(result, "P1") <= 20));
}

#[test]
fn a_builder_is_called_once_for_each_trial_and_its_errors_are_results() {
    let space = SearchSpace::default().param("n", 8).unwrap().axis("ROWS", 1..=1000).unwrap();
    let mut options = TuneOptions::default();
    (options.options, options.trials) = (common::quick(), Some(12));
    let mut built = Vec::new();
    let build = |params: &Params| {
        built.push(params.clone());
        if built.len() % 2 == 1 {
            return Err(Error::call("out of registers"));
        }
        Program::op(&"copy".parse()?, [format!("f32:{}", params["n"]).parse::<Shape>()?])
    };
    let report = tune_space(Device::Cpu, &space, build, &options).unwrap();
    assert_eq!(Vec::from_iter(report.results.iter().map(|result| result.params.clone())), built);
    assert_eq!((built.len(), report.results[0].status), (12, Status::CompileError));
    assert_eq!((report.results[0].error.as_deref(), report.best.is_some()), (Some("out of registers"), true));

    let none = tune_space(Device::Cpu, &space, |_| Err(Error::call("no")), &options).unwrap();
    assert_eq!((none.results.len(), none.best, none.warnings), (12, None, Vec::new()));
}
