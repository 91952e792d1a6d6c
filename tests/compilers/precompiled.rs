//! A candidate that is compiled after a precompiled prelude is the code that a plain compile of it gives.

use crate::common::{Folder, example};
use crate::rocm::{self, assert_mentions};
use crate::with_only;
use hiptime::Code;
use hiptime_device::code::Toolchain;
use object::{Object, ObjectSection};
use std::os::unix::fs::PermissionsExt;

const HEADERS: &str =
    "#include <hip/hip_runtime.h>\n#include <hip/hip_fp16.h>\n#include <hip/hip_bfloat16.h>\n#include <cmath>\n";
const TYPES: [&str; 5] = ["float", "double", "int", "__half", "hip_bfloat16"];

/// Each has `T`, `N`, the buffers `y` and `x`, the index `i`, and what is in [`HELPERS`].
const BODIES: [&str; 12] = [
    "y[i] = T(float(x[i]) * N + table[i % 4]);",
    "float sum = 0; for (int j = 0; j < 4 * N; j++) sum += float(x[i * N + j]); y[i] = T(sum);",
    "__shared__ float s[64 * N]; s[threadIdx.x] = float(x[i]); __syncthreads(); y[i] = T(s[threadIdx.x ^ N]);",
    "float v = float(x[i]); for (int by = N; by; by /= 2) v += __shfl_xor(v, by); y[i] = T(v);",
    "y[i] = T(expf(float(x[i])) + std::sqrt(float(N + i)) * tanhf(float(x[i + 1])) + powf(float(x[i]), N));",
    "y[i] = T(float(sin(double(float(x[i]))) + log1p(double(N * i))));",
    "atomicAdd(&total, float(x[i])); atomicMax(&most, i * N); y[i] = x[i];",
    "y[i] = T(apart(float(x[i]), N) + apart(float(x[i + N]), 3));",
    "const float4 v = ((const float4 *)x)[i]; ((float4 *)y)[i] = make_float4(v.w, v.z * N, v.y, v.x);",
    "const __half2 pair = __floats2half2_rn(float(x[i]), N); y[i] = T(__low2float(__hfma2(pair, pair, pair)));",
    "assert(i < 99 * N); if (float(x[i]) > N) printf(\"%d\\n\", i); y[i] = T(float(__popcll(__ballot(i % N))));",
    "float own[8 * N]; for (int j = 0; j < 8 * N; j++) own[j] = float(x[j]); y[i] = T([&](int j) { return own[j]; }(i % (8 * N)));",
];
const HELPERS: &str = "__constant__ float table[4] = {1, 2, 3, 4}; __device__ float total; __device__ int most;
    __device__ __noinline__ float apart(float v, int n) { while (n--) v = fmaf(v, v, 1); return v; }";

fn candidates() -> Vec<(Code, Option<String>)> {
    let mut all = Vec::new();
    for size in [1, 2, 4, 8] {
        for element in TYPES {
            for body in BODIES {
                let head = if size == 2 { "template <class U> __global__" } else { "__global__" };
                let source = format!(
                    "{HEADERS}{HELPERS}\n{head} void k(T *y, const T *x) {{ const int i = blockIdx.x * 64 + threadIdx.x; {body} }}"
                );
                let code = Code::source(source).define("T", element).define("N", size);
                let code = if size == 8 { code.flag("-ffast-math") } else { code };
                all.push((code, (size == 2).then(|| "k<char>".into())));
            }
        }
    }
    for (tile, items) in [(32, 2), (64, 4), (64, 8)] {
        let code =
            Code::file(example("gemm.hip")).unwrap().define("TILE", tile).define("ITEMS", items).define("DEPTH", 8);
        all.push((code, Some("gemm".into())));
    }
    all
}

/// Its symbol, its instructions, and its descriptor and metadata, which have its registers.
fn substance(toolchain: &Toolchain, code: &Code, entry: &Option<String>) -> (String, Vec<Vec<u8>>) {
    let built = toolchain.build(code, std::slice::from_ref(entry)).unwrap();
    let file = object::File::parse(&built.images[0][..]).unwrap();
    let sections = [".text", ".rodata", ".note"].into_iter().filter_map(|name| file.section_by_name(name));
    (built.entries[0].1.clone(), sections.map(|section| section.data().unwrap().to_vec()).collect())
}

