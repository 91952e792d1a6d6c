//! What tracing costs an application.

use crate::{medians, output, peak_growth, seconds, verdict};
use anyhow::Result;
use std::process::Command;

const LAUNCHES: f64 = 1e6;

pub fn trace() -> Result<()> {
    let (folder, source) =
        (tempfile::tempdir()?, concat!(env!("CARGO_MANIFEST_DIR"), "/tests/applications/application.hip"));
    std::fs::copy(hiptime_standin::library(), folder.path().join("libamdhip64.so.6"))?;
    let command = |words: &str| {
        let mut command = Command::new(words.split(' ').next().unwrap_or_default());
        command.args(words.split(' ').skip(1)).current_dir(&folder).env("HIPTIME_STANDIN_QUIET", "1");
        command
    };
    output(command("hipcc --offload-arch=gfx90a -O2 -w -fPIC -o app.o -c").arg(source))?;
    output(&mut command("c++ app.o -o app -pthread -L. -l:libamdhip64.so.6 -Wl,-rpath,$ORIGIN"))?;
    let traced = |launches: f64| Ok(hiptime::trace(command(&format!("./app many={launches}")), &Default::default())?);
    let [alone, traced_seconds] = medians(
        5,
        [&mut || seconds(|| output(&mut command(&format!("./app many={LAUNCHES}")))), &mut || {
            seconds(|| traced(LAUNCHES))
        }],
    )?;
    let added_us = 1e6 * (traced_seconds - alone) / LAUNCHES;
    verdict("a traced launch", format!("+{added_us:.2} µs, {:.2}×", traced_seconds / alone), "+2 µs", added_us <= 2.0);
    let ((few, _), (many, _)) = (peak_growth(|| traced(LAUNCHES / 10.0))?, peak_growth(|| traced(LAUNCHES))?);
    verdict(
        "the peak memory of tracing 10⁵ and 10⁶ launches",
        format!("{:.1} and {:.1} MB", few / 1e6, many / 1e6),
        "the same",
        many < few + 8e6,
    );
    Ok(())
}
