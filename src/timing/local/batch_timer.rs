//! How each method takes its samples on a device.

use super::dispatch_clock::DispatchClock;
use super::draws::Draws;
use super::gate::{GATE_PATIENCE_US, Gate, spin};
use super::resources::TimingResources;
use super::workload::{GateBudget, Gating, LoadedWorkload, Repeats, Work};
use crate::device::{Context, Event};
use crate::error::{Error, Result, input, require};
use crate::results::{Clock, Method, Time, Warning, WarningKind};
use crate::timing::calls::{Calls, CallsBegun, micros_since};
use crate::timing::options::MOST_GRAPH_LAUNCHES;
use crate::timing::{Breakdown, Request, Samples};
use crate::verify::Checksums;
use std::time::Instant;

/// Timeouts in a row, at a batch of one, after which a gate that has worked is dropped.
const GATE_FAILURES: u32 = 3;
const CALLS_BETWEEN_PROBES: u64 = 2;
/// Launches may be this much slower than the last before the wait for them counts toward a timeout.
const SLOWDOWN: f64 = 3.0;
/// The event pairs that are in flight at once.
const LONGEST_LIST: u64 = 4096;
const LONGEST_DELAY_US: f64 = 100_000.0;

/// What comes before a single timed run. Both sides of the question do the same work, so caches are as warm for each.
pub(super) struct LeadIn {
    pub runs: u64,
    pub then_restores: bool,
    /// It is the last to touch the buffers, whether or not they were restored.
    pub reading: Checksums,
}

pub(super) struct BatchTimer<'s, 'a> {
    pub resources: &'s mut TimingResources,
    pub workload: &'s mut LoadedWorkload<'a>,
    pub ctx: Context,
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

    pub fn take(mut self, request: &Request) -> Result<Samples> {
        let Request { method, count, batch, warm_up, clock, sustain, .. } = *request;
        self.samples.clock = clock;
        self.set_up(method, count.saturating_mul(batch))?;
        let (heartbeat, runs_before) = (self.resources.heartbeat.clone(), self.workload.runs);
        let _running = heartbeat.running();
        // The plain loop makes no runs but its own, and drawn runs each have buffers of their own.
        let may_probe = !warm_up && self.draws.is_none();
        // A refill or a flush before each run has to stay outside the span, so a batch becomes spans of one run.
        let apart =
            self.flushes || self.invalidates || self.workload.resets() || (may_probe && !self.repeats_alike(batch)?);
        let (spans, runs) = if apart { (count.saturating_mul(batch), 1) } else { (count, batch) };

        if sustain.is_some() || method == Method::Graph {
            self.require_work_on_the_stream(if sustain.is_some() { "load to sustain" } else { "graph to replay" })?;
        }
        if clock == Clock::Dispatch {
            self.start_dispatch_clock(if sustain.is_some() { spans.saturating_mul(runs) } else { runs })?;
        }
        let mut times = self.spans(request, spans, runs)?;
        let last_span_us = times.last().copied().unwrap_or_default();
        // A first call may compile or load, and so is unlike the rest.
        if self.reads_events(request)
            && may_probe
            && runs_before > 0
            && self.needs_the_hosts_clock(last_span_us, runs)?
        {
            self.samples.warnings.clear();
            times = self.spans(request, spans, runs)?;
        }
        self.samples.times_us =
            times.chunks((spans / count) as usize).map(|spans| spans.iter().sum::<f64>() / batch as f64).collect();
        self.samples.launches += self.workload.runs - runs_before;
        self.samples.largest_batch = Some(match self.workload.repeats {
            Repeats::AlikeUpTo(_) if !apart && self.samples.clock == Clock::Host => u64::MAX,
            Repeats::AlikeUpTo(_) if !apart => self.workload.gate_room,
            _ => 1,
        });
        self.samples.breakdown = Breakdown::typical(self.breakdowns).map(Box::new);
        Ok(self.samples)
    }

    fn reads_events(&self, request: &Request) -> bool {
        request.clock == Clock::Events && !matches!(request.method, Method::HostSync | Method::HostNosync)
    }

