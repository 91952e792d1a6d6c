use super::device_worker::DeviceWorker;
use super::journal::Record;
use super::trial::{Trial, index_of};
use crate::error::Result;
use crate::key::{Key, KeyBuilder, Kind};
use crate::results::Time;
use crate::search::Point;
use crate::timing::{Request, Sampler, Samples};
use std::collections::HashMap;

#[derive(Clone, Copy)]
pub(super) enum Race {}

impl Kind for Race {
    const DOMAIN: &'static str = "hiptime race 1";
}

/// A race decides by the times alone, so serving the recorded ones again takes it back to where it stopped.
pub(super) struct JournalledSampler<'s, 'a> {
    worker: &'s mut DeviceWorker<'a>,
    trials: &'s [Trial],
    /// Changes with the device, the entrants and their times. Samples of another race were not taken beside these.
    pub race_key: Key<Race>,
    /// How many requests each candidate has had.
    asked: HashMap<Point, u64>,
}

impl<'s, 'a> JournalledSampler<'s, 'a> {
    pub fn new(worker: &'s mut DeviceWorker<'a>, trials: &'s [Trial]) -> Self {
        let mut key = KeyBuilder::new();
        key.add(worker.runner.device.info.index);
        for trial in trials.iter().filter(|trial| trial.result.time_us.is_some()) {
            // One that is not journalled has no key, and a new time in every run.
            key.add((trial.key, trial.result.time_us, trial.result.launches));
        }
        JournalledSampler { worker, trials, race_key: key.finish(), asked: HashMap::new() }
    }
}

impl Sampler for JournalledSampler<'_, '_> {
    fn sample(&mut self, point: Point, request: &Request) -> Result<Samples> {
        let trial = &self.trials[index_of(self.trials, point)];
        let asked = self.asked.entry(point).or_default();
        let ordinal = *asked;
        *asked += 1;
        let key = trial.key.map(|key| format!("{key} {} {ordinal}", self.race_key));
        let record = match self.worker.served(&key, |record| record.request == Some(*request)) {
            Some(record) => record,
            None => {
                self.worker.shared.options.control.check()?;
                let samples = self.worker.retrying(|worker| worker.measure(trial, request));
                let answer = samples.map(|samples| Record { samples, ..Default::default() });
                self.worker.record(key, &trial.result.name, Some(*request), answer)?
            }
        };
        match record.failure {
            Some(failure) => Err(failure.into()),
            None => Ok(record.samples),
        }
    }

    /// No candidate runs for this, so a failure is never journalled.
    fn event_cost(&mut self) -> Result<Time> {
        let key = Some(format!("{} events", self.race_key));
        if let Some(record) = self.worker.served(&key, |record| record.failure.is_none()) {
            return Ok(Time::from_micros(record.samples.times_us[0]));
        }
        let cost = self.worker.retrying(|worker| worker.runner.event_cost())?;
        let record = Record { samples: Samples::new(vec![cost.as_micros()], 0), ..Default::default() };
        self.worker.record(key, "the cost of events", None, Ok(record))?;
        Ok(cost)
    }
}
