use crate::error::{Error, Result};
use crate::results::{Method, Time, Warning};
use serde::{Deserialize, Serialize};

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
}

impl Request {
    /// `count` warm samples of `batch` runs each.
    pub fn new(method: Method, count: u64, batch: u64) -> Self {
        Request { method, count, batch, cold: false, warm_up: false }
    }

    /// Sets [`Request::cold`].
    pub fn cold(self, cold: bool) -> Self {
        Request { cold, ..self }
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
}

impl Samples {
    /// Samples of `batch` runs each, with no other runs.
    pub fn new(times_us: Vec<f64>, batch: u64) -> Self {
        let (launches, device_us) = (times_us.len() as u64 * batch, times_us.iter().sum::<f64>() * batch as f64);
        Samples { times_us, launches, device_us, ..Default::default() }
    }

    /// Refuses an answer that does not have the times asked for, each finite and not negative.
    pub(crate) fn answering(self, request: &Request) -> Result<Self> {
        if self.times_us.len() as u64 != request.count
            || !self.times_us.iter().all(|time| time.is_finite() && *time >= 0.0)
        {
            return Err(Error::Device("the sampler gave too few times, or one that is negative or not finite".into()));
        }
        Ok(self)
    }

    pub(crate) fn add_all_but_times(&mut self, other: Samples) {
        self.add_cost_of(&other);
        self.host_us = self.host_us.into_iter().chain(other.host_us).reduce(f64::min);
        self.largest_batch = other.largest_batch.or(self.largest_batch);
        self.warnings.extend(other.warnings);
    }

    /// Counts the runs of `other`, but not its times.
    pub(crate) fn add_cost_of(&mut self, other: &Samples) {
        self.launches += other.launches;
        self.device_us += other.device_us;
    }
}
