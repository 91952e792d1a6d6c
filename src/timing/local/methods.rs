//! How each method takes its samples on a device.

use super::batch_timer::BatchTimer;
use super::gate::spin;
use super::workload::Repeats;
use crate::device::Event;
use crate::error::{Error, Result, input, require};
use crate::results::{Clock, Method, Time};
use crate::timing::calls::micros_since;
use crate::timing::options::MOST_GRAPH_LAUNCHES;
use crate::timing::{Breakdown, Request, Samples};
use std::time::Instant;

/// The event pairs that are in flight at once.
const LONGEST_LIST: u64 = 4096;
const LONGEST_DELAY_US: f64 = 100_000.0;

fn reads_events(request: &Request) -> bool {
    request.clock == Clock::Events && !matches!(request.method, Method::HostSync | Method::HostNosync)
}

impl BatchTimer<'_, '_> {
    pub(super) fn take(mut self, request: &Request) -> Result<Samples> {
        let Request { method, count, batch, warm_up, clock, .. } = *request;
        self.samples.clock = clock;
        self.set_up(method, count.saturating_mul(batch))?;
        let heartbeat = self.resources.heartbeat.clone();
        let runs_before = self.workload.runs;
        let _running = heartbeat.running();

        // The plain loop makes no runs but its own, and drawn runs each have buffers of their own.
        let may_probe = !warm_up && !self.has_drawn_inputs();
        // A refill or a flush before each run has to stay outside the span, so a batch becomes spans of one run.
        let is_timed_apart = self.prepares_each_run() || (may_probe && !self.repeats_alike(batch)?);
        let spans = if is_timed_apart { count.saturating_mul(batch) } else { count };
        let runs = if is_timed_apart { 1 } else { batch };

        self.set_up_clock(request, spans, runs)?;
        let mut spans_us = self.time_spans(request, spans, runs)?;
        let last_span_us = spans_us.last().copied().unwrap_or_default();
        // A first call may compile or load, and so is unlike the rest.
        let may_change_clock = reads_events(request) && may_probe && runs_before > 0;
        if may_change_clock && self.needs_the_hosts_clock(last_span_us, runs)? {
            self.samples.warnings.clear();
            spans_us = self.time_spans(request, spans, runs)?;
        }

        let spans_per_sample = (spans / count) as usize;
        let time_per_run = |sample: &[f64]| sample.iter().sum::<f64>() / batch as f64;
        self.samples.times_us = spans_us.chunks(spans_per_sample).map(time_per_run).collect();
        self.samples.launches += self.workload.runs - runs_before;
        self.samples.largest_batch = Some(if is_timed_apart { 1 } else { self.most_runs_in_a_span() });
        self.samples.breakdown = Breakdown::typical(self.breakdowns).map(Box::new);
        Ok(self.samples)
    }

    /// Everything that may allocate, compile or block.
    fn set_up(&mut self, method: Method, spans: u64) -> Result<()> {
        if method == Method::EventList {
            self.resources.reserve_events(spans.min(LONGEST_LIST) as usize)?;
            spin(&self.ctx, Time::default())?;
        }
        if method == Method::Auto && self.workload.clock != Some(Clock::Host) {
            self.make_gate()?;
        }
        Ok(())
    }

    /// Refuses work that the request's way of timing cannot see, and starts the dispatch clock if it is asked for.
    fn set_up_clock(&mut self, request: &Request, spans: u64, runs: u64) -> Result<()> {
        let is_sustained = request.sustain.is_some();
        if is_sustained {
            self.require_work_on_the_stream("load to sustain")?;
        } else if request.method == Method::Graph {
            self.require_work_on_the_stream("graph to replay")?;
        }
        if request.clock == Clock::Dispatch {
            // A sustained load's records are read only at its end.
            let held_runs = if is_sustained { spans.saturating_mul(runs) } else { runs };
            self.start_dispatch_clock(held_runs)?;
        }
        Ok(())
    }

    fn most_runs_in_a_span(&self) -> u64 {
        match self.workload.repeats {
            Repeats::Unlike => 1,
            Repeats::AlikeUpTo(_) if self.samples.clock == Clock::Host => u64::MAX,
            Repeats::AlikeUpTo(_) => self.workload.gate_room,
        }
    }

    /// Gives the times of `spans` spans of `runs` runs each.
    fn time_spans(&mut self, request: &Request, spans: u64, runs: u64) -> Result<Vec<f64>> {
        let Request { method, warm_up, clock, sustain, .. } = *request;
        let events_miss_the_work = self.workload.clock == Some(Clock::Host) && reads_events(request) && !warm_up;
        if events_miss_the_work || clock == Clock::Host {
            return self.spans_until_device_is_idle(spans, runs);
        }
        if let Some(lead_in) = sustain {
            return self.sustained_spans(lead_in, spans, runs);
        }
        match method {
            Method::EventList | Method::HostSync | Method::HostNosync if clock == Clock::Dispatch => {
                Err(input!("the method {method} has no use for the dispatch clock"))
            }
            Method::Auto => (0..spans).map(|_| Event::retrying(|| self.gated_span(runs))).collect(),
            Method::Loop | Method::Events => {
                (0..spans).map(|span| self.ungated_span(runs, warm_up && span == 0)).collect()
            }
            Method::Graph => self.graph_spans(spans, runs),
            Method::EventList => self.event_list_spans(spans, runs),
            Method::Trace => Err(input!("only `trace` has that method")),
            Method::HostSync => self.host_method_spans(spans, runs, Self::host_sync_span),
            Method::HostNosync => self.host_method_spans(spans, runs, Self::host_nosync_span),
        }
    }

