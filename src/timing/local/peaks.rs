//! Measures the device's peaks with the kernels of kernels/peaks.h.

use super::LocalSampler;
use super::batch_timer::BatchTimer;
use super::cold::last_cache_bytes;
use super::workload::{Gating, LoadedWorkload, Work};
use crate::device::{Arg, Buffer, Context, Kernel, Launch, LaunchConfig};
use crate::error::{Error, Result};
use crate::kernels;
use crate::results::{ArithmeticPeak, Method, Peaks};
use crate::tensor::{DType, Fill, Shape};
use crate::timing::Request;
use crate::workload::generate_arguments;

const SOURCE: &str = "#include \"peaks.h\"\n";
const MATRIX_SOURCE: &str = "#include \"peaks_matrix.h\"\n";
const TYPES: [&str; 7] = ["f64", "f32", "tf32", "f16", "bf16", "f8", "i8"];

/// As in the kernels.
const TILE_BYTES: u64 = 16384;
/// Long enough to hide the launch and the last blocks, and too short to heat the device.
const LAUNCH_US: f64 = 1500.0;
const BLOCKS_PER_UNIT: u32 = 8;
const SAMPLES: u64 = 5;
/// All are timed in turn so many times, so that a slow moment or a clock that is still rising sets no peak.
const TURNS: usize = 3;

struct Probe {
    launch: Launch,
    /// Its bytes or its operations.
    work: f64,
    least_us: f64,
}

struct ArithmeticProbe {
    dtype: &'static str,
    is_matrix: bool,
    probe: Probe,
}

impl ArithmeticProbe {
    fn into_peak(self) -> Option<ArithmeticPeak> {
        let gflop_per_s = best_rate(&[self.probe])?;
        Some(ArithmeticPeak { dtype: self.dtype.into(), is_matrix: self.is_matrix, gflop_per_s })
    }
}

/// What a bandwidth probe measures.
#[derive(Clone, Copy)]
enum Level {
    /// It may pass over its data many times.
    Cache,
    /// It passes over its data once.
    Memory,
}

/// A launch, and how many times it repeats its work.
struct RepeatingLaunch {
    launch: Launch,
    repeats: u32,
}

impl Probe {
    fn new(launch: Launch, work: f64) -> Self {
        Probe { launch, work, least_us: f64::INFINITY }
    }

    fn rate(&self) -> f64 {
        self.work / self.least_us / 1e3
    }
}

fn best_rate(probes: &[Probe]) -> Option<f64> {
    probes.iter().map(Probe::rate).filter(|rate| rate.is_finite() && *rate > 0.0).reduce(f64::max)
}

fn threads(ctx: &Context) -> u32 {
    if ctx.capabilities().uses_host_cores { 1 } else { 256 }
}

