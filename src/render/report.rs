//! A report as text.

use super::accesses::accesses;
use super::applications::{capture_line, trace};
use super::clocks::{dispatches, sustained};
use super::columns::method;
use super::explanations::explanation;
use super::instructions::differences;
use super::layouts::layouts;
use super::measurements::{measurements, methods, steps};
use super::ranking::{point, ranking, swept};
use super::suites::{pairs, results, summary};
use super::table::table;
use super::tuning::{ranked, tuning};
use super::view::View;
use crate::results::{WarningKind, settings_text};
use crate::text::count;
use crate::{Check, Measurement, Method, Report, Warning};
use indexmap::IndexMap;

/// More results than this are explained only by their table's columns.
const MOST_EXPLAINED: usize = 3;
/// Of the results' warnings, besides those that answer a flag such as `--explain`.
const MOST_WARNINGS: usize = 2;
const ASKED_FOR: usize = 0;

/// What tells a result from the others of its report, in brackets. Nothing if it is the only one.
fn whose(report: &Report) -> impl Fn(&Measurement) -> String {
    let kind = View::of(report);
    let swept = swept(report);
    move |result| match kind {
        View::Race if report.winners.len() > 1 => format!(" ({})", settings_text(&result.params)),
        _ if report.results.len() == 1 => String::new(),
        View::Race => String::new(),
        View::Measurements => format!(" ({}, {})", result.method, result.cache),
        View::Fuzz => format!(" ({})", result.name),
        _ => format!(" ({})", format!("{} {}", result.name, point(&swept, result)).trim_end()),
    }
}

/// A race's failures are counted in its table. Any other is what the user needs to see.
pub(crate) fn errors(report: &Report) -> Vec<String> {
    let whose = whose(report);
    let results = if report.tuning.is_some() { &report.winners } else { &report.results };
    let is_suite = View::of(report) == View::Suite;
    let mut repeats = IndexMap::<_, Vec<_>>::new();
    for (place, result) in results.iter().enumerate() {
        // Code that does not compile fails every point alike.
        result
            .error
            .iter()
            .for_each(|error| repeats.entry((error, (!is_suite).then_some(place))).or_default().push(result));
    }
    repeats
        .into_iter()
        .map(|((error, _), all)| format!("error{}{}: {error}", whose(all[0]), and_more(all.len())))
        .collect()
}

fn and_more(count: usize) -> String {
    if count > 1 { format!(" (and {} more)", count - 1) } else { String::new() }
}

/// What the outputs of the results that passed were held against, and how near they came.
fn checked(report: &Report) -> Option<String> {
    if report.options.no_check {
        return Some("outputs: not checked".into());
    }
    let results = if report.tuning.is_some() { &[] } else { &report.results[..] };
    let passed = results.iter().filter_map(|result| result.check.clone()).filter(|check| check.passed);
    let Check { against, elements, max_abs_error, excused_ranges, .. } = passed.reduce(Check::and)?;
    let runs =
        if report.options.strict { format!(", in every timed run (seed {})", report.seed) } else { String::new() };
    let nearness = if max_abs_error == 0.0 { "exactly".into() } else { format!("to within {max_abs_error:.2e}") };
    let whose = if results.iter().any(|result| result.check.as_ref().is_some_and(|check| !check.passed)) {
        " of those that passed"
    } else {
        ""
    };
    let mut line = format!("outputs{whose}: {} matched `{against}` {nearness}{runs}", count(elements, "element"));
    if !excused_ranges.is_empty() {
        let ranges = crate::text::list(indexmap::IndexSet::<_>::from_iter(excused_ranges));
        line += &format!("\nexcused, since `{against}` is not sure there either: {ranges}");
    }
    Some(line)
}

/// What a warning's code says of how much it matters. The lower comes first.
fn weight(warning: &Warning) -> usize {
    use WarningKind::*;
    let is_among = |kinds: &[WarningKind]| kinds.iter().any(|kind| warning.is(*kind));
    if is_among(&[Spills, Scratch, SmallGrid, PartialWave, NoPeaks, NoAccesses, StrayLoad, NotSaved]) {
        return ASKED_FOR;
    }
    // These only describe the samples or the compile. Any other names a cause, and comes before them.
    let lesser = [PrecisionNotReached, Drifting, Noisy, LeftOut, HeadersSkipped];
    lesser.iter().position(|kind| warning.is(*kind)).map_or(1, |index| 2 + index)
}

/// The lines to warn with: the few of its results that matter most, and its own. Of `fuzz` or a race, only those that
/// bear on the whole.
pub(crate) fn warnings(report: &Report) -> Vec<String> {
    let results = match View::of(report) {
        View::Race if report.winners.is_empty() => report.best.as_slice(),
        View::Race => &report.winners,
        View::Fuzz => &[],
        _ => &report.results,
    };
    let mut by_code = IndexMap::<_, Vec<_>>::new();
    for result in results {
        for warning in &result.warnings {
            by_code.entry(&warning.code).or_default().push((result, warning));
        }
    }
    by_code.sort_by_cached_key(|_, all| weight(all[0].1));
    let asked_for = by_code.values().filter(|all| weight(all[0].1) == ASKED_FOR).count();
    let rest = by_code.split_off(by_code.len().min(asked_for + MOST_WARNINGS));
    let whose = whose(report);
    let line = |all: &Vec<(&Measurement, &Warning)>| {
        format!("warning{}{}: {}", whose(all[0].0), and_more(all.len()), all[0].1)
    };
    let mut lines = Vec::from_iter(by_code.values().map(line));
    lines.extend((!rest.is_empty()).then(|| format!("  also {}; --json has them", crate::text::list(rest.keys()))));
    lines.extend(report.warnings.iter().map(|warning| format!("warning: {warning}")));
    lines
}

