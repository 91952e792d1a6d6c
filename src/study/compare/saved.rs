//! Two saved reports side by side.

use super::pairing::partners;
use super::summary::{Labelled, summarised};
use crate::error::{Result, require};
use crate::results::{Comparison, Measurement, Params, Report, Verdict, Warning, WarningKind, settings_text};
use crate::stats::{Estimate, RunToRun, independent_ratio, scatter_of_passes};
use crate::text::{count, list};
use std::collections::HashSet;

/// A suite that would hide a change as large as this is warned of.
const VISIBLE: f64 = 0.1;

/// Compares two saved reports. `precision` is the percentage within which two times count as the same.
///
/// Results are paired by their benchmark, or else by name and point, and by method and cache. Reports of one result each
/// are paired whatever their names. A pair for two sizes of a problem is [`Verdict::Incomparable`]. The intervals allow
/// for what changes between two runs, and for the number of pairs.
pub fn compare_reports(old: &Report, new: &Report, precision: f64) -> Result<Report> {
    let (report, labelled) = compare_among(old, ("new", new), precision, 1)?;
    Ok(summarised(report, labelled))
}

/// Each new report against the old one. A comparison is named after its report's label, and ranked among those of the
/// same old result.
#[cfg(feature = "cli")]
pub(crate) fn compare_several_reports(old: &Report, news: &[(String, Report)], precision: f64) -> Result<Report> {
    if let [(_, new)] = news {
        return compare_reports(old, new, precision);
    }
    let (options, sweep, mut labelled) = (old.options.clone(), old.sweep.clone(), Vec::new());
    let mut all = Report { seed: old.seed, options, sweep, ..Report::new(old.device.clone(), Vec::new()) };
    for (label, new) in news {
        let (one, more) =
            compare_among(old, (label, new), precision, news.len()).map_err(|error| error.within(label))?;
        let start = all.results.len();
        for found in one.comparisons {
            let name = format!("{label}: {}", found.name);
            all.comparisons.push(Comparison { name, old: start + found.old, new: start + found.new, ..found });
        }
        labelled.extend(more);
        all.results.extend(one.results);
        all.missing.extend(one.missing.into_iter().map(|name| format!("{label}: {name}")));
        all.warnings.extend(one.warnings.into_iter().map(|warning| warning.within(label)));
    }
    let mut by_old = std::collections::HashMap::<_, Vec<_>>::new();
    for (found, Labelled { workload, point, .. }) in all.comparisons.iter_mut().zip(&labelled) {
        if found.verdict != Verdict::Incomparable {
            by_old.entry((workload, settings_text(point))).or_default().push(found);
        }
    }
    by_old.into_values().for_each(super::ranking::rank);
    Ok(summarised(all, labelled))
}

fn contents(report: &Report) -> String {
    let results = report.main_results();
    let conditions = results.first().map(|first| first.conditions().join(", ")).unwrap_or_default();
    format!("{} ({conditions})", list(results.iter().map(|result| report.label_of(result))))
}

fn is_timed(result: &Measurement) -> bool {
    result.error.is_none() && result.time_us.is_some_and(|time| time > 0.0)
}

