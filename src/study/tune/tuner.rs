//! One tuning run, from its options to its report.

use super::budget::TuningBudget;
use super::candidates::{CandidateList, CandidateSet, Closure};
use super::compile_only::compile_only;
use super::device_worker::{Shared, Spent, timed};
use super::devices::Devices;
use super::journal::Journal;
use super::pipeline::Pipeline;
use super::plan::Plan;
use super::search_loop::search;
use super::settle::{Standings, settle};
use super::starts::Starts;
use super::trial::{Trial, index_of};
use super::{Candidate, TuneOptions};
use crate::error::{Error, Result, require};
use crate::isolate::{Runner, Site};
use crate::lock;
use crate::results::{Report, Status, Time, Tuning, Warning, WarningKind};
use crate::search::Point;
use crate::study::check::{Against, NO_CALLERS_TENSORS, ProgramChecker};
use crate::study::dump::{dump, not_saved, prepare_dump};
use crate::study::explain::explain;
use crate::study::measure::new_report;
use crate::text::count;
use crate::timing::Samples;
use crate::timing::local::Executable;
use crate::workload::Program;
use std::sync::Arc;
use std::time::Duration;

/// Races candidates. The report has a result for each, and [`Report::best`] unless none was right.
///
/// A candidate that does not compile, faults or hangs gets its status, and the race goes on. That needs a worker
/// process, so closures and trusted programs on a context have no such protection.
pub fn tune<'a>(
    site: impl Into<Site>,
    candidates: impl IntoIterator<Item = impl Into<Candidate<'a>>>,
    options: &TuneOptions,
) -> Result<Report> {
    options.check_for_a_list()?;
    let (list, closures) = CandidateList::new(candidates.into_iter().map(Into::into));
    run(&site.into(), &list, closures, options, &mut Earlier::default())
}

/// What a run has from those before it in a sweep, and from a store.
#[derive(Default)]
pub(super) struct Earlier {
    pub journal: Option<Arc<Journal>>,
    pub starts: Starts,
}

pub(super) fn run(
    site: &Site,
    set: &dyn CandidateSet,
    closures: Vec<(Point, Closure)>,
    tune: &TuneOptions,
    earlier: &mut Earlier,
) -> Result<Report> {
    let budget = TuningBudget::start(tune.budget);
    tune.check()?;
    if let Some(arch) = &tune.compile_only {
        require!(closures.is_empty(), "closures have nothing to compile");
        return compile_only(set, arch, tune);
    }
    let (plan, model) = make_plan(set, tune)?;
    let tune = &tune.for_model(model.as_ref())?;
    check_without_a_device(set, tune, model.as_ref(), !closures.is_empty())?;

    let can_run = model.is_some() || !closures.is_empty();
    let shared = Arc::new(Shared::new(tune, earlier.open_journal(tune)?, plan.learns(), budget));
    let mut devices = open_devices(site, set.is_trusted(model.as_ref()), closures, tune, &shared)?;
    let checker = make_checker(&mut devices, tune, model.as_ref(), shared.input_seed)?;
    let mut run = TuningRun { set, tune, plan, model, shared, devices, checker, compiles: 0, waited: Duration::ZERO };

    let trials = run.search(&earlier.starts)?;
    let mut standings = settle(&mut run.devices, &run.checker, trials)?;
    run.doubt_reference(&mut standings)?;

    let mut warnings = run.warnings(&standings)?;
    if can_run {
        warnings.extend(run.checker.warnings());
    }
    warnings.extend(run.leave_winners_buffers(&standings));
    run.explain_winner(&mut standings);
    run.report(standings, warnings)
}

impl Earlier {
    fn open_journal(&mut self, tune: &TuneOptions) -> Result<Arc<Journal>> {
        if self.journal.is_none()
            && let Some(path) = &tune.journal
        {
            self.journal = Some(Arc::new(Journal::open(path)?));
        }
        Ok(self.journal.clone().unwrap_or_default())
    }
}

/// Also gives a candidate that is a valid program, if there is one: the model for all of them.
fn make_plan(set: &dyn CandidateSet, tune: &TuneOptions) -> Result<(Plan, Option<Program>)> {
    let listing = set.choices().list(tune.chosen_strategy(), &tune.options.control)?;
    let model = set.model(listing.as_ref())?;
    let mut plan = Plan::new(&set.choices(), listing, tune)?;
    let model = if model.is_some() { model } else { set.model_among_first(&mut plan)? };
    Ok((plan, model))
}

fn check_without_a_device(
    set: &dyn CandidateSet,
    tune: &TuneOptions,
    model: Option<&Program>,
    has_closures: bool,
) -> Result<()> {
    require!(
        !has_closures || (tune.journal.is_none() && tune.devices.is_empty()),
        "closures cannot be journalled, or shared among devices"
    );
    if model.is_some() || has_closures {
        check_what_is_asked(tune, model, has_closures)?;
    }
    if let Some(folder) = &tune.options.dump
        && let Some(model) = model
    {
        prepare_dump(folder, model, tune.journal.as_ref(), || [set.files(), tune.files()].concat())?;
    }
    Ok(())
}

