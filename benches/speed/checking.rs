//! What strict checking changes and costs, and how a comparison grows with its candidates.

use crate::{output, seconds, verdict};
use anyhow::{Context as _, Result};
use hiptime::*;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;

const SOURCE: &str = "__global__ void k(float *y, const float *x) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = x[i];
    for (int round = 0; round < ROUNDS; round++) {
        volatile float again = x[i];
        value = fmaxf(value, again);
    }
    y[i] = 2 * value;
}";

pub fn strict() -> Result<()> {
    let mut settings = CompareOptions::default();
    settings.options.worker = vec![env!("CARGO_BIN_EXE_hiptime").into()];
    for (elements, [old_rounds, new_rounds]) in
        [(1 << 12, [16, 8]), (1 << 16, [16, 8]), (1 << 16, [64, 4]), (1 << 22, [2, 0])]
    {
        let program = |rounds: u32| -> Result<Program> {
            let call = KernelCall::new(Code::source(SOURCE).define("ROUNDS", rounds)).global(&[elements]).block(&[256]);
            Ok(Program::kernel(
                call.args([format!("f32:{elements}:out").parse()?, format!("f32:{elements}").parse()?]),
            )?)
        };
        let (old, new) = (program(old_rounds)?, [program(new_rounds)?]);
        let mut run = |is_strict| -> Result<_> {
            settings.strict = is_strict;
            let report = compare_many(Device::Auto, &old, &new, &settings)?;
            let found = report.comparisons.first().context("the honest kernel failed")?;
            let device_ms: f64 = report.results.iter().map(|result| result.device_ms).sum();
            let [old, new] = [0, 1].map(|side| &report.results[side]);
            let own_ms = [old, new]
                .iter()
                .map(|side| side.launches as f64 * side.time_us.unwrap_or_default() / 1e3)
                .sum::<f64>();
            Ok((found.ratio, found.ci95.context("there was one sample")?, device_ms, own_ms))
        };
        let [(plain, [low, high], plain_ms, _), (strict, [strict_low, strict_high], strict_ms, own_ms)] =
            [run(false)?, run(true)?];
        let what = format!("{elements} elements, {new_rounds} rounds against {old_rounds}");
        verdict(
            &format!("{what}: the strict ratio"),
            format!("{strict:.3} ({strict_low:.3} to {strict_high:.3}) against {plain:.3} ({low:.3} to {high:.3})"),
            "the intervals overlap",
            strict_low <= high && low <= strict_high,
        );
        verdict(
            &format!("{what}: its device time"),
            format!(
                "{:.2}× the plain comparison's, and {:.2}× its own timed runs'",
                strict_ms / plain_ms,
                strict_ms / own_ms
            ),
            "3×",
            strict_ms <= 3.0 * plain_ms,
        );
    }
    Ok(())
}

pub fn many() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let program = "[[step]]\nkernel = '0.hip'\nglobal = 16384\nblock = 256\nargs = ['f32:16384:out', 'f32:16384']\ndefines = { ROUNDS = 4 }";
    std::fs::write(folder.path().join("old.toml"), program)?;
    for copy in 0..=100 {
        std::fs::write(folder.path().join(format!("{copy}.hip")), format!("{SOURCE}\n__device__ int copy_{copy};"))?;
    }
    // Gives the report, and the peak memory of its processes, in KiB.
    let compare = |candidates: usize, cache: &str, max_time: &str| -> Result<(Report, f64)> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hiptime"));
        command.current_dir(&folder).env("HIPTIME_CACHE_DIR", folder.path().join(cache));
        command.args(["compare", "old.toml"]).args((1..=candidates).map(|copy| format!("{copy}.hip")));
        command.args(["--check", "--json", "--max-time", max_time]);
        let (done, peak) = (std::sync::atomic::AtomicBool::new(false), std::sync::atomic::AtomicU64::new(0));
        let printed = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    peak.fetch_max(peak_of_descendants(std::process::id(), 2), Relaxed);
                    std::thread::sleep(std::time::Duration::from_millis(200));
                }
            });
            let printed = output(&mut command);
            done.store(true, Relaxed);
            printed
        })?;
        Ok((Report::from_json(&printed)?, peak.into_inner() as f64))
    };

    // With nothing to measure for, a run on an empty cache is its compiles, and one on a full cache all but them.
    let cold = seconds(|| compare(100, "first", "1e-6"))?;
    let compiling = cold - seconds(|| compare(100, "first", "1e-6"))?;
    let (report, peak) = compare(100, "second", "0.1")?;
    let (whole, measuring) =
        (report.wall_ms / 1e3, report.results.iter().map(|result| result.device_ms).sum::<f64>() / 1e3);
    let ratio = whole / (compiling + measuring);
    let figure =
        format!("{whole:.1} s against {compiling:.1} s of compiling and {measuring:.1} s on the device, {ratio:.2}×");
    verdict("100 candidates", figure, "1.3×", ratio <= 1.3);
    let faster = report.comparisons.iter().filter(|found| found.verdict == Verdict::Faster).count();
    verdict("copies of one kernel that are `faster`", format!("{faster} of 100"), "none", faster == 0);
    let (_, few) = compare(20, "third", "0.1")?;
    verdict(
        "their peak memory",
        format!("{:.1} MB, {:.2}× that of 20", peak / 1e3, peak / few),
        "the same, within 20%",
        peak <= 1.2 * few,
    );
    Ok(())
}

/// The sum over the hiptime processes under one, in KiB. The third generation is compilers, which share their parent's
/// name and memory while they start.
fn peak_of_descendants(process: u32, generations: u32) -> u64 {
    if generations == 0 {
        return 0;
    }
    let read = |path: std::path::PathBuf| std::fs::read_to_string(path).unwrap_or_default();
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children: String = threads.map(|thread| read(thread.path().join("children"))).collect();
    let peak = |child: u32| {
        let status = read(format!("/proc/{child}/status").into());
        let field = |name: &str| status.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default().trim();
        let own = field("VmHWM:").trim_end_matches(" kB").parse().unwrap_or(0);
        if field("Name:") == "hiptime" { own + peak_of_descendants(child, generations - 1) } else { 0 }
    };
    children.split_whitespace().filter_map(|child| child.parse().ok()).map(peak).sum()
}
