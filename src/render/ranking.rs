//! Several new candidates against an old one, as text.

use super::columns::{cells, params, time_and_interval};
use super::table::{Column, column};
use crate::text::join;
use crate::{Comparison, Measurement, Report};
use std::collections::{HashMap, HashSet};

/// The params of its sweep. An older report tells them only as those that differ between results of one name.
pub(super) fn swept(report: &Report) -> Vec<&String> {
    if let Some(names) = &report.sweep {
        return names.iter().collect();
    }
    let mut first_of_name = HashMap::new();
    let mut names = indexmap::IndexSet::new();
    for result in &report.results {
        let first: &Measurement = first_of_name.entry(&result.name).or_insert(result);
        names.extend(
            result.params.iter().filter(|(name, value)| first.params.get(*name) != Some(value)).map(|(name, _)| name),
        );
    }
    names.into_iter().collect()
}

pub(super) fn point(swept: &[&String], result: &Measurement) -> String {
    join(swept.iter().filter_map(|&name| Some(format!("{name}={}", result.params.get(name)?))), " ")
}

/// At each point the old one, then the new ones from the quickest, then those that failed.
pub(super) fn ranking(report: &Report) -> Vec<Column> {
    let by_new: HashMap<_, _> = report.comparisons.iter().map(|comparison| (comparison.new, comparison)).collect();
    let (swept, olds): (_, HashSet<_>) =
        (swept(report), report.comparisons.iter().map(|comparison| comparison.old).collect());
    let is_old = |place: usize, result: &Measurement| {
        olds.contains(&place) || (result.error.is_none() && !by_new.contains_key(&place))
    };
    let mut order = Vec::new();
    for (place, result) in report.results.iter().enumerate() {
        let last_group = order.last().map_or(0, |(group, _, _)| *group);
        let rank = by_new.get(&place).and_then(|comparison| comparison.rank).unwrap_or(usize::MAX);
        order.push(if is_old(place, result) || place == 0 { (place, 0, place) } else { (last_group, rank, place) });
    }
    order.sort_unstable();
    let results = Vec::from_iter(order.iter().map(|&(_, _, place)| &report.results[place]));
    let compared = |heading, text: fn(&Comparison) -> Option<String>| {
        column(
            heading,
            order.iter().map(|(_, _, place)| by_new.get(place).and_then(|found| text(found)).unwrap_or_default()),
        )
    };
    let rank = |&(_, rank, _): &(usize, usize, usize)| match rank {
        0 => "old".into(),
        usize::MAX => String::new(),
        _ => rank.to_string(),
    };
    let verdict = |(&(_, _, place), result): (&(usize, usize, usize), &&Measurement)| match result.error {
        Some(_) => result.status.to_string(),
        None => by_new.get(&place).map(|found| found.verdict.to_string()).unwrap_or_default(),
    };
    let [time, interval, _] = time_and_interval(&results);
    let mut columns = params(&results, swept);
    columns.extend([
        column("rank", order.iter().map(rank)),
        cells("name", &results, |result| result.name.clone()),
        time,
        interval.optional(),
        compared("new/old", ratio),
        compared("its 95% range", range),
        column("verdict", order.iter().zip(&results).map(verdict)),
    ]);
    columns
}

pub(super) fn ratio(found: &Comparison) -> Option<String> {
    Some(format!("{:.3}×", found.ratio))
}

pub(super) fn range(found: &Comparison) -> Option<String> {
    found.ci95.map(|[low, high]| format!("{low:.3} to {high:.3}"))
}
