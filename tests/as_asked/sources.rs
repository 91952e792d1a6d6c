//! The code that runs is the code that was given.

use crate::common::{Folder, complaint, json, json_with_code, warning_codes};

const RUN: &str = "kernel k.hip --device cpu --grid 1 --block 1 i32:1:out -n 1 --dump .";
/// No compiler here takes it, so the file has to be reduced.
const HOST_CODE: &str =
    "\n#include <torch/extension.h>\nvoid launch(torch::Tensor x) { k<<<1, 1>>>(x.data_ptr<int>()); }\n";

fn with_kernel(source: &str) -> Folder {
    Folder::with(&[("k.hip", source)])
}

fn output(folder: &Folder, flags: &str) -> i32 {
    json(&mut folder.run(&format!("{RUN} {flags}")));
    folder.values::<i32>("arg0.npy")[0]
}

fn compile_error(folder: &Folder, flags: &str) -> String {
    json_with_code(&mut folder.run(&format!("{RUN} {flags}")), 1)["results"][0]["error"].as_str().unwrap().into()
}

#[test]
fn leaving_host_code_out_does_not_change_the_kernel() {
    for (declarations, value) in [
        ("template <class T> constexpr int pick(T) { return 1; } constexpr int pick(int) { return 2; }", "pick(0)"),
        ("template <class T> struct Box { T v; }; template <class T> Box(T) -> Box<char>;", "1 + sizeof(Box{0})"),
        ("constexpr int one = 1, two = 2;", "two"),
        (
            "template <class T> struct Width { enum { value = 1 }; }; template <> struct Width<int> { enum { value = 2 }; };",
            "Width<int>::value",
        ),
    ] {
        let folder = with_kernel(&format!("{declarations}\n__global__ void k(int *y) {{ *y = {value}; }}{HOST_CODE}"));
        assert_eq!(output(&folder, ""), 2, "{declarations}");
    }
}

#[test]
fn the_result_says_what_was_left_out() {
    let folder = with_kernel(&format!("__global__ void k(int *y) {{ *y = 2; }}{HOST_CODE}"));
    let result = json(&mut folder.run(RUN))["results"][0].take();
    assert!(["headers-skipped", "left-out"].iter().all(|code| warning_codes(&result).contains(code)), "{result}");
    assert!(result["warnings"].to_string().contains("k.hip:3"), "{result}");
}

#[test]
fn a_failing_assertion_is_not_left_out() {
    let folder = with_kernel(&format!(
        "static_assert(N > 4, \"too narrow\");\n__global__ void k(int *y) {{ *y = N; }}{HOST_CODE}"
    ));
    assert_eq!(output(&folder, "-D N=8"), 8);
    assert!(compile_error(&folder, "-D N=2").contains("too narrow"));
}

#[test]
fn a_macro_that_a_skipped_header_may_set_must_be_given() {
    let source = "#include <torch/version.h>\n#if TORCH_VERSION_MAJOR >= 2\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n__global__ void k(int *y) { *y = VALUE; }";
    let folder = with_kernel(source);
    assert!(compile_error(&folder, "").contains("TORCH_VERSION_MAJOR"));
    assert_eq!(output(&folder, "-D TORCH_VERSION_MAJOR=2"), 2);
}

#[test]
fn a_variable_that_only_host_code_sets_must_be_given() {
    let source = "__constant__ int count;\n__global__ void k(int *y) { *y = count; }
                  void set(int n) { hipMemcpyToSymbol(HIP_SYMBOL(count), &n, 4); }";
    let folder = with_kernel(source);
    assert!(complaint(&mut folder.run(RUN), 2).contains("--symbol count="));
    assert_eq!(output(&folder, "--symbol count=i32:1:fill=5"), 5);
}

#[test]
fn a_define_that_the_source_redefines_is_refused_with_the_line() {
    let kernel = "__global__ void k(int *y) { *y = TILE; }";
    for (before, line) in [("\n#define TILE 16", "k.hip:2"), ("#undef TILE\n#define TILE 16", "k.hip:")] {
        let said = compile_error(&with_kernel(&format!("{before}\n{kernel}")), "-D TILE=32");
        assert!(said.contains(line) && said.contains("TILE"), "{said}");
    }
    assert_eq!(output(&with_kernel(&format!("#ifndef TILE\n#define TILE 16\n#endif\n{kernel}")), "-D TILE=32"), 32);
}

#[test]
fn a_change_to_any_file_that_was_read_is_compiled() {
    let folder =
        with_kernel("#define NAME(x) #x\n#include NAME(value.h)\n__global__ void k(int *y) { *y = VALUE + FORCED; }");
    for (value, forced) in [(1, 10), (2, 10), (2, 20)] {
        folder.write("value.h", format!("#define VALUE {value}"));
        folder.write("forced.h", format!("#define FORCED {forced}"));
        assert_eq!(output(&folder, "--flag=-include --flag=forced.h"), value + forced);
    }
}

#[test]
fn a_projects_options_come_from_its_compile_commands() {
    let folder = with_kernel("#include <width.h>\n__global__ void k(int *y) { *y = WIDTH * SCALE * OWN; }");
    std::fs::create_dir(folder.path("include")).unwrap();
    folder.write("include/width.h", "#define WIDTH 4");
    let command = "hipcc -Iinclude -DSCALE=3 -D OWN=9 -Wall -o k.o -c k.hip";
    folder.write(
        "compile_commands.json",
        serde_json::json!([{"directory": folder.path(""), "file": "k.hip", "command": command}]).to_string(),
    );
    assert_eq!(output(&folder, "--compile-commands . -D OWN=2"), 24);
    folder.write("other.hip", "");
    assert!(complaint(&mut folder.run("inspect other.hip --compile-commands ."), 2).contains("no command for"));
}

#[test]
fn ordinary_spellings_run() {
    for source in [
        "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <cublas_v2.h>\n#include <cooperative_groups.h>
         __global__ void k(int *y) { *y = float(__nv_bfloat16(1.0f)) + float(half(1.0f)) + cooperative_groups::this_thread_block().thread_rank(); }",
        "extern \"C\" __attribute__((global)) void k(int *y) { *y = 2; }",
    ] {
        assert_eq!(output(&with_kernel(source), ""), 2, "{source}");
    }
}

#[test]
fn a_thread_that_overflows_its_stack_is_a_fault_that_says_so() {
    let source = "__global__ void k(int *y) { volatile int big[1 << 18]; for (int i = 0; i < 1 << 18; ++i) big[i] = i; __syncthreads(); *y = big[7]; }";
    let result =
        json_with_code(&mut with_kernel(source).run(&RUN.replace("--block 1", "--block 4")), 1)["results"][0].take();
    assert!(result["status"] == "fault" && result["error"].as_str().unwrap().contains("stack"), "{result}");
}

#[test]
fn code_that_relies_on_lockstep_is_refused_wherever_it_lies() {
    let folder = with_kernel(
        "#include \"sum.h\"\n__global__ void k(int *y) { __shared__ int s[64]; s[threadIdx.x] = 1; __syncthreads(); sum(s); *y = s[0]; }",
    );
    folder.write("sum.h", "__device__ void sum(volatile int *s) {\n s[threadIdx.x] += s[threadIdx.x + 2];\n s[threadIdx.x] += s[threadIdx.x + 1]; }");
    let said = compile_error(&folder, "");
    assert!(said.contains("sum.h:2") && said.contains("lockstep"), "{said}");
}
