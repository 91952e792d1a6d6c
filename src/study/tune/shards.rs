//! Tuning on many machines: how the candidates are split into shards, and how the shards' reports become one.

use super::TuneOptions;
use super::plan::Plan;
use super::settle::FINALISTS_OF_EACH;
use crate::error::{Result, require};
use crate::results::{Measurement, Params, Report, Status, Time};
use crate::search::Space;
use crate::timing::Options;
use std::collections::BTreeMap;
use std::time::Instant;

/// A lost machine costs at most this many candidates.
const LARGEST_SHARD: usize = 256;

/// The candidates that vote on the right outputs, where nothing says what they are.
const VOTERS: usize = 16;

/// What there is to split.
pub struct Split {
    /// In the whole space.
    pub candidates: usize,
    /// The shards that can run at once.
    pub workers: usize,
    /// As in [`TuneOptions`].
    pub sample: Option<usize>,
    /// Decides the sample, and who shares a shard.
    pub seed: u64,
    /// Whether there is an `expect` or a `reference`.
    pub is_checked: bool,
}

/// The place and the params of the candidate that shards take as their reference.
pub type Reference = Option<(usize, Params)>;

struct Shard {
    /// Ascending, as the report's results are.
    places: Vec<usize>,
    report: Report,
}

impl Shard {
    fn results(&self) -> impl Iterator<Item = (usize, &Measurement)> {
        self.places.iter().copied().zip(&self.report.results)
    }

