//! Sweeps and races as text.

use super::table::{measurements, table, time, uncertainty};
use super::winners::flags;
use crate::results::settings_text;
use crate::text::{count, join, list};
use crate::{Comparison, Measurement, Report, Status};
use std::collections::BTreeMap;

const SHOWN: usize = 10;

pub(super) fn sweep(report: &Report) -> Vec<String> {
    let mut by_op: indexmap::IndexMap<_, Vec<(&[Measurement], &Comparison)>> = Default::default();
    for case in report.results.chunks(2).zip(&report.comparisons) {
        by_op.entry(param(&case.0[0], "op")).or_default().push(case);
    }
    let mut parts = Vec::new();
    for (op, cases) in &mut by_op {
        // Each list goes by the end of the interval that speaks against it, so that no noisy case leads one.
        let distances = |case: &Comparison| {
            let [low, high] = case.ci95.unwrap_or([0.0, f64::INFINITY]).map(|end| end.max(0.0).ln());
            (low.max(-high).max(0.0), high.max(-low))
        };
        cases.sort_by(|(_, a), (_, b)| distances(a).1.total_cmp(&distances(b).1));
        let closest = SHOWN.min(cases.len().div_ceil(2));
        let mut furthest = cases[closest..].to_vec();
        furthest.sort_by(|(_, a), (_, b)| distances(b).0.total_cmp(&distances(a).0));
        furthest.truncate(SHOWN);
        for (title, shown) in [("closest", &cases[..closest]), ("furthest apart", &furthest)]
            .into_iter()
            .filter(|(_, shown)| !shown.is_empty())
        {
            parts.push(format!(
                "{op}: the {} of {} where the types are {title}\n{}",
                shown.len(),
                count(cases.len(), "case"),
                cases_table(shown)
            ));
        }
    }
    parts
}

fn param(result: &Measurement, name: &str) -> String {
    result.params.get(name).map(ToString::to_string).unwrap_or_default()
}

fn cases_table(cases: &[(&[Measurement], &Comparison)]) -> String {
    let (first, second) = (param(&cases[0].0[0], "dtype"), param(&cases[0].0[1], "dtype"));
    let row = |(place, (pair, comparison)): (usize, &(&[Measurement], &Comparison))| {
        let interval = comparison.ci95.map(|[low, high]| format!("{low:.3} to {high:.3}")).unwrap_or_default();
        let layout = ["shape", "order", "steps"].map(|name| param(&pair[0], name));
        [
            &[(place + 1).to_string()][..],
            &layout,
            &[time(pair[0].time_us), time(pair[1].time_us), format!("{:.3}", comparison.ratio), interval],
        ]
        .concat()
    };
    let rows = table(
        &["#", "shape", "order", "steps", &first, &second, &format!("{second}/{first}"), "95%"],
        cases.iter().enumerate().map(row).collect(),
    );
    let commands =
        cases.iter().enumerate().map(|(place, (pair, _))| format!("{:>2}: {}", place + 1, param(&pair[0], "command")));
    format!("{rows}\n{}", join(commands, "\n"))
}

/// The winner at each point of a sweep.
fn winners(winners: &[Measurement], tuned: &[String]) -> String {
    let is_swept = |name: &&String| {
        let values = Option::<Vec<_>>::from_iter(winners.iter().map(|winner| winner.params.get(*name)));
        !tuned.contains(name) && values.is_some_and(|values| values.iter().any(|value| *value != values[0]))
    };
    let swept = Vec::from_iter(winners[0].params.keys().filter(is_swept));
    let row = |winner: &Measurement| {
        let problem = swept.iter().map(|&name| (name, &winner.params[name]));
        let choice = winner
            .error
            .clone()
            .unwrap_or_else(|| flags(winner.params.iter().filter(|(name, _)| tuned.contains(name))));
        vec![settings_text(problem), time(winner.time_us), uncertainty(winner), choice]
    };
    table(&["problem", "time", "95%", "best"], winners.iter().map(row).collect())
}

pub(super) fn race(report: &Report) -> Vec<String> {
    let Some(tuning) = &report.tuning else { return Vec::new() };
    let mut leaders: Vec<_> = report
        .results
        .iter()
        .filter(|result| result.error.is_none() && result.time_us.is_some() && result.same_as.is_none())
        .collect();
    let rank =
        |result: &Measurement| (Some(result) != report.best.as_ref(), result.status, tuning.objective.cost(result));
    leaders.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
    let mut parts = match report.winners.len() {
        0 | 1 => Vec::from_iter((!leaders.is_empty()).then(|| measurements(leaders.into_iter().take(SHOWN)))),
        _ => vec![winners(&report.winners, &tuning.space)],
    };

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
        lines.extend(cause.map(|cause| format!("  first {status}, {}: {cause}", first.name)));
    }
    let millis = |millis: f64| time(Some(millis * 1e3));
    let on_device = millis(report.results.iter().map(|result| result.device_ms).fold(0.0, |sum, millis| sum + millis));
    let [compiling, checking, measuring, wall] =
        [tuning.compile_ms, tuning.check_ms, tuning.measure_ms, report.wall_ms].map(millis);
    lines.push(format!(
        "{wall} in all: compiling {compiling}, checking {checking}, measuring {measuring}; device time {on_device}"
    ));
    if let Some((strategy, search_ms)) = tuning.strategy.as_ref().zip(tuning.search_ms) {
        let compiles = tuning
            .compiles
            .filter(|&compiles| compiles > 0)
            .map(|compiles| format!("; {}", count(compiles, "compile")));
        lines.push(format!(
            "strategy: {strategy}, choosing took {}{}",
            millis(search_ms),
            compiles.unwrap_or_default()
        ));
    }
    lines.push(format!("outputs checked against: {}", tuning.checked_against));
    parts.push(lines.join("\n"));

    if let Some(best) = &report.best {
        let flags = flags(tuning.space.iter().filter_map(|name| best.params.get_key_value(name)));
        let ties = if tuning.ties.is_empty() {
            String::new()
        } else {
            format!("\ncannot be told from it: {}", list(tuning.ties.iter().map(|tie| format!("[{tie}]"))))
        };
        let winner = if tuning.space.is_empty() { best.name.clone() } else { flags };
        let by = if tuning.objective.is_time() { String::new() } else { format!(" by {}", tuning.objective) };
        parts.push(format!("best{by}: {winner}{ties}"));
    }
    parts
}