/// Gives how many there were. The first compile with any flags is a plain one.
fn assert_all_as_if_alone(toolchain: &Toolchain, step: usize) -> usize {
    let chosen = Vec::from_iter(candidates().into_iter().step_by(step));
    for (index, (code, entry)) in chosen.iter().enumerate() {
        let alone = code.clone().flag(format!("-DALONE={index}"));
        assert!(substance(toolchain, code, entry) == substance(toolchain, &alone, entry), "{code:?}");
    }
    chosen.len()
}

fn amd(target: &str) -> Toolchain {
    Toolchain::Amd { target: target.into(), runtime: None }
}

/// A compiler that runs `command`, and logs what that says and then a line `ran`.
fn logging(folder: &Folder, command: &str) -> String {
    let path = folder.path("compiler");
    folder.write(
        "compiler",
        format!("#!/bin/sh\n{command} \"$@\" 2>> \"$0.log\"\nstatus=$?\necho ran >> \"$0.log\"\nexit $status\n"),
    );
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o700)).unwrap();
    path.to_str().unwrap().into()
}

fn lines_with(log: impl AsRef<std::path::Path>, is_wanted: impl Fn(&str) -> bool) -> usize {
    String::from_utf8_lossy(&std::fs::read(log).unwrap()).lines().filter(|line| is_wanted(line)).count()
}

#[test]
fn hiprtc_gives_hundreds_of_candidates_the_code_that_each_has_alone() {
    if !with_only("hiprtc") {
        return;
    }
    let log = tempfile::NamedTempFile::new().unwrap();
    // SAFETY: the test is alone in its process.
    unsafe {
        std::env::set_var("AMD_COMGR_CACHE", "0");
        std::env::set_var("AMD_COMGR_EMIT_VERBOSE_LOGS", "1");
        std::env::set_var("AMD_COMGR_REDIRECT_LOGS", log.path());
    }
    let count = assert_all_as_if_alone(&amd("gfx942"), 1);
    let compiles = |line: &str| line.contains("Compilation Args") && line.contains("kernel.hip\"");
    // Each of the two sets of flags has a plain compile first, and then makes its header.
    assert_eq!(lines_with(&log, compiles), 2 * count + 2);
    assert_eq!(lines_with(&log, |line| compiles(line) && line.contains("-include-pch")), count - 2);
}

#[test]
fn hipcc_does_too() {
    let folder = Folder::with(&[]);
    if !rocm::is_own_process() {
        rocm::need!(rocm::hipcc());
        return rocm::rerun_with(&[("HIPTIME_COMPILER", "hipcc"), ("HIPTIME_HIPCC", &logging(&folder, "hipcc"))]);
    }
    let count = assert_all_as_if_alone(&amd("gfx90a"), 29);
    let log = std::env::var("HIPTIME_HIPCC").unwrap() + ".log";
    assert_eq!(lines_with(log, |line| line == "ran"), 2 * count + 2);
}

#[test]
fn gcc_does_too() {
    let folder = Folder::with(&[]);
    if !rocm::is_own_process() {
        rocm::need!(rocm::or_skip(std::process::Command::new("g++").arg("-v").output().ok(), "g++"));
        return rocm::rerun_with(&[("HIPTIME_CXX", &logging(&folder, "g++ -H"))]);
    }
    let count = assert_all_as_if_alone(&Toolchain::Host { wave_size: 64 }, 13);
    let log = std::env::var("HIPTIME_CXX").unwrap() + ".log";
    assert_eq!(lines_with(log, |line| line.starts_with("! ") && line.ends_with(".gch")), count - 2);
}

#[test]
fn a_candidate_that_fails_has_its_own_lines_and_an_edited_forced_header_is_seen() {
    if !with_only("hiprtc") {
        return;
    }
    let folder = Folder::with(&[("limit.h", "#define LIMIT 9")]);
    let build = |size: u32| {
        let code =
            Code::source("\n\nstatic_assert(N < LIMIT, \"too large\");\n__global__ void k() {}").define("N", size);
        amd("gfx942").build(&code.flag("-include").flag(folder.path("limit.h").to_str().unwrap()), &[None]).map(drop)
    };
    (1..5).for_each(|size| build(size).unwrap());
    assert_mentions(build(9).unwrap_err(), &["<source>:3:", "too large"]);
    folder.write("limit.h", "#define LIMIT 5");
    assert_mentions(build(6).unwrap_err(), &["too large"]);
}
