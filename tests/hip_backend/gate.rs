//! The gate keeps a slow host out of the figure, and never hangs a program.

use crate::rig::{Rig, VERSIONS, assert_micros, by, codes};
use crate::rocm::{assert_mentions, is_own_process, need, rerun_with};
use hiptime::{Argument, Error, Method, Program, Step, measure, measure_fn, time_loop};
use std::panic::{AssertUnwindSafe, catch_unwind};

#[test]
fn a_slow_host_is_in_the_plain_loop_and_not_in_auto() {
    for version in VERSIONS {
        let rig = need!(Rig::new(&[("VERSION", version), ("LAUNCH_US", "20"), ("HOST_US", "200")]));
        assert!(time_loop(&rig.ctx, 100, || rig.launch()).unwrap().as_micros() > 190.0);
        rig.standin.take_log();
        let measured = measure_fn(&rig.ctx, || rig.launch(), &by(Method::Auto)).unwrap();
        assert_micros(measured.time_us, 20.0);
        assert!(!codes(&measured).contains(&"ungated"));
        let log = rig.standin.take_log();
        assert_eq!((log.gate_timeouts(), log.launches("quick").len() as u64), (0, measured.launches));
    }
}

/// Measures a closure that does `mishap` at its first call behind the gate, and checks that the gate was opened.
fn measure_until(rig: &Rig, mishap: fn() -> hiptime::Result<()>) -> std::thread::Result<hiptime::Result<()>> {
    let call = || {
        rig.launch()?;
        if rig.standin.take_log().launches("quick").iter().any(|launch| launch.held) { mishap() } else { Ok(()) }
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| measure_fn(&rig.ctx, call, &by(Method::Auto)).map(drop)));
    rig.ctx.synchronize().unwrap();
    assert_eq!(rig.standin.take_log().gate_timeouts(), 0);
    outcome
}

#[test]
fn an_error_opens_the_gate() {
    let outcome = measure_until(&need!(Rig::new(&[])), || Err(Error::call("out of tea")));
    assert_mentions(outcome.unwrap().unwrap_err(), &["out of tea"]);
}

#[test]
fn a_panic_opens_the_gate() {
    let outcome = measure_until(&need!(Rig::new(&[])), || panic!("out of tea"));
    assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"out of tea"));
}

#[test]
fn a_closure_that_synchronises_meets_the_gate_twice() {
    let rig = need!(Rig::new(&[]));
    let call = || rig.launch().and_then(|()| rig.ctx.synchronize());
    let measured = measure_fn(&rig.ctx, call, &by(Method::Auto)).unwrap();
    assert_micros(measured.time_us, 10.0);
    assert!(codes(&measured).contains(&"ungated"));

    let log = rig.standin.take_log();
    assert_eq!(log.gate_timeouts(), 2);
    let longest = log.launches("gate").into_iter().map(|gate| gate.arguments[16..].try_into().unwrap());
    let ticks_in_100_ms = 100 * u64::from(rig.ctx.info().wall_clock_khz.unwrap());
    assert!(longest.map(u64::from_le_bytes).max().unwrap() <= ticks_in_100_ms);
}

#[test]
fn a_closure_that_waits_only_in_its_first_calls_keeps_the_gate() {
    for last_to_wait in 2..=4 {
        let rig = need!(Rig::new(&[("LAUNCH_US", "20"), ("HOST_US", "200")]));
        let mut calls = 0;
        let call = || {
            calls += 1;
            rig.launch().and_then(|()| if calls <= last_to_wait { rig.ctx.synchronize() } else { Ok(()) })
        };
        let measured = measure_fn(&rig.ctx, call, &by(Method::Auto)).unwrap();
        assert_micros(measured.time_us, 20.0);
        assert!(!codes(&measured).contains(&"ungated"));
    }
}

#[test]
fn a_runtime_that_waits_after_each_launch_is_refused() {
    if !is_own_process() {
        rerun_with(&[("HIP_LAUNCH_BLOCKING", "1"), ("CAUSE", "HIP_LAUNCH_BLOCKING")]);
        return rerun_with(&[("HIP_LAUNCH_BLOCKING", "0"), ("AMD_SERIALIZE_KERNEL", "3"), ("CAUSE", "AMD_SERIALIZE")]);
    }
    let rig = need!(Rig::new(&[]));
    let refusal = measure(&rig.ctx, &crate::streams::forked(&rig, true), &by(Method::Auto)).unwrap_err();
    assert_mentions(refusal, &[&std::env::var("CAUSE").unwrap(), "unset it"]);
    assert_eq!(rig.standin.take_log().launches("gate").len(), 0);
}

#[test]
fn a_long_program_stays_under_the_queues_limits() {
    let rig = need!(Rig::new(&[("LAUNCH_US", "1")]));
    let large = rig.call("large").args([Argument::Bytes(vec![0; 3800])]);
    for (call, steps) in [(large, 300), (rig.call("quick"), 6000)] {
        let mut program = Program::new("long");
        (0..steps).try_for_each(|_| program.add_step(Step::kernel(call.clone()))).unwrap();
        assert_micros(measure(&rig.ctx, &program, &by(Method::Auto)).unwrap().time_us, f64::from(steps));
        let log = rig.standin.take_log();
        assert_eq!(log.gate_timeouts(), 0);
        assert!(log.launches("").iter().any(|launch| launch.held));
    }
}

#[test]
fn a_closure_that_overfills_the_queue_still_gets_its_figure() {
    let rig = need!(Rig::new(&[("LAUNCH_US", "1")]));
    let (kernel, config) = (rig.kernel("large"), hiptime::LaunchConfig::blocks([1], [64]));
    let call = || (0..300).try_for_each(|_| kernel.launch(&rig.ctx, &config, &[hiptime::Arg::Bytes(&[0; 3800])]));
    let measured = measure_fn(&rig.ctx, call, &by(Method::Auto)).unwrap();
    assert_micros(measured.time_us, 300.0);
    assert!(codes(&measured).contains(&"ungated"));
    assert_eq!(rig.standin.take_log().gate_timeouts(), 2);
}
