//! An application behaves as it does alone.

use crate::common::{json_with_code, warning_codes};
use crate::rig::rig;
use crate::rocm::{assert_mentions, need, run};
use object::{Object, ObjectSymbol};
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

#[test]
fn it_has_its_input_its_output_and_its_exit_code() {
    let rig = need!(rig());
    let shown = rig.run("trace -- ./app echo plain 5").write_stdin("typed\n").assert().code(5);
    assert!(shown.get_output().stdout.starts_with(b"typed\n96.5\nshare"));
    let apart = rig.run("trace --json -- ./app echo plain").write_stdin("typed\n").assert().success();
    assert!(apart.get_output().stdout.starts_with(b"{") && apart.get_output().stderr == b"typed\n96.5\n");
}

#[test]
fn it_has_the_same_descriptors_and_ignores_the_same_signals() {
    let rig = need!(rig());
    let script = "grep -E 'Sig(Ign|Blk)' /proc/self/status; ls /proc/self/fd; ./app plain";
    let alone = run(rig.command("nohup", "sh -c").arg(script));
    let traced = run(rig.command("nohup", "").args([env!("CARGO_BIN_EXE_hiptime"), "trace", "--", "sh", "-c", script]));
    assert!(traced.starts_with(&alone), "{alone}\n{traced}");
}

#[test]
fn a_crash_loses_only_the_times_that_the_runtime_still_had() {
    let rig = need!(rig());
    let report = json_with_code(&mut rig.run("trace --json -- ./app plain twins crash"), 137);
    let (first, last) = (&report["results"][0], &report["results"][3]);
    assert!(
        first["launches"] == 3 && first["time_us"] == 100.0 && last["name"] == "weigh" && last["time_us"].is_null()
    );
    assert_eq!(warning_codes(&report), ["application-failed", "incomplete"]);
    assert_eq!(report["application"]["signal"], 9);
}

#[test]
fn a_signal_is_passed_on_and_what_was_seen_is_kept() {
    let rig = need!(rig());
    for (words, signal, code, outcome) in
        [("trace", "TERM", 143, "launched 7 times"), ("capture", "HUP", 129, "reproduced: a replay")]
    {
        let mut child = rig.hiptime(&format!("{words} -- ./app plain wait")).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, mut rest) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        assert!(output.by_ref().lines().any(|line| line.unwrap() == "waiting"));
        run(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]));
        output.read_to_string(&mut rest).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(code));
        assert_mentions(rest, &[outcome]);
    }
}

#[test]
fn it_runs_to_its_end_if_hiptime_is_killed() {
    let rig = need!(rig());
    for words in ["trace", "capture --launch 1e9"] {
        let mut command = rig.hiptime(&format!("{words} -- ./app plain echo many=100000 graph"));
        command.env("TMPDIR", rig.folder.path("")).env("HIPTIME_STANDIN_LOG", "/dev/stdout");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert!(lines.any(|line| line.contains("hipLaunchKernel")));
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(Vec::from_iter(lines.filter(|line| !line.contains('{'))), ["96.5", "135"]);
    }
}

#[test]
fn the_preloaded_library_can_neither_panic_nor_print() {
    let library = object::read::elf::ElfFile64::<object::LittleEndian>::parse(hiptime_preload::LIBRARY).unwrap();
    let names = |is_import| {
        Vec::from_iter(
            library
                .dynamic_symbols()
                .filter(|symbol| symbol.is_undefined() == is_import)
                .map(|symbol| symbol.name().unwrap()),
        )
    };
    // Its panic handler calls `abort`, so that import is there if any path leads to a panic.
    let is_banned = |name: &&str| {
        ["abort", "print", "put", "write", "Unwind", "exit"].iter().any(|part| name.contains(part))
            && !name.contains("atexit")
    };
    assert_eq!(Vec::from_iter(names(true).into_iter().filter(is_banned)), [""; 0]);
    assert!(names(true).contains(&"connect") && names(false).len() == 6 && hiptime_preload::LIBRARY.len() < 64 << 10);
}
