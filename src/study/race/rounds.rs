//! Rounds that double each survivor's samples, and drop those that cannot reach the best time.
//!
//! The leaders are probed far ahead of the rest. The fastest of them gives the best time, and together they show by
//! how much early samples mislead on this device.

use super::samples::{CandidateSamples, State};
use super::state::{Halt, RaceState, Ranked, Turn};
use crate::stats::{self, Contender, Cut, LEAST_FIRST_OVERSTATEMENT};

/// The samples of those who finish the rounds.
const LAST_ROUND: usize = 16;

/// A probe's samples: well past any warm-up, and enough for an interval.
const PROBE_SAMPLES: usize = 2 * stats::FEWEST_SAMPLES;

/// What a probe takes however slow the candidate is.
const FEWEST_PROBE_SAMPLES: usize = 4;

/// A probe may take this many times `max_time`: a wrong best time costs more than one imprecise figure.
const PROBE_TIME_FACTOR: f64 = 1.5;

/// The leaders that are probed after each round. One alone may have had an unusually honest start.
const PROBED_LEADERS: usize = 2;

/// An idle clock is at most about this many times slower. Beyond it a first launch was loading, which does not last.
const STEEPEST_RAMP: f64 = 8.0;

/// Leaves only the finalists in the running.
pub(super) fn run(race: &mut RaceState) -> Result<(), Halt> {
    let mut rounds = Rounds { race, probed: Vec::new() };
    // The second launch is a single one, on which the sampler tries its gate.
    rounds.race.batch = 1;
    let mut samples = 2;
    rounds.bring_all_to(samples)?;
    while rounds.cut(samples)? > 1 && samples < LAST_ROUND.min(rounds.probe_samples()) {
        samples *= 2;
        rounds.bring_all_to(samples)?;
    }
    Ok(())
}

struct Rounds<'r, 'a> {
    race: &'r mut RaceState<'a>,
    probed: Vec<usize>,
}

impl Rounds<'_, '_> {
    /// The fastest runs along, so that the best time is that of the present.
    fn bring_all_to(&mut self, samples: usize) -> Result<(), Halt> {
        let running = self.by_early_time(samples).into_iter().map(|ranked| self.turn(ranked.index, samples));
        let fastest = self.fastest().map(|index| Turn { index, samples: samples / 2 });
        self.race.take_turns("racing", running.chain(fastest).collect())
    }

    /// Drops those whose first `samples` rule them out, and tells how many are left.
    fn cut(&mut self, samples: usize) -> Result<usize, Halt> {
        let Some(best_us) = self.probe(samples)? else { return Ok(0) };
        let allowance = self.allowance(samples);
        let ramp = self.ramp();
        let fastest = self.fastest();
        let ranked = self.by_early_time(samples);
        let race = &mut *self.race;
        let runs = samples as f64 * race.batch as f64;
        let contender = |early: &Ranked| Contender { early_us: early.time_us, cost_us: early.time_us * runs };
        let floor_us = race.entrants.iter().map(|entrant| entrant.times_us[0]).sum();
        let cut = Cut { best_us, allowance, ramp, samples, entrants: race.entrants.len(), floor_us };
        let survivors = cut.survivors(&ranked.iter().map(contender).collect::<Vec<_>>());
        for behind in &ranked[survivors..] {
            if Some(behind.index) == fastest {
                continue;
            }
            let entrant = &mut race.entrants[behind.index];
            entrant.state = State::Dropped { early_us: early_time(&entrant.net_us, samples) };
        }
        Ok(race.entrants.iter().filter(|entrant| entrant.is_running()).count())
    }

    /// Probes those whose first `samples` are best, and gives the time to beat. `None` if all have failed.
    fn probe(&mut self, samples: usize) -> Result<Option<f64>, Halt> {
        loop {
            let mut leaders = self.by_early_time(samples);
            leaders.truncate(PROBED_LEADERS);
            let Some(&Ranked { index: leader, time_us: early_us }) = leaders.first() else { return Ok(None) };
            if self.probed.is_empty() {
                let host_us = self.race.entrants[leader].totals.host_us;
                self.race.batch = self.race.rule.size(early_us, 1, host_us, None);
                self.race.best_us = early_us;
            }
            let reach_us = early_us * self.ramp();
            leaders.retain(|early| early.time_us <= reach_us && !self.probed.contains(&early.index));
            self.probed.extend(leaders.iter().map(|early| early.index));
            let turns = leaders.iter().map(|early| self.turn(early.index, self.probe_samples())).collect();
            self.race.take_turns("racing", turns)?;
            if let Some(fastest) = self.fastest() {
                let fastest = &self.race.entrants[fastest];
                self.race.best_us = fastest.time_us();
                // If the device has slowed since that time was taken, the others are held to the latest.
                let latest_count = (samples / 2).max(2);
                let latest = &fastest.times_us[fastest.times_us.len().saturating_sub(latest_count)..];
                return Ok(Some(self.race.best_us.max(stats::early_time(latest))));
            }
        }
    }

    /// Those in the running.
    fn by_early_time(&self, samples: usize) -> Vec<Ranked> {
        self.race.running_by(|entrant| early_time(&entrant.times_us, samples))
    }

    /// Of those that were probed and are in the running.
    fn fastest(&self) -> Option<usize> {
        let entrants = &self.race.entrants;
        let running = self.probed.iter().copied().filter(|&index| entrants[index].is_running());
        running.min_by(|&a, &b| entrants[a].time_us().total_cmp(&entrants[b].time_us()))
    }

    /// By what factor the early time of `samples` samples may be too slow. The probes' own starts show the ramp. As
    /// they were picked for a good start, it takes the later stretches of their samples to show bad luck.
    fn allowance(&self, samples: usize) -> f64 {
        let over_first = |stretches: usize| {
            stats::overstatement(self.probed.iter().flat_map(|&index| {
                let entrant = &self.race.entrants[index];
                let time_us = entrant.time_us();
                let first_stretches = entrant.times_us.chunks_exact(samples).take(stretches);
                first_stretches.map(move |stretch| (stats::early_time(stretch), time_us))
            }))
        };
        over_first(1).max(over_first(usize::MAX))
    }

    /// By what factor launches after the first may still be too slow, by the first launches of those near the best.
    fn ramp(&self) -> f64 {
        let first_and_later = |entrant: &CandidateSamples| (entrant.times_us[0], entrant.time_us());
        let seen = self.race.entrants.iter().map(first_and_later);
        let near = seen.filter(|&(_, later_us)| later_us <= STEEPEST_RAMP * self.race.best_us);
        stats::overstatement(near).clamp(LEAST_FIRST_OVERSTATEMENT, STEEPEST_RAMP)
    }

    fn probe_samples(&self) -> usize {
        let sample_us = self.race.best_us * self.race.batch as f64;
        let affordable = PROBE_TIME_FACTOR * self.race.rule.max_time_us / sample_us;
        (affordable as usize).clamp(FEWEST_PROBE_SAMPLES, PROBE_SAMPLES)
    }

    /// The turn that brings a candidate to `samples`.
    fn turn(&self, index: usize, samples: usize) -> Turn {
        let taken = self.race.entrants[index].times_us.len();
        Turn { index, samples: samples.saturating_sub(taken) }
    }
}

fn early_time(times_us: &[f64], samples: usize) -> f64 {
    stats::early_time(&times_us[..samples.min(times_us.len())])
}
