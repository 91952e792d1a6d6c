//! The command's reports, files and exit codes.

mod common;

use common::{Folder, complaint, example, hiptime, json, json_with_code};
use serde_json::json;

const SCALE: &str = "__global__ void scale(const float *x, float *y, float by, unsigned n) {
    const unsigned i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n) y[i] = by * x[i];
}";
const PROGRAM: &str = r#"bytes = "{8 * n}"
[params]
n = 300
BLOCK = 64
[buffers]
x = "f32:{n}:iota"
y = "f32:{n}:out"
[[step]]
kernel = "scale.hip"
grid = "{ceil_div(n, BLOCK)}"
block = "{BLOCK}"
defines = { BLOCK = "{BLOCK}" }
args = ["x", "y", "f32=2.0", "u32={n}"]
[[step]]
op = "sum"
args = ["y"]
out = "z"
"#;

fn project() -> Folder {
    Folder::with(&[("scale.hip", SCALE), ("p.toml", PROGRAM)])
}

fn stdout(command: &mut assert_cmd::Command) -> String {
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

#[test]
fn a_report_has_the_fields_of_the_contract() {
    let report = json(hiptime().args(["op", "softmax", "FP32:8x100", "--seed", "5", "--max-time", "0.1"]));
    let result = &report["results"][0];
    assert_eq!(
        (&report["schema"], &report["seed"], &report["options"]["max_time"]),
        (&json!(1), &json!(5), &json!(0.1))
    );
    assert_eq!(
        [&result["name"], &result["status"], &result["method"], &result["cache"]],
        ["softmax f32:8x100", "ok", "auto", "warm"]
    );
    assert_eq!(
        (&result["steps"], &result["bytes"]),
        (&json!([{"name": "softmax", "time_us": result["time_us"], "bytes": 6400.0}]), &json!(6400.0))
    );
    assert!(result["launches"].as_u64().unwrap() > result["samples_us"].as_array().unwrap().len() as u64);
    assert!(result["device_ms"].as_f64().unwrap() < report["wall_ms"].as_f64().unwrap());
    assert!(["backend", "name", "arch"].iter().all(|key| report["device"][key].is_string()));
}

#[test]
fn a_program_file_runs_with_its_params_overridden_however_it_was_saved() {
    let folder = project();
    for text in [PROGRAM.to_owned(), format!("\u{feff}{}", PROGRAM.replace('\n', "\r\n"))] {
        folder.write("p.toml", text);
        let result = &json(&mut folder.run("run p.toml -D n=100 -n 2 --dump out"))["results"][0];
        assert_eq!(
            (&result["params"], &result["bytes"], &result["launches"]),
            (&json!({"n": 100, "BLOCK": 64}), &json!(800.0), &json!(3))
        );
        assert_eq!(folder.values::<f32>("out/z.npy"), [9900.0]);
    }
}

#[test]
fn seeds_count_buffers_only_and_dumps_are_named_by_place() {
    let folder = project();
    json(
        folder
            .run("kernel")
            .arg(example("saxpy.hip"))
            .args("--grid 1 --block 64 f32=0 f32:64 f32:64 u32=64 -n 1 --seed 3 --dump k".split(' ')),
    );
    json(&mut folder.run("op copy f32:64 -n 1 --seed 4 --dump o"));
    assert_eq!(folder.values::<f32>("k/arg2.npy"), folder.values::<f32>("o/out.npy"));
    json(&mut folder.run("op add k/arg2.npy f32:1:zeros -n 1 --dump f"));
    assert_eq!(folder.values::<f32>("f/out.npy"), folder.values::<f32>("o/out.npy"));
}

#[test]
fn the_fused_and_unfused_examples_agree() {
    let folder = project();
    let report = json(
        folder
            .run("compare -D rows=3 -D width=8 -D hidden=16 --max-time 0.05 --dump . --plot c.svg")
            .args([example("mlp.toml"), example("mlp-fused.toml")]),
    );
    assert_eq!(
        (&report["comparisons"][0]["name"], report["results"].as_array().unwrap().len()),
        (&json!("mlp-fused / mlp"), 2)
    );
    assert!(
        folder
            .values::<f32>("old/y.npy")
            .iter()
            .zip(folder.values::<f32>("new/y.npy"))
            .all(|(old, new)| (old - new).abs() < 1e-5)
    );
    assert!(std::fs::read_to_string(folder.path("c.svg")).unwrap().contains("new time over old"));
}

#[test]
fn method_all_gives_each_method_warm_and_cold() {
    let report = json(hiptime().args("op copy f32:64 --method all -n 2 --max-time 0.02".split(' ')));
    let seen: std::collections::HashSet<_> = report["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| format!("{} {}", result["method"], result["cache"]))
        .collect();
    assert_eq!(seen.len(), 14);
}

#[test]
fn names_stay_text_in_csv_and_svg() {
    let folder = project();
    folder.write("p.toml", format!("name = '=1+1,\"<b>&'\n{PROGRAM}"));
    let text = stdout(&mut folder.run("run p.toml -n 1 --csv --plot p.svg"));
    assert!(
        text.starts_with("name,status,")
            && text.lines().nth(1).unwrap().starts_with("\"'=1+1,\"\"<b>&\",ok,loop,warm,"),
        "{text}"
    );
    let svg = std::fs::read_to_string(folder.path("p.svg")).unwrap();
    assert!(svg.contains("&lt;b&gt;&amp;") && !svg.contains("<b>"));
}

#[test]
fn cpu_figures_say_that_they_are() {
    assert!(stdout(hiptime().args("op add i8:9 i8:1 -n 1 --device cpu".split(' '))).contains("CPU timings"));
    assert_eq!(json(hiptime().arg("devices"))["devices"].as_array().unwrap().last().unwrap()["backend"], "cpu");
}

#[test]
fn saved_reports_compare_and_a_regression_exits_with_3() {
    let report = |name: &str, time: f64| json!({"schema": 1, "device": {"backend": "hip", "name": name}, "results": [{"name": "k", "time_us": time, "ci95_us": [time - 0.2, time + 0.2]}]});
    let folder =
        Folder::with(&[("old.json", &report("A", 100.0).to_string()), ("new.json", &report("B", 110.0).to_string())]);
    let compared = json_with_code(&mut folder.run("compare old.json new.json --fail-slower 5"), 3);
    assert_eq!(
        [&compared["comparisons"][0]["verdict"], &compared["warnings"][0]["code"]],
        ["slower", "different-devices"]
    );
    assert!((compared["comparisons"][0]["ratio"].as_f64().unwrap() - 1.1).abs() < 1e-9);
    json(&mut folder.run("compare old.json new.json --fail-slower 15"));
    assert_eq!(
        json(&mut folder.run("compare new.json old.json --fail-slower 5"))["comparisons"][0]["verdict"],
        "faster"
    );
}

#[test]
fn a_report_of_schema_1_opens_whole() {
    let text = include_str!("stored/report-1.json");
    let again = hiptime::Report::from_json(text).unwrap().to_json();
    // The fields that are filled in when it is read.
    let again = again.replace("\"clock\": \"events\",", "").replace("\"kind\": \"tuning\",", "");
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&again).unwrap(),
        serde_json::from_str::<serde_json::Value>(text).unwrap()
    );
    assert!(hiptime::Report::from_json("{\"schema\": 2}").unwrap_err().to_string().contains("upgrade"));
}

