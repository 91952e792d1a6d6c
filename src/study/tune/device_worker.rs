//! One device of a tuning run. It answers from the journal where it can, and journals the rest.

use super::TuneOptions;
use super::budget::TuningBudget;
use super::journal::{Journal, Record};
use super::rough::rough_time;
use super::trial::Trial;
use super::twins::{Originals, identity};
use crate::error::{Blame, Error, Result};
use crate::isolate::Runner;
use crate::lock;
use crate::results::{Failure, Method, Objective, Status, Time};
use crate::study::check::{ProgramChecker, StrictSampler, secret_seed};
use crate::study::compilers::Compiling;
use crate::timing::local::Executable;
use crate::timing::{Control, Options, Request, Sampler, Samples};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// No first launch misleads by this much, so a candidate that is still running then is cut off.
const HOPELESS: f64 = 50.0;
/// A first launch may spend this long on loading.
const SHORTEST_CUT_OFF: Duration = Duration::from_secs(1);

/// What all devices of a run share.
pub(super) struct Shared {
    pub options: Options,
    /// What the buffers are filled from. The options' own seed still decides every order, so that a journal replays.
    pub input_seed: u64,
    pub objective: Objective,
    pub journal: Arc<Journal>,
    /// Whether a model goes by the first results.
    pub needs_rough_times: bool,
    pub budget: TuningBudget,
    /// Why candidates got no result of their own.
    pub machine_failures: Mutex<Vec<Error>>,
}

impl Shared {
    pub fn new(tune: &TuneOptions, journal: Arc<Journal>, needs_rough_times: bool, budget: TuningBudget) -> Self {
        Shared {
            options: tune.options.clone(),
            input_seed: if tune.strict && tune.expect.is_empty() { secret_seed() } else { tune.options.seed },
            objective: tune.objective.unwrap_or_default(),
            journal,
            needs_rough_times,
            budget,
            machine_failures: Mutex::default(),
        }
    }
}

/// Where the wall time went.
#[derive(Clone, Copy, Default)]
pub(super) struct Spent {
    pub compiling: Duration,
    pub checking: Duration,
    pub measuring: Duration,
}

pub(super) struct DeviceWorker<'a> {
    pub runner: Runner<'a>,
    /// With this, every sample but a program's first run is a strict one.
    pub strict: Option<StrictSampler>,
    pub shared: Arc<Shared>,
    pub spent: Spent,
    /// The first results that came from the journal.
    pub resumed: u64,
    originals: Originals,
}

pub(super) fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let began = Instant::now();
    let value = work();
    *total += began.elapsed();
    value
}

pub(super) fn first_record_key(trial: &Trial) -> Option<String> {
    trial.key.map(|key| format!("{key} first"))
}

fn cut_off_record(limit: Time) -> Record {
    let message =
        format!("cut off twice after {limit}, over {HOPELESS} times the best so far: it hangs, or is hopelessly slow");
    let failure = Some(Failure(Status::Timeout, message));
    Record { failure, cut_off_us: Some(limit.as_micros()), ..Default::default() }
}

impl<'a> DeviceWorker<'a> {
    pub fn new(runner: Runner<'a>, shared: Arc<Shared>) -> Self {
        DeviceWorker {
            runner,
            strict: None,
            shared,
            spent: Spent::default(),
            resumed: 0,
            originals: Originals::default(),
        }
    }

    /// Gives a candidate its first launch, and checks what that wrote. `searching` ends the wait for its code.
    pub fn evaluate(
        &mut self,
        checker: &ProgramChecker,
        trial: &mut Trial,
        code: Option<Compiling>,
        searching: &Control,
    ) -> Result<()> {
        let record = self.first_record(checker, trial, code, searching)?;
        trial.twin_of = self.originals.add(trial.point, &record);
        trial.cut_off_us = if trial.twin_of.is_some() { None } else { record.cut_off_us };
        trial.check = record.check;
        trial.rough_us = record.rough_us;
        trial.result.compiler = record.compiler;
        trial.result.library = record.library;
        trial.result.check = record.outputs;
        trial.start(record.samples, &self.shared.options);
        if let Some(failure) = record.failure {
            trial.fail(failure);
        } else if let Some(executable) = &trial.executable
            && let Some(time_us) = trial.result.time_us
            && trial.twin_of.is_none()
        {
            checker.peers.count(&trial.check, executable, time_us);
        }
        Ok(())
    }

