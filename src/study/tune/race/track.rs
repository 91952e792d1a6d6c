//! The state of a race, and the one place where its heats and finals take samples.

use super::Entrant;
use crate::error::Error;
use crate::results::{Measurement, Method, Status, Time};
use crate::stats::{self, BatchRule, Estimate};
use crate::timing::policy::batch_rule;
use crate::timing::{Options, Request, RunTotals, Sampler};
use rand::SeedableRng;
use rand::rngs::StdRng;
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

enum State {
    Running,
    Dropped,
    Failed(Error),
}

/// One entrant's part in the race.
pub(super) struct Lane {
    pub candidate: usize,
    /// Every sample, from the first launch on.
    pub times_us: Vec<f64>,
    /// Where its samples from the finals begin, once it has some.
    pub finals_from: Option<usize>,
    pub totals: RunTotals,
    batch: u64,
    state: State,
}

impl Lane {
    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running)
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.state, State::Failed(_))
    }

    pub fn rule_out(&mut self) {
        if self.is_running() {
            self.state = State::Dropped;
        }
    }

    pub fn fail(&mut self, error: Error) {
        self.state = State::Failed(error);
    }

    /// The samples that its time comes from: those of the finals, or else those after its warm-up.
    pub fn counted(&self) -> &[f64] {
        match self.finals_from {
            Some(start) => &self.times_us[start..],
            None => stats::settled(&self.times_us[usize::from(self.times_us.len() > 1)..]),
        }
    }

    pub fn time_us(&self) -> f64 {
        stats::median(self.counted())
    }

    pub fn estimate(&self) -> Estimate {
        stats::estimate(self.counted())
    }

    pub fn measurement(&self, options: &Options) -> Measurement {
        let costs = self.totals.clone().into_measurement(Method::Auto, options);
        if let State::Failed(error) = &self.state {
            let Measurement { status, error, .. } = Measurement::failed("", error);
            return Measurement { status, error, ..costs };
        }
        let Estimate { median, interval } = self.estimate();
        Measurement {
            status: if self.is_running() { Status::Ok } else { Status::Slower },
            time_us: Some(median),
            ci95_us: interval,
            samples_us: self.counted().to_vec(),
            batch: self.batch,
            ..costs
        }
    }
}

/// The lanes, and what they run on.
pub(super) struct Track<'a> {
    pub sampler: &'a mut dyn Sampler,
    pub options: &'a Options,
    pub should_finish: &'a dyn Fn() -> bool,
    pub lanes: Vec<Lane>,
    pub rule: BatchRule,
    /// One size for all, so that the events' cost weighs on all alike.
    pub batch: u64,
    /// The best time so far, for progress lines.
    pub best_us: f64,
    random: StdRng,
}

impl<'a> Track<'a> {
    pub fn new(
        sampler: &'a mut dyn Sampler,
        entrants: Vec<Entrant>,
        options: &'a Options,
        should_finish: &'a dyn Fn() -> bool,
    ) -> Self {
        let lane = |Entrant { candidate, first_us, totals }| Lane {
            candidate,
            times_us: vec![first_us],
            finals_from: None,
            totals,
            batch: 1,
            state: State::Running,
        };
        Track {
            best_us: entrants.iter().map(|entrant| entrant.first_us).fold(f64::INFINITY, f64::min),
            lanes: entrants.into_iter().map(lane).collect(),
            rule: BatchRule { event_cost_us: 0.0, tolerance: options.tolerance(), max_time_us: 0.0 },
            batch: 1,
            random: StdRng::seed_from_u64(options.seed),
            sampler,
            options,
            should_finish,
        }
    }

    /// Asks the sampler what its events cost.
    pub fn prepare(&mut self) -> Result<(), Halt> {
        self.options.control.check()?;
        self.rule = batch_rule(self.sampler, self.options)?;
        Ok(())
    }

    /// Puts every lane that has not failed in the running, and tells whether there is one.
    pub fn readmit(&mut self) -> bool {
        for lane in self.lanes.iter_mut().filter(|lane| !lane.has_failed()) {
            (lane.state, lane.finals_from) = (State::Running, None);
        }
        self.lanes.iter().any(Lane::is_running)
    }

    /// The lanes in the running, lowest `key` first, each with its key.
    pub fn ranked(&self, key: impl Fn(&Lane) -> f64) -> Vec<(usize, f64)> {
        let running = self.lanes.iter().enumerate().filter(|(_, lane)| lane.is_running());
        let mut ranked: Vec<_> = running.map(|(index, lane)| (index, key(lane))).collect();
        ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
        ranked
    }

    /// The lanes in the running, fastest first.
    pub fn standings(&self) -> Vec<usize> {
        self.ranked(Lane::time_us).into_iter().map(|(lane, _)| lane).collect()
    }

    pub fn rule_out_those_beaten_by(&mut self, leader: usize) {
        let (leading, tolerance) = (self.lanes[leader].estimate(), self.options.tolerance());
        let is_beaten = |lane: &&mut Lane| lane.is_running() && stats::is_beaten(&lane.estimate(), &leading, tolerance);
        self.lanes.iter_mut().filter(is_beaten).for_each(Lane::rule_out);
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        items.shuffle(&mut self.random);
    }

    /// Gives each lane its count of samples, in a shuffled order so that drift favours none.
    pub fn round(&mut self, stage: &'static str, mut turns: Vec<(usize, usize)>) -> Result<(), Halt> {
        turns.retain(|&(_, count)| count > 0);
        self.shuffle(&mut turns);
        for (done, &(lane, count)) in turns.iter().enumerate() {
            let detail = || format!("{} in this round, best {}", turns.len(), Time::from_micros(self.best_us));
            self.options.control.report(stage, done as f64 / turns.len() as f64, detail);
            // A candidate's second launch is a single one, on which the sampler probes its gate.
            let single = usize::from(self.lanes[lane].times_us.len() == 1 && self.batch > 1);
            self.sample(lane, single, 1)?;
            self.sample(lane, count - single, self.batch)?;
        }
        Ok(())
    }

    fn sample(&mut self, lane: usize, count: usize, batch: u64) -> Result<(), Halt> {
        let lane = &mut self.lanes[lane];
        if count == 0 || lane.has_failed() {
            return Ok(());
        }
        self.options.control.check()?;
        if (self.should_finish)() {
            return Err(Halt::OutOfTime);
        }
        let batch = batch.min(lane.totals.largest_batch.unwrap_or(batch)).max(1);
        let request = Request::new(Method::Auto, count as u64, batch).cold(self.options.cold);
        match lane.totals.take(self.sampler, lane.candidate, &request) {
            Ok(times_us) => {
                lane.times_us.extend(times_us);
                lane.batch = batch;
            }
            Err(error @ (Error::Interrupted | Error::Unavailable(_))) => return Err(error.into()),
            Err(error) => lane.fail(error),
        }
        Ok(())
    }
}
