//! What each method runs and restores, on the device that HIPTIME_DEVICE names. No test here asserts a speed.

mod reference;

use hiptime::*;
use reference::{Array, DEVICE};
use std::time::Duration;

const SOURCE: &str = include_str!("kernels/methods.hip");

fn call(entry: &str, block: u64, arguments: impl IntoIterator<Item = Argument>) -> KernelCall {
    // SAFETY: the kernels stay within the buffers that the tests give them.
    unsafe { KernelCall::new(Code::source(SOURCE)).entry(entry).grid(&[1]).block(&[block]).args(arguments).trust() }
}

fn kernel(entry: &str, block: u64, arguments: &str) -> Program {
    Program::kernel(call(entry, block, arguments.split(' ').map(|text| text.parse().unwrap()))).unwrap()
}

fn options(method: Method, runs: Option<u64>) -> Options {
    let mut options = Options::default();
    (options.method, options.runs, options.max_time) = (method, runs, Duration::from_millis(40));
    options
}

/// The measurement, and the first element of each named buffer.
fn run<const N: usize>(program: &Program, mut options: Options, names: [&str; N]) -> (Measurement, [u64; N]) {
    let folder = tempfile::tempdir().unwrap();
    options.dump = Some(folder.path().into());
    // On a shared stream, a graph would capture the work of the tests that run beside it.
    let measured = measure(&DEVICE.new_stream().unwrap(), program, &options).unwrap();
    (measured, names.map(|name| Array::load(&folder.path().join(format!("{name}.npy"))).values[0] as u64))
}

fn codes(measured: &Measurement) -> Vec<&str> {
    measured.warnings.iter().map(|warning| warning.code.as_str()).collect()
}

#[test]
fn time_loop_makes_one_call_more_than_n_and_passes_errors_on() {
    let mut calls = 0;
    let mut count = || {
        calls += 1;
        if calls == 9 { Err(Error::call("the ninth")) } else { Ok(()) }
    };
    assert!(time_loop(&DEVICE, 5, &mut count).unwrap().as_nanos() >= 0.0);
    assert!(time_loop(&DEVICE, 0, &mut count).unwrap_err().to_string().contains("n is 0"));
    assert!(matches!(time_loop(&DEVICE, 5, &mut count), Err(Error::Call(cause)) if cause.to_string() == "the ninth"));
    assert_eq!(calls, 9);
}

#[test]
fn the_plain_loop_runs_n_plus_one_times_and_touches_only_reset_buffers() {
    let (measured, left) =
        run(&kernel("count", 1, "i32:1:out i32:1:zeros i32:1:zeros"), options(Method::Auto, Some(7)), ["arg0", "arg1"]);
    assert_eq!((measured.method, measured.launches, measured.ci95_us, left), (Method::Loop, 8, None, [8, 8]));
    let (measured, left) = run(
        &kernel("count", 1, "i32:1:out i32:1:zeros:reset i32:1:zeros"),
        options(Method::Loop, Some(7)),
        ["arg0", "arg1", "arg2"],
    );
    assert_eq!((measured.launches, left), (8, [8, 1, 1]));
}

#[test]
fn every_method_counts_its_runs_and_restores_between_samples() {
    for (&method, cold) in Method::ALL.iter().flat_map(|method| [(method, false), (method, true)]) {
        let mut options = options(method, Some(2).filter(|_| method != Method::Auto));
        options.cold = cold;
        let (measured, [total, in_place]) =
            run(&kernel("count", 1, "i32:1:out i32:1:zeros i32:1:zeros"), options, ["arg0", "arg1"]);
        // With no fixed number of runs, a few more look for stray reads after the buffers are dumped.
        let most_later = if method == Method::Auto { 40 } else { 0 };
        assert_eq!(measured.method, method);
        assert!(
            (total..=total + most_later).contains(&measured.launches),
            "{method}, cold: {cold}: {total} ran, {} were counted",
            measured.launches
        );
        assert!(
            method == Method::Loop || in_place <= measured.batch,
            "{method}, cold: {cold}: {in_place} updates were kept"
        );
        assert_eq!(codes(&measured).contains(&"launch-only"), method == Method::HostNosync);
        assert!(
            measured.time_us.unwrap() >= 0.0
                && !measured.samples_us.is_empty()
                && !codes(&measured).contains(&"ungated")
        );
    }
}

#[test]
fn a_reset_buffer_is_fresh_for_every_launch_of_auto() {
    let (measured, left) = run(
        &kernel("count", 1, "i32:1:out i32:1:zeros:reset i32:1:zeros"),
        options(Method::Auto, None),
        ["arg1", "arg2"],
    );
    assert_eq!((left, measured.batch), ([1, 1], 1));
}

