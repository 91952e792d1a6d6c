//! The caller's own stream, and programs on several.

use crate::rig::{self, Rig, assert_micros, by};
use crate::rocm::need;
use hiptime::{Method, Program, Step, measure, measure_fn, time_loop};
use std::collections::BTreeSet;

#[test]
fn an_adopted_stream_gets_all_the_work_and_is_not_destroyed() {
    let rig = need!(Rig::new(&[]));
    let (kernel, mut own) = (rig.kernel("quick"), std::ptr::null_mut());
    // SAFETY: it writes one handle.
    unsafe { rig.standin.api.hipStreamCreateWithFlags(&mut own, 1) };
    for stream in [own, std::ptr::null_mut()] {
        rig.standin.take_log();
        // SAFETY: the stream is this device's, and is destroyed below.
        let ctx = unsafe { rig.ctx.adopt_stream(stream.cast()) }.unwrap();
        assert_eq!(ctx.raw_stream(), stream.cast());
        assert_micros(time_loop(&ctx, 3, || rig::launch(&ctx, &kernel)).unwrap().as_micros(), 10.0);
        assert_micros(measure_fn(&ctx, || rig::launch(&ctx, &kernel), &by(Method::Auto)).unwrap().time_us, 10.0);
        drop(ctx);
        let log = rig.standin.take_log();
        assert_eq!(log.0.iter().flat_map(|call| call.stream).collect::<BTreeSet<_>>(), [stream as usize].into());
        assert_eq!(log.calls_of("hipStreamDestroy").len(), 0);
    }
    // SAFETY: it was created above.
    assert_eq!(unsafe { rig.standin.api.hipStreamDestroy(own) }, 0);
}

/// `slow` on stream 1, beside two `quick` steps on stream 0, of which the last may wait for it.
pub fn forked(rig: &Rig, last_waits: bool) -> Program {
    let mut program = Program::new("forked");
    let last = Step::kernel(rig.call("quick")).name("last");
    program.add_step(Step::kernel(rig.call("quick")).name("first")).unwrap();
    program.add_step(Step::kernel(rig.call("slow")).name("beside").stream(1)).unwrap();
    program.add_step(if last_waits { last.after("beside") } else { last }).unwrap();
    program
}

#[test]
fn a_program_on_two_streams_takes_its_longest_path_by_every_event_method() {
    let rig = need!(Rig::new(&[("LAUNCH_US", "20,slow=300")]));
    for (last_waits, whole) in [(false, 300.0), (true, 320.0)] {
        for method in [Method::Auto, Method::Loop, Method::Graph, Method::Events, Method::EventList] {
            let measured = measure(&rig.ctx, &forked(&rig, last_waits), &by(method)).unwrap();
            assert_micros(measured.time_us, whole);
            assert_eq!(measured.steps.len(), 3, "{method}");
            measured.steps.iter().zip([20.0, 300.0, 20.0]).for_each(|(step, own)| assert_micros(step.time_us, own));
        }
    }
    assert_eq!(rig.standin.take_log().gate_timeouts(), 0);
}

#[test]
fn the_gate_holds_the_side_streams_too() {
    let rig = need!(Rig::new(&[("LAUNCH_US", "20,slow=30"), ("HOST_US", "200")]));
    assert_micros(measure(&rig.ctx, &forked(&rig, true), &by(Method::Auto)).unwrap().time_us, 50.0);
}
