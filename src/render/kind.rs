use crate::{Measurement, Report};

/// What a report is of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ReportKind {
    Measurements,
    Comparison,
    Sweep,
    Race,
}

impl ReportKind {
    pub fn of(report: &Report) -> Self {
        let is_fuzzed = |result: &Measurement| result.params.contains_key("command");
        if report.tuning.is_some() {
            ReportKind::Race
        } else if report.comparisons.is_empty() {
            ReportKind::Measurements
        } else if report.results.iter().take(2).all(is_fuzzed) {
            ReportKind::Sweep
        } else {
            ReportKind::Comparison
        }
    }
}
