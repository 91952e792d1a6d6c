//! A report as text.

use super::kind::ReportKind;
use super::studies;
use super::table::{measurements, table, time, uncertainty};
use crate::text::significant;
use crate::{Measurement, Method, Report};

/// Each method's warm and cold results on one line.
fn methods(results: &[Measurement]) -> String {
    let row = |warm: &Measurement| {
        let label = if warm.method == Method::HostNosync { " (launch only)" } else { "" };
        let cells = |result: &Measurement| {
            let figure = if result.error.is_some() { result.status.to_string() } else { time(result.time_us) };
            [
                figure,
                uncertainty(result),
                result.gb_per_s().map(significant).unwrap_or_default(),
                result.launches.to_string(),
            ]
        };
        let both = results.iter().filter(|result| result.method == warm.method).flat_map(cells);
        [format!("{}{label}", warm.method)].into_iter().chain(both).collect()
    };
    let header = ["method", "warm", "95%", "GB/s", "runs", "cold", "95%", "GB/s", "runs"];
    format!("{}\n{}", results[0].name, table(&header, results[..Method::ALL.len()].iter().map(row).collect()))
}

fn steps(result: &Measurement) -> String {
    let all: f64 = result.steps.iter().map(|step| step.time_us).sum();
    let row = |step: &crate::StepTime| {
        vec![
            step.name.clone(),
            time(Some(step.time_us)),
            format!("{:.1}%", 100.0 * step.time_us / all.max(f64::MIN_POSITIVE)),
        ]
    };
    table(&["step", "time", "share"], result.steps.iter().map(row).collect())
}

/// The lines to warn with. Of a sweep or a race, only those that bear on the whole.
pub(crate) fn warnings(report: &Report) -> Vec<String> {
    let results = match ReportKind::of(report) {
        ReportKind::Race => report.best.as_slice(),
        ReportKind::Sweep => &[],
        _ => &report.results,
    };
    let whose = |result: &Measurement| match results {
        [_] => String::new(),
        _ if ReportKind::of(report) == ReportKind::Comparison => format!(" ({})", result.name),
        _ => format!(" ({}, {})", result.method, result.cache),
    };
    let own = results
        .iter()
        .flat_map(|result| result.warnings.iter().map(move |warning| format!("warning{}: {warning}", whose(result))));
    own.chain(report.warnings.iter().map(|warning| format!("warning: {warning}"))).collect()
}

pub(crate) fn text(report: &Report) -> String {
    let mut parts = match ReportKind::of(report) {
        ReportKind::Race => studies::race(report),
        ReportKind::Sweep => studies::sweep(report),
        ReportKind::Comparison => vec![measurements(&report.results), crate::text::join(&report.comparisons, "\n")],
        ReportKind::Measurements if report.results.len() == 2 * Method::ALL.len() => vec![methods(&report.results)],
        ReportKind::Measurements => vec![measurements(&report.results)],
    };
    parts.extend(
        report.results.first().filter(|result| result.steps.len() > 1 && report.comparisons.is_empty()).map(steps),
    );
    parts.push(
        [format!("device: {}", report.device)].into_iter().chain(warnings(report)).collect::<Vec<_>>().join("\n"),
    );
    parts.join("\n\n")
}
