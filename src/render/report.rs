//! A report as text.

use super::applications::{capture_line, trace};
use super::clocks::{dispatches, sustained};
use super::columns::method;
use super::explanations::explanation;
use super::layouts::layouts;
use super::measurements::{measurements, methods, steps};
use super::ranking::{point, ranking, swept};
use super::suites::{pairs, results, summary};
use super::table::table;
use super::tuning::tuning;
use super::view::View;
use crate::results::settings_text;
use crate::text::count;
use crate::{Check, Measurement, Method, Report};
use indexmap::IndexMap;

/// More results than this are explained only by their table's columns.
const MOST_EXPLAINED: usize = 3;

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

/// The lines to warn with. Of `fuzz` or a race, only those that bear on the whole.
pub(crate) fn warnings(report: &Report) -> Vec<String> {
    let results = match View::of(report) {
        View::Race if report.winners.is_empty() => report.best.as_slice(),
        View::Race => &report.winners,
        View::Fuzz => &[],
        _ => &report.results,
    };
    let are_many = match View::of(report) {
        View::Pairs => report.comparisons.len() > 1,
        kind => kind != View::Measurements,
    };
    let whose = whose(report);
    let mut repeats = IndexMap::<_, Vec<_>>::new();
    for (place, result) in results.iter().enumerate() {
        for warning in &result.warnings {
            // Among many candidates, what the machine does to all of them is said once.

            repeats.entry((&warning.code, (!are_many).then_some(place))).or_default().push((result, warning));
        }
    }
    let own =
        repeats.into_values().map(|all| format!("warning{}{}: {}", whose(all[0].0), and_more(all.len()), all[0].1));
    own.chain(report.warnings.iter().map(|warning| format!("warning: {warning}"))).collect()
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
    [kernels, sustained(result, whose), explanation(result, whose)].into_iter().flatten().collect()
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
    parts.push(crate::text::join(
        [checked(report), passes(report), Some(device(report))].into_iter().flatten().chain(warnings(report)),
        "\n",
    ));
    parts.extend(capture_line(report));
    parts.join("\n\n")
}