#[test]
fn cold_runs_rotate_through_copies_that_hold_the_same_values() {
    let bytes = std::env::var("HIPTIME_LAST_CACHE_BYTES")
        .map_or(DEVICE.info().last_cache_bytes, |bytes| bytes.parse().unwrap());
    let program = kernel("count_moves", 1, &format!("i32:{}:fill=3 i32:1:out", bytes / 8));
    let mut options = options(Method::Events, Some(6));
    options.cold = true;
    // Rotating needs to know the bytes that a run moves. Without them, the cache is flushed.
    for (bytes, moves) in [(Some(bytes as f64 / 2.0), 6), (None, 0)] {
        let (measured, left) = run(&program.clone().with_work(None, bytes), options.clone(), ["arg1"]);
        assert_eq!((measured.cache, measured.launches, left), (Cache::Cold, 7, [3 * moves]));
    }
}

#[test]
fn steps_on_other_streams_are_ordered_by_after_and_joined_at_the_end() {
    let mut program = Program::new("chain");
    for name in ["a", "b", "c", "d"] {
        program.add_buffer(name, "i32:1:zeros:reset".parse().unwrap()).unwrap();
    }
    let step = |to: &str, from: &str, ticks: i32| {
        Step::kernel(call(
            "slow_increment",
            1,
            [Argument::Named(to.into()), Argument::Named(from.into()), ticks.into()],
        ))
        .name(to)
    };
    program.add_step(step("b", "a", 30_000).stream(1)).unwrap();
    program.add_step(step("c", "b", 0).after("b")).unwrap();
    program.add_step(step("d", "c", 30_000).stream(2).after("c")).unwrap();
    for (method, runs) in [(Method::Auto, None), (Method::Loop, Some(2)), (Method::Graph, Some(1))] {
        let (measured, left) = run(&program, options(method, runs), ["b", "c", "d"]);
        assert_eq!(left, [1, 2, 3], "{method}");
        let timed: Vec<_> = measured.steps.iter().map(|step| step.name.as_str()).collect();
        assert_eq!(timed, if runs.is_none() { &["b", "c", "d"][..] } else { &[] });
    }
}

#[test]
fn doubtful_outputs_are_warned_of_and_sound_ones_are_not() {
    let warned = |arguments: &str| {
        let measured = measure(&*DEVICE, &kernel("write", 256, arguments), &options(Method::Auto, None)).unwrap();
        let about_outputs = measured
            .warnings
            .into_iter()
            .filter(|warning| ["unwritten", "not-finite"].contains(&warning.code.as_str()));
        about_outputs.map(|warning| warning.to_string()).collect::<String>()
    };
    assert_eq!(
        warned("f32:256:out u8:256:out u32=256 f32=1"),
        "",
        "every byte is written, one with the marker's value"
    );
    assert!(
        warned("f32:256:out u8:300:out u32=250 f32=1")
            .contains("unwritten: 6 of the 256 elements of `arg0` and 44 of the 300 elements of `arg1`")
    );
    assert!(warned("f32:256:out u8:256:out u32=256 f32=nan").contains("not-finite: 256 of the 256 elements of `arg0`"));
}

#[test]
fn a_write_just_past_the_end_is_a_fault_that_names_the_buffer() {
    let error = measure(
        &*DEVICE,
        &kernel("write", 256, "f32:256:out u8:255:out u32=256 f32=1"),
        &options(Method::Auto, Some(1)),
    )
    .unwrap_err();
    assert!(
        matches!(&error, Error::Fault(message) if message.contains("past the end of the buffer `arg1` (u8:255), at element 255")),
        "{error}"
    );
}

#[test]
fn a_closure_that_synchronises_loses_the_gate_and_is_still_measured() {
    let measured = measure_fn(
        &DEVICE,
        || spin(&DEVICE, Time::from_micros(1.0)).and_then(|()| DEVICE.synchronize()),
        &options(Method::Auto, None),
    )
    .unwrap();
    assert!(codes(&measured).contains(&"ungated") && measured.time_us.is_some(), "{measured}");
}

#[test]
fn an_error_or_a_panic_behind_the_gate_leaves_the_stream_usable() {
    let ctx = DEVICE.new_stream().unwrap();
    let failing = |panics: bool| {
        let mut calls = 0;
        let call = || {
            calls += 1;
            assert!(!panics || calls < 2, "the second call panics");
            if calls < 2 { Ok(()) } else { Err(Error::call("no")) }
        };
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| measure_fn(&ctx, call, &Options::default()).is_err()))
    };
    assert!(failing(false).unwrap() && failing(true).is_err());
    assert_eq!(
        generate_arguments(&ctx, &["u8:1".parse().unwrap()], 0, Fill::Iota).unwrap()[0].to_bytes(&ctx).unwrap(),
        [0]
    );
}

#[test]
fn a_kernel_that_carries_its_inputs_needs_no_shapes() {
    let op = Op::kernel(call("count", 1, ["i32:1", "i32:1", "i32:1"].map(|text| text.parse().unwrap())));
    assert!(time_op(&DEVICE, &op, &[], 2).unwrap().as_micros() > 0.0);
    assert!(
        time_op(&DEVICE, &op, &["f32:2".parse().unwrap()], 2)
            .unwrap_err()
            .to_string()
            .contains("expects i32:1 i32:1 i32:1")
    );
}
