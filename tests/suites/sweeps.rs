use crate::common::{Folder, complaint, json, json_with_code, warning_codes};
use crate::{SQUARE, assert_mentions, each, printed, read, run};
use hiptime::{Control, Program, Shape, Suite, Sweep};
use std::os::unix::fs::PermissionsExt;

const FILL: &str = "__global__ void fill(float *x, int n) {
    if (n == 3) __builtin_trap();
    if (threadIdx.x < n) x[threadIdx.x] = n == 5 ? 0 : VALUE;
}";

#[test]
fn an_op_is_timed_at_each_point_with_the_last_param_fastest() {
    let folder = Folder::with(&[]);
    let words = "op sum {T}:{rows}x8 --sweep rows=2..8*2 --sweep T=f32,f64 -n 2";
    let report = json(&mut run(&folder, words));
    assert_eq!(report["sweep"], serde_json::json!(["rows", "T"]));
    assert_eq!(each(&report["results"], "/params/rows"), ["2", "2", "4", "4", "8", "8"]);
    assert_eq!(each(&report["results"], "/bytes"), ["72.0", "144.0", "144.0", "288.0", "288.0", "576.0"]);
    let text = printed(&folder, &format!("{words} --plot p.svg"), 0);
    assert_eq!(
        Vec::from_iter(text.lines().nth(1).unwrap().split_whitespace()),
        ["rows", "T", "time", "GB/s", "GFLOP/s"]
    );
    assert_mentions(&read(&folder, "p.svg"), &["T=f32", "T=f64", "rows", "GB/s"]);
}

#[test]
fn a_kernel_compiles_once_and_each_point_fails_alone() {
    let folder = Folder::with(&[("k.hip", FILL), ("cxx", "#!/bin/sh\necho \"$*\" >> \"$0.log\"\nexec c++ \"$@\"\n")]);
    std::fs::set_permissions(folder.path("cxx"), std::fs::Permissions::from_mode(0o755)).unwrap();
    let words = "kernel k.hip -DVALUE=2 --grid 1 --block {min(n,64)} f32:{n}:out i32={n%100} --expect arg0=f32:{n}:fill=2 \
                 --bytes 4*n -n 1 --sweep n=0,2,3,5,1e14,8";
    let mut command = run(&folder, words);
    // With no cache, only the sweep itself can save a compile.
    let report =
        json_with_code(command.env("HIPTIME_CXX", folder.path("cxx")).env("HIPTIME_CACHE_DIR", "/dev/null/none"), 1);
    assert_eq!(each(&report["results"], "/status"), ["launch-error", "ok", "fault", "wrong", "out-of-memory", "ok"]);
    assert_eq!(report["results"][5]["bytes"], 32.0);
    // The other is the build that finds the fault's line.
    assert_eq!(read(&folder, "cxx.log").matches("-shared").count(), 2);
}

#[test]
fn code_that_does_not_compile_is_told_of_once() {
    let folder = Folder::with(&[("k.hip", FILL)]);
    let said = complaint(&mut run(&folder, "kernel k.hip --grid 1 --block 1 f32:{n} i32=1 --sweep n=1..20+1"), 1);
    assert_mentions(&said, &["(k n=1) (and 19 more)", "VALUE"]);
}

#[test]
fn files_take_the_params_that_they_have_and_then_their_own_sweep() {
    let own = format!("{SQUARE}[sweep]\nn = '2..6+2'\nT = ['f32', 'f64']");
    let folder = Folder::with(&[("a.toml", &own), ("b.toml", &SQUARE.replace("{T}", "f32").replace("T = 'f32'", ""))]);
    let points = |flags: &str| {
        let report = json(&mut run(&folder, &format!("run a.toml b.toml -n 1 {flags}")));
        each(&report["results"], "/benchmark/inputs/0").join(" ")
    };
    assert_eq!(points(""), "f32:2 f64:2 f32:4 f64:4 f32:6 f64:6 f32:64");
    assert_eq!(points("-D T=f16"), "f16:2 f16:4 f16:6 f32:64");
    assert_eq!(points("--sweep T=i8 -D n=9"), "i8:9 f32:9");
    assert_eq!(points("--sweep n=7"), "f32:7 f64:7 f32:7");
    let compared = json(&mut run(&folder, "compare a.toml a.toml -D T=f32 --max-time 0.01 --plot c.svg"));
    assert_eq!(each(&compared["comparisons"], "/name"), ["a / a at n=2", "a / a at n=4", "a / a at n=6"]);
    assert_eq!(compared["geometric_means"][0]["count"], 3);
    assert_mentions(&read(&folder, "c.svg"), &["new time over old"]);
}

#[test]
fn a_files_sweep_is_tuned_too_and_run_takes_each_points_winner() {
    let file = format!("{SQUARE}[sweep]\nn = [8, 16]\n[tune.space]\nUNUSED = [1, 2]");
    let folder = Folder::with(&[("a.toml", &file)]);
    let tuned = json(&mut run(&folder, "tune a.toml --max-time 0.01 --store s.db --export-bencher b.json"));
    assert_eq!(each(&tuned["winners"], "/params/n"), ["8", "16"]);
    assert_mentions(&read(&folder, "b.json"), &["best/n:8", "best/n:16"]);
    let report = json(&mut run(&folder, "run a.toml -n 1 --store s.db"));
    assert_eq!(each(&report["results"], "/params"), each(&tuned["winners"], "/params"));
}

