//! A [`BatchTimer`]'s spans behind the gate, and what it does when the gate times out.

use super::batch_timer::BatchTimer;
use super::gate::{GATE_PATIENCE_US, Gate, queue_behind_gate};
use super::resources::TimingResources;
use super::workload::Gating;
use crate::device::Event;
use crate::error::{Error, Result};
use crate::results::{Clock, Time, Warning, WarningKind};

/// Timeouts in a row, at a batch of one, after which a gate that has worked is dropped.
const GATE_FAILURES: u32 = 3;
const CALLS_BETWEEN_PROBES: u64 = 2;
const WHY_A_GATE_TIMES_OUT: &str = "the call waits for the device, frees memory, launches more kernels than a queue holds, or takes the host over 80 ms; time only the launches";

impl BatchTimer<'_, '_> {
    pub(super) fn make_gate(&mut self) -> Result<()> {
        if let Some(setting) = self.ctx.serialising_setting() {
            let cause = format!("{setting} makes the runtime wait after each launch");
            if self.samples.clock == Clock::Events {
                return Err(Error::Unavailable(format!(
                    "{cause}, so events would time the host; unset it, or use --clock dispatch"
                )));
            }
            self.drop_gate(&format!("{cause}; unset it"));
        } else if self.resources.gate.is_none() {
            self.resources.gate = Some(Gate::new(&self.ctx)?);
        }
        Ok(())
    }

    fn drop_gate(&mut self, why: &str) {
        self.workload.gating = Gating::Dropped;
        let harmed = if self.samples.clock == Clock::Dispatch { "gaps" } else { "figure" };
        let message = format!("the stream was not held, so the host's time is in the {harmed}: {why}");
        self.samples.warnings.push(Warning::new(WarningKind::Ungated, message));
    }

    /// `None` once the gate has been dropped.
    fn gate_timeout(&self, runs: u64) -> Option<Time> {
        let expected_us = match self.workload.gating {
            Gating::Untried => 0.0,
            Gating::Works => 4.0 * runs as f64 * self.workload.host_us,
            Gating::Dropped => return None,
        };
        Some(Time::from_micros(GATE_PATIENCE_US + expected_us))
    }

    /// Times one span, behind the gate for as long as that works. `None` if its time is impossible.
    pub(super) fn gated_span(&mut self, runs: u64) -> Result<Option<f64>> {
        for failures in 1.. {
            let timeout = self.gate_timeout(runs);
            self.prepare()?;
            self.open_span()?;
            self.queue(Some(0), runs, timeout)?;
            let span_us = self.read_span(runs)?;
            let gave_up = timeout.is_some() && self.resources.gate.as_ref().is_some_and(Gate::gave_up);
            if !gave_up {
                self.workload.gating = if timeout.is_some() { Gating::Works } else { Gating::Dropped };
                self.note_host_time();
                return Ok(span_us);
            }
            // The host was blocked behind the gate: on a wait of its own, or on a full queue.
            self.workload.host_us = 0.0;
            let is_probing = self.workload.gating == Gating::Untried && self.workload.is_closure();
            if runs > 1 && !is_probing {
                self.workload.gate_room = self.workload.gate_room.min(runs).div_ceil(2);
            }
            if is_probing && failures == 1 {
                // A function may wait only in its first few calls, to load a kernel or to record a graph.
                self.queue_without_events(CALLS_BETWEEN_PROBES)?;
                self.ctx.synchronize_device()?;
            } else if is_probing || failures >= GATE_FAILURES {
                self.drop_gate(WHY_A_GATE_TIMES_OUT);
            } else if runs > self.workload.gate_room {
                return self.scaled_from_shorter_span(runs);
            }
        }
        unreachable!("the gate is dropped after a few failures")
    }

    /// Times as many runs as fit behind the gate, and scales their time to `runs`.
    fn scaled_from_shorter_span(&mut self, runs: u64) -> Result<Option<f64>> {
        let fewer_runs = self.workload.gate_room;
        let span_us = self.gated_span(fewer_runs)?;
        Ok(span_us.map(|span_us| span_us * runs as f64 / fewer_runs as f64))
    }

    /// One reading of a gated pair of events with nothing between them.
    ///
    /// Unlike [`Sampler::event_cost`](crate::timing::Sampler::event_cost), it leaves out what a span's own bookkeeping
    /// adds, and may be taken in the middle of a request.
    pub(super) fn bare_event_pair_us(&mut self) -> Result<f64> {
        let TimingResources { gate, events, ctx, .. } = &mut *self.resources;
        let pair = &events[0];
        let [start, stop] = pair;
        Event::retrying(|| {
            queue_behind_gate(ctx, gate.as_mut(), pair, || Ok(()))?;
            stop.wait()?;
            Ok(stop.plausible_since(start)?.map(Time::as_micros))
        })
    }
}
