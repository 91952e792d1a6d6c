//! Two saved reports side by side.

use super::pairing::partners;
use super::summary::{Labelled, summarised};
use crate::error::{Result, require};
use crate::results::{
    Comparison, MUST_SEE_PERCENT, Measurement, Params, Report, ReportKind, Verdict, Warning, WarningKind, WarningList,
    settings_text,
};
use crate::stats::{Estimate, Replicates, independent_ratio, ratios_of_runs};
use crate::text::list;
use std::collections::HashSet;

/// Compares two saved reports. `precision` is the percentage within which two times count as the same.
///
/// Results are paired by their benchmark, or else by name and point, and by method and cache. Reports of one result each
/// are paired whatever their names. A pair for two sizes of a problem is [`Verdict::Incomparable`]. The intervals come
/// from how each result's passes differ, and allow for the number of pairs.
pub fn compare_reports(old: &Report, new: &Report, precision: f64) -> Result<Report> {
    let (report, labelled) = compare_among(old, new, "new", precision, 1)?;
    Ok(summarised(report, labelled))
}

/// Each new report against the old one. A comparison is named after its report's label, and ranked among those of the
/// same old result.
#[cfg(feature = "cli")]
pub(crate) fn compare_several_reports(old: &Report, news: &[(String, Report)], precision: f64) -> Result<Report> {
    if let [(_, new)] = news {
        return compare_reports(old, new, precision);
    }
    let mut all = empty_comparison(old, old, precision);
    let mut labelled = Vec::new();
    for (label, new) in news {
        let (one, more) = compare_among(old, new, label, precision, news.len()).map_err(|error| error.within(label))?;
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
    by_old.into_values().for_each(super::summary::rank);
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

fn empty_comparison(old: &Report, new: &Report, precision: f64) -> Report {
    let mut report = Report::new(new.device.clone(), Vec::new());
    report.kind = ReportKind::Comparison;
    report.seed = new.seed;
    report.options = new.options.clone();
    report.options.precision = precision;
    report.sweep = new.sweep.clone().or(old.sweep.clone());
    report
}

/// `new` is one of so many `reports`, among which it is called `label`.
fn compare_among(
    old: &Report,
    new: &Report,
    label: &str,
    precision: f64,
    reports: usize,
) -> Result<(Report, Vec<Labelled>)> {
    let two = TwoReports::new(old, new);
    let mut report = empty_comparison(old, new, precision);
    let labelled = two.add_comparisons(&mut report, label, reports);
    two.add_failures(&mut report);
    require!(
        !report.results.is_empty(),
        "the reports have no measured result in common: the old one has {}, and the new one {}; results are paired by name, point, method, cache and clock",
        contents(old),
        contents(new)
    );
    two.add_unpaired(&mut report);
    report.warnings.extend(noisy_runs(&report.comparisons));
    report.warnings.extend(different_devices(old, new));
    Ok((report, labelled))
}

struct TwoReports<'r> {
    old: &'r Report,
    new: &'r Report,
    /// For each of the new one's main results, the index of its partner among the old one's.
    partners: Vec<Option<usize>>,
    /// Whether the new one's results differ in how they were timed, and in their names.
    has_variants: bool,
    has_several_names: bool,
}

impl<'r> TwoReports<'r> {
    fn new(old: &'r Report, new: &'r Report) -> Self {
        let results = new.main_results();
        TwoReports {
            old,
            new,
            partners: partners(old, new),
            has_variants: results.iter().any(|result| result.conditions() != results[0].conditions()),
            has_several_names: new.tuning.is_none() && results.iter().any(|result| result.name != results[0].name),
        }
    }

    /// Each new result, after the old one that it goes with.
    fn sides(&self) -> impl Iterator<Item = (Option<&'r Measurement>, &'r Measurement)> {
        let old_results = self.old.main_results();
        self.partners.iter().map(move |partner| partner.map(|index| &old_results[index])).zip(self.new.main_results())
    }

    /// How a result was timed, in brackets, if that tells it from another.
    fn conditions_of(&self, result: &Measurement) -> String {
        if self.has_variants { format!(" ({})", result.conditions().join(", ")) } else { String::new() }
    }

    fn add_comparisons(&self, report: &mut Report, label: &str, reports: usize) -> Vec<Labelled> {
        let pairs = self.sides().filter_map(|(before, after)| Some([before?, after]));
        let pairs = Vec::from_iter(pairs.filter(|pair| pair.iter().all(|side| is_timed(side))));
        let ratios =
            ratios_of_runs(&Vec::from_iter(pairs.iter().map(|pair| pair.map(replicates))), reports * pairs.len());
        let mut labelled = Vec::new();
        for (index, ([before, after], ratio)) in pairs.into_iter().zip(ratios).enumerate() {
            let mut comparison =
                self.comparison(before, after, &ratio, report.options.precision / 100.0).of_pair(index);
            report.warnings.add_distinct(doubts(&mut comparison, [(self.old, before), (self.new, after)]));
            report.comparisons.push(comparison.clone());
            report.results.extend([before.clone(), after.clone()]);
            let workload =
                (self.has_several_names || self.has_variants).then(|| after.name.clone() + &self.conditions_of(after));
            labelled.push(Labelled {
                workload,
                point: self.new.point_of(after),
                old: "old".into(),
                new: label.into(),
                comparison,
            });
        }
        labelled
    }

    fn comparison(&self, before: &Measurement, after: &Measurement, ratio: &Estimate, precision: f64) -> Comparison {
        let mut name =
            if before.name == after.name { after.name.clone() } else { format!("{} / {}", after.name, before.name) };
        name += &self.conditions_of(after);
        let point = self.new.point_of(after);
        if !point.is_empty() {
            name += &format!(" at {}", settings_text(&point));
        }
        let mut comparison = Comparison::new(name, ratio.median, ratio.interval, precision);
        // Two lone figures that agree closely were not disturbed, whatever lone figures are taken to vary by.
        let are_lone = before.passes_us.len() < 2 && after.passes_us.len() < 2;
        let [old, new] = [before, after].map(|result| (result.time_us.unwrap_or_default(), result.ci95_us));
        if are_lone
            && Comparison::new(String::new(), ratio.median, independent_ratio(old, new).1, precision).verdict
                == Verdict::Same
        {
            comparison.verdict = Verdict::Same;
        }
        comparison
    }

    /// A workload that has stopped working must not pass for one that did not get slower.
    fn add_failures(&self, report: &mut Report) {
        let mut still_failing = Vec::new();
        for (before, after) in self.sides().filter(|(_, after)| after.error.is_some()) {
            if !report.comparisons.is_empty() && before.is_some_and(|before| before.error.is_some()) {
                still_failing.push(self.new.label_of(after));
            } else {
                report.results.push(after.clone());
            }
        }
        if !still_failing.is_empty() {
            let message = format!("these fail in both reports: {}", list(still_failing));
            report.warnings.push(Warning::new(WarningKind::StillFailing, message));
        }
    }

    fn add_unpaired(&self, report: &mut Report) {
        let mut kept = HashSet::new();
        for (partner, after) in self.partners.iter().zip(self.new.main_results()) {
            if is_timed(after) || after.error.is_some() {
                kept.extend(*partner);
            }
        }
        let gone = self
            .old
            .main_results()
            .iter()
            .enumerate()
            .filter(|(index, before)| is_timed(before) && !kept.contains(index));
        report.missing = gone.map(|(_, before)| self.old.label_of(before) + &self.conditions_of(before)).collect();
        let added = self.sides().filter(|(before, after)| is_timed(after) && !before.is_some_and(is_timed)).count();
        if let unpaired @ 1.. = added + report.missing.len() {
            let message = format!("{unpaired} of the results are in only one report, and were not compared");
            report.warnings.push(Warning::new(WarningKind::Unpaired, message));
        }
    }
}

fn replicates(result: &Measurement) -> Replicates<'_> {
    Replicates { time_us: result.time_us.unwrap_or_default(), interval: result.ci95_us, figures: &result.passes_us }
}

