//! hiptime's own costs, each as a ratio in one run: `cargo bench --bench speed -- [SECTION...]`.

mod checking;
mod host;
mod kernels;
mod scaling;
mod tracing;
mod tuning;

use anyhow::Result;
use std::time::Instant;

type Section = fn() -> Result<()>;

const SECTIONS: [(&str, Section); 14] = [
    ("launch", host::launch),
    ("timers", host::timers),
    ("isolation", host::isolation),
    ("trace", tracing::trace),
    ("fill", kernels::fill),
    ("saxpy", kernels::saxpy),
    ("spin", kernels::spin),
    ("permuted", kernels::permuted),
    ("fuzz", scaling::fuzzing),
    ("sweep", scaling::sweep),
    ("linear", scaling::linear),
    ("strict", checking::strict),
    ("many", checking::many),
    ("lookup", tuning::lookup),
];

fn main() -> Result<()> {
    // Cargo adds `--bench`.
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    SECTIONS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
        .try_for_each(|(_, section)| section())
}

/// Runs the sides in turn, and gives the median of each, so that a noisy moment falls on all alike.
fn medians<const N: usize>(rounds: usize, mut sides: [&mut dyn FnMut() -> Result<f64>; N]) -> Result<[f64; N]> {
    let mut all = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (side, figures) in sides.iter_mut().zip(&mut all) {
            figures.push(side()?);
        }
    }
    Ok(all.map(|mut figures| {
        figures.sort_by(f64::total_cmp);
        figures[figures.len() / 2]
    }))
}

fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let began = Instant::now();
    work().map(|_kept| began.elapsed().as_secs_f64())
}

fn verdict(what: &str, figure: String, target: &str, met: bool) {
    println!("{what}: {figure} (target: {target}; {})", if met { "met" } else { "MISSED" });
}

/// Runs a program to its end, and gives what it printed.
fn output(command: &mut std::process::Command) -> Result<String> {
    let output = command.output()?;
    anyhow::ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// A code object for gfx90a, by hipcc.
fn code_object(source: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("k.hip"), format!("#include <hip/hip_runtime.h>\n{source}"))?;
    let flags = "--genco --no-gpu-bundle-output --offload-arch=gfx90a k.hip -o k.co";
    output(std::process::Command::new("hipcc").args(flags.split(' ')).current_dir(&folder))?;
    Ok(std::fs::read(folder.path().join("k.co"))?)
}

/// The peak of this process's resident memory while `work` runs, over what it was before.
fn peak_growth<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let peak = || -> Result<f64> {
        let status = std::fs::read_to_string("/proc/self/status")?;
        let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default();
        Ok(kib.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0)
    };
    std::fs::write("/proc/self/clear_refs", "5")?;
    let (before, result) = (peak()?, work()?);
    Ok((peak()? - before, result))
}
