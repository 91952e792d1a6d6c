//! The finals: the last few take short turns until the leader is clear, or more samples would not be worth their time.

use super::state::{Halt, RaceState, Turn};
use crate::stats;

/// The samples in one turn: few, so that all see the same drift, yet more than the one that refills the caches.
const LONGEST_TURN: usize = 4;

/// However slow the finalists are, no one turn decides between them.
const FEWEST_TURNS: usize = 4;

/// Finalists that so many samples cannot part are ties.
const MOST_SAMPLES: usize = 10 * stats::FEWEST_SAMPLES;

/// A finalist may take this many times `max_time`.
const TIME_FACTOR: f64 = 2.0;

/// How many may return to the finals at once.
pub(super) const MOST_READMITTED: usize = 10;

/// Leaves in the running only the leader and those that it has not beaten. They are judged on the finals' samples
/// alone, as only those were taken side by side.
pub(super) fn run(race: &mut RaceState) -> Result<(), Halt> {
    let affordable = TIME_FACTOR * race.rule.max_time_us / (race.best_us * race.batch as f64);
    let most = (affordable as usize).clamp(FEWEST_TURNS, MOST_SAMPLES);
    let turn = (most / FEWEST_TURNS).min(LONGEST_TURN);
    for taken in (turn..=most).step_by(turn) {
        let finalists = race.standings();
        if finalists.len() < 2 {
            break;
        }
        race.take_turns("finals", finalists.iter().map(|&index| Turn { index, samples: turn }).collect())?;
        for index in finalists {
            let entrant = &mut race.entrants[index];
            entrant.finals_us = entrant.times_us[entrant.times_us.len().saturating_sub(taken)..].to_vec();
        }
        let is_last_turn = taken + turn > most;
        if (taken >= stats::FEWEST_SAMPLES || is_last_turn) && is_decided(race) {
            break;
        }
    }
    if let Some(&leader) = race.standings().first() {
        race.best_us = race.entrants[leader].time_us();
    }
    Ok(())
}

/// Drops those whom the leader has beaten, and tells whether none of the rest can be much faster than it.
fn is_decided(race: &mut RaceState) -> bool {
    let Some(&leader) = race.standings().first() else { return true };
    race.rule_out_those_beaten_by(leader);
    let leading = race.entrants[leader].estimate();
    let tolerance = race.options.tolerance();
    let mut others = race.standings().into_iter().filter(|&index| index != leader);
    !others.any(|other| stats::may_overtake(&race.entrants[other].estimate(), &leading, tolerance))
}
