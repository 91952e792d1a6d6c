//! The tuning loop and the race on any source of times, with nothing to compile or check.

use super::TuneOptions;
use super::plan::Plan;
use super::search_loop::{Evaluator, search};
use super::settle::Standings;
use super::trial::Trial;
use crate::error::{Blame, Result};
use crate::results::{DeviceInfo, Method, Params, Report, Tuning};
use crate::search::{Point, Space};
use crate::study::measure::new_report;
use crate::study::race::race;
use crate::timing::{Options, Request, Sampler};
use std::time::Instant;

struct Replay<'a> {
    sampler: &'a mut dyn Sampler,
    options: &'a Options,
    label: &'a dyn Fn(Point) -> (String, Params),
    submitted: Option<Point>,
}

impl Evaluator for Replay<'_> {
    fn room(&self) -> usize {
        usize::from(self.submitted.is_none())
    }

    fn submit(&mut self, point: Point) -> Result<()> {
        self.submitted = Some(point);
        Ok(())
    }

    fn next_trial(&mut self) -> Result<Option<Trial>> {
        let Some(point) = self.submitted.take() else { return Ok(None) };
        let mut trial = Trial { point, ..Default::default() };
        (trial.result.name, trial.result.params) = (self.label)(point);
        let request = Request::new(Method::Auto, 1, 1).cold(self.options.cold);
        match self.sampler.sample(point, &request).and_then(|first| first.answering(&request)) {
            Ok(first) => trial.start(first, self.options),
            Err(error) if error.blame() == Blame::Run => return Err(error),
            Err(error) => trial.fail((&error).into()),
        }
        Ok(Some(trial))
    }
}

/// Races the candidates `0..candidates` of a [`Sampler`], as [`tune`](crate::tune) races those that it found right.
///
/// Result i is candidate i, and is named by its number.
pub fn race_with(sampler: &mut dyn Sampler, candidates: usize, options: &Options) -> Result<Report> {
    let tune = TuneOptions { options: options.clone(), ..Default::default() };
    run(sampler, candidates, &|point| (point.to_string(), Params::new()), &tune)
}

/// Tunes on a recording, and names the candidates by their parameters.
#[cfg(feature = "cli")]
pub(crate) fn replay(recording: &crate::study::Recording, tune: &TuneOptions) -> Result<Report> {
    let label = |point| {
        let params = recording.params(point);
        (crate::text::join(params.iter().map(|(name, value)| format!("{name}={value}")), " "), params)
    };
    let mut report = run(&mut recording.clone(), recording.len(), &label, tune)?;
    report.tuning.iter_mut().for_each(|tuning| tuning.space = recording.space());
    report.device.name = Some(recording.device_name()).filter(|name| !name.is_empty()).unwrap_or("unnamed").into();
    Ok(report)
}

fn run(
    sampler: &mut dyn Sampler,
    candidates: usize,
    label: &dyn Fn(Point) -> (String, Params),
    tune: &TuneOptions,
) -> Result<Report> {
    let (began, options, space) = (Instant::now(), &tune.options, Space::flat(candidates));
    options.check()?;
    let mut plan = Plan::new(&space, space.list(tune.listing_steps())?, tune)?;
    let trials = search(&mut *plan.strategy, &mut Replay { sampler, options, label, submitted: None })?;
    let outcome = race(sampler, trials.iter().filter_map(Trial::entrant).collect(), options, &|| false)?;
    let mut standings = Standings { trials, ..Default::default() };
    standings.take_outcome(outcome);

    let report = new_report(&DeviceInfo { backend: "replay".into(), ..Default::default() }, Vec::new(), options, began);
    let (candidates, checked_against) = (candidates as u64, "nothing".into());
    let tuning = Tuning { candidates, checked_against, measure_ms: report.wall_ms, ..Default::default() };
    Ok(standings.into_report(tuning, report))
}
