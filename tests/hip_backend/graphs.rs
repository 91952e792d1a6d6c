//! The method `graph`: capture and replay.

use crate::rig::{self, Rig, VERSIONS, assert_micros, by};
use crate::rocm::{assert_mentions, need};
use hiptime::{Error, Method, Options, Program, Shape, measure, measure_fn, time_loop};
use std::panic::{AssertUnwindSafe, catch_unwind};

fn graph_of(runs: u64) -> Options {
    let mut options = by(Method::Graph);
    options.runs = Some(runs);
    options
}

#[test]
fn only_launches_are_captured_and_the_events_surround_a_replay() {
    for version in VERSIONS {
        let rig = need!(Rig::new(&[("VERSION", version), ("LAUNCH_US", "20")]));
        assert_micros(measure_fn(&rig.ctx, || rig.launch(), &graph_of(4)).unwrap().time_us, 20.0);
        let log = rig.standin.take_log();
        let functions = log.functions();
        let begin = functions.iter().position(|name| *name == "hipStreamBeginCapture").unwrap();
        assert_eq!(functions[begin + 1..][..5], [&["hipModuleLaunchKernel"; 4][..], &["hipStreamEndCapture"]].concat());
        let replays: Vec<_> = functions.windows(3).filter(|calls| calls[1] == "hipGraphLaunch").collect();
        assert_eq!(replays, [["hipEventRecord", "hipGraphLaunch", "hipEventRecord"]; 2]);
    }
}

#[test]
fn cold_and_reset_buffers_are_set_up_outside_the_capture() {
    let rig = need!(Rig::new(&[("LAUNCH_US", "20")]));
    let copy = |shape: &str| Program::op(&"copy".parse().unwrap(), [shape.parse::<Shape>().unwrap()]).unwrap();
    let mut cold = graph_of(3);
    cold.cold = true;
    // The first is small enough to need a flush; the second rotates through copies.
    for program in [copy("f32:64"), copy("f32:1048576")] {
        assert_micros(measure(&rig.ctx, &program, &cold).unwrap().time_us, 20.0);
    }
    let resetting = Program::kernel(rig.call("weigh").args(["f32:64:reset".parse().unwrap()])).unwrap();
    assert_micros(measure(&rig.ctx, &resetting, &graph_of(3)).unwrap().time_us, 20.0);
}

#[test]
fn a_closure_that_waits_cannot_be_captured_and_the_stream_survives() {
    let rig = need!(Rig::new(&[]));
    let error = measure_fn(&rig.ctx, || rig.launch().and_then(|()| rig.ctx.synchronize()), &graph_of(4)).unwrap_err();
    assert_mentions(error, &["a graph cannot capture"]);
    assert_eq!(rig.standin.take_violations(), ["hipStreamSynchronize: a wait during a capture"]);
    assert_micros(time_loop(&rig.ctx, 2, || rig.launch()).unwrap().as_micros(), 10.0);
}

#[test]
fn a_panic_ends_the_capture() {
    let rig = need!(Rig::new(&[]));
    // The context keeps the kernels that measuring loads.
    measure_fn(&rig.ctx, || rig.launch(), &graph_of(4)).unwrap();
    rig.standin.take_log();
    let before = rig.standin.live();
    let call = || {
        rig.launch()?;
        assert!(rig.standin.take_log().launches("quick").iter().all(|launch| !launch.captured));
        Ok(())
    };
    assert!(catch_unwind(AssertUnwindSafe(|| measure_fn(&rig.ctx, call, &graph_of(4)))).is_err());
    assert_eq!(rig.standin.live(), before);
}

#[test]
fn the_default_stream_and_an_empty_capture_are_errors() {
    let rig = need!(Rig::new(&[]));
    assert_mentions(measure_fn(&rig.ctx, || Ok(()), &graph_of(4)).unwrap_err(), &["not on the context's stream"]);
    // SAFETY: null is the default stream.
    let (ctx, kernel) = (unsafe { rig.ctx.adopt_stream(std::ptr::null_mut()) }.unwrap(), rig.kernel("quick"));
    let error = measure_fn(&ctx, || rig::launch(&ctx, &kernel), &graph_of(4)).unwrap_err();
    assert!(matches!(error, Error::Device(_)));
    assert_mentions(error, &["default stream"]);
}

#[test]
fn a_partial_block_is_captured_only_where_a_graph_keeps_it() {
    for (version, is_kept) in [("6", false), ("7", true)] {
        let rig = need!(Rig::new(&[("VERSION", version)]));
        let program = Program::kernel(rig.call("quick").global(&[100])).unwrap();
        match measure(&rig.ctx, &program, &graph_of(2)) {
            Ok(_) => assert!(is_kept),
            Err(error) => assert!(!is_kept && error.to_string().contains("partial block"), "{error}"),
        }
        measure(&rig.ctx, &program, &by(Method::Events)).unwrap();
    }
}
