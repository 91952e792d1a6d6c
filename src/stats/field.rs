//! Whom to drop from a race.

use super::order::sorted;
use super::ratio::ratio;
use super::{Estimate, quantile};

/// The share of the overstatements seen that an allowance covers. One freak among thousands does not set it.
const COVERED: f64 = 0.99;

/// The next candidate may be overstated by more than any so far, so the excess that was seen is raised by half.
const MARGIN: f64 = 1.5;

/// A heat may cost this share of the floor for candidates that only a surprise could save.
const INSURANCE_SHARE: f64 = 0.05;

/// Each heat doubles the samples and keeps at most one in this many, so all heats together cost under one floor.
const THINNING: usize = 5;

/// A field of this size is never thinned by rank, only by evidence.
const SMALL_FIELD: usize = 16;

/// What a candidate's first few times promise: their lower quartile, as ramps and spikes only ever add time.
pub(crate) fn promise(times: &[f64]) -> f64 {
    sorted(times).get(times.len().saturating_sub(1) / 4).copied().unwrap_or(0.0)
}

/// By what factor an early time may overstate a candidate's settled time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Allowance {
    /// From what this race has seen.
    pub learned: f64,
    /// Whatever was seen: a first launch may be twice too slow, and the excess fades with more samples.
    pub cautious: f64,
}

impl Allowance {
    /// For the promise of `samples` samples. `seen` has other candidates' promises at that point, each with a time
    /// that the candidate showed later.
    pub fn learn(samples: usize, seen: impl Iterator<Item = (f64, f64)>) -> Self {
        let overstatements: Vec<f64> = seen.map(|(early, later)| ratio(early, later)).collect();
        let learned = 1.0 + MARGIN * (quantile(&overstatements, COVERED) - 1.0).max(0.0);
        Allowance { learned, cautious: learned.max(1.0 + 1.0 / samples as f64) }
    }
}

/// A candidate at the end of a heat.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Runner {
    pub promise_us: f64,
    /// The device time of its part in the next heat.
    pub cost_us: f64,
}

/// What decides who goes on from a heat.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cut {
    /// The time to beat.
    pub pace_us: f64,
    pub allowance: Allowance,
    /// The samples that each runner has had: a power of two.
    pub samples: usize,
    /// How many entered the race.
    pub entrants: usize,
    /// The sum of their first launches.
    pub floor_us: f64,
}

impl Cut {
    /// How many of `runners`, which are sorted by promise, go on.
    pub fn survivors(&self, runners: &[Runner]) -> usize {
        let within = |factor: f64| runners.partition_point(|runner| runner.promise_us <= factor * self.pace_us);
        let mut spent_us = 0.0;
        let affordable = runners.iter().take_while(|runner| {
            spent_us += runner.cost_us;
            spent_us <= INSURANCE_SHARE * self.floor_us
        });
        let insured = within(self.allowance.cautious).min(affordable.count().max(SMALL_FIELD / 2));
        let room = (self.entrants / THINNING.pow(self.samples.ilog2())).max(SMALL_FIELD);
        within(self.allowance.learned).max(insured).min(room)
    }
}

/// Whether `rival` is slower than `leader`: their intervals are apart, and their times by more than half of
/// `tolerance`, a fraction.
pub(crate) fn is_beaten(rival: &Estimate, leader: &Estimate, tolerance: f64) -> bool {
    rival.bounds()[0] > leader.bounds()[1] && rival.median > leader.median * (1.0 + tolerance / 2.0)
}

/// Whether the intervals leave room for `rival` to be faster than `leader` by more than `tolerance`, a fraction.
pub(crate) fn may_overtake(rival: &Estimate, leader: &Estimate, tolerance: f64) -> bool {
    rival.bounds()[0] * (1.0 + tolerance) < leader.bounds()[1]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn survivors(promises: impl Iterator<Item = f64>, learned: f64) -> usize {
        let runners: Vec<_> = promises.map(|promise_us| Runner { promise_us, cost_us: 2.0 * promise_us }).collect();
        let floor_us = runners.iter().map(|runner| runner.promise_us).sum();
        let allowance = Allowance { learned, cautious: learned.max(1.5) };
        Cut { pace_us: 100.0, allowance, samples: 2, entrants: runners.len(), floor_us }.survivors(&runners)
    }

    #[test]
    fn a_promise_ignores_ramps_and_spikes() {
        assert_eq!(promise(&[4.0, 1.0]), 1.0);
        assert_eq!(promise(&[4.0, 2.7, 2.1, 1.0, 0.9, 1.0, 9.0, 1.0]), 1.0);
    }

    #[test]
    fn the_allowance_grows_with_what_was_seen_but_not_with_one_freak() {
        let honest = std::iter::repeat_n((1.0, 1.0), 1000);
        assert_eq!(Allowance::learn(1, honest.chain([(50.0, 1.0)])), Allowance { learned: 1.0, cautious: 2.0 });
        assert_eq!(Allowance::learn(1, [(3.0, 1.0)].into_iter()), Allowance { learned: 4.0, cautious: 4.0 });
    }

    #[test]
    fn a_flat_field_is_thinned_by_rank_unless_it_is_small() {
        assert_eq!(survivors(std::iter::repeat_n(100.0, 1000), 1.01), 200);
        assert_eq!(survivors(std::iter::repeat_n(100.0, SMALL_FIELD), 1.01), SMALL_FIELD);
    }

    #[test]
    fn long_shots_go_on_only_while_they_are_cheap() {
        assert_eq!(survivors(std::iter::repeat_n(120.0, 1010), 1.01), 25);
        assert_eq!(survivors(std::iter::repeat_n(160.0, 1010), 1.01), 0);
    }
}
