//! A suite is measured in several passes, since what disturbs a machine outlasts one measurement and leaves no mark in it.

use crate::error::{Result, require};
use crate::results::{Measurement, Method, Time, Warning, WarningKind};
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
/// However short the time to measure, a point is measured again until the device has given it this long.
const LEAST_ALLOWED: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub(super) enum Passes {
    /// Each in a process of its own, if there are several.
    Exactly(u32),
    /// In one process, until a point's best figures agree or it has had this much device time.
    UntilAgreed(Duration),
}

impl Passes {
    pub fn new(processes: Option<u32>, points: usize, variants: &[Options]) -> Result<Self> {
        let allows_passes = |variant: &Options| {
            variant.method == Method::Auto
                && variant.runs.is_none()
                && variant.sustain.is_none()
                && variant.max_time >= SHORTEST_PASS * AGREEING
        };
        if processes.is_none() && points > 1 && variants.iter().all(allows_passes) {
            let max_time = variants.iter().fold(Duration::ZERO, |sum, variant| sum.saturating_add(variant.max_time));
            return Ok(Passes::UntilAgreed(max_time.max(LEAST_ALLOWED)));
        }
        let count = processes.unwrap_or(1);
        require!((1..=MOST_PROCESSES).contains(&count), "processes is {count}; give 1 to {MOST_PROCESSES}");
        Ok(Passes::Exactly(count))
    }

    pub fn processes(self) -> Option<u32> {
        match self {
            Passes::Exactly(count) if count > 1 => Some(count),
            _ => None,
        }
    }

    /// How many a quiet machine needs.
    pub fn usual(self) -> u32 {
        if let Passes::Exactly(count) = self { count } else { AGREEING }
    }

    pub fn most(self) -> u32 {
        if let Passes::Exactly(count) = self { count } else { MOST_PASSES }
    }

    /// The time to measure for in one pass.
    pub fn time_for_one(self, max_time: Duration) -> Duration {
        if let Passes::Exactly(_) = self { max_time } else { max_time / AGREEING }
    }

    pub fn wants_another(self, point: &PointResults) -> bool {
        if point.is_closed {
            return false;
        }
        let is_agreed = |result: &Measurement| {
            gap_to_best(&result.passes_us, AGREEING as usize - 1).is_some_and(|gap| gap <= AGREEMENT)
        };
        point.results.iter().filter(|result| result.error.is_none()).any(|result| match self {
            Passes::Exactly(_) => true,
            Passes::UntilAgreed(allowed) => point.has_room_within(allowed) && !is_agreed(result),
        })
    }
}

/// What a point has had so far, for each variant of the options.
#[derive(Default)]
pub(super) struct PointResults {
    results: Vec<Measurement>,
    passes: u32,
    is_closed: bool,
}

impl PointResults {
    pub fn add(&mut self, results: Vec<Measurement>) {
        if self.results.iter().zip(&results).any(|(earlier, later)| is_another_workload(earlier, later)) {
            self.close("its buffers or scalars were not those of the first");
            return;
        }
        self.passes += 1;
        for (variant, later) in results.into_iter().enumerate() {
            match self.results.get_mut(variant) {
                Some(earlier) => keep_best(earlier, later),
                None => self.results.push(later),
            }
        }
    }

    /// Keeps the figures so far, when the same workload cannot be had again.
    pub fn close(&mut self, cause: &str) {
        let message = format!("pass {} was left out, and no more were made: {cause}", self.passes + 1);
        for result in &mut self.results {
            result.warnings.push(Warning::new(WarningKind::DifferentInputs, &message));
        }
        self.is_closed = true;
    }

    /// Whether half of another pass fits. Only device time counts, since compiling and the peaks are paid for once.
    fn has_room_within(&self, allowed: Duration) -> bool {
        let spent_ms = self.results.iter().map(|result| result.device_ms).sum::<f64>();
        spent_ms * (1.0 + 0.5 / f64::from(self.passes)) < Time::from(allowed).as_millis()
    }

