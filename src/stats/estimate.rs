//! The median and its interval.

use super::correlation::effective_count;
use super::order::{quantile_of_sorted, sorted};

/// A shorter series cannot show its own correlation, so its interval is not trusted to end a measurement.
pub(crate) const FEWEST_SAMPLES: usize = 20;

/// The normal distribution's 97.5% point.
pub(super) const NORMAL_95: f64 = 1.96;

/// Sampling stops when the interval first looks tight, which favours intervals that are too tight by chance.
const WIDENING: f64 = 1.25;

/// Student's t for n samples is about 1 + this / n times the normal point.
const STUDENT_EXCESS: f64 = 1.25;

/// The true median too often lies outside the range of 2, 3 or 4 samples. These factors restore 95% for normal noise.
const SHORT_SERIES_WIDENING: [f64; 3] = [6.5, 2.5, 1.5];

/// The median of some times, and how sure it is.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Estimate {
    pub median: f64,
    /// The 95% interval of the median. `None` for one sample.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    /// The interval's longer side as a fraction of the median: infinite where that says nothing, and never NaN.
    pub fn uncertainty(&self) -> f64 {
        let Some([low, high]) = self.interval else { return f64::INFINITY };
        let side = (high - self.median).max(self.median - low);
        if side == 0.0 { 0.0 } else { side / self.median }
    }

    /// With an interval that also covers `other`, if it has one.
    pub fn spanning(self, other: [f64; 2]) -> Self {
        Estimate { interval: self.interval.map(|[low, high]| [low.min(other[0]), high.max(other[1])]), ..self }
    }

    /// Of a ratio, the one the other way round.
    pub fn inverse(self) -> Self {
        let invert = |ratio: f64| ratio.recip().min(f64::MAX);
        Estimate { median: invert(self.median), interval: self.interval.map(|[low, high]| [high, low].map(invert)) }
    }

    /// The interval, or the median alone where there is none.
    pub fn bounds(&self) -> [f64; 2] {
        self.interval.unwrap_or([self.median; 2])
    }
}

/// The median of `times`, which are in the order they were taken, with an interval that allows for their correlation.
///
/// The interval lies between two order statistics, so it assumes no distribution and spikes do not widen it.
pub(crate) fn estimate(times: &[f64]) -> Estimate {
    let sorted = sorted(times);
    let median = quantile_of_sorted(&sorted, 0.5);
    let interval = (times.len() > 1).then(|| {
        let effective = effective_count(times, &sorted);
        // The share of n independent samples that falls below the true median has a deviation of 0.5 / √n.
        let reach = NORMAL_95 * 0.5 / effective.sqrt();
        let for_shortness = SHORT_SERIES_WIDENING.get(times.len() - 2).unwrap_or(&1.0);
        let widening = WIDENING * (1.0 + STUDENT_EXCESS / effective) * for_shortness;
        let end = |fraction| median + widening * (quantile_of_sorted(&sorted, fraction) - median);
        [end(0.5 - reach).max(0.0), end(0.5 + reach)]
    });
    Estimate { median, interval }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scattered(count: usize) -> Vec<f64> {
        (0..count).map(|index| 100.0 + (index * 37 % 101) as f64 / 100.0).collect()
    }

    #[test]
    fn one_sample_has_no_interval() {
        assert_eq!(estimate(&[3.0]), Estimate { median: 3.0, interval: None });
        assert_eq!(estimate(&[3.0]).uncertainty(), f64::INFINITY);
    }

    #[test]
    fn zero_times_give_no_nan_and_no_negative_bound() {
        assert_eq!(estimate(&[0.0; 5]).uncertainty(), 0.0);
        assert_eq!(estimate(&[0.0, 0.0, 1.0]).uncertainty(), f64::INFINITY);
        assert_eq!(estimate(&[0.0, 1.0, 1.0]).bounds()[0], 0.0);
    }

    #[test]
    fn a_spike_does_not_widen_the_interval() {
        let mut times = scattered(40);
        times[17] = 1e6;
        assert!(estimate(&times).uncertainty() < 0.005);
    }

    #[test]
    fn the_same_times_are_less_sure_when_neighbours_are_alike() {
        let times = scattered(100);
        assert!(estimate(&sorted(&times)).uncertainty() > 3.0 * estimate(&times).uncertainty());
    }
}