    fn event_list_spans(&mut self, spans: u64, runs: u64) -> Result<Vec<f64>> {
        let mut spans_us = Vec::new();
        while (spans_us.len() as u64) < spans {
            let pairs = (spans - spans_us.len() as u64).min(LONGEST_LIST) as usize;
            let list_us = Event::retrying(|| {
                self.queue_list(pairs, runs)?;
                self.read_list(pairs, runs)
            })?;
            spans_us.extend(list_us);
        }
        Ok(spans_us)
    }

    /// A spin holds the stream for about as long as the host needs to queue the list.
    fn queue_list(&mut self, pairs: usize, runs: u64) -> Result<()> {
        // Two records and any refills cost about as much as a few launches.
        let queueing_us = pairs as f64 * (runs as f64 + 4.0) * self.workload.host_us.clamp(1.0, 1000.0);
        spin(&self.ctx, Time::from_micros(queueing_us.min(LONGEST_DELAY_US)))?;
        for pair in 0..pairs {
            self.prepare()?;
            self.queue_between_events(pair, runs)?;
            self.note_host_time();
        }
        Ok(())
    }

    /// `None` if any pair's time is impossible.
    fn read_list(&mut self, pairs: usize, runs: u64) -> Result<Option<Vec<f64>>> {
        self.announce_wait(pairs as u64 * runs);
        let list = &self.resources.events[..pairs];
        let [_, last_stop] = &list[pairs - 1];
        last_stop.wait()?;
        let mut spans_us = Vec::new();
        for [start, stop] in list {
            let Some(span) = stop.plausible_since(start)? else { return Ok(None) };
            spans_us.push(span.as_micros());
        }
        self.samples.device_us += spans_us.iter().sum::<f64>();
        Ok(Some(spans_us))
    }

    fn graph_spans(&mut self, spans: u64, runs: u64) -> Result<Vec<f64>> {
        let launches = runs.saturating_mul(self.workload.launches_per_run());
        require!(
            launches <= MOST_GRAPH_LAUNCHES,
            "the graph would hold {launches} launches, and the limit is {MOST_GRAPH_LAUNCHES}; lower n"
        );
        let ctx = self.ctx.clone();
        let runs_before = self.workload.runs;
        let graph = ctx.capture(|| self.queue_without_events(runs));
        // Captured runs have not been made.
        self.workload.runs = runs_before;
        let graph = graph?.ok_or_else(|| {
            Error::Device("the call queued nothing on the context's stream, so there is no graph to replay".into())
        })?;
        let mut replay = || {
            self.prepare()?;
            self.open_span()?;
            let [start, stop] = &self.resources.events[0];
            start.record(&ctx)?;
            ctx.replay(&graph)?;
            stop.record(&ctx)?;
            self.workload.runs += runs;
            self.read_span(runs)
        };
        // The first replay uploads the graph.
        replay()?;
        (0..spans).map(|_| Event::retrying(&mut replay)).collect()
    }

    /// For the methods host-sync and host-nosync, which use no events by the caller's choice.
    fn host_method_spans(
        &mut self,
        spans: u64,
        runs: u64,
        time_span: fn(&mut Self, u64) -> Result<f64>,
    ) -> Result<Vec<f64>> {
        let mut spans_us = Vec::new();
        for _ in 0..spans {
            self.prepare()?;
            spans_us.push(time_span(self, runs)?);
            self.note_host_time();
        }
        self.wait_for_runs(spans * runs)?;
        // No events surround these runs, so their device time is taken from the last that had some.
        self.samples.device_us += (spans * runs) as f64 * self.workload.device_us;
        Ok(spans_us)
    }

    fn host_sync_span(&mut self, runs: u64) -> Result<f64> {
        self.wait_for_runs(0)?;
        let began = Instant::now();
        self.queue_without_events(runs)?;
        self.wait_for_runs(runs)?;
        Ok(micros_since(began))
    }

    fn host_nosync_span(&mut self, runs: u64) -> Result<f64> {
        self.queue_without_events(runs)?;
        Ok(self.workload.host_us * runs as f64)
    }

    /// A closure may have queued work on any stream.
    fn wait_for_runs(&self, runs: u64) -> Result<()> {
        self.announce_wait(runs);
        if self.workload.is_closure() { self.ctx.synchronize_device() } else { self.ctx.synchronize() }
    }
}
