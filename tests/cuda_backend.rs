//! The cuda back end's calls, on a strict stand-in for the driver.

mod common;
mod cuda;

use common::{complaint, hiptime, json, json_with_code};
use cuda::Rig;
use hiptime::{Arg, Code, Context, Device, Error, Kernel, LaunchConfig, time_loop};
use std::ffi::c_void;

const PTX: &str = "// Two kernels.
.version 8.0
.target sm_80
.address_size 64
.visible .entry scale ( .param .u32 count, .param .u64 data ) { ret; }
.visible .entry crash ( ) { ret; }";

fn open(rig: &Rig, index: u32) -> Context {
    unsafe { Context::open_with_library(Device::Cuda(index), &rig.driver) }.unwrap()
}

fn load(ctx: &Context, entry: &str) -> Kernel {
    unsafe { Kernel::load(ctx, &Code::object(PTX), Some(entry)) }.unwrap()
}

fn arguments() -> [Arg<'static>; 2] {
    [1u32.into(), Arg::Null]
}

#[test]
fn every_method_gives_the_kernels_time() {
    let Some(rig) = Rig::new(&[("k.ptx", PTX)]) else { return };
    let report =
        json(&mut rig.run("kernel k.ptx --entry scale --grid 1 --block 32 u32=8 f32:8 --method all --max-time 0.02"));
    let results = report["results"].as_array().unwrap();
    assert_eq!(results.len(), 14);
    for result in results.iter().filter(|result| !result["method"].as_str().unwrap().starts_with("host")) {
        assert!((result["time_us"].as_f64().unwrap() - 10.0).abs() < 0.01, "{result}");
    }
}

#[test]
fn the_dispatch_clock_reads_cupti_or_says_that_it_cannot() {
    let Some(rig) = Rig::new(&[("k.ptx", PTX)]) else { return };
    let words = "kernel k.ptx --entry scale --grid 1 --block 32 u32=8 f32:8 --clock dispatch";
    let result = &json(rig.run(words).env("HIPTIME_CUPTI_LIBRARY", &rig.driver))["results"][0];
    assert_eq!((&result["time_us"], &result["dispatches"]["kernels"][0]["name"]), (&9.0.into(), &"scale".into()));
    assert!(
        complaint(rig.run(words).env("HIPTIME_CUPTI_LIBRARY", "/no/cupti.so"), 2).contains("HIPTIME_CUPTI_LIBRARY")
    );
}

/// The command that times a kernel of 9 µs on the dispatch clock.
fn on_cupti(rig: &Rig) -> assert_cmd::Command {
    let mut command = rig.run("kernel k.ptx --entry scale --grid 1 --block 32 u32=8 f32:8 --clock dispatch");
    command.env("HIPTIME_CUPTI_LIBRARY", &rig.driver);
    command
}

#[test]
fn records_are_right_after_a_profiler_has_changed_cuptis_clock() {
    let Some(rig) = Rig::new(&[("k.ptx", PTX)]) else { return };
    for ticks_per_ns in ["0.5", "1.6", "2.7"] {
        for (late_us, wild_records) in [("0", "0"), ("500", "0"), ("0", "1"), ("0", "40")] {
            let mut command = on_cupti(&rig);
            command.env("STANDIN_TICKS_PER_NS", ticks_per_ns);
            command.env("STANDIN_LATE_SPIN_US", late_us).env("STANDIN_WILD_RECORDS", wild_records);
            let time_us = json(&mut command)["results"][0]["time_us"].as_f64().unwrap();
            assert!((time_us - 9.0).abs() < 0.09, "{time_us} at {ticks_per_ns}, {late_us}, {wild_records}");
        }
    }
}

#[test]
fn records_that_cuptis_clock_does_not_explain_are_refused() {
    let Some(rig) = Rig::new(&[("k.ptx", PTX)]) else { return };
    // Each delay makes the first spin as long by events as by its record.
    for (scale, late_us) in [("1.06", "0"), ("1.6", "0"), ("1.6", "300"), ("2.7", "0"), ("2.7", "850")] {
        let said = complaint(on_cupti(&rig).env("STANDIN_RECORD_SCALE", scale).env("STANDIN_LATE_SPIN_US", late_us), 2);
        assert!(said.contains("that events time at"), "{said}");
    }
    let said = complaint(on_cupti(&rig).env("STANDIN_WILD_RECORDS", "1000000"), 2);
    assert!(said.contains("impossible times"), "{said}");
}

#[test]
fn nvml_is_found_beside_the_driver() {
    let Some(rig) = Rig::new(&[("k.ptx", PTX)]) else { return };
    std::fs::copy(&rig.driver, rig.folder.path("libnvidia-ml.so.1")).unwrap();
    let report = json(&mut rig.run("kernel k.ptx --entry scale --grid 1 --block 32 u32=8 f32:8 --sustain 0.05"));
    assert_eq!(report["results"][0]["history"][0]["clock_mhz"], 1410);
}