/// Refuses an objective, or what is said of right outputs, if the candidates cannot be held to it.
fn check_what_is_asked(tune: &TuneOptions, model: Option<&Program>, has_closures: bool) -> Result<()> {
    let checking = tune.checking();
    let objective = tune.objective.unwrap_or_default();
    let work = match model {
        Some(model) if !has_closures => model.work(),
        _ => Default::default(),
    };
    objective.work(work).ok_or_else(|| objective.lacks_work())?;
    checking.tolerances.check(model.iter().flat_map(|model| model.buffers.keys()))?;
    if tune.strict {
        require!(!has_closures, "a closure's outputs are not known, so it cannot be checked strictly");
        require!(checking.is_asked(), "strict checking cannot go by a majority of the candidates; give a `reference`");
        require!(!model.into_iter().chain(&tune.reference).any(Program::has_adopted_buffers), "{NO_CALLERS_TENSORS}");
    }
    Ok(())
}

fn open_devices<'a>(
    site: &Site,
    is_trusted: bool,
    closures: Vec<(Point, Closure<'a>)>,
    tune: &TuneOptions,
    shared: &Arc<Shared>,
) -> Result<Devices<'a>> {
    let site = match tune.devices[..] {
        [] => site.clone(),
        [device] => device.into(),
        _ => return Devices::several(&tune.devices, shared),
    };
    let is_trusted = is_trusted && tune.reference.as_ref().is_none_or(Program::is_trusted);
    let mut runner = Runner::open(&site, is_trusted, &tune.options)?;
    for (point, call) in closures {
        runner.load_closure(point, call)?;
    }
    Ok(Devices::one(runner, shared))
}

/// Runs the reference on the first device. Under a strict check, each device gets a sampler that checks.
fn make_checker(
    devices: &mut Devices,
    tune: &TuneOptions,
    model: Option<&Program>,
    seed: u64,
) -> Result<Arc<ProgramChecker>> {
    if tune.no_check {
        return Ok(ProgramChecker::without_values(Against::Waived, Default::default()).into());
    }
    let Some(model) = model else {
        return Ok(ProgramChecker::without_values(Against::Nothing, Default::default()).into());
    };
    let model = Executable::new(0, model.clone(), seed).for_a_race();
    let checking = tune.checking();
    let is_strict = tune.strict;
    let own_model = model.clone();
    let mut checker = devices.run(0, move |worker| {
        timed(&mut worker.spent.checking, || ProgramChecker::new(&mut worker.runner, &own_model, &checking, is_strict))
    })?;
    checker.peers.by_majority = tune.majority;
    for device in 0..devices.count() {
        let strict = checker.strict_sampler(&model);
        devices.run(device, move |worker| {
            worker.strict = strict;
            Ok(())
        })?;
    }
    Ok(checker.into())
}

struct TuningRun<'t, 'a> {
    set: &'t dyn CandidateSet,
    tune: &'t TuneOptions,
    plan: Plan,
    model: Option<Program>,
    shared: Arc<Shared>,
    devices: Devices<'a>,
    checker: Arc<ProgramChecker>,
    compiles: u64,
    /// The time spent waiting for compilers, and not on a device.
    waited: Duration,
}

impl TuningRun<'_, '_> {
    /// Each point that the strategy proposes is built, compiled, launched once and checked.
    fn search(&mut self, starts: &Starts) -> Result<Vec<Trial>> {
        let starts = starts.on(&self.devices.description.info);
        let mut pipeline =
            Pipeline::new(self.set, &mut self.devices, &self.checker, &self.shared, self.tune, &self.plan)?;
        if let Some(model) = &self.model {
            pipeline.resume(&mut self.plan, model);
        }
        self.plan.prefer(&self.tune.first)?;
        self.plan.prefer(&starts)?;
        let trials = search(&mut self.plan, &mut pipeline)?;
        self.compiles = pipeline.compiles();
        self.waited = pipeline.waited;
        Ok(trials)
    }

    /// If no candidate is right, it may be the reference that is not.
    fn doubt_reference(&mut self, standings: &mut Standings) -> Result<()> {
        if self.shared.options.control.is_stopped() {
            return Ok(());
        }
        let wrong = standings.trials.iter().find(|trial| trial.result.status == Status::Wrong);
        let Some(flaw) = wrong.and_then(|trial| trial.result.error.clone()) else { return Ok(()) };
        let checker = self.checker.clone();
        match self
            .devices
            .run(0, move |worker| checker.doubt_reference(&mut worker.runner, &flaw, &mut Samples::default()))
        {
            Err(cause @ Error::Inconclusive(_)) => standings.make_inconclusive(&cause),
            // A candidate that matches the reference shows that it had the right inputs.
            Err(Error::Input(_)) if !standings.leaders.is_empty() => {}
            other => other?,
        }
        Ok(())
    }

