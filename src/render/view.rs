use crate::{Report, ReportKind};

/// How a report is laid out. A comparison has several ways, by how many results it has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum View {
    Measurements,
    /// Results in pairs.
    Pairs,
    /// An old result and the new ones, at each point.
    Ranking,
    /// Several programs, or one at several points.
    Suite,
    Fuzz,
    Race,
    /// An application's kernels.
    Trace,
}

impl View {
    pub fn of(report: &Report) -> Self {
        match report.kind {
            ReportKind::Measurements => View::Measurements,
            ReportKind::Suite => View::Suite,
            ReportKind::Comparison => View::of_comparison(report),
            ReportKind::Fuzz if report.comparisons.is_empty() => View::Measurements,
            ReportKind::Fuzz => View::Fuzz,
            ReportKind::Tuning => View::Race,
            ReportKind::Trace => View::Trace,
        }
    }

    fn of_comparison(Report { results, comparisons, sweep, .. }: &Report) -> Self {
        let is_in_pairs =
            results.len() == 2 * comparisons.len() && comparisons.iter().all(|found| found.new == found.old + 1);
        match comparisons.first() {
            None if sweep.is_some() => View::Suite,
            None if results.len() < 2 => View::Measurements,
            Some(first) if first.rank.is_none() || is_in_pairs => View::Pairs,
            _ => View::Ranking,
        }
    }
}
