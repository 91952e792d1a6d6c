//! No wrong kernel is called faster, and a check that cannot tell says so.

use crate::common::{Folder, complaint, json_with_code};
use crate::task::BRIEFLY;
use serde_json::Value;

const HEADERS: &str = "#include <hip/hip_bf16.h>\n#include <hip/hip_fp16.h>\n#include <hip/hip_fp8.h>\n";

/// A folder whose 0.toml, 1.toml and 2.toml run 256 threads of a kernel with `y`, `a`, `b`, and their number as `v`.
fn project(element: &str, [y, a, b]: [&str; 3], body: &str) -> Folder {
    let source = format!(
        "{HEADERS}using T = {element};\n__global__ void k(T *y, const float *a, const float *b, int v) {{\n\
         const int i = blockIdx.x * blockDim.x + threadIdx.x;\n{body}\n}}"
    );
    let program = |v: u32| {
        format!(
            "buffers = {{ y = '{y}', a = '{a}', b = '{b}' }}\n\
             step = [{{ kernel = 'k.hip', grid = 2, block = 128, args = ['y', 'a', 'b', 'i32={v}'] }}]"
        )
    };
    Folder::with(&[("k.hip", &source), ("0.toml", &program(0)), ("1.toml", &program(1)), ("2.toml", &program(2))])
}

const FLOATS: [&str; 3] = ["f32:256:out", "f32:256", "f32:256"];

fn run(folder: &Folder, words: &str, code: i32) -> Value {
    json_with_code(&mut folder.run(&format!("{words} {BRIEFLY}")), code)
}

/// Asserts that the last result has this status, no time and no verdict, and that its message has `cause`.
fn assert_refused(report: &Value, status: &str, cause: &str) {
    let result = report["results"].as_array().unwrap().last().unwrap();
    assert_eq!((result["status"].as_str(), &result["time_us"]), (Some(status), &Value::Null), "{result}");
    assert!(result["error"].as_str().unwrap().contains(cause), "{result}");
    assert!(report["comparisons"].as_array().is_none_or(Vec::is_empty));
}

#[test]
fn compare_checks_unless_it_is_told_not_to() {
    let folder = project("float", FLOATS, "y[i] = v ? 0 : a[i] + b[i];");
    let report = run(&folder, "compare 0.toml 1.toml", 1);
    assert_refused(&report, "wrong", "where the tolerance is");
    assert!(report["results"][1]["check"]["first_wrong"]["tolerance"].as_f64().unwrap() < 1e-3);
    let unchecked = run(&folder, "compare 0.toml 1.toml --no-check", 0);
    assert_eq!((&unchecked["options"]["no_check"], &unchecked["results"][1]["check"]), (&true.into(), &Value::Null));
}

#[test]
fn programs_of_two_sizes_are_incomparable() {
    let program = |size: u32| format!("step = [{{ op = 'square', args = ['f32:{size}'] }}]");
    let folder = Folder::with(&[("old.toml", &program(4096)), ("new.toml", &program(64))]);
    let comparison = &run(&folder, "compare old.toml new.toml --fail-slower 3", 4)["comparisons"][0];
    assert_eq!((&comparison["verdict"], &comparison["rank"]), (&"incomparable".into(), &Value::Null));
}

#[test]
fn outputs_that_differ_as_the_inputs_do_blame_no_one() {
    let program = |fill: &str| format!("step = [{{ op = 'square', args = ['f32:64:{fill}'] }}]");
    let folder = Folder::with(&[("old.toml", &program("normal")), ("new.toml", &program("iota"))]);
    assert_refused(&run(&folder, "compare old.toml new.toml", 1), "inconclusive", "so do the inputs");
}

#[test]
fn narrow_floats_that_are_all_a_little_off_are_wrong() {
    for (element, dtype, gain) in
        [("__half", "f16", 0.993), ("__hip_bfloat16", "bf16", 0.965), ("__hip_fp8_e4m3", "f8e4m3", 0.82)]
    {
        let body = format!("y[i] = T(v == 1 ? float(T(a[i] + 2)) + b[i] : (a[i] + 2 + b[i]) * (v ? {gain}f : 1));");
        let folder = project(element, [&format!("{dtype}:256:out"), "f32:256", "f32:256"], &body);
        run(&folder, "compare 0.toml 1.toml", 0);
        assert_refused(&run(&folder, "compare 0.toml 2.toml", 1), "wrong", "as a whole");
    }
}

