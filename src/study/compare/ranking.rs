//! Measures each new candidate beside the old one, and ranks them. Nothing here touches a device.

use super::CompareOptions;
use super::paired::{comparison, measure_pair};
use super::summary::{Labelled, summarised};
use crate::error::{Error, Result};
use crate::results::{
    Check, Comparison, Failure, Measurement, Params, Report, Status, Verdict, Warning, WarningKind, settings_text,
};
use crate::stats::Estimate;
use crate::timing::{Options, Sampler, measure_with};
use std::collections::HashMap;

/// Where its code and buffers lie can move a kernel's time by this much, so a smaller difference has to show twice.
const PLACEMENT_EFFECT: f64 = 1.25;

/// An old candidate, whose number is 0, and new ones, numbered from 1.
pub trait Rivals: Sampler {
    /// Readies the old one and this one to be sampled, as if for the first time. With 0, the old one alone.
    fn enter(&mut self, new: usize) -> Result<()>;

    /// After sampling: checks again, and fills in the results of the old one and, unless it was alone, the new one.
    fn finish(&mut self, new: usize, results: &mut [Measurement]) -> Result<()>;

    /// The number of the candidate that an error is the fault of, and its result. Any other error is passed on.
    fn blame(&mut self, new: usize, error: Error) -> Result<(usize, Measurement)>;
}

/// The comparisons so far, over the points of a sweep.
pub struct Ranking {
    settings: CompareOptions,
    candidates: usize,
    planned: usize,
    results: Vec<Measurement>,
    /// For each result, its candidate's number and its point.
    origins: Vec<(usize, Params)>,
    comparisons: Vec<Comparison>,
    was_stopped: bool,
}

impl Ranking {
    /// For so many new candidates, at each of so many points.
    pub fn new(candidates: usize, points: usize, settings: &CompareOptions) -> Result<Self> {
        settings.check_values()?;
        if settings.strict {
            settings.options.check_may_be_strict()?;
        }
        let (results, origins, comparisons, was_stopped) = Default::default();
        Ok(Ranking {
            settings: settings.clone(),
            candidates,
            planned: candidates * points,
            results,
            origins,
            comparisons,
            was_stopped,
        })
    }

    /// Whether it is just two, with no check: the report of a failure then has no other result.
    pub fn is_plain_pair(&self) -> bool {
        self.planned == 1 && !self.settings.check && !self.settings.strict
    }

    /// Compares all at one point. False if the run was stopped, with something to show.
    pub fn add_point(&mut self, rivals: &mut dyn Rivals, point: &Params) -> Result<bool> {
        let label = settings_text(point);
        let (first, mut olds, mut old_failure) = (self.results.len(), Vec::new(), None);
        self.push(0, point, Measurement::default());
        for new in 1..=self.candidates {
            match self.compare(rivals, new).or_else(|error| rivals.blame(new, error).map(Outcome::from)) {
                Ok(Outcome::Compared(pair, ratio)) => {
                    let ([old, result], at) =
                        (*pair, if label.is_empty() { String::new() } else { format!(" at {label}") });
                    let (name, place) = (format!("{} / {}{at}", result.name, old.name), self.results.len());
                    self.comparisons.push(Comparison {
                        name,
                        old: first,
                        new: place,
                        ..comparison(&ratio, &self.settings.options)
                    });
                    olds.push(old);
                    self.push(new, point, result);
                }
                Ok(Outcome::Failed(0, result)) => old_failure = Some(*result),
                Ok(Outcome::Failed(_, result)) => self.push(new, point, *result),
                Err(Error::Interrupted) if !self.comparisons.is_empty() => self.was_stopped = true,
                Err(error) => return Err(error),
            }
            if self.was_stopped || old_failure.is_some() {
                break;
            }
        }
        match old_failure.or_else(|| typical(olds)) {
            Some(old) => self.results[first] = old,
            None if self.was_stopped || self.is_plain_pair() => {
                self.results.remove(first);
                self.origins.remove(first);
            }
            None => {
                self.results[first] =
                    self.alone(rivals).or_else(|error| rivals.blame(0, error).map(|(_, result)| result))?
            }
        }
        Ok(!self.was_stopped)
    }

    fn push(&mut self, candidate: usize, point: &Params, result: Measurement) {
        self.results.push(result);
        self.origins.push((candidate, point.clone()));
    }

    fn alone(&self, rivals: &mut dyn Rivals) -> Result<Measurement> {
        rivals.enter(0)?;
        let mut results = [measure_with(rivals, 0, &self.settings.options)?];
        rivals.finish(0, &mut results)?;
        let [old] = results;
        Ok(old)
    }

    fn compare(&self, rivals: &mut dyn Rivals, new: usize) -> Result<Outcome> {
        let (mut pair, mut ratio) = self.measure(rivals, new)?;
        let differs = matches!(comparison(&ratio, &self.settings.options).verdict, Verdict::Faster | Verdict::Slower);
        if self.planned > 1 && differs && ratio.median.ln().abs() < PLACEMENT_EFFECT.ln() {
            let (again, second) = self.measure(rivals, new)?;
            for (result, again) in pair.iter_mut().zip(again) {
                (result.launches, result.device_ms) =
                    (result.launches + again.launches, result.device_ms + again.device_ms);
            }
            ratio = spanning(ratio, second.bounds());
        }
        Ok(Outcome::Compared(pair.into(), ratio))
    }

