//! Kernels on the cpu back end, beside what they are held to.

use crate::{medians, output, peak_growth, seconds, verdict};
use anyhow::Result;
use hiptime::*;
use rand::{Rng, SeedableRng};
use std::process::Command;

pub fn fill() -> Result<()> {
    const COUNT: usize = 100_000_000;
    let (ctx, shapes) = (Context::open(Device::Cpu)?, [Shape::new(DType::F32, &[COUNT as u64])?]);
    let ours = || Ok(generate_arguments(&ctx, &shapes, 0, Fill::default())?);
    let theirs = || {
        let mut rng = rand::rngs::StdRng::seed_from_u64(0);
        Ok(std::hint::black_box((0..COUNT).map(|_| rng.random::<f32>() * 2.0 - 1.0).collect::<Vec<_>>()))
    };
    let [ours_s, theirs_s] = medians(5, [&mut || seconds(ours), &mut || seconds(theirs)])?;
    let copies = peak_growth(ours)?.0 / (4 * COUNT) as f64;
    let figure = format!(
        "{:.0} ms against {:.0} ms for StdRng, {:.2}×, in {copies:.2}× its memory",
        ours_s * 1e3,
        theirs_s * 1e3,
        ours_s / theirs_s
    );
    verdict("filling 400 MB", figure, "faster, with no second copy", ours_s < theirs_s && copies < 1.1);
    Ok(())
}

pub fn saxpy() -> Result<()> {
    let (ctx, folder) = (Context::open(Device::Cpu)?, tempfile::tempdir()?);
    let (plain, source) =
        (folder.path().join("saxpy"), concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/saxpy.cpp"));
    output(Command::new("c++").args(["-std=c++20", "-O3", "-march=native", "-pthread", source, "-o"]).arg(&plain))?;
    // SAFETY: saxpy stays within the n elements that each buffer has.
    let kernel = unsafe { Kernel::load(&ctx, &Code::source(include_str!("../../examples/saxpy.hip")), None) }?;
    for (n, passes) in [(1u32 << 20, 500), (1 << 25, 20)] {
        let buffers = generate_arguments(&ctx, &vec![Shape::new(DType::F32, &[n.into()])?; 2], 0, Fill::default())?;
        let (config, args) = (
            LaunchConfig::blocks([n / 256], [256]),
            [2f32.into(), Arg::from(&buffers[0]), (&buffers[1]).into(), n.into()],
        );
        let mut ours = || Ok(time_loop(&ctx, passes.into(), || kernel.launch(&ctx, &config, &args))?.as_micros());
        let mut theirs = || {
            Ok(output(
                Command::new(&plain).args([n, passes, ctx.info().compute_units].map(|number| number.to_string())),
            )?
            .parse()?)
        };
        let [ours, theirs] = medians(9, [&mut ours, &mut theirs])?;
        verdict(
            &format!("saxpy of {n}"),
            format!("{ours:.1} µs against {theirs:.1} µs in C++, {:.2}×", ours / theirs),
            "1.5×",
            ours / theirs <= 1.5,
        );
    }
    Ok(())
}

pub fn spin() -> Result<()> {
    let ctx = Context::open(Device::Cpu)?;
    let [micros] =
        medians(21, [&mut || Ok(time_loop(&ctx, 100, || hiptime::spin(&ctx, Time::from_micros(100.0)))?.as_micros())])?;
    verdict("a 100 µs spin, n = 100", format!("{micros:.2} µs"), "within 2%", (micros - 100.0).abs() <= 2.0);
    Ok(())
}

pub fn permuted() -> Result<()> {
    let ctx = Context::open(Device::Cpu)?;
    let add = |shape: &str| Program::op(&"add".parse()?, vec![shape.parse::<Shape>()?; 2]);
    // A fill goes in memory order, so the two have other values at each index.
    let mut settings = CompareOptions::default();
    settings.no_check = true;
    let report = compare_many(&ctx, &add("f32:100x300x50")?, &[add("f32:100x300x50:strides=300x1x30000")?], &settings)?;
    let ratio = report.comparisons[0].ratio;
    verdict("add on permuted inputs", format!("{ratio:.3}× its time on contiguous ones"), "1.2×", ratio <= 1.2);
    Ok(())
}
