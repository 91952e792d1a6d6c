//! Ranks a race's finalists under a sustained load, in which the best of a burst may be the one that throttles.

use super::samples::State;
use super::state::{RaceState, Ranked};
use crate::error::{Blame, Error, Result};
use crate::results::{Measurement, Status, Warning, WarningKind};
use crate::stats::{self, Estimate};
use crate::text::count;
use crate::timing::policy::sustained;

/// Each costs the whole time of the load.
const FINALISTS: usize = 5;
/// With those whose burst is quicker than the best time under load, as they may not throttle.
const MOST_FINALISTS: usize = 10;
/// One whose burst is slower than the leader's by more than this factor is no finalist.
const WITHIN: f64 = 1.5;

/// An entrant that was measured under load.
pub(super) struct Finalist {
    pub index: usize,
    pub result: Measurement,
}

impl Finalist {
    fn estimate(&self) -> Estimate {
        Estimate { median: self.result.time_us.unwrap_or_default(), interval: self.result.ci95_us }
    }
}

#[derive(Default)]
pub(super) struct Finalists {
    /// The fastest comes first. The ties have the status `Ok`.
    pub ranked: Vec<Finalist>,
    /// How many had no turn, although they may be faster.
    untried: usize,
}

impl Finalists {
    pub fn warning(&self) -> Option<Warning> {
        if self.untried == 0 {
            return None;
        }
        let seen = format!("{} that may be faster had no turn under load", count(self.untried, "candidate"));
        Some(Warning::new(WarningKind::NotMeasured, format!("{seen}; allow more time, or tune the leaders alone")))
    }

    fn best_us(&self) -> f64 {
        self.ranked.iter().filter_map(|finalist| finalist.result.time_us).fold(f64::INFINITY, f64::min)
    }

    fn mark_the_beaten(&mut self, tolerance: f64) {
        let Some(best) = self.ranked.first().map(Finalist::estimate) else { return };
        for finalist in &mut self.ranked {
            if stats::is_beaten(&finalist.estimate(), &best, tolerance) {
                finalist.result.status = Status::Slower;
            }
        }
    }
}

/// `figure` is the burst of `leader`. Those that fail are marked so.
pub(super) fn rank(race: &mut RaceState, leader: usize, figure: &Measurement) -> Result<Finalists> {
    let mut finalists = measure_under_load(race, leader, figure)?;
    finalists.ranked.sort_by(|a, b| a.estimate().median.total_cmp(&b.estimate().median));
    finalists.mark_the_beaten(race.options.tolerance());
    Ok(finalists)
}

fn measure_under_load(race: &mut RaceState, leader: usize, figure: &Measurement) -> Result<Finalists> {
    let reach_us = WITHIN * race.entrants[leader].time_us();
    let mut finalists = Finalists::default();
    let mut has_ended = false;
    for (rank, Ranked { index, time_us: burst_us }) in by_burst(race, leader).into_iter().enumerate() {
        let may_win = burst_us * (1.0 + race.options.tolerance()) < finalists.best_us();
        if !may_win && (rank >= FINALISTS || burst_us > reach_us) {
            break;
        }
        if rank >= MOST_FINALISTS || (!finalists.ranked.is_empty() && (race.is_out_of_time)()) {
            has_ended = true;
        }
        if has_ended {
            finalists.untried += 1;
            continue;
        }
        let entrant = &mut race.entrants[index];
        let burst = if index == leader { figure.clone() } else { entrant.measurement(race.options) };
        match sustained(race.sampler, entrant.candidate, burst, race.options) {
            Ok(result) => finalists.ranked.push(Finalist { index, result }),
            Err(Error::Interrupted) => {
                has_ended = true;
                finalists.untried += 1;
            }
            Err(error) if error.blame() == Blame::Run => return Err(error),
            Err(error) => entrant.state = State::Failed((&error).into()),
        }
    }
    Ok(finalists)
}

/// The leader, and then all others that have not failed. The leader is given no time, so that it always has a turn.
fn by_burst(race: &RaceState, leader: usize) -> Vec<Ranked> {
    let mut ranked = race.ranked(|entrant| if entrant.has_failed() { None } else { Some(entrant.time_us()) });
    ranked.retain(|other| other.index != leader);
    ranked.insert(0, Ranked { index: leader, time_us: 0.0 });
    ranked
}
