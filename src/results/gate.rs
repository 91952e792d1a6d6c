//! Whether a comparison shows a regression.

use super::{Comparison, Report, Verdict};
use serde::Serialize;

/// With no limit of its own, a gate must be able to see a slowdown of so many percent.
pub(crate) const MUST_SEE_PERCENT: f64 = 10.0;

/// What [`Report::gate`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Gate {
    /// What it comes to.
    pub outcome: GateOutcome,
    /// Each regression, or else each thing that could not be judged.
    pub reasons: Vec<String>,
}

/// Only [`GateOutcome::Passed`] says that nothing got slower.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum GateOutcome {
    /// Every pair was judged, and none is slower by more than the limit.
    Passed,
    /// A pair is, or the new side fails or lacks a benchmark.
    Regression,
    /// None is known to be, but a pair could not be judged, or there was none.
    Undecided,
}

impl Report {
    /// Judges the comparisons against a limit in percent. With none, any slowdown that is seen and is beyond the report's
    /// precision is a regression.
    pub fn gate(&self, limit: Option<f64>) -> Gate {
        let allowed = limit.unwrap_or(self.options.precision);
        let slower = self.comparisons.iter().filter(|comparison| comparison.is_slower_by_over(allowed));
        let mut regressions =
            Vec::from_iter(slower.map(|comparison| format!("regression of more than {allowed}%: {comparison}")));
        regressions.extend(self.missing.iter().map(|name| format!("missing from the new report: {name}")));
        let failed = self.results.iter().filter(|result| result.error.is_some());
        regressions.extend(failed.map(|result| format!("{} has the status {}", self.label_of(result), result.status)));
        if !regressions.is_empty() {
            return Gate { outcome: GateOutcome::Regression, reasons: regressions };
        }
        let must_see = limit.unwrap_or(allowed.max(MUST_SEE_PERCENT));
        let mut doubts = Vec::from_iter(self.comparisons.iter().filter_map(|comparison| comparison.doubt(must_see)));
        if self.comparisons.is_empty() {
            doubts.push("nothing was compared".into());
        }
        Gate { outcome: if doubts.is_empty() { GateOutcome::Passed } else { GateOutcome::Undecided }, reasons: doubts }
    }
}

impl Comparison {
    fn is_slower_by_over(&self, percent: f64) -> bool {
        let is_sure = self.verdict != Verdict::Incomparable && self.ci95.is_some_and(|[low, _]| low > 1.0);
        is_sure && self.ratio > 1.0 + percent / 100.0
    }

    /// Why a slowdown of `percent` is not ruled out, if it is not.
    fn doubt(&self, percent: f64) -> Option<String> {
        let is_below = self.ci95.is_some_and(|[_, high]| high <= 1.0 + percent / 100.0);
        let cause = match self.smallest_visible_percent {
            _ if self.verdict == Verdict::Incomparable => "the two are incomparable".into(),
            _ if is_below => return None,

            Some(visible) => format!(
                "a slowdown of {percent}% cannot be ruled out; the smallest that could be seen is {visible:.1}%"
            ),
            None => "it has no interval".into(),
        };
        Some(format!("cannot judge {}: {cause}", self.name))
    }
}
