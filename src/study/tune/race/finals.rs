//! The finals: the last few take short turns until the leader is clear, or more samples would not be worth their time.

use super::track::{Halt, Track};
use crate::stats;

/// The samples in one turn: few, so that all see the same drift, yet more than the one that refills the caches.
const TURN: usize = 4;

/// Finalists that so many samples cannot part are ties.
const MOST_SAMPLES: usize = 10 * stats::FEWEST_SAMPLES;

/// A finalist may take this many times `max_time`.
const TIME_FACTOR: f64 = 2.0;

/// Leaves in the running only the leader and those that it has not beaten. They are judged on the finals' samples
/// alone, as only those were taken side by side.
pub(super) fn run(track: &mut Track) -> Result<(), Halt> {
    let affordable = TIME_FACTOR * track.rule.max_time_us / (track.best_us * track.batch as f64);
    let most = (affordable as usize).clamp(TURN, MOST_SAMPLES);
    let starts: Vec<_> = track.standings().into_iter().map(|lane| (lane, track.lanes[lane].times_us.len())).collect();
    for taken in (TURN..=most).step_by(TURN) {
        let finalists = track.standings();
        if finalists.len() < 2 {
            break;
        }
        track.round("finals", finalists.into_iter().map(|lane| (lane, TURN)).collect())?;
        for &(lane, start) in &starts {
            track.lanes[lane].finals_from = Some(start);
        }
        if (taken >= stats::FEWEST_SAMPLES || taken + TURN > most) && judge(track) {
            break;
        }
    }
    Ok(())
}

/// Drops those whom the leader has beaten, and tells whether none of the rest can be much faster than it.
fn judge(track: &mut Track) -> bool {
    let Some(&leader) = track.standings().first() else { return true };
    track.rule_out_those_beaten_by(leader);
    let (leading, tolerance) = (track.lanes[leader].estimate(), track.options.tolerance());
    track.best_us = leading.median;
    let mut rivals = track.standings().into_iter().filter(|&lane| lane != leader);
    !rivals.any(|rival| stats::may_overtake(&track.lanes[rival].estimate(), &leading, tolerance))
}
