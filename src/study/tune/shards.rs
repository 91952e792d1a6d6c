//! Tuning on many machines: how the candidates are split into shards, and how the shards' reports become one.

use super::TuneOptions;
use super::plan::{Choices, Plan};
use super::settle::FINALISTS_OF_EACH;
use crate::error::{Result, require};
use crate::results::{DeviceInfo, Measurement, Params, Report, Status, Time, WarningList};
use crate::search::{Listing, Strategy};
use crate::workload::{Program, ProgramFile, too_many_candidates};
use std::collections::HashMap;
use std::time::Instant;

/// A lost machine costs at most this many candidates.
const LARGEST_SHARD: usize = 256;

/// The candidates that vote on the right outputs, where nothing says what they are.
const VOTERS: usize = 16;

/// A model chooses so many for each worker, and then waits for their results.
const TRIALS_IN_A_ROUND: usize = 4;

/// A model's shards are small, and most hold nothing good. Two GPUs of one model do not differ by this much.
const CLEARLY_SLOWER: f64 = 1.5;

/// What there is to try.
#[derive(Clone, Copy)]
pub enum Candidates<'a> {
    /// A file's space.
    File(&'a ProgramFile),
    /// Programs.
    List(&'a [Program]),
}

/// What there is to split.
pub struct Split<'a> {
    /// The whole space.
    pub candidates: Candidates<'a>,
    /// The shards that can run at once.
    pub workers: usize,
    /// Only its strategy, its limits and its seed count here.
    pub options: &'a TuneOptions,
    /// Whether there is an `expect` or a `reference`.
    pub is_checked: bool,
}

/// The index and the params of the candidate that shards take as their reference.
pub type Reference = Option<(usize, Params)>;

struct Shard {
    /// Ascending, as the report's results are.
    indices: Vec<usize>,
    report: Report,
}

impl Shard {
    fn cost(&self, result: &Measurement) -> Option<f64> {
        self.report.tuning.as_ref().map(|tuning| tuning.objective).unwrap_or_default().cost(result)
    }

    fn results(&self) -> impl Iterator<Item = (usize, &Measurement)> {
        self.indices.iter().copied().zip(&self.report.results)
    }

    fn best_cost(&self) -> f64 {
        self.report.best.as_ref().and_then(|best| self.cost(best)).unwrap_or(f64::INFINITY)
    }

    /// The programs may say themselves what is right.
    fn needs_no_vote(&self) -> bool {
        let Some(tuning) = &self.report.tuning else { return false };
        matches!(tuning.checked_against.as_str(), "expect" | "reference" | "nothing")
    }

    /// The winner first.
    fn finalists(&self) -> Vec<usize> {
        let is_leader = |result: &Measurement| result.status == Status::Ok && result.same_as.is_none();
        let mut leaders: Vec<_> = self.results().filter(|(_, result)| is_leader(result)).collect();
        let rank = |result: &Measurement| (Some(result) != self.report.best.as_ref(), self.cost(result));
        leaders.sort_by(|(_, a), (_, b)| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
        leaders.into_iter().take(FINALISTS_OF_EACH).map(|(index, _)| index).collect()
    }
}

/// Tunes through `run`, which tunes each of some shards with [`TuneOptions::only`] and gives their reports in order.
///
/// Only the finalists have times in the result. The others' are from other devices, and stay in [`Report::shards`].
pub fn tune(split: &Split, mut run: impl FnMut(&[Vec<usize>], &Reference) -> Result<Vec<Report>>) -> Result<Report> {
    if let Candidates::File(file) = split.candidates {
        require!(file.sweep.is_empty(), "a cluster tunes one problem at a time; set each param of the file's [sweep]");
    }
    let began = Instant::now();
    let mut cluster = Cluster {
        run: &mut run,
        search: ClusterSearch::new(split)?,
        device: None,
        reference: None,
        shards: Vec::new(),
    };
    if !split.is_checked {
        cluster.vote()?;
    }
    cluster.search_in_rounds(split.workers)?;
    let last = cluster.race_finalists()?;
    let mut report = cluster.into_report(last);
    if !split.is_checked && !split.options.majority {
        refuse_disagreement(&mut report);
    }
    Ok(Report { wall_ms: Time::from(began.elapsed()).as_millis(), ..report })
}

/// Shards are held against the winner of the first few candidates, which is right only if all agree with it.
fn refuse_disagreement(report: &mut Report) {
    let differs = |result: &Measurement| {
        result.status == Status::Inconclusive || result.check.as_ref().is_some_and(|check| check.wrong > 0)
    };
    if !report.results.iter().any(differs) {
        return;
    }
    report.best = None;
    let cause = "the candidates' outputs differ, and there is no reference to tell which is right; give `expect` or `reference`, or widen rtol and atol (give --majority to take the largest group)";
    for result in report.results.iter_mut().filter(|result| result.error.is_none() || differs(result)) {
        let failed = Measurement::failed(&result.name, &crate::Error::Inconclusive(cause.into()));
        *result = Measurement { params: std::mem::take(&mut result.params), ..failed };
    }
}

type Run<'r> = &'r mut dyn FnMut(&[Vec<usize>], &Reference) -> Result<Vec<Report>>;

struct Cluster<'r> {
    run: Run<'r>,
    search: ClusterSearch,
    /// That of the first shard.
    device: Option<DeviceInfo>,
    reference: Reference,
    shards: Vec<Shard>,
}