    /// A candidate's first result: from the journal if that still holds, and else from a launch.
    fn first_record(
        &mut self,
        checker: &ProgramChecker,
        trial: &mut Trial,
        code: Option<Compiling>,
        searching: &Control,
    ) -> Result<Record> {
        let cut_off = if trial.was_cut_off() { None } else { self.cut_off(checker) };
        // What was cut off beside faster candidates than it has now gets its chance.
        let is_cut_off_still = |then_us: f64| cut_off.is_some_and(|now| Time::from(now).as_micros() <= then_us);
        let journalled = self.served(&first_record_key(trial), |record| record.cut_off_us.is_none_or(is_cut_off_still));
        if let Some(journalled) = &journalled
            && let Some(resumed) = self.resume(checker, trial, journalled.clone())?
        {
            return Ok(resumed);
        }
        let launched = self.receive(trial, code, searching).and_then(|()| self.first_result(checker, trial, cut_off));
        let record = self.record(first_record_key(trial), &trial.result.name, None, launched)?;
        if let Some(journalled) = journalled {
            checker.peers.relate(&journalled.check, &record.check);
        }
        Ok(record)
    }

    /// A journalled first result, if it can be counted beside this run's.
    fn resume(&mut self, checker: &ProgramChecker, trial: &Trial, mut record: Record) -> Result<Option<Record>> {
        let Some(executable) = &trial.executable else { return Ok(None) };
        let Some(check) = checker.peers.recognise(&record.check, executable) else { return Ok(None) };
        self.resumed += 1;
        if check.group != record.check.group {
            record.check = check;
            record = self.record(first_record_key(trial), &trial.result.name, None, Ok(record))?;
        }
        Ok(Some(record))
    }

    fn receive(&mut self, trial: &mut Trial, code: Option<Compiling>, searching: &Control) -> Result<()> {
        if let Some(executable) = &mut trial.executable
            && let Some(code) = code
        {
            executable.code = Some(timed(&mut self.spent.compiling, || code.wait(searching))?);
        }
        Ok(())
    }

    /// A twin's, if it has one. A failure that is its own has its identity too, so that no twin of it hangs again.
    fn first_result(&mut self, checker: &ProgramChecker, trial: &Trial, cut_off: Option<Duration>) -> Result<Record> {
        let identity = identity(trial);
        if let Some(record) = self.originals.record_for(trial.point, &identity) {
            return Ok(record);
        }
        let measure = |worker: &mut Self| {
            let mut record = worker.first_launch(checker, trial, cut_off)?;
            if worker.shared.needs_rough_times && record.failure.is_none() {
                let shared = worker.shared.clone();
                record.rough_us =
                    Some(rough_time(&mut record.samples, &shared.options, |request| worker.measure(trial, request))?);
            }
            Ok(record)
        };
        match self.retrying(measure) {
            Err(error) if error.blame() == Blame::Workload => {
                Ok(Record { identity, failure: Some((&error).into()), ..Default::default() })
            }
            Err(error) => Err(error),
            Ok(record) => Ok(Record { identity, ..record }),
        }
    }

    fn cut_off(&self, checker: &ProgramChecker) -> Option<Duration> {
        let hopeless = Duration::try_from_secs_f64(HOPELESS * checker.peers.bound_us()? / 1e6).ok()?;
        let limit = hopeless.max(SHORTEST_CUT_OFF);
        if limit < self.shared.options.timeout { Some(limit) } else { None }
    }

    fn first_launch(&mut self, checker: &ProgramChecker, trial: &Trial, cut_off: Option<Duration>) -> Result<Record> {
        let timeout = cut_off.unwrap_or(self.shared.options.timeout);
        let mut first = self.load_and_launch(trial, timeout);
        if cut_off.is_some() && matches!(first, Err(Error::Timeout(_))) {
            // The machine itself may have stalled.
            first = self.load_and_launch(trial, timeout);
            if matches!(first, Err(Error::Timeout(_))) {
                return Ok(cut_off_record(timeout.into()));
            }
        }
        self.check(checker, trial, first?)
    }

    fn load_and_launch(&mut self, trial: &Trial, timeout: Duration) -> Result<Samples> {
        self.runner.unload(trial.point)?;
        self.load(trial)?;
        self.runner.options.timeout = timeout;
        let first = self.sample(trial, &Request::new(Method::Auto, 1, 1).under(&self.shared.options));
        self.runner.options.timeout = self.shared.options.timeout;
        first
    }

