//! From the trials to a winner: the race, a second check of its finalists, and a final among the devices.

use super::device_worker::DeviceWorker;
use super::devices::Devices;
use super::journal::Record;
use super::journalled_sampler::{JournalledSampler, Race};
use super::trial::{Trial, index_of};
use super::twins::copy_results;
use super::weights::race_for_the_same_work;
use crate::error::{Error, Result};
use crate::key::Key;
use crate::results::{Failure, Method, Report, ReportKind, Status, Tuning, Warning};
use crate::search::Point;
use crate::study::check::{GroupName, ProgramChecker, RIGHT_ONLY_AT_FIRST};
use crate::study::race::Outcome;
use crate::timing::{Request, Sampler};
use std::sync::Arc;

/// Of the winner on each device or in each shard, and those level with it, how many go to the final.
pub(super) const FINALISTS_OF_EACH: usize = 4;

/// A launch that outlasts the winner's this many times cannot win.
const CLEARLY_SLOWER: f64 = 10.0;

const DIFFERS_FROM_ITSELF: &str = "its outputs differ from one launch to another; if any order of them is right, add a step that puts them in a fixed order, or mark that buffer :scratch";

#[derive(Default)]
pub(super) struct Standings {
    /// In the order of their points.
    pub trials: Vec<Trial>,
    /// The winner, and then those that cannot be told from it. Empty if none was right.
    pub leaders: Vec<Point>,
    pub was_cut_short: bool,
    pub warning: Option<Warning>,
}

impl Standings {
    pub fn take_outcome(&mut self, outcome: Outcome) {
        for (point, result) in outcome.results {
            let index = index_of(&self.trials, point);
            self.trials[index].update(result);
        }
        self.leaders = outcome.winner.into_iter().chain(outcome.ties).collect();
        self.was_cut_short = outcome.was_cut_short;
        self.warning = outcome.warning;
    }

    /// Adds the results, the winner and its ties.
    pub fn into_report(mut self, tuning: Tuning, mut report: Report) -> Report {
        copy_results(&mut self.trials, &mut self.leaders);
        let ties = self.leaders.iter().skip(1).map(|&tie| self.trial(tie).result.name.clone()).collect();
        report.best = self.leaders.first().map(|&winner| self.trial(winner).final_result());
        report.warnings.extend(self.warning.take());
        let groups = self.groups_in_doubt();
        self.trials.sort_unstable_by_key(|trial| trial.order);
        let results = self.trials.into_iter().map(|trial| trial.final_result()).collect();
        Report { kind: ReportKind::Tuning, results, tuning: Some(Tuning { ties, groups, ..tuning }), ..report }
    }

    /// The names in each group of candidates that agree, if it is not known which is right.
    fn groups_in_doubt(&self) -> Vec<Vec<String>> {
        let mut by_name = indexmap::IndexMap::<_, Vec<_>>::new();
        for trial in self.trials.iter().filter(|trial| trial.result.status == Status::Inconclusive) {
            if let Some(group @ GroupName::Like(_)) = &trial.check.group {
                by_name.entry(group).or_default().push(trial.result.name.clone());
            }
        }
        let mut groups = Vec::from_iter(by_name.into_values());
        groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
        groups
    }

    /// No check against the reference can tell anything, so none that was checked wins or is blamed.
    pub fn make_inconclusive(&mut self, cause: &Error) {
        self.leaders.clear();
        for trial in &mut self.trials {
            if matches!(trial.result.status, Status::Ok | Status::Slower | Status::Wrong) {
                trial.fail(cause.into());
            }
        }
    }

    pub fn trial(&self, point: Point) -> &Trial {
        &self.trials[index_of(&self.trials, point)]
    }
}

