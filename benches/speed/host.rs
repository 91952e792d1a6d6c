//! What hiptime adds on the host. The stand-in runtime's calls cost next to nothing, so the difference shows.

use crate::{code_object, medians, seconds, verdict};
use anyhow::Result;
use hiptime::timers::{Clock, Timers};
use hiptime::*;
use std::ptr::null_mut;

const CALLS: u64 = 200_000;

fn stand_in() -> Result<(Context, hip_sys::Hip)> {
    // SAFETY: no other thread reads the environment, and the stand-in is a HIP runtime.
    unsafe {
        std::env::set_var("HIPTIME_STANDIN_QUIET", "1");
        Ok((
            Context::open_with_library(Device::Hip(0), hiptime_standin::library())?,
            hip_sys::Hip::new(hiptime_standin::library())?,
        ))
    }
}

fn nanos_each(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    Ok(seconds(work)? * 1e9 / CALLS as f64)
}

pub fn launch() -> Result<()> {
    let ((ctx, hip), object) =
        (stand_in()?, code_object("extern \"C\" __global__ void k(float, float *, float *, unsigned) {}")?);
    let buffers = generate_arguments(&ctx, &["f32:256".parse()?, "f32:256".parse()?], 0, Fill::Zeros)?;
    let (config, args) = (
        LaunchConfig::blocks([4096], [256]),
        [2f32.into(), Arg::from(&buffers[0]), (&buffers[1]).into(), 256u32.into()],
    );
    let (mut module, mut function, stream) = (null_mut(), null_mut(), ctx.raw_stream().cast());
    let (block, size) = ([2f32.to_bits().into(), buffers[0].address(), buffers[1].address(), 256], 28usize);
    let mut extra = [1, block.as_ptr() as usize, 2, &raw const size as usize, 3];
    // SAFETY: the kernel does nothing, and the bare calls pass live handles.
    let [bare, ours] = unsafe {
        let kernel = Kernel::load(&ctx, &Code::object(object.clone()), None)?;
        anyhow::ensure!(
            hip.hipModuleLoadData(&mut module, object.as_ptr().cast())
                + hip.hipModuleGetFunction(&mut function, module, c"k".as_ptr())
                == 0
        );
        let mut launch = || {
            hip.hipModuleLaunchKernel(function, 4096, 1, 1, 256, 1, 1, 0, stream, null_mut(), extra.as_mut_ptr().cast())
        };
        let mut bare =
            || nanos_each(|| (0..CALLS).all(|_| launch() == 0).then_some(()).ok_or(anyhow::anyhow!("a launch failed")));
        medians(
            15,
            [&mut bare, &mut || {
                nanos_each(|| Ok(time_loop(&ctx, CALLS, || kernel.launch(&ctx, &config, &args)).map(drop)?))
            }],
        )?
    };
    verdict(
        "a launch in time_loop",
        format!("{ours:.1} ns against {bare:.1} ns bare, {:+.1} ns", ours - bare),
        "+50 ns",
        ours - bare <= 50.0,
    );
    Ok(())
}

pub fn timers() -> Result<()> {
    let (ctx, hip) = stand_in()?;
    let (timer, stream) = (Timers::new(&ctx)?.timer("t", Clock::Device)?, ctx.raw_stream().cast());
    timer.pre_alloc(CALLS as usize)?;
    let mut events = vec![null_mut(); 2 * CALLS as usize];
    // SAFETY: the calls pass live handles.
    anyhow::ensure!(events.iter_mut().all(|event| unsafe { hip.hipEventCreateWithFlags(event, 0) } == 0));
    // SAFETY: as above.
    let record_all = || events.iter().all(|&event| unsafe { hip.hipEventRecord(event, stream) } == 0);
    let mut bare = || nanos_each(|| record_all().then_some(()).ok_or(anyhow::anyhow!("a record failed")));
    let mut ours = || {
        timer.reset();
        nanos_each(|| Ok((0..CALLS).try_for_each(|_| timer.start().and_then(|()| timer.stop()))?))
    };
    let [bare, ours] = medians(15, [&mut bare, &mut ours])?;
    verdict(
        "a timer's start and stop",
        format!("{ours:.1} ns against {bare:.1} ns for two records, {:+.1} ns", ours - bare),
        "+100 ns",
        ours - bare <= 100.0,
    );
    Ok(())
}

pub fn isolation() -> Result<()> {
    let mut options = Options::default();
    options.worker = vec![env!("CARGO_BIN_EXE_hiptime").into()];
    let source = "__global__ void k() { for (const long start = wall_clock64(); wall_clock64() - start < 10000;) {} }";
    // SAFETY: the kernel touches no memory.
    let program =
        unsafe { Program::kernel(KernelCall::new(Code::source(source)).entry("k").grid(&[1]).block(&[1]))?.trust() };
    let here = || Ok(measure(&Context::open(Device::Cpu)?, &program, &options)?.time_us.unwrap_or_default());
    let apart = || Ok(measure(Device::Cpu, &program, &options)?.time_us.unwrap_or_default());
    let [wall_here, wall_apart, here, apart] =
        medians(21, [&mut || seconds(here), &mut || seconds(apart), &mut { here }, &mut { apart }])?;
    let added = (wall_apart - wall_here) * 1e3;
    verdict("a worker's wall time", format!("{added:+.1} ms on {:.1} ms", wall_here * 1e3), "+20 ms", added <= 20.0);
    verdict(
        "a worker's figure",
        format!("{apart:.2} µs against {here:.2} µs, {:.4}×", apart / here),
        "the same, within 0.5%",
        (apart / here - 1.0).abs() <= 0.005,
    );
    Ok(())
}
