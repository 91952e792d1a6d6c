//! Values and units are those that were given.

use crate::common::{Folder, complaint, json, json_with_code};

const TWICE: &str = "__global__ void k(float *y, const float *x) { y[threadIdx.x] = 2 * x[threadIdx.x]; }";
const QUICKLY: &str = "--device cpu --max-time 0.05";

fn program(x: &str) -> String {
    format!("[buffers]\nx = '{x}'\ny = 'f32:4:out'\n[[step]]\nkernel = 'k.hip'\ngrid = 1\nblock = 4\nargs = ['y', 'x']")
}

#[test]
fn an_input_whose_values_one_side_leaves_open_gets_the_others() {
    let [open, file, fill] = ["f32:4", "x.bin:f32", "f32:4:iota"].map(program);
    let folder = Folder::with(&[("k.hip", TWICE), ("open.toml", &open), ("file.toml", &file), ("fill.toml", &fill)]);
    folder.write("x.bin", [1f32, 2.0, 3.0, 4.0].map(f32::to_le_bytes).concat());
    for sides in ["file.toml open.toml", "open.toml file.toml", "fill.toml open.toml"] {
        let report = json(&mut folder.run(&format!("compare {sides} --check {QUICKLY}")));
        assert_eq!(report["results"][1]["check"]["passed"], true, "{sides}");
    }
    json(&mut folder.run(&format!("run file.toml --reference open.toml {QUICKLY}")));
    json_with_code(&mut folder.run(&format!("compare file.toml fill.toml --check {QUICKLY}")), 1);
}

#[test]
fn a_raw_file_may_end_in_part_of_an_element_if_its_size_is_given() {
    let folder = Folder::with(&[
        ("k.hip", TWICE),
        ("sized.toml", &program("x.bin:f32:4")),
        ("flat.toml", &program("x.bin:f32")),
    ]);
    folder.write("x.bin", [&[1f32, 2.0, 3.0, 4.0].map(f32::to_le_bytes).concat()[..], &[9]].concat());
    json(&mut folder.run("run sized.toml --device cpu -n 1 --dump ."));
    assert_eq!(folder.values::<f32>("y.npy"), [2.0, 4.0, 6.0, 8.0]);
    assert!(complaint(&mut folder.run("run flat.toml --device cpu"), 2).contains(":f32:4"));
}

#[test]
fn a_t1_generator_fills_inputs_and_references() {
    let t1 = |right: &str| {
        serde_json::json!({
            "ConfigurationSpace": {"TuningParameters": [{"Name": "STEP", "Type": "uint", "Values": "[3]"}]},
            "KernelSpecification": {
                "Language": "CUDA", "KernelName": "k", "KernelFile": "k.hip",
                "GlobalSize": {"X": "1"}, "LocalSize": {"X": "4"},
                "Arguments": [
                    {"Name": "y", "Type": "float", "Size": 4, "FillType": "Constant", "FillValue": 0},
                    {"Name": "x", "Type": "float", "Size": 4, "FillType": "Generator", "DataSource": "STEP * i / 2"}
                ],
                "ReferenceArguments": [{"TargetName": "y", "FillType": "Generator", "DataSource": right}]
            }
        })
        .to_string()
    };
    let folder = Folder::with(&[("k.hip", TWICE), ("right.json", &t1("3 * i")), ("wrong.json", &t1("2 * i"))]);
    assert_eq!(json(&mut folder.run(&format!("tune right.json {QUICKLY}")))["results"][0]["status"], "ok");
    assert_eq!(
        json_with_code(&mut folder.run(&format!("tune wrong.json {QUICKLY}")), 1)["results"][0]["status"],
        "wrong"
    );
}

#[test]
fn t4_times_keep_their_unit_whatever_their_objective_is_called() {
    for (unit, expected_us) in [("Microseconds", 50.0), ("Nanoseconds", 0.05), ("ms", 50_000.0)] {
        let result = serde_json::json!({
            "configuration": {"block": 64}, "objectives": ["Duration"], "invalidity": "correct",
            "times": {"runtimes": [50.0]}, "measurements": [{"name": "Duration", "value": 50.0, "unit": unit}]
        });
        let folder = Folder::with(&[("t4.json", &serde_json::json!({"results": [result]}).to_string())]);
        assert_eq!(json(&mut folder.run("tune --replay t4.json"))["results"][0]["time_us"], expected_us);
    }
}

#[test]
fn a_check_says_when_the_old_program_or_the_tolerance_is_the_cause() {
    let source = "__global__ void k(long long *when, float *y) { *when = VALUE; *y = 1; }";
    let program = |value| {
        format!(
            "[buffers]\nwhen = 'i64:1:out'\ny = 'f32:1:out'\n[[step]]\nkernel = 'k.hip'\ngrid = 1\nblock = 1\nargs = ['when', 'y']\ndefines = {{ VALUE = '{value}' }}"
        )
    };
    let [clock, one, two] = ["wall_clock64()", "1", "2"].map(program);
    let folder = Folder::with(&[("k.hip", source), ("clock.toml", &clock), ("one.toml", &one), ("two.toml", &two)]);
    let said = complaint(&mut folder.run(&format!("compare clock.toml clock.toml --check {QUICKLY}")), 1);
    assert!(said.contains("differ from run to run") && said.contains("`when`"), "{said}");
    let report = json_with_code(&mut folder.run(&format!("compare one.toml two.toml --check --atol 1 {QUICKLY}")), 1);
    assert!(report["results"][1]["error"].as_str().unwrap().contains("--atol when=1"));
}

#[test]
fn a_files_flops_may_have_a_fraction() {
    let file = format!("flops = 'n * 0.5'\n[params]\nn = 257\n{}", program("f32:4"));
    let folder = Folder::with(&[("k.hip", TWICE), ("p.toml", &file)]);
    assert_eq!(json(&mut folder.run("run p.toml --device cpu -n 1"))["results"][0]["flops"], 128.5);
}
