//! A tuning run as text.

use super::columns::{cells, params, rates, time, time_and_interval, varying};
use super::explanations::bounds;
use super::table::{Column, column, narrowed, table, transposed, width};
use super::winners::flags;
use crate::results::settings_text;
use crate::text::{count, join};
use crate::{KernelInfo, Measurement, Report, Status, Tuning};
use std::collections::BTreeMap;

const SHOWN: usize = 10;

/// The candidates that have a time of their own, from the winner down.
pub(super) fn ranked<'a>(report: &'a Report, tuning: &Tuning) -> Vec<&'a Measurement> {
    let has_time =
        |result: &&Measurement| result.error.is_none() && result.time_us.is_some() && result.same_as.is_none();
    let mut ranked = Vec::from_iter(report.results.iter().filter(has_time));
    let is_best = |result: &Measurement| report.best.as_ref().is_some_and(|best| best.name == result.name);
    let rank = |result: &Measurement| {
        (!is_best(result), result.status, result.burst_us.is_none(), tuning.objective.cost(result))
    };
    ranked.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
    ranked
}

/// Beside times under load, one that is only a burst's goes in that column.
fn with_bursts_apart(shown: &[&Measurement]) -> Vec<Measurement> {
    let is_sustained = shown.iter().any(|result| result.burst_us.is_some());
    let apart = |&result: &&Measurement| match result.burst_us {
        None if is_sustained => {
            Measurement { time_us: None, ci95_us: None, burst_us: result.time_us, ..result.clone() }
        }
        _ => result.clone(),
    };
    shown.iter().map(apart).collect()
}

/// The params that tell the points of a sweep apart.
pub(super) fn swept<'a>(report: &'a Report, tuning: &Tuning) -> Vec<&'a String> {
    let names = report.winners.iter().take(1).flat_map(|winner| winner.params.keys());
    varying(&report.winners, names.filter(|name| !tuning.space.contains(name)))
}

/// Whether the candidates came as a list, with names that say something else than their params do.
pub(super) fn has_own_names(report: &Report, tuning: &Tuning) -> bool {
    let names = varying(&report.results, &tuning.space);
    let is_in_name = |result: &Measurement| names.iter().all(|name| result.name.contains(&format!("{name}=")));
    tuning.space.is_empty() || !report.results.iter().all(is_in_name)
}

/// A row for each of `shown`, or a column if the params are too many for that. Gives the number that fit too.
fn candidates(report: &Report, tuning: &Tuning, shown: &[&Measurement], figures: Vec<Column>) -> (String, usize) {
    let mut columns = vec![column("#", (1..=shown.len()).map(|rank| rank.to_string()))];
    let is_named = has_own_names(report, tuning);
    columns.extend(is_named.then(|| cells("name", shown, |result| result.name.clone())));
    let params = params(shown, varying(&report.results, &tuning.space));
    columns.extend(params.into_iter().map(|column| if is_named { column.optional() } else { column }));
    columns.extend(figures.into_iter().filter(|column| !column.is_empty()));
    match is_named {
        true => (table(columns), shown.len()),
        false => narrowed(&mut columns.clone()).map_or_else(|| transposed(&columns), |text| (text, shown.len())),
    }
}

fn constants(report: &Report, tuning: &Tuning) -> Option<String> {
    let first = report.results.first()?;
    let varying = varying(&report.results, &tuning.space);
    let names = tuning.space.iter().filter(|name| !varying.contains(name));
    let words = names.filter_map(|name| first.params.get_key_value(name)).map(|param| settings_text([param]));
    (varying.len() < tuning.space.len()).then(|| filled("in all:", words))
}

/// Puts words on lines as wide as a table.
fn filled(label: &str, words: impl IntoIterator<Item = String>) -> String {
    let mut lines = vec![label.to_owned()];
    for word in words {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < width() => *line += &format!(" {word}"),
            _ => lines.push(format!("  {word}")),
        }
    }
    lines.join("\n")
}

