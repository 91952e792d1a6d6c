use super::formats::{self, Contents, RecordedCandidate};
use crate::error::{Error, Result, require};
use crate::results::{Params, Time};
use crate::stats::median;
use crate::timing::{Request, Sampler, Samples};
use std::path::Path;
use std::sync::Arc;

/// A Kernel Tuner cache or a file of T4 results, as a [`Sampler`] that needs no device.
///
/// A candidate's k-th launch takes its k-th recorded time. The first quarter of its times are taken for its warm-up:
/// after the last time the rest repeat in order, and their median is its true time.
#[derive(Clone, Debug)]
pub struct Recording {
    device_name: String,
    space: Vec<String>,
    candidates: Vec<Arc<RecordedCandidate>>,
    /// How often each candidate has been launched.
    launches: Vec<usize>,
}

impl Recording {
    /// Reads a file, plain or gzipped. A cache that an interrupted run left unclosed opens too.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let Contents { device_name, space, candidates } = formats::read(path.as_ref())?;
        Ok(Recording {
            device_name,
            space,
            launches: vec![0; candidates.len()],
            candidates: candidates.into_iter().map(Arc::new).collect(),
        })
    }

    /// The number of candidates, failed ones included.
    pub fn len(&self) -> usize {
        self.candidates.len()
    }

    /// Whether there are no candidates.
    pub fn is_empty(&self) -> bool {
        self.candidates.is_empty()
    }

    /// The median of a candidate's times after its warm-up. `None` if it failed, or if there is no such candidate.
    pub fn true_time(&self, candidate: usize) -> Option<Time> {
        let times_us = self.candidates.get(candidate)?.times_us.as_ref().ok()?;
        Some(Time::from_micros(median(repeating(times_us))))
    }

    /// A recording of these candidates alone, numbered from 0 in this order, with none launched yet.
    ///
    /// # Panics
    /// If there is no such candidate.
    pub fn subset(&self, candidates: &[usize]) -> Recording {
        Recording {
            device_name: self.device_name.clone(),
            space: self.space.clone(),
            candidates: candidates.iter().map(|&candidate| self.candidates[candidate].clone()).collect(),
            launches: vec![0; candidates.len()],
        }
    }

    /// The device that it was recorded on, or nothing if the file does not say.
    pub fn device_name(&self) -> &str {
        &self.device_name
    }

    /// The names of the parameters that were tuned.
    pub fn space(&self) -> Vec<String> {
        self.space.clone()
    }

    /// A candidate's values of those parameters.
    ///
    /// # Panics
    /// If there is no such candidate.
    pub fn params(&self, candidate: usize) -> Params {
        self.space.iter().cloned().zip(self.candidates[candidate].values.iter().cloned()).collect()
    }
}

impl Sampler for Recording {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        require!(candidate < self.len(), "there is no candidate {candidate}; the recording has {}", self.len());
        require!(request.batch > 0, "the batch is 0; a sample needs at least one run");
        let recorded = self.candidates[candidate].times_us.as_ref().map_err(|kind| failure(kind))?;
        let launches = &mut self.launches[candidate];
        let mut launch = || {
            let time_us = time_of_launch(recorded, *launches);
            *launches += 1;
            time_us
        };
        let mut samples = Samples::default();
        for _ in 0..request.count {
            let untimed_us = if request.warm_up { launch() } else { 0.0 };
            let span_us: f64 = (0..request.batch).map(|_| launch()).sum();
            samples.times_us.push(span_us / request.batch as f64);
            samples.launches += request.batch + u64::from(request.warm_up);
            samples.device_us += untimed_us + span_us;
        }
        Ok(samples)
    }
}

fn repeating(times: &[f64]) -> &[f64] {
    &times[times.len() / 4..]
}

fn time_of_launch(times: &[f64], launch: usize) -> f64 {
    let cycle = repeating(times);
    times.get(launch).copied().unwrap_or_else(|| cycle[(launch - times.len()) % cycle.len()])
}

fn failure(kind: &str) -> Error {
    let message = format!("it failed when it was recorded ({kind})");
    match kind.to_lowercase().as_str() {
        kind if kind.contains("compil") => Error::Compile(message),
        "correctness" => Error::Wrong(message),
        "timeout" => Error::Timeout(message),
        _ => Error::Mismatch(message),
    }
}
