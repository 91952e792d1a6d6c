//! The tuning loop and the race on any source of times, with nothing to compile or check.

use super::TuneOptions;
use super::plan::{Choices, Plan};
use super::rough::rough_time;
use super::search_loop::{Evaluator, search};
use super::settle::Standings;
use super::trial::Trial;
use crate::error::{Blame, Result, require};
use crate::results::{DeviceInfo, Method, Params, Report, Tuning, settings_text};
use crate::search::Point;
use crate::study::Recording;
use crate::study::measure::new_report;
use crate::study::race::race;
use crate::timing::{Options, Request, Sampler, Samples};
use std::collections::VecDeque;
use std::time::Instant;

struct Replay<'a> {
    sampler: &'a mut dyn Sampler,
    options: &'a Options,
    label: &'a dyn Fn(Point) -> (String, Params),
    needs_rough_times: bool,
    /// How many a strategy chooses ahead of their results, as it would for so many compilers.
    most_in_flight: usize,
    submitted: VecDeque<Point>,
}

impl Replay<'_> {
    /// A model's search may be long. Any other ends by itself, with a result for every candidate.
    fn is_stopped(&self) -> bool {
        self.needs_rough_times && self.options.control.is_stopped()
    }

    /// Takes a candidate's first launch, and gives the trial its rough time if a model needs that.
    fn first_samples(&mut self, trial: &mut Trial) -> Result<Samples> {
        let point = trial.point;
        let mut sample = |request: &Request| self.sampler.sample(point, request)?.answering(request);
        let mut first = sample(&Request::new(Method::Auto, 1, 1).under(self.options))?;
        if self.needs_rough_times {
            trial.rough_us = Some(rough_time(&mut first, self.options, sample)?);
        }
        Ok(first)
    }
}

impl Evaluator for Replay<'_> {
    fn room(&self) -> usize {
        self.most_in_flight - self.submitted.len()
    }

    fn submit(&mut self, point: Point) -> Result<()> {
        self.submitted.push_back(point);
        Ok(())
    }

    fn next_trial(&mut self) -> Result<Option<Trial>> {
        let Some(point) = self.submitted.pop_front() else { return Ok(None) };
        if self.is_stopped() {
            return Ok(None);
        }
        let mut trial = Trial { point, ..Default::default() };
        (trial.result.name, trial.result.params) = (self.label)(point);
        match self.first_samples(&mut trial) {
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

impl Recording {
    /// Searches and races the recorded times as [`tune`](crate::tune) would a device's, and names the candidates by their
    /// params. `jobs` is how many a model chooses ahead of their results, which is 1 by default.
    pub fn tune(&self, options: &TuneOptions) -> Result<Report> {
        options.check()?;
        options.check_for_a_list()?;
        require!(
            options.objective.unwrap_or_default().is_time(),
            "a recording is ranked by its times; leave out the objective"
        );
        require!(options.budget.is_none(), "a recording takes no time; give a number of trials in place of a budget");
        let label = |point| {
            let params = self.params(point);
            (settings_text(&params), params)
        };
        let mut report = run(&mut self.clone(), self.len(), &label, options)?;
        if let Some(tuning) = &mut report.tuning {
            tuning.space = self.space();
        }
        let device_name = if self.device_name().is_empty() { "unnamed" } else { self.device_name() };
        report.device.name = device_name.into();
        Ok(report)
    }
}

fn run(
    sampler: &mut dyn Sampler,
    candidates: usize,
    label: &dyn Fn(Point) -> (String, Params),
    tune: &TuneOptions,
) -> Result<Report> {
    let began = Instant::now();
    let options = &tune.options;
    options.check()?;
    let choices = Choices::List(candidates, Box::new(|point| label(point).1));
    let mut plan = Plan::new(&choices, choices.list(tune.chosen_strategy(), &tune.options.control)?, tune)?;
    plan.prefer(&tune.first)?;
    let mut replay = Replay {
        sampler,
        options,
        label,
        needs_rough_times: plan.learns(),
        most_in_flight: tune.jobs.unwrap_or(1),
        submitted: VecDeque::new(),
    };
    let trials = search(&mut plan, &mut replay)?;
    let outcome = race(sampler, trials.iter().filter_map(Trial::entrant).collect(), options, &|| false)?;
    let mut standings = Standings { trials, ..Default::default() };
    standings.take_outcome(outcome);

    let report = new_report(&DeviceInfo::of_backend("replay"), Vec::new(), options, began);
    let tuning = plan.summary();
    let tuning = Tuning {
        checked_against: "nothing".into(),
        measure_ms: report.wall_ms - tuning.search_ms.unwrap_or(0.0),
        ..tuning
    };
    Ok(standings.into_report(tuning, report))
}
