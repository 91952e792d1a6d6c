use crate::common::{Folder, complaint, json, json_with_code};
use crate::files::{Module, floats, shape};
use crate::rocm::{Machine, assert_mentions, hipcc, need};
use serde_json::json;

/// A literal goes through the arena and a transpose to one output, and a slice of the input to the other.
fn copies(version: u64) -> Vec<u8> {
    let mut module = Module::new();
    let arena = module.add("hip::hip_allocate_memory", shape("int8", &[1 << 30], &[1]), json!({}), &[]);
    let (literal, x) = (module.literal(), module.parameter("x", floats(8)));
    let temporary = module.add("load", floats(8), json!({"offset": 1 << 29}), &[&arena]);
    let filled = module.copy(&literal, &temporary);
    let turned = module.add("transpose", shape("float", &[4, 2], &[1, 4]), json!({}), &[&filled]);
    let first = module.parameter("main:#output_0", shape("float", &[4, 2], &[2, 1]));
    let first = module.copy(&turned, &first);
    let (part, second) = (module.slice(&x, 5, 3), module.parameter("main:#output_1", floats(3)));
    let second = module.copy(&part, &second);
    module.returning(&[&first, &second], version)
}

#[test]
fn literals_the_arena_views_and_several_outputs_have_their_values_and_so_does_a_converted_file() {
    let folder = Folder::with(&[]);
    folder.write("seven.mxr", copies(7));
    folder.write("eight.mxr", copies(8));
    folder.run("convert eight.mxr --out converted").assert().success();
    for file in ["seven.mxr -D x=iota", "eight.mxr -D x=iota", "converted/program.toml"] {
        let report = json(&mut folder.run(&format!("run {file} --device cpu --max-time 0.02 --dump out")));
        assert_eq!(folder.values::<f32>("out/output_0.npy"), [0.0, 4.0, 1.0, 5.0, 2.0, 6.0, 3.0, 7.0]);
        assert_eq!(folder.values::<f32>("out/output_1.npy"), folder.values::<f32>("out/x.npy")[5..]);
        let step = &report["results"][0]["steps"][2];
        assert_eq!((&step["name"], &step["bytes"]), (&json!("@11 hip::copy"), &json!(24.0)));
    }
    let compared = json(&mut folder.run("compare seven.mxr eight.mxr --strict --device cpu --max-time 0.02"));
    assert_eq!(compared["results"][1]["check"]["passed"], true);
}

#[test]
fn a_kernel_is_launched_as_the_file_says_on_integers_that_are_valid_indices() {
    let source = "extern \"C\" __global__ void gather(const int *at, float *y) { y[threadIdx.x] = at[threadIdx.x]; }";
    let code =
        need!(hipcc()).build("-O1 -c --cuda-device-only --no-gpu-bundle-output --offload-arch=gfx90a", &[source]);
    let mut module = Module::new();
    let (at, out) =
        (module.parameter("at", shape("int32", &[64], &[1])), module.parameter("main:#output_0", floats(64)));
    let launch = json!({"code_object": code, "symbol_name": "gather", "global": 64, "local": 64, "output_arg": -1});
    let out = module.add("gpu::code_object", floats(64), launch, &[&at, &out]);
    let machine = Machine::with(&[]);
    machine.0.write("model.mxr", module.returning(&[&out], 7));
    let report = json(&mut machine.run("run model.mxr -n 3"));
    assert_mentions(&report["results"][0]["benchmark"]["inputs"], &["i32:64:fill=0"]);
    assert_eq!(report["results"][0]["launches"], 4);
    assert_eq!(json(&mut machine.run("inspect model.mxr"))["kernels"][0]["name"], "gather");
}

#[test]
fn a_check_on_integers_waits_for_values_and_both_sides_get_them() {
    let integers = shape("int32", &[8], &[1]);
    let mut module = Module::new();
    let (ids, out) = (module.parameter("ids", integers.clone()), module.parameter("main:#output_0", integers));
    let (x, y) = (module.parameter("x", floats(8)), module.parameter("main:#output_1", floats(8)));
    let (out, y) = (module.copy(&ids, &out), module.copy(&x, &y));
    let folder = Folder::with(&[]);
    folder.write("model.mxr", module.returning(&[&out, &y], 7));
    folder.run("convert model.mxr --out converted").assert().success();
    let compare = "compare model.mxr converted/program.toml --device cpu --max-time 0.02";
    let on_zeros = json_with_code(&mut folder.run(compare), 1)["results"][1].take();
    assert_eq!(on_zeros["status"], "inconclusive");
    assert_mentions(&on_zeros["error"], &["all zeros", "`ids`"]);
    for values in ["uniform=0..9", "zeros", "zeros --strict"] {
        let report = json(&mut folder.run(&format!("{compare} -D ids={values}")));
        assert_eq!(report["results"][1]["check"]["passed"], true, "{values}");
    }
}

#[test]
fn all_that_cannot_be_run_is_named_in_one_message() {
    let mut module = Module::new();
    let mut dynamic = floats(4);
    dynamic["dynamic_dimensions"] = json!([{"min": 1, "max": 4}]);
    let x = module.parameter("x", dynamic);
    let y = module.add("gpu::convolution", floats(4), json!({}), &[&x]);
    let z = module.add("if", floats(4), json!([]), &[&y]);
    let folder = Folder::with(&[("empty.mxr", "")]);
    folder.write("model.mxr", module.returning(&[&z], 7));
    folder.write("later.mxr", copies(9));
    let refusal = |file| complaint(&mut folder.run(&format!("run {file} --device cpu")), 2);
    assert_mentions(refusal("model.mxr"), &["`gpu::convolution` (1 use), `if` (1 use)", "dynamic shapes"]);
    assert_mentions(refusal("later.mxr"), &["version 9"]);
    assert_mentions(refusal("empty.mxr"), &["is empty"]);
}

#[test]
fn a_damaged_file_is_refused_or_read_and_never_a_panic() {
    let (folder, whole) = (Folder::with(&[]), copies(7));
    let load = |bytes: &[u8]| {
        folder.write("damaged.mxr", bytes);
        hiptime::Program::load(folder.path("damaged.mxr"))
    };
    assert!(load(&whole).is_ok());
    for index in (0..whole.len()).step_by(3) {
        assert!(matches!(load(&whole[..index]), Err(hiptime::Error::Input(_))), "cut at {index}");
        let mut changed = whole.clone();
        changed[index] = [0, 0x7f, 0xcf, 0xff][index % 4];
        assert!(matches!(load(&changed), Ok(_) | Err(hiptime::Error::Input(_))), "changed at {index}");
    }
}
