//! When a run with a budget must move on.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The fraction of a budget that goes to trying candidates. The rest is the race's, if there is anyone to race.
const SEARCH_FRACTION: f64 = 0.75;

/// Tried however small the budget, so that there is a choice.
const FEWEST_TRIALS: usize = 2;

pub(super) struct TuningBudget {
    pub began: Instant,
    allowed: Option<Duration>,
    trials: AtomicUsize,
    has_right_one: AtomicBool,
}

impl TuningBudget {
    pub fn start(allowed: Option<Duration>) -> Self {
        TuningBudget { began: Instant::now(), allowed, trials: 0.into(), has_right_one: false.into() }
    }

    pub fn count_trial(&self, is_right: bool) {
        self.has_right_one.fetch_or(is_right, Relaxed);
        self.trials.fetch_add(1, Relaxed);
    }

    pub fn trials(&self) -> usize {
        self.trials.load(Relaxed)
    }

    pub fn ends_search(&self) -> bool {
        if self.trials() < FEWEST_TRIALS {
            return false;
        }
        let fraction = if self.has_right_one.load(Relaxed) { SEARCH_FRACTION } else { 1.0 };
        self.is_past(fraction)
    }

    pub fn is_spent(&self) -> bool {
        self.is_past(1.0)
    }

    fn is_past(&self, fraction: f64) -> bool {
        self.allowed.is_some_and(|allowed| self.began.elapsed().as_secs_f64() > allowed.as_secs_f64() * fraction)
    }
}
