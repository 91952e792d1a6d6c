//! A failure is the candidate's or the machine's, and only the first kind is journalled.

use crate::common::{complaint, json, warning_codes};
use crate::project::{BY_REFERENCE, TUNE, compiler, project, space, statuses};

const IF_RIGHT: &str = "grep -qs 'KIND right' \"$TMPDIR\"/*/kernel.cpp";

#[test]
fn a_compiler_that_crashes_or_hangs_is_a_compile_error() {
    let folder = project("crashes hangs right", "");
    let script = format!(
        "{} && kill -SEGV $$\n{} && sleep 600",
        IF_RIGHT.replace("right", "crashes"),
        IF_RIGHT.replace("right", "hangs")
    );
    let report =
        json(folder.run(&format!("{TUNE} --compile-timeout 15")).env("HIPTIME_CXX", compiler(&folder, &script)));
    assert_eq!(statuses(&report), "compile-error compile-error ok");
}

#[test]
fn what_the_machine_failed_is_warned_of_and_tried_again_by_the_next_run() {
    for trouble in ["echo 'as: No space left on device' >&2; exit 1", "kill -KILL $$", "kill -TERM $PPID; exit 1"] {
        let folder = project("right slow", "expect = { y = 'e/out.npy' }");
        json(&mut folder.run("op a*2 f32:100 -n 1 --dump e"));
        let cxx = compiler(&folder, &format!("if [ -e trouble ] && {IF_RIGHT}; then {trouble}; fi"));
        let tune = |more: &str| {
            let mut command = folder.run(&format!("{TUNE} --journal j {more}"));
            command.env("HIPTIME_CXX", &cxx);
            command
        };
        folder.write("trouble", "");
        assert!(complaint(&mut tune("-D KIND=right"), 2).contains("KIND=right"), "{trouble}");
        let report = json(&mut tune(""));
        assert_eq!((&report["best"]["name"], warning_codes(&report)), (&"KIND=slow".into(), vec!["not-measured"]));
        std::fs::remove_file(folder.path("trouble")).unwrap();
        let report = json(&mut tune(""));
        assert_eq!((statuses(&report).as_str(), &report["tuning"]["resumed"]), ("ok slower", &1.into()), "{trouble}");
    }
}

#[test]
fn a_worker_that_is_killed_once_costs_no_candidate() {
    for launch in [0, 1, 30] {
        let folder = project("right slow", BY_REFERENCE);
        let kill = format!(
            "if (i == 0 && hiptime_launches[0] == {launch} && !remove(\"once\")) raise(SIGKILL);\n    const bool later"
        );
        let source = include_str!("../kernels/planted.hip").replace("const bool later", &kill);
        folder.write("planted.hip", format!("#include <signal.h>\n#include <stdio.h>\n{source}"));
        folder.write("once", "");
        let report = json(&mut folder.run(TUNE));
        assert_eq!((statuses(&report).as_str(), folder.path("once").exists()), ("ok slower", false), "{launch}");
    }
}

#[test]
fn too_little_memory_is_not_journalled() {
    let folder = project("right", BY_REFERENCE);
    let file = space("right", BY_REFERENCE).replace("workspace = 'f32:100'", "workspace = 'u8:{BYTES}:zeros'");
    folder.write("t.toml", file + &format!("\nBYTES = [400, {}]", 1u64 << 50));
    for resumed in [0, 1] {
        let report = json(&mut folder.run(&format!("{TUNE} --journal j")));
        assert_eq!((statuses(&report).as_str(), &report["tuning"]["resumed"]), ("ok out-of-memory", &resumed.into()));
        assert_eq!(warning_codes(&report), ["not-measured"]);
    }
}

#[test]
fn a_limit_on_addresses_is_an_error_about_memory() {
    let (folder, mut command) = (project("right", ""), assert_cmd::Command::new("sh"));
    command.args(["-c", &format!("ulimit -v 250000; exec \"$0\" {TUNE}"), env!("CARGO_BIN_EXE_hiptime")]);
    assert!(complaint(command.current_dir(folder.path("")), 2).contains("not enough memory"));
}
