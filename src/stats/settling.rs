//! When the warm-up is over, and when there are samples enough.

use super::ratio::ratio;
use super::{FEWEST_SAMPLES, estimate, median, quantile};

/// A calm stretch of a wandering series looks precise and is not. So fewer runs than this must beat the precision by
/// as much as they fall short.
const TRUSTED_RUNS: f64 = 100.0;

/// A series grows by this share between looks: the looks cost little, and sampling overshoots by no more.
const GROWTH: f64 = 0.2;

/// The times after the warm-up, which lasts until one is no slower than the later half's median. Over half of them
/// are kept.
pub(crate) fn settled(times: &[f64]) -> &[f64] {
    let (earlier, later) = times.split_at(times.len().saturating_sub(1) / 2);
    let level = median(later);
    &times[earlier.iter().take_while(|&&time| time > level).count()..]
}

/// Whether settled `times`, of `batch` runs each, are enough: their interval is within `tolerance`, a fraction, and
/// they do not drift.
pub(crate) fn is_precise(times: &[f64], batch: u64, tolerance: f64) -> bool {
    let trust = (times.len() as f64 * batch as f64 / TRUSTED_RUNS).min(1.0);
    times.len() >= FEWEST_SAMPLES
        && estimate(times).uncertainty() <= trust * tolerance
        && drift(times, tolerance).is_none()
}

/// How many samples to add to `taken` before the next look.
pub(crate) fn next_count(taken: usize) -> usize {
    FEWEST_SAMPLES.saturating_sub(taken).max((taken as f64 * GROWTH) as usize)
}

/// The change from the first third of `times` to the last, as a fraction, if it is more than both `tolerance` and
/// what their noise explains.
pub(crate) fn drift(times: &[f64], tolerance: f64) -> Option<f64> {
    let third = times.len() / 3;
    if third < FEWEST_SAMPLES / 4 {
        return None;
    }
    let first = &times[..third];
    let last = &times[times.len() - third..];
    let are_apart = |[a, b]: [[f64; 2]; 2]| a[0] > b[1] || b[0] > a[1];
    // A steady trend widens each third's own interval, so their middle halves are compared too.
    let middle_halves = [first, last].map(|part| [quantile(part, 0.25), quantile(part, 0.75)]);
    let is_real = are_apart(middle_halves) || are_apart([first, last].map(|part| estimate(part).bounds()));
    let change = ratio(median(last), median(first)) - 1.0;
    (change.abs() > tolerance && is_real).then_some(change)
}

/// The width of the middle half of `times`, as a fraction of their median; 0 where that is 0.
pub(crate) fn spread(times: &[f64]) -> f64 {
    let middle = median(times);
    if middle > 0.0 { (quantile(times, 0.75) - quantile(times, 0.25)) / middle } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn series(count: usize, time: impl Fn(f64) -> f64) -> Vec<f64> {
        (0..count).map(|index| time(index as f64)).collect()
    }

    #[test]
    fn the_warm_up_ends_where_times_stop_falling() {
        assert_eq!(settled(&[4.0, 2.7, 2.1, 1.0, 1.0, 5.0, 1.0, 1.0]), [1.0, 1.0, 5.0, 1.0, 1.0]);
        assert_eq!(settled(&[1.0, 1.0, 1.0]).len(), 3);
        assert_eq!(settled(&[9.0]), [9.0]);
    }

    #[test]
    fn times_that_still_fall_are_not_precise() {
        let times = series(60, |index| 100.0 - 0.1 * index);
        assert!(drift(settled(&times), 0.01).is_some_and(|change| change < -0.01));
        assert!(!is_precise(settled(&times), 1, 0.01));
    }

    #[test]
    fn a_few_equal_times_are_not_enough() {
        assert!(!is_precise(&[1.0; FEWEST_SAMPLES - 1], 1, 0.01));
        assert!(is_precise(&[1.0; FEWEST_SAMPLES], 1, 0.01));
    }

    #[test]
    fn few_runs_must_beat_the_precision() {
        let times = series(25, |index| 100.0 + index * 37.0 % 11.0 / 5.0);
        assert!(estimate(&times).uncertainty() < 0.01);
        assert!(!is_precise(&times, 1, 0.01));
        assert!(is_precise(&times, 4, 0.01));
    }

    #[test]
    fn noise_and_small_trends_are_not_drift() {
        assert_eq!(drift(&series(60, |index| 100.0 + index * 37.0 % 11.0), 0.01), None);
        assert_eq!(drift(&series(60, |index| 100.0 + 0.001 * index), 0.01), None);
    }

    #[test]
    fn spread_ignores_spikes_and_zero_times() {
        assert_eq!(spread(&[9.0, 9.0, 10.0, 11.0, 500.0]), 0.2);
        assert_eq!(spread(&[0.0; 4]), 0.0);
    }
}
