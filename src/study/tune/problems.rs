//! Tunes a space for each problem of a sweep, and keeps the winners.

use super::TuneOptions;
use super::builders::{BuiltCandidates, FileCandidates};
use super::keeping::Keeper;
use super::tuner::{Earlier, run};
use crate::error::{Error, Result, input, require};
use crate::isolate::Site;
use crate::results::{Measurement, Params, Report, Status, Time, WarningList};
use crate::study::points::{SweepPoint, Visits, visit_each};
use crate::workload::{Program, ProgramFile, SearchSpace};
use std::time::Instant;

/// Searches the space of a program file. What `options` says of right outputs and of limits comes before what the file
/// says.
pub fn tune_file(site: impl Into<Site>, file: &ProgramFile, options: &TuneOptions) -> Result<Report> {
    // Only compiling takes one problem, whatever the file sweeps.
    let sweep = if options.compile_only.is_some() { options.sweep.clone() } else { options.sweep.over(&file.sweep)? };
    let site = site.into();
    let options = &TuneOptions { sweep, ..options.clone() };
    over_problems(options, &|point| file.at(point)?.search_space(), &mut |point, earlier| {
        let file = &file.at(point)?;
        let set = FileCandidates { file, points: file.points()? };
        let options = options.with_defaults_of(file)?.over(&file.checking_of_tuning()?);
        run(&site, &set, Vec::new(), &options, earlier)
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
        let space = space.with_problem(point)?;
        let set = BuiltCandidates::new(&space, &mut build)?;
        run(&site, &set, Vec::new(), options, earlier)
    })
}

pub(super) fn over_problems(
    tune: &TuneOptions,
    space_at: &dyn Fn(&Params) -> Result<SearchSpace>,
    tune_at: &mut dyn FnMut(&Params, &mut Earlier) -> Result<Report>,
) -> Result<Report> {
    let began = Instant::now();
    tune.check()?;
    require!(
        tune.sweep.len() == 1 || tune.options.dump.is_none(),
        "a dump holds one winner's buffers; leave out the sweep"
    );
    let mut earlier = Earlier::default();
    if !tune.needs_problems() {
        return tune_at(&Params::new(), &mut earlier);
    }
    let first_space = space_at(&tune.sweep.points().next().unwrap_or_default())?;
    if let Some(name) = tune.sweep.names().find(|name| first_space.grid.is_tuned(name)) {
        return Err(input!("`{name}` is tuned, so it cannot be swept; sweep a param of the problem"));
    }
    let keeper = Keeper::open(tune, &first_space)?;
    earlier.starts.winners = keeper.winners_of(&first_space)?;

    let visits = visit_each(SweepPoint::all(tune.sweep.points()), &tune.options.control, |point| {
        let space = space_at(&point.params)?;
        earlier.starts.problem = space.grid.problem();
        let mut report = tune_at(&point.params, &mut earlier)?;
        earlier.starts.winners.extend(report.best.iter().map(|best| space.winner(best, &report)));
        if !tune.options.control.is_stopped() {
            report.warnings.extend(keeper.keep(&space, || space_at(&point.params), &report));
        }
        Ok(report)
    });
    let mut report = merge(visits.unless_all_failed()?);
    if tune.sweep.is_empty() {
        report.winners.clear();
    } else {
        report.sweep = Some(tune.sweep.names().cloned().collect());
    }
    Ok(Report { wall_ms: Time::from(began.elapsed()).as_millis(), ..report })
}

/// At least one problem has a report.
fn merge(visits: Visits<Report>) -> Report {
    let mut winners = Vec::new();
    let mut reports = Vec::new();
    for (point, outcome) in visits.outcomes {
        match outcome {
            Ok(report) => {
                winners.push(report.best.clone().unwrap_or_else(|| without_winner(&point, &report)));
                reports.push(report);
            }
            Err(error) => winners.push(point.failure(&point.label(), &error)),
        }
    }
    let mut merged = reports.into_iter().reduce(followed_by).expect("a problem has a report");
    if winners.len() > 1 {
        merged.best = None;
        if let Some(tuning) = &mut merged.tuning {
            tuning.ties.clear();
        }
    }
    Report { winners, ..merged }
}

fn without_winner(point: &SweepPoint, report: &Report) -> Measurement {
    let inconclusive = report.results.iter().find(|result| result.status == Status::Inconclusive);
    let cause = match inconclusive.and_then(|result| result.error.clone()) {
        Some(cause) => Error::Inconclusive(cause),
        None => Error::Wrong("no candidate was right".into()),
    };
    let none_right = point.failure(&point.label(), &cause);
    match &report.results[..] {
        // All may have failed alike, as when the buffers do not fit.
        [first, rest @ ..] if first.error.is_some() && rest.iter().all(|other| other.error == first.error) => {
            Measurement { status: first.status, error: first.error.clone(), ..none_right }
        }
        _ => none_right,
    }
}

fn followed_by(mut all: Report, later: Report) -> Report {
    all.results.extend(later.results);
    all.warnings.add_new_codes(later.warnings);
    if let Some(tuning) = &mut all.tuning
        && let Some(more) = later.tuning
    {
        tuning.add_costs_of(&more);
        tuning.candidates = tuning.candidates.saturating_add(more.candidates);
        tuning.resumed += more.resumed;
    }
    Report { date: later.date, ..all }
}