impl LocalSampler<'_> {
    pub fn peaks(&mut self) -> Result<Peaks> {
        let ctx = self.resources.ctx.clone();
        let cache_bytes = last_cache_bytes(&ctx)?;
        let mut cache = self.cache_probes(cache_bytes)?;
        let mut memory = self.memory_probes(cache_bytes)?;
        let mut arithmetic = self.arithmetic_probes()?;
        let one_thread = LaunchConfig::blocks([1], [1]);
        let empty = kernels::generated(&ctx, SOURCE, "peak_empty")?.bind(&ctx, one_thread, &[0u32.into()])?;

        let mut launch_us = f64::INFINITY;
        for _ in 0..TURNS {
            let arithmetic_probes = arithmetic.iter_mut().map(|arithmetic| &mut arithmetic.probe);
            for probe in cache.iter_mut().chain(&mut memory).chain(arithmetic_probes) {
                probe.least_us = probe.least_us.min(self.least_time(&probe.launch, SAMPLES, 1)?);
            }
            launch_us = launch_us.min(self.least_time(&empty, SAMPLES, 100)?);
        }
        Ok(Peaks {
            memory_gb_per_s: best_rate(&memory),
            cache_gb_per_s: best_rate(&cache),
            cache_bytes,
            launch_us,
            arithmetic: arithmetic.into_iter().filter_map(ArithmeticProbe::into_peak).collect(),
        })
    }

    fn cache_probes(&mut self, cache_bytes: u64) -> Result<Vec<Probe>> {
        // A cache holds only part of its size for one kernel: it is sliced, hashed and shared.
        let mut probes = self.bandwidth_probes(cache_bytes / 4, Level::Cache)?;
        probes.extend(self.bandwidth_probes(cache_bytes / 2, Level::Cache)?);
        Ok(probes)
    }

    /// There are none if the device has no room for their data.
    fn memory_probes(&mut self, cache_bytes: u64) -> Result<Vec<Probe>> {
        let bytes = cache_bytes.saturating_mul(16).min(1 << 30).max(cache_bytes.saturating_mul(4));
        match self.bandwidth_probes(bytes, Level::Memory) {
            Err(Error::OutOfMemory(_)) => Ok(Vec::new()),
            probes => probes,
        }
    }

    fn bandwidth_probes(&mut self, bytes: u64, level: Level) -> Result<Vec<Probe>> {
        let ctx = self.resources.ctx.clone();
        let tiles = (bytes / TILE_BYTES).max(1);
        let shape = Shape::new(DType::F32, &[tiles * TILE_BYTES / 4])?;
        let data = generate_arguments(&ctx, &[shape], 0, Fill::Random)?.swap_remove(0);
        let most_passes = match level {
            Level::Cache => ((1 << 22) / tiles).max(1) as u32,
            Level::Memory => 1,
        };
        let mut probes = Vec::new();
        for name in ["peak_read", "peak_write", "peak_copy"] {
            let kernel = kernels::generated(&ctx, SOURCE, name)?;
            let bind = |passes: u32| {
                let config = LaunchConfig::covering(tiles * u64::from(passes), 1, threads(&ctx));
                kernel.bind(&ctx, config, &[Arg::Buffer(&data), (tiles as u32).into()])
            };
            let RepeatingLaunch { launch, repeats } = self.lengthened(most_passes, bind)?;
            probes.push(Probe::new(launch, (tiles * TILE_BYTES) as f64 * f64::from(repeats)));
        }
        Ok(probes)
    }

    /// One for each type and kind of instruction that the device has a kernel for.
    fn arithmetic_probes(&mut self) -> Result<Vec<ArithmeticProbe>> {
        let ctx = self.resources.ctx.clone();
        let mut probes = Vec::new();
        for (source, kind) in [(SOURCE, "vector"), (MATRIX_SOURCE, "matrix")] {
            for dtype in TYPES {
                let kernel = match kernels::generated(&ctx, source, &format!("peak_{dtype}_{kind}")) {
                    Ok(kernel) => kernel,
                    // An old compiler may lack this GPU's matrix instructions.
                    Err(Error::Compile(_)) => break,
                    Err(Error::Input(_) | Error::Device(_)) => continue,
                    Err(error) => return Err(error),
                };
                let probe = self.probe_of_kernel(&kernel)?;
                probes.push(ArithmeticProbe { dtype, is_matrix: kind == "matrix", probe });
            }
        }
        Ok(probes)
    }

    /// The kernel itself says how many operations a thread does in one round.
    fn probe_of_kernel(&mut self, kernel: &Kernel) -> Result<Probe> {
        let ctx = self.resources.ctx.clone();
        let config = LaunchConfig::blocks([BLOCKS_PER_UNIT * ctx.info().compute_units], [threads(&ctx)]);
        let counts = Buffer::from_words(&ctx, &[0, 0])?;
        let bind = |rounds: u32| kernel.bind(&ctx, config, &[Arg::Buffer(&counts), rounds.into()]);
        let RepeatingLaunch { launch, repeats } = self.lengthened(1 << 20, bind)?;
        let operations = counts.element(&ctx, 0)? as f64 * f64::from(repeats) * config.global[0] as f64;
        Ok(Probe::new(launch, operations))
    }

    /// A launch with enough repeats to last [`LAUNCH_US`].
    fn lengthened(&mut self, most_repeats: u32, bind: impl Fn(u32) -> Result<Launch>) -> Result<RepeatingLaunch> {
        let mut repeats = 1;
        loop {
            let launch = bind(repeats)?;
            let time_us = self.least_time(&launch, 2, 1)?;
            if time_us >= LAUNCH_US || repeats == most_repeats {
                return Ok(RepeatingLaunch { launch, repeats });
            }
            let growth = (1.5 * LAUNCH_US / time_us).min(16.0);
            repeats = ((f64::from(repeats) * growth).ceil() as u32).min(most_repeats);
        }
    }

    fn least_time(&mut self, launch: &Launch, count: u64, batch: u64) -> Result<f64> {
        let ctx = self.resources.ctx.clone();
        let mut workload = LoadedWorkload::new(Work::Closure(Box::new(|| launch.queue(&ctx))));
        workload.runs = 1;
        workload.gating = Gating::Works;
        let timer = BatchTimer::new(&mut self.resources, &mut workload, false)?;
        let samples = timer.take(&Request::new(Method::Auto, count, batch))?;
        Ok(samples.times_us.into_iter().fold(f64::INFINITY, f64::min))
    }
}
