//! Queues one span of runs, with what must come before it, and reads its time.

use super::dispatch_clock::DispatchClock;
use super::draws::Draws;
use super::resources::TimingResources;
use super::workload::{GateBudget, LoadedWorkload, Work};
use crate::device::{Context, Event};
use crate::error::Result;
use crate::results::{Clock, Time};
use crate::timing::calls::{Calls, CallsBegun, micros_since};
use crate::timing::{Breakdown, Samples};
use crate::verify::Checksums;
use std::time::Instant;

/// Launches may be this much slower than the last before the wait for them counts toward a timeout.
const SLOWDOWN: f64 = 3.0;

/// What a run finds in its buffers after a [`LeadIn`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Contents {
    Restored,
    AsLeft,
}

/// What comes before a single timed run. Both sides of the question do the same work, so caches are as warm for each.
pub(super) struct LeadIn {
    pub runs: u64,
    pub leaves: Contents,
    /// It is the last to touch the buffers, whether or not they were restored.
    pub reading: Checksums,
}

/// Serves one request on one workload, and collects its samples.
pub(super) struct BatchTimer<'s, 'a> {
    pub resources: &'s mut TimingResources,
    pub workload: &'s mut LoadedWorkload<'a>,
    pub ctx: Context,
    /// Whether the data caches are flushed before each span.
    flushes: bool,
    /// Whether the instruction cache is emptied before each span.
    invalidates: bool,
    marks: &'s [[Event; 2]],
    pub lead_in: Option<LeadIn>,
    /// Those that were last queued.
    pub latest_calls: Calls,
    draws: Option<&'s mut Draws>,
    pub samples: Samples,
    pub dispatch_clock: Option<DispatchClock>,
    /// Whether the last span began with the gate, which then has a record.
    pub was_gated: bool,
    pub breakdowns: Vec<Breakdown>,
}

impl<'s, 'a> BatchTimer<'s, 'a> {
    pub fn new(resources: &'s mut TimingResources, workload: &'s mut LoadedWorkload<'a>, cold: bool) -> Result<Self> {
        let flushes = resources.arrange_cache(workload, cold)?;
        Ok(BatchTimer { flushes, ..Self::with(resources, workload, cold)? })
    }

    /// For one span, each of whose runs is on inputs of its own.
    pub fn drawing(
        resources: &'s mut TimingResources,
        workload: &'s mut LoadedWorkload<'a>,
        cold: bool,
        draws: &'s mut Draws,
    ) -> Result<Self> {
        if cold {
            resources.prepare_flush()?;
        }
        Ok(BatchTimer { flushes: cold, draws: Some(draws), ..Self::with(resources, workload, cold)? })
    }

    fn with(resources: &'s mut TimingResources, workload: &'s mut LoadedWorkload<'a>, is_cold: bool) -> Result<Self> {
        resources.reserve_events(1)?;
        let invalidates = is_cold && resources.prepare_invalidation()?;
        Ok(BatchTimer {
            ctx: resources.ctx.clone(),
            resources,
            workload,
            flushes: false,
            invalidates,
            dispatch_clock: None,
            was_gated: false,
            breakdowns: Vec::new(),
            marks: &[],
            lead_in: None,
            latest_calls: Calls::default(),
            draws: None,
            samples: Samples::default(),
        })
    }

    /// Records a pair of events around each step too.
    pub fn marking(self, marks: &'s [[Event; 2]]) -> Self {
        BatchTimer { marks, ..self }
    }

    pub fn has_drawn_inputs(&self) -> bool {
        self.draws.is_some()
    }

    /// Whether a refill or a flush must come before every run.
    pub fn prepares_each_run(&self) -> bool {
        self.flushes || self.invalidates || self.workload.resets()
    }

    /// Queues what comes before a span and outside it.
    pub fn prepare(&mut self) -> Result<()> {
        self.fill_buffers()?;
        if self.flushes
            && let Some(flush) = &self.resources.flush
        {
            flush.queue(&self.ctx)?;
        }
        if self.invalidates
            && let Some(invalidation) = &self.resources.invalidation
        {
            invalidation.queue(&self.ctx)?;
        }
        self.queue_lead_in()
    }

    fn fill_buffers(&mut self) -> Result<()> {
        let (Some(draws), Work::Program(prepared)) = (&mut self.draws, &mut self.workload.work) else {
            self.workload.restore(&self.ctx)?;
            return self.workload.reset(&self.ctx);
        };
        // Other inputs may change a variable that the first did not.
        for (_, slot) in prepared.variables() {
            slot.restore(&self.ctx)?;
        }
        draws.renew(&self.ctx, prepared)?;
        self.workload.mark_changed_as_dirty();
        Ok(())
    }

