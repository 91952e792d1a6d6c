//! Which result of an old report each result of a new one goes with.

use crate::results::{Measurement, Report, settings_text};
use std::collections::HashMap;

type Key = fn(&Report, &Measurement) -> Option<String>;

/// From the surest. A later one is tried only among the results that are left.
const KEYS: [Key; 3] = [
    |_, result| Some(format!("{} {}", result.benchmark.as_ref()?.key, result.name)),
    |_, result| Some(result.benchmark.as_ref()?.key.clone()),
    |report, result| {
        let mut point = report.point_of(result);
        point.sort_keys();
        Some(format!("{} {}", settings_text(&point), if report.tuning.is_some() { "" } else { &result.name }))
    },
];

/// For each of the new report's [main results](Report::main_results), the place of its partner among the old one's.
pub(super) fn partners(old: &Report, new: &Report) -> Vec<Option<usize>> {
    let olds = old.main_results();
    let news = new.main_results();
    if olds.len() == 1 && news.len() == 1 && (old.sweep.is_none() || new.sweep.is_none()) {
        return vec![Some(0)];
    }
    let mut partners = vec![None; news.len()];
    let mut is_taken = vec![false; olds.len()];
    for key in KEYS {
        let key = |report, result: &Measurement| Some((key(report, result)?, result.conditions()));
        let mut free = HashMap::<_, Vec<_>>::new();
        for (place, result) in olds.iter().enumerate().rev().filter(|(place, _)| !is_taken[*place]) {
            key(old, result).into_iter().for_each(|key| free.entry(key).or_default().push(place));
        }
        for (result, partner) in news.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
            *partner = key(new, result).and_then(|key| free.get_mut(&key)?.pop());
            partner.iter().for_each(|&place| is_taken[place] = true);
        }
    }
    partners
}
