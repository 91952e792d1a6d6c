//! A project's own file, with host code in it and in its headers; and compiling for a GPU that is not there.

use crate::choose;
use crate::common::{Folder, complaint, json, json_with_code};
use crate::rocm::{assert_mentions, need};

const HEADER: &str = r#"#pragma once
#include <hip/hip_runtime.h>
#include <torch/extension.h>
#include <string>
#define CHECK(call) if ((call) != hipSuccess) throw std::string(#call)
namespace project {
inline int devices() { int count; CHECK(hipGetDeviceCount(&count)); return count; }
struct Context { hipStream_t stream; torch::Tensor scratch; };
template <class T> struct Twice { static __device__ T of(T x) { return x + x; } int host() const { return devices(); } };
constexpr int WIDTH = 4 * SCALE;
}"#;
const SOURCE: &str = r#"#include "common.h"
#include <hipcub/unused.hpp>
template <class T, int N> static __global__ void twice(T *x) { x[threadIdx.x] = project::Twice<T>::of(N + project::WIDTH); }
void launch(project::Context &ctx, torch::Tensor x) { twice<float, 1><<<1, 64, 0, ctx.stream>>>(x.data_ptr<float>()); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("launch", &launch); }
"#;
const OPTIONS: &str = "k.cu -I include -D SCALE=2 --entry twice<int,3>";

fn project(header: &str) -> Folder {
    let folder = Folder::with(&[("k.cu", SOURCE)]);
    std::fs::create_dir(folder.path("include")).unwrap();
    folder.write("include/common.h", header);
    folder
}

#[test]
fn a_file_of_a_framework_runs_on_the_cpu() {
    let folder = project(HEADER);
    let report =
        json(&mut folder.run(&format!("kernel {OPTIONS} --device cpu --grid 1 --block 2 i32:2:out -n 1 --dump d")));
    assert_mentions(&report["results"][0]["warnings"], &["headers-skipped", "torch/extension.h"]);
    assert_eq!(folder.values::<i32>("d/arg0.npy"), [22, 22]);
}

#[test]
fn a_file_of_a_framework_compiles_with_each_compiler_and_its_errors_keep_their_lines() {
    for (compiler, arch) in [("hiprtc", "gfx942"), ("hipcc", "gfx90a")] {
        let (variables, words) = (need!(choose(compiler)), format!("inspect {OPTIONS} --arch {arch}"));
        let kernel = json(project(HEADER).run(&words).envs(variables.clone()))["kernels"][0].take();
        assert_eq!((kernel["name"].as_str(), kernel["arch"].as_str()), (Some("twice<int, 3>"), Some(arch)));
        let said = complaint(project(&HEADER.replace("x + x", "x + typo")).run(&words).envs(variables.clone()), 1);
        assert_mentions(said, &["common.h:9", "typo"]);
        let broken = Folder::with(&[("k.hip", "__global__ void k(float *y) { *y = typo; }")]);
        assert_mentions(complaint(broken.run(&format!("inspect k.hip --arch {arch}")).envs(variables), 1), &["typo"]);
    }
}

#[test]
fn a_space_is_compiled_for_a_gpu_that_is_not_there() {
    let source = "__global__ void k(float *x) { __shared__ float tile[N]; static_assert(N != 3, \"three\");
                  tile[threadIdx.x] = *x; __syncthreads(); *x = tile[blockIdx.x]; }";
    let space = "[[step]]\nkernel = 'k.hip'\ngrid = 1\nblock = 1\nargs = ['f32:1e12']\n[tune.space]\nN = [64, 3, 256]";
    let (folder, variables) = (Folder::with(&[("k.hip", source), ("t.toml", space)]), need!(choose("hiprtc")));
    let tune = |flags: &str| {
        let mut command = folder.run(&format!("tune t.toml --compile-only {flags}"));
        command.envs(variables.clone());
        command
    };
    let results = json(&mut tune("--arch gfx942"))["results"].take();
    assert_eq!(
        [0, 1, 2].map(|place| results[place]["kernels"][0]["lds_bytes"].as_u64()),
        [Some(256), None, Some(1024)]
    );
    assert_mentions(&results[1]["error"], &["three"]);
    let printed = |flags| String::from_utf8(tune(flags).assert().success().get_output().stdout.clone()).unwrap();
    assert_mentions(printed("--arch gfx942"), &["VGPRs", "1024", "1 compile-error", "compiled for gfx942"]);
    assert_mentions(printed("--arch gfx942 --csv"), &["lds_bytes", ",1024,"]);
    json_with_code(&mut tune("--arch gfx942 -D N=3"), 1);
    assert_mentions(complaint(&mut tune("--arch sm_90"), 2), &["sm_90", "AMD"]);
}
