//! Winners outlive their run, and none is served for code that has changed.

use crate::common::{Folder, complaint, json, json_with_code};
use crate::project::{TUNE, names};
use hiptime::*;
use serde_json::json;

/// The largest block that the rule allows is the quickest by far.
const KERNEL: &str = "#include \"delay.h\"
__global__ void k(float *y) {
    for (const long long start = wall_clock64(); wall_clock64() - start < DELAY / BLOCK / BLOCK;) {}
    y[0] = 1;
}";
const FILE: &str =
    "[params]\nn = 4\nkind = 'f32'\n[[step]]\nkernel = 'k.hip'\ngrid = 1\nblock = 1\nargs = ['{kind}:{n}:zeros']
[tune]\nrestrict = ['BLOCK <= n']\n[tune.space]\nBLOCK = [2, 4, 8]";
const LOOKUP: &str = "lookup s.db t.toml --device cpu";

fn project() -> Folder {
    Folder::with(&[("k.hip", KERNEL), ("delay.h", "#define DELAY 3200000"), ("t.toml", FILE)])
}

#[test]
fn a_lookup_gives_the_exact_winner_or_the_nearest_that_the_rules_allow() {
    let folder = project();
    let report = json_with_code(&mut folder.run(&format!("{TUNE} --sweep n=1,2,8 --store s.db")), 1);
    let winners = Vec::from_iter(report["winners"].as_array().unwrap().iter().map(|winner| &winner["name"]));
    assert_eq!(winners, ["n=1", "BLOCK=2", "BLOCK=8"]);
    for (n, block, point, exact) in [("8", 8, 8, true), ("8e0", 8, 8, true), ("100", 8, 8, false), ("7", 2, 2, false)] {
        let found = json(&mut folder.run(&format!("{LOOKUP} -D n={n}")));
        assert_eq!((&found["params"], &found["exact"]), (&json!({"BLOCK": block}), &json!(exact)), "{n}");
        assert_eq!(found["point"], json!({"n": point, "kind": "f32"}));
    }
    for (flags, code, cause) in [
        ("-D n=1", 1, "`restrict`"),
        ("-D kind=f64", 1, "not a number"),
        ("-D BLOCK=2", 2, "is tuned"),
        ("-D m=2", 2, "no param"),
    ] {
        assert!(complaint(&mut folder.run(&format!("{LOOKUP} {flags}")), code).contains(cause), "{flags}");
    }
    assert!(complaint(&mut folder.run("lookup s.db t.toml --arch gfx942"), 1).contains("only on cpu"));
    let ran = json(&mut folder.run("run t.toml -D n=9 --store s.db --device cpu -n 1"));
    assert_eq!(ran["results"][0]["params"]["BLOCK"], 8);
    assert_eq!(json(&mut folder.run("lookup s.db --all"))["entries"].as_array().unwrap().len(), 2);

    let started = json(&mut folder.run(&format!("{TUNE} -D n=9 --trials 2 --store s.db")));
    assert_eq!(names(&started), ["BLOCK=8", "BLOCK=2"]);
}

#[test]
fn an_edit_to_the_code_or_the_space_hides_its_winners_and_a_move_does_not() {
    let folder = project();
    json(&mut folder.run(&format!("{TUNE} --store s.db")));
    for (name, edited) in [
        ("delay.h", "#define DELAY 1"),
        ("k.hip", &KERNEL.replace("= 1", "= 2")),
        ("t.toml", &FILE.replace("8]", "16]")),
    ] {
        let before = std::fs::read(folder.path(name)).unwrap();
        folder.write(name, edited);
        assert!(complaint(&mut folder.run(LOOKUP), 1).contains("edited"), "{name}");
        folder.write(name, before);
    }
    let moved = project();
    moved.write("t.toml", format!("# A comment\n{}", FILE.replace("n = 4", "n = 5")));
    std::fs::copy(folder.path("s.db"), moved.path("s.db")).unwrap();
    assert_eq!(json(&mut moved.run(LOOKUP))["point"]["n"], 4);
}

#[test]
fn a_run_that_leaves_out_the_winner_does_not_replace_it_with_a_slower_one() {
    let folder = project();
    for (flags, block) in [("-D BLOCK=2", 2), ("", 4), ("-D BLOCK=2", 4)] {
        json(&mut folder.run(&format!("{TUNE} --store s.db {flags}")));
        assert_eq!(json(&mut folder.run(LOOKUP))["params"]["BLOCK"], block);
    }
    json_with_code(&mut folder.run(&format!("{TUNE} --store s.db --expect k.arg0=f32:4:fill=7")), 1);
    complaint(&mut folder.run(LOOKUP), 1);
}

