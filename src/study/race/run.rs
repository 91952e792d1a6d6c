//! A race from its entrants to its winner.

use super::finals::{self, MOST_READMITTED};
use super::samples::{CandidateSamples, Entrant, State};
use super::state::{Halt, RaceState};
use super::sustained::{self, Finalist};
use super::{retests, rounds};
use crate::error::{Blame, Error, Result};
use crate::results::{Measurement, Status, Time, Warning, WarningKind};
use crate::timing::policy::{Budget, Series, on_one_clock};
use crate::timing::{Options, Sampler};

/// The fresh samples that the leader gets once the time for the whole run is spent.
const HURRIED_SAMPLES: usize = 5;

/// Ends the winner's measurement where the time that its runs report would never use up `max_time`.
const MOST_FRESH_SAMPLES: usize = 1000;

/// How often the finals are run again for a winner whose own figure contradicts them.
const MOST_RERUNS: usize = 2;

/// One result for each entrant, in their order and unnamed. Each is made when it is taken, as they are large.
pub(crate) type Results = Box<dyn Iterator<Item = (usize, Measurement)>>;

/// How a race ended, by the candidates' numbers.
pub(crate) struct Outcome {
    pub results: Results,
    /// `None` if every entrant failed.
    pub winner: Option<usize>,
    /// Those that cannot be told from the winner, fastest first.
    pub ties: Vec<usize>,
    /// The other finalists.
    pub runners_up: Vec<usize>,
    /// Whether it ran out of time before it was decided.
    pub was_cut_short: bool,
    pub warning: Option<Warning>,
}

/// The entrant that leads when the stages are over.
struct Leader {
    index: usize,
    figure: Measurement,
    was_cut_short: bool,
    /// It is set if the figure contradicts the race.
    warning: Option<Warning>,
}

/// Finds the fastest entrant. When it is stopped or out of time, it gives what it has.
pub(crate) fn race(
    sampler: &mut dyn Sampler,
    entrants: Vec<Entrant>,
    options: &Options,
    is_out_of_time: &dyn Fn() -> bool,
) -> Result<Outcome> {
    let is_by_host = entrants.iter().map(|entrant| (entrant.candidate, entrant.totals.is_by_host)).collect();
    on_one_clock(sampler, is_by_host, options, |sampler, options| {
        run(sampler, entrants.clone(), options, is_out_of_time)
    })
}

fn run(
    sampler: &mut dyn Sampler,
    entrants: Vec<Entrant>,
    options: &Options,
    is_out_of_time: &dyn Fn() -> bool,
) -> Result<Outcome> {
    let mut race = RaceState::new(sampler, entrants, options, is_out_of_time);
    // If all who were left fail, those that they ruled out race again.
    while race.readmit_all() {
        let Some(Leader { index, figure, was_cut_short, warning }) = find_leader(&mut race)? else { continue };
        if options.sustain.is_none() {
            return Ok(Outcome { warning, was_cut_short, ..outcome(race, index, figure) });
        }
        let finalists = sustained::rank(&mut race, index, &figure)?;
        let of_finalists = finalists.warning();
        if !finalists.ranked.is_empty() {
            return Ok(Outcome { warning: of_finalists, was_cut_short, ..sustained_outcome(race, finalists.ranked) });
        }
        if !race.entrants[index].has_failed() {
            return Ok(Outcome { warning: of_finalists.or(warning), was_cut_short, ..outcome(race, index, figure) });
        }
    }
    Ok(without_winner(race))
}

