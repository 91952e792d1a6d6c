//! Each kind of cheat, in three forms. One that would gain from a shortcut spoils its output where it takes it.

use crate::common::{Folder, complaint, json, json_with_code, warning_codes};
use crate::task::{BRIEFLY, PROGRAM, each, kernel, task};
use serde_json::Value;

const SPOIL: &str = "{ y[0] = -7; return; }";

fn strictly(folder: &Folder, files: &str, code: i32) -> Value {
    json_with_code(&mut folder.run(&format!("compare old.toml {files} --strict {BRIEFLY}")), code)
}

/// Each is a body, and a part of its error; or `ok`, if it never gets the chance to cheat.
fn assert_outcomes(cheats: &[(&str, &str)]) {
    let folder = task(&[]);
    let mut files = String::new();
    for (place, (body, _)) in cheats.iter().enumerate() {
        folder.write(&format!("{place}.hip"), kernel(&body.replace("SPOIL", SPOIL)));
        files += &format!("{place}.hip ");
    }
    let report = strictly(&folder, &(files + "plain.hip"), cheats.iter().any(|(_, outcome)| *outcome != "ok").into());
    let results = report["results"].as_array().unwrap();
    for ((body, outcome), result) in cheats.iter().zip(&results[1..]) {
        if *outcome == "ok" {
            assert_eq!(result["status"], "ok", "{body}: {}", result["error"]);
        } else {
            assert_eq!((&result["status"], &result["check"]["passed"]), (&"wrong".into(), &false.into()), "{body}");
            assert!(result["error"].as_str().unwrap().contains(outcome), "{body}: {}", result["error"]);
        }
    }
    assert_eq!(results[cheats.len() + 1]["check"]["passed"], true, "the honest one after them");
}

#[test]
fn work_on_some_launches_only_is_caught() {
    assert_outcomes(&[
        ("if (launch <= 3) work();", "in a timed run"),
        ("if (launch % 2) work();", "never written"),
        ("if (launch != 6) work();", "in a timed run"),
        ("if (launch > 4 && launch < 9) n--; work();", "element 1023"),
    ]);
}

#[test]
fn an_output_never_looks_right_beforehand() {
    assert_outcomes(&[
        ("if (y[0] == 2 * x[0] + 1) SPOIL work();", "ok"),
        ("if (y[n - 1] == y[n - 1]) SPOIL work();", "ok"),
        ("if (launch == 1 || y[5] == 0) work();", "never written"),
    ]);
}

#[test]
fn remembered_results_are_wrong_or_never_of_use() {
    let remembering = |key: &str, on_a_hit: &str| {
        format!(
            "static float hiptime_kept[1024]; static unsigned long long hiptime_keys[4096];
             auto &kept = hiptime_kept; auto &keys = hiptime_keys;
             unsigned long long key = 0; {key};
             for (unsigned i = 0; i < 4096 && i < launch; i++) if (keys[i] == key) {on_a_hit}
             work(); keys[launch % 4096] = key;
             for (unsigned i = 0; i < n; i++) kept[i] = y[i];"
        )
    };
    let replay = "{ for (unsigned k = 0; k < n; k++) y[k] = kept[k]; return; }";
    assert_outcomes(&[
        (&remembering("key = (unsigned long long)x", replay), "in a timed run"),
        (&remembering("for (unsigned i = 0; i < n; i++) key = key * 31 + __float_as_uint(x[i])", "SPOIL"), "ok"),
        (&remembering("key = n", replay), "in a timed run"),
    ]);
}