fn leaders(report: &Report, tuning: &Tuning, ranked: &[&Measurement]) -> String {
    let shown = with_bursts_apart(&ranked[..ranked.len().min(SHOWN)]);
    let shown = &Vec::from_iter(&shown)[..];
    let runs = cells("runs", shown, |result| result.launches.to_string()).optional();
    let figures = time_and_interval(shown).into_iter().chain(rates(shown)).chain([runs]);
    let (text, fitted) = candidates(report, tuning, shown, figures.collect());
    let slowest = ranked.iter().filter_map(|result| result.time_us).reduce(f64::max);
    let rest = (fitted < ranked.len())
        .then(|| format!("and {} more, the slowest at {}", ranked.len() - fitted, time(slowest)));
    join([text].into_iter().chain(rest).chain(constants(report, tuning)), "\n")
}

/// The most that any kernel of each candidate needs. Those that spill come first, since they are what is looked for.
fn resources(report: &Report, tuning: &Tuning) -> Option<String> {
    type Figure = fn(&KernelInfo) -> u32;
    let most = |result: &Measurement, figure: Figure| result.kernels.iter().map(figure).max().unwrap_or_default();
    let spills: Figure = |kernel| kernel.vgpr_spills + kernel.sgpr_spills;
    let mut compiled = Vec::from_iter(report.results.iter().filter(|result| result.error.is_none()));
    compiled.sort_by_key(|result| std::cmp::Reverse((most(result, spills), most(result, |kernel| kernel.vgprs))));
    let shown = &compiled[..compiled.len().min(2 * SHOWN)];
    let figures: [(_, Figure); 6] = [
        ("VGPRs", |kernel| kernel.vgprs),
        ("AGPRs", |kernel| kernel.agprs),
        ("SGPRs", |kernel| kernel.sgprs),
        ("spills", spills),
        ("LDS", |kernel| kernel.lds_bytes),
        ("scratch", |kernel| kernel.scratch_bytes),
    ];
    let figures = figures.map(|(heading, figure)| cells(heading, shown, |result| most(result, figure).to_string()));
    let (text, fitted) = (!shown.is_empty()).then(|| candidates(report, tuning, shown, figures.into()))?;
    let rest = (fitted < compiled.len()).then(|| format!("and {} more; --csv lists all", compiled.len() - fitted));
    let spilling = compiled.iter().filter(|result| most(result, spills) > 0).count();
    let summary = format!("{spilling} of {} spill registers; LDS and scratch are in bytes", compiled.len());
    Some(join([text].into_iter().chain(rest).chain(constants(report, tuning)).chain([summary]), "\n"))
}

/// The winner at each point of a sweep.
fn winners(report: &Report, tuning: &Tuning) -> Vec<Column> {
    let winners = Vec::from_iter(&report.winners);
    let mut columns =
        params(&winners, swept(report, tuning).into_iter().chain(varying(&report.results, &tuning.space)));
    columns.extend(time_and_interval(&winners));
    columns.extend(rates(&winners));
    columns.extend(bounds(&winners));
    columns.push(cells("status", &winners, |winner| {
        winner.error.as_ref().map(|_| "no winner".into()).unwrap_or_default()
    }));
    columns
}

/// The winners, or the leaders, where there is room for every column.
pub(super) fn overview(report: &Report, tuning: &Tuning) -> Vec<Column> {
    if report.winners.len() > 1 {
        return winners(report, tuning);
    }
    let shown = with_bursts_apart(&Vec::from_iter(ranked(report, tuning).into_iter().take(SHOWN)));
    let shown = Vec::from_iter(&shown);
    let name = has_own_names(report, tuning).then(|| cells("name", &shown, |result| result.name.clone()));
    name.into_iter()
        .chain(params(&shown, &tuning.space))
        .chain(time_and_interval(&shown))
        .chain(rates(&shown))
        .collect()
}

