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
fn a_forced_header_sees_the_defines() {
    let folder = with_kernel("__global__ void k(int *y) { *y = tile(); }");
    folder.write("tile.h", "#ifndef TILE\n#define TILE 16\n#endif\n__device__ int tile() { return TILE; }");
    assert_eq!(output(&folder, "--flag=-include --flag=tile.h -D TILE=32"), 32);
    assert_eq!(output(&folder, "--flag=--include=tile.h"), 16);
}

#[test]
fn two_sources_keep_their_own_statics_of_one_name() {
    let folder = Folder::with(&[(
        "old.toml",
        "[buffers]\nx = 'f32:2'\ny = 'f32:2:out'\n[[step]]\nkernel = 'k.hip'\ngrid = 1\nblock = 2\nargs = ['x', 'y']",
    )]);
    for (file, weight) in [("k.hip", 2), ("new.hip", 3)] {
        let table = format!("struct Table {{ static constexpr float weights[2] = {{1, {weight}}}; }};");
        let kernel = "__global__ void k(float *x, float *y) { int i = threadIdx.x; y[i] = x[i] * Table::weights[i]; }";
        folder.write(file, table + kernel);
    }
    let report = json_with_code(&mut folder.run("compare old.toml new.hip --device cpu --max-time 0.02"), 1);
    assert_eq!(report["results"][1]["status"], "wrong");
}

#[test]
fn a_projects_options_come_from_its_compile_commands() {
    let folder = with_kernel("#include <width.h>\n__global__ void k(int *y) { *y = WIDTH * SCALE * OWN; }");
    std::fs::create_dir(folder.path("include")).unwrap();
    folder.write("include/width.h", "#define WIDTH 4");
    let command = "hipcc @folders.rsp -Xclang -include -Xclang scale.h -D OWN=9 -Wall -o k.o -c k.hip";
    folder.write("folders.rsp", "-Iinclude");
    folder.write("scale.h", "#define SCALE 3");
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
    let run = |body: &str| {
        let folder = with_kernel(
            "#include \"sum.h\"\n__global__ void k(int *y) { __shared__ int s[64]; s[threadIdx.x] = 1; __syncthreads(); sum(s, threadIdx.x); __syncthreads(); if (!threadIdx.x) *y = s[0]; }",
        );
        folder.write("sum.h", format!("\n__device__ void sum(volatile int *s, int t) {{ {body} }}"));
        let mut command = folder.run(&format!("{} --json", RUN.replace("--block 1", "--block 64")));
        let report: serde_json::Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
        report["results"][0]["error"].as_str().map(String::from).ok_or_else(|| folder.values::<i32>("arg0.npy")[0])
    };
    for body in [
        "if (t < 32) for (int by = 32; by; by /= 2) s[t] += s[t + by];",
        "if (t < 32) { int x = s[t]; for (int by = 32; by; by /= 2) { x += s[t + by]; s[t] = x; } }",
    ] {
        let said = run(body).unwrap();
        assert!(said.contains("sum.h:2") && said.contains("lockstep"), "{said}");
    }
    assert_eq!(run("for (int by = 32; by; by /= 2) { if (t < by) s[t] += s[t + by]; __syncwarp(); }"), Err(64));
    assert_eq!(run("s[t] = 2; s[t] += 1;"), Err(3));
}

#[test]
fn what_the_kernel_may_call_is_never_left_out_unseen() {
    let with_marker = |marker: &str| {
        with_kernel(&format!(
            "#include <c10/macros/Macros.h>\n__device__ int pick(double) {{ return 1; }}\n{marker} int pick(float) {{ return 2; }}\n__global__ void k(int *y) {{ *y = pick(1.f); }}"
        ))
    };
    assert_eq!(output(&with_marker("C10_HOST_DEVICE"), ""), 2);
    assert!(compile_error(&with_marker("C10_UNKNOWN_MARKER"), "").contains("C10_UNKNOWN_MARKER"));
}

#[test]
fn cudas_version_macros_do_not_count_as_zero() {
    let folder = with_kernel(
        "#include <cuda_runtime.h>\n__global__ void k(int *y) {\n#if __CUDA_ARCH__ >= 530\n*y = 2;\n#endif\n}",
    );
    assert!(compile_error(&folder, "").contains("__CUDA_ARCH__"));
}

#[test]
fn a_variable_is_asked_for_only_if_the_kernel_reads_what_the_host_would_set() {
    let copy = |value| format!("void set(int given) {{ int n = {value}; hipMemcpyToSymbol(HIP_SYMBOL(v), &n, 4); }}");
    let reading = "__global__ void k(int *y) { *y = v; }";
    for (source, is_refused) in [
        (format!("__constant__ int v = 1; {reading} {}", copy("given")), true),
        (format!("#define DECLARE(name) __device__ int name\nDECLARE(v); {reading} {}", copy("9")), true),
        (
            format!(
                "#define SET(n) hipMemcpyToSymbol(v, &n, 4)\n__device__ int v; {reading} void set(int n) {{ SET(n); }}"
            ),
            true,
        ),
        (format!("__device__ int v; {reading} {}", copy("0")), false),
        (format!("__constant__ int v = 0; {reading}"), false),
        ("__constant__ int v; struct P { int v; }; __global__ void k(int *y) { *y = P{}.v; }".into(), false),
    ] {
        with_kernel(&source).run(RUN).assert().code(if is_refused { 2 } else { 0 });
    }
}

#[test]
fn a_define_is_held_to_its_value_in_a_header_that_a_macro_names() {
    let folder = with_kernel(
        "#define CONFIG \"w.h\"\n#include CONFIG\n#define NDEBUG\n__global__ void k(int *y) { *y = TILE; }",
    );
    folder.write("w.h", "#define TILE 8");
    assert!(compile_error(&folder, "-D TILE=32 -D NDEBUG").contains("a header replaces it"));
    assert_eq!(output(&folder, "-D NDEBUG"), 8);
}