    fn measure(&self, rivals: &mut dyn Rivals, new: usize) -> Result<([Measurement; 2], Estimate)> {
        let mut options = self.settings.options.clone();
        if self.planned > 1 {
            let done = (self.results.len() - 1) / (self.candidates + 1) * self.candidates + new - 1;
            options
                .control
                .report("comparing", done as f64 / self.planned as f64, || format!("{done} of {}", self.planned));
            options = Options { control: options.control.silent(), ..options };
        }
        options.control.check()?;
        rivals.enter(new)?;
        let (mut pair, mut ratio) = measure_pair(rivals, [0, new], self.planned, &options)?;
        if self.settings.strict {
            // Strict batches are short, so the events may be a part of each time that the plain ones would not have.
            let event_cost_us = rivals.event_cost()?.as_micros();
            let [old, new] =
                pair.each_ref().map(|side| 1.0 - event_cost_us / (side.batch as f64 * side.time_us.unwrap_or(0.0)));
            ratio = spanning(ratio, ratio.bounds().map(|end| end * new.max(0.1) / old.max(0.1)));
        }
        rivals.finish(new, &mut pair)?;
        Ok((pair, ratio))
    }

    /// Puts the results and the comparisons into `report`.
    pub fn into_report(mut self, mut report: Report) -> Report {
        if self.settings.check || self.settings.strict {
            self.fail_at_every_point();
        }
        for rivals in self.comparisons.chunk_by_mut(|a, b| a.old == b.old) {
            rank(rivals.iter_mut().collect());
        }
        if self.was_stopped {
            let message =
                format!("the run was stopped after {} of {} comparisons", self.comparisons.len(), self.planned);
            report.warnings.push(Warning::new(WarningKind::Interrupted, message));
        }
        report.options.strict = self.settings.strict;
        let sweep = self.origins.first().map(|(_, point)| Vec::from_iter(point.keys().cloned()));
        let (sweep, labelled) = (sweep.filter(|names| !names.is_empty()), self.labelled());
        summarised(Report { sweep, results: self.results, comparisons: self.comparisons, ..report }, labelled)
    }

    /// A side is called as at its first point, unless two have one name.
    fn labelled(&self) -> Vec<Labelled> {
        let mut names = HashMap::new();
        for (result, (candidate, _)) in self.results.iter().zip(&self.origins) {
            names.entry(*candidate).or_insert(&result.name);
        }
        let are_distinct =
            std::collections::HashSet::<&String>::from_iter(names.values().copied()).len() == names.len();
        let name = |candidate: usize| match candidate {
            _ if are_distinct => names[&candidate].clone(),
            0 => "old".into(),
            _ if self.candidates == 1 => "new".into(),
            _ => format!("new{candidate}"),
        };
        let label = |comparison: &Comparison| {
            let (candidate, point) = self.origins[comparison.new].clone();
            Labelled { workload: None, point, old: name(0), new: name(candidate), comparison: comparison.clone() }
        };
        self.comparisons.iter().map(label).collect()
    }

    /// A candidate that fails at one point may be quick at the others only because it knows their sizes.
    fn fail_at_every_point(&mut self) {
        let mut failures = HashMap::new();
        for (result, (candidate, point)) in self.results.iter().zip(&self.origins) {
            if result.error.is_some() && *candidate > 0 {
                failures.entry(*candidate).or_insert_with(|| {
                    format!(
                        "it must be right at every point, and at {} its status is {}",
                        settings_text(point),
                        result.status
                    )
                });
            }
        }
        for (result, (candidate, _)) in
            self.results.iter_mut().zip(&self.origins).filter(|(result, _)| result.error.is_none())
        {
            if let Some(flaw) = failures.get(candidate) {
                let Measurement { name, cache, clock, params, launches, device_ms, check, .. } = std::mem::take(result);
                let check = check.map(|check| Check { passed: false, ..check });
                let spent =
                    Measurement { name, cache, clock, params, launches, device_ms, check, ..Default::default() };
                *result = Failure(Status::Wrong, flaw.clone()).into_result(spent);
            }
        }
        self.comparisons.retain(|comparison| self.results[comparison.new].error.is_none());
    }
}

enum Outcome {
    Compared(Box<[Measurement; 2]>, Estimate),
    Failed(usize, Box<Measurement>),
}

impl From<(usize, Measurement)> for Outcome {
    fn from((candidate, result): (usize, Measurement)) -> Self {
        Outcome::Failed(candidate, result.into())
    }
}

/// Numbers comparisons that have one old side, from the quickest.
pub(super) fn rank(mut rivals: Vec<&mut Comparison>) {
    rivals.sort_by(|a, b| a.ratio.total_cmp(&b.ratio));
    rivals.into_iter().zip(1..).for_each(|(comparison, rank)| comparison.rank = Some(rank));
}

/// With an interval that also covers `other`.
fn spanning(ratio: Estimate, other: [f64; 2]) -> Estimate {
    Estimate { interval: ratio.interval.map(|[low, high]| [low.min(other[0]), high.max(other[1])]), ..ratio }
}

/// Of the old one's measurements the one in the middle, with the costs of all.
fn typical(mut olds: Vec<Measurement>) -> Option<Measurement> {
    let (launches, device_ms) = (olds.iter().map(|old| old.launches).sum(), olds.iter().map(|old| old.device_ms).sum());
    olds.sort_by(|a, b| a.time_us.unwrap_or(0.0).total_cmp(&b.time_us.unwrap_or(0.0)));
    let middle = olds.len().checked_sub(1)? / 2;
    Some(Measurement { launches, device_ms, ..olds.swap_remove(middle) })
}