#[test]
fn a_weaker_check_never_replaces_a_winner_and_no_check_is_told() {
    let folder = project();
    folder
        .write("k.hip", KERNEL.replace("= 1", "= 1 + (BLOCK > 2)").replace("y[0]", "for (int i = 0; i < 8; i++) y[i]"));
    json(&mut folder.run(&format!("{TUNE} -D n=8 --store s.db --expect k.arg0=f32:8:fill=1")));
    // The two that are wrong are quicker, and agree.
    for flags in ["", "-D BLOCK=8", "--no-check"] {
        assert_ne!(json(&mut folder.run(&format!("{TUNE} -D n=8 --store s.db {flags}")))["best"]["name"], "BLOCK=2");
        assert_eq!(json(&mut folder.run(&format!("{LOOKUP} -D n=8")))["params"]["BLOCK"], 2, "{flags}");
    }
    json(&mut folder.run(&format!("{TUNE} -D n=9 -D BLOCK=4 --store s.db")));
    let printed = folder.run(&format!("{LOOKUP} -D n=9")).assert().success().get_output().stdout.clone();
    assert!(String::from_utf8(printed).unwrap().contains("not checked"));
}

#[test]
fn what_is_not_a_store_is_left_as_it_is() {
    let folder = project();
    assert!(complaint(&mut folder.run(LOOKUP), 2).contains("cannot read s.db"));
    let other = rusqlite::Connection::open(folder.path("other.db")).unwrap();
    other.execute_batch("CREATE TABLE winners (name)").unwrap();
    json(&mut folder.run(&format!("{TUNE} --store later.db")));
    assert!(complaint(&mut folder.run(&format!("{TUNE} --t4 later.db")), 2).contains("replace the store"));
    rusqlite::Connection::open(folder.path("later.db")).unwrap().execute_batch("PRAGMA user_version = 3").unwrap();
    folder.write("notes.txt", "x");
    for (name, cause) in
        [("other.db", "not a hiptime store"), ("notes.txt", "not a hiptime store"), ("later.db", "version 3")]
    {
        let before = std::fs::read(folder.path(name)).unwrap();
        assert!(complaint(&mut folder.run(&format!("{TUNE} --store {name}")), 2).contains(cause), "{name}");
        assert_eq!(std::fs::read(folder.path(name)).unwrap(), before);
    }
    assert!(complaint(&mut folder.run(&format!("{TUNE} --t4 later.db")), 2).contains("replace the store"));
    assert!(report(1, 1, 1.0, "gfx942").save(folder.path("later.db")).is_err());
}

#[test]
fn a_damaged_store_is_refused_and_left_as_it_is() {
    let folder = project();
    Store::create(folder.path("whole.db")).unwrap().add(&space(1), &report(1, 1, 1.0, "gfx942")).unwrap();
    let whole = std::fs::read(folder.path("whole.db")).unwrap();
    let zeroed = [&whole[..4096], &[0; 4096]].concat();
    for damaged in [&whole[..200], &whole[..4096], &whole[..4097], &whole[..7000], &whole[..whole.len() - 1], &zeroed] {
        folder.write("s.db", damaged);
        for words in ["lookup s.db --all", "merge s.db whole.db", "merge whole.db s.db"] {
            assert!(complaint(&mut folder.run(words), 2).contains("s.db is damaged"), "{words}, {}", damaged.len());
        }
        assert!(complaint(&mut folder.run("op copy f32:4 --export-markdown s.db"), 2).contains("replace the store"));
        assert_eq!(std::fs::read(folder.path("s.db")).unwrap(), damaged);
    }
    folder.write("s.db", "");
    assert!(complaint(&mut folder.run("lookup s.db --all"), 2).contains("an empty file"));
}

#[test]
fn a_merge_that_is_told_to_end_takes_nothing_and_leaves_one_file() {
    let folder = project();
    for name in ["s.db", "large.db"] {
        Store::create(folder.path(name)).unwrap().add(&space(1), &report(1, 1, 1.0, "gfx942")).unwrap();
    }
    let copies = "WITH RECURSIVE sizes(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM sizes WHERE n < 30000)
        INSERT INTO winners SELECT family, backend, arch, compute_units, n, json_set(winner, '$.point.n', n) FROM winners, sizes";
    rusqlite::Connection::open(folder.path("large.db")).unwrap().execute_batch(copies).unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_hiptime"));
    let mut child = command.args(["merge", "s.db", "large.db"]).current_dir(folder.path("")).spawn().unwrap();
    while !folder.path("s.db-journal").exists() {
        assert!(child.try_wait().unwrap().is_none());
    }
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(143));
    assert!(!folder.path("s.db-journal").exists());
    let csv = folder.run("lookup s.db --all --csv").assert().success().get_output().stdout.clone();
    let lines = Vec::from_iter(std::str::from_utf8(&csv).unwrap().lines());
    assert_eq!(lines.len(), 2);
    assert!(lines[0].contains(",exact,checked_against,"));
}

