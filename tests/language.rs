//! HIP source gives the same results on whichever device HIPTIME_DEVICE names.

mod common;
mod reference;

use hiptime::{Argument, Code, Kernel, KernelCall, Program};

fn call(entry: &str, grid: &[u64], block: &[u64], arguments: &str) -> KernelCall {
    let arguments = arguments.split(' ').map(|text| text.parse().unwrap());
    KernelCall::new(Code::source(include_str!("kernels/language.hip")))
        .entry(entry)
        .grid(grid)
        .block(block)
        .args(arguments)
}

/// The buffer at `place` among the arguments, after two runs.
fn result(call: KernelCall, place: usize) -> Vec<f64> {
    // SAFETY: the kernels stay within the buffers that the tests give them.
    reference::run(&Program::kernel(unsafe { call.trust() }).unwrap(), &[format!("arg{place}")]).remove(0).values
}

fn numbers(values: impl IntoIterator<Item = i32>) -> Vec<f64> {
    values.into_iter().map(f64::from).collect()
}

#[test]
fn bfloat16_has_hips_values() {
    let call = KernelCall::new(Code::source(include_str!("kernels/bf16.hip"))).grid(&[1]).block(&[1]);
    assert_eq!(result(call.args(["i32:1:zeros".parse().unwrap()]), 0), [0.0]);
}

#[test]
fn device_functions_have_hips_values() {
    for entry in ["integers", "conversions", "math"] {
        let call = KernelCall::new(Code::source(include_str!("kernels/device_functions.hip"))).entry(entry);
        let failing_line = result(call.grid(&[1]).block(&[1]).args(["i32:1:zeros".parse().unwrap()]), 0);
        assert_eq!(failing_line, [0.0], "{entry}");
    }
}

#[test]
fn cooperative_groups_have_hips_values() {
    let code = Code::source(include_str!("kernels/groups.hip"));
    // SAFETY: it is only loaded.
    let loaded = unsafe { Kernel::load(&reference::DEVICE, &code, None) };
    if loaded.is_err_and(|error| error.to_string().contains("install nvidia-cuda-cccl")) {
        return common::skipping::skip("CUDA's C++ library, from nvidia-cuda-cccl or the toolkit");
    }
    let call = KernelCall::new(code).grid(&[1]).block(&[128]);
    assert_eq!(result(call.args(["i32:1:zeros".parse().unwrap()]), 0), [0.0]);
}

#[test]
fn grids_and_blocks_have_three_dimensions() {
    let expected = (0..8).flat_map(|z| (0..9).flat_map(move |y| (0..10).map(move |x| 10000 * z + 100 * y + x)));
    assert_eq!(result(call("coordinates", &[2, 3, 4], &[5, 3, 2], "i32:8x9x10:out"), 0), numbers(expected));
}

#[test]
fn static_and_dynamic_shared_memory_are_apart_and_per_block() {
    let expected = (0..700).map(|index| 2 * (index / 140 * 140 + 139 - (index + 1) % 140));
    assert_eq!(
        result(call("reverse_twice", &[5], &[20, 7], "i32:700:iota i32:700:out").shared(560), 1),
        numbers(expected)
    );
}

#[test]
fn threads_that_have_ended_do_not_hold_a_barrier_up() {
    assert_eq!(
        result(call("leavers", &[1], &[192], "i32:192:zeros"), 0),
        numbers((0..192).map(|self_| if self_ < 64 { 0 } else { 255 - self_ }))
    );
}

#[test]
fn barriers_count_votes() {
    assert_eq!(result(call("barrier_votes", &[1], &[100], "i32:3:out"), 0), [34.0, 0.0, 1.0]);
}

#[test]
fn shuffles_and_votes_stay_within_their_width() {
    let lane = |id: i32| {
        [
            id / 16 * 16 + 3,
            if id % 16 < 2 { id } else { id - 2 },
            if id % 16 > 13 { id } else { id + 2 },
            id ^ 5,
            1,
            2,
            id % 2 * 2 - 1,
        ]
    };
    assert_eq!(result(call("shuffles", &[1], &[128], "i32:128x7:out"), 0), numbers((0..128).flat_map(lane)));
}

#[test]
fn atomics_hold_across_blocks() {
    let atomics = || call("atomics", &[40], &[50], "i32:6:zeros:reset f32:1:zeros:reset u64:1:zeros:reset");
    assert_eq!(result(atomics(), 0), numbers([2000, 1999, -1999, 255, 7, 1]));
    assert_eq!((result(atomics(), 1), result(atomics(), 2)), (vec![1000.0], vec![2000.0 * 2f64.powi(32)]));
}

#[test]
fn symbols_are_filled_and_others_keep_their_initial_value() {
    let with = |buffer: &str| {
        call("variables", &[1], &[4], "f32:4:out").symbol("weights", buffer.parse::<Argument>().unwrap())
    };
    assert_eq!(result(with("f32:4:iota"), 0), [100.0, 102.0, 104.0, 106.0]);
    assert_eq!(
        result(with("f32:4:zeros").symbol("offset", "i32:1:fill=-3".parse::<Argument>().unwrap()), 0),
        [-3.0; 4]
    );
}

#[test]
fn structs_vectors_halves_and_math_functions_work() {
    let arguments = "f32:12:out bytes=0700000000000000_000000000000f83f f16=2 null";
    assert_eq!(
        result(call("types", &[1], &[1], arguments), 0),
        [5.0, 7.0, 1.5, 1.0, 3.0, 5.0, 2048.0, 256.0, 0.5, 10.0, 3.5, 272.0]
    );
}

#[test]
fn templates_are_named_as_in_cpp() {
    assert_eq!(result(call("library::scale<short, 1 + 2>", &[1], &[3], "i16:3:iota:reset"), 0), [0.0, 3.0, 6.0]);
}