    fn spans(&mut self, request: &Request, spans: u64, runs: u64) -> Result<Vec<f64>> {
        let Request { method, warm_up, clock, sustain, .. } = *request;
        let needs_host = self.workload.clock == Some(Clock::Host) && self.reads_events(request) && !warm_up;
        if needs_host || clock == Clock::Host {
            return self.by_the_hosts_clock(spans, runs);
        }
        match method {
            _ if sustain.is_some() => self.sustained(sustain.unwrap_or_default(), spans, runs),
            Method::EventList | Method::HostSync | Method::HostNosync if clock == Clock::Dispatch => {
                Err(input!("the method {method} has no use for the dispatch clock"))
            }
            Method::Auto => (0..spans).map(|_| Event::retrying(|| self.gated(runs))).collect(),
            Method::Loop | Method::Events => (0..spans).map(|span| self.open(runs, warm_up && span == 0)).collect(),
            Method::Graph => self.replayed(spans, runs),
            Method::EventList => self.listed(spans, runs),
            Method::Trace => Err(input!("only `trace` has that method")),
            Method::HostSync | Method::HostNosync => self.by_the_host(spans, runs, method == Method::HostSync),
        }
    }

    /// Everything that may allocate, compile or block.
    fn set_up(&mut self, method: Method, spans: u64) -> Result<()> {
        if method == Method::EventList {
            self.resources.reserve_events(spans.min(LONGEST_LIST) as usize)?;
            spin(&self.ctx, Time::default())?;
        }
        if method == Method::Auto && self.workload.clock != Some(Clock::Host) { self.make_gate() } else { Ok(()) }
    }

    pub fn make_gate(&mut self) -> Result<()> {
        if let Some(setting) = self.ctx.serialising_setting() {
            let cause = format!("{setting} makes the runtime wait after each launch");
            if self.samples.clock == Clock::Events {
                return Err(Error::Unavailable(format!(
                    "{cause}, so events would time the host; unset it, or use --clock dispatch"
                )));
            }
            self.drop_gate(format!("{cause}; unset it"));
        } else if self.resources.gate.is_none() {
            self.resources.gate = Some(Gate::new(&self.ctx)?);
        }
        Ok(())
    }

    fn drop_gate(&mut self, why: String) {
        self.workload.gating = Gating::Dropped;
        let harmed = if self.samples.clock == Clock::Dispatch { "gaps" } else { "figure" };
        self.samples.warnings.push(Warning::new(
            WarningKind::Ungated,
            format!("the stream was not held, so the host's time is in the {harmed}: {why}"),
        ));
    }

    /// Queues what comes before a span and outside it.
    pub fn prepare(&mut self) -> Result<()> {
        match (&mut self.draws, &mut self.workload.work) {
            (Some(draws), Work::Program(prepared)) => {
                // Other inputs may change a variable that the first did not.
                prepared.variables().try_for_each(|(_, slot)| slot.restore(&self.ctx))?;
                draws.renew(&self.ctx, prepared)?;
                self.workload.changed.iter().for_each(|slot| slot.dirty.set(true));
            }
            _ => self.workload.restore(&self.ctx).and_then(|()| self.workload.reset(&self.ctx))?,
        }
        if self.flushes {
            self.resources.flush.iter().try_for_each(|flush| flush.queue(&self.ctx))?;
        }
        if self.invalidates {
            self.resources.invalidation.iter().try_for_each(|launch| launch.queue(&self.ctx))?;
        }
        let Some(lead_in) = self.lead_in.take() else { return Ok(()) };
        self.queue(None, lead_in.runs, None)?;
        if lead_in.then_restores {
            self.workload.restore(&self.ctx)?;
        }
        self.lead_in.insert(lead_in).reading.queue(&self.ctx)
    }

    fn open_span(&mut self) -> Result<()> {
        self.was_gated = false;
        self.dispatch_clock.iter_mut().try_for_each(DispatchClock::open_span)
    }

