//! A report as text.

use super::{Subject, studies, subject};
use crate::text::significant;
use crate::{Measurement, Method, Report, Status, Time};
use comfy_table::{CellAlignment, Table, presets};

/// Columns that are empty in every row are left out, and those that hold figures are aligned right.
pub(super) fn table(header: &[&str], rows: Vec<Vec<String>>) -> String {
    let used: Vec<_> = (0..header.len()).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
    let is_figure = |cell: &str| {
        cell.is_empty()
            || (cell.starts_with(|c: char| c.is_ascii_digit() || "±+-".contains(c)) && !cell.contains(['x', ',']))
    };
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(used.iter().map(|&column| header[column]));
    table.add_rows(rows.iter().map(|row| used.iter().map(|&column| &row[column]).collect::<Vec<_>>()));
    for (column, &place) in table.column_iter_mut().zip(&used) {
        column.set_padding((0, 2));
        if rows.iter().all(|row| is_figure(&row[place])) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

pub(super) fn time(micros: Option<f64>) -> String {
    micros.map(|micros| Time::from_micros(micros).to_string()).unwrap_or_default()
}

pub(super) fn uncertainty(result: &Measurement) -> String {
    result
        .uncertainty()
        .map(|fraction| format!("±{:.*}%", if fraction < 0.1 { 2 } else { 0 }, 100.0 * fraction))
        .unwrap_or_default()
}

fn flop_rate(giga: f64) -> String {
    let (unit, value) = if giga >= 1e3 {
        ("T", giga / 1e3)
    } else if giga >= 1.0 {
        ("G", giga)
    } else {
        ("M", giga * 1e3)
    };
    format!("{} {unit}", significant(value))
}

pub(super) fn measurements<'a>(results: impl IntoIterator<Item = &'a Measurement>) -> String {
    let row = |result: &Measurement| {
        let label = if result.method == Method::HostNosync { " (launch only)" } else { "" };
        let timed = |text: String| if result.time_us.is_some() { text } else { String::new() };
        vec![
            result.name.clone(),
            if result.status == Status::Ok { String::new() } else { result.status.to_string() },
            time(result.time_us),
            uncertainty(result),
            result.gb_per_s().map(significant).unwrap_or_default(),
            result.gflop_per_s().map(flop_rate).unwrap_or_default(),
            time(result.host_us),
            timed(result.launches.to_string()),
            timed(format!("{}{label}", result.method)),
            timed(result.cache.to_string()),
        ]
    };
    table(
        &["name", "status", "time", "95%", "GB/s", "FLOP/s", "host", "runs", "method", "cache"],
        results.into_iter().map(row).collect(),
    )
}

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
    let results = match subject(report) {
        Subject::Race => report.best.as_slice(),
        Subject::Sweep => &[],
        _ => &report.results,
    };
    let whose = |result: &Measurement| match results {
        [_] => String::new(),
        _ if subject(report) == Subject::Comparison => format!(" ({})", result.name),
        _ => format!(" ({}, {})", result.method, result.cache),
    };
    let own = results
        .iter()
        .flat_map(|result| result.warnings.iter().map(move |warning| format!("warning{}: {warning}", whose(result))));
    own.chain(report.warnings.iter().map(|warning| format!("warning: {warning}"))).collect()
}

pub(crate) fn text(report: &Report) -> String {
    let mut parts = match subject(report) {
        Subject::Race => studies::race(report),
        Subject::Sweep => studies::sweep(report),
        Subject::Comparison => vec![measurements(&report.results), crate::text::join(&report.comparisons, "\n")],
        Subject::Measurements if report.results.len() == 2 * Method::ALL.len() => vec![methods(&report.results)],
        Subject::Measurements => vec![measurements(&report.results)],
    };
    parts.extend(
        report.results.first().filter(|result| result.steps.len() > 1 && report.comparisons.is_empty()).map(steps),
    );
    parts.push(
        [format!("device: {}", report.device)].into_iter().chain(warnings(report)).collect::<Vec<_>>().join("\n"),
    );
    parts.join("\n\n")
}
