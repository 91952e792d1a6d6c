//! Retests: a candidate that a round dropped may only have been delayed. Each is launched again, at other moments, until
//! that is too unlikely on this device.

use super::finals::MOST_READMITTED;
use super::samples::{CandidateSamples, MOMENT_SAMPLES, MOMENT_US, State};
use super::state::{Halt, RaceState, Ranked, Turn};
use crate::stats::{Delays, Noise};

/// A burst of delays is waited out for at most this many moments.
const LONGEST_WAIT: f64 = 4.0;

/// Tells whether it put any back in the running.
pub(super) fn run(race: &mut RaceState) -> Result<bool, Halt> {
    let Some(&leader) = race.standings().first() else { return Ok(false) };
    let noise = race.noise(leader);
    loop {
        let in_doubt = in_doubt(race, noise);
        if in_doubt.is_empty() {
            let misjudged = misjudged(race, noise);
            for ranked in misjudged.iter().take(MOST_READMITTED) {
                race.entrants[ranked.index].state = State::Running;
            }
            return Ok(!misjudged.is_empty());
        }
        await_a_quiet_moment(race, leader, noise)?;
        if race.entrants[leader].has_failed() {
            return run(race);
        }
        race.take_turns("retesting", in_doubt.into_iter().map(|index| Turn { index, samples: 1 }).collect())?;
    }
}

/// Those that were dropped, and of which every sample so far may have been delayed.
fn in_doubt(race: &RaceState, noise: Noise) -> Vec<usize> {
    let delays = Delays::learn(race.entrants.iter().map(|entrant| entrant.net_us.as_slice()), noise);
    let is_in_doubt = |entrant: &CandidateSamples| {
        let is_too_few = entrant.moments < delays.moments_needed(entrant.least_us(), race.best_us);
        matches!(entrant.state, State::Dropped { .. }) && (is_too_few || is_still_falling(entrant, noise))
    };
    (0..race.entrants.len()).filter(|&index| is_in_doubt(&race.entrants[index])).collect()
}

/// Those that were dropped on a delayed time and have since come close to the leader, the fastest first.
fn misjudged(race: &RaceState, noise: Noise) -> Vec<Ranked> {
    race.ranked(|entrant| {
        let State::Dropped { early_us } = entrant.state else { return None };
        let least_us = entrant.least_us();
        // The leader's times include the events' cost, which errs towards the dropped.
        let is_close = !noise.is_delayed(least_us, race.best_us);
        if is_close && noise.is_delayed(early_us, least_us) { Some(least_us) } else { None }
    })
}

/// Samples the leader, whose time is known, until a new moment has begun and its latest samples are not delayed.
fn await_a_quiet_moment(race: &mut RaceState, leader: usize, noise: Noise) -> Result<(), Halt> {
    let in_a_moment = (MOMENT_US / (race.best_us * race.batch as f64)).min(MOMENT_SAMPLES as f64);
    let count = (in_a_moment as usize / 6).max(1);
    let began = race.clock;
    loop {
        race.sample(leader, count)?;
        let entrant = &race.entrants[leader];
        let is_quiet = entrant.times_us.iter().rev().take(count).all(|&time| !noise.is_delayed(time, race.best_us));
        let moments_to_wait = if is_quiet { 1.0 } else { LONGEST_WAIT };
        if entrant.has_failed() || race.clock.moments_since(began) >= moments_to_wait {
            return Ok(());
        }
    }
}

/// Whether its latest sample showed all before it to be too slow. After the second that is usual, and says little.
fn is_still_falling(entrant: &CandidateSamples, noise: Noise) -> bool {
    let [_, _, .., latest] = entrant.net_us[..] else { return false };
    entrant.net_us.iter().rev().skip(1).all(|&earlier| noise.is_delayed(earlier, latest))
}
