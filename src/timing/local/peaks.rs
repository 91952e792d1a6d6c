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

impl Probe {
    fn rate(&self) -> f64 {
        self.work / self.least_us / 1e3
    }
}

/// The best rate, if there is one.
fn best(probes: &[Probe]) -> Option<f64> {
    probes.iter().map(Probe::rate).filter(|rate| rate.is_finite() && *rate > 0.0).reduce(f64::max)
}

fn threads(ctx: &Context) -> u32 {
    if ctx.capabilities().uses_host_cores { 1 } else { 256 }
}

impl LocalSampler<'_> {
    pub fn peaks(&mut self) -> Result<Peaks> {
        let ctx = self.resources.ctx.clone();
        let cache_bytes = last_cache_bytes(&ctx)?;
        // A cache holds only part of its size for one kernel: it is sliced, hashed and shared.
        let mut cache = Vec::new();
        for part in [4, 2] {
            cache.extend(self.bandwidth_probes(cache_bytes / part, true)?);
        }
        let bytes = cache_bytes.saturating_mul(16).min(1 << 30).max(cache_bytes.saturating_mul(4));
        let mut memory = match self.bandwidth_probes(bytes, false) {
            Err(Error::OutOfMemory(_)) => Vec::new(),
            probes => probes?,
        };
        let (mut kinds, mut arithmetic) = (Vec::new(), Vec::new());
        for (source, kind) in [(SOURCE, "vector"), (MATRIX_SOURCE, "matrix")] {
            for dtype in TYPES {
                match kernels::generated(&ctx, source, &format!("peak_{dtype}_{kind}")) {
                    Ok(kernel) => arithmetic.push(self.arithmetic_probe(&kernel)?),
                    // An old compiler may lack this GPU's matrix instructions.
                    Err(Error::Compile(_)) => break,
                    Err(Error::Input(_) | Error::Device(_)) => continue,
                    Err(error) => return Err(error),
                }
                kinds.push((dtype, kind == "matrix"));
            }
        }
        let empty = kernels::generated(&ctx, SOURCE, "peak_empty")?.bind(
            &ctx,
            LaunchConfig::blocks([1], [1]),
            &[0u32.into()],
        )?;
        let mut launch_us = f64::INFINITY;
        for _ in 0..TURNS {
            for probe in cache.iter_mut().chain(&mut memory).chain(&mut arithmetic) {
                probe.least_us = probe.least_us.min(self.least_time(&probe.launch, SAMPLES, 1)?);
            }
            launch_us = launch_us.min(self.least_time(&empty, SAMPLES, 100)?);
        }
        let peak = |((dtype, is_matrix), probe): ((&str, bool), Probe)| {
            Some(ArithmeticPeak { dtype: dtype.into(), is_matrix, gflop_per_s: best(&[probe])? })
        };
        let arithmetic = kinds.into_iter().zip(arithmetic).filter_map(peak).collect();
        Ok(Peaks { memory_gb_per_s: best(&memory), cache_gb_per_s: best(&cache), cache_bytes, launch_us, arithmetic })
    }

    fn bandwidth_probes(&mut self, bytes: u64, repeats: bool) -> Result<Vec<Probe>> {
        let (ctx, tiles) = (self.resources.ctx.clone(), (bytes / TILE_BYTES).max(1));
        let shape = Shape::new(DType::F32, &[tiles * TILE_BYTES / 4])?;
        let data = generate_arguments(&ctx, &[shape], 0, Fill::Random)?.swap_remove(0);
        let mut probe = |name| {
            let kernel = kernels::generated(&ctx, SOURCE, name)?;
            let bind = |passes: u32| {
                let config = LaunchConfig::covering(tiles * u64::from(passes), 1, threads(&ctx));
                kernel.bind(&ctx, config, &[Arg::Buffer(&data), (tiles as u32).into()])
            };
            let most_passes = if repeats { ((1 << 22) / tiles).max(1) as u32 } else { 1 };
            let (launch, passes) = self.lengthened(most_passes, bind)?;
            Ok(Probe { launch, work: (tiles * TILE_BYTES) as f64 * f64::from(passes), least_us: f64::INFINITY })
        };
        ["peak_read", "peak_write", "peak_copy"].into_iter().map(&mut probe).collect()
    }

    fn arithmetic_probe(&mut self, kernel: &Kernel) -> Result<Probe> {
        let ctx = self.resources.ctx.clone();
        let config = LaunchConfig::blocks([BLOCKS_PER_UNIT * ctx.info().compute_units], [threads(&ctx)]);
        let counts = Buffer::from_words(&ctx, &[0, 0])?;
        let (launch, rounds) =
            self.lengthened(1 << 20, |rounds| kernel.bind(&ctx, config, &[Arg::Buffer(&counts), rounds.into()]))?;
        let work = counts.element(&ctx, 0)? as f64 * f64::from(rounds) * config.global[0] as f64;
        Ok(Probe { launch, work, least_us: f64::INFINITY })
    }

    /// A launch with enough repeats to last [`LAUNCH_US`], and their number.
    fn lengthened(&mut self, most: u32, bind: impl Fn(u32) -> Result<Launch>) -> Result<(Launch, u32)> {
        let mut repeats = 1;
        loop {
            let launch = bind(repeats)?;
            let time_us = self.least_time(&launch, 2, 1)?;
            if time_us >= LAUNCH_US || repeats == most {
                return Ok((launch, repeats));
            }
            repeats = ((f64::from(repeats) * (1.5 * LAUNCH_US / time_us).min(16.0)).ceil() as u32).min(most);
        }
    }

    fn least_time(&mut self, launch: &Launch, count: u64, batch: u64) -> Result<f64> {
        let ctx = self.resources.ctx.clone();
        let mut workload = LoadedWorkload::new(Work::Closure(Box::new(|| launch.queue(&ctx))));
        (workload.runs, workload.gating) = (1, Gating::Works);
        let timer = BatchTimer::new(&mut self.resources, &mut workload, false)?;
        Ok(timer.take(&Request::new(Method::Auto, count, batch))?.times_us.into_iter().fold(f64::INFINITY, f64::min))
    }
}