fn noisy_runs(comparisons: &[Comparison]) -> Option<Warning> {
    let visible = comparisons.iter().filter_map(|comparison| comparison.smallest_visible_percent);
    let too_large = Vec::from_iter(visible.filter(|&percent| percent > MUST_SEE_PERCENT));
    let largest = too_large.iter().copied().reduce(f64::max)?;
    let message = format!(
        "in {} of {} benchmarks a change of {MUST_SEE_PERCENT}% cannot be told from what differs between two runs, and in one not even {largest:.0}%; quiet the machine, raise --processes, or compare the two program files",
        too_large.len(),
        comparisons.len()
    );
    Some(Warning::new(WarningKind::NoisyRuns, message))
}

fn different_devices(old: &Report, new: &Report) -> Option<Warning> {
    let from = &old.device;
    let to = &new.device;
    let message =
        || format!("the old report is from {from}, and the new one from {to}; the ratio compares the devices too");
    ((&from.backend, &from.name, &from.arch) != (&to.backend, &to.name, &to.arch))
        .then(|| Warning::new(WarningKind::DifferentDevices, message()))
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

/// Makes the comparison incomparable if the two are for different problems.
fn doubts(comparison: &mut Comparison, sides: [(&Report, &Measurement); 2]) -> Vec<Warning> {
    let [(_, before), (_, after)] = sides;
    let [old_params, new_params] = sides.map(problem_params);
    let mut warnings = Vec::new();
    if before.conditions() != after.conditions() {
        let [old, new] = [before, after].map(|result| result.conditions().join(", "));
        let message = format!("the old result is by {old}, and the new one by {new}; measure both alike");
        comparison.verdict = Verdict::Incomparable;
        warnings.push(Warning::new(WarningKind::DifferentMethods, message));
    }
    let is_partial = |result: &Measurement| result.warnings.iter().any(|warning| warning.is(WarningKind::Unwritten));
    if is_partial(after) && !is_partial(before) {
        comparison.verdict = Verdict::Incomparable;
        let message =
            format!("the new result of {} leaves outputs unwritten, and the old one does not", comparison.name);
        warnings.push(Warning::new(WarningKind::Unwritten, message));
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
        comparison.verdict = Verdict::Incomparable;
        let message = format!(
            "the inputs of {} differ: the old has [{}] and the new [{}]; measure both on the same inputs",
            comparison.name,
            only_in(old, new),
            only_in(new, old)
        );
        warnings.push(Warning::new(WarningKind::DifferentInputs, message));
    }
    warnings
}
