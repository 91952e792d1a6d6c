//! Ranks a race's finalists under a sustained load, in which the best of a burst may be the one that throttles.

use super::samples::State;
use super::state::RaceState;
use crate::error::{Blame, Error, Result};
use crate::results::{Measurement, Status, Warning, WarningKind};
use crate::stats::{self, Estimate};
use crate::text::count;
use crate::timing::policy::sustained;

/// Each costs the whole time of the load.
const MOST_FINALISTS: usize = 5;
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
    let rivals = rivals.into_iter().filter(|&(place, time_us)| place != leader && time_us <= reach_us);
    let places = Vec::from_iter([leader].into_iter().chain(rivals.map(|(place, _)| place)).take(MOST_FINALISTS));
    let (mut ranked, mut untried) = (Vec::new(), places.len());
    for &place in &places {
        let entrant = &mut race.entrants[place];
        if !ranked.is_empty() && (race.is_out_of_time)() {
            break;
        }
        let burst = if place == leader { figure.clone() } else { entrant.measurement(race.options) };
        match sustained(race.sampler, entrant.candidate, burst, race.options) {
            Ok(result) => ranked.push((place, result)),
            Err(Error::Interrupted) => break,
            Err(error) if error.blame() == Blame::Run => return Err(error),
            Err(error) => entrant.state = State::Failed((&error).into()),
        }
        untried -= 1;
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
        let seen = format!("the tuning ended with {} not yet under load", count(untried, "finalist"));
        Warning::new(WarningKind::NotMeasured, format!("{seen}, so the winner may be only a burst's; allow more time"))
    });
    Ok(Finalists { ranked, warning })
}
