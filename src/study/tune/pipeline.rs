//! Takes each point through its builder, a compiler and a device. Compilers run ahead of a GPU.

use super::TuneOptions;
use super::candidates::CandidateSet;
use super::compiles::{CodeKeys, Compiles};
use super::device_worker::{Shared, first_record_key, timed};
use super::devices::{Devices, Pending};
use super::keys::{candidate_key, run_key, search_key};
use super::plan::Plan;
use super::search_loop::Evaluator;
use super::trial::Trial;
use crate::error::{Error, Result};
use crate::key::{Candidate, KeyBuilder};
use crate::lock;
use crate::results::Time;
use crate::search::Point;
use crate::study::check::ProgramChecker;
use crate::study::compilers::{Compilers, Compiling};
use crate::timing::local::Executable;
use crate::timing::{Control, Options};
use crate::workload::{DataHashes, Program};
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

/// The candidates in flight for each compiler and each device, if no strategy waits for their results.
const AHEAD: usize = 8;

/// A model learns nothing from those in flight. Unless the compilers are asked for, only one in so many is.
const TRIALS_FOR_EACH_BLIND_ONE: usize = 10;

/// Once the machine has failed so many candidates, and most of them, no more are tried.
const MOST_MACHINE_FAILURES: usize = 10;

pub(super) struct Pipeline<'p, 'a> {
    set: &'p dyn CandidateSet,
    devices: &'p mut Devices<'a>,
    checker: &'p Arc<ProgramChecker>,
    shared: &'p Arc<Shared>,
    compiles: Compiles,
    planned: usize,
    most_in_flight: usize,
    /// Stops with the run, and also when the search alone must end.
    searching: Control,
    run_key: Option<KeyBuilder<Candidate>>,
    /// What the journal files a model's choices under.
    search_key: Option<String>,
    hashes: DataHashes,
    submitted: usize,
    /// Twins go to one device, which then knows them for such.
    device_of: HashMap<(CodeKeys, blake3::Hash), usize>,
    next_device: usize,
    /// Those that no device has been given yet.
    compiling: Vec<(Trial, Option<Compiling>)>,
    /// Those that a device has been given.
    in_flight: VecDeque<Pending<Trial>>,
    /// The time spent waiting for compilers here, and not on a device.
    pub waited: Duration,
}

fn most_in_flight(plan: &Plan, tune: &TuneOptions, jobs: usize, devices: &Devices) -> usize {
    let other_devices = devices.count() - 1;
    let in_batches = devices.description.capabilities.uses_host_cores;
    if !plan.learns() {
        // A large batch could spend the whole budget on compiling.
        return if in_batches && tune.budget.is_some() {
            jobs
        } else {
            AHEAD.saturating_mul(jobs.saturating_add(other_devices))
        };
    }
    // Compiles differ in length, and their results are taken in order.
    let busy = if in_batches { jobs } else { jobs.saturating_add(jobs.div_ceil(2)) };
    let blind = if tune.jobs.is_some() { busy } else { busy.min((plan.planned / TRIALS_FOR_EACH_BLIND_ONE).max(2)) };
    blind.saturating_add(other_devices)
}

impl<'p, 'a> Pipeline<'p, 'a> {
    pub fn new(
        set: &'p dyn CandidateSet,
        devices: &'p mut Devices<'a>,
        checker: &'p Arc<ProgramChecker>,
        shared: &'p Arc<Shared>,
        tune: &TuneOptions,
        plan: &Plan,
    ) -> Result<Self> {
        let mut hashes = DataHashes::default();
        let run = shared.clone();
        let searching =
            Control::default().stop_when(move || run.options.control.is_stopped() || run.budget.ends_search());
        let options = Options { control: searching.clone(), ..tune.options.clone() };
        let compilers = Compilers::new(tune.jobs, devices.is_local(), devices.description.toolchain.clone(), options);
        let run_key = run_key(tune, &devices.description, &mut hashes)?;
        Ok(Pipeline {
            most_in_flight: most_in_flight(plan, tune, compilers.jobs(), devices),
            set,
            devices,
            checker,
            shared,
            compiles: Compiles::new(compilers),
            planned: plan.planned,
            searching,
            run_key,
            search_key: None,
            hashes,
            submitted: 0,
            device_of: HashMap::new(),
            next_device: 0,
            compiling: Vec::new(),
            in_flight: VecDeque::new(),
            waited: Duration::ZERO,
        })
    }

    /// Has a model first choose what the journal says that it chose, whatever the jobs and the store are now.
    pub fn resume(&mut self, plan: &mut Plan, model: &Program) {
        let Some(run) = &self.run_key else { return };
        if !plan.learns() {
            return;
        }
        self.search_key = search_key(
            run,
            &self.set.choices(),
            self.shared.objective,
            model,
            &self.devices.description,
            &mut self.hashes,
        );
        let mut chosen = match &self.search_key {
            Some(key) => self.shared.journal.choices(key),
            None => Vec::new(),
        };
        let choices = self.set.choices();
        chosen.retain(|&point| choices.contains(point));
        plan.proposer().prefer(&chosen);
    }