#[test]
fn a_sweep_is_seeded_and_its_rows_can_be_repeated() {
    let sweep = |seed: &str| {
        hiptime()
            .args("fuzz sum --axis 0 --cases 3 --max-elements 5000 --max-time 0.01 --dtypes f16,u8 --seed".split(' '))
            .arg(seed)
            .arg("--json")
            .unwrap()
            .stdout
    };
    let commands = |seed| -> Vec<String> {
        let report = hiptime::Report::from_json(&String::from_utf8(sweep(seed)).unwrap()).unwrap();
        report.results.iter().map(|result| result.params["command"].to_string()).collect()
    };
    let first = commands("1");
    assert!(first.len() == 6 && first == commands("1") && first != commands("2"));
    assert!(
        json(hiptime().args(first[1].split(' ').skip(1)).args(["-n", "1"]))["results"][0]["name"]
            .as_str()
            .unwrap()
            .starts_with("sum axis=0 u8:")
    );
}

#[test]
fn doctor_tries_every_method() {
    let report = json(hiptime().args(["doctor", "--device", "cpu"]));
    assert_eq!(report["results"].as_array().unwrap().len(), 21);
    assert!(
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .any(|finding| finding["detail"].as_str().unwrap().starts_with("C++"))
    );
}

#[test]
fn a_compile_error_shows_the_users_file_and_line() {
    let folder = Folder::with(&[("k.hip", "__global__ void k(int *x) {\n    x[0] = missing;\n}")]);
    let result = &json_with_code(&mut folder.run("kernel k.hip --grid 1 --block 1 i32:1 -D A=1"), 1)["results"][0];
    assert_eq!((&result["status"], &result["time_us"]), (&json!("compile-error"), &json!(null)));
    assert!(result["error"].as_str().unwrap().contains("k.hip:2:"), "{result}");
}

