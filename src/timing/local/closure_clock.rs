//! Finds the clock that sees a closure's work: events do only if that is on their stream.

use super::batch_timer::BatchTimer;
use super::workload::Gating;
use crate::device::Event;
use crate::error::{Error, Result};
use crate::results::Clock;
use crate::timing::calls::{QUICKEST_LAUNCH_US, micros_since};
use std::time::Instant;

/// A wait for an idle device, and the scheduler's jitter, stay well under this.
const IDLE_WAIT_US: f64 = 50.0;
/// One sight of work settles a question, but its absence may be the host's own doing.
const TRIES: usize = 3;
/// An empty pair of events reads less than this on any GPU.
const SURELY_WORK_US: f64 = 50.0;
/// So many launches stand out from the events' jitter.
const PROBE_CALLS: u64 = 16;
/// They must also fit well within the gate's patience.
const PROBE_HOST_US: f64 = 20_000.0;

impl BatchTimer<'_, '_> {
    /// Whether the span just taken, of `calls` calls, has shown that. A closure may also stop queueing later on.
    pub(super) fn needs_the_hosts_clock(&mut self, span_us: f64, calls: u64) -> Result<bool> {
        if !self.workload.is_closure() || self.samples.clock == Clock::Host {
            return Ok(false);
        }
        let clock = match self.workload.clock {
            None => self.clock_that_sees_it()?,
            Some(_) if self.latest_calls.left_the_span_empty(span_us, calls) => Clock::Host,
            Some(clock) => clock,
        };
        self.workload.clock = Some(clock);
        Ok(clock == Clock::Host)
    }

    /// It follows a span of the closure, and calls that again only if the span leaves a doubt.
    fn clock_that_sees_it(&mut self) -> Result<Clock> {
        let is_seen = !self.leaves_work_on_other_streams()? && self.uses_the_stream()?;
        Ok(if is_seen { Clock::Events } else { Clock::Host })
    }

    /// `needed` is what there would be none of otherwise.
    pub(super) fn require_work_on_the_stream(&mut self, needed: &str) -> Result<()> {
        if self.workload.clock.is_none() {
            self.ungated_span(1, false)?;
            self.workload.clock = Some(self.clock_that_sees_it()?);
        }
        if self.workload.clock == Some(Clock::Host) {
            return Err(Error::Device(format!(
                "the call's work is not on the context's stream, so there is no {needed}"
            )));
        }
        Ok(())
    }

    fn uses_the_stream(&mut self) -> Result<bool> {
        if let Some(counted) = self.latest_calls.used_the_stream() {
            return Ok(counted);
        }
        // With no gate the events see the host's time too, so they miss nothing.
        let host_us = if self.was_gated { 0.0 } else { self.workload.host_us };
        if self.workload.gating == Gating::Dropped || self.workload.device_us > SURELY_WORK_US + 2.0 * host_us {
            return Ok(true);
        }
        self.gated_calls_outlast_bare_events()
    }

    /// Compares a few calls behind the gate with a pair of events around nothing.
    fn gated_calls_outlast_bare_events(&mut self) -> Result<bool> {
        match self.make_gate() {
            // A method that needs no gate works with no compiler, and its events follow the host.
            Err(Error::Compile(_) | Error::Unavailable(_)) => return Ok(true),
            made => made?,
        }
        let calls = ((PROBE_HOST_US / self.workload.host_us) as u64).clamp(1, PROBE_CALLS);
        let mut least_us = f64::INFINITY;
        let mut empty_us = f64::INFINITY;
        for _ in 0..TRIES {
            empty_us = empty_us.min(self.bare_event_pair_us()?);
            least_us = least_us.min(Event::retrying(|| self.gated_span(calls))?);
            if self.workload.gating == Gating::Dropped || least_us > empty_us + SURELY_WORK_US {
                return Ok(true);
            }
        }
        Ok(least_us - empty_us >= QUICKEST_LAUNCH_US * calls as f64)
    }

    fn leaves_work_on_other_streams(&mut self) -> Result<bool> {
        if !self.latest_calls.may_have_used_other_streams() || self.time_until_idle_us()? < IDLE_WAIT_US {
            return Ok(false);
        }
        for _ in 0..TRIES {
            // Another thread may be keeping the device busy.
            let is_others_work = self.time_until_idle_us()? >= IDLE_WAIT_US;
            self.queue_without_events(1)?;
            self.samples.device_us += self.workload.device_us;
            self.ctx.synchronize()?;
            if self.time_until_idle_us()? < IDLE_WAIT_US || is_others_work {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn time_until_idle_us(&self) -> Result<f64> {
        let began = Instant::now();
        self.ctx.synchronize_device()?;
        Ok(micros_since(began))
    }

    /// Stands in for events that would miss the work. Each span is on the host's clock, and ends when the device has done
    /// whatever its calls queued, on any stream.
    pub(super) fn spans_until_device_is_idle(&mut self, spans: u64, runs: u64) -> Result<Vec<f64>> {
        self.samples.clock = Clock::Host;
        let mut times = Vec::new();
        for _ in 0..spans {
            self.prepare()?;
            self.ctx.synchronize()?;
            self.queue_without_events(runs)?;
            let span_us = self.latest_calls.until_done(&self.ctx)?;
            self.note_host_time();
            self.samples.device_us += span_us;
            times.push(span_us);
        }
        Ok(times)
    }
}