fn compare_among(
    old: &Report,
    (label, new): (&str, &Report),
    precision: f64,
    reports: usize,
) -> Result<(Report, Vec<Labelled>)> {
    let (olds, news, partners) = (old.main_results(), new.main_results(), partners(old, new));
    let sides = || news.iter().zip(&partners).map(|(after, partner)| (partner.map(|place| &olds[place]), after));
    let pairs =
        Vec::from_iter(sides().filter_map(|(before, after)| {
            Some([before?, after]).filter(|pair| pair.iter().all(|side| is_timed(side)))
        }));
    let estimates = Vec::from_iter(pairs.iter().map(|pair| {
        let [old, new] = pair.map(|result| (result.time_us.unwrap_or_default(), result.ci95_us));
        let (median, interval) = independent_ratio(old, new);
        Estimate { median, interval }
    }));
    let by_passes = |side: usize| scatter_of_passes(pairs.iter().map(|pair| &pair[side].passes_us[..]));
    let noise = RunToRun::of(&estimates, by_passes(0).max(by_passes(1)), reports * pairs.len());

    let (options, sweep) = (new.options.clone(), new.sweep.clone().or(old.sweep.clone()));
    let mut report = Report { seed: new.seed, options, sweep, ..Report::new(new.device.clone(), Vec::new()) };
    let has_variants = news.iter().any(|result| result.conditions() != news[0].conditions());
    let has_several_names = new.tuning.is_none() && news.iter().any(|result| result.name != news[0].name);
    let how = |result: &Measurement| {
        if has_variants { format!(" ({})", result.conditions().join(", ")) } else { String::new() }
    };
    let mut labelled = Vec::new();
    for (&[before, after], estimate) in pairs.iter().zip(&estimates) {
        let samples = before.samples_us.len().min(after.samples_us.len()).max(1);
        let (ratio, point) = (noise.widened(*estimate, samples), new.point_of(after));
        let at = if point.is_empty() { String::new() } else { format!(" at {}", settings_text(&point)) };
        let name =
            if before.name == after.name { after.name.clone() } else { format!("{} / {}", after.name, before.name) };
        let mut found = Comparison::new(name + &how(after) + &at, ratio.median, ratio.interval, precision / 100.0);
        // Two runs that agree closely were not disturbed.
        if Comparison::new(String::new(), estimate.median, estimate.interval, precision / 100.0).verdict
            == Verdict::Same
        {
            found.verdict = Verdict::Same;
        }
        let comparison =
            with_doubts(found, [(old, before), (new, after)], &mut report.warnings).of_pair(labelled.len());
        let workload = (has_several_names || has_variants).then(|| after.name.clone() + &how(after));
        report.comparisons.push(comparison.clone());
        report.results.extend([before.clone(), after.clone()]);
        labelled.push(Labelled { workload, point, old: "old".into(), new: label.into(), comparison });
    }

    // A workload that has stopped working must not pass for one that did not get slower.
    let (known, fresh): (Vec<_>, Vec<_>) = sides()
        .filter(|(_, after)| after.error.is_some())
        .partition(|(before, _)| !pairs.is_empty() && before.is_some_and(|before| before.error.is_some()));
    report.results.extend(fresh.into_iter().map(|(_, after)| after.clone()));
    require!(
        !report.results.is_empty(),
        "the reports have no measured result in common: the old one has {}, and the new one {}; results are paired by name, point, method, cache and clock",
        contents(old),
        contents(new)
    );
    if !known.is_empty() {
        let message =
            format!("these fail in both reports: {}", list(known.iter().map(|(_, after)| new.label_of(after))));
        report.warnings.push(Warning::new(WarningKind::StillFailing, message));
    }
    let kept = HashSet::<usize>::from_iter(
        partners
            .iter()
            .zip(news)
            .filter_map(|(partner, after)| partner.filter(|_| is_timed(after) || after.error.is_some())),
    );
    let gone = olds.iter().enumerate().filter(|(place, before)| is_timed(before) && !kept.contains(place));
    report.missing = gone.map(|(_, before)| old.label_of(before) + &how(before)).collect();
    let added = sides().filter(|(before, after)| is_timed(after) && !before.is_some_and(is_timed)).count();
    if let unpaired @ 1.. = added + report.missing.len() {
        let message = format!("{unpaired} of the results are in only one report, and were not compared");
        report.warnings.push(Warning::new(WarningKind::Unpaired, message));
    }
    if let Some(share) = noise.least_visible().filter(|&share| share > VISIBLE) {
        let message = format!(
            "among {} on this machine, a change of under {:.0}% cannot be told from what differs between two runs; quiet it, raise --processes, or compare the two program files",
            count(pairs.len(), "benchmark"),
            100.0 * share
        );
        report.warnings.push(Warning::new(WarningKind::NoisyRuns, message));
    }
    let (from, to) = (&old.device, &new.device);
    if (&from.backend, &from.name, &from.arch) != (&to.backend, &to.name, &to.arch) {
        let message =
            format!("the old report is from {from}, and the new one from {to}; the ratio compares the devices too");
        report.warnings.push(Warning::new(WarningKind::DifferentDevices, message));
    }
    let mut seen = HashSet::new();
    report.warnings.retain(|warning| seen.insert(warning.message.clone()));
    Ok((report, labelled))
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

fn with_doubts(
    mut comparison: Comparison,
    sides: [(&Report, &Measurement); 2],
    warnings: &mut Vec<Warning>,
) -> Comparison {
    let ([(_, before), (_, after)], [old_params, new_params]) = (sides, sides.map(problem_params));
    if before.conditions() != after.conditions() {
        let [old, new] = [before, after].map(|result| result.conditions().join(", "));
        let message = format!("the old result is by {old}, and the new one by {new}; measure both alike");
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
