//! What a lookup costs.

use crate::{medians, seconds, verdict};
use anyhow::Result;
use hiptime::*;
use std::hint::black_box;

pub fn lookup() -> Result<()> {
    const CALLS: u32 = 100_000;
    let (folder, mut options) = (tempfile::tempdir()?, TuneOptions::default());
    let space =
        SearchSpace::default().param("m", 1)?.param("n", 1)?.axis("BLOCK", [1, 2])?.restrict("BLOCK <= n")?.source("");
    options.options.worker = vec![env!("CARGO_BIN_EXE_hiptime").into()];
    (options.sweep, options.store) = (Sweep::default().parse_axis("n=1..1024*4")?, Some(folder.path().join("s.db")));
    let report =
        tune_space(Device::Cpu, &space, |_| Program::op(&"copy".parse()?, ["f32:4".parse::<Shape>()?]), &options)?;
    let winners = Store::open(folder.path().join("s.db"))?.winners(&space, &report.device)?;
    let mut sizes = 1000..;
    let look_up = |n: i64| {
        winners.lookup(&[("m".into(), 64.into()), ("n".into(), n.into())].into()).map(|found| drop(black_box(found)))
    };
    let [repeated, new] = medians(
        5,
        [&mut || seconds(|| Ok((0..CALLS).try_for_each(|_| look_up(900))?)), &mut || {
            seconds(|| Ok(sizes.by_ref().take(CALLS as usize).try_for_each(look_up)?))
        }],
    )?
    .map(|seconds| seconds * 1e6 / f64::from(CALLS));
    verdict("a repeated lookup", format!("{repeated:.2} µs, and a new one {new:.1} µs"), "5 µs", repeated <= 5.0);
    Ok(())
}
