//! Tables of many workloads or points: their times, or their old and new times side by side.

use super::columns::{cells, method, params, rates, time_and_interval, times};
use super::explanations::bounds;
use super::ranking::{point, range, ratio, swept};
use super::table::{Column, column};
use crate::results::settings_text;
use crate::text::{count, join, list};
use crate::{Comparison, Measurement, Report, Verdict, WinnerChange};
use std::collections::HashSet;

const MOST_CHANGES: usize = 10;

/// A column that says one thing on every row says nothing.
fn if_it_varies(column: Column) -> Option<Column> {
    column.cells.iter().any(|cell| *cell != column.cells[0]).then_some(column)
}

pub(super) fn results(report: &Report, results: &[Measurement]) -> Vec<Column> {
    let results = Vec::from_iter(results);
    let names = swept(report);
    let name = cells("name", &results, |result| result.name.clone());
    let mut columns = Vec::from_iter(if names.is_empty() { Some(name) } else { if_it_varies(name) });
    columns.extend(params(&results, names));
    let hows = [cells("method", &results, method), cells("cache", &results, |result| result.cache.to_string())];
    columns.extend(hows.into_iter().filter_map(if_it_varies));
    columns.extend(time_and_interval(&results));
    columns.extend(rates(&results));
    columns.extend(bounds(&results));
    columns.push(cells("status", &results, |result| {
        result.error.as_ref().map(|_| result.status.to_string()).unwrap_or_default()
    }));
    columns
}

/// A row for each comparison, and then for each result that failed.
pub(super) fn pairs(report: &Report) -> Vec<Column> {
    let paired = HashSet::<_>::from_iter(report.comparisons.iter().flat_map(|found| [found.old, found.new]));
    let failed = report.results.iter().enumerate().filter(|(place, _)| !paired.contains(place));
    let compared = report.comparisons.iter().filter_map(|found| Some((Some(found), report.results.get(found.new)?)));
    let (founds, news): (Vec<_>, Vec<_>) = compared.chain(failed.map(|(_, result)| (None, result))).unzip();
    let names = swept(report);
    let rows = || founds.iter().zip(&news);
    let name = |(found, new): (&Option<&Comparison>, &&Measurement)| {
        found.map_or(&*new.name, |found| found.name.trim_end_matches(&format!(" at {}", point(&names, new)))).to_owned()
    };
    let of_comparison = |heading, text: fn(&Comparison) -> Option<String>| {
        column(heading, founds.iter().map(|found| found.and_then(text).unwrap_or_default()))
    };
    let name = column("name", rows().map(name));
    let mut columns = Vec::from_iter(if names.is_empty() { Some(name) } else { if_it_varies(name) });
    columns.extend(params(&news, names.iter().copied()));
    columns.extend([
        times("old", founds.iter().map(|found| report.results.get((*found)?.old)?.time_us)).optional(),
        times("new", news.iter().map(|new| new.time_us)),
        of_comparison("new/old", ratio),
        of_comparison("its 95% range", range).optional(),
        column(
            "verdict",
            rows().map(|(found, new)| found.map_or(new.status.to_string(), |found| found.verdict.to_string())),
        ),
    ]);
    columns
}

/// What many comparisons come to. `quoted` marks users' text.
pub(super) fn summary(report: &Report, quoted: &dyn Fn(&str) -> String) -> Vec<String> {
    let with_verdict = |verdict| {
        Some(report.comparisons.iter().filter(|found| found.verdict == verdict).count()).filter(|&count| count > 0)
    };
    let verdicts = [Verdict::Slower, Verdict::Faster, Verdict::Same, Verdict::Unsure, Verdict::Incomparable];
    let counts = verdicts.into_iter().filter_map(|verdict| Some(format!("{} {verdict}", with_verdict(verdict)?)));
    let failed = Some(report.results.iter().filter(|result| result.error.is_some()).count()).filter(|&count| count > 0);
    let mut lines = Vec::from_iter(
        (!report.geometric_means.is_empty()
            || (failed.is_some() && report.sweep.is_some() && !report.comparisons.is_empty()))
        .then(|| join(counts.chain(failed.map(|count| format!("{count} failed"))), ", ")),
    );
    for mean in &report.geometric_means {
        let whose =
            if report.geometric_means.len() > 1 { format!(" for {}", quoted(&mean.name)) } else { String::new() };
        lines.push(format!("geometric mean of {}{whose}: {:.3}×", count(mean.count, "ratio"), mean.ratio));
    }
    for WinnerChange { workload, from, to, before, after } in report.winner_changes.iter().take(MOST_CHANGES) {
        let line = join(workload.iter().cloned().chain(before.iter().skip(1).map(|param| settings_text([param]))), " ");
        let line = if line.is_empty() { line } else { format!("{}: ", quoted(&line)) };
        let [before, after] = [before, after].map(|point| quoted(&settings_text(point.first())));
        lines.push(format!("{line}{} wins at {before}, and {} from {after}", quoted(from), quoted(to)));
    }
    let more = report.winner_changes.len().saturating_sub(MOST_CHANGES);
    lines.extend((more > 0).then(|| format!("the winner changes {more} more times")));
    let missing = report.missing.iter().map(|name| quoted(name));
    lines.extend((!report.missing.is_empty()).then(|| format!("missing from the new report: {}", list(missing))));
    lines
}
