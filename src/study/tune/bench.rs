//! One device with its share of the candidates.

use super::field::Field;
use super::journal::{Journal, Record};
use super::run::Run;
use crate::error::{Error, Result};
use crate::isolate::Runner;
use crate::results::{Status, Time};
use crate::timing::{Request, Sampler, Samples};
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// The programs that stay on the device.
const MOST_LOADED: usize = 64;

/// Where the wall time went.
#[derive(Clone, Copy, Default)]
pub(super) struct Spent {
    pub compiling: Duration,
    pub checking: Duration,
    pub measuring: Duration,
}

pub(super) struct Bench<'r, 'a> {
    pub runner: Runner<'a>,
    pub spent: Spent,
    field: &'r Field,
    journal: &'r Journal,
    /// The hash of what all records of this device depend on.
    setting: blake3::Hasher,
    data_hashes: HashMap<std::path::PathBuf, blake3::Hash>,
    keys: HashMap<usize, String>,
    /// Which race this is, and how many requests each candidate has had in it.
    stage: String,
    asked: HashMap<usize, u64>,
}

pub(super) fn hash_file(path: &std::path::Path) -> Result<blake3::Hash> {
    Ok(blake3::Hasher::new()
        .update_reader(crate::text::open_file(path)?.0)
        .map_err(|error| Error::reading(path, error))?
        .finalize())
}

/// Errors that end the run, as against one candidate.
pub(super) fn is_fatal(error: &Error) -> bool {
    matches!(error, Error::Interrupted | Error::Unavailable(_))
}

impl<'r, 'a> Bench<'r, 'a> {
    pub fn new(runner: Runner<'a>, run: &'r Run) -> Self {
        let (mut setting, device) = (run.setting.clone(), &runner.info);
        setting.update(
            format!(
                "{:?}",
                (&device.name, &device.target, device.compute_units, &device.runtime, runner.toolchain.identity())
            )
            .as_bytes(),
        );
        let (spent, data_hashes, keys, asked) = Default::default();
        Bench {
            runner,
            spent,
            field: run.field,
            journal: &run.journal,
            setting,
            data_hashes,
            keys,
            stage: "race".into(),
            asked,
        }
    }

    /// Starts another race, whose records are apart from those before.
    pub fn begin(&mut self, stage: String) {
        (self.stage, self.asked) = (stage, HashMap::new());
    }

    /// Changes with anything that could change the candidate's results.
    pub fn key(&mut self, candidate: usize) -> String {
        if !self.journal.is_kept() {
            return candidate.to_string();
        }
        let (field, setting, data_hashes) = (self.field, &self.setting, &mut self.data_hashes);
        let compute = || {
            let mut hasher = setting.clone();
            let described = field.program(candidate).transpose().and_then(|program| {
                for path in program.iter().flat_map(|program| program.data_files()) {
                    let hash = data_hashes.get(path).copied().map_or_else(|| hash_file(path), Ok)?;
                    hasher.update(data_hashes.entry(path.into()).or_insert(hash).as_bytes());
                }
                program.map_or(Ok(()), |program| program.fingerprint(&mut hasher))
            });
            hasher.update(format!("{} {described:?}", field.name(candidate)).as_bytes()).finalize().to_hex()[..32]
                .to_owned()
        };
        self.keys.entry(candidate).or_insert_with(compute).clone()
    }

    /// Puts the candidate on the device, making room if it must.
    pub fn load(&mut self, candidate: usize) -> Result<()> {
        let Some(program) =
            (!self.runner.touch(candidate)).then(|| self.field.program(candidate)).flatten().transpose()?
        else {
            return Ok(());
        };
        let began = Instant::now();
        let loaded =
            self.runner.keep_at_most(MOST_LOADED - 1).and_then(|_| match self.runner.load(candidate, &program) {
                Err(Error::OutOfMemory(_)) if self.runner.keep_at_most(0)? => self.runner.load(candidate, &program),
                loaded => loaded,
            });
        self.spent.compiling += began.elapsed();
        loaded
    }

    pub fn measure(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.load(candidate)?;
        let began = Instant::now();
        let samples = self.runner.sample(candidate, request);
        self.spent.measuring += began.elapsed();
        samples
    }

    /// Serves a recorded answer, or gets one and records it.
    fn recorded(
        &mut self,
        key: String,
        name: String,
        request: Option<Request>,
        ask: impl FnOnce(&mut Self) -> Result<Samples>,
    ) -> Result<Samples> {
        let record = match self.journal.get(&key).filter(|record| record.request == request) {
            Some(record) => record.clone(),
            None => {
                let record = match ask(self) {
                    Ok(samples) => Record { request, samples, ..Default::default() },
                    Err(error) if is_fatal(&error) => return Err(error),
                    Err(error) => Record { request, ..Record::failed(&error) },
                };
                self.journal.put(key, name, &record)?;
                record
            }
        };
        match record.failure {
            None => Ok(record.samples),
            Some((Status::Fault, message)) => Err(Error::Fault(message)),
            Some((Status::Timeout, message)) => Err(Error::Timeout(message)),
            Some((Status::CompileError, message)) => Err(Error::Compile(message)),
            Some((_, message)) => Err(Error::Device(message)),
        }
    }
}

/// The race decides by the times alone, so serving the recorded ones again takes it back to where it stopped.
impl Sampler for Bench<'_, '_> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let ordinal = *self.asked.entry(candidate).and_modify(|asked| *asked += 1).or_default();
        let key = format!("{} {} {ordinal}", self.key(candidate), self.stage);
        self.recorded(key, self.field.name(candidate), Some(*request), |bench| bench.measure(candidate, request))
    }

    fn event_cost(&mut self) -> Result<Time> {
        let key = format!("{} events", &self.setting.finalize().to_hex()[..32]);
        let ask = |bench: &mut Self| Ok(Samples::new(vec![bench.runner.event_cost()?.as_micros()], 0));
        Ok(Time::from_micros(self.recorded(key, "the cost of events".into(), None, ask)?.times_us[0]))
    }
}
