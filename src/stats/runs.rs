//! What changes from one run to the next, which no interval within a measurement shows.

use super::estimate::Estimate;
use super::order::{median, quantile, sorted};
use super::ratio::{among, ratio};

/// Fewer ratios than this do not show their own scatter.
const FEWEST_RATIOS: usize = 10;
/// A whole run may be this much quicker or slower, as a logarithm, with nothing in it to show that.
const UNSEEN_SHIFT: f64 = 0.04;
/// The same in a suite, any part of which may meet it.
const UNSEEN_SHIFT_IN_A_SUITE: f64 = 0.05;
/// A machine may move a whole run by this many times what it moves one pass.
const SHIFT_OVER_PASSES: f64 = 3.0;
/// The tail is taken to fall no quicker than a normal one's, and little slower than an exponential one's.
const TAIL_POWERS: [f64; 2] = [0.75, 1.1];

/// A machine that moves figures between runs also widens their intervals within one. So scatter beyond this many of
/// the wider intervals, for each tenfold of chances, is the code's. On `cpu`, 99.5% of pairs of runs stayed within 2.1.
const OWN_INTERVALS: f64 = 2.5;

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

/// How far above their benchmark's best a quarter of the other passes lie, as a logarithm. No change of code is in that.
pub(crate) fn scatter_of_passes<'a>(benchmarks: impl Iterator<Item = &'a [f64]>) -> f64 {
    let gaps = |figures: &[f64]| {
        let sorted = sorted(figures);
        Vec::from_iter(sorted.iter().skip(1).map(|&figure| ratio(figure, sorted[0]).ln()))
    };
    quantile(&Vec::from_iter(benchmarks.flat_map(gaps)), 0.75)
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
    /// Most benchmarks are unchanged by any one commit, so the scatter of their `ratios` is the machine's. `by_passes`
    /// is the noisier run's [`scatter_of_passes`].
    pub fn of(ratios: &[Estimate], by_passes: f64, comparisons: usize) -> Self {
        if ratios.len() < FEWEST_RATIOS {
            return RunToRun { allowance: UNSEEN_SHIFT, is_measured: false, comparisons };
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
        let together = shift.abs().min(tenth.min(most / 2.0).max(SHIFT_OVER_PASSES * by_passes));
        RunToRun {
            allowance: rarest.max(by_passes).hypot(UNSEEN_SHIFT_IN_A_SUITE) + together,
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
fn the_interval_of_several_passes_reaches_the_second_best() {
    assert_eq!(across_passes(&[100.1, 100.0, 300.0, 200.0], Some([99.5, 100.5])), Some([99.5, 100.5]));
    let [low, high] = across_passes(&[125.0, 100.0], None).unwrap();
    assert!((low - 80.0).abs() < 1e-9 && (high - 125.0).abs() < 1e-9, "{low} to {high}");
    assert_eq!(across_passes(&[], None), None);
}
