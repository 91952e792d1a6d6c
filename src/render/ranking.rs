//! Several new candidates against an old one, as text.

use super::table::{table, time, uncertainty};
use crate::text::join;
use crate::{Comparison, Measurement, Report};
use std::collections::{HashMap, HashSet};

/// The params that differ between results of one name: those of a sweep.
pub(super) fn swept(report: &Report) -> Vec<&String> {
    let (mut first_of_name, mut names) = (HashMap::new(), indexmap::IndexSet::new());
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
pub(super) fn ranking(report: &Report) -> String {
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
    let row = |&(_, rank, place): &(usize, usize, usize)| {
        let (result, found): (_, Option<&&Comparison>) = (&report.results[place], by_new.get(&place));
        let cell = |text: fn(&Comparison) -> Option<String>| found.and_then(|found| text(found)).unwrap_or_default();
        vec![
            point(&swept, result),
            if rank == 0 { "old".into() } else { cell(|found| found.rank.map(|rank| rank.to_string())) },
            result.name.clone(),
            result.status.to_string(),
            time(result.time_us),
            uncertainty(result),
            cell(|found| Some(format!("{:.4}×", found.ratio))),
            cell(|found| found.ci95.map(|[low, high]| format!("{low:.4} to {high:.4}"))),
            cell(|found| Some(found.verdict.to_string())),
        ]
    };
    table(
        &["at", "rank", "name", "status", "time", "95%", "new/old", "95% of all", "verdict"],
        order.iter().map(row).collect(),
    )
}
