//! Tunes a space for each problem of a sweep, and keeps the winners.

use super::TuneOptions;
use super::builders::{BuiltCandidates, FileCandidates};
use super::tuner::{Earlier, run};
use crate::error::{Blame, Error, Result, require};
use crate::isolate::Site;
use crate::results::{Measurement, Params, Report, Time, Warning, settings_text};
use crate::workload::{Program, ProgramFile, SearchSpace};
use std::time::Instant;

/// Searches the space of a program file. What `options` says of right outputs and of limits comes before what the file
/// says.
pub fn tune_file(site: impl Into<Site>, file: &ProgramFile, options: &TuneOptions) -> Result<Report> {
    // Only compiling takes one problem, whatever the file sweeps.
    let sweep = options.sweep.over(&file.sweep.only(|_| options.compile_only.is_none()))?;
    let (site, options) = (site.into(), &TuneOptions { sweep, ..options.clone() });
    over_problems(options, &|point| file.at(point)?.search_space(), &mut |point, earlier| {
        let file = &file.at(point)?;
        let set = FileCandidates { file, points: file.points()? };
        run(&site, &set, Vec::new(), &options.with_defaults_of(file)?.over(&file.checking_of_tuning()?), earlier)
    })
}

/// Searches any compiler's space. `build` is given the params of each point that is tried, once, the problem's among
/// them. An error in it is that candidate's `compile-error`, but [`Error::Interrupted`] ends the search.
///
/// The candidates run in this process only if the first that is built is [trusted](Program::trust).
pub fn tune_space(
    site: impl Into<Site>,
    space: &SearchSpace,
    mut build: impl FnMut(&Params) -> Result<Program>,
    options: &TuneOptions,
) -> Result<Report> {
    let site = site.into();
    over_problems(options, &|point| space.with_problem(point), &mut |point, earlier| {
        run(&site, &BuiltCandidates::new(&space.with_problem(point)?, &mut build)?, Vec::new(), options, earlier)
    })
}

fn over_problems(
    tune: &TuneOptions,
    space_at: &dyn Fn(&Params) -> Result<SearchSpace>,
    tune_at: &mut dyn FnMut(&Params, &mut Earlier) -> Result<Report>,
) -> Result<Report> {
    let (began, mut earlier) = (Instant::now(), Earlier::default());
    tune.check()?;
    if !tune.needs_problems() {
        return tune_at(&Params::new(), &mut earlier);
    }
    let first = tune.sweep.points().next().unwrap_or_default();
    let first_space = space_at(&first)?;
    if let Some(name) = first.keys().find(|name| first_space.grid.is_tuned(name)) {
        return Err(crate::error::input!("`{name}` is tuned, so it cannot be swept; sweep a param of the problem"));
    }
    require!(
        tune.sweep.len() == 1 || tune.options.dump.is_none(),
        "a dump holds one winner's buffers; leave out the sweep"
    );
    #[cfg(feature = "store")]
    let store =
        tune.store.as_ref().map(|path| first_space.family().and_then(|_| crate::Store::create(path))).transpose()?;
    #[cfg(feature = "store")]
    if let Some(store) = &store {
        earlier.starts.winners = store.entries_of(&first_space)?;
    }

    let mut outcomes = Vec::new();
    for point in tune.sweep.points() {
        let outcome = space_at(&point).and_then(|space| {
            earlier.starts.problem = space.grid.problem();
            #[allow(unused_mut)]
            let mut report = tune_at(&point, &mut earlier)?;
            earlier.starts.winners.extend(report.best.iter().map(|best| space.winner(best, &report)));
            #[cfg(feature = "store")]
            if let Some(store) = store.as_ref().filter(|_| !tune.options.control.is_stopped())
                // With no family, nothing was built.
                && report.tuning.as_ref().is_some_and(|tuning| tuning.family.is_some())
            {
                report.warnings.extend(store_winner(store, &space, &space_at(&point), &report));
            }
            Ok(report)
        });
        let must_end = outcome.as_ref().is_err_and(|error| error.blame() == Blame::Run);
        outcomes.push((point, outcome));
        if must_end || tune.options.control.is_stopped() {
            break;
        }
    }
    if tune.sweep.is_empty() {
        return outcomes.swap_remove(0).1;
    }
    let sweep = Some(tune.sweep.names().cloned().collect());
    Ok(Report { sweep, wall_ms: Time::from(began.elapsed()).as_millis(), ..merge(outcomes)? })
}

/// That failing is no reason to lose the report. `now` is the space as its files are after the run.
#[cfg(feature = "store")]
fn store_winner(
    store: &crate::Store,
    space: &SearchSpace,
    now: &Result<SearchSpace>,
    report: &Report,
) -> Option<Warning> {
    let add = || {
        let is_unchanged = now.as_ref().is_ok_and(|now| now.code == space.code);
        require!(is_unchanged, "the code was edited while it was being tuned; tune it again");
        store.add(space, report)
    };
    add()
        .err()
        .map(|error| Warning::new(crate::results::WarningKind::NotSaved, format!("the winner was not stored: {error}")))
}

/// It fails only if every problem did.
fn merge(outcomes: Vec<(Params, Result<Report>)>) -> Result<Report> {
    let (mut merged, mut first_error, mut winners) = (None::<Report>, None, Vec::new());
    for (point, outcome) in outcomes {
        let failed =
            |error: &Error| Measurement { params: point.clone(), ..Measurement::failed(settings_text(&point), error) };
        let report = match outcome {
            Ok(report) => report,
            Err(error) => {
                winners.push(failed(&error));
                first_error.get_or_insert(error);
                continue;
            }
        };
        let without_winner = || {
            let none_right = failed(&Error::Wrong("no candidate was right".into()));
            match &report.results[..] {
                // Such as buffers that do not fit.
                [first, rest @ ..] if first.error.is_some() && rest.iter().all(|other| other.error == first.error) => {
                    Measurement { status: first.status, error: first.error.clone(), ..none_right }
                }
                _ => none_right,
            }
        };
        winners.push(report.best.clone().unwrap_or_else(without_winner));
        let Some(all) = &mut merged else {
            merged = Some(report);
            continue;
        };
        all.results.extend(report.results);
        let is_new = |warning: &Warning| all.warnings.iter().all(|known| known.code != warning.code);
        all.warnings.extend(Vec::from_iter(report.warnings.into_iter().filter(is_new)));
        if let Some((all, more)) = all.tuning.as_mut().zip(report.tuning) {
            all.add_costs_of(&more);
            (all.candidates, all.resumed) =
                (all.candidates.saturating_add(more.candidates), all.resumed + more.resumed);
        }
        all.date = report.date;
    }
    let Some(mut merged) = merged else { return Err(first_error.unwrap_or(Error::Interrupted)) };
    if winners.len() > 1 {
        merged.best = None;
        merged.tuning.iter_mut().for_each(|tuning| tuning.ties.clear());
    }
    Ok(Report { winners, ..merged })
}
