//! Two saved reports side by side.

use crate::error::{Result, require};
use crate::results::{Comparison, Measurement, Params, Report, Verdict, Warning, WarningKind};
use crate::stats::{Estimate, among, independent_ratio};
use crate::text::list;
use std::collections::HashMap;

/// Compares two saved reports. `precision` is the percentage within which two times count as the same.
///
/// Results are paired by their benchmark, or else by name, and by method and cache. Reports of one result each are
/// paired whatever their names. A pair for two sizes of a problem is [`Verdict::Incomparable`].
pub fn compare_reports(old: &Report, new: &Report, precision: f64) -> Result<Report> {
    compare_among(old, new, precision, 1)
}

/// Each new report against the old one. A comparison is named after its report's label, and ranked among those of the
/// same old result.
#[cfg(feature = "cli")]
pub(crate) fn compare_several_reports(old: &Report, news: &[(String, Report)], precision: f64) -> Result<Report> {
    if let [(_, new)] = news {
        return compare_reports(old, new, precision);
    }
    let mut all =
        Report { seed: old.seed, options: old.options.clone(), ..Report::new(old.device.clone(), Vec::new()) };
    for (label, new) in news {
        let one = compare_among(old, new, precision, news.len()).map_err(|error| error.within(label))?;
        let start = all.results.len();
        for found in one.comparisons {
            let name = format!("{label}: {}", found.name);
            all.comparisons.push(Comparison { name, old: start + found.old, new: start + found.new, ..found });
        }
        all.results.extend(one.results);
        all.warnings.extend(
            one.warnings
                .into_iter()
                .map(|warning| Warning { message: format!("{label}: {}", warning.message), ..warning }),
        );
    }
    let mut by_old = HashMap::<_, Vec<_>>::new();
    for found in all.comparisons.iter_mut().filter(|found| found.verdict != Verdict::Incomparable) {
        let old = &all.results[found.old];
        by_old.entry((benchmark_key(old), name_key(old))).or_default().push(found);
    }
    by_old.into_values().for_each(super::ranking::rank);
    Ok(all)
}

fn compare_among(old: &Report, new: &Report, precision: f64, reports: usize) -> Result<Report> {
    let (olds, news) = (timed(old), timed(new));
    let by_benchmark: HashMap<_, _> =
        olds.iter().filter_map(|&result| Some((benchmark_key(result)?, result))).collect();
    let by_name: HashMap<_, _> = olds.iter().map(|&result| (name_key(result), result)).collect();
    let is_single = |report: &Report| report.best.is_some() || report.results.len() == 1;
    let only = olds.first().filter(|_| is_single(old) && is_single(new));
    let has_variants = news.iter().any(|result| (result.method, result.cache) != (news[0].method, news[0].cache));

    let mut report =
        Report { seed: new.seed, options: new.options.clone(), ..Report::new(new.device.clone(), Vec::new()) };
    for &after in &news {
        let same_benchmark = benchmark_key(after).and_then(|key| by_benchmark.get(&key));
        let Some(&before) = same_benchmark.or(by_name.get(&name_key(after))).or(only) else { continue };
        let mut comparison = compare_pair([(old, before), (new, after)], (precision, reports), &mut report.warnings);
        if has_variants {
            comparison.name += &format!(" ({}, {})", after.method, after.cache);
        }
        report.comparisons.push(comparison.of_pair(report.comparisons.len()));
        report.results.extend([before.clone(), after.clone()]);
    }
    // A workload that has stopped working must not pass for one that did not get slower.
    report.results.extend(new.results.iter().filter(|result| result.error.is_some() && new.best.is_none()).cloned());
    require!(
        !report.results.is_empty(),
        "the reports have no measured result in common; results are paired by name, method and cache"
    );
    if let unpaired @ 1.. = (olds.len() + news.len()).saturating_sub(2 * report.comparisons.len().min(olds.len())) {
        let message = format!("{unpaired} of the results are in only one report, and were not compared");
        report.warnings.push(Warning::new(WarningKind::Unpaired, message));
    }
    let (from, to) = (&old.device, &new.device);
    if (&from.backend, &from.name, &from.arch) != (&to.backend, &to.name, &to.arch) {
        let message =
            format!("the old report is from {from}, and the new one from {to}; the ratio compares the devices too");
        report.warnings.push(Warning::new(WarningKind::DifferentDevices, message));
    }
    let mut seen = std::collections::HashSet::new();
    report.warnings.retain(|warning| seen.insert(warning.message.clone()));
    Ok(report)
}

