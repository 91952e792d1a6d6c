//! From what came of each point of a comparison to its report.

use super::CompareOptions;
use super::paired::comparison;
use super::ranking::{Blamed, Candidates, OLD, PointResults, Ranking};
use super::summary::{Labelled, rank, summarised};
use crate::error::{Error, Result};
use crate::results::{
    Check, Comparison, DeviceInfo, Failure, Measurement, Params, Report, ReportKind, Status, Time, Verdict, Warning,
    WarningKind, WarningList, settings_text,
};
use crate::study::measure::new_report;
use crate::study::points::{SweepPoint, Visits, visit_each};
use crate::timing::{Options, Request, Sampler, Samples};
use std::collections::{HashMap, HashSet};
use std::time::Instant;

/// Whose a result is.
struct Origin {
    candidate: usize,
    point: Params,
}

struct Builder<'a> {
    ranking: &'a Ranking<'a>,
    report: Report,
    /// For each of its results.
    origins: Vec<Origin>,
}

impl Ranking<'_> {
    /// Puts the results and the comparisons into `report`.
    pub fn report(&self, visits: Visits<PointResults>, report: Report) -> Report {
        let old_name = visits.first().and_then(|found| found.old.as_ref()).map_or("old", |old| &old.name).to_owned();
        let mut builder = Builder { ranking: self, report, origins: Vec::new() };
        for (point, outcome) in visits.outcomes {
            let failed = |error| PointResults { old: Some(point.failure(&old_name, &error)), ..Default::default() };
            builder.add(&point.params, outcome.unwrap_or_else(failed));
        }
        builder.fail_at_every_point();
        let done = builder.report.comparisons.len();
        if visits.ended_early && done < self.planned {
            let message = format!("the run was stopped after {done} of {} comparisons", self.planned);
            builder.report.warnings.push(Warning::new(WarningKind::Interrupted, message));
        }
        builder.finish()
    }
}

