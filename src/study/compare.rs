//! Two programs, or two saved reports, side by side.

use super::measure::{absorb, describe, failure, new_report};
use super::paired::compare_with;
use crate::error::{Result, require};
use crate::isolate::{Runner, Site};
use crate::results::{Comparison, Measurement, Method, Report, Warning, WarningKind};
use crate::stats::independent_ratio;
use crate::timing::local::Review;
use crate::timing::{Options, Request, Sampler, Samples};
use crate::workload::Program;
use std::time::Instant;

/// Measures two programs interleaved, in shuffled order, on the same inputs.
///
/// The report has a result for each, and one comparison: the new time over the old. If a program does not compile,
/// faults or hangs, the report has its failure and no comparison.
pub fn compare(site: impl Into<Site>, old: &Program, new: &Program, options: &Options) -> Result<Report> {
    let began = Instant::now();
    let mut runner = Runner::open(&site.into(), old.is_trusted() && new.is_trusted(), options)?;
    let (results, comparison) = compare_programs(&mut runner, [old, new], options)?;
    if let (Some(folder), Some(_)) = (&options.dump, &comparison) {
        // They share their buffers, so each runs once more before its own are saved.
        for (candidate, side) in ["old", "new"].into_iter().enumerate() {
            runner.sample(candidate, &Request::new(Method::Events, 1, 1))?;
            runner.dump(candidate, &folder.join(side), false)?;
        }
    }
    Ok(Report { comparisons: Vec::from_iter(comparison), ..new_report(&runner.info, results, options, began) })
}

/// Remembers whose turn it was, so that a failure is blamed on the right program.
struct Turns<'r, 'a>(&'r mut Runner<'a>, usize);

impl Sampler for Turns<'_, '_> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.1 = candidate;
        self.0.sample(candidate, request)
    }

    fn event_cost(&mut self) -> Result<crate::Time> {
        self.0.event_cost()
    }
}

pub(super) fn compare_programs(
    runner: &mut Runner,
    programs: [&Program; 2],
    options: &Options,
) -> Result<(Vec<Measurement>, Option<Comparison>)> {
    require!(
        options.method == Method::Auto && options.runs.is_none(),
        "a comparison samples by the method auto; leave out the method and the number of runs"
    );
    let mut turns = Turns(runner, 0);
    let mut run = || {
        let mut extras = Vec::new();
        // Each is reviewed before the other can write to the outputs that they share.
        for (candidate, program) in programs.into_iter().enumerate() {
            turns.1 = candidate;
            turns.0.load(candidate, program)?;
            let first = turns.sample(candidate, &Request::new(Method::Events, 1, 1))?;
            extras.push([first, turns.0.review(candidate, Review::MayRun)?]);
        }
        let (old, new, comparison) = compare_with(&mut turns, 0, 1, options)?;
        let finish = |((mut measured, extras), program): ((Measurement, [Samples; 2]), &Program)| {
            extras.into_iter().for_each(|extra| absorb(&mut measured, extra));
            describe(measured, program, &turns.0.info)
        };
        let name = format!("{} / {}", programs[1].name, programs[0].name);
        Ok((
            [old, new].into_iter().zip(extras).zip(programs).map(finish).collect(),
            Some(Comparison { name, ..comparison }),
        ))
    };
    run().or_else(|error| Ok((vec![failure(programs[turns.1], programs[turns.1].explain(error), options)?], None)))
}

/// Compares two saved reports, pairing results by name, method and cache. Reports of one result each are paired
/// whatever their names. `precision` is the percentage within which two times count as the same.
pub fn compare_reports(old: &Report, new: &Report, precision: f64) -> Result<Report> {
    let timed = |report: &Report| -> Vec<Measurement> {
        let results = if report.best.is_some() { report.best.as_slice() } else { &report.results };
        results
            .iter()
            .filter(|result| result.error.is_none() && result.time_us.is_some_and(|time| time > 0.0))
            .cloned()
            .collect()
    };
    let (olds, news) = (timed(old), timed(new));
    let key = |result: &Measurement| (result.name.clone(), result.method.to_string(), result.cache.to_string());
    let by_key: std::collections::HashMap<_, _> = olds.iter().map(|result| (key(result), result)).collect();
    let single = |report: &Report| report.best.is_some() || report.results.len() == 1;
    let mut report =
        Report { seed: new.seed, options: new.options.clone(), ..Report::new(new.device.clone(), Vec::new()) };
    for after in &news {
        let Some(before) = by_key.get(&key(after)).copied().or(olds.first().filter(|_| single(old) && single(new)))
        else {
            continue;
        };
        let figure = |result: &Measurement| (result.time_us.unwrap_or_default(), result.ci95_us);
        let (ratio, interval) = independent_ratio(figure(before), figure(after));
        let mut name =
            if before.name == after.name { after.name.clone() } else { format!("{} / {}", after.name, before.name) };
        if news.iter().any(|other| other.method != after.method || other.cache != after.cache) {
            name += &format!(" ({}, {})", after.method, after.cache);
        }
        if (before.method, before.cache) != (after.method, after.cache) {
            let message = format!(
                "the old result is by {}, {}, and the new one by {}, {}; measure both alike",
                before.method, before.cache, after.method, after.cache
            );
            report.warnings.push(Warning::new(WarningKind::DifferentMethods, message));
        }
        report.comparisons.push(Comparison::new(name, ratio, interval, precision / 100.0));
        report.results.extend([before.clone(), after.clone()]);
    }
    // A workload that has stopped working must not pass for one that did not get slower.
    report.results.extend(new.results.iter().filter(|result| result.error.is_some() && new.best.is_none()).cloned());
    require!(
        !report.results.is_empty(),
        "the reports have no measured result in common; results are paired by name, method and cache"
    );
    let unpaired = olds.len() + news.len() - 2 * report.comparisons.len().min(olds.len());
    if unpaired > 0 {
        report.warnings.push(Warning::new(
            WarningKind::Unpaired,
            format!("{unpaired} of the results are in only one report, and were not compared"),
        ));
    }
    if (&old.device.backend, &old.device.name, &old.device.arch)
        != (&new.device.backend, &new.device.name, &new.device.arch)
    {
        let message = format!(
            "the old report is from {}, and the new one from {}; the ratio compares the devices too",
            old.device, new.device
        );
        report.warnings.push(Warning::new(WarningKind::DifferentDevices, message));
    }
    Ok(report)
}
