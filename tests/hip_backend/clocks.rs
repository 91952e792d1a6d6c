//! The dispatch clock, on a runtime whose events cost 5 µs; and the instruction cache.

use crate::common::{complaint, json};
use crate::rig::{self, Rig, assert_micros, by, codes};
use crate::rocm::{Machine, assert_mentions, is_own_process, need, rerun_with};
use crate::streams::forked;
use hiptime::{Clock, Context, Device, Error, Measurement, Method, Options, Program, Step, measure, measure_fn};

const COSTLY_EVENTS: [(&str, &str); 3] = [("EVENT_US", "5"), ("LAUNCH_US", "7,quick=2,slow=30"), ("HOST_US", "4")];

fn dispatch(method: Method) -> Options {
    let mut options = by(method);
    options.clock = Clock::Dispatch;
    options
}

fn kernels(measured: &Measurement) -> Vec<(&str, f64, f64)> {
    let kernels = &measured.dispatches.as_ref().unwrap().kernels;
    kernels.iter().map(|kernel| (kernel.name.as_str(), kernel.launches, kernel.time_us)).collect()
}

fn of_quick(rig: &Rig) -> Program {
    let mut program = Program::new("one");
    program.add_step(Step::kernel(rig.call("quick"))).unwrap();
    program
}

#[test]
fn a_kernel_has_its_own_time_by_every_method_warm_and_cold() {
    let rig = need!(Rig::new(&COSTLY_EVENTS));
    for method in [Method::Auto, Method::Loop, Method::Graph, Method::Events] {
        for (cold, runs) in [(false, None), (true, None), (false, Some(7)), (true, Some(7))] {
            let mut options = dispatch(method);
            (options.cold, options.runs) = (cold, runs);
            for measured in
                [measure_fn(&rig.ctx, || rig.launch(), &options), measure(&rig.ctx, &of_quick(&rig), &options)]
            {
                let measured = measured.unwrap();
                assert_micros(measured.time_us, 2.0);
                assert_eq!(
                    (measured.clock, kernels(&measured)),
                    (Clock::Dispatch, vec![("quick", 1.0, 2.0)]),
                    "{options:?}"
                );
                assert!(!codes(&measured).contains(&"below-resolution"));
            }
        }
    }
}

#[test]
fn events_that_are_a_tenth_of_the_figure_name_the_flag_and_leave_the_hook_alone() {
    let rig = need!(Rig::new(&COSTLY_EVENTS));
    let warning = |kernel: &str, method, cold| {
        let (kernel, mut options) = (rig.kernel(kernel), by(method));
        options.cold = cold;
        let measured = measure_fn(&rig.ctx, || rig::launch(&rig.ctx, &kernel), &options).unwrap();
        measured.warnings.into_iter().find(|warning| warning.code == "below-resolution")
    };
    for (method, cold) in [(Method::Auto, true), (Method::Events, false), (Method::EventList, false)] {
        assert_mentions(warning("slow", method, cold).unwrap(), &["clock=\"dispatch\""]);
    }
    assert_eq!(warning("slow", Method::Auto, false), None);
    rig.standin.set("LAUNCH_US", "slow=60");
    assert_eq!(warning("slow", Method::Events, false), None);
    assert!(rig.standin.take_log().calls_of("hipRegisterTracerCallback").is_empty());
}

#[test]
fn a_closure_is_seen_on_any_stream_with_its_gaps() {
    let rig = need!(Rig::new(&COSTLY_EVENTS));
    let (other, slow, mut options) = (rig.ctx.new_stream().unwrap(), rig.kernel("slow"), dispatch(Method::Loop));
    let call = || {
        rig.launch().and_then(|()| rig.launch()).and_then(|()| rig.ctx.synchronize())?;
        rig::launch(&other, &slow)
    };
    options.runs = Some(1);
    let measured = measure_fn(&rig.ctx, call, &options).unwrap();
    assert_eq!((kernels(&measured), measured.launches), (vec![("slow", 1.0, 30.0), ("quick", 2.0, 4.0)], 2));
    // Behind the start event, `quick` runs from 5 to 7 and from 8 to 10. The host then takes 4 to launch `slow`.
    let found = measured.dispatches.unwrap();
    assert_eq!([measured.time_us.unwrap(), found.kernels_us, found.span_us, found.gaps_us], [34.0, 34.0, 39.0, 5.0]);
}

#[test]
fn kernels_that_overlap_count_once_and_steps_in_order_have_their_own_times() {
    let rig = need!(Rig::new(&[("EVENT_US", "5"), ("LAUNCH_US", "20,slow=300")]));
    let measured = measure(&rig.ctx, &forked(&rig, true), &dispatch(Method::Auto)).unwrap();
    assert_eq!((kernels(&measured), measured.steps.len()), (vec![("slow", 1.0, 300.0), ("quick", 2.0, 40.0)], 0));
    assert!((320.0..340.0).contains(&measured.time_us.unwrap()), "{measured}");
    let mut program = of_quick(&rig);
    program.add_step(Step::kernel(rig.call("slow")).name("second")).unwrap();
    let measured = measure(&rig.ctx, &program, &dispatch(Method::Auto)).unwrap();
    assert_eq!(Vec::from_iter(measured.steps.iter().map(|step| step.time_us)), [20.0, 300.0]);
}

