//! The tuning loop and the race for a compiler that makes its own launches.

use super::TuneOptions;
use super::plan::{Choices, Plan};
use super::rough::rough_time;
use super::search_loop::{Evaluator, search};
use super::settle::Standings;
use super::trial::Trial;
use crate::device::Context;
use crate::error::{Blame, Result};
use crate::isolate::Runner;
use crate::results::{Method, Params, Report, Time, Tuning};
use crate::search::Point;
use crate::study::check::{CallChecker, Calls, Values};
use crate::study::measure::new_report;
use crate::study::race::race;
use crate::timing::{Options, Request, Sampler, Samples};
use std::cell::Cell;
use std::collections::VecDeque;
use std::time::Instant;

/// However slow a candidate is, the race may sample it so often.
const FEWEST_SAMPLES: f64 = 2.0;

/// One choice that a compiler has to make.
pub struct Choice<'a> {
    /// The launches.
    pub calls: &'a dyn Calls,
    /// The name and the params of each.
    pub labels: Vec<(String, Params)>,
    /// The tensors among their arguments, if their outputs are to be checked. They end as they began.
    pub tensors: Option<Values>,
    /// What the race may spend for each candidate that enters it.
    pub time_for_each: Time,
    /// It spends no more than so many calls of each would take.
    pub most_calls: f64,
}

struct Launcher<'a> {
    choice: &'a Choice<'a>,
    options: &'a Options,
    runner: Runner<'a>,
    checker: Option<CallChecker<'a>>,
    needs_rough_times: bool,
    most_in_flight: usize,
    submitted: VecDeque<Point>,
    /// How many of the submitted ones are compiled.
    compiled: usize,
    /// The race's budget, which grows with each entrant.
    allowed_us: f64,
}

impl Launcher<'_> {
    fn start(&mut self, trial: &mut Trial) -> Result<()> {
        let point = trial.point;
        let calls = self.choice.calls;
        match &mut self.checker {
            Some(checker) => trial.check.group = Some(checker.place(point)?),
            None => calls.launch(point).and_then(|()| calls.clean_up())?,
        }
        self.runner.load_closure(point, move || calls.call(point))?;
        let mut sample = |request: &Request| self.runner.sample(point, request)?.answering(request);
        let mut first = sample(&Request::new(Method::Auto, 1, 1).under(self.options))?;
        if self.needs_rough_times {
            trial.rough_us = Some(rough_time(&mut first, self.options, sample)?);
        }
        let call_us = first.times_us[0].max(first.host_us.unwrap_or(0.0));
        let allowed_us = self.choice.time_for_each.as_micros().min(self.choice.most_calls * call_us);
        self.allowed_us += allowed_us.max(FEWEST_SAMPLES * call_us);
        trial.start(first, self.options);
        Ok(())
    }

    fn compile_submitted(&mut self) -> Result<()> {
        self.choice.calls.compile(self.submitted.make_contiguous())?;
        self.compiled = self.submitted.len();
        // A compiler's hooks may have written to any tensor.
        self.checker.iter().try_for_each(CallChecker::give_back)
    }

    fn search_and_race(&mut self, plan: &mut Plan) -> Result<Standings> {
        let mut trials = search(plan, self)?;
        for trial in &mut trials {
            let checked = self.checker.as_ref().zip(trial.check.group.as_ref());
            if let Some(flaw) = checked.and_then(|(checker, group)| checker.judge(group)) {
                trial.fail((&flaw).into());
            }
        }
        let began = Instant::now();
        let device_us = Cell::new(0.0);
        let allowed_us = self.allowed_us;
        let is_out_of_time = || Time::from(began.elapsed()).as_micros().max(device_us.get()) > allowed_us;
        let mut sampler = Counting { sampler: &mut self.runner, device_us: &device_us };
        let entrants = trials.iter().filter_map(Trial::entrant).collect();
        let outcome = race(&mut sampler, entrants, self.options, &is_out_of_time)?;
        let mut standings = Standings { trials, ..Default::default() };
        standings.take_outcome(outcome);
        Ok(standings)
    }
}

impl Evaluator for Launcher<'_> {
    fn room(&self) -> usize {
        if self.submitted.is_empty() { self.most_in_flight } else { 0 }
    }

    fn submit(&mut self, point: Point) -> Result<()> {
        self.submitted.push_back(point);
        Ok(())
    }

    fn next_trial(&mut self) -> Result<Option<Trial>> {
        self.options.control.check()?;
        if self.compiled < self.submitted.len() {
            self.compile_submitted()?;
        }
        let Some(point) = self.submitted.pop_front() else { return Ok(None) };
        self.compiled -= 1;
        let mut trial = Trial { point, ..Default::default() };
        (trial.result.name, trial.result.params) = self.choice.labels[point].clone();
        match self.start(&mut trial) {
            Ok(()) => {}
            Err(error) if error.blame() == Blame::Run => return Err(error),
            Err(error) => trial.fail((&error).into()),
        }
        Ok(Some(trial))
    }
}

/// Adds up the device's time, which runs ahead of the host's on a simulated device.
struct Counting<'a> {
    sampler: &'a mut dyn Sampler,
    device_us: &'a Cell<f64>,
}

impl Sampler for Counting<'_> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let samples = self.sampler.sample(candidate, request)?;
        self.device_us.set(self.device_us.get() + samples.device_us);
        Ok(samples)
    }

    fn event_cost(&mut self) -> Result<Time> {
        self.sampler.event_cost()
    }
}

/// Finds the fastest launch among the largest group whose outputs agree. Each result is named as its label is.
pub fn choose(ctx: &Context, mut choice: Choice, tune: &TuneOptions) -> Result<Report> {
    let began = Instant::now();
    tune.check()?;
    let options = &tune.options;
    let tensors = choice.tensors.take();
    let checker = tensors.map(|tensors| CallChecker::new(ctx, choice.calls, tensors, &tune.tolerances)).transpose()?;
    let choices = Choices::List(choice.labels.len(), Box::new(|point| choice.labels[point].1.clone()));
    let mut plan = Plan::new(&choices, choices.list(tune.chosen_strategy(), &options.control)?, tune)?;
    let mut launcher = Launcher {
        choice: &choice,
        options,
        runner: Runner::local(ctx, options),
        checker,
        needs_rough_times: plan.learns(),
        most_in_flight: if plan.learns() { tune.jobs.unwrap_or(1) } else { plan.planned },
        submitted: VecDeque::new(),
        compiled: 0,
        allowed_us: 0.0,
    };
    let standings = launcher.search_and_race(&mut plan);
    let given_back = launcher.checker.iter().try_for_each(CallChecker::give_back);
    let standings = standings.and_then(|standings| given_back.map(|()| standings))?;

    let warnings = Vec::from_iter(launcher.checker.as_ref().and_then(CallChecker::warning));
    let is_checked = launcher.checker.is_some() && warnings.is_empty();
    let tuning = Tuning {
        checked_against: if is_checked { "majority" } else { "nothing" }.into(),
        space: choice.labels[0].1.keys().cloned().collect(),
        ..plan.summary()
    };
    Ok(standings.into_report(tuning, Report { warnings, ..new_report(ctx.info(), Vec::new(), options, began) }))
}
