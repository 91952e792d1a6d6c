//! Nothing is lost: not an input, not another output, and not a report.

use crate::common::{Folder, complaint, json, json_with_code, warning_codes};
use rustix::process::{Pid, Signal, kill_process};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const SPACE: &str = "[buffers]\nx = 'x.npy'\n[[step]]\nkernel = 'k{V}.hip'\ngrid = 1\nblock = 1\nargs = ['x']\n\
                     [tune]\nreference = 'r.toml'\n[tune.space]\nV = [1, 2]";
const KERNEL: &str = "#include \"a.h\"\n__global__ void k(float *x) { *x += 1; }";
const TUNE: &str = "tune t.toml --device cpu --max-time 0.02";

fn project() -> Folder {
    let reference = SPACE.split("[tune]").next().unwrap().replace("{V}", "1");
    let folder =
        Folder::with(&[("t.toml", SPACE), ("r.toml", &reference), ("k1.hip", KERNEL), ("k2.hip", KERNEL), ("a.h", "")]);
    json(&mut folder.run("op copy f32:4 -n 1 --device cpu --dump ."));
    std::fs::rename(folder.path("out.npy"), folder.path("x.npy")).unwrap();
    folder
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let folder = project();
    std::os::unix::fs::symlink("k2.hip", folder.path("link.svg")).unwrap();
    std::fs::hard_link(folder.path("x.npy"), folder.path("twin")).unwrap();
    let contents =
        || ["t.toml", "r.toml", "k2.hip", "a.h", "x.npy"].map(|name| std::fs::read(folder.path(name)).unwrap());
    folder.write("old", include_str!("../stored/journal-1.jsonl"));
    let before = contents();
    for flags in
        ["--t4 ./t.toml", "--t4 r.toml", "--t4 a.h", "--t4 twin", "--plot link.svg", "--dump .", "--dump new/.."]
    {
        assert!(complaint(&mut folder.run(&format!("{TUNE} {flags}")), 2).contains("which this run reads"), "{flags}");
    }
    for flags in [
        "--journal j --t4 ./j",
        "--t4 a.svg --plot a.svg",
        "--dump d --journal d/x.npy",
        "--dump ./d/e --t4 d",
        "--t4 old",
    ] {
        assert!(complaint(&mut folder.run(&format!("{TUNE} {flags}")), 2).contains("another name"), "{flags}");
    }
    for words in ["run r.toml --dump .", "op copy arg0.npy --dump .", "compare t.toml r.toml --plot link.svg"] {
        assert!(complaint(&mut folder.run(words), 2).contains("which this run reads"), "{words}");
    }
    assert!(complaint(&mut folder.run(&format!("{TUNE} --journal j --dump a.h")), 2).contains("cannot write a.h"));
    assert_eq!((contents(), folder.path("j").exists()), (before, false));
}

#[test]
fn a_report_is_printed_even_if_saving_fails() {
    let folder = project();
    let report = json_with_code(&mut folder.run(&format!("{TUNE} --t4 /dev/full --plot a.svg")), 2);
    assert!(report["best"].is_object() && folder.path("a.svg").exists());
    std::fs::create_dir(folder.path("d")).unwrap();
    std::os::unix::fs::symlink("/dev/full", folder.path("d/x.npy")).unwrap();
    let report = json_with_code(&mut folder.run("run r.toml -n 1 --device cpu --dump d"), 2);
    assert!(warning_codes(&report["results"][0]).contains(&"not-saved"));
}

#[test]
fn what_t4_wrote_replays() {
    let folder = project();
    json(&mut folder.run(&format!("{TUNE} --t4 t4.json")));
    assert_eq!(json(&mut folder.run("tune --replay t4.json"))["tuning"]["space"][0], "V");
    assert!(complaint(&mut folder.run("tune --replay t4.json --t4 t4.json"), 2).contains("which this run reads"));
}

#[test]
fn a_run_that_is_told_to_end_prints_what_it_has() {
    for (signal, code) in [(Signal::TERM, 143), (Signal::HUP, 129)] {
        let folder = project();
        folder.write("k2.hip", "__global__ void k(volatile float *x) { while (*x == *x) {} }");
        folder.write("t.toml", SPACE.replace("[1, 2]", "[1, 2]\nW = [1, 2, 3, 4, 5, 6, 7, 8]"));
        // Under nohup, the tests would hand on an ignored SIGHUP.
        let mut command = Command::new("env");
        command.args(["--default-signal", env!("CARGO_BIN_EXE_hiptime")]);
        command.args(TUNE.split(' ')).args(["--journal", "j", "--json"]).current_dir(folder.path(""));
        let (child, began) = (command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap(), Instant::now());
        while std::fs::read_to_string(folder.path("j")).unwrap_or_default().lines().count() < 3 {
            assert!(began.elapsed() < Duration::from_secs(120));
            std::thread::sleep(Duration::from_millis(10));
        }
        // `timeout` sends it twice.
        (0..2).for_each(|_| kill_process(Pid::from_child(&child), signal).unwrap());
        let ended = child.wait_with_output().unwrap();
        let report = serde_json::from_slice(&ended.stdout).unwrap();
        assert_eq!((ended.status.code(), warning_codes(&report)[0]), (Some(code), "interrupted"));
    }
}

#[test]
fn an_empty_report_is_named_and_a_noncharacter_stays_out_of_a_chart() {
    let folder = Folder::with(&[
        ("empty.json", "\n"),
        ("p.toml", "name = \"a\u{fffe}b\"\n[[step]]\nop = 'copy'\nargs = ['f32:4']"),
    ]);
    assert!(complaint(&mut folder.run("compare p.toml empty.json"), 2).contains("empty.json is empty"));
    json(&mut folder.run("run p.toml -n 2 --device cpu --plot a.svg"));
    assert!(std::fs::read_to_string(folder.path("a.svg")).unwrap().contains("a\u{fffd}b"));
}

#[test]
fn the_library_keeps_a_dump_off_its_journal() {
    let (folder, mut options) = (project(), hiptime::TuneOptions::default());
    (options.journal, options.options.dump) = (Some(folder.path("d/x.npy")), Some(folder.path("d")));
    let file = hiptime::ProgramFile::open(folder.path("t.toml")).unwrap();
    assert!(hiptime::tune_file(hiptime::Device::Cpu, &file, &options).unwrap_err().to_string().contains("both write"));
}
