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
        let exports = ["--t4", "--export-gbench", "--export-bencher", "--export-markdown", "--plot"];
        let export_path = |option: &str| folder.path(&format!("{option}.svg"));
        for option in exports {
            std::fs::write(export_path(option), "a whole run's").unwrap();
            command.arg(option).arg(export_path(option));
        }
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
        assert_eq!(exports.map(|option| std::fs::read_to_string(export_path(option)).unwrap()), ["a whole run's"; 5]);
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

#[test]
fn a_dump_that_is_stopped_leaves_the_files_of_one_run_and_no_draft() {
    let folder = Folder::with(&[]);
    let words = |value| format!("op add f32:8000000:fill={value} f32:8000000:fill={value} -n 1 --device cpu --dump d");
    json(&mut folder.run(&words(1)));
    let mut command = Command::new(env!("CARGO_BIN_EXE_hiptime"));
    let mut child =
        command.args(words(5).split(' ')).current_dir(folder.path("")).stdout(Stdio::null()).spawn().unwrap();
    let entries = || folder.path("d").read_dir().unwrap().flatten();
    while !entries().any(|draft| draft.path().join("arg0.npy").exists()) && child.try_wait().unwrap().is_none() {}
    if child.try_wait().unwrap().is_none() {
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    }
    child.wait().unwrap();
    let values = ["d/arg0.npy", "d/arg1.npy", "d/out.npy"].map(|name| folder.values::<f32>(name)[0]);
    assert!(values == [1.0, 1.0, 2.0] || values == [5.0, 5.0, 10.0], "{values:?}");
    assert_eq!(entries().count(), 3);
}

#[test]
fn a_full_disk_is_exit_code_2() {
    for words in ["op copy f32:4 -n 1 --device cpu", "devices", "--help", "completions bash"] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hiptime"));
        command.args(words.split(' ')).stdout(std::fs::File::create("/dev/full").unwrap()).stderr(Stdio::null());
        assert_eq!(command.status().unwrap().code(), Some(2), "{words}");
    }
    let space = "[params]\nn = 1\n[[step]]\nop = 'copy'\nargs = ['f32:{n}']\nout = 'y'\n[tune.space]\nMODE = [1, 2]";
    let folder = Folder::with(&[("t.toml", space)]);
    let mut command = assert_cmd::Command::new("sh");
    command.args(["-c", &format!("ulimit -f 256; exec \"$0\" {TUNE} --sweep n=1..500+1 --journal j --json")]);
    let report = json_with_code(command.arg(env!("CARGO_BIN_EXE_hiptime")).current_dir(folder.path("")), 2);
    let winners = report["winners"].as_array().unwrap();
    assert!(winners[0]["time_us"].is_f64());
    assert_eq!(warning_codes(winners.last().unwrap()), ["machine-failed"]);
}

#[test]
fn a_comment_in_json_is_named_as_the_cause() {
    let folder = project();
    let report = json(&mut folder.run("op copy f32:4 -n 1 --device cpu")).to_string();
    folder.write("old.json", &report);
    for comment in ["// from CI\n", "/* from\nCI */ ", "# from CI\n"] {
        folder.write("new.json", format!("\n{comment}{report}"));
        folder.write("t1.json", format!("\n{comment}{{\"KernelSpecification\": {{}}}}"));
        for words in ["compare old.json new.json", "tune t1.json", "tune --replay new.json"] {
            let said = complaint(&mut folder.run(words), 2);
            assert!(said.contains("line 2 has a comment"), "{words}: {said}");
        }
    }
}

#[test]
fn text_in_csv_is_inert() {
    let folder = Folder::with(&[("p.toml", "name = \" =1+1 \\u001b[31m\"\n[[step]]\nop = 'copy'\nargs = ['f32:4']")]);
    let printed = folder.run("run p.toml -n 1 --device cpu --csv").assert().success().get_output().stdout.clone();
    assert!(String::from_utf8(printed).unwrap().contains("\n' =1+1 \u{fffd}[31m,"));
}