/// A line, if the figures are from several passes of this run.
pub(crate) fn passes(report: &Report) -> Option<String> {
    let most = report.results.iter().map(|result| result.passes_us.len()).max();
    let count = most.filter(|&count| count > 1 && report.comparisons.is_empty())?;
    let of = if report.processes.is_some() { format!("{count} processes") } else { format!("up to {count} passes") };
    Some(format!("figures: the best of {of}"))
}

fn device(report: &Report) -> String {
    match report.tuning.as_ref().is_some_and(|tuning| tuning.compile_only) {
        true => format!("compiled for {}, and not run", report.device.target),
        false => format!("device: {}", report.device),
    }
}

fn suite(report: &Report) -> String {
    let first = report.results.first();
    let columns = results(report, &report.results);
    let lacks = |heading| columns.iter().all(|column| column.heading != heading);
    let mut name = None;
    let mut how = None;
    if let Some(first) = first {
        name = lacks("name").then(|| first.name.clone());
        let lacks_both = lacks("method") && lacks("cache");
        how = lacks_both.then(|| format!("method: {}, with a {} cache", method(first), first.cache));
    }
    crate::text::join(name.into_iter().chain([table(columns)]).chain(how), "\n")
}

/// Where its time goes, how it settled, and what bounds it.
pub(crate) fn details(result: &Measurement, whose: &str) -> Vec<String> {
    let kernels = result.dispatches.as_ref().and_then(|found| dispatches(found, whose));
    [kernels, sustained(result, whose), explanation(result, whose), accesses(result, whose)]
        .into_iter()
        .flatten()
        .collect()
}

/// Between the sides of a few comparisons, or between a winner and the next.
fn code_differences(report: &Report) -> Vec<String> {
    if let Some((tuning, best)) = report.tuning.as_ref().zip(report.best.as_ref()) {
        let next = ranked(report, tuning).into_iter().skip(1).find(|result| result.explanation.is_some());
        return Vec::from_iter(next.and_then(|next| differences([("the winner", best), ("the next", next)])));
    }
    let few = if report.comparisons.len() <= MOST_EXPLAINED { &report.comparisons[..] } else { &[] };
    let of_pair = |comparison: &crate::Comparison| {
        let [old, new] = [report.results.get(comparison.old)?, report.results.get(comparison.new)?];
        differences([("old", old), (if few.len() > 1 { &new.name } else { "new" }, new)])
    };
    few.iter().filter_map(of_pair).collect()
}

pub(crate) fn text(report: &Report) -> String {
    let mut parts = match View::of(report) {
        View::Race => tuning(report),
        View::Trace => trace(report),
        View::Fuzz => layouts(report),
        View::Ranking => vec![table(ranking(report))],
        View::Suite => vec![suite(report)],
        View::Pairs if report.comparisons.len() > 1 => vec![table(pairs(report))],
        View::Pairs => vec![measurements(&report.results), crate::text::join(&report.comparisons, "\n")],
        View::Measurements if report.results.len() == 2 * Method::ALL.len() => vec![methods(&report.results)],
        View::Measurements => vec![measurements(&report.results)],
    };
    parts.extend(
        report
            .results
            .first()
            .filter(|result| result.steps.len() > 1 && report.comparisons.is_empty() && report.sweep.is_none())
            .map(|result| steps(&result.steps)),
    );
    let libraries = crate::text::distinct(report.results.iter().filter_map(|result| result.library.as_deref()));
    parts.extend((!libraries.is_empty()).then(|| format!("library: {}", crate::text::join(libraries, "; "))));
    parts.extend(Some(summary(report, &str::to_owned).join("\n")).filter(|lines| !lines.is_empty()));
    let whose = whose(report);
    let explained = report.main_results();
    let has_column = matches!(View::of(report), View::Suite | View::Race);
    if explained.len() <= MOST_EXPLAINED {
        parts.extend(explained.iter().flat_map(|result| details(result, &whose(result))));
    } else if !has_column && explained.iter().any(|result| result.explanation.is_some()) {
        parts.push(table(results(report, explained)));
    }
    if explained.len() > MOST_EXPLAINED {
        parts.extend(explained.iter().filter_map(|result| accesses(result, &whose(result))));
    }
    parts.extend(code_differences(report));
    parts.push(crate::text::join(
        [checked(report), passes(report), Some(device(report))].into_iter().flatten().chain(warnings(report)),
        "\n",
    ));
    parts.extend(capture_line(report));
    parts.join("\n\n")
}
