//! One candidate's part in a race.

use crate::results::{Failure, Measurement, Method, Status};
use crate::stats::{self, Estimate};
use crate::timing::{Options, RunTotals};

/// So many samples, or so much device time, part two moments. Bursts of delays are mostly shorter.
pub(super) const MOMENT_SAMPLES: usize = 24;
pub(super) const MOMENT_US: f64 = 250_000.0;

/// A candidate that has had its first launch, and whose outputs are right.
#[derive(Clone)]
pub(crate) struct Entrant {
    pub candidate: usize,
    pub first_us: f64,
    /// What it has cost so far.
    pub totals: RunTotals,
}

/// How far a race has come, by all of its samples.
#[derive(Clone, Copy, Default)]
pub(super) struct RaceClock {
    pub samples: usize,
    pub device_us: f64,
}

impl RaceClock {
    pub fn moments_since(self, earlier: RaceClock) -> f64 {
        let by_samples = (self.samples - earlier.samples) as f64 / MOMENT_SAMPLES as f64;
        by_samples.max((self.device_us - earlier.device_us) / MOMENT_US)
    }
}

pub(super) enum State {
    Running,
    /// In a round, on this early time.
    Dropped {
        early_us: f64,
    },
    /// In the finals.
    Beaten,
    Failed(Failure),
}

pub(super) struct CandidateSamples {
    pub candidate: usize,
    pub state: State,
    /// Every sample, from the first launch on.
    pub times_us: Vec<f64>,
    /// The same less the events' cost, so that batches of different sizes compare.
    pub net_us: Vec<f64>,
    /// Those of the latest finals.
    pub finals_us: Vec<f64>,
    /// At how many separate moments it was sampled, and when the last of them began.
    pub moments: u32,
    pub last_moment: RaceClock,
    pub totals: RunTotals,
    pub batch: u64,
}

impl CandidateSamples {
    pub fn new(Entrant { candidate, first_us, totals }: Entrant) -> Self {
        CandidateSamples {
            candidate,
            state: State::Running,
            times_us: vec![first_us],
            net_us: vec![first_us],
            finals_us: Vec::new(),
            moments: 1,
            last_moment: RaceClock::default(),
            totals,
            batch: 1,
        }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running)
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.state, State::Failed(_))
    }

    /// The samples that its time comes from: those of the finals, or else those after its warm-up.
    pub fn counted(&self) -> &[f64] {
        if !self.finals_us.is_empty() {
            &self.finals_us
        } else if self.times_us.len() == 1 {
            &self.times_us
        } else {
            stats::settled(&self.times_us[1..])
        }
    }

    pub fn time_us(&self) -> f64 {
        stats::median(self.counted())
    }

    /// No delay makes a launch faster, so this is the best that can be said of it.
    pub fn least_us(&self) -> f64 {
        self.net_us.iter().copied().fold(f64::INFINITY, f64::min)
    }

    pub fn estimate(&self) -> Estimate {
        stats::estimate(self.counted())
    }

    pub fn measurement(&self, options: &Options) -> Measurement {
        let spent = self.totals.clone().into_measurement(Method::Auto, options);
        if let State::Failed(failure) = &self.state {
            return failure.clone().into_result(spent);
        }
        let Estimate { median, interval } = self.estimate();
        Measurement {
            status: if self.is_running() { Status::Ok } else { Status::Slower },
            time_us: Some(median),
            ci95_us: interval,
            samples_us: self.counted().to_vec(),
            batch: self.batch,
            ..spent
        }
    }
}