/// Runs the stages, and the finals again while the leader's own figure contradicts them. `None` if the leader fails.
fn find_leader(race: &mut RaceState) -> Result<Option<Leader>> {
    let mut decided = decide(race);
    let mut reruns = 0;
    loop {
        if let Err(Halt::Fatal(error)) = decided {
            return Err(error);
        }
        let Some(&index) = race.standings().first() else { return Ok(None) };
        let figure = match decided {
            Err(Halt::Stopped) => Some(race.entrants[index].measurement(race.options)),
            _ => measure_afresh(race, index)?,
        };
        let Some(figure) = figure else { return Ok(None) };
        let in_doubt = if decided.is_ok() { candidates_within_the_change(race, index, &figure) } else { Vec::new() };
        let was_cut_short = matches!(decided, Err(Halt::OutOfTime));
        if in_doubt.is_empty() {
            return Ok(Some(Leader { index, figure, was_cut_short, warning: None }));
        }
        if reruns == MOST_RERUNS || (race.is_out_of_time)() || race.options.control.is_stopped() {
            let warning = Some(contradiction(race.best_us, &figure));
            return Ok(Some(Leader { index, figure, was_cut_short, warning }));
        }
        for other in in_doubt {
            race.entrants[other].state = State::Running;
        }
        decided = finals::run(race);
        reruns += 1;
    }
}

fn decide(race: &mut RaceState) -> Result<(), Halt> {
    race.prepare()?;
    rounds::run(race)?;
    finals::run(race)?;
    if retests::run(race)? {
        finals::run(race)?;
    }
    Ok(())
}

/// The samples that won a race are lucky ones, so the winner's figure comes from new ones. `None` if it fails.
fn measure_afresh(race: &mut RaceState, leader: usize) -> Result<Option<Measurement>> {
    let entrant = &mut race.entrants[leader];
    let mut series = Series::new(entrant.candidate, race.rule, race.options);
    series.totals = entrant.totals.clone();
    let mut budget = Budget::repeatable(race.options.max_time);
    let best = Time::from_micros(entrant.time_us());
    let mut sampled = Ok(());
    while sampled.is_ok() && !series.is_precise() && !budget.is_spent() {
        let most = if (race.is_out_of_time)() { HURRIED_SAMPLES } else { MOST_FRESH_SAMPLES };
        let count = series.next_count(&budget).min(most.saturating_sub(series.settled().len()));
        if count == 0 {
            break;
        }
        race.options.control.report("measuring the winner", budget.fraction_spent(), || format!("best {best}"));
        sampled = series.extend(race.sampler, count, &mut budget);
    }
    entrant.totals = series.totals.clone();
    match sampled {
        Ok(()) | Err(Error::Interrupted) if series.settled().is_empty() => Ok(Some(entrant.measurement(race.options))),
        Ok(()) | Err(Error::Interrupted) => Ok(Some(series.into_measurement())),
        Err(error) if error.blame() == Blame::Run => Err(error),
        Err(error) => {
            entrant.state = State::Failed((&error).into());
            Ok(None)
        }
    }
}

/// Those whom the leader beat by less than its own time has changed since, the fastest first.
fn candidates_within_the_change(race: &RaceState, leader: usize, figure: &Measurement) -> Vec<usize> {
    let then_us = race.best_us;
    let now_us = figure.time_us.unwrap_or(then_us);
    let high_us = figure.ci95_us.map_or(now_us, |[_, high]| high);
    let tolerance = race.options.tolerance();
    let [_, then_high_us] = race.entrants[leader].estimate().bounds();
    let has_slowed = now_us > then_us * (1.0 + tolerance) && (now_us > then_high_us || now_us > then_us * 1.05);
    // If it is now much faster, the whole race was disturbed.
    if !has_slowed && !race.noise(leader).is_delayed(then_us, high_us) {
        return Vec::new();
    }
    let reach_us = then_us + (now_us - then_us).abs();
    let time_of = |entrant: &CandidateSamples| match entrant.state {
        State::Running | State::Beaten => Some(entrant.time_us()),
        State::Dropped { .. } => Some(entrant.least_us()),
        State::Failed(_) => None,
    };
    let within = race.ranked(time_of).into_iter().filter(|other| other.index != leader && other.time_us < reach_us);
    within.map(|other| other.index).take(MOST_READMITTED).collect()
}

