//! What a capture takes. Each case is replayed by kernels that the stand-in runs on the host.

use crate::common::{complaint, json, json_with_code, warning_codes};
use crate::rig::{MODULES, Rig, rig};
use crate::rocm::{assert_mentions, need};
use serde_json::Value;

/// Into `case`, which is emptied first. It must reproduce.
pub fn capture(rig: &Rig, words: &str) -> (Value, String) {
    drop(std::fs::remove_dir_all(rig.folder.path("case")));
    let made = json(&mut rig.run(&format!("capture --json {words}")));
    assert_eq!(made["reproduced"], true, "{made}");
    (made, rig.text("case/program.toml"))
}

const CLEARED: f32 = f32::from_bits(0x7b7b7b7b);

fn ramp(value: impl Fn(f32) -> f32) -> Vec<f32> {
    (1..=64).map(|x| value(x as f32)).collect()
}

#[test]
fn a_launch_is_saved_with_what_it_found_and_what_it_left() {
    let rig = need!(rig());
    let (made, text) = capture(&rig, "--kernel sca* --launch 2 -- ./app plain");
    assert_mentions(
        text,
        &[
            "entry = \"scale\"\ngrid = 1\nblock = 64",
            r#"["arg0", "arg1", "f32=3.0", "i32=64"]"#,
            "arg1.bin:out",
            "[check]",
        ],
    );
    assert_eq!(rig.floats("case/arg0.bin"), ramp(|x| x));
    assert_eq!(rig.floats("case/arg1.bin"), ramp(|x| 2.0 * x + 1.0));
    assert_eq!(rig.floats("case/arg1.after.bin"), ramp(|x| 3.0 * x));
    assert_eq!(warning_codes(&made), [""; 0]);
    assert!(
        !rig.folder.path("").read_dir().unwrap().any(|entry| entry
            .unwrap()
            .file_name()
            .to_string_lossy()
            .starts_with('.'))
    );
}

