//! Each version's description of a GPU, and several GPUs in one process.

use crate::rig::{self, Rig, assert_micros, by};
use crate::rocm::{assert_mentions, need, open};
use hiptime::{Arg, Buffer, Code, Error, Event, LaunchConfig, Method, Program, Shape, measure, time_loop};
use hiptime_standin::StandIn;

fn current_device(standin: &StandIn) -> i32 {
    let mut device = -1;
    // SAFETY: it writes one int.
    assert_eq!(unsafe { standin.api.hipGetDevice(&mut device) }, 0);
    device
}

#[test]
fn each_version_describes_the_device() {
    for (version, runtime, clock_khz) in
        [("5", "HIP 5.2.21153", None), ("6", "HIP 6.3.42134", Some(25_000)), ("7", "HIP 7.1.0", Some(25_000))]
    {
        let standin = StandIn::new(&[("VERSION", version)]);
        let info = open(&standin, 0).unwrap().info().clone();
        assert_eq!((info.runtime.as_str(), info.wall_clock_khz), (runtime, clock_khz));
        assert_eq!([info.backend, info.name, info.arch], ["hip", "Stand-in 0", "gfx90a"]);
        assert_eq!(info.target, "gfx90a:sramecc+:xnack-");
        assert_eq!([info.compute_units, info.wave_size, info.max_block, info.max_shared_bytes], [104, 64, 1024, 65536]);
        assert_eq!((info.memory_bytes, info.peak_gb_per_s), (16 << 30, Some(1638.4)));
        assert_eq!((info.pci.as_deref(), info.library.as_deref()), (Some("0000:C1:00.0"), Some(standin.path())));
    }
}

#[test]
fn the_last_cache_is_the_infinity_cache_where_there_is_one() {
    for (arch, mib) in [("gfx90a", 8), ("gfx942:sramecc+:xnack-", 256), ("gfx1030", 128), ("gfx1201", 64)] {
        let standin = StandIn::new(&[("ARCH", arch)]);
        assert_eq!(open(&standin, 0).unwrap().info().last_cache_bytes, mib << 20, "{arch}");
    }
}

#[test]
fn a_runtime_older_than_5_is_refused() {
    assert_mentions(open(&StandIn::new(&[("VERSION", "4")]), 0).unwrap_err(), &["is HIP 4", "5 or later"]);
}

#[test]
fn the_threads_device_is_put_back_and_a_closure_sees_the_contexts() {
    let (code, standin) = (Code::object(need!(rig::object())), StandIn::new(&[("DEVICES", "3")]));
    // SAFETY: it takes a number.
    unsafe { standin.api.hipSetDevice(1) };
    let ctx = open(&standin, 2).unwrap();
    let kernel = rig::load(&ctx, &code, "quick").unwrap();
    let call = || {
        assert_eq!(current_device(&standin), 2);
        rig::launch(&ctx, &kernel)
    };
    assert_micros(time_loop(&ctx, 3, call).unwrap().as_micros(), 10.0);
    assert_eq!(current_device(&standin), 1);
    assert!(time_loop(&ctx, 3, || Err(Error::call("no"))).is_err());
    assert_eq!(current_device(&standin), 1);

    let program = Program::op(&"copy".parse().unwrap(), ["f32:4096".parse::<Shape>().unwrap()]).unwrap();
    for &method in Method::ALL {
        measure(&ctx, &program, &by(method)).unwrap();
        assert_eq!(current_device(&standin), 1, "{method}");
    }
    drop((kernel, ctx));
    assert_eq!(current_device(&standin), 1);
}

#[test]
fn a_context_serves_any_thread() {
    let (code, standin) = (Code::object(need!(rig::object())), StandIn::new(&[("DEVICES", "2")]));
    let ctx = open(&standin, 1).unwrap();
    let kernel = rig::load(&ctx, &code, "quick").unwrap();
    let time = std::thread::spawn(move || time_loop(&ctx, 3, || rig::launch(&ctx, &kernel))).join().unwrap();
    assert_micros(time.unwrap().as_micros(), 10.0);
}

#[test]
fn what_belongs_to_another_device_or_runtime_is_refused() {
    let (rig, other_runtime) = (need!(Rig::new(&[("DEVICES", "2")])), StandIn::new(&[]));
    let (kernel, event, config) = (rig.kernel("weigh"), Event::new(&rig.ctx).unwrap(), LaunchConfig::blocks([1], [64]));
    for other in [open(&rig.standin, 1).unwrap(), open(&other_runtime, 0).unwrap()] {
        let buffer = Buffer::new(&other, &"f32:64".parse().unwrap()).unwrap();
        let outcomes = [
            kernel.launch(&rig.ctx, &config, &[&buffer]),
            kernel.launch(&other, &config, &[Arg::Null]),
            buffer.to_bytes(&rig.ctx).map(drop),
            event.record(&other),
        ];
        for outcome in outcomes {
            assert_mentions(outcome.unwrap_err(), &["belongs to another device"]);
        }
    }
}

#[test]
fn two_contexts_on_one_device_share_buffers() {
    let standin = StandIn::new(&[]);
    let (first, second) = (open(&standin, 0).unwrap(), open(&standin, 0).unwrap());
    let buffer = Buffer::from_bytes(&first, &"u8:2".parse().unwrap(), &[7, 8]).unwrap();
    assert_eq!(buffer.to_bytes(&second).unwrap(), [7, 8]);
}
