//! Reports as tables, CSV, T4 and charts.

mod charts;
mod exports;
mod listings;
mod studies;
mod table;

pub(crate) use charts::chart;
pub(crate) use exports::{csv, t4};
pub(crate) use listings::{check_up, devices, findings, kernels};
pub(crate) use table::{text, warnings};

/// Keeps users' text from steering a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

/// What a report is of.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Measurements,
    Comparison,
    Sweep,
    Race,
}

fn subject(report: &crate::Report) -> Subject {
    match () {
        () if report.tuning.is_some() => Subject::Race,
        () if report.comparisons.is_empty() => Subject::Measurements,
        () if report
            .results
            .iter()
            .take(2)
            .map(|result| result.params.get("command"))
            .all(|command| command.is_some()) =>
        {
            Subject::Sweep
        }
        () => Subject::Comparison,
    }
}