impl Builder<'_> {
    fn add(&mut self, point: &Params, found: PointResults) {
        let old_index = self.report.results.len();
        if let Some(old) = found.old {
            self.push(OLD, point, old);
        }
        let at = if point.is_empty() { String::new() } else { format!(" at {}", settings_text(point)) };
        for (candidate, (result, ratio)) in (1..).zip(found.new) {
            if let Some(ratio) = ratio {
                let mut compared = Comparison {
                    name: format!("{} / {}{at}", result.name, self.report.results[old_index].name),
                    old: old_index,
                    new: self.report.results.len(),
                    ..comparison(&ratio, &self.ranking.settings.options)
                };
                if let Some((_, difference)) = found.other_problems.iter().find(|(other, _)| *other == candidate) {
                    compared.verdict = Verdict::Incomparable;
                    let message = format!(
                        "{} are different problems: {difference}; give both the same sizes, or mark a workspace :scratch",
                        compared.name
                    );
                    self.report.warnings.push(Warning::new(WarningKind::DifferentInputs, message));
                }
                self.report.comparisons.push(compared);
            }
            self.push(candidate, point, result);
        }
        self.report.warnings.add_distinct(found.warnings);
    }

    fn push(&mut self, candidate: usize, point: &Params, result: Measurement) {
        self.report.results.push(result);
        self.origins.push(Origin { candidate, point: point.clone() });
    }

    /// A candidate that fails at one point may be quick at the others only because it knows their sizes.
    fn fail_at_every_point(&mut self) {
        let Report { results, comparisons, .. } = &mut self.report;
        let mut flaws = HashMap::new();
        for (result, Origin { candidate, point }) in results.iter().zip(&self.origins) {
            let has_failed = match result.status {
                Status::Wrong => true,
                Status::Inconclusive => false,
                _ => result.error.is_some() && self.ranking.settings.must_check(),
            };
            if has_failed && *candidate != OLD {
                let flaw = format!(
                    "it must be right at every point, and at {} its status is {}",
                    settings_text(point),
                    result.status
                );
                flaws.entry(*candidate).or_insert(flaw);
            }
        }
        for (result, origin) in results.iter_mut().zip(&self.origins) {
            if result.error.is_none()
                && let Some(flaw) = flaws.get(&origin.candidate)
            {
                let Measurement { name, cache, clock, params, launches, device_ms, check, .. } = std::mem::take(result);
                let check = check.map(|check| Check { passed: false, ..check });
                let spent =
                    Measurement { name, cache, clock, params, launches, device_ms, check, ..Default::default() };
                *result = Failure(Status::Wrong, flaw.clone()).into_result(spent);
            }
        }
        comparisons.retain(|comparison| results[comparison.new].error.is_none());
    }

    fn finish(mut self) -> Report {
        for of_one_point in self.report.comparisons.chunk_by_mut(|a, b| a.old == b.old) {
            rank(of_one_point.iter_mut().filter(|compared| compared.verdict != Verdict::Incomparable).collect());
        }
        self.report.kind = ReportKind::Comparison;
        self.report.options.strict = self.ranking.settings.strict;
        self.report.options.no_check = self.ranking.settings.no_check;
        let swept = self.origins.first().map(|origin| Vec::from_iter(origin.point.keys().cloned()));
        self.report.sweep = swept.filter(|names| !names.is_empty());
        let labelled = self.labelled();
        summarised(self.report, labelled)
    }

    /// A side is called as at its first point, unless two have one name.
    fn labelled(&self) -> Vec<Labelled> {
        let mut names = HashMap::new();
        for (result, origin) in self.report.results.iter().zip(&self.origins) {
            names.entry(origin.candidate).or_insert(&result.name);
        }
        let are_distinct = HashSet::<&String>::from_iter(names.values().copied()).len() == names.len();
        let name = |candidate: usize| match candidate {
            _ if are_distinct => names[&candidate].clone(),
            _ => role_name(candidate, self.ranking.candidates),
        };
        let label = |comparison: &Comparison| {
            let Origin { candidate, point } = &self.origins[comparison.new];
            Labelled {
                workload: None,
                point: point.clone(),
                old: name(OLD),
                new: name(*candidate),
                comparison: comparison.clone(),
            }
        };
        self.report.comparisons.iter().map(label).collect()
    }
}

/// `old`, and `new`, or `new1` and up where there are several.
pub(super) fn role_name(candidate: usize, new_ones: usize) -> String {
    match (candidate, new_ones) {
        (OLD, _) => "old".into(),
        (_, 1) => "new".into(),
        _ => format!("new{candidate}"),
    }
}

/// Measures the candidates `1..=new_ones` of a [`Sampler`], each beside candidate 0, and ranks them as
/// [`compare_many`](crate::compare_many) does. Result i is candidate i, and is named by its number.
pub fn rank_with(sampler: &mut dyn Sampler, new_ones: usize, options: &Options) -> Result<Report> {
    let began = Instant::now();
    let settings = CompareOptions { options: options.clone(), ..Default::default() };
    let ranking = Ranking::new(new_ones, 1, &settings)?;
    let mut candidates = Unchecked(sampler);
    let only_point = SweepPoint::all([Params::new()].into_iter());
    let visits =
        visit_each(only_point, &options.control, |_| ranking.compare_at(&mut candidates, 0)).unless_all_failed()?;
    Ok(ranking.report(visits, new_report(&DeviceInfo::of_backend("replay"), Vec::new(), options, began)))
}

/// Candidates that have only times.
struct Unchecked<'a>(&'a mut dyn Sampler);

impl Sampler for Unchecked<'_> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.0.sample(candidate, request)
    }

    fn event_cost(&mut self) -> Result<Time> {
        self.0.event_cost()
    }
}

impl Candidates for Unchecked<'_> {
    fn prepare(&mut self, _new: usize) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self, new: usize, results: &mut [Measurement]) -> Result<()> {
        for (result, candidate) in results.iter_mut().zip([OLD, new]) {
            result.name = candidate.to_string();
        }
        Ok(())
    }

    fn blame(&mut self, _new: usize, error: Error) -> Result<Blamed> {
        Err(error)
    }
}