/// Those that were cut off beside a candidate that proved wrong get their whole timeout, and then all race again.
pub(super) fn settle(devices: &mut Devices, checker: &Arc<ProgramChecker>, trials: Vec<Trial>) -> Result<Standings> {
    let mut standings = rank(devices, checker, trials)?;
    let cost = |trial: &Trial, time_us: f64| time_us / trial.work.unwrap_or(1.0);
    let winner = standings.leaders.first().map(|&winner| standings.trial(winner));
    let least = winner.and_then(|winner| Some(cost(winner, winner.result.time_us?))).unwrap_or(f64::INFINITY);
    let may_win = |trial: &Trial| trial.cut_off_us.is_some_and(|limit| cost(trial, limit) < CLEARLY_SLOWER * least);
    if !standings.trials.iter().any(may_win) {
        return Ok(standings);
    }
    let mut trials = Vec::new();
    for mut trial in std::mem::take(&mut standings.trials) {
        if may_win(&trial) {
            let checker = checker.clone();
            trial = devices.run(trial.device, move |worker| evaluate_again(worker, &checker, trial))?;
        }
        trials.push(trial);
    }
    rank(devices, checker, trials)
}

fn evaluate_again(worker: &mut DeviceWorker, checker: &ProgramChecker, mut trial: Trial) -> Result<Trial> {
    let control = worker.shared.options.control.clone();
    if control.is_stopped() || worker.shared.budget.is_spent() {
        return Ok(trial);
    }
    match worker.evaluate(checker, &mut trial, None, &control) {
        Ok(()) | Err(Error::Interrupted) => Ok(trial),
        Err(error) => Err(error),
    }
}

/// Times from two devices are never ranked together: each races its own, and the best of each race again on the first.
fn rank(devices: &mut Devices, checker: &Arc<ProgramChecker>, mut trials: Vec<Trial>) -> Result<Standings> {
    let flaw_beside_peers = checker.peers.judge();
    for trial in trials.iter_mut().filter(|trial| trial.result.error.is_none()) {
        if let Some(flaw) = flaw_beside_peers(&trial.check) {
            trial.fail((&flaw).into());
        }
    }
    loop {
        let mut each = on_each_device(devices, checker, trials)?;
        if each.len() == 1 {
            return Ok(each.swap_remove(0));
        }
        let was_cut_short = each.iter().any(|standings| standings.was_cut_short);
        let Selection { finalists, rest } = select_finalists(each);
        let has_finalists = !finalists.is_empty();
        let checker = checker.clone();
        let mut last = devices.run(0, move |worker| run_final(worker, &checker, finalists))?;
        last.trials.extend(rest);
        last.trials.sort_unstable_by_key(|trial| trial.point);
        if !last.leaders.is_empty() || !has_finalists {
            return Ok(Standings { was_cut_short: was_cut_short || last.was_cut_short, ..last });
        }
        // Every finalist failed there.
        trials = last.trials;
    }
}

/// All devices' trials, by whether they go to the final.
struct Selection {
    /// In the order of their points.
    finalists: Vec<Trial>,
    rest: Vec<Trial>,
}

fn select_finalists(of_each_device: Vec<Standings>) -> Selection {
    let mut finalists = Vec::new();
    let mut rest = Vec::new();
    for Standings { trials, mut leaders, .. } in of_each_device {
        leaders.truncate(FINALISTS_OF_EACH);
        for mut trial in trials {
            if leaders.contains(&trial.point) {
                finalists.push(trial);
                continue;
            }
            if trial.result.status == Status::Ok {
                trial.result.status = Status::Slower;
            }
            rest.push(trial);
        }
    }
    finalists.sort_unstable_by_key(|trial| trial.point);
    Selection { finalists, rest }
}

fn on_each_device(devices: &mut Devices, checker: &Arc<ProgramChecker>, trials: Vec<Trial>) -> Result<Vec<Standings>> {
    let mut by_device: Vec<Vec<_>> = (0..devices.count()).map(|_| Vec::new()).collect();
    for trial in trials {
        by_device[trial.device].push(trial);
    }
    let mut pending = Vec::new();
    for (device, trials) in by_device.into_iter().enumerate() {
        let checker = checker.clone();
        pending.push(devices.start(device, move |worker| race_and_recheck(worker, &checker, trials)));
    }
    pending.into_iter().map(|pending| devices.wait(pending)).collect()
}

