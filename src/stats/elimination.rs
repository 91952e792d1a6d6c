//! Whom to drop from a race.

use super::order::sorted;
use super::ratio::ratio;
use super::{Estimate, quantile};

/// The share of the overstatements seen that an allowance covers. One freak among thousands does not set it.
const COVERED: f64 = 0.99;

/// The next candidate may be overstated by more than any so far, so the excess that was seen is raised by half.
const MARGIN: f64 = 1.5;

/// However honest the first launches seen, one may be this many times too slow.
pub(crate) const LEAST_FIRST_OVERSTATEMENT: f64 = 2.0;

/// A round may cost this share of the floor for candidates that only a surprise could save.
const OUTSIDE_CHANCE_SHARE: f64 = 0.05;

/// Each round doubles the samples and keeps at most one in this many, so all rounds together cost under one floor.
const THINNING: usize = 5;

/// A round of this many samples in all is small, and is never thinned by rank: it has room for 80 after the second
/// launch, and for 10 in the finals.
const SMALL_ROUND: usize = 160;

/// So many go on with an outside chance whatever they cost, as in a small space that share would pay for none.
const FEWEST_OUTSIDE_CHANCES: usize = 8;

/// What a candidate's first few times say of it: their lower quartile, as ramps and spikes only ever add time.
pub(crate) fn early_time(times: &[f64]) -> f64 {
    sorted(times).get(times.len().saturating_sub(1) / 4).copied().unwrap_or(0.0)
}

/// By what factor an early time may overstate a candidate's settled time. `seen` has other candidates' early times,
/// each with the time that the candidate showed later.
pub(crate) fn overstatement(seen: impl Iterator<Item = (f64, f64)>) -> f64 {
    let factors: Vec<f64> = seen.map(|(early, later)| ratio(early, later)).collect();
    1.0 + MARGIN * (quantile(&factors, COVERED) - 1.0).max(0.0)
}

/// A candidate at the end of a round.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Contender {
    pub early_us: f64,
    /// The device time of its part in the next round.
    pub cost_us: f64,
}

/// What decides who goes on from a round.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cut {
    /// The time to beat.
    pub best_us: f64,
    /// The [`overstatement`] of an early time at this point.
    pub allowance: f64,
    /// What a slow start may add to an outside chance: in full after the second launch, then half as much each round.
    pub ramp: f64,
    /// The samples that each contender has had: a power of two, from 2.
    pub samples: usize,
    /// How many entered the race.
    pub entrants: usize,
    /// The sum of their first launches.
    pub floor_us: f64,
}

impl Cut {
    /// How many of `contenders`, which are sorted by early time, go on.
    pub fn survivors(&self, contenders: &[Contender]) -> usize {
        let within = |factor: f64| contenders.partition_point(|contender| contender.early_us <= factor * self.best_us);
        let mut spent_us = 0.0;
        let affordable = contenders.iter().take_while(|contender| {
            spent_us += contender.cost_us;
            spent_us <= OUTSIDE_CHANCE_SHARE * self.floor_us
        });
        let outside_chances = within(1.0 + (self.ramp - 1.0) / (self.samples / 2) as f64)
            .min(affordable.count().max(FEWEST_OUTSIDE_CHANCES));
        let room = (self.entrants / THINNING.pow(self.samples.ilog2())).max(SMALL_ROUND / self.samples);
        within(self.allowance).max(outside_chances).min(room)
    }
}

/// Whether `candidate` is slower than `leader`: their intervals are apart, and their times by more than half of
/// `tolerance`, a fraction.
pub(crate) fn is_beaten(candidate: &Estimate, leader: &Estimate, tolerance: f64) -> bool {
    candidate.bounds()[0] > leader.bounds()[1] && candidate.median > leader.median * (1.0 + tolerance / 2.0)
}

/// Whether the intervals leave room for `candidate` to be faster than `leader` by more than `tolerance`, a fraction.
pub(crate) fn may_overtake(candidate: &Estimate, leader: &Estimate, tolerance: f64) -> bool {
    candidate.bounds()[0] * (1.0 + tolerance) < leader.bounds()[1]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn survivors(early_times: impl Iterator<Item = f64>, allowance: f64) -> usize {
        let contenders: Vec<_> = early_times.map(|early_us| Contender { early_us, cost_us: 2.0 * early_us }).collect();
        let floor_us = contenders.iter().map(|contender| contender.early_us).sum();
        Cut { best_us: 100.0, allowance, ramp: 2.0, samples: 2, entrants: contenders.len(), floor_us }
            .survivors(&contenders)
    }

    #[test]
    fn an_early_time_ignores_ramps_and_spikes() {
        assert_eq!(early_time(&[4.0, 1.0]), 1.0);
        assert_eq!(early_time(&[4.0, 2.7, 2.1, 1.0, 0.9, 1.0, 9.0, 1.0]), 1.0);
    }

    #[test]
    fn the_allowance_grows_with_what_was_seen_but_not_with_one_freak() {
        let honest = std::iter::repeat_n((1.0, 1.0), 1000);
        assert_eq!(overstatement(honest.chain([(50.0, 1.0)])), 1.0);
        assert_eq!(overstatement([(3.0, 1.0)].into_iter()), 4.0);
    }

    #[test]
    fn a_flat_space_is_thinned_by_rank_unless_it_is_small() {
        assert_eq!(survivors(std::iter::repeat_n(100.0, 1000), 1.01), 200);
        assert_eq!(survivors(std::iter::repeat_n(100.0, 80), 1.01), 80);
    }

    #[test]
    fn outside_chances_go_on_only_while_they_are_cheap() {
        assert_eq!(survivors(std::iter::repeat_n(120.0, 1010), 1.01), 25);
        assert_eq!(survivors(std::iter::repeat_n(210.0, 1010), 1.01), 0);
    }

    #[test]
    fn a_rival_is_beaten_only_by_a_gap_that_is_both_sure_and_material() {
        let around = |median: f64, side: f64| Estimate { median, interval: Some([median - side, median + side]) };
        let leader = around(100.0, 0.1);
        assert!(is_beaten(&around(101.0, 0.1), &leader, 0.01));
        assert!(!is_beaten(&around(100.3, 0.1), &leader, 0.01));
        assert!(!is_beaten(&around(101.0, 3.0), &leader, 0.01));
        assert!(may_overtake(&around(101.0, 3.0), &leader, 0.01));
        assert!(!may_overtake(&around(100.3, 0.5), &leader, 0.01));
    }
}
