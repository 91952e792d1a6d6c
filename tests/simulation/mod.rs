//! A seeded, made-up device, for the tests and the benchmarks.

use hiptime::sampling::{Request, Sampler, Samples, compare_with, measure_with};
use hiptime::{Options, Result, Time, Verdict};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

/// How a made-up kernel's launches vary. All but its time are fractions.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    /// The truth: what a launch takes with no noise, spike or ramp.
    pub time_us: f64,
    /// The standard deviation of a launch.
    pub noise: f64,
    /// Between the noise of one launch and of the next.
    pub correlation: f64,
    /// The share of launches that take 1.2 to 3 times as long.
    pub spikes: f64,
    /// By how much the first launch is slow.
    pub ramp: f64,
    /// The launches over which that fades to nothing.
    pub ramp_launches: u32,
}

impl Kernel {
    pub fn steady(time_us: f64) -> Self {
        Kernel { time_us, noise: 0.0, correlation: 0.0, spikes: 0.0, ramp: 0.0, ramp_launches: 1 }
    }

    pub fn noisy(time_us: f64, noise: f64) -> Self {
        Kernel { noise, ..Kernel::steady(time_us) }
    }

    /// Kernels of 100 µs across the range of noise, spikes and correlation, each with a 30% ramp over 5 launches.
    pub fn troubled() -> Vec<Self> {
        let mut kernels = Vec::new();
        for correlation in [0.0, 0.4, 0.8] {
            for noise in [0.01, 0.02, 0.03] {
                let kernel = Kernel { time_us: 100.0, noise, correlation, spikes: 0.0, ramp: 0.3, ramp_launches: 5 };
                kernels.extend([0.02, 0.05].map(|spikes| Kernel { spikes, ..kernel }));
            }
        }
        kernels
    }
}

/// Runs made-up kernels. Each has noise of its own, so interleaving cancels none of it.
pub struct Simulation {
    /// What a pair of events adds to a sample.
    pub event_cost_us: f64,
    kernels: Vec<Kernel>,
    /// For each kernel: its launches so far, and its last noise in standard deviations.
    states: Vec<(u32, f64)>,
    random: StdRng,
}

impl Simulation {
    pub fn new(kernels: impl Into<Vec<Kernel>>, seed: u64) -> Self {
        let (kernels, mut random) = (kernels.into(), StdRng::seed_from_u64(seed));
        let states = kernels.iter().map(|_| (0, normal(&mut random))).collect();
        Simulation { event_cost_us: 0.0, kernels, states, random }
    }

    fn launch(&mut self, candidate: usize) -> f64 {
        let (kernel, (launches, noise)) = (self.kernels[candidate], &mut self.states[candidate]);
        *noise = kernel.correlation * *noise + (1.0 - kernel.correlation.powi(2)).sqrt() * normal(&mut self.random);
        let ramp = kernel.ramp * (1.0 - f64::from(*launches) / f64::from(kernel.ramp_launches)).max(0.0);
        let spike = if self.random.random_bool(kernel.spikes) { self.random.random_range(1.2..3.0) } else { 1.0 };
        *launches += 1;
        kernel.time_us * (1.0 + kernel.noise * *noise).max(0.0) * (1.0 + ramp) * spike
    }
}

impl Sampler for Simulation {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let untimed_us = if request.warm_up { self.launch(candidate) } else { 0.0 };
        let times_us = (0..request.count).map(|_| {
            let runs_us: f64 = (0..request.batch).map(|_| self.launch(candidate)).sum();
            (runs_us + self.event_cost_us) / request.batch as f64
        });
        let mut samples = Samples::new(times_us.collect(), request.batch);
        samples.launches += u64::from(request.warm_up);
        samples.device_us += untimed_us;
        Ok(samples)
    }

    fn event_cost(&mut self) -> Result<Time> {
        Ok(Time::from_micros(self.event_cost_us))
    }
}

/// By the Box-Muller transform.
fn normal(random: &mut StdRng) -> f64 {
    (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt() * (std::f64::consts::TAU * random.random::<f64>()).cos()
}

/// The share of `seeds` runs of `auto` whose interval holds the kernel's true time.
pub fn coverage(kernel: Kernel, seeds: u64) -> Result<f64> {
    share(seeds, |seed| {
        let measurement = measure_with(&mut Simulation::new([kernel], seed), 0, &Options::default())?;
        Ok(measurement.ci95_us.is_some_and(|[low, high]| (low..=high).contains(&kernel.time_us)))
    })
}

/// How often, over `seeds` seeds, a kernel against one `factor` times as slow gets one of `verdicts`.
pub fn verdict_share(old: Kernel, factor: f64, verdicts: &[Verdict], seeds: u64) -> Result<f64> {
    let new = Kernel { time_us: factor * old.time_us, ..old };
    share(seeds, |seed| {
        let (_, _, comparison) = compare_with(&mut Simulation::new([old, new], seed), 0, 1, &seeded(seed))?;
        Ok(verdicts.contains(&comparison.verdict))
    })
}

/// The share of the seeds below `seeds` for which `holds` does.
pub fn share(seeds: u64, holds: impl FnMut(u64) -> Result<bool>) -> Result<f64> {
    let outcomes = (0..seeds).map(holds).collect::<Result<Vec<_>>>()?;
    Ok(outcomes.iter().filter(|&&held| held).count() as f64 / seeds as f64)
}

/// The default options, but for the seed.
pub fn seeded(seed: u64) -> Options {
    let mut options = Options::default();
    options.seed = seed;
    options
}
