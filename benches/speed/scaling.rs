//! How time and memory grow.

use crate::{code_object, medians, peak_growth, seconds, verdict};
use anyhow::Result;
use hiptime::*;

pub fn fuzzing() -> Result<()> {
    let (ctx, mut settings) = (Context::open(Device::Cpu)?, FuzzOptions::default());
    (settings.ops, settings.cases, settings.max_elements) = (vec!["square".parse()?], 1000, 1 << 20);
    settings.options.max_time = std::time::Duration::from_micros(1);
    let (peak, report) = peak_growth(|| Ok(fuzz(&ctx, &settings)?))?;
    let mut largest = 0;
    for result in &report.results {
        let input: BufferSpec = result.params["command"].to_string().split(' ').nth(3).unwrap_or_default().parse()?;
        // A case is an input and an output in each of two types.
        largest = largest.max(2 * (input.shape().storage_bytes() + 4 * input.shape().elements()));
    }
    let ratio = peak / largest as f64;
    verdict(
        "fuzzing 1,000 cases",
        format!("a peak of {:.0} MB, {ratio:.2}× its largest case", peak / 1e6),
        "that case's, within 10%",
        ratio <= 1.1,
    );
    Ok(())
}

/// All that a point costs but its samples' device time, with a kernel in a worker process.
pub fn sweep() -> Result<()> {
    let mut options = Options::default();
    (options.runs, options.worker) = (Some(1), vec![env!("CARGO_BIN_EXE_hiptime").into()]);
    let code = Code::file(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/saxpy.hip"))?;
    let run = |points: i64, options: &Options, passes: Option<u32>| {
        let suite = Suite::default().sweep("saxpy", Sweep::default().axis("n", 1000..1000 + points)?, |point| {
            let n = &point["n"];
            let arguments = ["f32=2".into(), format!("f32:{n}"), format!("f32:{n}"), format!("u32={n}")];
            let arguments = arguments.iter().map(|text| text.parse()).collect::<hiptime::Result<Vec<Argument>>>()?;
            Program::kernel(KernelCall::new(code.clone()).args(arguments).grid(&[32]).block(&[256]))
        });
        Ok::<_, anyhow::Error>(suite.processes(passes).report(Device::Cpu, std::slice::from_ref(options))?)
    };
    run(1, &options, None)?;
    let mut auto = options.clone();
    (auto.runs, auto.max_time) = (None, std::time::Duration::from_millis(2));
    for (how, options, passes) in
        [("-n 1", &options, None), ("-n 1 in six passes", &options, Some(6)), ("auto for 2 ms", &auto, None)]
    {
        let (peak, report) = peak_growth(|| run(1000, options, passes))?;
        let added_ms = (report.wall_ms - report.results.iter().map(|result| result.device_ms).sum::<f64>()) / 1e3;
        let figure = format!("{added_ms:.2} ms a point besides its device time, and {:.1} kB", peak / 1e6);
        verdict(&format!("a sweep of 1,000 points, by {how}"), figure, "5 ms", added_ms <= 5.0);
    }
    Ok(())
}

fn growth(what: &str, mut small: impl FnMut() -> Result<()>, mut large: impl FnMut() -> Result<()>) -> Result<()> {
    let [small, large] = medians(5, [&mut || seconds(&mut small), &mut || seconds(&mut large)])?;
    let figure = format!("{:.1} ms at 1,000 and {:.1} ms at 10,000, {:.1}×", small * 1e3, large * 1e3, large / small);
    verdict(what, figure, "linear: under 15×", large / small < 15.0);
    Ok(())
}

pub fn linear() -> Result<()> {
    let object = |count| {
        code_object(
            &(0..count).map(|index| format!("__global__ void k{index}(float *, int) {{}}\n")).collect::<String>(),
        )
        .map(Code::object)
    };
    let (small, large) = (object(1000)?, object(10_000)?);
    growth("inspect", || Ok(inspect(&small).map(drop)?), || Ok(inspect(&large).map(drop)?))?;

    let ctx = Context::open(Device::Cpu)?;
    let load = |steps| {
        let step = |index| format!("[[step]]\nop = 'square'\nargs = ['x{index}']\nout = 'x{}'\n", index + 1);
        let (text, ctx) =
            (format!("[buffers]\nx0 = 'f32:16'\n{}", (0..steps).map(step).collect::<String>()), ctx.clone());
        move || Ok(time_program(&ctx, &ProgramFile::parse(&text, "p.toml")?.program()?, 1).map(drop)?)
    };
    growth("reading, preparing and running a program", load(1000), load(10_000))
}