    fn queue_lead_in(&mut self) -> Result<()> {
        let Some(lead_in) = self.lead_in.take() else { return Ok(()) };
        self.queue_without_events(lead_in.runs)?;
        if lead_in.leaves == Contents::Restored {
            self.workload.restore(&self.ctx)?;
        }
        // It is put back because a span may be tried again.
        let lead_in = self.lead_in.insert(lead_in);
        lead_in.reading.queue(&self.ctx)
    }

    pub fn open_span(&mut self) -> Result<()> {
        self.was_gated = false;
        if let Some(clock) = &mut self.dispatch_clock {
            clock.open_span()?;
        }
        Ok(())
    }

    /// Begins or ends a span on the dispatch clock, if that is in use.
    pub fn mark_dispatch_clock(&mut self) -> Result<()> {
        if let Some(clock) = &mut self.dispatch_clock {
            clock.mark()?;
        }
        Ok(())
    }

    pub fn queue_without_events(&mut self, runs: u64) -> Result<()> {
        self.queue(None, runs, None)
    }

    /// Queues `runs` runs between the pair of events that has the index `pair`.
    pub fn queue_between_events(&mut self, pair: usize, runs: u64) -> Result<()> {
        self.queue(Some(pair), runs, None)
    }

    /// With a timeout, the gate holds the stream until all of the span is queued.
    pub fn queue(&mut self, pair: Option<usize>, runs: u64, gate_timeout: Option<Time>) -> Result<()> {
        self.was_gated = gate_timeout.is_some();
        let TimingResources { gate, events, heartbeat, ctx, .. } = &mut *self.resources;
        let closed = match (gate, gate_timeout) {
            (Some(gate), Some(timeout)) => Some(gate.close(ctx, timeout)?),
            _ => None,
        };
        let mut held = GateBudget::new(closed);
        let pair = pair.map(|index| &events[index]);
        if let Some([start, _]) = pair {
            start.record(ctx)?;
        }
        let begun = CallsBegun::now(ctx);
        for _ in 0..runs {
            self.workload.run(ctx, self.marks, &mut held)?;
            heartbeat.tick();
        }
        self.latest_calls = begun.end(ctx);
        self.workload.host_us = self.latest_calls.host_us / runs as f64;
        if let Some([_, stop]) = pair {
            stop.record(ctx)?;
        }
        let Some(draws) = &mut self.draws else { return Ok(()) };
        // Its checksums follow at once, and are no part of the span.
        if let Some(clock) = &mut self.dispatch_clock {
            clock.mark()?;
        }
        draws.end_span(ctx, runs)
    }

    pub fn note_host_time(&mut self) {
        let least_us = self.samples.host_us.unwrap_or(f64::INFINITY);
        self.samples.host_us = Some(self.workload.host_us.min(least_us));
    }

    /// Tells the heartbeat how long the coming wait may take, so that it is not taken for a hang.
    pub fn announce_wait(&self, runs: u64) {
        self.resources.heartbeat.expect(SLOWDOWN * runs as f64 * self.workload.device_us);
    }

    /// Waits for the first pair of events, which is around `runs` runs. `None` if their time is impossible.
    pub fn read_span(&mut self, runs: u64) -> Result<Option<f64>> {
        self.announce_wait(runs);
        let [start, stop] = &self.resources.events[0];
        stop.wait()?;
        let span_us = stop.plausible_since(start)?.map(Time::as_micros);
        if let Some(span_us) = span_us {
            self.samples.device_us += span_us;
            self.workload.device_us = span_us / runs as f64;
        }
        if self.dispatch_clock.is_none() {
            return Ok(span_us);
        }
        // The records give a time even where the events had none.
        let recorded_us = self.replace_with_recorded_times(vec![0.0], runs)?;
        Ok(recorded_us.map(|times_us| times_us[0]))
    }

    /// Times one span with no gate. With `warm_up`, one untimed run comes just before it.
    pub fn ungated_span(&mut self, runs: u64, warm_up: bool) -> Result<f64> {
        let mut needs_warm_up = warm_up;
        let span_us = Event::retrying(|| {
            let began = Instant::now();
            self.prepare()?;
            if needs_warm_up {
                self.queue_without_events(1)?;
                self.prepare()?;
            }
            self.open_span()?;
            self.queue_between_events(0, runs)?;
            self.note_host_time();
            if needs_warm_up {
                needs_warm_up = false;
                // The warm-up tells how long the rest should take.
                let [start, _] = &self.resources.events[0];
                start.wait()?;
                self.workload.device_us = micros_since(began);
            }
            self.read_span(runs)
        })?;
        if warm_up {
            self.samples.device_us += span_us / runs as f64;
        }
        let is_closure_on_events = self.workload.is_closure() && self.dispatch_clock.is_none();
        if is_closure_on_events && self.latest_calls.left_the_span_empty(span_us, runs) {
            self.samples.clock = Clock::Host;
            self.workload.clock = Some(Clock::Host);
            return self.latest_calls.until_done(&self.ctx);
        }
        Ok(span_us)
    }
}