    pub fn finish(self, variants: &[Options]) -> impl Iterator<Item = Measurement> {
        self.results.into_iter().zip(variants).map(|(result, options)| widened(result, options.tolerance()))
    }
}

fn is_another_workload(earlier: &Measurement, later: &Measurement) -> bool {
    match (&earlier.benchmark, &later.benchmark) {
        (Some(earlier), Some(later)) => !earlier.has_forms_of(later),
        _ => false,
    }
}

/// With the interval that its passes showed.
fn widened(mut result: Measurement, tolerance: f64) -> Measurement {
    let Some(gap) = gap_to_best(&result.passes_us, 1).map(f64::exp_m1) else { return result };
    result.ci95_us = across_passes(&result.passes_us, result.ci95_us);
    if gap > tolerance {
        let percent = 100.0 * gap;
        let passes = result.passes_us.len();
        let message = format!(
            "the best two of {passes} passes are {percent:.2}% apart; quiet the device, or ask for less precision"
        );
        result.warnings.retain(|warning| !warning.is(WarningKind::PrecisionNotReached));
        result.warnings.push(Warning::new(WarningKind::PrecisionNotReached, message));
    }
    result
}

/// A failure in any pass is the result.
fn keep_best(all: &mut Measurement, later: Measurement) {
    if all.error.is_some() {
        return;
    }
    let launches = all.launches + later.launches;
    let device_ms = all.device_ms + later.device_ms;
    let (Some(best_us), Some(time_us)) = (all.time_us, later.time_us) else {
        *all = Measurement { launches, device_ms, ..later };
        return;
    };
    let mut passes_us = std::mem::take(&mut all.passes_us);
    if passes_us.is_empty() {
        passes_us.push(best_us);
    }
    passes_us.push(time_us);
    if time_us < best_us {
        *all = Measurement { accesses: std::mem::take(&mut all.accesses), ..later };
    }
    all.launches = launches;
    all.device_ms = device_ms;
    all.passes_us = passes_us;
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The result of a point whose passes would give these figures, each in so much device time.
    fn measured(figures: &[f64], device_ms: f64) -> Measurement {
        let variants = [Options::default()];
        let passes = Passes::new(None, 2, &variants).unwrap();
        let mut point = PointResults::default();
        for &time in figures {
            point.add(vec![Measurement { time_us: Some(time), device_ms, ..Default::default() }]);
            if !passes.wants_another(&point) {
                break;
            }
        }
        point.finish(&variants).next().unwrap()
    }

    #[test]
    fn passes_further_apart_than_the_precision_are_warned_of() {
        let warnings = |second| measured(&[100.0, second, 200.0], 700.0).warnings;
        assert!(warnings(100.9).is_empty());
        assert!(warnings(130.0)[0].message.starts_with("the best two of 3 passes are 30.00% apart"));
    }

    #[test]
    fn a_time_too_short_to_share_goes_to_one_pass() {
        let passes = |millis| {
            let max_time = Duration::from_millis(millis);
            let passes = Passes::new(None, 2, &[Options { max_time, ..Default::default() }]).unwrap();
            (passes.most(), passes.time_for_one(max_time).as_millis())
        };
        assert_eq!([14, 15].map(passes), [(1, 14), (6, 5)]);
    }

    #[test]
    fn passes_end_when_three_agree_or_the_time_is_spent() {
        assert_eq!(measured(&[100.0; 6], 1.0).passes_us.len(), 3);
        let disturbed = measured(&[150.0, 150.0, 101.0, 100.0, 101.0, 90.0], 1.0);
        assert_eq!((disturbed.time_us, disturbed.passes_us.len()), (Some(100.0), 5));
        assert!((disturbed.ci95_us.unwrap()[1] - 101.0).abs() < 1e-9);
        assert_eq!(measured(&[150.0, 100.0, 120.0, 100.0], 700.0).passes_us.len(), 3);
        let slow = measured(&[150.0, 100.0], 1400.0);
        assert_eq!((slow.time_us, slow.passes_us.len()), (Some(150.0), 0));
    }
}
