//! The race alone, on any source of times.

use crate::error::{Error, Result, require};
use crate::results::{DeviceInfo, Measurement, Method, Report, Tuning};
use crate::study::measure::new_report;
use crate::study::race::{Entrant, race};
use crate::timing::{Options, Request, RunTotals, Sampler};
use std::time::Instant;

/// Races the candidates `0..candidates` of a [`Sampler`], as [`tune`](crate::tune) races those that it found right.
///
/// Result i is candidate i, and is named by its number.
pub fn race_with(sampler: &mut dyn Sampler, candidates: usize, options: &Options) -> Result<Report> {
    options.check()?;
    require!(candidates > 0, "there are no candidates");
    let (began, mut results, mut entrants) = (Instant::now(), vec![Measurement::default(); candidates], Vec::new());
    for (candidate, result) in results.iter_mut().enumerate() {
        let mut totals = RunTotals::default();
        match totals.take(sampler, candidate, &Request::new(Method::Auto, 1, 1).cold(options.cold)) {
            Ok(times) => entrants.push(Entrant { candidate, first_us: times[0], totals }),
            Err(error @ (Error::Interrupted | Error::Unavailable(_))) => return Err(error),
            Err(error) => *result = Measurement::failed("", &error),
        }
    }
    let outcome = race(sampler, entrants, options, &|| false)?;
    outcome.results.into_iter().for_each(|(candidate, result)| results[candidate] = result);
    results.iter_mut().enumerate().for_each(|(candidate, result)| result.name = candidate.to_string());

    let best = outcome.winner.map(|winner| results[winner].clone());
    let report = new_report(&DeviceInfo { backend: "replay".into(), ..Default::default() }, results, options, began);
    let ties = outcome.ties.iter().map(usize::to_string).collect();
    let tuning = Tuning {
        candidates: candidates as u64,
        checked_against: "nothing".into(),
        ties,
        measure_ms: report.wall_ms,
        ..Default::default()
    };
    Ok(Report { best, tuning: Some(tuning), warnings: Vec::from_iter(outcome.warning), ..report })
}

/// Races a recording, or a seeded sample of it, and names the candidates by their parameters.
#[cfg(feature = "cli")]
pub(crate) fn replay(recording: &crate::study::Recording, sample: Option<usize>, options: &Options) -> Result<Report> {
    let mut chosen = super::run::choose(recording.len(), sample, options.seed);
    chosen.sort_unstable();
    let mut report = race_with(&mut recording.subset(&chosen), chosen.len(), options)?;
    let params = |number: &str| number.parse().map(|place: usize| recording.params(chosen[place])).unwrap_or_default();
    let name =
        |number: &str| crate::text::join(params(number).iter().map(|(name, value)| format!("{name}={value}")), " ");
    for result in report.results.iter_mut().chain(&mut report.best) {
        (result.params, result.name) = (params(&result.name), name(&result.name));
    }
    for tuning in report.tuning.iter_mut() {
        tuning.ties.iter_mut().for_each(|tie| *tie = name(tie));
        (tuning.space, tuning.candidates) = (recording.space(), recording.len() as u64);
    }
    report.device.name = recording.device_name().into();
    Ok(report)
}