    /// Checks a launch after the first: a kernel that keeps state may be right only once, and fast because of it.
    pub fn recheck(&mut self, checker: &ProgramChecker, trial: &Trial) -> Result<Record> {
        let Some(executable) = &trial.executable else { return Ok(Record::default()) };
        if self.strict.is_some() {
            return self.finish_strictly(trial, executable).map(|samples| Record { samples, ..Default::default() });
        }
        // A race that came from the journal has not aged this module.
        let missing = trial.result.launches.saturating_sub(self.runner.launches(trial.point));
        let before = self.measure(trial, &Request::new(Method::Events, 1, missing.max(1)))?;
        let mut samples = timed(&mut self.spent.measuring, || self.runner.run_afresh(executable))?;
        samples.add_cost_of(&before);
        self.check(checker, trial, samples)
    }

    pub fn probe(&mut self, checker: &ProgramChecker, trial: &Trial) -> Result<Record> {
        let mut record = Record::default();
        if let Some(executable) = &trial.executable {
            timed(&mut self.spent.checking, || checker.probe(&mut self.runner, executable, &mut record.samples))?;
        }
        Ok(record)
    }

    fn finish_strictly(&mut self, trial: &Trial, executable: &Executable) -> Result<Samples> {
        let mut samples = self.measure(trial, &Request::new(Method::Events, 1, 1))?;
        let time_us = trial.result.time_us.unwrap_or(f64::INFINITY);
        if let Some(strict) = &mut self.strict {
            timed(&mut self.spent.checking, || {
                strict.finish(&mut self.runner, executable, time_us, None, &mut samples)
            })?;
        }
        Ok(samples)
    }

    fn check(&mut self, checker: &ProgramChecker, trial: &Trial, samples: Samples) -> Result<Record> {
        let crate::workload::Makers { compiler, library } = self.runner.makers(trial.point);
        let mut record = Record { samples, compiler, library, ..Default::default() };
        let Some(executable) = &trial.executable else { return Ok(record) };
        let name = trial.key.map_or_else(|| format!("point {}", trial.point), |key| key.to_string());
        let checked = timed(&mut self.spent.checking, || {
            checker.check_among_peers(&mut self.runner, executable, &name, &mut record.samples, &mut record.outputs)
        });
        match checked {
            Ok(check) => record.check = check,
            Err(error) if error.blame() == Blame::Workload => record.failure = Some((&error).into()),
            Err(error) => return Err(error),
        }
        Ok(record)
    }

    /// Tells whether it had to be loaded.
    fn load(&mut self, trial: &Trial) -> Result<bool> {
        let Some(executable) = &trial.executable else { return Ok(false) };
        timed(&mut self.spent.compiling, || self.runner.load(executable))
    }

    fn sample(&mut self, trial: &Trial, request: &Request) -> Result<Samples> {
        timed(&mut self.spent.measuring, || match &mut self.strict {
            Some(strict) => strict.sample(&mut self.runner, trial.point, request),
            None => self.runner.sample(trial.point, request),
        })
    }

    /// Takes samples after a candidate's first. If it has to be loaded again, the launch that does the loading is not one.
    pub fn measure(&mut self, trial: &Trial, request: &Request) -> Result<Samples> {
        let loading = if self.load(trial)? {
            self.sample(trial, &Request::new(Method::Events, 1, 1))?
        } else {
            Samples::default()
        };
        let mut samples = self.sample(trial, request)?;
        samples.add_cost_of(&loading);
        Ok(samples)
    }

    /// Tries once more if the machine failed: a worker that was killed has been replaced by then.
    pub fn retrying<T>(&mut self, mut work: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        match work(self) {
            Err(Error::Machine(_)) => work(self),
            outcome => outcome,
        }
    }

    pub fn served(&self, key: &Option<String>, holds: impl Fn(&Record) -> bool) -> Option<Record> {
        self.shared.journal.get(key.as_ref()?).filter(|record| holds(record)).cloned()
    }

    /// Journals an answer, or a failure that is the candidate's own. One that is the machine's is only reported.
    pub fn record(
        &self,
        key: Option<String>,
        name: &str,
        request: Option<Request>,
        answer: Result<Record>,
    ) -> Result<Record> {
        let failed = |error: &Error| Record { request, failure: Some(error.into()), ..Default::default() };
        let record = match answer {
            Ok(record) => Record { request, ..record },
            Err(error) => match error.blame() {
                Blame::Workload => failed(&error),
                Blame::Run => return Err(error),
                Blame::Machine => {
                    let record = failed(&error);
                    lock(&self.shared.machine_failures).push(error.within(name));
                    return Ok(record);
                }
            },
        };
        if let Some(key) = key {
            self.shared.journal.put(key, name, &record)?;
        }
        Ok(record)
    }
}