#[test]
fn pointers_in_a_struct_that_alias_are_views_of_one_buffer_which_resets() {
    let rig = need!(rig());
    let (made, text) = capture(&rig, "--whole -- ./app aliases");
    assert_eq!(made["buffers"].as_array().unwrap().len(), 1);
    assert_mentions(
        text,
        &[
            r#""arg0_0:byte_offset=260", "f32=0.5""#,
            r#""arg0_0:byte_offset=512", "arg0_0:byte_offset=512"]"#,
            ".bin:reset",
        ],
    );
    assert_mentions(capture(&rig, "-- ./app ends").1, &[r#"["arg0", "arg0:byte_offset=256", "arg2"]"#]);
}

#[test]
fn pointers_inside_buffers_are_followed_and_those_that_a_launch_writes_are_checked() {
    let rig = need!(rig());
    assert_mentions(capture(&rig, "-- ./app table").1, &["[pointers]\narg0.data0 = 0x", "arg0.data1"]);
    assert_eq!(rig.floats("case/arg2.after.bin")[..3], [1000.0, 66.0, 195.0]);
    assert_mentions(
        capture(&rig, "-- ./app list").1,
        &["data1.data0 = 0x", "expect.arg0", "expect.data0", "expect.data1"],
    );
}

#[test]
fn the_variables_that_a_kernel_uses_are_set_and_checked() {
    let rig = need!(rig());
    let (_, text) = capture(&rig, "--launch 2 -- ./app variables");
    assert_mentions(&text, &["symbols.factors", "calls.bin:out", "expect.calls"]);
    assert!(!text.contains("unrelated"));
    let counts = ["calls.bin", "calls.after.bin"].map(|name| rig.floats(&format!("case/{name}"))[0].to_bits());
    assert_eq!((rig.floats("case/factors.bin"), counts), (vec![2.0, 3.0, 4.0, 5.0], [2, 3]));
    capture(&rig, &format!("--count 3 -- {MODULES} module ext ex"));
    capture(&rig, &format!("--count 2 -- {MODULES} ext variables"));
    assert_eq!(rig.floats("case/arg1_step2.after.bin")[..4], [2.0, 6.0, 12.0, 20.0]);
}

#[test]
fn steps_share_a_buffer_unless_something_else_changed_it_between_them() {
    let rig = need!(rig());
    let (made, text) = capture(&rig, "--count 4 -- ./app plain");
    assert_eq!((made["buffers"].as_array().unwrap().len(), text.matches("[[step]]").count()), (2, 4));
    let (made, _) = capture(&rig, "--kernel add --launch 1 --count 5 -- ./app plain");
    assert_eq!(
        (made["buffers"].to_string(), warning_codes(&made)),
        (r#"["arg0","arg0_step2"]"#.into(), vec!["incomplete"])
    );
    assert_eq!(rig.floats("case/arg0_step2.bin"), ramp(|x| 3.0 * x));
}

#[test]
fn steps_keep_their_streams_and_buffers_their_declared_types() {
    let rig = need!(rig());
    let (_, text) = capture(&rig, "--count 2 -- ./app streams");
    assert_mentions(text, &["stream = 0", "stream = 1\nafter = [\"add #1\"]", "arg0.bin:f32"]);
}

#[test]
fn a_kernel_inside_a_graph_is_taken_and_the_graph_still_runs_once() {
    let rig = need!(rig());
    for (graph, factor, printed) in [("graph", 2.0, "135\n"), ("changed-graph", 10.0, "671\n")] {
        let output =
            rig.run(&format!("capture --kernel scale --launch 1 --out {graph} -- ./app {graph}")).assert().success();
        assert!(output.get_output().stdout.starts_with(printed.as_bytes()));
        assert_eq!(rig.floats(&format!("{graph}/arg1.bin")), ramp(|x| factor * (x + 1.0) + 1.0));
        assert_eq!(rig.floats(&format!("{graph}/arg1.after.bin")), ramp(|x| factor * (x + 2.0)));
    }
    assert_eq!(capture(&rig, "--launch 2 --count 5 -- ./app graph").0["kernels"].as_array().unwrap().len(), 5);
    // Refused half way, the rest of the graph runs all the same.
    let refused = rig.run("capture --kernel scale --max-bytes 300 --out small -- ./app graph").assert().code(2);
    assert_eq!(refused.get_output().stdout, b"135\n");
}

#[test]
fn only_what_a_launch_needs_of_a_pool_is_kept() {
    let rig = need!(rig());
    // Past the limit too, where only a part of the pool can be looked at.
    for limit in ["16GiB", "4MiB"] {
        let (made, _) = capture(&rig, &format!("--max-bytes {limit} -- ./app pool=scale"));
        assert_eq!(["arg0", "arg1.after"].map(|name| rig.floats(&format!("case/{name}.bin")).len()), [768, 512]);
        assert_eq!(warning_codes(&made), ["cut-from-pool"]);
    }
    // One reads far before its pointer. The others' results come from their first element, and they read all the rest.
    for (kernel, least, most) in [("differences", 4064, 4608), ("largest", 8001, 8192), ("count", 6000, 8448)] {
        capture(&rig, &format!("-- ./app pool={kernel}"));
        assert!((least..=most).contains(&rig.floats("case/arg0.bin").len()), "{kernel}");
    }
    assert!(capture(&rig, "--whole -- ./app pool=scale").0["bytes"].as_u64().unwrap() > 32 << 20);
    assert_mentions(
        complaint(&mut rig.run("capture --whole --max-bytes 4MiB --out other -- ./app pool=scale"), 2),
        &["16.0 MiB"],
    );
}

#[test]
fn a_launch_that_writes_nothing_cannot_show_what_it_needs() {
    let rig = need!(rig());
    let made = json(rig.run("capture --json -- ./app pool=scale").env_remove("HIPTIME_STANDIN_KERNELS"));
    assert_eq!((warning_codes(&made), made["bytes"].as_u64().unwrap() >> 20), (vec!["checks-nothing"], 16));
}

#[test]
fn an_output_that_had_its_results_already_starts_without_them() {
    let rig = need!(rig());
    assert_eq!(warning_codes(&capture(&rig, "--launch 2 -- ./app repeated").0), ["output-cleared"]);
    assert_eq!(
        [rig.floats("case/arg1.bin"), rig.floats("case/arg1.after.bin")],
        [ramp(|_| CLEARED), ramp(|x| 2.0 * x)]
    );
}

#[test]
fn so_do_results_among_others_that_changed_and_zeros_too() {
    let rig = need!(rig());
    capture(&rig, "--launch 1 -- ./app partly");
    assert_eq!(rig.floats("case/arg1.bin"), ramp(|x| if x == 2.0 { 2.0 } else { CLEARED }));
    assert_eq!(rig.floats("case/arg1.original.bin"), ramp(|x| 2.0 * (x - 1.0)));
    assert_eq!(capture(&rig, "--count 2 -- ./app repeated").0["buffers"].as_array().unwrap().len(), 3);
}

#[test]
fn so_does_one_that_shares_its_allocation_with_an_output_that_changed() {
    let rig = need!(rig());
    let (made, _) = capture(&rig, "--launch 1 -- ./app neighbours");
    assert_eq!((made["buffers"].as_array().unwrap().len(), rig.floats("case/arg1.bin")), (3, ramp(|_| CLEARED)));
    capture(&rig, "--whole --launch 1 -- ./app neighbours");
    assert_eq!(rig.floats("case/arg0.bin"), [ramp(|x| x), ramp(|_| CLEARED), ramp(|x| x)].concat());
}

#[test]
fn adjoining_mappings_are_one_buffer_and_a_stale_pointer_is_only_a_number() {
    let rig = need!(rig());
    assert_mentions(capture(&rig, "--whole -- ./app mappings").1, &["arg0:byte_offset=4000"]);
    assert_eq!(rig.floats("case/arg1.after.bin"), ramp(|x| 2.0 * (999.0 + x)));
    assert_eq!(capture(&rig, "-- ./app stale").0["buffers"].as_array().unwrap().len(), 1);
}

#[test]
fn floats_that_differ_in_their_rounding_are_still_cut_from_their_pool() {
    let rig = need!(rig());
    let made = json_with_code(&mut rig.run("capture --json --launch 1 -- ./app pool=rounded"), 1);
    assert_mentions(&made["difference"], &["only rounding", "`arg1` as f32"]);
    assert!(rig.floats("case/arg0.bin").len() <= 512);
    assert_eq!(rig.floats("case/arg1.bin")[..64], ramp(|_| CLEARED));
}

#[test]
fn equal_buffers_share_a_file() {
    let rig = need!(rig());
    assert_mentions(capture(&rig, "-- ./app twins").1, &["arg0_0 = \"arg0_0.bin\"", "arg0_1 = \"arg0_0.bin\""]);
    assert!(!rig.folder.path("case/arg0_1.bin").exists());
}

#[test]
fn a_case_that_does_not_reproduce_says_so_in_its_file() {
    let rig = need!(rig());
    let made = json_with_code(&mut rig.run("capture --json -- ./app address"), 1);
    assert_eq!(made["reproduced"], false);
    assert_mentions(rig.text("case/program.toml"), &["NOT REPRODUCED", "bytes of `arg0` differ"]);
}

#[test]
fn what_cannot_be_captured_is_refused_by_name_and_leaves_no_folder() {
    let rig = need!(rig());
    for (words, cause) in [
        ("--launch 2 -- ./app calls", "cannot capture `add<1>`: it is a cooperative launch"),
        (&format!("-- {MODULES} cooperative-ex"), "cooperative"),
        ("-- ./app recording", "error: cannot capture `add<1>`: the application was recording a graph"),
        ("--kernel scal -- ./app plain", "did you mean `scale`?"),
        (
            "--kernel add --launch 3 -- ./app plain",
            "there is no launch 3, as they count from 0 and only 3 matched `add`",
        ),
        ("--max-bytes 500 -- ./app plain", "raise it with --max-bytes"),
        ("--max-bytes 1000 -- ./app plain", "the case takes"),
        ("--max-bytes 1,5G -- ./app plain", "write a number of bytes"),
        ("--count 0 -- ./app plain", "take 1 to 1000"),
        ("--out . -- ./app plain", "not an empty folder"),
        ("-- true", "no kernel launch was seen"),
    ] {
        assert_mentions(complaint(&mut rig.run(&format!("capture {words}")), 2), &[cause]);
        assert!(!rig.folder.path("case").exists());
    }
}

#[test]
fn a_device_that_stays_busy_is_a_refusal_and_the_application_goes_on() {
    let rig = need!(rig());
    let mut command = rig.run("capture --timeout 0.2 -- ./app plain");
    let output = command.env("HIPTIME_STANDIN_STUCK", "1").assert().code(2);
    assert_eq!(output.get_output().stdout, b"96.5\n");
    assert_mentions(String::from_utf8_lossy(&output.get_output().stderr), &["still busy after 0.2 s"]);
}

#[test]
fn a_capture_that_is_stopped_writes_what_it_has() {
    let rig = need!(rig());
    let (mut options, taken) = (hiptime::CaptureOptions::default(), std::sync::Arc::new(std::sync::OnceLock::new()));
    let seen = taken.clone();
    options.control =
        options.control.on_progress(move |_| *seen.get_or_init(|| ())).stop_when(move || taken.get().is_some());
    options.worker = vec![env!("CARGO_BIN_EXE_hiptime").into()];
    let made = hiptime::capture(rig.command("./app", "repeated wait"), rig.folder.path("case"), &options).unwrap();
    assert_mentions(made.difference.unwrap(), &["could not be replayed: interrupted"]);
    assert_eq!(rig.floats("case/arg1.after.bin"), ramp(|x| 2.0 * x));
}
