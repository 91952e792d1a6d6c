//! The race: each candidate gets as little device time as it takes to rule it out.
//!
//! Every request follows from the seed and the sampler's answers, never from a clock, so serving the same answers
//! again repeats a race.

mod finals;
mod heats;
mod track;

use crate::error::{Error, Result};
use crate::results::{Measurement, Status};
use crate::stats;
use crate::timing::auto::{Budget, Series};
use crate::timing::{Options, Sampler, Tally};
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
    pub tally: Tally,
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
        match track.prepare().and_then(|()| heats::run(&mut track)).and_then(|()| finals::run(&mut track)) {
            Ok(()) | Err(Halt::Early) => {}
            Err(Halt::Fatal(error)) => return Err(error),
        }
        let Some(&leader) = track.standings().first() else { continue };
        if let Some(measurement) = measure_afresh(&mut track, leader)? {
            return Ok(outcome(track, Some((leader, measurement))));
        }
    }
    Ok(outcome(track, None))
}

/// The samples that won a race are lucky ones, so the winner's figure comes from new ones. `None` if it fails.
fn measure_afresh(track: &mut Track, leader: usize) -> Result<Option<Measurement>> {
    let lane = &mut track.lanes[leader];
    let mut series = Series::new(lane.candidate, track.rule, track.options);
    series.tally = lane.tally.clone();
    let mut budget = Budget::repeatable(track.options.max_time);
    let mut sampled = Ok(());
    while sampled.is_ok() && !series.is_precise() && !budget.is_spent() {
        let most = if (track.should_finish)() { HURRIED_SAMPLES } else { MOST_FRESH_SAMPLES };
        let count = series.next_count(&budget).min(most.saturating_sub(series.settled().len()));
        if count == 0 {
            break;
        }
        sampled = series.extend(track.sampler, count, &mut budget);
    }
    lane.tally = series.tally.clone();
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

fn outcome(track: Track, winner: Option<(usize, Measurement)>) -> Outcome {
    let mut results: Vec<_> =
        track.lanes.iter().map(|lane| (lane.candidate, lane.measurement(track.options))).collect();
    let Some((leader, measurement)) = winner else { return Outcome { results, winner: None, ties: Vec::new() } };
    let leading = track.lanes[leader].estimate();
    let is_tie = |&lane: &usize| {
        lane != leader && !stats::is_beaten(&track.lanes[lane].estimate(), &leading, track.options.tolerance())
    };
    let ties = track.standings().into_iter().filter(is_tie).map(|lane| results[lane].0).collect();
    results[leader].1 = Measurement { status: Status::Ok, ..measurement };
    Outcome { winner: Some(results[leader].0), results, ties }
}
