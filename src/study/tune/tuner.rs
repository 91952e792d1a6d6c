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
use super::trial::place_of;
use super::{Candidate, TuneOptions};
use crate::error::{Error, Result, require};
use crate::isolate::{Runner, Site};
use crate::lock;
use crate::results::{Report, Status, Time, Tuning, Warning, WarningKind};
use crate::search::Point;
use crate::study::check::{Checker, Depth, NO_CALLERS_TENSORS, secret_seed};
use crate::study::dump::{dump, not_saved, prepare_dump};
use crate::study::explain::explain;
use crate::study::measure::new_report;
use crate::text::count;
use crate::workload::Program;
use std::sync::Arc;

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
    // All that can be refused with no device.
    let budget = TuningBudget::start(tune.budget);
    tune.check()?;
    if let Some(arch) = &tune.compile_only {
        require!(closures.is_empty(), "closures have nothing to compile");
        return compile_only(set, arch, tune);
    }
    require!(
        closures.is_empty() || (tune.journal.is_none() && tune.devices.is_empty()),
        "closures cannot be journalled, or shared among devices"
    );
    let listing = set.choices().list(tune.chosen_strategy(), &tune.options.control)?;
    let model = set.model(listing.as_ref())?;
    let mut plan = Plan::new(&set.choices(), listing, tune)?;
    let model = if model.is_some() { model } else { set.model_among_first(&mut plan)? };
    let (has_closures, tune) =
        (!closures.is_empty(), &tune.over(&model.as_ref().map(|model| model.checking.clone()).unwrap_or_default()));
    let can_run = model.is_some() || has_closures;
    if can_run {
        check_task(tune, model.as_ref(), has_closures)?;
    }
    if let Some((folder, model)) = tune.options.dump.as_ref().zip(model.as_ref()) {
        prepare_dump(folder, model, tune.journal.as_ref(), || [set.files(), tune.files()].concat())?;
    }
    if earlier.journal.is_none() {
        earlier.journal = tune.journal.as_deref().map(Journal::open).transpose()?.map(Arc::new);
    }
    let input_seed = if tune.strict && tune.expect.is_empty() { secret_seed() } else { tune.options.seed };
    let shared = Arc::new(Shared {
        options: tune.options.clone(),
        input_seed,
        objective: tune.objective.unwrap_or_default(),
        journal: earlier.journal.clone().unwrap_or_default(),
        needs_rough_times: plan.learns(),
        budget,
        machine_failures: Default::default(),
    });

    // The devices, and what outputs are held against.
    let mut devices = open_devices(site, set.is_trusted(model.as_ref()), closures, tune, &shared)?;
    let (checking, example, depth) =
        (tune.checking(), model.clone(), if tune.strict { Depth::Strict } else { Depth::Checked });
    let checker = Arc::new(match tune.no_check {
        true => Checker::waived(),
        false => devices.run(0, move |worker| {
            timed(&mut worker.spent.checking, || Checker::new(&mut worker.runner, example.as_ref(), &checking, depth))
        })?,
    });
    for device in 0..devices.count() {
        let strictness = model.as_ref().and_then(|model| checker.strictness(model));
        devices.run(device, move |worker| {
            worker.runner.strictness = strictness;
            Ok(())
        })?;
    }

    // Each point that the strategy proposes is built, compiled, launched once and checked.
    let starts = earlier.starts.on(&devices.description.info);
    let mut pipeline = Pipeline::new(set, &mut devices, (&checker, &shared), tune, &plan)?;
    if let Some(model) = &model {
        pipeline.resume(&mut plan, model);
    }
    plan.prefer(&tune.first)?;
    plan.prefer(&starts)?;
    let trials = search(&mut plan, &mut pipeline)?;
    let (waited, compiles) = (pipeline.waited, pipeline.compiles());
    drop(pipeline);

    // The right ones race, and the finalists are checked again.
    let mut standings = settle(&mut devices, &checker, trials)?;
    let mismatch =
        standings.trials.iter().find(|trial| trial.result.status == Status::Wrong && standings.leaders.is_empty());
    if let Some(error) = mismatch.and_then(|trial| checker.blame_reference(trial.result.error.as_ref()?)) {
        return Err(error);
    }
    let mut warnings = warnings(&standings, plan.planned, &shared)?;
    warnings.extend(checker.warnings().filter(|_| can_run));
    warnings.extend(leave_winners_buffers(&mut devices, &standings, &shared));

    explain_winner(&mut devices, &mut standings, &shared);

    let tuning = Tuning {
        space: set.tuned_names(),
        checked_against: checker.basis().into(),
        family: model.and_then(|_| set.family().ok()).map(|key| key.to_string()),
        compiles: Some(compiles),
        objective: shared.objective,
        ..with_costs(plan.summary(), &mut devices, waited)?
    };
    let mut report = new_report(&devices.description.info, Vec::new(), &tune.options, shared.budget.began);
    (report.seed, report.options.strict) = (input_seed, tune.strict);
    Ok(standings.into_report(tuning, Report { warnings, ..report }))
}