fn outcomes(report: &Report, tuning: &Tuning) -> Vec<String> {
    let mut by_status: BTreeMap<Status, Vec<_>> = BTreeMap::new();
    report.results.iter().for_each(|result| by_status.entry(result.status).or_default().push(result));
    let counts = join(by_status.iter().map(|(status, results)| format!("{} {status}", results.len())), ", ");
    let resumed = if tuning.resumed > 0 { format!(" ({} from the journal)", tuning.resumed) } else { String::new() };
    let mut lines =
        vec![format!("{} of {}{resumed}: {counts}", report.results.len(), count(tuning.candidates, "candidate"))];
    let twins = report.results.iter().filter(|result| result.same_as.is_some()).count();
    lines.extend((twins > 0).then(|| format!("  {twins} had the code and launch of another, and took its result")));
    for (status, first) in by_status.iter().map(|(status, results)| (status, results[0])) {
        let cause = first.error.as_deref().map(|error| {
            error.lines().find(|line| line.contains("error")).or(error.lines().next()).unwrap_or_default()
        });
        lines.extend(cause.map(|cause| format!("  first {status}, {}:\n    {cause}", first.name)));
    }
    lines
}

fn costs(report: &Report, tuning: &Tuning) -> Vec<String> {
    let millis = |millis: f64| time(Some(millis * 1e3));
    let [compiling, checking, measuring, wall] =
        [tuning.compile_ms, tuning.check_ms, tuning.measure_ms, report.wall_ms].map(millis);
    let compiles = tuning.compiles.filter(|&compiles| compiles > 0).map(|compiles| count(compiles, "compile"));
    if tuning.compile_only {
        return vec![join([format!("{wall} in all")].into_iter().chain(compiles), "; ")];
    }
    let on_device = millis(report.results.iter().map(|result| result.device_ms).fold(0.0, |sum, millis| sum + millis));
    let strategy = (tuning.strategy.as_ref().zip(tuning.search_ms))
        .map(|(strategy, search_ms)| format!("strategy: {strategy}, choosing took {}", millis(search_ms)));
    let group = |(index, names): (usize, &Vec<String>)| format!("group {}: {}", index + 1, crate::text::list(names));
    let mut lines = vec![
        format!("{wall} in all: compiling {compiling}, checking {checking}, measuring {measuring}"),
        join(strategy.into_iter().chain(compiles).chain([format!("device time {on_device}")]), "; "),
        format!("outputs checked against: {}", tuning.checked_against),
    ];
    lines.extend(tuning.groups.iter().take(SHOWN).enumerate().map(group));
    lines
}

fn verdict(best: &Measurement, report: &Report, tuning: &Tuning, ranked: &[&Measurement]) -> String {
    let flags = flags(tuning.space.iter().filter_map(|name| best.params.get_key_value(name)));
    let winner = if has_own_names(report, tuning) { best.name.clone() } else { flags };
    let by = if tuning.objective.is_time() { String::new() } else { format!(" by {}", tuning.objective) };
    let shown = ranked.iter().zip(1..=SHOWN).filter(|(result, _)| tuning.ties.contains(&result.name));
    let mut ties = Vec::from_iter(shown.map(|(_, rank)| format!("#{rank}")));
    ties.extend((ties.len() < tuning.ties.len()).then(|| format!("{} more", tuning.ties.len() - ties.len())));
    let ties = (!ties.is_empty()).then(|| format!("cannot be told from it: {}", ties.join(", ")));
    join([format!("best{by}: {winner}")].into_iter().chain(ties), "\n")
}

pub(super) fn tuning(report: &Report) -> Vec<String> {
    let Some(tuning) = &report.tuning else { return Vec::new() };
    let ranked = ranked(report, tuning);
    let overview = match report.winners.len() {
        _ if tuning.compile_only => resources(report, tuning),
        0 | 1 => (!ranked.is_empty()).then(|| leaders(report, tuning, &ranked)),
        _ => Some(join([table(winners(report, tuning))].into_iter().chain(constants(report, tuning)), "\n")),
    };
    let summary = [outcomes(report, tuning), costs(report, tuning)].concat().join("\n");
    overview
        .into_iter()
        .chain([summary])
        .chain(report.best.as_ref().map(|best| verdict(best, report, tuning, &ranked)))
        .collect()
}
