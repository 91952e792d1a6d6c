//! What changes from one run to the next, which no interval within a measurement shows.

use super::estimate::{Estimate, NORMAL_95};
use super::order::{median, quantile, sorted};
use super::ratio::{ratio, student};

/// What two processes are taken to differ by, as a logarithm, where a report has one figure and so cannot show it.
const UNREPLICATED: f64 = 0.04;
/// Fewer ratios than this do not show their own scatter.
const FEWEST_RATIOS: usize = 10;

/// How far above the least figure the one at `place` in their order lies, as a logarithm.
pub(crate) fn gap_to_best(figures: &[f64], place: usize) -> Option<f64> {
    let sorted = sorted(figures);
    Some(ratio(*sorted.get(place)?, sorted[0]).ln())
}

/// The interval of the least of several passes' figures, whose own interval is `own`. It reaches the second least.
pub(crate) fn across_passes(figures: &[f64], own: Option<[f64; 2]>) -> Option<[f64; 2]> {
    let Some(factor) = gap_to_best(figures, 1).map(f64::exp) else { return own };
    let best = quantile(figures, 0.0);
    let [low, high] = own.unwrap_or([best; 2]);
    Some([low.min(best / factor), high.max(best * factor)])
}

/// One benchmark in one run.
pub(crate) struct Replicates<'a> {
    pub time_us: f64,
    /// The 95% interval that the figure has by itself.
    pub interval: Option<[f64; 2]>,
    /// The figure of each pass or process. It is empty if there was one.
    pub figures: &'a [f64],
}

/// The mean of some logarithms, and how sure it is.
struct Mean {
    value: f64,
    variance: f64,
    degrees: f64,
}

impl Replicates<'_> {
    fn mean(&self) -> Mean {
        let [low, high] = self.interval.unwrap_or([self.time_us; 2]);
        let own_variance = (ratio(high, low).ln() / 2.0 / NORMAL_95).powi(2);
        if self.figures.len() < 2 {
            let between_processes = (UNREPLICATED / NORMAL_95).powi(2) / 2.0;
            return Mean {
                value: self.time_us.ln(),
                variance: own_variance + between_processes,
                degrees: f64::INFINITY,
            };
        }
        let logs = Vec::from_iter(self.figures.iter().map(|&figure| ratio(figure, 1.0).ln()));
        let count = logs.len() as f64;
        let value = logs.iter().sum::<f64>() / count;
        let scatter = logs.iter().map(|log| (log - value).powi(2)).sum::<f64>() / (count - 1.0);
        // A few figures may agree by chance, more closely than any one of them is known.
        Mean { value, variance: scatter.max(own_variance) / count, degrees: count - 1.0 }
    }
}

impl Mean {
    /// By Welch's method.
    fn minus(&self, other: &Mean) -> Mean {
        let variance = self.variance + other.variance;
        let degrees =
            variance.powi(2) / (self.variance.powi(2) / self.degrees + other.variance.powi(2) / other.degrees);
        Mean {
            value: self.value - other.value,
            variance,
            degrees: if degrees.is_nan() { f64::INFINITY } else { degrees },
        }
    }
}

/// The variance of an unchanged benchmark's ratio that its replicates do not show, such as that of where a process's
/// memory lies. Most benchmarks are unchanged by any one commit, so it is what the middle half of the ratios has beyond
/// their own.
fn hidden_variance(changes: &[Mean]) -> f64 {
    if changes.len() < FEWEST_RATIOS {
        return 0.0;
    }
    let centre = median(&Vec::from_iter(changes.iter().map(|change| change.value)));
    let typical_distance = median(&Vec::from_iter(changes.iter().map(|change| (change.value - centre).abs())));
    let seen = (typical_distance / distrs::Normal::ppf(0.75, 0.0, 1.0)).powi(2);
    (seen - median(&Vec::from_iter(changes.iter().map(|change| change.variance)))).max(0.0)
}

/// For each pair of an old and a new run, the new time over the old. The intervals of `comparisons` such ratios hold at
/// once 95 times in 100.
pub(crate) fn ratios_of_runs(pairs: &[[Replicates; 2]], comparisons: usize) -> Vec<Estimate> {
    let changes = Vec::from_iter(pairs.iter().map(|[old, new]| new.mean().minus(&old.mean())));
    let hidden = hidden_variance(&changes);
    let estimate = |([old, new], change): (&[Replicates; 2], &Mean)| {
        let reach = student(change.degrees.min(1e6), comparisons) * (change.variance + hidden).sqrt();
        let interval = [change.value - reach, change.value + reach].map(|end| end.exp().min(f64::MAX));
        // The interval is of the passes' means, and the figures are their best.
        let median = ratio(new.time_us, old.time_us);
        Estimate { median, interval: Some(interval) }.spanning([median; 2])
    };
    pairs.iter().zip(&changes).map(estimate).collect()
}

#[test]
fn the_interval_is_welchs() {
    let run = |figures| Replicates { time_us: 100.0, interval: None, figures };
    let logs = |values: &[f64]| Vec::from_iter(values.iter().map(|value| 100.0 * value.exp()));
    let old = logs(&[0.0, 0.01, 0.02]);
    let new = logs(&[0.0, 0.01, 0.02]);
    // The standard error is 0.01 × √(2/3), and Student's t for 4 degrees of freedom is 2.776.
    let [low, high] = ratios_of_runs(&[[run(&old), run(&new)]], 1)[0].bounds().map(f64::ln);
    assert!((high - 0.02267).abs() < 1e-4 && (low + high).abs() < 1e-9, "{low} to {high}");
}

#[test]
fn the_interval_of_several_passes_reaches_the_second_best() {
    assert_eq!(across_passes(&[100.1, 100.0, 300.0, 200.0], Some([99.5, 100.5])), Some([99.5, 100.5]));
    let [low, high] = across_passes(&[125.0, 100.0], None).unwrap();
    assert!((low - 80.0).abs() < 1e-9 && (high - 125.0).abs() < 1e-9, "{low} to {high}");
    assert_eq!(across_passes(&[], None), None);
}