#[test]
fn an_edit_to_a_header_is_seen_through_the_cache() {
    let folder = Folder::with(&[("k.hip", "#include \"v.h\"\n__global__ void k(int *x) { *x = V; }")]);
    for value in [1, 2] {
        folder.write("v.h", format!("#define V {value}"));
        json(&mut folder.run("kernel k.hip --grid 1 --block 1 i32:1 -n 1 --dump ."));
        assert_eq!(folder.values::<i32>("arg0.npy"), [value]);
    }
}

#[test]
fn bad_input_exits_with_2_and_names_its_cause() {
    let folder = project();
    let kernel = "kernel scale.hip -D BLOCK=1 --grid 1";
    for (words, cause) in [
        ("op softmx f32:4", "did you mean `softmax`"),
        ("op softmax f33:4", "unknown type `f33`"),
        ("op softmax i32:4", "needs a float type"),
        ("op softmax f32:4:unifrom", "did you mean `uniform`"),
        ("op softmax f32:4 --axis 1", "no axis 1"),
        ("op softmax f32:4 -n 0", "n is 0"),
        ("op add f32:4x3 f32:4", "do not broadcast"),
        ("op add f32:4 f16:4", "one type"),
        ("op matmul f32:2x3 f32:4x2", "3 columns"),
        ("op a+b f32:4", "takes 2 inputs"),
        ("op system(a) f32:4", "unknown function `system`"),
        ("op copy f32:1000000x1000000x100", "not enough memory"),
        ("op copy none.npy", "cannot read none.npy"),
        ("op copy f32:4 --device hip:77", "hip:77"),
        ("op copy f32:4 --plot none/p.svg", "does not exist"),
        ("kernel none.hip --grid 1 --block 1", "cannot read none.hip"),
        (&format!("{kernel} --block 2048 f32:1 f32:1 f32=1 u32=1"), "block is too large"),
        (&format!("{kernel} --block 1 f32:1 f32:1 f32=1"), "takes 4 arguments"),
        (&format!("{kernel} --block 1 f32:1 f32:1 f32=1 u64=1"), "argument 3"),
        (&format!("{kernel} --block 1 f32:1 f32:1 f32=1 u32=1 --shared 999999"), "shared memory"),
        (&format!("{kernel} --block 1 --entry scales"), "did you mean `scale`"),
        (&format!("{kernel} --block 1 5"), "u32=5"),
        ("run p.toml -D m=1", "no param `m`"),
        ("tune p.toml", "nothing to tune"),
    ] {
        let output = folder.run(words).assert().code(2).stdout("").get_output().stderr.clone();
        assert!(String::from_utf8_lossy(&output).contains(cause), "{words}: {}", String::from_utf8_lossy(&output));
    }
}

#[test]
fn a_mistake_in_a_program_file_names_its_line() {
    let folder = project();
    for (right, wrong, cause) in [
        ("block =", "blok =", "p.toml:11: unknown key `blok` in a step; did you mean `block`?"),
        ("[buffers]", "[bufers]", "p.toml:5: unknown key `bufers`"),
        ("f32:{n}:out", "f32:{n / 0}:out", "p.toml:7: in {n / 0}: division by zero"),
        ("[\"y\"]", "[\"w\"]", "p.toml:16: unknown buffer `w`"),
        ("n = 300", "n = [3]", "p.toml:3: `n` must be a number"),
        ("n = 300", "n = = 3", "p.toml:3: this is not valid TOML"),
        ("out = \"z\"", "after = \"later\"", "p.toml:14: `after` names `later`"),
        ("out = \"z\"", "out = \"../z\"", "cannot be a buffer's name"),
    ] {
        folder.write("p.toml", PROGRAM.replace(right, wrong));
        let said = complaint(&mut folder.run("run p.toml"), 2);
        assert!(said.contains(cause), "{said}");
    }
}
