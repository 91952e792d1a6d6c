//! Spans that follow each other with no pause: the host keeps several queued while it reads the oldest.

use super::batch_timer::BatchTimer;
use super::dispatch_clock::DispatchClock;
use crate::device::records::refusal;
use crate::device::sensors;
use crate::error::{Error, Result};
use crate::results::{Reading, Time, Warning, WarningKind};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// The work that is kept queued. A host that loses its core for less than this leaves no pause.
const AHEAD_US: f64 = 30_000.0;
const SPANS_AHEAD: [usize; 2] = [3, 256];
/// Until it is known how long the flushes or refills between spans take.
const FIRST_SPANS: usize = 16;
/// The readings of the load before the samples.
const READINGS: f64 = 100.0;
/// A host that needs this share of a run's time to queue it does not stay ahead.
const HOST_SHARE: f64 = 0.9;
/// With less of the device's time than this, the load is not that of the workload.
const LEAST_SHARE: f64 = 0.8;

impl BatchTimer<'_, '_> {
    /// Runs for `lead_in`, and then gives the times of `spans` spans of `runs` runs.
    pub(super) fn sustained(&mut self, lead_in: Duration, spans: u64, runs: u64) -> Result<Vec<f64>> {
        let ahead_for = |turn_us: f64| ((AHEAD_US / turn_us) as usize).clamp(SPANS_AHEAD[0], SPANS_AHEAD[1]);
        // The pair before the oldest is still needed, for the time between them.
        let (mut ahead, pairs) =
            (ahead_for(runs as f64 * self.workload.device_us).min(FIRST_SPANS), SPANS_AHEAD[1] + 1);
        self.resources.reserve_events(pairs)?;
        // A sensor's first reading may load a library.
        sensors::clock_under_load_mhz(self.ctx.info());
        let (began, lead_in_us) = (Instant::now(), Time::from(lead_in).as_micros());
        let (mut are_samples, mut unqueued, mut times) = (VecDeque::new(), spans, Vec::new());
        let (mut elapsed_us, mut unreported, mut reported_at_us) = (0.0, Vec::new(), 0.0);
        let device_before_us = self.samples.device_us;
        for oldest in 0.. {
            self.resources.control.check()?;
            while are_samples.len() < ahead && unqueued > 0 {
                // The host's clock ends a lead-in in which the device has nothing to do.
                let is_sample = elapsed_us >= lead_in_us || began.elapsed() >= 2 * lead_in + Duration::from_secs(10);
                self.queue_in_turn((oldest + are_samples.len()) % pairs, runs, is_sample)?;
                are_samples.push_back(is_sample);
                unqueued -= u64::from(is_sample);
            }
            let Some(is_sample) = are_samples.pop_front() else { break };
            self.expect(runs);
            let [start, stop] = &self.resources.events[oldest % pairs];
            let span_us = stop.since(start)?.as_micros();
            let before = if oldest == 0 { start } else { &self.resources.events[(oldest - 1) % pairs][1] };
            elapsed_us += stop.since(before)?.as_micros();
            (self.samples.device_us, self.workload.device_us) =
                (self.samples.device_us + span_us, span_us / runs as f64);
            // The first span has no flush before it in the time so far.
            ahead = if oldest == 0 { ahead } else { ahead_for(elapsed_us / oldest as f64) };
            times.extend(is_sample.then_some(span_us));
            unreported.push(self.workload.device_us);
            if oldest == 0 || elapsed_us - reported_at_us >= lead_in_us / READINGS || are_samples.is_empty() {
                let time_us = unreported.iter().sum::<f64>() / unreported.len() as f64;
                // After the last span, the clock is that of a device at rest.
                let clock_mhz = are_samples.front().and_then(|_| sensors::clock_under_load_mhz(self.ctx.info()));
                self.samples.history.push(Reading { seconds: elapsed_us / 1e6, time_us, clock_mhz });
                (unreported, reported_at_us) = (Vec::new(), elapsed_us);
            }
            self.dispatch_clock.iter().for_each(DispatchClock::discard_unmarked);
        }
        self.check_was_kept_busy(
            crate::stats::median(&times) / runs as f64,
            (self.samples.device_us - device_before_us) / elapsed_us,
        )?;
        self.on_its_clock(times, runs)?.ok_or_else(|| refusal("the runtime gave a record with an impossible time"))
    }

    fn queue_in_turn(&mut self, pair: usize, runs: u64, is_sample: bool) -> Result<()> {
        let mark =
            |timer: &mut Self| timer.dispatch_clock.iter_mut().filter(|_| is_sample).try_for_each(DispatchClock::mark);
        self.prepare()?;
        mark(self)?;
        self.queue(Some(pair), runs, None)?;
        self.note_host_time();
        mark(self)
    }

    /// `fraction` is the part of the whole time that lay within spans.
    fn check_was_kept_busy(&mut self, run_us: f64, fraction: f64) -> Result<()> {
        let slow_host = self.samples.host_us.filter(|&host_us| host_us >= HOST_SHARE * run_us);
        let message = match slow_host.map(Time::from_micros) {
            Some(host) => format!(
                "the host takes {host} to queue a run, so the device waited for it and had no sustained load; give a run more work, and leave out any wait for the device"
            ),
            None if fraction < LEAST_SHARE => format!(
                "the workload had only {:.0}% of the device's time, and flushes, refills or waits for the host the rest; give a run more work, or leave out cold and :reset",
                100.0 * fraction
            ),
            None => return Ok(()),
        };
        // With no gate, the events have timed the host.
        if slow_host.is_some() && self.dispatch_clock.is_none() {
            return Err(Error::Device(message));
        }
        self.samples.warnings.push(Warning::new(WarningKind::WentIdle, message));
        Ok(())
    }
}
