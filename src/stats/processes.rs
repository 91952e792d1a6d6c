//! What changes from one process to the next, which no interval within a process shows.

use super::estimate::Estimate;
use super::order::{median, quantile, sorted};
use super::ratio::among;

/// Fewer ratios than this do not show their own scatter.
const FEWEST_RATIOS: usize = 10;
/// A whole run may be this much quicker or slower, as a logarithm, with nothing in it to show that.
const UNSEEN_SHIFT: f64 = 0.04;
/// The same for figures that are each the best of at least [`SEVERAL`] processes.
const UNSEEN_SHIFT_OF_SEVERAL: f64 = 0.015;
const SEVERAL: usize = 3;
/// The tail is taken to fall no quicker than a normal one's, and little slower than an exponential one's.
const TAIL_POWERS: [f64; 2] = [0.75, 1.1];

/// A machine that moves figures between runs also widens their intervals within one. So scatter beyond this many of
/// the wider intervals, for each tenfold of chances, is the code's. On `cpu`, 99.5% of pairs of runs stayed within 2.1.
const OWN_INTERVALS: f64 = 2.5;

/// The interval of the least of several processes' figures, whose own interval is `own`.
pub(crate) fn across_processes(figures: &[f64], own: Option<[f64; 2]>) -> [f64; 2] {
    let sorted = sorted(figures);
    let [low, high] = own.unwrap_or([sorted[0]; 2]);
    [low.min(sorted[0] * sorted[0] / sorted[1].max(f64::MIN_POSITIVE)), high.max(sorted[3 * sorted.len() / 4])]
}

/// How far two runs' figures may lie apart with no change in the code, at every one of a suite's benchmarks at once.
pub(crate) struct RunToRun {
    /// As a logarithm.
    allowance: f64,
    /// Whether the suite itself showed it.
    is_measured: bool,
    comparisons: usize,
}

impl RunToRun {
    /// Most benchmarks are unchanged by any one commit, so the scatter of their `ratios` is the machine's.
    pub fn of(ratios: &[Estimate], comparisons: usize, processes: usize) -> Self {
        let unseen = if processes < SEVERAL { UNSEEN_SHIFT } else { UNSEEN_SHIFT_OF_SEVERAL };
        if ratios.len() < FEWEST_RATIOS {
            return RunToRun { allowance: unseen, is_measured: false, comparisons };
        }
        let logs = Vec::from_iter(ratios.iter().map(|ratio| ratio.median.ln()));
        let shift = median(&logs);
        let deviations = Vec::from_iter(logs.iter().map(|log| log - shift));
        let sizes = Vec::from_iter(deviations.iter().map(|deviation| deviation.abs()));
        // Noise goes both ways. Many real changes in one direction must not hide each other.
        let quieter_side = quantile(&deviations, 0.95).min(-quantile(&deviations, 0.05));
        let (half, both_sides) = (median(&sizes), quantile(&sizes, 0.9));
        let tenth = if both_sides > 4.0 * quieter_side { quieter_side } else { both_sides.min(2.0 * quieter_side) };
        // A Weibull tail through the sizes that a half and a tenth exceed, followed to one in 20 suites.
        #[expect(clippy::manual_clamp, reason = "equal ratios give NaN, which `clamp` would keep")]
        let power = ((tenth / half).ln() / 10f64.log2().ln()).max(TAIL_POWERS[0]).min(TAIL_POWERS[1]);
        let tenfolds = (20.0 * comparisons as f64).log10();
        let half_width = |ratio: &Estimate| ratio.interval.map_or(f64::MAX, |[low, high]| (high / low).ln() / 2.0);
        let most = OWN_INTERVALS * tenfolds * quantile(&Vec::from_iter(ratios.iter().map(half_width)), 0.9);
        let rarest = (tenth * tenfolds.powf(power)).min(most);
        // A machine that scatters the ratios also moves them all together.
        RunToRun {
            allowance: rarest.hypot(unseen) + shift.abs().min(tenth).min(most / 2.0),
            is_measured: true,
            comparisons,
        }
    }

    /// `ratio` has the interval that its two sides' own give, from so many samples.
    pub fn widened(&self, ratio: Estimate, samples: usize) -> Estimate {
        if ratio.interval.is_none() && !self.is_measured {
            return ratio;
        }
        let [low, high] = among(ratio, self.comparisons, samples).bounds();
        let factor = |end: f64| (end / ratio.median).ln().hypot(self.allowance).exp();
        Estimate { interval: Some([ratio.median / factor(low), (ratio.median * factor(high)).min(f64::MAX)]), ..ratio }
    }

    /// The fraction below which no change can be seen, if the suite showed it.
    pub fn least_visible(&self) -> Option<f64> {
        self.is_measured.then(|| self.allowance.exp_m1())
    }
}

#[test]
fn one_slow_process_among_many_does_not_widen_the_interval() {
    assert_eq!(across_processes(&[101.0, 100.0, 300.0, 102.0, 100.0], Some([99.5, 100.5])), [99.5, 102.0]);
    assert_eq!(across_processes(&[125.0, 100.0], None), [80.0, 125.0]);
}
