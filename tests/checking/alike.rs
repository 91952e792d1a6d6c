//! Every command gives a candidate the same status.

use crate::common::Folder;
use crate::table::{candidates, program, source};
use crate::task::{BRIEFLY, PROGRAM, task};
use serde_json::Value;

/// Of the last result.
fn status(folder: &Folder, words: &str) -> String {
    let output = folder.run(&format!("{words} --json {BRIEFLY}")).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{words}: {output:?}"));
    report["results"].as_array().unwrap().last().unwrap()["status"].as_str().unwrap().into()
}

/// What `run`, `tune` and `compare` say of new.toml beside old.toml, and the last two also under a strict check.
fn statuses(folder: &Folder, new: &str) -> [String; 5] {
    folder.write("new.toml", format!("{new}\n[tune.space]\nUNUSED = [1]"));
    [
        "run new.toml --reference old.toml",
        "tune new.toml --reference old.toml",
        "compare old.toml new.toml --check",
        "tune new.toml --reference old.toml --strict",
        "compare old.toml new.toml --strict",
    ]
    .map(|words| status(folder, words))
}

#[test]
fn each_candidate_of_the_table_has_its_status() {
    let folder = Folder::with(&[("all.hip", &source()), ("old.toml", &program(0))]);
    for (kind, candidate) in candidates().iter().enumerate() {
        assert_eq!(statuses(&folder, &program(kind)), [candidate.status; 5], "{}", candidate.name);
    }
}

#[test]
fn only_the_references_marks_let_an_input_change() {
    let folder = task(&[("in_place", "work(); x[0] = 0;")]);
    let marked = |program: &str, mark: &str| program.replace("x = \"f32:{n}\"", &format!("x = \"f32:{{n}}:{mark}\""));
    let in_place = PROGRAM.replace("plain", "in_place");
    for mark in ["reset", "scratch"] {
        assert_eq!(statuses(&folder, &marked(&in_place, mark)), ["wrong"; 5], "{mark}");
    }
    folder.write("old.toml", marked(PROGRAM, "reset"));
    assert_eq!(statuses(&folder, &marked(&in_place, "reset")), ["ok"; 5]);
}

#[test]
fn an_output_that_the_reference_lacks_must_still_be_written() {
    let folder = task(&[]);
    let with_spare = |role: &str| PROGRAM.replace("[[step]]", &format!("spare = 'f32:8:{role}'\n[[step]]"));
    assert_eq!(statuses(&folder, &with_spare("out")), ["wrong"; 5]);
    assert_eq!(statuses(&folder, &with_spare("scratch")), ["ok"; 5]);
}

#[test]
fn a_reference_that_differs_from_itself_blames_no_candidate() {
    let folder = task(&[("plain", "work(); y[0] = launch;"), ("steady", "work();")]);
    folder.write("new.toml", PROGRAM.replace("plain", "steady") + "[tune.space]\nUNUSED = [1]");
    for words in
        ["run new.toml --reference old.toml", "tune new.toml --reference old.toml", "compare old.toml new.toml --check"]
    {
        let said = crate::common::complaint(&mut folder.run(words), 1);
        assert!(said.contains("differ from run to run"), "{words}: {said}");
        assert_eq!(status(&folder, words), "inconclusive");
    }
}

#[test]
fn a_report_has_its_kind_whatever_its_params_are_called() {
    let folder = task(&[]);
    folder.write("old.toml", PROGRAM.replace("n = 1024", "n = 1024\ncommand = 1") + "[tune.space]\nUNUSED = [1]");
    for (words, kind) in [
        ("run old.toml", "measurements"),
        ("run old.toml --sweep n=8,16", "suite"),
        ("compare old.toml old.toml", "comparison"),
        ("tune old.toml", "tuning"),
        ("fuzz square --cases 1 --max-elements 4096", "fuzz"),
    ] {
        let mut report = crate::common::json(&mut folder.run(&format!("{words} {BRIEFLY}")));
        assert_eq!(report["kind"], kind);
        report.as_object_mut().unwrap().remove("kind");
        let older = hiptime::Report::from_json(&report.to_string()).unwrap();
        assert_eq!(serde_json::json!(older.kind), kind);
    }
}
