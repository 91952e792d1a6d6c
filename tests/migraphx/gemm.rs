use crate::common::{Folder, complaint, json};
use crate::rocm::assert_mentions;

#[test]
fn with_no_library_gemm_says_so_and_never_times_matmul() {
    let folder = Folder::with(&[]);
    assert_mentions(complaint(&mut folder.run("op gemm f32:8x8 f32:8x8 --device cpu"), 2), &["cpu does not have"]);
    assert_mentions(
        complaint(&mut folder.run("op gemm f32:8x8:strides=16x2 f32:8x8 --device cpu"), 2),
        &["contiguous"],
    );
}

#[test]
fn an_op_is_the_baseline_at_each_size_and_a_rewrite_brings_its_launch_or_its_own_file() {
    let by_threads =
        "__global__ void k(const float *x, float *y) { y[threadIdx.x] = x[threadIdx.x] * x[threadIdx.x]; }";
    let by_blocks = "__global__ void k(const float *x, float *y) { y[blockIdx.x] = x[blockIdx.x] * x[blockIdx.x]; }";
    let swapped = "__global__ void k(float *y, const float *x, int n) { while (n--) y[n] = x[n] * x[n]; }";
    let folder = Folder::with(&[
        ("threads.hip", by_threads),
        ("blocks.hip", by_blocks),
        ("swapped.hip", swapped),
        (
            "old.toml",
            "params.n = 64\nbuffers = { x = 'f32:{n}', y = 'f32:{n}:out' }\n[[step]]\nkernel = 'threads.hip'\ngrid = 1\nblock = '{n}'\nargs = ['x', 'y']",
        ),
        (
            "new.toml",
            "base = 'old.toml'\n[[step]]\nkernel = 'swapped.hip'\ngrid = 1\nblock = 1\nargs = ['y', 'x', 'i32={n}']",
        ),
    ]);
    for (words, comparisons) in [
        ("op:square old.toml --sweep n=32,64", 2),
        ("old.toml blocks.hip --grid 64 --block 1", 1),
        ("old.toml new.toml", 1),
    ] {
        let report = json(&mut folder.run(&format!("compare {words} --check --device cpu --max-time 0.02")));
        assert_eq!(report["comparisons"].as_array().unwrap().len(), comparisons, "{words}");
    }
    folder.write("square.toml", "base = 'old.toml'\nname = 'square'\n[[step]]\nop = 'square'\nargs = ['x']\nout = 'y'");
    let report = json(&mut folder.run("compare op:square square.toml --sweep n=32 --device cpu --max-time 0.02"));
    assert_eq!([&report["results"][0]["name"], &report["results"][1]["name"]], ["op:square", "square.toml"]);
}
