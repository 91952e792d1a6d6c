//! Every call of the runtime may fail.

use crate::rig::{self, Rig, VERSIONS, assert_micros, by};
use crate::rocm::{assert_mentions, need, open};
use hiptime::{Argument, Buffer, Code, Error, Event, Method, Program, Result, Step, measure, time_loop};
use hiptime_standin::{Log, StandIn};
use std::collections::BTreeSet;

/// Calls whose failure costs only a detail of the device's description.
const OPTIONAL: [&str; 2] = ["hipDeviceGetAttribute", "hipDeviceGetPCIBusId"];

/// A failure while releasing has nowhere to go. Before a module is unloaded the device is waited for.
fn is_release(function: &str) -> bool {
    ["Free", "Destroy", "Unload", "DeviceSynchronize"].iter().any(|end| function.ends_with(end))
}

/// Opens a device and uses every function of the runtime.
fn exercise(standin: &StandIn, code: &Code) -> Result<()> {
    let ctx = open(standin, 0)?;
    let buffer = |text: &str| text.parse::<Argument>().unwrap();
    let mut program = Program::new("everything");
    let weigh = rig::call(code, "weigh").global(&[100]).args([buffer("f32:100")]).symbol("weights", buffer("f32:4"));
    program.add_step(Step::kernel(weigh).name("weigh"))?;
    program.add_step(Step::kernel(rig::call(code, "quick")).stream(1).after("weigh"))?;
    // Not every version can have a partial block in a graph.
    let whole_blocks = Program::kernel(rig::call(code, "quick"))?;
    for (program, method, micros) in [(&program, Method::Loop, 20.0), (&whole_blocks, Method::Graph, 10.0)] {
        let mut options = by(method);
        options.runs = Some(2);
        assert_micros(measure(&ctx, program, &options)?.time_us, micros);
    }

    let kernel = rig::load(&ctx, code, "quick")?;
    let mut sampler = hiptime::sampling::closure_sampler(&ctx, || rig::launch(&ctx, &kernel))?;
    let request = hiptime::sampling::Request::new(Method::Auto, 1, 2);
    assert_micros(hiptime::sampling::Sampler::sample(&mut sampler, 0, &request)?.times_us[0], 10.0);
    let event = Event::new(&ctx)?;
    event.record(&ctx).and_then(|()| event.is_done()).map(drop)
}

/// Fails the first call, then the second, and so on. Gives the functions that were failed.
fn fail_each_call(standin: &StandIn, code: &Code) -> BTreeSet<String> {
    // The runtime's version is asked for once, when it is loaded.
    exercise(standin, code).unwrap();
    let mut failed = BTreeSet::new();
    for nth in 1.. {
        standin.take_log();
        standin.set("FAIL", &format!("*:{nth}:999"));
        let outcome = exercise(standin, code);
        standin.set("FAIL", "");
        let log: Log = standin.take_log();
        let Some(function) = log.0.iter().find(|call| call.injected).map(|call| call.function.as_str()) else { break };
        match outcome {
            Err(error) => {
                assert!(matches!(error, Error::Device(_)), "call {nth}, {function}: {error:?}");
                assert_mentions(error, &[function, "999"]);
            }
            Ok(()) => assert!(
                is_release(function) || OPTIONAL.contains(&function),
                "call {nth}, {function}, failed unnoticed"
            ),
        }
        let left = (standin.take_violations(), standin.live(), log.gate_timeouts());
        assert_eq!(left, (vec![], vec![], 0), "call {nth}, {function}");
        // SAFETY: it takes nothing.
        assert_eq!(unsafe { standin.api.hipGetLastError() }, 0, "call {nth}, {function}, left its error to the host");
        failed.insert(function.to_owned());
    }
    failed
}

#[test]
fn any_failing_call_is_an_error_that_names_it_and_leaks_nothing() {
    let code = Code::object(need!(rig::object()));
    for version in VERSIONS {
        let standin = StandIn::new(&[("VERSION", version)]);
        let failed = fail_each_call(&standin, &code);
        // All that hip-sys binds, less the version, the two for errors, and the two that select a device.
        assert_eq!(failed.len(), 36, "{failed:?}");
    }
}

#[test]
fn nothing_is_launched_on_a_device_that_cannot_be_selected() {
    let (code, standin) = (Code::object(need!(rig::object())), StandIn::new(&[("DEVICES", "2")]));
    let ctx = open(&standin, 1).unwrap();
    let kernel = rig::load(&ctx, &code, "quick").unwrap();
    for function in ["hipGetDevice", "hipSetDevice"] {
        standin.set("FAIL", &format!("{function}:1:999"));
        assert_mentions(rig::launch(&ctx, &kernel).unwrap_err(), &[function]);
    }
    assert_eq!(standin.take_log().launches("quick").len(), 0);
}

#[test]
fn the_runtimes_code_decides_the_kind_of_error() {
    let rig = need!(Rig::new(&[]));
    for (code, name) in [(700, "hipErrorIllegalAddress"), (719, "hipErrorLaunchFailure")] {
        rig.standin.set("FAIL", &format!("hipEventSynchronize:1:{code}"));
        let error = time_loop(&rig.ctx, 1, || rig.launch()).unwrap_err();
        assert!(matches!(&error, Error::Fault(message) if message.contains(name)), "{error:?}");
    }
    rig.standin.set("FAIL", "hipMalloc:1:2");
    assert!(matches!(Buffer::new(&rig.ctx, &"f32:4".parse().unwrap()), Err(Error::OutOfMemory(_))));
}

#[test]
fn a_runtime_that_cannot_tell_its_version_says_so() {
    let standin = StandIn::new(&[("FAIL", "hipRuntimeGetVersion:1:999")]);
    assert_mentions(open(&standin, 0).unwrap_err(), &["hipRuntimeGetVersion", "999"]);
}

#[test]
fn a_handle_is_released_even_if_its_device_cannot_be_selected() {
    let standin = StandIn::new(&[("DEVICES", "2")]);
    let ctx = open(&standin, 1).unwrap();
    let before = standin.live();
    for function in ["hipGetDevice", "hipSetDevice"] {
        let buffer = Buffer::new(&ctx, &"f32:4".parse().unwrap()).unwrap();
        standin.set("FAIL", &format!("{function}:1:999"));
        drop(buffer);
        assert!(standin.take_log().0.iter().any(|call| call.injected), "{function} was not called");
        assert_eq!(standin.live(), before);
    }
}
