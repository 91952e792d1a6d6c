//! Ranks a race's finalists under a sustained load, in which the best of a burst may be the one that throttles.

use super::samples::State;
use super::state::RaceState;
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

/// Those that were measured under load, by their places and the fastest first. The ties have the status `Ok`.
pub(super) struct Finalists {
    pub ranked: Vec<(usize, Measurement)>,
    pub warning: Option<Warning>,
}

/// `figure` is the burst of `leader`. Those that fail are marked so.
pub(super) fn rank(race: &mut RaceState, leader: usize, figure: &Measurement) -> Result<Finalists> {
    let reach_us = WITHIN * race.entrants[leader].time_us();
    let rivals = race.ranked(|entrant| (!entrant.has_failed()).then(|| entrant.time_us()));
    let rivals = rivals.into_iter().filter(|&(place, _)| place != leader);
    let (mut ranked, mut untried, mut has_ended) = (Vec::<(usize, Measurement)>::new(), 0, false);
    for (rank, (place, burst_us)) in [(leader, 0.0)].into_iter().chain(rivals).enumerate() {
        let best_us = ranked.iter().filter_map(|(_, result)| result.time_us).fold(f64::INFINITY, f64::min);
        let may_win = burst_us * (1.0 + race.options.tolerance()) < best_us;
        if !may_win && (rank >= FINALISTS || burst_us > reach_us) {
            break;
        }
        has_ended |= rank >= MOST_FINALISTS || (!ranked.is_empty() && (race.is_out_of_time)());
        if has_ended {
            untried += 1;
            continue;
        }
        let entrant = &mut race.entrants[place];
        let burst = if place == leader { figure.clone() } else { entrant.measurement(race.options) };
        match sustained(race.sampler, entrant.candidate, burst, race.options) {
            Ok(result) => ranked.push((place, result)),
            Err(Error::Interrupted) => (has_ended, untried) = (true, 1),
            Err(error) if error.blame() == Blame::Run => return Err(error),
            Err(error) => entrant.state = State::Failed((&error).into()),
        }
    }
    let estimate =
        |result: &Measurement| Estimate { median: result.time_us.unwrap_or_default(), interval: result.ci95_us };
    ranked.sort_by(|a, b| estimate(&a.1).median.total_cmp(&estimate(&b.1).median));
    if let Some(best) = ranked.first().map(|(_, best)| estimate(best)) {
        let is_beaten = |result: &Measurement| stats::is_beaten(&estimate(result), &best, race.options.tolerance());
        ranked
            .iter_mut()
            .filter(|(_, result)| is_beaten(result))
            .for_each(|(_, result)| result.status = Status::Slower);
    }
    let warning = (untried > 0).then(|| {
        let seen = format!("{} that may be faster had no turn under load", count(untried, "candidate"));
        Warning::new(WarningKind::NotMeasured, format!("{seen}; allow more time, or tune the leaders alone"))
    });
    Ok(Finalists { ranked, warning })
}