    /// The winner first.
    fn finalists(&self) -> Vec<usize> {
        let mut leaders: Vec<_> = self.results().filter(|(_, result)| result.status == Status::Ok).collect();
        let rank = |result: &Measurement| (Some(result) != self.report.best.as_ref(), result.time_us);
        leaders.sort_by(|(_, a), (_, b)| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
        leaders.into_iter().take(FINALISTS_OF_EACH).map(|(place, _)| place).collect()
    }
}

/// Tunes through `run`, which tunes each of some shards with [`TuneOptions::only`] and gives their reports in order.
///
/// Only the finalists have times in the result. The others' are from other devices, and stay in [`Report::shards`].
pub fn tune(split: &Split, mut run: impl FnMut(&[Vec<usize>], &Reference) -> Result<Vec<Report>>) -> Result<Report> {
    let (began, mut places) = (Instant::now(), shuffled(split)?);
    let mut first_device = None;
    let mut run = |mut shards: Vec<Vec<usize>>, reference: &Reference| {
        shards.iter_mut().for_each(|places| places.sort_unstable());
        let reports = run(&shards, reference)?;
        require!(
            reports.iter().map(|report| report.results.len()).eq(shards.iter().map(Vec::len)),
            "a shard's report does not have a result for each of its candidates"
        );
        for Report { device, .. } in &reports {
            let first = first_device.get_or_insert_with(|| device.clone());
            require!(
                device.is_same_model(first),
                "the shards ran on different models, whose winners may differ: [{first}] and [{device}]; give the run one kind"
            );
        }
        Ok(Vec::from_iter(shards.into_iter().zip(reports).map(|(places, report)| Shard { places, report })))
    };

    // Shards that each held their own vote could come to different right outputs.
    let (mut shards, mut reference, mut is_checked) = (Vec::new(), None, split.is_checked);
    while !is_checked && reference.is_none() && !places.is_empty() {
        let voters = places.drain(..VOTERS.min(places.len())).collect();
        let vote = run(vec![voters], &None)?.swap_remove(0);
        // The programs may say themselves what is right.
        is_checked = vote
            .report
            .tuning
            .as_ref()
            .is_some_and(|tuning| ["expect", "reference"].contains(&&*tuning.checked_against));
        reference =
            vote.report.best.as_ref().filter(|_| !is_checked).map(|best| (vote.finalists()[0], best.params.clone()));
        shards.push(vote);
    }
    let parts = places.len().div_ceil(LARGEST_SHARD).max(split.workers).min(places.len());
    let part = |first| places[first..].iter().step_by(parts).copied().collect();
    shards.extend(run((0..parts).map(part).collect(), &reference)?);

    let finalists: Vec<_> = shards.iter().flat_map(Shard::finalists).collect();
    let last = if finalists.is_empty() { None } else { run(vec![finalists], &reference)?.pop() };
    Ok(Report { wall_ms: Time::from(began.elapsed()).as_millis(), ..merge(shards, last) })
}

/// Neighbours tend to be alike, in their cost and in their mistakes.
fn shuffled(split: &Split) -> Result<Vec<usize>> {
    let options = Options { seed: split.seed, ..Default::default() };
    let tune = TuneOptions { options, sample: split.sample.or(Some(usize::MAX)), ..Default::default() };
    let space = Space::flat(split.candidates);
    let mut plan = Plan::new(&space, space.list(tune.listing_steps())?, &tune)?;
    std::iter::from_fn(|| plan.strategy.propose().transpose()).collect()
}

fn merge(shards: Vec<Shard>, last: Option<Shard>) -> Report {
    let untimed = |result: &Measurement| {
        let status = if result.status == Status::Ok { Status::Slower } else { result.status };
        let (time_us, ci95_us, samples_us, host_us, steps) = Default::default();
        Measurement { status, time_us, ci95_us, samples_us, host_us, steps, ..result.clone() }
    };
    let mut results: BTreeMap<_, _> =
        shards.iter().flat_map(Shard::results).map(|(place, result)| (place, untimed(result))).collect();
    for (place, result) in last.iter().flat_map(Shard::results) {
        let (launches, device_ms) =
            (result.launches + results[&place].launches, result.device_ms + results[&place].device_ms);
        results.insert(place, Measurement { launches, device_ms, ..result.clone() });
    }

    let reports: Vec<_> = shards.iter().chain(&last).map(|shard| &shard.report).collect();
    let mut merged = reports[reports.len() - 1].clone();
    merged.best = last.as_ref().and_then(|last| last.finalists().first().map(|winner| results[winner].clone()));
    let by_code = reports.iter().flat_map(|report| &report.warnings).map(|warning| (&warning.code, warning.clone()));
    merged.warnings = indexmap::IndexMap::<_, _>::from_iter(by_code).into_values().collect();
    if let Some(tuning) = &mut merged.tuning {
        for earlier in reports.iter().rev().skip(1).filter_map(|report| report.tuning.as_ref()) {
            tuning.compile_ms += earlier.compile_ms;
            tuning.check_ms += earlier.check_ms;
            tuning.measure_ms += earlier.measure_ms;
            tuning.checked_against.clone_from(&earlier.checked_against);
        }
    }
    Report {
        results: results.into_values().collect(),
        shards: shards.into_iter().map(|shard| shard.report).collect(),
        ..merged
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{DeviceInfo, Tuning};

    /// Candidate i takes i + 1 µs.
    fn report(places: &[usize], arch: &str) -> Report {
        let result = |&place: &usize| {
            let status = if place == places[0] { Status::Ok } else { Status::Slower };
            Measurement { name: place.to_string(), status, time_us: Some(place as f64 + 1.0), ..Default::default() }
        };
        let report =
            Report::new(DeviceInfo { arch: arch.into(), ..Default::default() }, places.iter().map(result).collect());
        Report { best: report.results.first().cloned(), tuning: Some(Tuning::default()), ..report }
    }

    const SPLIT: Split = Split { candidates: 600, workers: 2, sample: None, seed: 0, is_checked: false };

    #[test]
    fn a_vote_comes_first_and_only_finalists_keep_their_times() {
        let mut rounds = Vec::new();
        let merged = tune(&SPLIT, |shards, reference| {
            rounds.push((Vec::from_iter(shards.iter().map(Vec::len)), reference.is_some()));
            Ok(shards.iter().map(|places| report(places, "gfx942")).collect())
        })
        .unwrap();
        assert_eq!(rounds, [(vec![16], false), (vec![195, 195, 194], true), (vec![4], true)]);
        assert!(merged.results.iter().map(|result| result.name.parse::<usize>().unwrap()).eq(0..600));
        assert_eq!(merged.results.iter().filter(|result| result.time_us.is_some()).count(), 4);
        assert_eq!((merged.best.unwrap().name.as_str(), merged.shards.len()), ("0", 4));
    }

    #[test]
    fn shards_from_different_models_are_refused() {
        let mut models = ["gfx942", "gfx90a"].into_iter().cycle();
        let merged = tune(&SPLIT, |shards, _| {
            Ok(shards.iter().zip(&mut models).map(|(places, arch)| report(places, arch)).collect())
        });
        assert!(merged.unwrap_err().to_string().contains("different models"));
    }
}
