use crate::{Measurement, Report};

/// What a report is of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ReportKind {
    Measurements,
    /// Results in pairs.
    Comparison,
    /// An old result and the new ones, at each point.
    Ranking,
    /// Several programs, or one at several points.
    Suite,
    Fuzz,
    Race,
    /// An application's kernels.
    Trace,
}

impl ReportKind {
    pub fn of(report: &Report) -> Self {
        let is_fuzzed = |result: &Measurement| result.params.contains_key("command");
        let is_ranked = match &report.comparisons[..] {
            // Variants of one workload differ in their method or their cache.
            [] => matches!(&report.results[..], [a, b, ..] if (a.method, a.cache) == (b.method, b.cache)),
            all => {
                all[0].rank.is_some()
                    && !(all.iter().all(|found| found.new == found.old + 1) && report.results.len() == 2 * all.len())
            }
        };
        if report.application.is_some() && report.comparisons.is_empty() {
            ReportKind::Trace
        } else if report.tuning.is_some() {
            ReportKind::Race
        } else if !report.comparisons.is_empty() && report.results.iter().take(2).all(is_fuzzed) {
            ReportKind::Fuzz
        } else if report.sweep.is_some() && report.comparisons.is_empty() {
            ReportKind::Suite
        } else if is_ranked && !report.results.iter().any(is_fuzzed) {
            ReportKind::Ranking
        } else if report.comparisons.is_empty() {
            ReportKind::Measurements
        } else {
            ReportKind::Comparison
        }
    }
}