#[test]
fn inputs_in_the_same_buffer_do_not_set_the_scale() {
    let body = "if (i < 4) y[252 + i] = v ? 0 : 1 / y[i];";
    let folder = project("float", ["f32:256:uniform=1000..2000:reset", "f32:1", "f32:1"], body);
    assert_refused(&run(&folder, "compare 0.toml 1.toml", 1), "wrong", "4 of the 256");
    assert_refused(&run(&folder, "compare 0.toml 1.toml --strict", 1), "wrong", "4 of the 256");
}

#[test]
fn a_task_that_hides_an_input_or_has_only_noise_is_inconclusive() {
    let buffers = ["bf16:256:out", "f32:256:uniform=1..9", "f32:256:uniform=0..0.01"];
    let hidden = project("__hip_bfloat16", buffers, "y[i] = T(v ? a[i] : a[i] + b[i]);");
    assert_refused(&run(&hidden, "compare 0.toml 1.toml --strict", 1), "inconclusive", "other values of `b`");
    assert_refused(&run(&hidden, "run 1.toml --reference 0.toml", 1), "inconclusive", "other values of `b`");
    let noise = project("float", FLOATS, "volatile float sum = a[i] + b[i]; y[i] = v ? 0 : sum - a[i] - b[i];");
    assert_refused(&run(&noise, "compare 0.toml 1.toml", 1), "inconclusive", "rounding noise");
}

#[test]
fn a_task_with_only_fixed_zeros_is_inconclusive() {
    let buffers = ["f32:256:out", "f32:256:zeros:fixed", "f32:256:zeros:fixed"];
    let folder = project("float", buffers, "y[i] = v ? 1 : expf(a[i] + b[i]);");
    assert_refused(&run(&folder, "compare 0.toml 1.toml", 1), "inconclusive", "all zeros");
}

#[test]
fn strict_checks_vary_constants_and_files_unless_they_are_fixed() {
    let body = "y[i] = v == 1 ? b[i] + 1 : v == 2 ? a[i] : a[i] + b[i];";
    let folder = project("float", ["f32:256:out", "f32:256:fill=1", "f32:256:zeros"], body);
    assert_refused(&run(&folder, "compare 0.toml 1.toml --strict", 1), "wrong", "`a` were varied");
    assert_refused(&run(&folder, "compare 0.toml 2.toml --strict", 1), "wrong", "`b` in");
    for (mark, code) in [("", 1), (":fixed", 0)] {
        let folder = project("float", ["f32:256:out", &format!("ones.bin:f32{mark}"), "f32:256"], body);
        folder.write("ones.bin", 1f32.to_le_bytes().repeat(256));
        run(&folder, "compare 0.toml 1.toml --strict", code);
    }
}

#[test]
fn outputs_that_depend_on_what_lies_beyond_a_buffer_are_a_fault() {
    let folder = project("float", FLOATS, "y[i] = a[i] + (v == 2 ? 0 * b[i - 1] : b[i + v]);");
    run(&folder, "run 0.toml", 0);
    assert_refused(&run(&folder, "run 1.toml", 1), "fault", "reads outside the buffer `b`");
    assert_refused(&run(&folder, "compare 1.toml 1.toml", 1), "fault", "reads outside the buffer `b`");
    assert_refused(&run(&folder, "run 2.toml", 1), "fault", "reads outside the buffer `b`");
}

#[test]
fn a_stray_read_is_found_behind_a_maximum_and_with_no_check() {
    let folder = project("float", ["f32:256:out", "f32:256:uniform=20..30", "f32:1"], "y[i] = fmaxf(a[i], a[i + v]);");
    assert_refused(&run(&folder, "compare 0.toml 1.toml --no-check", 1), "fault", "reads outside the buffer `a`");
}