    pub fn compiles(&self) -> u64 {
        self.compiles.count()
    }

    /// Compilers would take the cores that are being measured, so the two alternate.
    fn compiles_in_batches(&self) -> bool {
        self.devices.description.capabilities.uses_host_cores
    }

    /// `None` if the builder was interrupted.
    fn build(&mut self, point: Point) -> Option<Trial> {
        let mut trial = Trial { point, ..Default::default() };
        (trial.result.name, trial.result.params) = self.set.label(point);
        trial.result.cache = self.shared.options.cache();
        trial.result.clock = self.shared.options.clock;
        match self.set.program(point) {
            Ok(Some(program)) => self.give_program(&mut trial, program),
            Ok(None) => {}
            Err(Error::Interrupted) => return None,
            Err(error) => trial.fail((&error).into()),
        }
        Some(trial)
    }

    fn give_program(&mut self, trial: &mut Trial, program: Program) {
        (trial.result.flops, trial.result.bytes) = program.work();
        trial.result.benchmark = program.benchmark(&mut self.hashes).ok();
        trial.launch_key = program.launch_key(&mut self.hashes).ok();
        if let Some(run) = &self.run_key {
            trial.key = candidate_key(run, &trial.result.name, &program, &self.devices.description, &mut self.hashes);
        }
        trial.work = self.shared.objective.work(program.work());
        if trial.work.is_some() {
            trial.executable = Some(Executable::new(trial.point, program, self.shared.input_seed).for_a_race());
        } else {
            trial.fail((&self.shared.objective.lacks_work()).into());
        }
    }

    fn choose_device(&mut self, trial: &Trial, keys: &Option<CodeKeys>) -> usize {
        let count = self.devices.count();
        let mut next = || {
            let device = self.next_device % count;
            self.next_device += 1;
            device
        };
        if count > 1
            && let Some(keys) = keys
            && let Some(launch) = trial.launch_key
        {
            return *self.device_of.entry((keys.clone(), launch.0)).or_insert_with(next);
        }
        next()
    }

    fn give_to_devices(&mut self) {
        if self.compiles_in_batches() {
            let codes = self.compiling.iter().filter_map(|(_, code)| code.as_ref());
            timed(&mut self.waited, || {
                for code in codes {
                    drop(code.wait(&self.searching));
                }
            });
        }
        for (mut trial, code) in self.compiling.drain(..) {
            let checker = self.checker.clone();
            let searching = self.searching.clone();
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
        if trial.twin_of.is_some() {
            trial.executable = None;
        }
        if let Some(executable) = &mut trial.executable {
            let images = executable.code.iter().flat_map(|code| code.iter()).flat_map(|built| &built.images);
            if !self.compiles.may_keep(images.map(|image| image.len()).sum()) {
                executable.code = None;
            }
        }
        let failures = lock(&self.shared.machine_failures);
        let is_failing = failures.len() >= MOST_MACHINE_FAILURES.max(self.shared.budget.trials() / 2 + 1);
        // Too little memory may well be only these candidates'.
        if is_failing && trial.result.error.is_some() && matches!(failures.last(), Some(Error::Machine(_))) {
            self.searching.stop();
        }
    }

    fn report_progress(&self) {
        let done = self.shared.budget.trials();
        let all = self.planned;
        let detail = || match self.checker.peers.best_us() {
            Some(best_us) => format!("{done} of {all}, best so far {}", Time::from_micros(best_us)),
            None => format!("{done} of {all}"),
        };
        self.shared.options.control.report("searching", done as f64 / all as f64, detail);
    }
}

impl Evaluator for Pipeline<'_, '_> {
    fn room(&self) -> usize {
        let is_busy = self.compiles_in_batches() && !self.in_flight.is_empty();
        if is_busy || self.searching.is_stopped() { 0 } else { self.most_in_flight - self.in_flight.len() }
    }

    fn submit(&mut self, point: Point) -> Result<()> {
        if self.searching.is_stopped() {
            return Ok(());
        }
        let Some(mut trial) = self.build(point) else {
            self.shared.options.control.stop();
            return Ok(());
        };
        if let Some(search) = &self.search_key {
            self.shared.journal.put_choice(search, self.submitted, &trial.result.name, point)?;
        }
        let is_journalled = first_record_key(&trial).is_some_and(|key| self.shared.journal.get(&key).is_some());
        let program = trial.executable.as_ref().map(|executable| executable.program.clone());
        let keys = program.as_deref().and_then(CodeKeys::of);
        trial.device = self.choose_device(&trial, &keys);
        let code = match program {
            Some(program) if !is_journalled && program.calls().next().is_some() => {
                Some(self.compiles.start(program, keys)?)
            }
            _ => None,
        };
        self.compiling.push((trial, code));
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
