//! Kernel Tuner's caches and T4 results. They are read as a stream, and their text is never held whole.

use super::python_json::WithoutSpecialNumbers;
use crate::error::{Error, Result, input, require};
use crate::results::Param;
use crate::text::{json_flaw, open_file, size};
use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

/// For the text, once unpacked. A million candidates of 32 launches fit.
const LARGEST_TEXT: u64 = 1 << 30;

/// Of a T4 file that names none.
const USUAL_UNIT: &str = "ms";

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// At least one time, or the file's word for the failure.
type TimesOrFailure = Result<Vec<f64>, String>;

#[derive(Debug)]
pub(super) struct RecordedCandidate {
    /// In the order of the space.
    pub values: Vec<Param>,
    pub times_us: TimesOrFailure,
}

#[derive(Default)]
pub(super) struct Contents {
    pub device_name: String,
    pub space: Vec<String>,
    pub candidates: Vec<RecordedCandidate>,
}

impl Contents {
    fn add(&mut self, key: &str, candidate: Result<RecordedCandidate>) -> Result<()> {
        self.candidates.push(candidate.map_err(|error| error.within(format!("candidate `{key}`")))?);
        Ok(())
    }
}

type Fields = IndexMap<String, Value>;

#[derive(Deserialize)]
struct CacheEntry {
    #[serde(default)]
    time: Value,
    times: Option<Vec<Option<f64>>>,
    #[serde(rename = "__error__")]
    error: Option<String>,
    #[serde(flatten)]
    others: Fields,
}

#[derive(Deserialize)]
struct T4Result {
    configuration: Fields,
    #[serde(default)]
    times: T4Times,
    invalidity: Option<String>,
    #[serde(default)]
    correctness: Value,
    #[serde(default)]
    measurements: Vec<T4Measurement>,
    #[serde(default)]
    objectives: Vec<String>,
}

#[derive(Default, Deserialize)]
struct T4Times {
    runtimes: Option<Vec<Option<f64>>>,
}

#[derive(Deserialize)]
struct T4Measurement {
    name: String,
    value: Value,
    unit: Option<String>,
}

/// What has been read so far. Kernel Tuner closes its braces only at the end of a run, so that may be all there is.
#[derive(Default)]
struct Parts {
    device_name: String,
    space: Option<Vec<String>>,
    cache: IndexMap<String, Result<RecordedCandidate>>,
    /// Those that came before the names of the params.
    early: Vec<(String, CacheEntry)>,
    results: Option<Vec<T4Result>>,
    metadata: Value,
}

struct Whole<'a>(&'a mut Parts);
struct Cache<'a>(&'a mut Parts);

impl<'de> Visitor<'de> for Whole<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "device_name" => self.0.device_name = map.next_value()?,
                "tune_params_keys" => self.0.space = map.next_value()?,
                "cache" => map.next_value_seed(Cache(self.0))?,
                "results" => self.0.results = map.next_value()?,
                "metadata" => self.0.metadata = map.next_value()?,
                _ => map.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Cache<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Cache<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object of candidates")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some((key, entry)) = map.next_entry::<String, CacheEntry>()? {
            match &self.0.space {
                Some(space) => drop(self.0.cache.insert(key, entry.into_candidate(space))),
                None => self.0.early.push((key, entry)),
            }
        }
        Ok(())
    }
}

fn values_of(fields: &Fields, space: &[String]) -> Result<Vec<Param>> {
    let value = |name: &String| match fields.get(name) {
        None => Err(input!("it has no `{name}`, which is one of the tuned params")),
        Some(Value::String(text)) => Ok(Param::Text(text.clone())),
        Some(other) => Ok(other.as_i64().map_or_else(|| Param::Text(other.to_string()), Param::Whole)),
    };
    space.iter().map(value).collect()
}

/// A time that is NaN or infinite marks a failure.
fn times_us(times: Vec<Option<f64>>, unit_us: f64) -> Result<TimesOrFailure> {
    let times: Option<Vec<_>> = times.into_iter().map(|time| Some(time? * unit_us)).collect();
    require!(times.iter().flatten().all(|time| time.is_finite() && *time >= 0.0), "a time is negative or not finite");
    Ok(times.ok_or_else(|| "no time".into()))
}

fn unit_us(unit: &str) -> Result<f64> {
    match unit.trim().to_lowercase().as_str() {
        "s" | "second" | "seconds" => Ok(1e6),
        // The Benchmark Hub's files have the last spelling.
        "ms" | "millisecond" | "milliseconds" | "miliseconds" => Ok(1e3),
        "us" | "µs" | "microsecond" | "microseconds" => Ok(1.0),
        "ns" | "nanosecond" | "nanoseconds" => Ok(1e-3),
        _ => Err(input!("`{unit}` is not a unit of time; write s, ms, us or ns")),
    }
}

impl CacheEntry {
    fn into_candidate(self, space: &[String]) -> Result<RecordedCandidate> {
        let times_us = if let Some(error) = self.error {
            Err(error)
        } else if let Some(mean) = self.time.as_f64() {
            let times = self.times.filter(|times| !times.is_empty()).unwrap_or(vec![Some(mean)]);
            times_us(times, 1e3)?
        } else {
            Err(self.time.as_str().unwrap_or("no time").into())
        };
        Ok(RecordedCandidate { values: values_of(&self.others, space)?, times_us })
    }
}

