//! One time over another, with its interval.

use super::estimate::{Estimate, FEWEST_SAMPLES, estimate};
use super::order::quantile;

/// A picosecond, which no timer resolves. It stands in for a time of 0, so that every ratio is finite.
const LEAST_TIME_US: f64 = 1e-6;

/// An interval reaches at most this factor beyond the ratios that were seen.
const FURTHEST_BEYOND: f64 = 2.0;

pub(super) fn ratio(time: f64, base: f64) -> f64 {
    time.max(LEAST_TIME_US) / base.max(LEAST_TIME_US)
}

/// New over old, from samples that were taken in pairs; the last of each list belong together. What slows both halves
/// of a pair cancels.
pub(crate) fn paired_ratio(old: &[f64], new: &[f64]) -> Estimate {
    let pairs = old.iter().rev().zip(new.iter().rev());
    let ratios = Vec::from_iter(pairs.map(|(&old, &new)| ratio(new, old)));
    let Estimate { median, interval } = estimate(&ratios);
    // The interval of a few scattered ratios is widened far beyond any of them.
    let least = quantile(&ratios, 0.0) / FURTHEST_BEYOND;
    let greatest = quantile(&ratios, 1.0) * FURTHEST_BEYOND;
    Estimate { median, interval: interval.map(|[low, high]| [low.max(least), high.min(greatest)]) }
}

/// New over old, from two times with their 95% intervals that were measured apart. Relative errors add in quadrature,
/// each side by itself since the intervals are not symmetric.
pub(crate) fn independent_ratio(old: (f64, Option<[f64; 2]>), new: (f64, Option<[f64; 2]>)) -> (f64, Option<[f64; 2]>) {
    let centre = ratio(new.0, old.0);
    let sides = |(time, interval): (f64, Option<[f64; 2]>)| Some(interval?.map(|end| ratio(end, time).ln()));
    let interval = sides(old).zip(sides(new)).map(|([old_low, old_high], [new_low, new_high])| {
        [centre / new_low.hypot(old_high).exp(), centre * new_high.hypot(old_low).exp()]
    });
    (centre, interval)
}

/// Student's t for so many degrees of freedom, at which the intervals of all `comparisons` hold at once 95 times in 100.
pub(super) fn student(degrees: f64, comparisons: usize) -> f64 {
    distrs::StudentsT::ppf(1.0 - 0.025 / comparisons.max(1) as f64, degrees.max(1.0))
}

/// Widens a ratio's interval by Bonferroni's rule, so that those of all `comparisons` hold at once 95 times in 100.
pub(crate) fn among(ratio: Estimate, comparisons: usize, samples: usize) -> Estimate {
    if comparisons <= 1 {
        return ratio;
    }
    // An interval of few samples is wide already, and is not widened as if they were fewer still.
    let degrees = samples.max(FEWEST_SAMPLES) as f64;
    let widening = student(degrees, comparisons) / student(degrees, 1);
    let widen = |end: f64| (ratio.median * (end / ratio.median).powf(widening)).min(f64::MAX);
    Estimate { interval: ratio.interval.map(|ends| ends.map(widen)), ..ratio }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_among_a_hundred_is_wider_by_the_normal_points() {
        let ratio = Estimate { median: 2.0, interval: Some([2.0 / 1.01, 2.0 * 1.01]) };
        assert_eq!(among(ratio, 1, 10), ratio);
        let [low, high] = among(ratio, 100, 1_000_000).bounds().map(|end| (end / 2.0).ln() / 1.01f64.ln());
        assert!((high - 3.4808 / 1.96).abs() < 1e-3 && (low + high).abs() < 1e-9, "{low} to {high}");
        assert!(among(ratio, 100, 10).uncertainty() > among(ratio, 100, 1000).uncertainty());
    }

    #[test]
    fn drift_that_both_sides_share_cancels() {
        let ratio = paired_ratio(&[99.0, 1.0, 2.0, 4.0], &[2.0, 4.0, 8.0]);
        assert_eq!(ratio, Estimate { median: 2.0, interval: Some([2.0, 2.0]) });
    }

    #[test]
    fn independent_errors_add_in_quadrature() {
        let (ratio, interval) = independent_ratio((100.0, Some([99.7, 100.3])), (200.0, Some([199.2, 200.8])));
        let [low, high] = interval.unwrap();
        assert_eq!(ratio, 2.0);
        assert!((low - 1.99).abs() < 1e-4 && (high - 2.01).abs() < 1e-4, "{low} to {high}");
    }

    #[test]
    fn a_side_with_no_interval_leaves_the_ratio_without_one() {
        assert_eq!(independent_ratio((2.0, None), (1.0, Some([0.9, 1.1]))), (0.5, None));
    }

    #[test]
    fn zero_times_give_finite_ratios() {
        let zero = (0.0, Some([0.0, 0.0]));
        assert_eq!(independent_ratio(zero, zero), (1.0, Some([1.0, 1.0])));
        assert!(paired_ratio(&[0.0, 0.0], &[1.0, 0.0]).median.is_finite());
    }
}

#[test]
fn a_side_that_is_far_slower_in_every_sample_is_slower() {
    assert!(paired_ratio(&[1.0; 3], &[40.0, 90.0, 60.0]).bounds()[0] >= 20.0);
    assert!(paired_ratio(&[40.0, 90.0], &[1.0; 2]).bounds()[1] <= 0.05);
}
