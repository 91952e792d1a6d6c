//! Candidates that do different work.

use crate::common::{Folder, complaint, json, json_with_code, warning_codes};
use crate::project::TUNE;
use serde_json::json;

/// Its steps take 1, 2 and 27 ms, so the middle one does the most in a given time.
const KERNEL: &str = "__global__ void k(float *y) {
    for (const long long start = wall_clock64(); wall_clock64() - start < (STEPS == 9 ? 27 : STEPS / 2 + 1) * 100000;) {}
    *y = STEPS;
}";
const FILE: &str = "flops = '{STEPS}'\n[[step]]\nkernel = 'k.hip'\ngrid = 1\nblock = 1\nargs = ['f32:1:out']
[tune.space]\nSTEPS = [1, 3, 9]\n[tune]\n";

#[test]
fn they_are_ranked_by_their_rate_and_keep_their_own_times() {
    let folder = Folder::with(&[("k.hip", KERNEL), ("t.toml", FILE)]);
    json_with_code(&mut folder.run(TUNE), 1);
    let by_time = json(&mut folder.run(&format!("{TUNE} --no-check")));
    assert_eq!(
        (&by_time["best"]["name"], &by_time["tuning"]["checked_against"]),
        (&json!("STEPS=1"), &json!("nothing"))
    );
    assert_eq!(warning_codes(&by_time), ["unchecked"]);
    assert!(complaint(&mut folder.run(&format!("{TUNE} --objective bandwidth")), 2).contains("`bytes`"));

    folder.write("t.toml", format!("{FILE}objective = 'FLOPS'\ncheck = false"));
    let by_rate = json(&mut folder.run(TUNE));
    assert_eq!((&by_rate["best"]["name"], &by_rate["tuning"]["objective"]), (&json!("STEPS=3"), &json!("flops")));
    assert!(by_rate["results"][2]["time_us"].as_f64().unwrap() >= 27_000.0);
    assert_eq!(json(&mut folder.run(&format!("{TUNE} --objective time")))["best"]["name"], "STEPS=1");
}

#[test]
fn a_winner_that_was_not_checked_never_replaces_one_that_was() {
    let folder = Folder::with(&[("k.hip", KERNEL), ("t.toml", FILE)]);
    for (flags, steps) in [("--no-check", 1), ("--expect k.arg0=f32:1:fill=3", 3), ("--no-check", 3)] {
        json(&mut folder.run(&format!("{TUNE} --store s.db {flags}")));
        assert_eq!(json(&mut folder.run("lookup s.db t.toml --device cpu"))["params"]["STEPS"], steps);
    }
}