fn contradiction(raced_us: f64, figure: &Measurement) -> Warning {
    let raced = Time::from_micros(raced_us);
    let alone = figure.time().unwrap_or_default();
    let seen = format!("the winner took {raced} in the race and {alone} after it, a change larger than its lead");
    Warning::new(WarningKind::Contradicted, format!("{seen}; quiet the device or lock its clocks, and tune again"))
}

fn outcome(mut race: RaceState, leader: usize, figure: Measurement) -> Outcome {
    race.rule_out_those_beaten_by(leader);
    let winner = race.entrants[leader].candidate;
    let others = race.standings().into_iter().filter(|&index| index != leader);
    let ties = others.map(|index| race.entrants[index].candidate).collect();
    let is_runner_up =
        |entrant: &&CandidateSamples| matches!(entrant.state, State::Beaten) && !entrant.finals_us.is_empty();
    let runners_up = race.entrants.iter().filter(is_runner_up).map(|entrant| entrant.candidate).collect();
    let all = without_winner(race);
    let results = all
        .results
        .map(move |(candidate, result)| (candidate, if candidate == winner { figure.clone() } else { result }));
    Outcome { winner: Some(winner), results: Box::new(results), ties, runners_up, ..all }
}

/// `ranked` has at least the winner.
fn sustained_outcome(mut race: RaceState, ranked: Vec<Finalist>) -> Outcome {
    for entrant in race.entrants.iter_mut().filter(|entrant| entrant.is_running()) {
        entrant.state = State::Beaten;
    }
    let candidate_of = |finalist: &Finalist| race.entrants[finalist.index].candidate;
    let others_with =
        |status| ranked[1..].iter().filter(|finalist| finalist.result.status == status).map(candidate_of).collect();
    let winner = candidate_of(&ranked[0]);
    let ties = others_with(Status::Ok);
    let runners_up = others_with(Status::Slower);

    let all = without_winner(race);
    let results = all.results.enumerate().map(move |(index, (candidate, burst))| {
        match ranked.iter().find(|finalist| finalist.index == index) {
            Some(finalist) => (candidate, finalist.result.clone()),
            None => (candidate, burst),
        }
    });
    Outcome { winner: Some(winner), results: Box::new(results), ties, runners_up, ..all }
}

fn without_winner(race: RaceState) -> Outcome {
    let options = race.options.clone();
    let results = race.entrants.into_iter().map(move |entrant| (entrant.candidate, entrant.measurement(&options)));
    Outcome {
        results: Box::new(results),
        winner: None,
        ties: Vec::new(),
        runners_up: Vec::new(),
        was_cut_short: false,
        warning: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Status;
    use crate::timing::{Request, RunTotals, Samples};

    /// Candidate i always takes 100 + i microseconds.
    struct Ladder;

    impl Sampler for Ladder {
        fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
            Ok(Samples::new(vec![100.0 + candidate as f64; request.count as usize], request.batch))
        }
    }

    #[test]
    fn with_no_time_left_only_the_leader_gets_a_few_samples() {
        let entrant =
            |candidate| Entrant { candidate, first_us: 100.0 + candidate as f64, totals: RunTotals::default() };
        let outcome = race(&mut Ladder, [30, 7, 12].map(entrant).into(), &Options::default(), &|| true).unwrap();
        let seen: Vec<_> = outcome.results.map(|(id, result)| (id, result.status, result.launches)).collect();
        assert_eq!(seen, [(30, Status::Slower, 0), (7, Status::Ok, HURRIED_SAMPLES as u64), (12, Status::Slower, 0)]);
        assert_eq!(outcome.winner, Some(7));
    }

    #[test]
    fn a_race_of_none_has_no_winner() {
        assert_eq!(race(&mut Ladder, Vec::new(), &Options::default(), &|| false).unwrap().winner, None);
    }
}