impl T4Measurement {
    fn unit(&self) -> Option<&str> {
        self.unit.as_deref().filter(|unit| !unit.is_empty())
    }
}

impl T4Result {
    /// The measurement that is called so, or else the first objective that is in a unit of time.
    fn time(&self) -> Option<&T4Measurement> {
        let named = |name: &str| self.measurements.iter().find(|measurement| measurement.name == name);
        let is_a_time = |measurement: &&T4Measurement| measurement.unit().is_some_and(|unit| unit_us(unit).is_ok());
        named("time").or_else(|| self.objectives.iter().filter_map(|name| named(name)).find(is_a_time))
    }

    fn into_candidate(self, space: &[String], file_unit: Option<&str>) -> Result<RecordedCandidate> {
        let mean = self.time().and_then(|time| time.value.as_f64());
        let own_unit = self.time().and_then(T4Measurement::unit);
        let mean_unit = own_unit.or(file_unit).unwrap_or(USUAL_UNIT).to_owned();
        let runtimes_unit = file_unit.unwrap_or(&mean_unit);
        let is_wrong = self.correctness.as_f64() == Some(0.0) || self.correctness == false;
        let times_us = if let Some(word) = self.invalidity
            && word != "correct"
        {
            Err(word)
        } else if is_wrong {
            Err("correctness".into())
        } else if let Some(times) = self.times.runtimes
            && !times.is_empty()
        {
            times_us(times, unit_us(runtimes_unit)?)?
        } else {
            times_us(vec![mean], unit_us(&mean_unit)?)?
        };
        Ok(RecordedCandidate { values: values_of(&self.configuration, space)?, times_us })
    }
}

impl Parts {
    fn into_contents(mut self) -> Result<Contents> {
        let mut contents = Contents { device_name: self.device_name, ..Default::default() };
        if let Some(space) = self.space {
            for (key, entry) in self.early {
                self.cache.insert(key, entry.into_candidate(&space));
            }
            contents.space = space;
            for (key, candidate) in self.cache {
                contents.add(&key, candidate)?;
            }
        } else if let Some(results) = self.results {
            if let Some(first) = results.first() {
                contents.space = first.configuration.keys().cloned().collect();
            }
            let unit = self.metadata["timeunit"].as_str();
            for (index, result) in results.into_iter().enumerate() {
                let candidate = result.into_candidate(&contents.space, unit);
                contents.add(&index.to_string(), candidate)?;
            }
        } else {
            return Err(unknown_format("it has neither `tune_params_keys` nor `results`"));
        }
        require!(!contents.candidates.is_empty(), "the file has no candidates; give one from a run that measured some");
        Ok(contents)
    }
}

fn unknown_format(cause: impl std::fmt::Display) -> Error {
    input!(
        "this is not a Kernel Tuner cache or T4 results ({cause}); give the file that its `cache=` wrote, or that --t4 wrote"
    )
}

fn unpacked(path: &Path) -> Result<Box<dyn Read>> {
    let mut file = BufReader::new(open_file(path)?.0);
    let is_packed = file.fill_buf().map_err(|error| Error::reading(path, error))?.starts_with(&GZIP_MAGIC);
    Ok(if is_packed { Box::new(flate2::bufread::MultiGzDecoder::new(file)) } else { Box::new(file) })
}

pub(super) fn read(path: &Path) -> Result<Contents> {
    let (_, stored_bytes) = open_file(path)?;
    let text_to_count = unpacked(path)?;
    let text = unpacked(path)?;
    // Counting first refuses an oversized or damaged file before anything large is allocated.
    let contents = check_size(stored_bytes, text_to_count).and_then(|()| parse(text, path));
    contents.map_err(|error| error.within(path.display()))
}

fn check_size(stored_bytes: u64, text: impl Read) -> Result<()> {
    let damaged = |error| input!("the gzip data is damaged or cut short ({error}); copy the file again");
    let count_unpacked = || std::io::copy(&mut text.take(LARGEST_TEXT + 1), &mut std::io::sink()).map_err(damaged);
    let fits = stored_bytes <= LARGEST_TEXT && count_unpacked()? <= LARGEST_TEXT;
    require!(fits, "it holds, or unpacks to, more than the limit of {}", size(LARGEST_TEXT));
    Ok(())
}

/// `path` is read again only to quote a faulty line.
fn parse(text: impl Read, path: &Path) -> Result<Contents> {
    let text = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build(text);
    let text = WithoutSpecialNumbers::new(BufReader::new(text));
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(text));
    let mut parts = Parts::default();
    if let Err(error) = json.deserialize_map(Whole(&mut parts)).and_then(|()| json.end()) {
        let is_unclosed_cache = error.is_eof() && parts.space.is_some();
        if !is_unclosed_cache {
            let line = BufReader::new(unpacked(path)?).lines().nth(error.line().saturating_sub(1));
            return Err(unknown_format(json_flaw(&error, line.and_then(Result::ok).as_deref())));
        }
    }
    parts.into_contents()
}