fn space(n: i64) -> SearchSpace {
    SearchSpace::default().param("n", n).unwrap().axis("BLOCK", [1, 2]).unwrap().source("the code")
}

/// What a run on `space(n)` might have found.
fn report(n: i64, block: i64, time_us: f64, arch: &str) -> Report {
    let best = json!({"params": {"n": n, "BLOCK": block}, "time_us": time_us});
    let (device, tuning) = (json!({"backend": "hip", "arch": arch}), json!({"family": FAMILY}));
    Report::from_json(
        &json!({"schema": 1, "device": device, "results": [best], "best": best, "tuning": tuning}).to_string(),
    )
    .unwrap()
}

/// Stores hold it, so it must never change.
const FAMILY: &str = "9d979bc9e0712bccf3068ca380624726";

#[test]
fn two_stores_merge_and_the_quicker_entry_stays() {
    let folder = Folder::with(&[]);
    let [a, b] = ["a.db", "b.db"].map(|name| Store::create(folder.path(name)).unwrap());
    for (store, n, block, time_us) in
        [(&a, 1, 1, 5.0), (&a, 2, 1, 5.0), (&b, 1, 2, 6.0), (&b, 2, 2, 4.0), (&b, 3, 2, 9.0)]
    {
        store.add(&space(n), &report(n, block, time_us, "gfx942")).unwrap();
    }
    assert!(a.add(&space(1), &report(2, 1, 1.0, "gfx942")).unwrap_err().to_string().contains("not of this"));
    folder.run("merge a.db b.db a.db").assert().success().stdout("b.db: took 2 winners\na.db: took 0 winners\n");
    let blocks = a.entries().unwrap().into_iter().map(|entry| entry.params["BLOCK"].to_string());
    assert_eq!(Vec::from_iter(blocks), ["1", "2", "2"]);
}

#[test]
fn a_store_of_version_1_opens_whole() {
    let folder = Folder::with(&[]);
    folder.write("s.db", include_bytes!("../stored/store-1.db"));
    let store = Store::open(folder.path("s.db")).unwrap();
    let found = store.winners_for_arch(&space(1), "GFX942:xnack-").unwrap().lookup(&[("n".into(), 900.into())].into());
    let found = found.unwrap().unwrap();
    assert_eq!((&found.point["n"], found.time_us, store.entries().unwrap().len()), (&Param::Whole(1024), 7.5, 3));

    folder.write("t.toml", FILE);
    folder.write("k.hip", KERNEL);
    folder.write("delay.h", "#define DELAY 3200000");
    assert_eq!(json(&mut folder.run("lookup s.db t.toml --arch x86_64"))["params"]["BLOCK"], 4);
}

/// The body of a process that `writers_at_once_lose_nothing_even_when_killed` starts.
fn write_for_ever(first: i64) -> ! {
    let store = Store::create("s.db").unwrap();
    for n in first.. {
        store.add(&space(n), &report(n, 1, 1.0, "gfx942")).unwrap();
        eprintln!("{n}");
    }
    unreachable!()
}

#[test]
fn writers_at_once_lose_nothing_even_when_killed() {
    use std::io::{BufRead, BufReader};
    if let Ok(first) = std::env::var("HIPTIME_TEST_FIRST_ENTRY") {
        write_for_ever(first.parse().unwrap());
    }
    let folder = Folder::with(&[]);
    let write = |first: i64| {
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        command.args(["writers_at_once", "--nocapture"]).env("HIPTIME_TEST_FIRST_ENTRY", first.to_string());
        let piped = std::process::Stdio::piped;
        let mut child = command.current_dir(folder.path("")).stdout(piped()).stderr(piped()).spawn().unwrap();
        let mut lines =
            BufReader::new(child.stderr.take().unwrap()).lines().map(|line| line.unwrap().parse::<i64>().unwrap());
        let mut committed = Vec::from_iter(lines.by_ref().take(15));
        child.kill().and_then(|()| child.wait()).unwrap();
        committed.extend(lines);
        committed
    };
    let committed = std::thread::scope(|scope| {
        [1, 2, 3, 4]
            .map(|writer| scope.spawn(move || write(writer * 1_000_000)))
            .map(|thread| thread.join().unwrap())
            .concat()
    });
    let entries = Store::open(folder.path("s.db")).unwrap().entries().unwrap();
    assert!(
        committed.len() >= 60 && committed.iter().all(|&n| entries.iter().any(|entry| entry.point["n"] == n.into()))
    );
}