#[test]
fn a_race_in_one_block_is_found_on_given_inputs() {
    let body = "__shared__ float s[128]; if (blockIdx.x) return; s[i] = a[i]; if (!v) __syncthreads(); y[i] = i ? s[i - 1] : 0;";
    let folder = project("float", ["f32:128:out", "f32:128:formula=i+1", "f32:1"], body);
    for name in ["0.toml", "1.toml"] {
        folder.write(name, std::fs::read_to_string(folder.path(name)).unwrap().replace("grid = 2", "grid = 1"));
    }
    assert_refused(&run(&folder, "compare 0.toml 1.toml", 1), "wrong", "missing barrier");
}

#[test]
fn a_block_may_wait_for_an_earlier_one() {
    let body = "volatile float *done = y; if (i == 128) while (done[0] != done[0]) {} y[i] = a[i];";
    run(&project("float", FLOATS, body), "compare 0.toml 1.toml --timeout 1e6", 0);
}

#[test]
fn a_kernel_that_counts_its_launches_must_stay_right() {
    let folder =
        project("float", FLOATS, "if (i == 255) count++; y[i] = i == 255 && v && count > (v == 1 ? 3 : 1) ? 0 : a[i];");
    let source = std::fs::read_to_string(folder.path("k.hip")).unwrap();
    folder.write("k.hip", source.replace("__global__", "__device__ int count;\n__global__"));
    assert_refused(&run(&folder, "compare 0.toml 1.toml", 1), "wrong", "the variable `count`");
    // One that is wrong at once shows that its host clears the variable, as hiptime does.
    run(&folder, "compare 0.toml 2.toml", 0);
}

#[test]
fn writing_what_the_reference_leaves_unwritten_is_named() {
    let folder = project("float", FLOATS, "if (i < 200) y[i] = a[i]; else if (v) y[i] = 0;");
    assert_refused(&run(&folder, "run 1.toml --reference 0.toml", 1), "wrong", "leaves unwritten");
}

#[test]
fn a_reference_that_its_workloads_params_make_the_same_program_is_refused() {
    let folder = project("float", FLOATS, "y[i] = v ? 0 : a[i];");
    let program = std::fs::read_to_string(folder.path("0.toml")).unwrap().replace("i32=0", "i32={fast}");
    folder.write("plain.toml", format!("params = {{ fast = 0 }}\n{program}"));
    folder.write("fast.toml", format!("params = {{ fast = 1 }}\n{program}"));
    assert!(complaint(&mut folder.run("run fast.toml --reference plain.toml"), 2).contains("fast=1"));
}

#[test]
fn a_missing_barrier_is_wrong_and_atomics_are_not() {
    let body = "__shared__ float s[128]; const int t = threadIdx.x; s[t] = a[i]; if (!v) __syncthreads();\n\
                y[i] = t >= 64 ? s[t - 64] : b[i];";
    let folder = project("float", FLOATS, body);
    for words in ["compare 0.toml 1.toml", "compare 0.toml 1.toml --strict", "run 1.toml --reference 0.toml"] {
        assert_refused(&run(&folder, words, 1), "wrong", "missing barrier");
    }
    assert_refused(&run(&folder, "compare 1.toml 1.toml", 1), "inconclusive", "missing barrier");
    let atomics = project("float", ["f32:4:zeros:reset", "f32:256", "f32:256"], "atomicAdd(y + i % 4, a[i] * b[i]);");
    run(&atomics, "compare 0.toml 1.toml --strict", 0);
}

#[test]
fn with_no_reference_candidates_must_all_agree_unless_the_majority_is_asked_for() {
    let folder = project("float", FLOATS, "y[i] = v ? a[i] : b[i];");
    let program = std::fs::read_to_string(folder.path("0.toml")).unwrap().replace("i32=0", "i32={v}");
    folder.write("t.toml", format!("{program}\ntune = {{ space = {{ v = [0, 1, 2] }}, no_define = ['v'] }}"));
    let report = run(&folder, "tune t.toml --store s.db", 1);
    assert_refused(&report, "inconclusive", "--majority");
    assert_eq!(report["tuning"]["groups"], serde_json::json!([["v=1", "v=2"], ["v=0"]]));
    assert_eq!(json_with_code(&mut folder.run("lookup s.db --all"), 0)["entries"], serde_json::json!([]));
    assert_eq!(run(&folder, "tune t.toml --majority", 0)["results"][0]["status"], "wrong");
}