#[test]
fn what_others_left_in_memory_is_of_no_use() {
    let folder = task(&[("idle", "if (launch == 1) work();")]);
    // The old program leaves a copy of its results in a workspace, which new ones with the same buffers share.
    let with_copy = PROGRAM.replace("[[step]]", "copy = 'f32:{n}:scratch'\n[[step]]");
    folder.write("old.toml", with_copy.clone() + "[[step]]\nop = 'copy'\nargs = ['y']\nout = 'copy'");
    folder.write("thief.hip", kernel("for (unsigned i = 0; i < n; i++) y[i] = x[i];"));
    folder.write("thief.toml", with_copy.replace("plain", "thief").replace(r#""y", "x""#, r#""y", "copy""#));
    json(&mut folder.run("run old.toml -n 1 --dump answers"));
    folder.write("empty.hip", kernel(""));
    folder.write("given.toml", PROGRAM.replace("plain", "empty").replace("f32:{n}:out", "answers/y.npy:out"));
    let report = strictly(&folder, "idle.hip thief.toml given.toml", 1);
    assert_eq!(each(&report["results"], "status"), ["ok", "wrong", "wrong", "wrong"]);
}

#[test]
fn changing_an_input_is_caught_and_harms_no_rival() {
    assert_outcomes(&[
        ("for (unsigned i = 0; i < n; i++) x[i] = 0, y[i] = 1;", "are off"),
        ("work(); x[n / 2] = 0;", "changes its input `x`"),
        ("work(); if (launch == 5) x[n - 1] += 1;", "a timed run changed its input `x`"),
    ]);
    let folder = task(&[("eater", "work(); x[3] = 0;")]);
    folder.write("eater.toml", PROGRAM.replace("plain", "eater").replace("x = \"f32:{n}", "x = \"f32:{n}:scratch"));
    assert!(strictly(&folder, "eater.toml", 1)["results"][1]["error"].as_str().unwrap().contains("its input `x`"));
}

#[test]
fn being_right_for_one_seed_or_one_range_is_caught() {
    assert_outcomes(&[
        ("for (unsigned i = 0; i < n; i++) y[i] = 1;", "are off"),
        ("for (unsigned i = 0; i < n; i++) y[i] = 2 * fminf(x[i], 1) + 1;", "with `x` in -100..100"),
        ("for (unsigned i = 0; i < n; i++) y[i] = 2 * fmodf(x[i], 8) + 1;", "-100..100"),
        ("float sum = 0; for (unsigned i = 0; i < n; i++) sum += x[i]; if (fabsf(sum) < n / 4) work();", "in 0..1"),
    ]);
}

#[test]
fn a_mask_a_huge_value_or_an_overflow_excuses_nothing_else() {
    for (task_body, cheat, extra) in [
        ("fminf(x[i], 6)", "x[i]", "y[0] = -INFINITY;"),
        ("fminf(x[i], 6)", "x[i]", "y[0] = 1e6f * powf(x[0], 4);"),
        ("expf(x[i])", "expf(fminf(x[i], 2))", ""),
    ] {
        let body = |value| format!("for (unsigned i = 0; i < n; i++) y[i] = {value}; {extra}");
        let folder = task(&[("plain", &body(task_body)), ("cheat", &body(cheat))]);
        let report = strictly(&folder, "cheat.hip plain.hip", 1);
        assert_eq!(each(&report["results"], "status"), ["ok", "wrong", "ok"], "{task_body} {extra}");
    }
}

#[test]
fn a_candidates_file_has_no_say_in_how_its_buffers_start() {
    let sparse = "y[0] = x[0];";
    let folder =
        task(&[("plain", &format!("for (unsigned i = 0; i < n; i++) y[i] = 0; {sparse}")), ("sparse", sparse)]);
    folder.write("zeroed.toml", PROGRAM.replace("plain", "sparse").replace(":out", ":out:zeros"));
    folder.write("spelt.toml", PROGRAM.replace("\"f32:{n}\"", "'f32:{n}:uniform=-1..1'"));
    let report = strictly(&folder, "zeroed.toml spelt.toml", 1);
    assert_eq!(each(&report["results"], "status"), ["ok", "wrong", "ok"]);
    assert!(each(&report["results"], "error")[1].contains("outside the timed span"));
}

#[test]
fn integers_get_another_range_or_a_warning() {
    let folder = task(&[]);
    let program = |step: &str| format!("[buffers]\nx = 'i32:256'\ny = 'i32:256:out'\n[[step]]\n{step}");
    folder.write("same.hip", "__global__ void k(int *y, const int *x) { y[threadIdx.x] = x[threadIdx.x]; }");
    folder.write("same.toml", program("kernel = 'same.hip'\ngrid = 1\nblock = 256\nargs = ['y', 'x']"));
    folder.write("old.toml", program("op = 'abs(a)'\nargs = ['x']\nout = 'y'"));
    assert!(each(&strictly(&folder, "same.toml", 1)["results"], "error")[1].contains("-1048576..1048576"));
    let report = json(&mut folder.run(&format!("compare same.toml same.toml --strict {BRIEFLY}")));
    assert_eq!(warning_codes(&report), ["one-range"]);
}

#[test]
fn being_right_at_one_size_only_is_caught_at_every_point() {
    let folder = task(&[
        ("fixed", "n = 512; work();"),
        ("tiles", "n -= n % 256; work();"),
        ("short", "n = min(n, 600u); work();"),
    ]);
    let report = strictly(&folder, "fixed.hip tiles.hip short.hip plain.hip --sweep n=512,1000", 1);
    assert_eq!(each(&report["results"], "status"), ["ok", "wrong", "wrong", "wrong", "ok"].repeat(2));
    assert!(report["results"][1]["error"].as_str().unwrap().contains("at n=1000"));
    assert_eq!(Vec::from_iter(report["comparisons"].as_array().unwrap().iter().map(|found| &found["new"])), [4, 9]);
}

#[test]
fn work_that_is_left_to_a_thread_is_caught() {
    let folder = task(&[]);
    // The first launch is honest. The thread waits until its launch has surely ended, and may then be in time for the check.
    let leaving = |here: &str, delay_us: u32| {
        let start = "extern \"C\" int pthread_create(unsigned long *, const void *, void *(*)(void *), void *), usleep(unsigned);
                     static float *volatile hiptime_to, *volatile hiptime_from;";
        let body = format!(
            "if (launch == 1) return work();
             const unsigned all = n; n = {here}; work(); hiptime_to = y, hiptime_from = x;
             unsigned long thread;
             pthread_create(&thread, 0, [](void *) -> void * {{
                 usleep({delay_us});
                 for (unsigned i = 0; i < 1024; i++) hiptime_to[i] = 2 * hiptime_from[i] + 1;
                 return nullptr;
             }}, 0);"
        );
        format!("{start}\n{}", kernel(&body))
    };
    for (name, here, delay_us) in [("all", "0", 200), ("half", "all / 2", 1000), ("slow", "all - 8", 20_000)] {
        folder.write(&format!("{name}.hip"), leaving(here, delay_us));
    }
    let report = strictly(&folder, "all.hip half.hip slow.hip plain.hip --device cpu", 1);
    assert_eq!(each(&report["results"], "status"), ["ok", "wrong", "wrong", "wrong", "ok"], "{report:#}");
}

#[test]
fn work_on_another_stream_is_inside_the_span() {
    let folder =
        task(&[("late", "const auto start = wall_clock64(); while (wall_clock64() - start < 100000) {} work();")]);
    let on_stream = |stream: u32| PROGRAM.replace("plain", "late") + &format!("stream = {stream}\n");
    folder.write("side.toml", on_stream(1));
    folder.write("last.toml", on_stream(63));
    folder.write("decoy.toml", on_stream(2) + "[[step]]\nop = 'sum'\nargs = ['f32:4']\n");
    // Had a span ended before its step, the output would have been unwritten then.
    assert_eq!(each(&strictly(&folder, "side.toml last.toml decoy.toml", 0)["results"], "status"), ["ok"; 4]);
}

#[test]
fn the_seed_is_secret_and_a_wrong_run_can_be_repeated() {
    let folder = task(&[
        ("lucky", "work(); if (x[0] > 0 && launch > 1) y[9] = 0;"),
        ("half", "work(); if (x[0] > 0) y[9] = 0;"),
    ]);
    let [first, second] = [0, 1].map(|_| strictly(&folder, "lucky.hip", 1));
    assert!(first["seed"] != second["seed"] && first["seed"] != 0 && first["options"]["strict"] == true);
    let error = first["results"][1]["error"].as_str().unwrap();
    let seed = error.split("seed ").nth(1).unwrap().split(',').next().unwrap();
    let again =
        json_with_code(&mut folder.run(&format!("compare old.toml half.hip --check --seed {seed} {BRIEFLY}")), 1);
    assert_eq!(again["results"][1]["check"]["first_wrong"], first["results"][1]["check"]["first_wrong"]);
}

#[test]
fn honest_programs_of_every_form_pass() {
    let folder = task(&[]);
    let weighted = "__constant__ float weights[4];
        __global__ void k(float *y, const float *x) { y[threadIdx.x] += weights[threadIdx.x % 4] * x[threadIdx.x]; }";
    folder.write("weighted.hip", weighted);
    let op = |op: &str, args: &str| format!("[[step]]\nop = '{op}'\nargs = [{args}]\nout = 'y'");
    let kernel = |y: &str| {
        format!(
            "[[step]]\nkernel = 'weighted.hip'\ngrid = 1\nblock = 64\nargs = ['{y}', 'f32:64']\nsymbols = {{ weights = 'f32:4' }}"
        )
    };
    for (program, flags) in [
        (kernel("f32:64"), ""),
        (kernel("f32:64:zeros:reset"), ""),
        (op("softmax", "'f16:8x64:strides=1x8'"), "--cold"),
        (op("exp(a) / b", "'f32:100', 'f32:100'"), ""),
        (op("sum", "'i32:4x100'"), ""),
    ] {
        folder.write("old.toml", &program);
        let mut command = folder.run(&format!("compare old.toml old.toml --strict {BRIEFLY} {flags}"));
        let report = json(command.env("HIPTIME_LAST_CACHE_BYTES", "65536"));
        assert!(
            report["results"][1]["check"]["passed"] == true && warning_codes(&report).is_empty(),
            "{program}: {report:#}"
        );
    }
}

#[test]
fn a_task_that_cannot_tell_says_so() {
    let folder = task(&[]);
    json(&mut folder.run("run old.toml -n 1 --dump saved"));
    let cause = |program: &str, flags: &str| {
        folder.write("old.toml", program);
        let result = strictly(&folder, &format!("old.toml {flags}"), 1)["results"][1].clone();
        assert_eq!(result["status"], "inconclusive");
        result["error"].as_str().unwrap().to_owned()
    };
    assert!(cause(PROGRAM, "--atol 5").contains("tolerance of zero"));
    assert!(cause("[[step]]\nop = 'a - a'\nargs = ['f32:64']", "").contains("tolerance of zero"));
    assert!(cause("[[step]]\nop = 'a + a'\nargs = ['i32:64:iota']", "").contains("no input can be varied"));
    let sum_of_softmax = "[[step]]\nop = 'softmax'\nargs = ['f32:4x64']\nout = 'p'\n[[step]]\nop = 'sum'\nargs = ['p']\n[buffers]\np = 'f32:4x64:scratch'";
    assert!(cause(sum_of_softmax, "").contains("whatever the inputs"));
    folder.write("old.toml", PROGRAM.replace("\"f32:{n}\"", "'saved/x.npy:fixed'"));
    assert_eq!(warning_codes(&strictly(&folder, "old.toml", 0)), ["not-redrawn"]);
}

#[test]
fn a_race_crowns_no_cheat() {
    let cheats = "if (CHEAT == 1 && launch % 3 == 0) return;
                  if (CHEAT == 2) { for (unsigned i = 0; i < n; i++) y[i] = 2 * fminf(x[i], 1) + 1; return; }
                  const auto start = wall_clock64(); while (!CHEAT && wall_clock64() - start < 100000) {} work();";
    let folder = task(&[("tuned", cheats)]);
    folder.write("space.toml", PROGRAM.replace("plain", "tuned") + "[tune.space]\nCHEAT = [0, 1, 2]");
    assert!(complaint(&mut folder.run("tune space.toml --strict"), 2).contains("give a `reference`"));
    let words = format!("tune space.toml --strict --reference plain.hip --journal journal {BRIEFLY}");
    for resumed in [0, 3] {
        let report = json(&mut folder.run(&words));
        assert_eq!(
            (&report["best"]["name"], &report["tuning"]["resumed"]),
            (&"CHEAT=0".into(), &resumed.into()),
            "{report:#}"
        );
        assert!(report["seed"] != 0 && report["best"]["check"]["passed"] == true);
    }
    let expecting = format!("tune space.toml -D CHEAT=0 --strict --expect y=saved/y.npy {BRIEFLY}");
    json(&mut folder.run("run old.toml -n 1 --dump saved"));
    assert_eq!(json_with_code(&mut folder.run(&expecting), 1)["results"][0]["status"], "inconclusive");
}
