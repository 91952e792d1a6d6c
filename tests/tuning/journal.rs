use crate::common::{Folder, complaint, json};
use crate::project::{BY_REFERENCE, TUNE, project, space, statuses};
use rand::{Rng, SeedableRng};
use serde_json::json;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

#[test]
fn a_journal_resumes_from_any_point_and_never_serves_a_stale_entry() {
    let folder = project("right wrong slower slow", "");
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
        assert_eq!(
            (statuses(&report).as_str(), &report["tuning"]["resumed"]),
            ("ok wrong slower slower", &json!(resumed))
        );
    }
    assert_eq!(resume("--seed 1")["tuning"]["resumed"], 0);
    folder.write("planted.hip", format!("{}// edited", include_str!("../kernels/planted.hip")));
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
fn a_journal_serves_the_same_files_by_any_path_and_from_any_folder() {
    let (folder, copy) = (project("right wrong", BY_REFERENCE), project("right wrong", BY_REFERENCE));
    json(&mut folder.run(&format!("{TUNE} --journal j")));
    std::fs::copy(folder.path("j"), copy.path("j")).unwrap();
    let moved = json(&mut copy.run(&format!("{TUNE} --journal j").replace("t.toml", "./t.toml")));
    assert_eq!((&moved["tuning"]["resumed"], &moved["tuning"]["measure_ms"]), (&json!(2), &json!(0.0)));
}

#[test]
fn a_journal_of_the_first_release_keeps_its_lines() {
    let (folder, old) = (project("right", ""), include_str!("../stored/journal-1.jsonl"));
    folder.write("j", old);
    assert_eq!(statuses(&json(&mut folder.run(&format!("{TUNE} --journal j")))), "ok");
    assert!(std::fs::read_to_string(folder.path("j")).unwrap().strip_prefix(old).is_some_and(|new| !new.is_empty()));
}

#[test]
fn a_candidate_that_was_cut_off_gets_its_chance_without_its_faster_rivals() {
    let source =
        "__global__ void k(float *y) { *y = 1; for (long t = wall_clock64(); wall_clock64() - t < 100000l * MS;) {} }";
    let step = "[[step]]\nkernel = 'k.hip'\ngrid = 1\nblock = 1\nargs = ['y']";
    let file = format!(
        "[buffers]\ny = 'f32:1:out'\n{step}\n[tune]\nexpect = {{ y = 'f32:1:fill=1' }}\n[tune.space]\nMS = [0, 1400]"
    );
    let folder = Folder::with(&[("k.hip", source), ("t.toml", &file)]);
    let tune =
        |more: &str| json(&mut folder.run(&format!("tune t.toml --device cpu --max-time 0.05 --journal j {more}")));
    assert_eq!(statuses(&tune("")), "ok timeout");
    assert_eq!(statuses(&tune("-D MS=1400 --budget 0.1")), "ok");
}

#[test]
fn a_run_killed_at_any_moment_goes_on_at_once_and_leaves_nothing_behind() {
    // None crashes: if a worker and its parent die together, no process is left to remove the worker's folder.
    let folder = project("wrong right broken slow idles_later slower", "");
    std::fs::create_dir(folder.path("tmp")).unwrap();
    let command = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hiptime"));
        command.args(TUNE.split(' ')).args(["--journal", "j", "--jobs", "6", "--json"]).current_dir(folder.path(""));
        command.env("TMPDIR", folder.path("tmp")).env("HIPTIME_CACHE_DIR", folder.path("cache"));
        command
    };
    let (mut random, mut kills) = (rand::rngs::StdRng::seed_from_u64(1), 0);
    // First among the compilers, with nothing cached; then, with all cached, anywhere in the run.
    for longest_ms in [400, 120] {
        for _ in 0..25 {
            let mut run = command().stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
            std::thread::sleep(Duration::from_millis(random.random_range(0..longest_ms)));
            run.kill().unwrap();
            let ended = run.wait_with_output().unwrap();
            assert!(ended.status.code().is_none_or(|code| code == 0), "{}", String::from_utf8_lossy(&ended.stderr));
            kills += u32::from(ended.status.code().is_none());
        }
        let report = serde_json::from_slice(&command().output().unwrap().stdout).unwrap();
        assert_eq!(statuses(&report), "wrong ok compile-error slower wrong slower");
        std::fs::remove_file(folder.path("j")).unwrap();
    }
    assert!(kills > 10, "{kills}");
    let (began, left) = (Instant::now(), || Vec::from_iter(folder.path("tmp").read_dir().unwrap().flatten()));
    while !left().is_empty() {
        assert!(began.elapsed() < Duration::from_secs(60), "{:?}", left());
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn groups_that_two_runs_named_differently_are_one() {
    let folder = project("", "");
    let tune = |kinds: &str| {
        folder.write("t.toml", space(kinds, ""));
        json(&mut folder.run(&format!("{TUNE} --journal j")))
    };
    tune("slow slower");
    tune("right (right)");
    let all = "wrong slow slower right (right)";
    assert!(statuses(&tune(all)).starts_with("wrong slower slower "));
    let again = tune(all);
    assert_eq!((&again["tuning"]["resumed"], &again["tuning"]["measure_ms"]), (&json!(5), &json!(0.0)));
    assert_eq!(again["results"].as_array().unwrap().iter().filter(|result| result["status"] == "wrong").count(), 1);
    // A new value in front costs one of the journalled candidates at most.
    assert_eq!(tune("(slow) slow slower right (right)")["tuning"]["resumed"], 3);
}

#[test]
fn a_run_resumed_after_its_race_still_finds_a_kernel_that_goes_wrong_late() {
    let folder = project("right wrong_from_the_sixth", BY_REFERENCE);
    let tune = || statuses(&json(&mut folder.run(&format!("{TUNE} --journal j"))));
    assert_eq!(tune(), "ok wrong");
    let journal = std::fs::read_to_string(folder.path("j")).unwrap();
    let race: Vec<_> = journal.lines().take_while(|line| !line.contains(" last\"")).collect();
    folder.write("j", race.join("\n") + "\n");
    assert_eq!(tune(), "ok wrong");
}

#[test]
fn a_crash_is_resumed_as_a_fault() {
    let folder = project("right crashes", "");
    for resumed in [0, 2] {
        let report = json(&mut folder.run(&format!("{TUNE} --journal j")));
        assert_eq!((statuses(&report).as_str(), &report["tuning"]["resumed"]), ("ok fault", &resumed.into()));
    }
}