/// Refuses an objective, or what is said of right outputs, if the candidates cannot be held to it.
fn check_task(tune: &TuneOptions, model: Option<&Program>, has_closures: bool) -> Result<()> {
    let (checking, objective) = (tune.checking(), tune.objective.unwrap_or_default());
    let work = model.filter(|_| !has_closures).map(Program::work).unwrap_or_default();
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
    closures.into_iter().try_for_each(|(point, call)| runner.load_closure(point, call))?;
    Ok(Devices::one(runner, shared))
}

/// Fails if there is no winner and the machine is why.
fn warnings(standings: &Standings, planned: usize, shared: &Shared) -> Result<Vec<Warning>> {
    let (tried, mut failures, mut warnings) = (standings.trials.len(), lock(&shared.machine_failures), Vec::new());
    if shared.options.control.is_stopped() {
        let cure = match shared.journal.is_kept() {
            true => "the same command goes on from here",
            false => "with a journal, a run can go on where it stopped",
        };
        let message = format!(
            "the run was stopped after {tried} of {planned} candidates, so its best is only the best so far, and may not have had its second check; {cure}"
        );
        warnings.push(Warning::new(WarningKind::Interrupted, message));
    } else if standings.was_cut_short || (tried < planned && shared.budget.ends_search()) {
        let race = if standings.was_cut_short { ", and not all of their race" } else { "" };
        let message =
            format!("the budget covered {tried} of {planned} candidates{race}; raise it to be sure of the best");
        warnings.push(Warning::new(WarningKind::BudgetSpent, message));
    }
    if let Some(place) =
        failures.iter().position(|error| matches!(error, Error::Machine(_))).filter(|_| standings.leaders.is_empty())
    {
        return Err(failures.swap_remove(place));
    }
    if let Some(first) = failures.first() {
        let seen = format!(
            "the machine kept {} from being measured, and a later run may do better",
            count(failures.len(), "candidate")
        );
        warnings.push(Warning::new(WarningKind::NotMeasured, format!("{seen}; the first was {first}")));
    }
    Ok(warnings)
}

/// Runs the winner once more where its buffers are wanted: for a dump, or in a caller's outputs. That failing is no
/// reason to lose the report.
fn leave_winners_buffers(devices: &mut Devices, standings: &Standings, shared: &Shared) -> Option<Warning> {
    let winner = standings.leaders.first().and_then(|&winner| standings.trial(winner).executable.clone());
    let folder = shared.options.dump.clone();
    let winner = winner.filter(|winner| folder.is_some() || winner.program.has_adopted_buffers())?;
    let left = devices.run(0, move |worker| {
        worker.shared.options.control.check()?;
        worker.runner.run_afresh(&winner)?;
        let dumped = folder.map_or(Ok(()), |folder| dump(&mut worker.runner, winner.candidate, &folder));
        worker.runner.leave_outputs(winner.candidate).and(dumped)
    });
    left.err().map(not_saved)
}

fn explain_winner(devices: &mut Devices, standings: &mut Standings, shared: &Shared) {
    let is_wanted = shared.options.explain && !shared.options.control.is_stopped();
    let Some(&winner) = standings.leaders.first().filter(|_| is_wanted) else { return };
    let place = place_of(&standings.trials, winner);
    let trial = &mut standings.trials[place];
    let (mut result, executable) = (trial.final_result(), trial.executable.clone());
    let explained = devices.run(0, move |worker| {
        executable.iter().try_for_each(|executable| worker.runner.load(executable).map(drop))?;
        let program = executable.as_ref().map(|executable| &*executable.program);
        explain(&mut result, &mut worker.runner, winner, program).map(|()| result)
    });
    match explained {
        Ok(result) => (trial.result.explanation, trial.result.warnings) = (result.explanation, result.warnings),
        Err(Error::Interrupted) => {}
        Err(error) => {
            trial.result.warnings.push(Warning::new(WarningKind::NoPeaks, format!("it was not explained: {error}")))
        }
    }
}

/// The wall times are the first device's, since the others work meanwhile.
fn with_costs(tuning: Tuning, devices: &mut Devices, waited: std::time::Duration) -> Result<Tuning> {
    let each = (0..devices.count()).map(|device| devices.run(device, |worker| Ok((worker.spent, worker.resumed))));
    let each = each.collect::<Result<Vec<_>>>()?;
    let Spent { compiling, checking, measuring } = each[0].0;
    let [compile_ms, check_ms, measure_ms] =
        [compiling + waited, checking, measuring].map(|spent| Time::from(spent).as_millis());
    Ok(Tuning { resumed: each.iter().map(|(_, resumed)| resumed).sum(), compile_ms, check_ms, measure_ms, ..tuning })
}
