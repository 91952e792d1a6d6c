//! Launch times recorded by Kernel Tuner, replayed as a [`Sampler`].

use crate::error::{Error, Result, input, require};
use crate::results::{Param, Params, Time};
use crate::stats::median;
use crate::text::{read_bytes, size, text_of};
use crate::timing::{Request, Sampler, Samples};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

/// For the file, and for its text once unpacked. A million candidates of 32 launches fit.
const LARGEST_TEXT: u64 = 1 << 30;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A Kernel Tuner cache file, as a [`Sampler`] that needs no device.
///
/// A candidate's k-th launch takes its k-th recorded time. The first quarter of its times are taken for its warm-up:
/// after the last time the rest repeat in order, and their median is its true time.
#[derive(Clone, Debug)]
pub struct Recording {
    device_name: String,
    space: Vec<String>,
    candidates: Vec<Arc<Candidate>>,
    /// How often each candidate has been launched.
    launches: Vec<usize>,
}

#[derive(Debug)]
struct Candidate {
    /// In the order of the space.
    values: Vec<Param>,
    /// At least one time, or Kernel Tuner's word for the failure.
    times_us: Result<Vec<f64>, String>,
}

#[derive(Deserialize)]
struct CacheFile {
    #[serde(default)]
    device_name: String,
    tune_params_keys: Vec<String>,
    cache: IndexMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    time: Value,
    #[serde(default)]
    times: Option<Vec<f64>>,
    #[serde(flatten)]
    others: IndexMap<String, Value>,
}

impl Recording {
    /// Reads a cache file, plain or gzipped. One that an interrupted run left unclosed opens too.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = read_bytes(path, LARGEST_TEXT)?;
        unpack(bytes).and_then(|bytes| Self::parse(text_of(&bytes))).map_err(|error| error.within(path.display()))
    }

    fn parse(text: String) -> Result<Self> {
        let CacheFile { device_name, tune_params_keys: space, cache } = parse_cache(text).map_err(|error| {
            input!("this is not a Kernel Tuner cache ({error}); give the file that its `cache=` wrote")
        })?;
        require!(!cache.is_empty(), "the cache has no candidates; give one from a run that measured some");
        let candidates = cache.into_iter().map(|(key, entry)| {
            Candidate::new(entry, &space).map(Arc::new).map_err(|error| error.within(format!("candidate `{key}`")))
        });
        let candidates = candidates.collect::<Result<Vec<_>>>()?;
        Ok(Recording { device_name, space, launches: vec![0; candidates.len()], candidates })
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
            *launches += 1;
            time_of_launch(recorded, *launches - 1)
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

impl Candidate {
    fn new(entry: Entry, space: &[String]) -> Result<Self> {
        let value = |name: &String| match entry.others.get(name) {
            None => Err(input!("it has no `{name}`, which `tune_params_keys` lists")),
            Some(Value::String(text)) => Ok(Param::Text(text.clone())),
            Some(other) => Ok(other.as_i64().map_or_else(|| Param::Text(other.to_string()), Param::Whole)),
        };
        let values = space.iter().map(value).collect::<Result<_>>()?;
        let Some(mean_ms) = entry.time.as_f64() else {
            return Ok(Candidate { values, times_us: Err(entry.time.as_str().unwrap_or("no time").into()) });
        };
        let times_ms = entry.times.filter(|times| !times.is_empty()).unwrap_or_else(|| vec![mean_ms]);
        let times_us: Vec<f64> = times_ms.iter().map(|time| time * 1e3).collect();
        require!(times_us.iter().all(|time| time.is_finite() && *time >= 0.0), "a time is negative or not finite");
        Ok(Candidate { values, times_us: Ok(times_us) })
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
    if kind.to_lowercase().contains("compil") { Error::Compile(message) } else { Error::Mismatch(message) }
}

fn unpack(bytes: Vec<u8>) -> Result<Vec<u8>> {
    if !bytes.starts_with(&GZIP_MAGIC) {
        return Ok(bytes);
    }
    let unpacker = || flate2::read::MultiGzDecoder::new(bytes.as_slice()).take(LARGEST_TEXT + 1);
    let damaged = |error| input!("the gzip data is damaged or cut short ({error}); copy the file again");
    // Counting first refuses an oversized file before anything large is allocated.
    let length = std::io::copy(&mut unpacker(), &mut std::io::sink()).map_err(damaged)?;
    require!(length <= LARGEST_TEXT, "it unpacks to more than the limit of {}", size(LARGEST_TEXT));
    let mut text = Vec::with_capacity(length as usize);
    unpacker().read_to_end(&mut text).map_err(damaged)?;
    Ok(text)
}

/// Kernel Tuner appends a line for each candidate, and closes its two braces only at the end of a run.
fn parse_cache(text: String) -> serde_json::Result<CacheFile> {
    let closed = |text: &str| serde_json::from_str(&format!("{}}}}}", text.trim_end().trim_end_matches(',')));
    match serde_json::from_str(&text) {
        Err(error) if error.is_eof() => {
            let whole_lines = text.trim_end().rsplit_once('\n').map_or("", |(lines, _cut_short)| lines);
            closed(&text).or_else(|_| closed(whole_lines)).map_err(|_| error)
        }
        parsed => parsed,
    }
}