impl Cluster<'_> {
    fn tune_each(&mut self, mut shards: Vec<Vec<usize>>) -> Result<Vec<Shard>> {
        for indices in &mut shards {
            indices.sort_unstable();
        }
        let reports = (self.run)(&shards, &self.reference)?;
        require!(
            reports.iter().map(|report| report.results.len()).eq(shards.iter().map(Vec::len)),
            "a shard's report does not have a result for each of its candidates"
        );
        for Report { device, .. } in &reports {
            let first = self.device.get_or_insert_with(|| device.clone());
            require!(
                device.is_same_model(first),
                "the shards ran on different models, whose winners may differ: [{first}] and [{device}]; give the run one kind"
            );
        }
        Ok(shards.into_iter().zip(reports).map(|(indices, report)| Shard { indices, report }).collect())
    }

    /// Finds the reference. Shards that each held their own vote could come to different right outputs.
    fn vote(&mut self) -> Result<()> {
        while self.reference.is_none() {
            let voters = self.search.take(VOTERS)?;
            if voters.is_empty() {
                break;
            }
            let vote = self.tune_each(vec![voters])?.swap_remove(0);
            self.search.tell(&vote);
            if vote.needs_no_vote() {
                self.shards.push(vote);
                break;
            }
            self.reference = vote.report.best.as_ref().map(|best| (vote.finalists()[0], best.params.clone()));
            self.shards.push(vote);
        }
        Ok(())
    }

    fn search_in_rounds(&mut self, workers: usize) -> Result<()> {
        let in_a_round = if self.search.plan.learns() { TRIALS_IN_A_ROUND * workers } else { usize::MAX };
        loop {
            let indices = self.search.take(in_a_round)?;
            if indices.is_empty() {
                return Ok(());
            }
            let parts = indices.len().div_ceil(LARGEST_SHARD).max(workers).min(indices.len());
            let part = |first| indices[first..].iter().step_by(parts).copied().collect();
            for shard in self.tune_each((0..parts).map(part).collect())? {
                self.search.tell(&shard);
                self.shards.push(shard);
            }
        }
    }

    /// `None` if no shard has a winner.
    fn race_finalists(&mut self) -> Result<Option<Shard>> {
        let least = self.shards.iter().map(Shard::best_cost).fold(f64::INFINITY, f64::min);
        let contenders = self
            .shards
            .iter()
            .filter(|shard| !self.search.plan.learns() || shard.best_cost() <= CLEARLY_SLOWER * least);
        let finalists = Vec::from_iter(contenders.flat_map(Shard::finalists));
        if finalists.is_empty() {
            return Ok(None);
        }
        Ok(self.tune_each(vec![finalists])?.pop())
    }

    fn into_report(self, last: Option<Shard>) -> Report {
        let ClusterSearch { plan, mut taken, reported_strategy, .. } = self.search;
        if !plan.reports_in_order_tried {
            taken.sort_unstable();
        }
        let mut merged = merge(self.shards, last, &taken);
        if let Some(tuning) = &mut merged.tuning {
            let summary = plan.summary();
            tuning.strategy = reported_strategy.map(|strategy| strategy.to_string()).or(summary.strategy);
            tuning.search_ms = summary.search_ms;
        }
        merged
    }
}

/// One plan for all shards, in terms of indices.
struct ClusterSearch {
    plan: Plan,
    listing: Listing,
    taken: Vec<usize>,
    /// The strategy, if that is not the plan's.
    reported_strategy: Option<Strategy>,
}

impl ClusterSearch {
    fn new(split: &Split) -> Result<Self> {
        let points;
        let mut tune = split.options.clone();
        let choices = match split.candidates {
            Candidates::File(file) => {
                points = file.points()?;
                tune = tune.with_defaults_of(file)?;
                Choices::Grid(&points)
            }
            Candidates::List(programs) => {
                Choices::List(programs.len(), Box::new(|point| programs[point].params.clone()))
            }
        };
        tune.check()?;
        let listing = choices.list(Strategy::Exhaustive, &tune.options.control)?.ok_or_else(too_many_candidates)?;
        // Neighbours tend to be alike, in their cost and in their mistakes.
        let is_whole = tune.chosen_strategy() == Strategy::Exhaustive && tune.trials.or(tune.sample).is_none();
        if is_whole {
            tune.strategy = None;
            tune.sample = Some(usize::MAX);
        }
        let mut plan = Plan::new(&choices, Some(listing.clone()), &tune)?;
        plan.prefer(&tune.first)?;
        let reported_strategy = if is_whole { Some(Strategy::Exhaustive) } else { None };
        Ok(ClusterSearch { plan, listing, taken: Vec::new(), reported_strategy })
    }