    /// Fails if there is no winner and the machine is why.
    fn warnings(&self, standings: &Standings) -> Result<Vec<Warning>> {
        let mut warnings = Vec::from_iter(self.warning_of_early_end(standings));
        let mut failures = lock(&self.shared.machine_failures);
        if standings.leaders.is_empty()
            && let Some(index) = failures.iter().position(|error| matches!(error, Error::Machine(_)))
        {
            return Err(failures.swap_remove(index));
        }
        if let Some(first) = failures.first() {
            let message = format!(
                "the machine kept {} from being measured, and a later run may do better; the first was {first}",
                count(failures.len(), "candidate")
            );
            warnings.push(Warning::new(WarningKind::NotMeasured, message));
        }
        Ok(warnings)
    }

    fn warning_of_early_end(&self, standings: &Standings) -> Option<Warning> {
        let tried = standings.trials.len();
        let planned = self.plan.planned;
        if self.shared.options.control.is_stopped() {
            let cure = if self.shared.journal.is_kept() {
                "the same command goes on from here"
            } else {
                "with a journal, a run can go on where it stopped"
            };
            let message = format!(
                "the run was stopped after {tried} of {planned} candidates, so its best is only the best so far, and may not have had its second check; {cure}"
            );
            Some(Warning::new(WarningKind::Interrupted, message))
        } else if standings.was_cut_short || (tried < planned && self.shared.budget.ends_search()) {
            let race = if standings.was_cut_short { ", and not all of their race" } else { "" };
            let message =
                format!("the budget covered {tried} of {planned} candidates{race}; raise it to be sure of the best");
            Some(Warning::new(WarningKind::BudgetSpent, message))
        } else {
            None
        }
    }

    /// Runs the winner once more where its buffers are wanted: for a dump, or in a caller's outputs. That failing is no
    /// reason to lose the report.
    fn leave_winners_buffers(&mut self, standings: &Standings) -> Option<Warning> {
        let winner = standings.trial(*standings.leaders.first()?).executable.clone()?;
        let folder = self.shared.options.dump.clone();
        if folder.is_none() && !winner.program.has_adopted_buffers() {
            return None;
        }
        let left = self.devices.run(0, move |worker| {
            worker.shared.options.control.check()?;
            worker.runner.run_afresh(&winner)?;
            let dumped = match folder {
                Some(folder) => dump(&mut worker.runner, winner.candidate, &folder),
                None => Ok(()),
            };
            worker.runner.leave_outputs(winner.candidate).and(dumped)
        });
        left.err().map(not_saved)
    }

    /// The next is explained too, so that what differs between them can be told.
    fn explain_winner(&mut self, standings: &mut Standings) {
        let Some(&winner) = standings.leaders.first().filter(|_| self.shared.options.explain) else { return };
        let others = standings.trials.iter().filter(|trial| trial.point != winner && trial.twin_of.is_none());
        let ranked = others
            .filter_map(|trial| Some(((trial.result.status, self.shared.objective.cost(&trial.result)?), trial.point)));
        let next = ranked.min_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|(_, point)| point);
        for point in [winner].into_iter().chain(next) {
            self.explain_trial(standings, point);
        }
    }

    fn explain_trial(&mut self, standings: &mut Standings, point: Point) {
        if self.shared.options.control.is_stopped() {
            return;
        }
        let index = index_of(&standings.trials, point);
        let trial = &mut standings.trials[index];
        let mut result = trial.final_result();
        let executable = trial.executable.clone();
        let explained = self.devices.run(0, move |worker| {
            if let Some(executable) = &executable {
                worker.runner.load(executable)?;
            }
            let program = executable.as_ref().map(|executable| &*executable.program);
            explain(&mut result, &mut worker.runner, point, program)?;
            Ok(result)
        });
        match explained {
            Ok(result) => {
                trial.result.explanation = result.explanation;
                trial.result.warnings = result.warnings;
            }
            Err(Error::Interrupted) => {}
            Err(error) => {
                trial.result.warnings.push(Warning::new(WarningKind::NoPeaks, format!("it was not explained: {error}")))
            }
        }
    }

    fn report(mut self, standings: Standings, warnings: Vec<Warning>) -> Result<Report> {
        // The wall times are the first device's, since the others work meanwhile.
        let Spent { compiling, checking, measuring } = self.devices.run(0, |worker| Ok(worker.spent))?;
        let mut resumed = 0;
        for device in 0..self.devices.count() {
            resumed += self.devices.run(device, |worker| Ok(worker.resumed))?;
        }
        let family = if self.model.is_some() { self.set.family().ok() } else { None };
        let tuning = Tuning {
            resumed,
            space: self.set.tuned_names(),
            checked_against: self.checker.checked_against().to_string(),
            family: family.map(|key| key.to_string()),
            compiles: Some(self.compiles),
            objective: self.shared.objective,
            compile_ms: Time::from(compiling + self.waited).as_millis(),
            check_ms: Time::from(checking).as_millis(),
            measure_ms: Time::from(measuring).as_millis(),
            ..self.plan.summary()
        };
        let mut report =
            new_report(&self.devices.description.info, Vec::new(), &self.tune.options, self.shared.budget.began);
        report.seed = self.shared.input_seed;
        report.options.strict = self.tune.strict;
        Ok(standings.into_report(tuning, Report { warnings, ..report }))
    }
}