#[test]
fn records_that_stop_or_cannot_be_believed_are_refused() {
    for (setting, cause) in [
        (("RECORDS", "0"), "gave 0 of 2 records"),
        (("RECORDS", "12"), "a profiler may have taken its hook"),
        (("UNRECORDED", "quick"), "gave 2 of 3 records"),
        (("RECORD_SCALE", "4"), "that events time at"),
    ] {
        let rig = need!(Rig::new(&[setting]));
        let error = measure(&rig.ctx, &of_quick(&rig), &dispatch(Method::Auto)).unwrap_err();
        assert!(matches!(error, Error::Unavailable(_)), "{error}");
        assert_mentions(error, &["dispatch clock", cause]);
        assert_micros(measure(&rig.ctx, &of_quick(&rig), &by(Method::Auto)).unwrap().time_us, 10.0);
    }
    let rig = need!(Rig::new(&[]));
    assert_mentions(measure_fn(&rig.ctx, || Ok(()), &dispatch(Method::Auto)).unwrap_err(), &["ran no kernel"]);
    let nested = || measure_fn(&rig.ctx, || rig.launch(), &dispatch(Method::Events)).map(drop);
    assert_mentions(measure_fn(&rig.ctx, nested, &dispatch(Method::Auto)).unwrap_err(), &["cannot use it too"]);
}

#[test]
fn records_are_believed_beside_events_as_costly_as_an_emulators() {
    let rig = need!(Rig::new(&[("EVENT_US", "800")]));
    assert_micros(measure(&rig.ctx, &of_quick(&rig), &dispatch(Method::Events)).unwrap().time_us, 10.0);
}

#[test]
fn a_runtime_without_the_hook_and_a_loaded_profiler_are_refused() {
    if !is_own_process() {
        return rerun_with(&[]);
    }
    let (rig, folder) = (need!(Rig::new(&[])), crate::common::Folder::with(&[]));
    let (mut library, symbol) = (std::fs::read(rig.standin.path()).unwrap(), b"hipRegisterTracerCallback\0");
    let place = library.windows(symbol.len()).position(|window| window == symbol).unwrap();
    library[place] = b'_';
    folder.write("old.so", &library);
    // SAFETY: it is the stand-in, less one symbol.
    let old = unsafe { Context::open_with_library(Device::Hip(0), folder.path("old.so")) }.unwrap();
    assert_mentions(measure_fn(&old, || Ok(()), &dispatch(Method::Auto)).unwrap_err(), &["old.so has no", "HIP 5.3"]);

    let load_as = |name: &str| {
        folder.write(name, &library);
        // SAFETY: as above.
        unsafe { hip_sys::libloading::Library::new(folder.path(name)) }.unwrap()
    };
    let measured = || measure_fn(&rig.ctx, || rig.launch(), &dispatch(Method::Auto));
    let _only_linked = load_as("librocprofiler-sdk.so.1");
    assert_micros(measured().unwrap().time_us, 10.0);
    rig.standin.take_log();
    let _tracer = load_as("libroctracer64.so.4");
    assert_mentions(measured().unwrap_err(), &["libroctracer64", "one hook"]);
    let _tool = load_as("librocprofiler-sdk-tool.so.1");
    assert_mentions(measured().unwrap_err(), &["librocprofiler-sdk-tool", "intercepts each dispatch"]);
    assert!(rig.standin.take_log().calls_of("hipRegisterTracerCallback").is_empty());
}

#[test]
fn compare_and_tune_decide_by_it() {
    let step =
        |entry: &str| format!("[[step]]\nkernel = 'k.hsaco'\nentry = '{entry}'\ngrid = 1\nblock = 64\nargs = []\n");
    let space = step("{NAME}") + "[tune.space]\nNAME = ['slow', 'quick']";
    let machine = Machine::with(&[("old.toml", &step("slow")), ("new.toml", &step("quick")), ("t.toml", &space)]);
    machine.0.write("k.hsaco", need!(rig::object()));
    let run = |words: &str| {
        let mut command = machine.run(words);
        command.env("HIPTIME_STANDIN_EVENT_US", "5").env("HIPTIME_STANDIN_LAUNCH_US", "7,quick=2,slow=3");
        command
    };
    assert_micros(
        json(&mut run("compare old.toml new.toml --cold --clock Dispatch"))["comparisons"][0]["ratio"].as_f64(),
        2.0 / 3.0,
    );
    // A journal of one clock is of no use to the other.
    for (clock, time_us) in [("events", 7.0), ("dispatch", 2.0)] {
        let best = &json(&mut run(&format!("tune t.toml --cold --journal j --clock {clock}")))["best"];
        assert_eq!((&best["params"]["NAME"], &best["clock"]), (&"quick".into(), &clock.into()));
        assert_micros(best["time_us"].as_f64(), time_us);
    }
    let refused = complaint(run("tune t.toml --clock dispatch").env("GPU_CLR_PROFILE_OUTPUT", "trace.json"), 2);
    assert_mentions(refused, &["GPU_CLR_PROFILE_OUTPUT"]);
}

#[test]
fn a_cold_run_follows_an_invalidation_that_is_not_timed() {
    let rig = need!(Rig::new(&[]));
    for (cold, method) in [(false, Method::Auto), (true, Method::Auto), (true, Method::Loop), (true, Method::EventList)]
    {
        let mut options = by(method);
        options.cold = cold;
        let measured = measure_fn(&rig.ctx, || rig.launch(), &options).unwrap();
        assert_micros(measured.time_us, 10.0);
        let log = rig.standin.take_log();
        let names = log.0.iter().filter_map(|call| Some(call.launch.as_ref()?.kernel.as_str()));
        let names = Vec::from_iter(names.filter(|name| ["quick", "invalidate_instructions"].contains(name)));
        let preceded = names.windows(2).filter(|pair| *pair == ["invalidate_instructions", "quick"]).count();
        let timed = measured.samples_us.len() * measured.batch as usize;
        assert!(if cold { preceded >= timed } else { preceded == 0 }, "{method}: {preceded} of {timed}");
    }
}