fn timed(report: &Report) -> Vec<&Measurement> {
    let results = if report.best.is_some() { report.best.as_slice() } else { &report.results };
    results.iter().filter(|result| result.error.is_none() && result.time_us.is_some_and(|time| time > 0.0)).collect()
}

fn name_key(result: &Measurement) -> (&str, String) {
    (&result.name, format!("{} {}", result.method, result.cache))
}

fn benchmark_key(result: &Measurement) -> Option<(&str, (&str, String))> {
    Some((&result.benchmark.as_ref()?.key, name_key(result)))
}

/// A report from before there were benchmarks tells only which params were tuned.
fn problem_params((report, result): (&Report, &Measurement)) -> Params {
    let mut params = result.benchmark.as_ref().map_or(&result.params, |benchmark| &benchmark.params).clone();
    params.retain(|name, _| report.tuning.as_ref().is_none_or(|tuning| !tuning.space.contains(name)));
    params
}

/// Whether both are known to work on the same buffers and scalars, so that a param which differs only shapes the code.
fn do_the_same_work(before: &Measurement, after: &Measurement) -> bool {
    let same_amounts = (before.flops, before.bytes) == (after.flops, after.bytes);
    match (&before.benchmark, &after.benchmark) {
        (Some(old), Some(new)) => same_amounts && old.inputs == new.inputs && old.outputs == new.outputs,
        _ => same_amounts && before.flops.or(before.bytes).is_some(),
    }
}

fn compare_pair(
    sides: [(&Report, &Measurement); 2],
    (precision, reports): (f64, usize),
    warnings: &mut Vec<Warning>,
) -> Comparison {
    let ([(_, before), (_, after)], [old_params, new_params]) = (sides, sides.map(problem_params));
    let figure = |result: &Measurement| (result.time_us.unwrap_or_default(), result.ci95_us);
    let (ratio, interval) = independent_ratio(figure(before), figure(after));
    let samples = before.samples_us.len().min(after.samples_us.len()).max(1);
    let interval = among(Estimate { median: ratio, interval }, reports, samples).interval;
    let name = if before.name == after.name { after.name.clone() } else { format!("{} / {}", after.name, before.name) };
    let mut comparison = Comparison::new(name, ratio, interval, precision / 100.0);

    if (before.method, before.cache) != (after.method, after.cache) {
        let message = format!(
            "the old result is by {}, {}, and the new one by {}, {}; measure both alike",
            before.method, before.cache, after.method, after.cache
        );
        warnings.push(Warning::new(WarningKind::DifferentMethods, message));
    }
    let change =
        |(name, old)| Some(format!("`{name}` from {old} to {}", new_params.get(name).filter(|&new| new != old)?));
    let changes: Vec<_> = old_params.iter().filter_map(change).collect();
    let inputs = before.benchmark.as_ref().zip(after.benchmark.as_ref()).map(|(old, new)| (&old.inputs, &new.inputs));
    if !changes.is_empty() {
        let meaning = if do_the_same_work(before, after) {
            "the buffers and scalars are the same, so the ratio is taken to compare the code"
        } else {
            comparison.verdict = Verdict::Incomparable;
            "these are different problems, so measure both with the same values"
        };
        let message = format!("{} changed {}; {meaning}", comparison.name, list(changes));
        warnings.push(Warning::new(WarningKind::DifferentParams, message));
    } else if let Some((old, new)) = inputs.filter(|(old, new)| old != new) {
        let only_in = |own: &[String], other: &[String]| match list(own.iter().filter(|form| !other.contains(form))) {
            forms if forms.is_empty() => list(own),
            forms => forms,
        };
        let message = format!(
            "the inputs of {} differ: the old has [{}] and the new [{}]; the ratio compares the inputs too",
            comparison.name,
            only_in(old, new),
            only_in(new, old)
        );
        warnings.push(Warning::new(WarningKind::DifferentInputs, message));
    }
    comparison
}
