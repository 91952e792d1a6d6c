//! The heats: rounds that double each survivor's samples, and drop those that cannot reach the pace.
//!
//! A few scouts run far ahead of the field. The fastest sets the pace, and together they show by how much early
//! samples mislead on this device.

use super::track::{Halt, Lane, Track};
use crate::stats::{self, Cut, LEAST_FIRST_OVERSTATEMENT, Runner};

/// The samples of those who finish the heats.
const LAST_HEAT: usize = 16;

/// A scout's samples: well past any warm-up, and enough for an interval.
const SCOUT_SAMPLES: usize = 2 * stats::FEWEST_SAMPLES;

/// What a scout gets however slow it is.
const FEWEST_SCOUT_SAMPLES: usize = 4;

/// A scout may take this many times `max_time`: a wrong pace costs more than one imprecise figure.
const SCOUT_TIME_FACTOR: f64 = 1.5;

/// The leaders that scout after each heat. One alone may have had an unusually honest start.
const SCOUTS: usize = 2;

/// So many candidates beyond the allowance get a second launch all the same, to test it.
const SPOT_CHECKS: usize = 8;

/// Spot checks are made within this factor of the allowance, where they are cheap and a surprise would matter.
const SPOT_CHECK_REACH: f64 = 4.0;

/// An idle clock is at most about this many times slower. Beyond it a first launch was loading, which does not last.
const STEEPEST_RAMP: f64 = 8.0;

/// Leaves only the finalists in the running.
pub(super) fn run(track: &mut Track) -> Result<(), Halt> {
    let mut heats = Heats { track, scouts: Vec::new(), first_allowance: LEAST_FIRST_OVERSTATEMENT };
    heats.second_launches()?;
    let mut samples = 2;
    while heats.cut(samples)? > 1 && samples < LAST_HEAT.min(heats.scout_samples()) {
        samples *= 2;
        heats.run_heat(samples)?;
    }
    Ok(())
}

struct Heats<'t, 'a> {
    track: &'t mut Track<'a>,
    scouts: Vec<usize>,
    /// By what factor a first launch may be too slow.
    first_allowance: f64,
}

impl Heats<'_, '_> {
    /// Gives a second launch to all whose first may have hidden a winner. Each wave of them can show that first
    /// launches mislead more than was thought, and so call for another.
    fn second_launches(&mut self) -> Result<(), Halt> {
        let by_first = self.track.ranked(|lane| lane.times_us[0]);
        let (mut admitted, mut spot_checks) = (0, SPOT_CHECKS);
        let mut limit_us = by_first.first().map_or(0.0, |&(_, first_us)| first_us);
        loop {
            let within = |limit_us: f64| by_first.partition_point(|&(_, first_us)| first_us <= limit_us).max(admitted);
            let end = within(limit_us).max(SCOUTS.min(by_first.len()));
            let mut wave = by_first[admitted..end].to_vec();
            if admitted > 0 {
                let mut beyond = by_first[end..within(SPOT_CHECK_REACH * limit_us).max(end)].to_vec();
                self.track.shuffle(&mut beyond);
                wave.extend(beyond.into_iter().take(std::mem::take(&mut spot_checks)));
            }
            if wave.is_empty() {
                break;
            }
            admitted = end;
            self.track.round("racing", wave.iter().map(|&(lane, _)| self.turn(lane, 2)).collect())?;
            let Some(pace_us) = self.scout(2)? else {
                // All so far have failed, so as many again take their place.
                limit_us = by_first[(2 * admitted).min(by_first.len()) - 1].1;
                continue;
            };
            let relaunched = self.track.lanes.iter().filter(|lane| lane.times_us.len() > 1);
            let seen = relaunched.map(|lane| (lane.times_us[0], lane.time_us()));
            self.first_allowance = self.first_allowance.max(stats::overstatement(seen));
            limit_us = pace_us * self.first_allowance;
        }
        self.track.lanes.iter_mut().filter(|lane| lane.times_us.len() == 1).for_each(Lane::rule_out);
        Ok(())
    }

    /// Brings all in the running to `samples`. The pacer runs along, so that its pace is that of the present.
    fn run_heat(&mut self, samples: usize) -> Result<(), Halt> {
        let running = self.track.ranked(|_| 0.0).into_iter().map(|(lane, _)| self.turn(lane, samples));
        let pacer = self.pacer().map(|lane| (lane, samples / 2));
        self.track.round("racing", running.chain(pacer).collect())
    }

