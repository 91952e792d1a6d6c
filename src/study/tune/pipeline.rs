//! Takes each point through its builder, a compiler and a device. Compilers run ahead of a GPU.

use super::TuneOptions;
use super::candidates::CandidateSet;
use super::device_worker::{Shared, first_record_key, timed};
use super::devices::{Devices, Pending};
use super::keys::{candidate_key, run_key};
use super::search_loop::Evaluator;
use super::trial::Trial;
use crate::error::{Error, Result};
use crate::key::{Candidate, KeyBuilder};
use crate::lock;
use crate::results::Time;
use crate::search::Point;
use crate::study::check::Checker;
use crate::study::compilers::{Compilers, Compiling};
use crate::timing::local::Executable;
use crate::timing::{Control, Options};
use crate::workload::DataHashes;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

/// The candidates in flight, for each compiler and each device. More would leave a strategy longer without results.
const AHEAD: usize = 8;

/// Past this much, code is not kept for the race, and loading asks the cache for it again.
const MOST_CODE_BYTES: usize = 512 << 20;

/// Once the machine has failed so many candidates, and most of them, no more are tried.
const MOST_MACHINE_FAILURES: usize = 10;

pub(super) struct Pipeline<'p, 'a> {
    set: &'p dyn CandidateSet,
    devices: &'p mut Devices<'a>,
    checker: &'p Arc<Checker>,
    shared: &'p Arc<Shared>,
    compilers: Compilers,
    planned: usize,
    /// Stops with the run, and also when the search alone must end.
    searching: Control,
    run_key: Option<KeyBuilder<Candidate>>,
    hashes: DataHashes,
    submitted: usize,
    /// Those that no device has been given yet, and then those that one has.
    compiling: Vec<(Trial, Option<Compiling>)>,
    in_flight: VecDeque<Pending<Trial>>,
    code_bytes: usize,
    /// The time spent waiting for compilers here, and not on a device.
    pub waited: Duration,
}

impl<'p, 'a> Pipeline<'p, 'a> {
    pub fn new(
        set: &'p dyn CandidateSet,
        devices: &'p mut Devices<'a>,
        (checker, shared): (&'p Arc<Checker>, &'p Arc<Shared>),
        tune: &TuneOptions,
        planned: usize,
    ) -> Result<Self> {
        let (mut hashes, run) = (DataHashes::default(), shared.clone());
        let searching =
            Control::default().stop_when(move || run.options.control.is_stopped() || run.budget.ends_search());
        let options = Options { control: searching.clone(), ..tune.options.clone() };
        let compilers = Compilers::new(tune.jobs, devices.is_local(), devices.description.toolchain.clone(), options);
        let run_key = run_key(tune, &devices.description, &mut hashes)?;
        let (submitted, compiling, in_flight, code_bytes, waited) = Default::default();
        Ok(Pipeline {
            set,
            devices,
            checker,
            shared,
            compilers,
            planned,
            searching,
            run_key,
            hashes,
            submitted,
            compiling,
            in_flight,
            code_bytes,
            waited,
        })
    }

    /// Compilers would take the cores that are being measured, so the two alternate.
    fn compiles_in_batches(&self) -> bool {
        self.devices.description.capabilities.uses_host_cores
    }

    fn build(&mut self, point: Point) -> Trial {
        let mut trial = Trial { point, device: self.submitted % self.devices.count(), ..Default::default() };
        (trial.result.name, trial.result.params) = self.set.label(point);
        trial.result.cache = self.shared.options.cache();
        match self.set.program(point) {
            Ok(Some(program)) => {
                let (result, device) = (&mut trial.result, &self.devices.description);
                (result.flops, result.bytes) = program.work();
                result.benchmark = program.benchmark(&mut self.hashes).ok();
                trial.key = self
                    .run_key
                    .as_ref()
                    .and_then(|run| candidate_key(run, &result.name, &program, device, &mut self.hashes));
                trial.executable = Some(Executable::new(point, program));
            }
            Ok(None) => {}
            Err(error) => trial.fail((&error).into()),
        }
        trial
    }

    fn give_to_devices(&mut self) {
        if self.compiles_in_batches() {
            let mut codes = self.compiling.iter_mut().filter_map(|(_, code)| code.as_mut());
            drop(timed(&mut self.waited, || codes.try_for_each(|code| code.wait(&self.searching))));
        }
        for (mut trial, code) in self.compiling.drain(..) {
            let (checker, searching) = (self.checker.clone(), self.searching.clone());
            self.in_flight.push_back(self.devices.start(trial.device, move |worker| {
                searching.check()?;
                if trial.result.error.is_none() {
                    worker.evaluate(&checker, &mut trial, code, &searching)?;
                }
                Ok(trial)
            }));
        }
    }

    fn note(&mut self, trial: &mut Trial) {
        self.shared.budget.count_trial(trial.result.time_us.is_some());
        if let Some(executable) = &mut trial.executable {
            let images = executable.code.iter().flat_map(|code| code.iter()).flat_map(|built| &built.images);
            self.code_bytes += images.map(|image| image.len()).sum::<usize>();
            executable.code.take_if(|_| self.code_bytes > MOST_CODE_BYTES);
        }
        let failures = lock(&self.shared.machine_failures);
        let is_failing = failures.len() >= MOST_MACHINE_FAILURES.max(self.shared.budget.trials() / 2 + 1);
        // Too little memory may well be only these candidates'.
        if is_failing && trial.result.error.is_some() && matches!(failures.last(), Some(Error::Machine(_))) {
            self.searching.stop();
        }
    }

    fn report_progress(&self) {
        let (done, all) = (self.shared.budget.trials(), self.planned);
        let best = || {
            self.checker.best_us().map(|best| format!(", best so far {}", Time::from_micros(best))).unwrap_or_default()
        };
        self.shared
            .options
            .control
            .report("searching", done as f64 / all as f64, || format!("{done} of {all}{}", best()));
    }
}

impl Evaluator for Pipeline<'_, '_> {
    fn room(&self) -> usize {
        let ahead = AHEAD.saturating_mul(self.compilers.jobs().saturating_add(self.devices.count() - 1));
        match (self.compiles_in_batches(), self.in_flight.len()) {
            _ if self.searching.is_stopped() => 0,
            // A large batch could spend the whole budget on compiling.
            (true, 0) if self.shared.budget.is_limited() => self.compilers.jobs(),
            (true, 1..) => 0,
            (_, in_flight) => ahead - in_flight,
        }
    }

    fn submit(&mut self, point: Point) -> Result<()> {
        let trial = self.build(point);
        let is_journalled = first_record_key(&trial).is_some_and(|key| self.shared.journal.get(&key).is_some());
        let program = trial.executable.as_ref().map(|executable| executable.program.clone());
        let program = program.filter(|program| !is_journalled && program.calls().next().is_some());
        self.compiling.push((trial, program.map(|program| self.compilers.start(program)).transpose()?));
        self.submitted += 1;
        Ok(())
    }

    fn next_trial(&mut self) -> Result<Option<Trial>> {
        self.report_progress();
        self.give_to_devices();
        // Once the search has ended, those that other devices had already finished still count.
        while let Some(pending) = self.in_flight.pop_front() {
            match self.devices.wait(pending) {
                Ok(mut trial) => {
                    self.note(&mut trial);
                    return Ok(Some(trial));
                }
                Err(Error::Interrupted) => self.searching.stop(),
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }
}
