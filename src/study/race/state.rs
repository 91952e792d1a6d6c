//! The state of a race, and the one place where its stages take samples.

use super::samples::{CandidateSamples, Entrant, RaceClock, State};
use crate::error::{Blame, Error};
use crate::results::{Method, Time};
use crate::stats::{self, BatchRule, Noise, Random};
use crate::timing::policy::batch_rule;
use crate::timing::{Options, Request, Sampler};
use rand::seq::SliceRandom;

/// Why a race does not run its course.
pub(super) enum Halt {
    /// Its time is spent, but for a few samples of the leader.
    OutOfTime,
    /// It was stopped: nothing more may run.
    Stopped,
    /// No candidate can run any more.
    Fatal(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        if matches!(error, Error::Interrupted) { Halt::Stopped } else { Halt::Fatal(error) }
    }
}

/// An entrant, with the time that it was ranked by.
#[derive(Clone, Copy)]
pub(super) struct Ranked {
    pub index: usize,
    pub time_us: f64,
}

/// The samples that an entrant takes in a row.
pub(super) struct Turn {
    pub index: usize,
    pub samples: usize,
}

/// The stages refer to a candidate by its index in `entrants`.
pub(super) struct RaceState<'a> {
    pub sampler: &'a mut dyn Sampler,
    pub options: &'a Options,
    pub is_out_of_time: &'a dyn Fn() -> bool,
    pub entrants: Vec<CandidateSamples>,
    pub rule: BatchRule,
    /// One size for all who are close, so that the events' cost weighs on them alike.
    pub batch: u64,
    /// The leader's time, as the others were last held against it.
    pub best_us: f64,
    pub clock: RaceClock,
    random: Random,
}

impl<'a> RaceState<'a> {
    pub fn new(
        sampler: &'a mut dyn Sampler,
        entrants: Vec<Entrant>,
        options: &'a Options,
        is_out_of_time: &'a dyn Fn() -> bool,
    ) -> Self {
        RaceState {
            best_us: entrants.iter().map(|entrant| entrant.first_us).fold(f64::INFINITY, f64::min),
            entrants: entrants.into_iter().map(CandidateSamples::new).collect(),
            rule: BatchRule { event_cost_us: 0.0, tolerance: options.tolerance(), max_time_us: 0.0 },
            batch: 1,
            clock: RaceClock::default(),
            random: stats::seeded(options.seed),
            sampler,
            options,
            is_out_of_time,
        }
    }

    /// Asks the sampler what its events cost.
    pub fn prepare(&mut self) -> Result<(), Halt> {
        self.options.control.check()?;
        self.rule = batch_rule(self.sampler, self.options)?;
        for entrant in &mut self.entrants {
            entrant.net_us[0] = (entrant.times_us[0] - self.rule.event_cost_us).max(0.0);
        }
        Ok(())
    }

    /// Puts all that have not failed in the running, and tells whether there is one.
    pub fn readmit_all(&mut self) -> bool {
        for entrant in self.entrants.iter_mut().filter(|entrant| !entrant.has_failed()) {
            entrant.state = State::Running;
            entrant.finals_us.clear();
        }
        self.entrants.iter().any(CandidateSamples::is_running)
    }

    /// Those for which `time_of` gives a time, the lowest first.
    pub fn ranked(&self, time_of: impl Fn(&CandidateSamples) -> Option<f64>) -> Vec<Ranked> {
        let mut ranked = Vec::new();
        for (index, entrant) in self.entrants.iter().enumerate() {
            if let Some(time_us) = time_of(entrant) {
                ranked.push(Ranked { index, time_us });
            }
        }
        ranked.sort_by(|a, b| a.time_us.total_cmp(&b.time_us));
        ranked
    }

    /// Those in the running, the lowest by `time_of` first.
    pub fn running_by(&self, time_of: impl Fn(&CandidateSamples) -> f64) -> Vec<Ranked> {
        self.ranked(|entrant| if entrant.is_running() { Some(time_of(entrant)) } else { None })
    }

    /// Those in the running, the fastest first.
    pub fn standings(&self) -> Vec<usize> {
        self.running_by(CandidateSamples::time_us).into_iter().map(|ranked| ranked.index).collect()
    }

    pub fn noise(&self, leader: usize) -> Noise {
        Noise::of(self.entrants[leader].counted(), self.rule.event_cost_us / self.batch as f64)
    }

    pub fn rule_out_those_beaten_by(&mut self, leader: usize) {
        let leading = self.entrants[leader].estimate();
        let tolerance = self.options.tolerance();
        for entrant in self.entrants.iter_mut().filter(|entrant| entrant.is_running()) {
            if stats::is_beaten(&entrant.estimate(), &leading, tolerance) {
                entrant.state = State::Beaten;
            }
        }
    }

    /// Gives each its count of samples, in a shuffled order so that drift favours none.
    pub fn take_turns(&mut self, stage: &'static str, mut turns: Vec<Turn>) -> Result<(), Halt> {
        turns.retain(|turn| turn.samples > 0);
        turns.shuffle(&mut self.random);
        for (done, turn) in turns.iter().enumerate() {
            let detail = || format!("{} in this round, best {}", turns.len(), Time::from_micros(self.best_us));
            self.options.control.report(stage, done as f64 / turns.len() as f64, detail);
            self.sample(turn.index, turn.samples)?;
        }
        Ok(())
    }

    pub fn sample(&mut self, index: usize, count: usize) -> Result<(), Halt> {
        let entrant = &mut self.entrants[index];
        if entrant.has_failed() {
            return Ok(());
        }
        self.options.control.check()?;
        if (self.is_out_of_time)() {
            return Err(Halt::OutOfTime);
        }
        // One that is far behind has no need of the leaders' batch, which would cost it that much more.
        let fraction = if entrant.is_running() { 1.0 } else { (2.0 * self.best_us / entrant.least_us()).min(1.0) };
        let largest_batch = entrant.totals.largest_batch.unwrap_or(u64::MAX);
        let batch = ((self.batch as f64 * fraction) as u64).min(largest_batch).max(1);
        let request = Request::new(Method::Auto, count as u64, batch).under(self.options);
        let times_us = match entrant.totals.take(self.sampler, entrant.candidate, &request) {
            Ok(times_us) => times_us,
            Err(error) if error.blame() == Blame::Run => return Err(error.into()),
            Err(error) => {
                entrant.state = State::Failed((&error).into());
                return Ok(());
            }
        };
        if self.clock.moments_since(entrant.last_moment) >= 1.0 {
            entrant.moments += 1;
            entrant.last_moment = self.clock;
        }
        self.clock.samples += count;
        self.clock.device_us += times_us.iter().sum::<f64>() * batch as f64;
        entrant.net_us.extend(times_us.iter().map(|time| (time - self.rule.event_cost_us / batch as f64).max(0.0)));
        entrant.times_us.extend(times_us);
        entrant.batch = batch;
        Ok(())
    }
}
