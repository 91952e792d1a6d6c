//! The race: each candidate gets as little device time as it takes to rule it out.
//!
//! Every request follows from the seed and the sampler's answers, never from a clock, so serving the same answers
//! again repeats a race.

mod finals;
mod heats;
mod track;

use crate::error::{Error, Result};
use crate::results::{Measurement, Time};
use crate::timing::policy::{Budget, Series};
use crate::timing::{Options, RunTotals, Sampler};
use track::{Halt, Track};

/// The fresh samples that the leader gets once the time for the whole run is spent.
const HURRIED_SAMPLES: usize = 5;

/// Ends the winner's measurement where the time that its runs report would never use up `max_time`.
const MOST_FRESH_SAMPLES: usize = 1000;

/// A candidate that has had its first launch, and whose outputs are right.
pub(crate) struct Entrant {
    pub candidate: usize,
    pub first_us: f64,
    /// What that launch cost.
    pub totals: RunTotals,
}

/// How a race ended, by the candidates' numbers.
pub(crate) struct Outcome {
    /// One for each entrant, in their order, unnamed.
    pub results: Vec<(usize, Measurement)>,
    /// `None` if every entrant failed.
    pub winner: Option<usize>,
    /// Those that cannot be told from the winner, fastest first.
    pub ties: Vec<usize>,
}

/// Finds the fastest entrant. When it is stopped, or `should_finish` says so, it gives what it has.
pub(crate) fn race(
    sampler: &mut dyn Sampler,
    entrants: Vec<Entrant>,
    options: &Options,
    should_finish: &dyn Fn() -> bool,
) -> Result<Outcome> {
    let mut track = Track::new(sampler, entrants, options, should_finish);
    // If all who were left fail, those that they ruled out race again.
    while track.readmit() {
        let raced = track.prepare().and_then(|()| heats::run(&mut track)).and_then(|()| finals::run(&mut track));
        let measurement = match (raced, track.standings().first()) {
            (Err(Halt::Fatal(error)), _) => return Err(error),
            (_, None) => None,
            (Err(Halt::Stopped), Some(&leader)) => Some((leader, track.lanes[leader].measurement(options))),
            (_, Some(&leader)) => measure_afresh(&mut track, leader)?.map(|measurement| (leader, measurement)),
        };
        if let Some((leader, measurement)) = measurement {
            return Ok(crown(track, leader, measurement));
        }
    }
    Ok(Outcome { results: results(&track), winner: None, ties: Vec::new() })
}

/// The samples that won a race are lucky ones, so the winner's figure comes from new ones. `None` if it fails.
fn measure_afresh(track: &mut Track, leader: usize) -> Result<Option<Measurement>> {
    let lane = &mut track.lanes[leader];
    let mut series = Series::new(lane.candidate, track.rule, track.options);
    series.totals = lane.totals.clone();
    let mut budget = Budget::repeatable(track.options.max_time);
    let (best, mut sampled) = (Time::from_micros(lane.time_us()), Ok(()));
    while sampled.is_ok() && !series.is_precise() && !budget.is_spent() {
        let most = if (track.should_finish)() { HURRIED_SAMPLES } else { MOST_FRESH_SAMPLES };
        let count = series.next_count(&budget).min(most.saturating_sub(series.settled().len()));
        if count == 0 {
            break;
        }
        track.options.control.report("measuring the winner", budget.fraction_spent(), || format!("best {best}"));
        sampled = series.extend(track.sampler, count, &mut budget);
    }
    lane.totals = series.totals.clone();
    match sampled {
        Ok(()) | Err(Error::Interrupted) if series.settled().is_empty() => Ok(Some(lane.measurement(track.options))),
        Ok(()) | Err(Error::Interrupted) => Ok(Some(series.into_measurement())),
        Err(error @ Error::Unavailable(_)) => Err(error),
        Err(error) => {
            lane.fail(error);
            Ok(None)
        }
    }
}

fn crown(mut track: Track, leader: usize, measurement: Measurement) -> Outcome {
    track.rule_out_those_beaten_by(leader);
    let mut results = results(&track);
    results[leader].1 = measurement;
    let ties = track.standings().into_iter().filter(|&lane| lane != leader).map(|lane| results[lane].0).collect();
    Outcome { winner: Some(results[leader].0), results, ties }
}

fn results(track: &Track) -> Vec<(usize, Measurement)> {
    track.lanes.iter().map(|lane| (lane.candidate, lane.measurement(track.options))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Status;
    use crate::timing::{Request, Samples};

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
        let seen: Vec<_> = outcome.results.iter().map(|(id, result)| (*id, result.status, result.launches)).collect();
        assert_eq!(seen, [(30, Status::Slower, 0), (7, Status::Ok, HURRIED_SAMPLES as u64), (12, Status::Slower, 0)]);
        assert_eq!(outcome.winner, Some(7));
    }

    #[test]
    fn a_race_of_none_has_no_winner() {
        assert_eq!(race(&mut Ladder, Vec::new(), &Options::default(), &|| false).unwrap().winner, None);
    }
}
