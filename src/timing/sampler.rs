use super::Options;
use crate::error::{Error, Result};
use crate::results::{Clock, Dispatches, Method, Reading, Time, Warning};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Runs a candidate so many times, and gives the times. It is all that measuring, comparing and racing see, so they
/// work alike on this process, a worker process, a recording or a simulation.
pub trait Sampler {
    /// Takes `request.count` samples. A candidate's first request should be for a single run.
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples>;

    /// What a pair of events reads with nothing between them.
    fn event_cost(&mut self) -> Result<Time> {
        Ok(Time::default())
    }
}

/// What to ask of a [`Sampler`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// How a sample is taken. For [`Method::Auto`] it is a pair of events behind the gate.
    pub method: Method,
    /// How many samples.
    pub count: u64,
    /// The runs in each sample.
    pub batch: u64,
    /// Whether each run finds its inputs in no cache.
    pub cold: bool,
    /// For [`Method::Loop`]: whether one untimed run comes just before the start event.
    pub warm_up: bool,
    /// Where to read the times. A sampler that heeds it says so in [`Samples::clock`].
    #[serde(default, skip_serializing_if = "Clock::is_default")]
    pub clock: Clock,
    /// How long to run the candidate first, with no pause then or between the samples. A sampler that heeds it gives
    /// [`Samples::history`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sustain: Option<Duration>,
}

impl Request {
    /// `count` warm samples of `batch` runs each.
    pub fn new(method: Method, count: u64, batch: u64) -> Self {
        Request { method, count, batch, cold: false, warm_up: false, clock: Clock::Events, sustain: None }
    }

    /// Sets [`Request::cold`].
    pub fn cold(self, cold: bool) -> Self {
        Request { cold, ..self }
    }

    /// With the cache and the clock of `options`.
    pub(crate) fn under(self, options: &Options) -> Self {
        Request { cold: options.cold, clock: options.clock, ..self }
    }

    /// Another request, with this one's cache and clock.
    pub(crate) fn alike(&self, method: Method, count: u64, batch: u64) -> Self {
        Request { cold: self.cold, clock: self.clock, ..Request::new(method, count, batch) }
    }
}

/// A [`Sampler`]'s answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Samples {
    /// One for each sample asked for, in order, each per run.
    pub times_us: Vec<f64>,
    /// Every run that was made for them.
    pub launches: u64,
    /// The device time of those runs.
    pub device_us: f64,
    /// The host's time to queue one run, where it was seen.
    pub host_us: Option<f64>,
    /// The most runs that fit behind the gate, if there is a limit. Later requests should keep to it.
    pub largest_batch: Option<u64>,
    /// What the sampler noticed. It may repeat a code in later answers.
    pub warnings: Vec<Warning>,
    /// Where the times were read.
    #[serde(skip_serializing_if = "Clock::is_default")]
    pub clock: Clock,
    /// How the runs went over a sustained load.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Reading>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) breakdown: Option<Box<Breakdown>>,
}

/// What the dispatch clock showed of one span, for each run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Breakdown {
    pub dispatches: Dispatches,
    /// For a program whose records can be told apart by their order.
    pub steps_us: Vec<f64>,
}

impl Breakdown {
    /// The one whose figure is the median.
    pub fn typical(mut all: Vec<Self>) -> Option<Self> {
        if all.is_empty() {
            return None;
        }
        all.sort_by(|left, right| left.dispatches.busy_us().total_cmp(&right.dispatches.busy_us()));
        let middle = (all.len() - 1) / 2;
        Some(all.swap_remove(middle))
    }
}

impl Samples {
    /// Samples of `batch` runs each, with no other runs.
    pub fn new(times_us: Vec<f64>, batch: u64) -> Self {
        let launches = times_us.len() as u64 * batch;
        let device_us = times_us.iter().sum::<f64>() * batch as f64;
        Samples { times_us, launches, device_us, ..Default::default() }
    }

    /// Refuses an answer that does not have the times asked for, each finite and not negative.
    pub(crate) fn answering(self, request: &Request) -> Result<Self> {
        let has_all_times = self.times_us.len() as u64 == request.count;
        let are_possible = self.times_us.iter().all(|time| time.is_finite() && *time >= 0.0);
        if !has_all_times || !are_possible {
            return Err(Error::Device("the sampler gave too few times, or one that is negative or not finite".into()));
        }
        let cannot = |what| Err(Error::Unavailable(format!("these times come from a source that {what}")));
        let host_stands_in = self.clock == Clock::Host && request.clock == Clock::Events;
        if self.clock != request.clock && !host_stands_in {
            return cannot(format!("has no {} clock; leave out the clock", request.clock));
        }
        if request.sustain.is_some() && self.history.is_empty() {
            return cannot("cannot sustain a load; leave out sustain".into());
        }
        Ok(self)
    }

    pub(crate) fn add_all_but_times(&mut self, other: Samples) {
        self.add_cost_of(&other);
        self.host_us = least(self.host_us, other.host_us);
        self.largest_batch = other.largest_batch.or(self.largest_batch);
        self.warnings.extend(other.warnings);
        self.clock = other.clock;
        self.breakdown = other.breakdown;
    }

    /// Counts the runs of `other`, but not its times.
    pub(crate) fn add_cost_of(&mut self, other: &Samples) {
        self.launches += other.launches;
        self.device_us += other.device_us;
    }
}

/// The smaller of two times, of those that were seen.
pub(super) fn least(first_us: Option<f64>, second_us: Option<f64>) -> Option<f64> {
    match (first_us, second_us) {
        (Some(first_us), Some(second_us)) => Some(first_us.min(second_us)),
        _ => first_us.or(second_us),
    }
}