/// Each finalist first gets a time on this device.
fn run_final(worker: &mut DeviceWorker, checker: &ProgramChecker, mut finalists: Vec<Trial>) -> Result<Standings> {
    let request = Request::new(Method::Auto, 1, 1).under(&worker.shared.options);
    let mut sampler = JournalledSampler::new(worker, &finalists);
    let firsts: Vec<_> = finalists.iter().map(|trial| sampler.sample(trial.point, &request)).collect();
    for (trial, first) in finalists.iter_mut().zip(firsts) {
        match first {
            Ok(first) => {
                trial.add_cost_of(&first);
                trial.result.time_us = Some(first.times_us[0]);
            }
            Err(Error::Interrupted) => {}
            Err(error @ Error::Unavailable(_)) => return Err(error),
            Err(error) => trial.fail((&error).into()),
        }
    }
    race_and_recheck(worker, checker, finalists)
}

/// A winner that fails its second check dropped the others by a false time, so all of them race again.
fn race_and_recheck(worker: &mut DeviceWorker, checker: &ProgramChecker, trials: Vec<Trial>) -> Result<Standings> {
    let shared = worker.shared.clone();
    let mut standings = Standings { trials, ..Default::default() };
    loop {
        let mut sampler = JournalledSampler::new(worker, &standings.trials);
        let outcome =
            race_for_the_same_work(&mut sampler, &standings.trials, &shared.options, &|| shared.budget.is_spent())?;
        let race_key = sampler.race_key;
        let winner = outcome.winner;
        let runners_up = outcome.runners_up.clone();
        standings.take_outcome(outcome);
        for point in [standings.leaders.clone(), runners_up].concat() {
            let index = index_of(&standings.trials, point);
            match recheck(worker, checker, &mut standings.trials[index], race_key) {
                Err(Error::Interrupted) => break,
                checked => checked?,
            }
        }
        if let Some(strict) = &mut worker.strict {
            for trial in &mut standings.trials {
                trial.add_check(strict.take_summary(trial.point));
            }
        }
        let trials = &standings.trials;
        standings.leaders.retain(|&point| trials[index_of(trials, point)].result.error.is_none());
        if standings.leaders.first() == winner.as_ref() {
            return Ok(standings);
        }
    }
}

fn recheck(worker: &mut DeviceWorker, checker: &ProgramChecker, trial: &mut Trial, race_key: Key<Race>) -> Result<()> {
    let key = trial.key.map(|key| format!("{key} {race_key} last"));
    let record = match worker.served(&key, |_| true) {
        Some(record) => record,
        None => {
            worker.shared.options.control.check()?;
            let checked = worker.retrying(|worker| worker.recheck(checker, trial)).map(|record| {
                let beside_peers = checker.peers.judge()(&record.check).map(|flaw| (&flaw).into());
                Record { failure: record.failure.clone().or(beside_peers), ..record }
            });
            worker.record(key, &trial.result.name, None, checked)?
        }
    };
    trial.add_cost_of(&record.samples);
    let changed_group =
        matches!(record.check.group, Some(GroupName::Like(_))) && record.check.group != trial.check.group;
    trial.add_check(record.outputs);
    match record.failure {
        Some(failure) if worker.strict.is_some() => trial.fail(failure),
        Some(_) if changed_group => {
            trial.fail(Failure(Status::Wrong, DIFFERS_FROM_ITSELF.into()));
        }
        Some(Failure(status @ (Status::Wrong | Status::Fault | Status::Timeout), flaw)) => {
            trial.fail(Failure(status, format!("{RIGHT_ONLY_AT_FIRST}: {flaw}")));
        }
        Some(failure) => trial.fail(failure),
        None => probe(worker, checker, trial, race_key)?,
    }
    Ok(())
}

/// It takes several runs, so only those that may win are asked whether they race or read out of bounds.
fn probe(worker: &mut DeviceWorker, checker: &ProgramChecker, trial: &mut Trial, race_key: Key<Race>) -> Result<()> {
    let key = trial.key.map(|key| format!("{key} {race_key} probe"));
    let record = match worker.served(&key, |_| true) {
        Some(record) => record,
        None => {
            let probed = worker.retrying(|worker| worker.probe(checker, trial));
            // A journal takes a record with no times only if none were asked for.
            let no_samples = Request::new(Method::Events, 0, 1);
            worker.record(key, &trial.result.name, Some(no_samples), probed)?
        }
    };
    trial.add_cost_of(&record.samples);
    if let Some(failure) = record.failure {
        trial.fail(failure);
    }
    Ok(())
}