    /// Queues `runs` runs between a pair of events, or with none.
    pub fn queue(&mut self, pair: Option<usize>, runs: u64, gate_timeout: Option<Time>) -> Result<()> {
        self.was_gated = gate_timeout.is_some();
        let TimingResources { gate, events, heartbeat, ctx, .. } = &mut *self.resources;
        let mut held = GateBudget::new(
            gate.as_mut().zip(gate_timeout).map(|(gate, timeout)| gate.close(ctx, timeout)).transpose()?,
        );
        let pair = pair.map(|pair| &events[pair]);
        pair.map_or(Ok(()), |[start, _]| start.record(ctx))?;
        let begun = CallsBegun::now(ctx);
        for _ in 0..runs {
            self.workload.run(ctx, self.marks, &mut held)?;
            heartbeat.tick();
        }
        self.latest_calls = begun.end(ctx);
        self.workload.host_us = self.latest_calls.host_us / runs as f64;
        pair.map_or(Ok(()), |[_, stop]| stop.record(ctx))?;
        let Some(draws) = &mut self.draws else { return Ok(()) };
        // Its checksums follow at once, and are no part of the span.
        self.dispatch_clock.iter_mut().try_for_each(DispatchClock::mark)?;
        draws.end_span(ctx, runs)
    }

    pub fn note_host_time(&mut self) {
        self.samples.host_us = Some(self.workload.host_us.min(self.samples.host_us.unwrap_or(f64::INFINITY)));
    }

    pub fn expect(&self, runs: u64) {
        self.resources.heartbeat.expect(SLOWDOWN * runs as f64 * self.workload.device_us);
    }

    /// Waits for a pair of events around `runs` runs. `None` if their time is impossible.
    fn read(&mut self, pair: usize, runs: u64) -> Result<Option<f64>> {
        self.expect(runs);
        let [start, stop] = &self.resources.events[pair];
        stop.wait()?;
        let span = stop.plausible_since(start)?.map(Time::as_micros);
        self.samples.device_us += span.unwrap_or(0.0);
        self.workload.device_us = span.map_or(self.workload.device_us, |span| span / runs as f64);
        if self.dispatch_clock.is_none() {
            return Ok(span);
        }
        Ok(self.on_its_clock(vec![0.0], runs)?.map(|spans| spans[0]))
    }

    pub fn open(&mut self, runs: u64, mut warm_up: bool) -> Result<f64> {
        let warmed = warm_up;
        let span = Event::retrying(|| {
            let began = Instant::now();
            self.prepare()?;
            if warm_up {
                self.queue(None, 1, None)?;
                self.prepare()?;
            }
            self.open_span()?;
            self.queue(Some(0), runs, None)?;
            self.note_host_time();
            if std::mem::take(&mut warm_up) {
                // The warm-up tells how long the rest should take.
                self.resources.events[0][0].wait()?;
                self.workload.device_us = micros_since(began);
            }
            self.read(0, runs)
        })?;
        self.samples.device_us += if warmed { span / runs as f64 } else { 0.0 };
        let is_closure_on_events = self.workload.program().is_none() && self.dispatch_clock.is_none();
        if is_closure_on_events && self.latest_calls.left_the_span_empty(span, runs) {
            self.samples.clock = Clock::Host;
            self.workload.clock = Some(Clock::Host);
            return self.latest_calls.until_done(&self.ctx);
        }
        Ok(span)
    }

    /// What a pair of events behind the gate reads with nothing between them.
    pub fn empty_span(&mut self) -> Result<f64> {
        let TimingResources { gate, events, ctx, .. } = &mut *self.resources;
        let [start, stop] = &events[0];
        Event::retrying(|| {
            let closed = gate.as_mut().map(|gate| gate.close(ctx, Time::from_micros(GATE_PATIENCE_US))).transpose()?;
            start.record(ctx)?;
            stop.record(ctx)?;
            drop(closed);
            stop.wait()?;
            Ok(stop.plausible_since(start)?.map(Time::as_micros))
        })
    }