    /// Drops those whose first `samples` rule them out, and tells how many are left.
    fn cut(&mut self, samples: usize) -> Result<usize, Halt> {
        let Some(pace_us) = self.scout(samples)? else { return Ok(0) };
        let (allowance, ramp, pacer) = (self.allowance(samples), self.ramp(), self.pacer());
        let track = &mut *self.track;
        let ranked = track.ranked(|lane| promise(lane, samples));
        let runs = samples as f64 * track.batch as f64;
        let runner = |&(_, promise_us): &(usize, f64)| Runner { promise_us, cost_us: promise_us * runs };
        let floor_us = track.lanes.iter().map(|lane| lane.times_us[0]).sum();
        let cut = Cut { pace_us, allowance, ramp, samples, entrants: track.lanes.len(), floor_us };
        let survivors = cut.survivors(&ranked.iter().map(runner).collect::<Vec<_>>());
        for &(lane, _) in ranked[survivors..].iter().filter(|&&(lane, _)| Some(lane) != pacer) {
            track.lanes[lane].rule_out();
        }
        Ok(track.lanes.iter().filter(|lane| lane.is_running()).count())
    }

    /// Sends ahead those whose first `samples` promise most, and gives the pace. `None` if all who have so many failed.
    fn scout(&mut self, samples: usize) -> Result<Option<f64>, Halt> {
        loop {
            let mut leaders = self.track.ranked(|lane| promise(lane, samples));
            leaders.retain(|&(lane, _)| self.track.lanes[lane].times_us.len() >= samples);
            leaders.truncate(SCOUTS);
            let Some(&(leader, promise_us)) = leaders.first() else { return Ok(None) };
            if self.scouts.is_empty() {
                let host_us = self.track.lanes[leader].totals.host_us;
                self.track.batch = self.track.rule.size(promise_us, 1, host_us, None);
                self.track.best_us = promise_us;
            }
            let reach_us = promise_us * self.ramp();
            leaders.retain(|&(lane, promise_us)| promise_us <= reach_us && !self.scouts.contains(&lane));
            self.scouts.extend(leaders.iter().map(|&(lane, _)| lane));
            let turns = leaders.iter().map(|&(lane, _)| self.turn(lane, self.scout_samples())).collect();
            self.track.round("racing", turns)?;
            if let Some(pacer) = self.pacer() {
                let pacer = &self.track.lanes[pacer];
                self.track.best_us = pacer.time_us();
                // If the device has slowed since the pacer's time was taken, the others are held to its latest.
                let latest = &pacer.times_us[pacer.times_us.len().saturating_sub((samples / 2).max(2))..];
                return Ok(Some(self.track.best_us.max(stats::promise(latest))));
            }
        }
    }

    /// The fastest scout in the running.
    fn pacer(&self) -> Option<usize> {
        let lanes = &self.track.lanes;
        let running = self.scouts.iter().copied().filter(|&lane| lanes[lane].is_running());
        running.min_by(|&a, &b| lanes[a].time_us().total_cmp(&lanes[b].time_us()))
    }

    /// By what factor the promise of `samples` samples may be too slow. The scouts' own starts show the ramp. As they
    /// were picked for a good start, it takes the later stretches of their samples to show bad luck.
    fn allowance(&self, samples: usize) -> f64 {
        let over_first = |stretches: usize| {
            stats::overstatement(self.scouts.iter().flat_map(|&scout| {
                let (times_us, time_us) = (&self.track.lanes[scout].times_us, self.track.lanes[scout].time_us());
                times_us.chunks_exact(samples).take(stretches).map(move |stretch| (stats::promise(stretch), time_us))
            }))
        };
        over_first(1).max(over_first(usize::MAX))
    }

    /// By what factor launches after the first may still be too slow.
    fn ramp(&self) -> f64 {
        self.first_allowance.min(STEEPEST_RAMP)
    }

    fn scout_samples(&self) -> usize {
        let sample_us = self.track.best_us * self.track.batch as f64;
        let affordable = SCOUT_TIME_FACTOR * self.track.rule.max_time_us / sample_us;
        (affordable as usize).clamp(FEWEST_SCOUT_SAMPLES, SCOUT_SAMPLES)
    }

    /// The turn that brings a lane to `samples`.
    fn turn(&self, lane: usize, samples: usize) -> (usize, usize) {
        (lane, samples.saturating_sub(self.track.lanes[lane].times_us.len()))
    }
}

fn promise(lane: &Lane, samples: usize) -> f64 {
    stats::promise(&lane.times_us[..samples.min(lane.times_us.len())])
}