#[test]
fn the_threads_context_is_left_as_it_was_and_nothing_leaks() {
    let Some(rig) = Rig::new(&[]) else { return };
    let driver = unsafe { hip_sys::libloading::Library::new(&rig.driver) }.unwrap();
    let current = || unsafe {
        let mut context = std::ptr::null_mut();
        driver.get::<extern "C" fn(&mut *mut c_void) -> u32>(b"cuCtxGetCurrent").unwrap()(&mut context);
        context
    };
    {
        let (first, second) = (open(&rig, 0), open(&rig, 1));
        let kernel = load(&second, "scale");
        let inside_first = || {
            let before = current();
            kernel.launch(&second, &LaunchConfig::blocks([1], [1]), &arguments())?;
            assert!(!before.is_null() && current() == before);
            Ok(())
        };
        time_loop(&first, 2, inside_first).unwrap();
        assert!(matches!(
            kernel.launch(&first, &LaunchConfig::blocks([1], [1]), &arguments()),
            Err(Error::Mismatch(_))
        ));
    }
    assert!(current().is_null());
    assert_eq!(unsafe { driver.get::<extern "C" fn() -> usize>(b"standin_live_objects") }.unwrap()(), 0);
}

#[test]
fn launches_are_held_to_the_gpus_limits() {
    let Some(rig) = Rig::new(&[]) else { return };
    let ctx = open(&rig, 0);
    let (kernel, one) = (load(&ctx, "scale"), LaunchConfig::blocks([1], [1]));
    kernel.launch(&ctx, &one.shared(100 << 10), &arguments()).unwrap();
    for (config, arguments, words) in [
        (LaunchConfig::blocks([1, 65536], [1]), &arguments()[..], "65535"),
        (LaunchConfig::blocks([1], [1, 1, 128]), &arguments(), "1024,1024,64"),
        (one.shared(200 << 10), &arguments(), "too much shared memory"),
        (one, &[1u64.into(), Arg::Null], "argument 0"),
        (one, &[Arg::Null], "takes 2 arguments"),
    ] {
        let said = kernel.launch(&ctx, &config, arguments).unwrap_err().to_string();
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn a_driver_that_does_not_tell_arguments_gets_them_laid_out_as_a_compiler_would() {
    let Some(rig) = Rig::with_driver(12000, &[("k.ptx", PTX)]) else { return };
    let report = json(&mut rig.run("kernel k.ptx --entry scale --grid 1 --block 32 u32=8 null -n 3"));
    assert_eq!(report["device"]["runtime"], "CUDA 12.0");
    assert_eq!(rig.take_launches(), ["scale"; 4]);
}

#[test]
fn a_cubin_loads_only_whole_and_on_its_own_gpu() {
    let Some(rig) = Rig::new(&[("k.hip", "extern \"C\" __global__ void idle(short, double) {}")]) else { return };
    let run = |words: &str| rig.run(&format!("kernel {words} i16=1 f64=1 --grid 1 --block 1 -n 1"));
    json(&mut run("k.hip"));
    let cubin = rig.cached_cubin("idle");
    rig.folder.write("k.cubin", &cubin);
    rig.folder.write("cut.cubin", &cubin[..cubin.len() / 2]);
    rig.folder.write("text.ptx", "hello");
    json(&mut run("k.cubin"));
    assert!(complaint(&mut run("k.cubin --device cuda:1"), 2).contains("-arch=sm_90"));
    assert!(complaint(&mut run("k.cubin null"), 2).contains("takes 2 arguments"));
    assert!(complaint(&mut run("cut.cubin"), 2).contains("damaged"));
    assert!(complaint(&mut run("text.ptx"), 2).contains("a cubin or PTX"));
}

#[test]
fn a_fault_costs_one_candidate_and_its_worker() {
    let space = "[[step]]\nkernel = 'k.hip'\ngrid = 1\nblock = 1\nargs = []\n[tune.space]\nNAME = ['crash', 'fine']";
    let Some(rig) = Rig::new(&[("k.hip", "__global__ void NAME() {}"), ("space.toml", space)]) else { return };
    let report = json_with_code(&mut rig.run("kernel k.hip -D NAME=crash --grid 1 --block 1"), 1);
    assert!(report["results"][0]["error"].as_str().unwrap().contains("CUDA_ERROR_ILLEGAL_ADDRESS"));
    let report = json(&mut rig.run("tune space.toml --max-time 0.05"));
    assert_eq!(report["results"][0]["status"], "fault");
    assert_eq!(report["best"]["params"]["NAME"], "fine");
}

#[test]
fn a_named_driver_is_used_and_listed() {
    let Some(rig) = Rig::new(&[]) else { return };
    let listed = rig.run("devices").assert().success().get_output().stdout.clone();
    assert!(String::from_utf8_lossy(&listed).contains("sm_90"));
    assert!(complaint(&mut rig.run("op sum f32:8 --device cuda:2"), 2).contains("sees 2 GPUs"));
    let old = Rig::with_driver(11080, &[]).unwrap();
    assert!(complaint(&mut old.run("op sum f32:8"), 2).contains("needs 12 or later"));
}

#[test]
fn a_missing_or_foreign_library_is_an_error_and_no_figure() {
    for (library, words) in [("/no/libcuda.so.1", "HIPTIME_CUDA_LIBRARY"), ("libm.so.6", "not a CUDA driver")] {
        let said = complaint(
            hiptime().args(["op", "sum", "f32:8", "--device", "cuda:0"]).env("HIPTIME_CUDA_LIBRARY", library),
            2,
        );
        assert!(said.contains(words), "{said}");
    }
}