    pub fn gated(&mut self, runs: u64) -> Result<Option<f64>> {
        for failures in 1.. {
            let expected_us =
                if self.workload.gating == Gating::Works { 4.0 * runs as f64 * self.workload.host_us } else { 0.0 };
            let timeout =
                (self.workload.gating != Gating::Dropped).then_some(Time::from_micros(GATE_PATIENCE_US + expected_us));
            self.prepare()?;
            self.open_span()?;
            self.queue(Some(0), runs, timeout)?;
            let span = self.read(0, runs)?;
            if timeout.is_none() || !self.resources.gate.as_ref().is_some_and(Gate::gave_up) {
                self.workload.gating = if timeout.is_some() { Gating::Works } else { Gating::Dropped };
                self.note_host_time();
                return Ok(span);
            }
            // The host was blocked behind the gate: on a wait of its own, or on a full queue.
            self.workload.host_us = 0.0;
            let probing = self.workload.gating == Gating::Untried && self.workload.program().is_none();
            if runs > 1 && !probing {
                self.workload.gate_room = self.workload.gate_room.min(runs).div_ceil(2);
            }
            if probing && failures == 1 {
                // A function may wait only in its first few calls, to load a kernel or to record a graph.
                self.queue(None, CALLS_BETWEEN_PROBES, None)?;
                self.ctx.synchronize_device()?;
            } else if probing || failures >= GATE_FAILURES {
                self.drop_gate(
                    "the call waits for the device, frees memory, launches more kernels than a queue holds, or takes the host over 80 ms; time only the launches"
                        .into(),
                );
            } else if runs > self.workload.gate_room {
                let part = self.workload.gate_room;
                return Ok(self.gated(part)?.map(|span| span * runs as f64 / part as f64));
            }
        }
        unreachable!("the gate is dropped after a few failures")
    }

    fn listed(&mut self, spans: u64, runs: u64) -> Result<Vec<f64>> {
        let mut times = Vec::new();
        while (times.len() as u64) < spans {
            let pairs = (spans - times.len() as u64).min(LONGEST_LIST);
            times.extend(Event::retrying(|| {
                // Two records and any refills cost about as much as a few launches.
                let queueing_us = pairs as f64 * (runs as f64 + 4.0) * self.workload.host_us.clamp(1.0, 1000.0);
                spin(&self.ctx, Time::from_micros(queueing_us.min(LONGEST_DELAY_US)))?;
                for pair in 0..pairs as usize {
                    self.prepare()?;
                    self.queue(Some(pair), runs, None)?;
                    self.note_host_time();
                }
                self.expect(pairs * runs);
                self.resources.events[pairs as usize - 1][1].wait()?;
                let spans = (0..pairs as usize)
                    .map(|pair| self.resources.events[pair][1].plausible_since(&self.resources.events[pair][0]));
                let spans: Option<Vec<_>> = spans.map(|span| Ok(span?.map(Time::as_micros))).collect::<Result<_>>()?;
                self.samples.device_us += spans.iter().flatten().sum::<f64>();
                Ok(spans)
            })?);
        }
        Ok(times)
    }

    fn replayed(&mut self, spans: u64, runs: u64) -> Result<Vec<f64>> {
        let launches = runs.saturating_mul(self.workload.launches_per_run());
        require!(
            launches <= MOST_GRAPH_LAUNCHES,
            "the graph would hold {launches} launches, and the limit is {MOST_GRAPH_LAUNCHES}; lower n"
        );
        let (ctx, runs_before) = (self.ctx.clone(), self.workload.runs);
        let graph = ctx.capture(|| self.queue(None, runs, None));
        self.workload.runs = runs_before;
        let graph = graph?.ok_or_else(|| {
            Error::Device("the call queued nothing on the context's stream, so there is no graph to replay".into())
        })?;
        let mut replay = || {
            self.prepare()?;
            self.open_span()?;
            let [start, stop] = &self.resources.events[0];
            start.record(&ctx).and_then(|()| ctx.replay(&graph)).and_then(|()| stop.record(&ctx))?;
            self.workload.runs += runs;
            self.read(0, runs)
        };
        // The first replay uploads the graph.
        replay()?;
        (0..spans).map(|_| Event::retrying(&mut replay)).collect()
    }

    fn by_the_host(&mut self, spans: u64, runs: u64, waits: bool) -> Result<Vec<f64>> {
        let ctx = self.ctx.clone();
        let wait = |spans: &Self, runs| {
            spans.expect(runs);
            if spans.workload.program().is_some() { ctx.synchronize() } else { ctx.synchronize_device() }
        };
        let mut times = Vec::new();
        for _ in 0..spans {
            self.prepare()?;
            if waits {
                wait(self, 0)?;
            }
            let began = Instant::now();
            self.queue(None, runs, None)?;
            if waits {
                wait(self, runs)?;
            }
            times.push(if waits { micros_since(began) } else { self.workload.host_us * runs as f64 });
            self.note_host_time();
        }
        wait(self, spans * runs)?;
        // No events surround these runs, so their device time is taken from the last that had some.
        self.samples.device_us += (spans * runs) as f64 * self.workload.device_us;
        Ok(times)
    }
}
