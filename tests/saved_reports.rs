//! What a report says of its problem, and how saved ones are paired by that.

mod common;

use common::{Folder, json, json_with_code, warning_codes};
use serde_json::{Value, json};

const FILE: &str = "name = 'double'\n[params]\nn = 64\nunroll = 1\nfill = 'iota'\n[buffers]\nx = 'f32:{n}:{fill}'
[[step]]\nop = 'a * 2'\nargs = ['x']\n[tune.space]\nTILE = [1, 2]";

/// Saves a report of `words` with this time in it.
fn save(folder: &Folder, name: &str, words: &str, time_us: f64) -> Value {
    let mut report = json(&mut folder.run(&format!("{words} -n 1")));
    report["results"][0]["time_us"] = time_us.into();
    folder.write(name, report.to_string());
    report
}

#[test]
fn a_result_has_its_benchmark_and_compiler_and_a_report_its_date() {
    let report = save(&Folder::with(&[("p.toml", FILE)]), "r.json", "run p.toml", 1.0);
    let (params, result) = (json!({"n": 64, "unroll": 1, "fill": "iota"}), &report["results"][0]);
    // Saved reports keep this key, so it must never change.
    assert_eq!(
        result["benchmark"],
        json!({"key": "2255c8cc2032a53541cc263252d80389", "params": params, "inputs": ["f32:64:iota"], "outputs": ["f32:64"]})
    );
    assert!(result["compiler"].as_str().unwrap().contains(|c: char| c.is_ascii_digit()));
    assert!(humantime::parse_rfc3339(report["date"].as_str().unwrap()).unwrap().elapsed().unwrap().as_secs() < 3600);
}

#[test]
fn only_another_problem_is_no_regression() {
    let folder = Folder::with(&[("p.toml", FILE)]);
    save(&folder, "old.json", "run p.toml", 1.0);
    for (change, code, verdict, warnings) in [
        ("TILE=2", 3, "slower", vec![]),
        ("unroll=4", 3, "slower", vec!["different-params"]),
        ("n=4096", 4, "incomparable", vec!["different-params"]),
        ("fill=zeros", 4, "incomparable", vec!["different-params"]),
    ] {
        save(&folder, "new.json", &format!("run p.toml -D {change}"), 2.0);
        let report = json_with_code(&mut folder.run("compare old.json new.json --fail-slower 5"), code);
        assert_eq!(
            (&report["comparisons"][0]["verdict"], warning_codes(&report)),
            (&verdict.into(), warnings),
            "{change}"
        );
        let name = format!("`{}`", change.split('=').next().unwrap());
        assert!(report["warnings"][0]["message"].as_str().is_none_or(|message| message.contains(&name)));
    }
}

#[test]
fn other_fills_and_other_data_are_warned_of() {
    let folder = Folder::with(&[]);
    for seed in [1, 2] {
        json(&mut folder.run(&format!("op copy f32:8 -n 1 --seed {seed} --dump {seed}")));
    }
    std::fs::copy(folder.path("1/out.npy"), folder.path("same.npy")).unwrap();
    for (old, new, differ) in
        [("f32:8", "f32:8:normal", true), ("1/out.npy", "2/out.npy", true), ("1/out.npy", "same.npy", false)]
    {
        save(&folder, "old.json", &format!("op square {old}"), 1.0);
        save(&folder, "new.json", &format!("op square {new}"), 1.0);
        assert_eq!(
            warning_codes(&json(&mut folder.run("compare old.json new.json"))).contains(&"different-inputs"),
            differ
        );
    }
}
