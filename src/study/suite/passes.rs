//! A suite is measured in several passes, since what disturbs a machine outlasts one measurement and leaves no mark in it.

use crate::error::{Result, require};
use crate::results::{Measurement, Method};
use crate::stats::{across_passes, gap_to_best};
use crate::timing::Options;
use std::time::Duration;

const MOST_PROCESSES: u32 = 100;
/// So many figures must lie within [`AGREEMENT`] of the best.
const AGREEING: u32 = 3;
const AGREEMENT: f64 = 0.02;
const MOST_PASSES: u32 = 6;
/// A shorter pass is mostly setting up, and has too few samples for an interval.
const SHORTEST_PASS: Duration = Duration::from_millis(5);
/// However short the time to measure, a point is measured again until it has taken this long.
const LEAST_ALLOWED: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub(super) enum Passes {
    /// Each in a process of its own, if there are several.
    Exactly(u32),
    /// In one process, until a point's best figures agree or it has taken this long.
    UntilAgreed(Duration),
}

impl Passes {
    pub fn new(processes: Option<u32>, points: usize, variants: &[Options]) -> Result<Self> {
        let is_open = |one: &Options| {
            one.method == Method::Auto
                && one.runs.is_none()
                && one.sustain.is_none()
                && one.max_time >= SHORTEST_PASS * AGREEING
        };
        if processes.is_none() && points > 1 && variants.iter().all(is_open) {
            let max_time = variants.iter().fold(Duration::ZERO, |sum, one| sum.saturating_add(one.max_time));
            return Ok(Passes::UntilAgreed(max_time.max(LEAST_ALLOWED)));
        }
        let count = processes.unwrap_or(1);
        require!((1..=MOST_PROCESSES).contains(&count), "processes is {count}; give 1 to {MOST_PROCESSES}");
        Ok(Passes::Exactly(count))
    }

    pub fn processes(self) -> Option<u32> {
        if let Passes::Exactly(count @ 2..) = self { Some(count) } else { None }
    }

    /// How many a quiet machine needs, and the most.
    pub fn counts(self) -> (u32, u32) {
        if let Passes::Exactly(count) = self { (count, count) } else { (AGREEING, MOST_PASSES) }
    }

    /// The time to measure for in one pass.
    pub fn share_of(self, max_time: Duration) -> Duration {
        if let Passes::Exactly(_) = self { max_time } else { max_time / AGREEING }
    }

    pub fn wants_another(self, point: &PointResults) -> bool {
        let is_agreed = |result: &Measurement| {
            gap_to_best(&result.passes_us, AGREEING as usize - 1).is_some_and(|gap| gap <= AGREEMENT)
        };
        point.results.iter().any(|result| match self {
            _ if result.error.is_some() => false,
            Passes::Exactly(_) => true,
            Passes::UntilAgreed(allowed) => point.spent < allowed && !is_agreed(result),
        })
    }
}

/// What a point has had so far, for each variant of the options.
#[derive(Default)]
pub(super) struct PointResults {
    results: Vec<Measurement>,
    /// Without compiling.
    spent: Duration,
}

impl PointResults {
    pub fn add(&mut self, results: Vec<Measurement>, spent: Duration) {
        self.spent += spent;
        for (variant, later) in results.into_iter().enumerate() {
            match self.results.get_mut(variant) {
                Some(known) => keep_best(known, later),
                None => self.results.push(later),
            }
        }
    }

    /// Each interval is widened to what the passes showed.
    pub fn finish(self) -> impl Iterator<Item = Measurement> {
        let widened =
            |result: Measurement| Measurement { ci95_us: across_passes(&result.passes_us, result.ci95_us), ..result };
        self.results.into_iter().map(widened)
    }
}

/// A failure in any pass is the result.
fn keep_best(all: &mut Measurement, later: Measurement) {
    if all.error.is_some() {
        return;
    }
    let (launches, device_ms) = (all.launches + later.launches, all.device_ms + later.device_ms);
    let (Some(best_us), Some(time_us)) = (all.time_us, later.time_us) else {
        *all = Measurement { launches, device_ms, ..later };
        return;
    };
    let mut passes_us = std::mem::take(&mut all.passes_us);
    passes_us.extend(passes_us.is_empty().then_some(best_us));
    passes_us.push(time_us);
    if time_us < best_us {
        *all = later;
    }
    (all.launches, all.device_ms, all.passes_us) = (launches, device_ms, passes_us);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The result of a point whose passes would give these figures, each in so many milliseconds.
    fn measured(figures: &[f64], millis: u64) -> Measurement {
        let (passes, mut point) = (Passes::new(None, 2, &[Options::default()]).unwrap(), PointResults::default());
        for &time in figures {
            point.add(vec![Measurement { time_us: Some(time), ..Default::default() }], Duration::from_millis(millis));
            if !passes.wants_another(&point) {
                break;
            }
        }
        point.finish().next().unwrap()
    }

    #[test]
    fn a_time_too_short_to_share_goes_to_one_pass() {
        let passes = |millis| {
            let max_time = Duration::from_millis(millis);
            let passes = Passes::new(None, 2, &[Options { max_time, ..Default::default() }]).unwrap();
            (passes.counts().1, passes.share_of(max_time).as_millis())
        };
        assert_eq!([14, 15].map(passes), [(1, 14), (6, 5)]);
    }

    #[test]
    fn passes_end_when_three_agree_or_the_time_is_spent() {
        assert_eq!(measured(&[100.0; 6], 1).passes_us.len(), 3);
        let disturbed = measured(&[150.0, 150.0, 101.0, 100.0, 101.0, 90.0], 1);
        assert_eq!((disturbed.time_us, disturbed.passes_us.len()), (Some(100.0), 5));
        assert!((disturbed.ci95_us.unwrap()[1] - 101.0).abs() < 1e-9);
        assert_eq!(measured(&[150.0, 100.0, 120.0, 100.0], 700).passes_us.len(), 3);
        let slow = measured(&[150.0, 100.0], 2500);
        assert_eq!((slow.time_us, slow.passes_us.len()), (Some(150.0), 0));
    }
}
