//! What a trace sees.

use crate::common::{complaint, json, warning_codes};
use crate::rig::{MODULES, rig};
use crate::rocm::{assert_mentions, need};
use serde_json::{Value, json};

/// Each result's name, grid, block and launches. All must have their times.
fn rows(report: &Value) -> Vec<String> {
    let row = |result: &Value| {
        assert_eq!(result["traced"]["timed"], result["launches"], "{result}");
        let [name, grid, block] =
            [&result["name"], &result["params"]["grid"], &result["params"]["block"]].map(|text| text.as_str().unwrap());
        format!("{name} {grid}/{block} {}", result["launches"])
    };
    report["results"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn kernels_are_listed_by_shape_with_the_largest_total_first() {
    let rig = need!(rig());
    let report = json(&mut rig.run("trace --json --chrome timeline.json -- ./app plain"));
    assert_eq!(rows(&report), ["scale 1/64 3", "scale 4/16 1", "add<1> 2/32 3"]);
    let largest = &report["results"][0];
    assert_eq!(
        [&largest["time_us"], &largest["device_ms"], &largest["clock"]],
        [&json!(100.0), &json!(0.3), &json!("dispatch")]
    );
    assert_eq!(largest["traced"]["share"], 300.0 / 430.0);
    assert_eq!((&report["device"]["arch"], &report["warnings"]), (&json!("gfx90a"), &json!([])));

    let timeline: Value = serde_json::from_str(&rig.text("timeline.json")).unwrap();
    let spans = Vec::from_iter(timeline["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X"));
    assert_eq!((spans.len(), &spans[1]["name"], &spans[1]["dur"]), (7, &json!("add<1>"), &json!(10.0)));
    assert_eq!(spans[1]["ts"].as_f64().unwrap() - spans[0]["ts"].as_f64().unwrap(), 100.0);
}

#[test]
fn every_launch_call_is_seen_and_a_refused_launch_is_not() {
    let rig = need!(rig());
    let report = json(&mut rig.run("trace --json -- ./app calls"));
    assert_eq!(rows(&report), ["add<1> 1/64 1", "add<1> 2/32 1", "add<1> 4/16 1", "add<1> 8/8 1"]);
    assert_eq!(report["results"][1]["traced"]["shape"]["shared_bytes"], 128);
    let report = json(&mut rig.run(&format!("trace --json -- {MODULES} module ext cooperative ex exc")));
    assert_eq!(rows(&report), ["scale 1/64 1", "scale 2/32 1", "scale 4/16 1", "scale 16/4 1", "scale 32/2 1"]);
}

#[test]
fn a_graphs_kernels_count_at_each_launch_with_their_latest_shapes() {
    let rig = need!(rig());
    for version in ["6", "7"] {
        let report = json(rig.run("trace --json -- ./app graph changed-graph").env("HIPTIME_STANDIN_VERSION", version));
        assert_eq!(rows(&report), ["scale 1/64 3", "scale 8/8 3", "add<1> 4/16 6", "add<1> 2/32 6"]);
    }
}

#[test]
fn threads_and_children_are_followed_to_an_exit_with_no_wait() {
    let rig = need!(rig());
    let report = json(rig.run("trace --json -- sh -c").arg("./app threads & ./app threads; wait; exec ./app repeated"));
    assert_eq!(rows(&report), ["add<2> 1/64 200", "scale 1/64 3"]);
}

#[test]
fn a_million_launches_are_all_counted_in_little_memory() {
    let rig = need!(rig());
    // The limit is of hiptime's own data, and the application lifts it for itself.
    let script =
        r#"ulimit -S -d 60000; exec "$0" trace --json -- sh -c 'ulimit -S -d unlimited; exec ./app many=1000000'"#;
    let mut command = rig.command("sh", "-c");
    command
        .args([script, env!("CARGO_BIN_EXE_hiptime")])
        .env("HIPTIME_STANDIN_QUIET", "1")
        .env_remove("HIPTIME_STANDIN_KERNELS");
    let report = serde_json::from_str(&crate::rocm::run(&mut command)).unwrap();
    assert_eq!(rows(&report), ["add<1> 2/64 500000", "add<1> 1/64 500000"]);
    assert_eq!(report["results"][0]["device_ms"], 5000.0);
}

#[test]
fn launches_whose_records_never_come_are_counted_and_warned_of() {
    let rig = need!(rig());
    let report = json(rig.run("trace --json -- ./app plain").env("HIPTIME_STANDIN_UNRECORDED", "scale"));
    let last = &report["results"][1];
    assert_eq!([&last["name"], &last["launches"], &last["time_us"]], [&json!("scale"), &json!(3), &Value::Null]);
    assert_eq!(warning_codes(&report), ["incomplete"]);
    assert_mentions(&report["warnings"][0]["message"], &["4 of 7 launches have no time"]);
}

#[test]
fn the_table_ends_with_a_line_that_captures_the_largest() {
    let rig = need!(rig());
    let mut command = rig.run("trace -- sh -c");
    let output = command.arg(format!("./app repeated; {MODULES} ext ext ext ext # it's")).assert().success();
    let text = String::from_utf8_lossy(&output.get_output().stdout).into_owned();
    let line = text.lines().last().unwrap();
    assert!(line.starts_with("hiptime capture --kernel scale --launch 3 --out case -- sh -c '"), "{text}");
    crate::rocm::run(
        rig.command("sh", "-c").args([&line.replacen("hiptime", "\"$0\"", 1), env!("CARGO_BIN_EXE_hiptime")]),
    );
    assert_mentions(rig.text("case/program.toml"), &["grid = 2\nblock = 32\nshared = 256"]);
}

#[test]
fn two_traces_compare_by_kernel_and_shape() {
    let rig = need!(rig());
    for (name, times) in [("old.json", "10,scale=100"), ("new.json", "10,scale=200")] {
        rig.folder.write(
            name,
            json(rig.run("trace --json -- ./app plain").env("HIPTIME_STANDIN_LAUNCH_US", times)).to_string(),
        );
    }
    let report = json(&mut rig.run("compare old.json new.json"));
    let ratios = report["comparisons"].as_array().unwrap().iter().map(|found| found["ratio"].as_f64().unwrap().round());
    assert_eq!(Vec::from_iter(ratios), [2.0, 2.0, 1.0]);
}

#[test]
fn no_launch_is_an_error_with_its_likely_cause() {
    let rig = need!(rig());
    for (command, code, cause) in [
        ("true", 2, "never loaded libamdhip64"),
        ("env -i ./app plain", 2, "env -i"),
        ("./app", 2, "it loaded HIP, but"),
        ("./app 7", 7, "exited with 7"),
        ("./missing", 2, "cannot start `./missing`"),
    ] {
        assert_mentions(complaint(&mut rig.run(&format!("trace -- {command}")), code), &[cause]);
    }
    assert_mentions(
        complaint(&mut rig.run("trace --chrome kernels.co -- ./modules x kernels.co"), 2),
        &["would replace"],
    );
}

#[test]
fn a_runtime_is_known_by_the_version_that_it_gives_and_not_by_its_files_name() {
    let rig = need!(rig());
    for name in ["libamdhip64.so", "libamdhip64.so.8"] {
        std::fs::copy(rig.folder.path("libamdhip64.so.6"), rig.folder.path(name)).unwrap();
        let trace = || rig.run(&format!("trace --json -- ./modules ./{name} kernels.co module"));
        assert_eq!(rows(&json(&mut trace())), ["scale 1/64 1"]);
        assert_mentions(complaint(trace().env("HIPTIME_STANDIN_VERSION", "8"), 2), &["192\n", "newer than 7"]);
    }
}

#[test]
fn kernels_of_one_name_are_apart_where_their_code_differs() {
    let rig = need!(rig());
    let mut edited = std::fs::read(rig.folder.path("kernels.co")).unwrap();
    let comment = edited.windows(13).position(|part| part == b"clang version").unwrap();
    edited[comment] = b'C';
    rig.folder.write("edited.co", &edited);
    let others = "./modules ./libamdhip64.so.6 edited.co module module module";
    let script = format!("{MODULES} module; {MODULES} module; {others}");
    let report = json(rig.run("trace --json -- sh -c").arg(&script));
    assert_eq!(rows(&report), ["scale 1/64 3", "scale 1/64 2"]);
    assert_eq!([0, 1].map(|row| &report["results"][row]["traced"]["module"]), [2, 1]);
    assert_ne!(report["results"][0]["benchmark"]["key"], report["results"][1]["benchmark"]["key"]);

    let printed = rig.run("trace -- sh -c").arg(&script).assert().success().get_output().stdout.clone();
    assert_mentions(String::from_utf8_lossy(&printed), &["2 kernels, launched 5", "--kernel scale --launch 2 "]);
    rig.run("capture --kernel scale --launch 2 -- sh -c").arg(&script).assert().success();
    assert!(std::fs::read(rig.folder.path("case/kernel.co")).unwrap() == edited);
}

#[test]
fn the_library_traces_and_ends_the_application_when_it_is_stopped() {
    let rig = need!(rig());
    let (mut options, output) = (hiptime::TraceOptions::default(), rig.folder.path("output"));
    let mut command = rig.command("./app", "plain wait");
    command.stdout(std::fs::File::create(&output).unwrap());
    options.control = options.control.stop_when(move || std::fs::read_to_string(&output).unwrap().contains("waiting"));
    let report = hiptime::trace(command, &options).unwrap();
    assert_eq!((report.results[0].launches, report.application.unwrap().signal), (3, Some(15)));
}