    fn take(&mut self, most: usize) -> Result<Vec<usize>> {
        let mut indices = Vec::new();
        while indices.len() < most
            && let Some(point) = self.plan.propose()?
        {
            indices.push(self.listing.index_of(point));
        }
        self.taken.extend(&indices);
        Ok(indices)
    }

    fn tell(&mut self, shard: &Shard) {
        for (index, result) in shard.results() {
            self.plan.proposer().tell(self.listing.point(index), shard.cost(result));
        }
    }
}

/// A time from another device is not to be held against the finalists'.
fn untimed(result: &Measurement) -> Measurement {
    let status = if result.status == Status::Ok { Status::Slower } else { result.status };
    Measurement {
        status,
        time_us: None,
        ci95_us: None,
        samples_us: Vec::new(),
        host_us: None,
        steps: Vec::new(),
        ..result.clone()
    }
}

/// `order` has the index of each result.
fn merge(shards: Vec<Shard>, last: Option<Shard>, order: &[usize]) -> Report {
    let mut results: HashMap<_, _> =
        shards.iter().flat_map(Shard::results).map(|(index, result)| (index, untimed(result))).collect();
    for (index, result) in last.iter().flat_map(Shard::results) {
        let launches = result.launches + results[&index].launches;
        let device_ms = result.device_ms + results[&index].device_ms;
        results.insert(index, Measurement { launches, device_ms, ..result.clone() });
    }

    let reports: Vec<_> = shards.iter().chain(&last).map(|shard| &shard.report).collect();
    let mut merged = reports[reports.len() - 1].clone();
    merged.best = last.as_ref().and_then(|last| last.finalists().first().map(|winner| results[winner].clone()));
    merged.warnings.add_new_codes(reports.iter().flat_map(|report| report.warnings.clone()));
    if let Some(tuning) = &mut merged.tuning {
        for earlier in reports.iter().rev().skip(1).filter_map(|report| report.tuning.as_ref()) {
            tuning.add_costs_of(earlier);
            tuning.checked_against.clone_from(&earlier.checked_against);
        }
    }
    Report {
        results: order.iter().filter_map(|index| results.remove(index)).collect(),
        shards: shards.into_iter().map(|shard| shard.report).collect(),
        ..merged
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Tuning;

    /// Candidate i takes i + 1 µs.
    fn report(indices: &[usize], arch: &str) -> Report {
        let result = |&index: &usize| {
            let status = if index == indices[0] { Status::Ok } else { Status::Slower };
            Measurement { name: index.to_string(), status, time_us: Some(index as f64 + 1.0), ..Default::default() }
        };
        let mut device = DeviceInfo::default();
        device.arch = arch.into();
        let report = Report::new(device, indices.iter().map(result).collect());
        Report { best: report.results.first().cloned(), tuning: Some(Tuning::default()), ..report }
    }

    fn tune_600(
        options: TuneOptions,
        run: impl FnMut(&[Vec<usize>], &Reference) -> Result<Vec<Report>>,
    ) -> Result<Report> {
        let programs =
            Vec::from_iter((0..600).map(|index| Program::new("").with_params([("A".into(), index.into())].into())));
        tune(&Split { candidates: Candidates::List(&programs), workers: 2, options: &options, is_checked: false }, run)
    }

    #[test]
    fn one_model_learns_from_all_shards() {
        let merged = tune_600(TuneOptions { trials: Some(40), ..Default::default() }, |shards, _| {
            Ok(shards.iter().map(|indices| report(indices, "gfx942")).collect())
        })
        .unwrap();
        assert_eq!((merged.results.len(), merged.best.unwrap().name.as_str()), (40, "0"));
    }

    #[test]
    fn a_vote_comes_first_and_only_finalists_keep_their_times() {
        let mut rounds = Vec::new();
        let merged = tune_600(TuneOptions::default(), |shards, reference| {
            rounds.push((Vec::from_iter(shards.iter().map(Vec::len)), reference.is_some()));
            Ok(shards.iter().map(|indices| report(indices, "gfx942")).collect())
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
        let merged = tune_600(TuneOptions::default(), |shards, _| {
            Ok(shards.iter().zip(&mut models).map(|(indices, arch)| report(indices, arch)).collect())
        });
        assert!(merged.unwrap_err().to_string().contains("different models"));
    }
}
