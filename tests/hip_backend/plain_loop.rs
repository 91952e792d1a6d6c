//! `time_loop`: its calls, its figure, and event times that cannot be.

use crate::rig::{Rig, VERSIONS, assert_micros};
use crate::rocm::{assert_mentions, need};
use hiptime::{Clock, Error, Event, Time, measure_fn, spin, time_loop, time_op};

const LAUNCH: &str = "hipModuleLaunchKernel";

#[test]
fn one_warm_up_then_only_launches_between_the_events() {
    for version in VERSIONS {
        let rig = need!(Rig::new(&[("VERSION", version), ("LAUNCH_US", "12.345")]));
        let time = time_loop(&rig.ctx, 3, || rig.launch()).unwrap();
        assert_micros(time.as_micros(), 12.345);
        assert_eq!(time.warnings(), []);

        let log = rig.standin.take_log();
        let functions = log.functions();
        let from_warm_up: Vec<_> =
            functions.into_iter().skip_while(|name| *name == "hipEventCreateWithFlags").collect();
        let timed = [LAUNCH, "hipEventRecord", LAUNCH, LAUNCH, LAUNCH, "hipEventRecord"];
        let after = ["hipEventSynchronize", "hipEventElapsedTime", "hipEventDestroy", "hipEventDestroy"];
        assert_eq!(from_warm_up, [&timed[..], &after].concat(), "HIP {version}");
        assert!(log.0.iter().flat_map(|call| call.stream).all(|stream| stream == rig.ctx.raw_stream() as usize));
    }
}

#[test]
fn an_op_is_compiled_allocated_and_filled_before_its_warm_up() {
    let rig = need!(Rig::new(&[("LAUNCH_US", "250")]));
    let time = time_op(&rig.ctx, &"softmax".parse().unwrap(), &["f32:64x256".parse().unwrap()], 5).unwrap();
    assert_micros(time.as_micros(), 250.0);

    let log = rig.standin.take_log();
    assert_eq!(log.launches("softmax").len(), 6);
    let is_op = |call: &hiptime_standin::Call| call.launch.iter().any(|launch| launch.kernel.contains("softmax"));
    let warm_up = log.0.iter().position(is_op).unwrap();
    let expected = [&[LAUNCH, "hipEventRecord"][..], &[LAUNCH; 5], &["hipEventRecord"]].concat();
    assert_eq!(log.functions()[warm_up..][..expected.len()], expected);
}

#[test]
fn events_skip_the_system_fence_where_the_version_can() {
    for (version, flags) in [("5", 0), ("6", 0x2000_0000), ("7", 0x2000_0000)] {
        let rig = need!(Rig::new(&[("VERSION", version)]));
        let _event = Event::new(&rig.ctx).unwrap();
        let made: Vec<_> = rig.standin.take_log().0.into_iter().filter(|call| call.code == 0).collect();
        assert_eq!(made.iter().map(|call| call.flags).collect::<Vec<_>>(), [Some(flags)], "HIP {version}");
    }
}

#[test]
fn an_event_is_not_done_until_the_stream_reaches_it() {
    let rig = need!(Rig::new(&[]));
    let event = Event::new(&rig.ctx).unwrap();
    rig.launch().and_then(|()| event.record(&rig.ctx)).unwrap();
    assert_eq!([event.is_done().unwrap(), event.is_done().unwrap()], [false, true]);
}

#[test]
fn a_spin_counts_ticks_at_the_rate_that_the_device_tells() {
    let rig = need!(Rig::new(&[]));
    assert_eq!(rig.ctx.info().wall_clock_khz, Some(25_000));
    assert_micros(time_loop(&rig.ctx, 4, || spin(&rig.ctx, Time::from_micros(100.0))).unwrap().as_micros(), 100.0);
}

#[test]
fn a_call_too_short_to_see_gets_a_warning() {
    let rig = need!(Rig::new(&[("LAUNCH_US", "1")]));
    let time = time_loop(&rig.ctx, 5, || rig.launch()).unwrap();
    assert_micros(time.as_micros(), 1.0);
    assert_eq!(time.warnings()[0].code, "below-resolution");
}

#[test]
fn a_call_that_queues_nothing_is_never_free() {
    let rig = need!(Rig::new(&[("EVENT_US", "5")]));
    let on_the_host = || {
        std::thread::sleep(std::time::Duration::from_micros(300));
        Ok(())
    };
    let measured = measure_fn(&rig.ctx, on_the_host, &crate::common::quick()).unwrap();
    assert!(measured.clock == Clock::Host && measured.time_us.unwrap() >= 300.0, "{measured}");
    assert_eq!(measure_fn(&rig.ctx, || rig.launch(), &crate::common::quick()).unwrap().clock, Clock::Events);
}

#[test]
fn an_impossible_event_time_is_read_again_then_measured_again() {
    for (bad_times, launches) in [("1:-0.5", 6), ("2:NaN", 6), ("4:-0.001", 11), ("4:inf", 11)] {
        let rig = need!(Rig::new(&[("BAD_TIMES", bad_times)]));
        assert_micros(time_loop(&rig.ctx, 5, || rig.launch()).unwrap().as_micros(), 10.0);
        assert_eq!(rig.standin.take_log().launches("quick").len(), launches, "{bad_times}");
    }
}

#[test]
fn an_event_time_that_stays_impossible_is_an_error() {
    for bad_times in ["1000:-0.001", "1000:NaN"] {
        let rig = need!(Rig::new(&[("BAD_TIMES", bad_times)]));
        let error = time_loop(&rig.ctx, 5, || rig.launch()).unwrap_err();
        assert!(matches!(error, Error::Device(_)));
        assert_mentions(error, &["negative or not finite"]);
    }
}

#[test]
fn no_calls_and_a_failing_call_give_no_figure() {
    let rig = need!(Rig::new(&[]));
    assert!(matches!(time_loop(&rig.ctx, 0, || rig.launch()), Err(Error::Input(_))));
    assert_eq!(rig.standin.take_log().functions(), [""; 0]);
    rig.standin.set("FAIL", "hipModuleLaunchKernel:3:701");
    assert_mentions(time_loop(&rig.ctx, 5, || rig.launch()).unwrap_err(), &[LAUNCH, "701"]);
}

#[test]
fn a_runtime_that_does_not_tell_the_rate_gets_that_of_its_gpu() {
    let rig = need!(Rig::new(&[("VERSION", "5")]));
    assert_micros(time_loop(&rig.ctx, 4, || spin(&rig.ctx, Time::from_micros(100.0))).unwrap().as_micros(), 100.0);
}
