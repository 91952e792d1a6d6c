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

/// The stages refer to a candidate by its place in `entrants`.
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

    /// Those for which `key` gives a time, the lowest first, each with that time.
    pub fn ranked(&self, key: impl Fn(&CandidateSamples) -> Option<f64>) -> Vec<(usize, f64)> {
        let keyed = self.entrants.iter().enumerate().filter_map(|(place, entrant)| Some((place, key(entrant)?)));
        let mut ranked: Vec<_> = keyed.collect();
        ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
        ranked
    }

    /// Those in the running, the fastest first.
    pub fn standings(&self) -> Vec<usize> {
        let ranked = self.ranked(|entrant| entrant.is_running().then(|| entrant.time_us()));
        ranked.into_iter().map(|(place, _)| place).collect()
    }

    pub fn noise(&self, leader: usize) -> Noise {
        Noise::of(self.entrants[leader].counted(), self.rule.event_cost_us / self.batch as f64)
    }

    pub fn rule_out_those_beaten_by(&mut self, leader: usize) {
        let (leading, tolerance) = (self.entrants[leader].estimate(), self.options.tolerance());
        for entrant in self.entrants.iter_mut().filter(|entrant| entrant.is_running()) {
            if stats::is_beaten(&entrant.estimate(), &leading, tolerance) {
                entrant.state = State::Beaten;
            }
        }
    }

    /// Gives each its count of samples, in a shuffled order so that drift favours none.
    pub fn take_turns(&mut self, stage: &'static str, mut turns: Vec<(usize, usize)>) -> Result<(), Halt> {
        turns.retain(|&(_, count)| count > 0);
        turns.shuffle(&mut self.random);
        for (done, &(place, count)) in turns.iter().enumerate() {
            let detail = || format!("{} in this round, best {}", turns.len(), Time::from_micros(self.best_us));
            self.options.control.report(stage, done as f64 / turns.len() as f64, detail);
            self.sample(place, count)?;
        }
        Ok(())
    }

    pub fn sample(&mut self, place: usize, count: usize) -> Result<(), Halt> {
        let entrant = &mut self.entrants[place];
        if entrant.has_failed() {
            return Ok(());
        }
        self.options.control.check()?;
        if (self.is_out_of_time)() {
            return Err(Halt::OutOfTime);
        }
        // One that is far behind has no need of the leaders' batch, which would cost it that much more.
        let share = if entrant.is_running() { 1.0 } else { (2.0 * self.best_us / entrant.least_us()).min(1.0) };
        let batch = ((self.batch as f64 * share) as u64).min(entrant.totals.largest_batch.unwrap_or(u64::MAX)).max(1);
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
            (entrant.moments, entrant.last_moment) = (entrant.moments + 1, self.clock);
        }
        self.clock.samples += count;
        self.clock.device_us += times_us.iter().sum::<f64>() * batch as f64;
        entrant.net_us.extend(times_us.iter().map(|time| (time - self.rule.event_cost_us / batch as f64).max(0.0)));
        entrant.times_us.extend(times_us);
        entrant.batch = batch;
        Ok(())
    }
}
