//! A failure's message has the lines that it comes from.

use crate::common::{Folder, complaint, json};
use crate::rocm::assert_mentions;

fn failure(source: &str, flags: &str) -> String {
    let folder = Folder::with(&[
        ("k.hip", source),
        ("copy.hip", "__global__ void k(const float *x, float *y) { y[threadIdx.x] = x[127 - threadIdx.x]; }"),
    ]);
    complaint(
        &mut folder.run(&format!(
            "kernel k.hip --grid 1 --block 128 f32:128 f32:128:out --device cpu --max-time 0.02 {flags}"
        )),
        1,
    )
}

#[test]
fn an_access_out_of_bounds_has_its_line() {
    let store = "__global__ void k(const float *x, float *y) {\n  y[threadIdx.x] = x[0];\n  y[threadIdx.x + 1] = 0;\n}";
    assert_mentions(
        failure(store, ""),
        &["k.hip:3, thread 127 of block 0 stores 4 bytes at byte 512 of `arg1`, which has 512 bytes"],
    );
    let load = "__global__ void k(const float *x, float *y) {\n  y[threadIdx.x] = x[(int)threadIdx.x - 1];\n}";
    assert_mentions(failure(load, ""), &["k.hip:2, thread 0 of block 0 loads 4 bytes at byte -4 of `arg0`"]);
    let wild = "__global__ void k(const float *x, float *y) {\n  y[(size_t)threadIdx.x << 40] = 1;\n}";
    assert_mentions(failure(wild, ""), &["k.hip:2, thread 1 of block 0 stores 4 bytes far from every buffer"]);
}

#[test]
fn a_race_in_lds_has_both_of_its_lines() {
    let source = "__global__ void k(const float *x, float *y) {
        __shared__ float tile[128];
        tile[threadIdx.x] = x[threadIdx.x];
        y[threadIdx.x] = tile[127 - threadIdx.x];
    }";
    let message = failure(source, "--reference copy.hip");
    assert_mentions(
        message,
        &["in `tile`, thread 63 loads at k.hip:4 what thread 64 stores at k.hip:3, with no barrier between"],
    );
}

#[test]
fn so_does_a_race_between_clearing_a_histogram_and_adding_to_it() {
    let source = "__global__ void k(const float *x, float *y) {
        __shared__ float bins[128];
        bins[threadIdx.x] = 0;
        atomicAdd(&bins[127 - threadIdx.x], x[threadIdx.x]);
        __syncthreads();
        y[threadIdx.x] = bins[threadIdx.x];
    }";
    assert_mentions(failure(source, "--reference copy.hip"), &["updates at k.hip:4", "stores at k.hip:3"]);
}

#[test]
fn counting_tells_of_a_load_just_outside_an_array() {
    let source = "__global__ void k(float *y) { __shared__ float a[64]; a[threadIdx.x] = 1; __syncthreads(); y[threadIdx.x] = a[64 - threadIdx.x] == 7; }";
    let folder = Folder::with(&[("k.hip", source)]);
    let report = json(&mut folder.run("kernel k.hip --grid 1 --block 64 f32:64:out -n 1 --device cpu --accesses"));
    assert_mentions(&report["results"][0]["warnings"], &["stray-load", "at byte 256 of `a`"]);
}
