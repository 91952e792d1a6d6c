//! A seeded, made-up device, for the tests and the benchmarks.

use hiptime::sampling::{Request, Sampler, Samples, compare_with, measure_with, race_with, rank_with};
use hiptime::{Clock, Comparison, Options, Reading, Result, Time, Verdict};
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
    /// The factor on its time once a load has lasted: below 1 if the device ramps up, and above if it throttles.
    pub settled: f64,
}

impl Kernel {
    pub fn steady(time_us: f64) -> Self {
        Kernel { time_us, noise: 0.0, correlation: 0.0, spikes: 0.0, ramp: 0.0, ramp_launches: 1, settled: 1.0 }
    }

    pub fn noisy(time_us: f64, noise: f64) -> Self {
        Kernel { noise, ..Kernel::steady(time_us) }
    }

    /// Kernels of 100 µs across the range of noise, spikes and correlation, each with a 30% ramp over 5 launches.
    pub fn troubled() -> Vec<Self> {
        let mut kernels = Vec::new();
        for correlation in [0.0, 0.4, 0.8] {
            for noise in [0.01, 0.02, 0.03] {
                let kernel = Kernel { correlation, ramp: 0.3, ramp_launches: 5, ..Kernel::noisy(100.0, noise) };
                kernels.extend([0.02, 0.05].map(|spikes| Kernel { spikes, ..kernel }));
            }
        }
        kernels
    }
}

/// The time in which a load closes all but 1/e of the way to its settled time.
const SETTLING_US: f64 = 100_000.0;
/// The step of the dispatch clock, as on a GPU whose counter runs at 100 MHz.
const TICK_US: f64 = 0.01;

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
        let mut samples = Samples::default();
        if request.warm_up {
            (samples.launches, samples.device_us) = (1, self.launch(candidate));
        }
        // Any other request lets the device rest between its samples.
        let lead_in_us = request.sustain.map(|sustain| 1e6 * sustain.as_secs_f64());
        while (samples.times_us.len() as u64) < request.count {
            let loaded_us = lead_in_us.map_or(0.0, |_| samples.device_us);
            let factor = 1.0 + (self.kernels[candidate].settled - 1.0) * (1.0 - (-loaded_us / SETTLING_US).exp());
            let runs_us = Vec::from_iter((0..request.batch).map(|_| factor * self.launch(candidate)));
            let by_events_us = runs_us.iter().sum::<f64>() + self.event_cost_us;
            let in_ticks = |run_us: &f64| (run_us / TICK_US + self.random.random::<f64>()).floor() * TICK_US;
            let span_us =
                if request.clock == Clock::Dispatch { runs_us.iter().map(in_ticks).sum() } else { by_events_us };
            samples.times_us.extend((loaded_us >= lead_in_us.unwrap_or(0.0)).then_some(span_us / request.batch as f64));
            (samples.launches, samples.device_us) =
                (samples.launches + request.batch, samples.device_us + by_events_us);
            samples.history.extend(lead_in_us.map(|_| {
                let mut reading = Reading::default();
                (reading.seconds, reading.time_us) = (samples.device_us / 1e6, by_events_us / request.batch as f64);
                reading
            }));
        }
        samples.clock = request.clock;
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

/// Something else that uses the device in bursts.
#[derive(Clone, Copy, Debug)]
pub struct Bursts {
    /// The share of all launches that are late.
    pub share: f64,
    /// The mean length of a burst, in launches.
    pub launches: f64,
    /// The share of a burst's launches that are late.
    pub density: f64,
    /// A late launch takes from the first to the second longer.
    pub delay_us: [f64; 2],
}

impl Bursts {
    /// A tenth of the launches are 1 to 8 ms late.
    pub fn of(launches: f64) -> Self {
        Bursts { share: 0.1, launches, density: 1.0, delay_us: [1000.0, 8000.0] }
    }
}

/// Any sampler on a device that bursts disturb.
pub struct Disturbed<S> {
    device: S,
    bursts: Bursts,
    in_burst: bool,
    random: StdRng,
}

impl<S> Disturbed<S> {
    pub fn new(device: S, bursts: Bursts, seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(!seed);
        Disturbed { device, bursts, in_burst: random.random_bool(bursts.share / bursts.density), random }
    }

    fn delay_us(&mut self) -> f64 {
        let Bursts { share, launches, density, delay_us: [least, most] } = self.bursts;
        let chance_to_switch = if self.in_burst { 1.0 } else { share / (density - share) } / launches;
        self.in_burst ^= self.random.random_bool(chance_to_switch);
        if self.in_burst && self.random.random_bool(density) { self.random.random_range(least..=most) } else { 0.0 }
    }
}

impl<S: Sampler> Sampler for Disturbed<S> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let mut samples = self.device.sample(candidate, request)?;
        for time_us in &mut samples.times_us {
            let delay_us: f64 = (0..request.batch).map(|_| self.delay_us()).sum();
            *time_us += delay_us / request.batch as f64;
            samples.device_us += delay_us;
        }
        Ok(samples)
    }

    fn event_cost(&mut self) -> Result<Time> {
        self.device.event_cost()
    }
}

/// The share of `seeds` races that do not pick the best of kernels of 1 ms and up, each `step` slower than the last.
pub fn best_lost(candidates: usize, step: f64, bursts: Bursts, seeds: u64) -> Result<f64> {
    share(seeds, |seed| {
        let best = seed as usize % candidates;
        let rank = |candidate: usize| (candidate + candidates - best) % candidates;
        let kernel = |candidate| Kernel::noisy(1000.0 * (1.0 + step * rank(candidate) as f64), 0.005);
        let device = Simulation::new(Vec::from_iter((0..candidates).map(kernel)), seed);
        let report = race_with(&mut Disturbed::new(device, bursts, seed), candidates, &seeded(seed))?;
        Ok(report.best.is_none_or(|winner| winner.name != best.to_string()))
    })
}

/// Compares each kernel after the first with that one.
pub fn ranked(kernels: &[Kernel], seed: u64) -> Result<Vec<Comparison>> {
    Ok(rank_with(&mut Simulation::new(kernels, seed), kernels.len() - 1, &seeded(seed))?.comparisons)
}