#[test]
fn files_with_one_name_are_named_by_their_paths() {
    let named = format!("name = 'same'\n{SQUARE}");
    let folder = Folder::with(&[("a.toml", &named), ("b.toml", &named)]);
    assert_eq!(each(&json(&mut run(&folder, "run a.toml b.toml -n 1"))["results"], "/name"), ["a.toml", "b.toml"]);
}

#[test]
fn several_processes_give_the_best_of_their_figures() {
    let report = json(&mut run(&Folder::with(&[]), "op copy f32:{n} --sweep n=8,9 -n 2 --processes 3"));
    for result in serde_json::from_value::<hiptime::Report>(report).unwrap().results {
        assert_eq!((result.passes_us.len(), result.launches), (3, 9));
        assert_eq!(result.time_us, result.passes_us.iter().copied().reduce(f64::min));
    }
}

/// Sweeps two points. `build` is told how many were built before.
fn in_passes(control: &Control, mut build: impl FnMut(u32) -> hiptime::Result<&'static str>) -> hiptime::Report {
    let (mut options, mut builds) = (crate::common::quick(), 0..);
    options.control = control.clone();
    let suite = Suite::default().sweep("copy", Sweep::default().axis("n", 1..3).unwrap(), |_| {
        Program::op(&"copy".parse()?, [build(builds.next().unwrap())?.parse::<Shape>()?])
    });
    suite.report(&crate::common::cpu(), &[options]).unwrap()
}

#[test]
fn each_point_keeps_the_best_of_its_passes() {
    let report = in_passes(&Control::default(), |_| Ok("f32:8"));
    for result in &report.results {
        assert!((3..=6).contains(&result.passes_us.len()), "{result:?}");
        assert_eq!(result.time_us, result.passes_us.iter().copied().reduce(f64::min));
    }
    assert_mentions(&report.to_markdown(), &["the best of up to"]);
}

#[test]
fn a_later_pass_of_another_problem_or_of_none_is_left_out() {
    let report = in_passes(&Control::default(), |built| match built {
        0 | 1 => Ok("f32:1000"),
        2 => Ok("f32:1"),
        _ => Err(hiptime::Error::Input("the file has gone".into())),
    });
    for (result, cause) in report.results.iter().zip(["not those of the first", "the file has gone"]) {
        assert_eq!((result.bytes, result.passes_us.len(), &result.error), (Some(8e3), 0, &None));
        assert_mentions(&result.warnings.last().unwrap().message, &["pass 2 was left out", cause]);
    }
}

#[test]
fn a_stop_says_how_far_the_passes_came() {
    for (stop_at, said) in [(1, "after 1 of 2 measurements"), (3, "in pass 2; every point has a result")] {
        let control = Control::default();
        let report = in_passes(&control, |built| {
            if built == stop_at {
                control.stop();
            }
            Ok("f32:8")
        });
        assert_mentions(&report.warnings[0].message, &[said]);
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let twice = format!("{SQUARE}[sweep]\nn = [1]\n[tune.space]\nn = [1, 2]");
    let folder = Folder::with(&[("a.toml", SQUARE), ("b.toml", SQUARE), ("twice.toml", &twice)]);
    for (words, cause) in [
        ("op sum f32:8 --sweep n=1,2", "no argument uses `n`"),
        ("op sum f32:{n}x{m} --sweep n=1,2", "`m`"),
        ("op summ f32:{n} --sweep n=1,2", "did you mean `sum`"),
        ("op sum f32:{n} --sweep n=1,2 --dump d", "one point"),
        ("op sum f32:8 --processes 0", "1 to 100"),
        ("op sum f32:8 --bytes -1", "not negative"),
        ("run a.toml --sweep N=1,2", "did you mean `n`"),
        ("run a.toml --sweep n=1,2 -D n=3", "both set and swept"),
        ("run a.toml a.toml", "given twice"),
        ("run a.toml b.toml --sweep n=1..6000+1", "10,000"),
        ("run twice.toml", "twice.toml:10: `n` is both tuned and swept"),
        ("run a.toml b.toml --export-gbench b.toml", "which this run reads"),
    ] {
        assert_mentions(&complaint(&mut run(&folder, words), 2), &[cause]);
    }
}

#[test]
fn a_sweep_that_is_stopped_gives_what_it_has() {
    let (mut options, control) = (crate::common::quick(), Control::default());
    (options.runs, options.control) = (Some(1), control.clone());
    let suite = Suite::default().sweep("copy", Sweep::default().axis("n", 1..100).unwrap(), |point| {
        if point["n"] == 3.into() {
            control.stop();
        }
        Program::op(&"copy".parse()?, ["f32:8".parse::<Shape>()?])
    });
    let report = serde_json::to_value(suite.report(&crate::common::cpu(), &[options]).unwrap()).unwrap();
    assert_eq!(
        (each(&report["results"], "/status"), warning_codes(&report)),
        (vec!["ok".into(); 2], vec!["interrupted"])
    );
}

#[test]
fn a_comparison_goes_on_past_a_point_that_is_invalid_or_too_large() {
    let folder = Folder::with(&[("a.toml", SQUARE)]);
    let report = json_with_code(&mut run(&folder, "compare a.toml a.toml --sweep n=0,1e14,4 --max-time 0.02"), 1);
    assert_eq!(each(&report["results"], "/params/n"), ["0", "100000000000000", "4", "4"]);
    assert_eq!(each(&report["results"], "/status")[1..], ["out-of-memory", "ok", "ok"]);
    assert_mentions(&complaint(&mut run(&folder, "compare a.toml a.toml --sweep n=0,-1"), 2), &["0"]);
}
