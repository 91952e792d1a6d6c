//! Spans that follow each other with no pause: the host keeps several queued while it reads the oldest.

use super::batch_timer::BatchTimer;
use crate::device::records::refusal;
use crate::device::sensors;
use crate::error::{Error, Result};
use crate::results::{Reading, Time, Warning, WarningKind};
use crate::stats::median;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// The work that is kept queued. A host that loses its core for less than this leaves no pause.
const AHEAD_US: f64 = 30_000.0;
const FEWEST_SPANS_AHEAD: usize = 3;
const MOST_SPANS_AHEAD: usize = 256;
/// Spans take these in turn. The pair before the oldest is still needed, for the time between them.
const EVENT_PAIRS: usize = MOST_SPANS_AHEAD + 1;
/// Until it is known how long the flushes or refills between spans take.
const FIRST_SPANS: usize = 16;
/// The readings of the load before the samples.
const READINGS: f64 = 100.0;
/// A host that needs this fraction of a run's time to queue it does not stay ahead.
const HOST_FRACTION: f64 = 0.9;
/// With less of the device's time than this, the load is not that of the workload.
const LEAST_FRACTION: f64 = 0.8;

#[derive(Clone, Copy, PartialEq)]
enum SpanKind {
    LeadIn,
    Sample,
}

/// How far a sustained load has come.
struct SustainedLoad {
    lead_in: Duration,
    /// The runs in each span.
    runs: u64,
    began: Instant,
    /// The device's time from the first span's start to the stop of the last one that was read.
    elapsed_us: f64,
    /// The spans that have not been read, the oldest first.
    queued: VecDeque<SpanKind>,
    /// The index of the oldest among all spans.
    oldest: usize,
    /// How many spans to keep queued.
    spans_ahead: usize,
    unqueued_samples: u64,
    /// The time of a run in each span since the last reading.
    unreported_us: Vec<f64>,
    reported_at_us: f64,
}

/// `turn_us` is the time from one span to the next.
fn spans_ahead_for(turn_us: f64) -> usize {
    ((AHEAD_US / turn_us) as usize).clamp(FEWEST_SPANS_AHEAD, MOST_SPANS_AHEAD)
}

impl SustainedLoad {
    /// `run_us` is the time that a run is expected to take.
    fn begin(lead_in: Duration, samples: u64, runs: u64, run_us: f64) -> Self {
        SustainedLoad {
            lead_in,
            runs,
            began: Instant::now(),
            elapsed_us: 0.0,
            queued: VecDeque::new(),
            oldest: 0,
            spans_ahead: spans_ahead_for(runs as f64 * run_us).min(FIRST_SPANS),
            unqueued_samples: samples,
            unreported_us: Vec::new(),
            reported_at_us: 0.0,
        }
    }

    fn lead_in_us(&self) -> f64 {
        Time::from(self.lead_in).as_micros()
    }

    fn is_past_lead_in(&self) -> bool {
        // The host's clock ends a lead-in in which the device has nothing to do.
        self.elapsed_us >= self.lead_in_us() || self.began.elapsed() >= 2 * self.lead_in + Duration::from_secs(10)
    }

    fn is_reading_due(&self) -> bool {
        let since_last_us = self.elapsed_us - self.reported_at_us;
        self.oldest == 0 || since_last_us >= self.lead_in_us() / READINGS || self.queued.is_empty()
    }
}

impl BatchTimer<'_, '_> {
    /// Runs for `lead_in`, and then gives the times of `spans` spans of `runs` runs.
    pub(super) fn sustained_spans(&mut self, lead_in: Duration, spans: u64, runs: u64) -> Result<Vec<f64>> {
        self.resources.reserve_events(EVENT_PAIRS)?;
        // A sensor's first reading may load a library.
        sensors::clock_under_load_mhz(self.ctx.info());
        let mut load = SustainedLoad::begin(lead_in, spans, runs, self.workload.device_us);
        let mut spans_us = Vec::new();
        let device_before_us = self.samples.device_us;
        loop {
            self.resources.control.check()?;
            self.queue_ahead(&mut load)?;
            let Some(kind) = load.queued.pop_front() else { break };
            let span_us = self.read_oldest(&mut load)?;
            if kind == SpanKind::Sample {
                spans_us.push(span_us);
            }
            load.unreported_us.push(self.workload.device_us);
            if load.is_reading_due() {
                self.add_reading(&mut load);
            }
            if let Some(clock) = &self.dispatch_clock {
                clock.discard_unmarked();
            }
            load.oldest += 1;
        }
        let run_us = median(&spans_us) / runs as f64;
        let busy_fraction = (self.samples.device_us - device_before_us) / load.elapsed_us;
        self.check_was_kept_busy(run_us, busy_fraction)?;
        let spans_us = self.replace_with_recorded_times(spans_us, runs)?;
        spans_us.ok_or_else(|| refusal("the runtime gave a record with an impossible time"))
    }

    fn queue_ahead(&mut self, load: &mut SustainedLoad) -> Result<()> {
        while load.queued.len() < load.spans_ahead && load.unqueued_samples > 0 {
            let kind = if load.is_past_lead_in() { SpanKind::Sample } else { SpanKind::LeadIn };
            let pair = (load.oldest + load.queued.len()) % EVENT_PAIRS;
            self.queue_in_turn(pair, load.runs, kind)?;
            load.queued.push_back(kind);
            if kind == SpanKind::Sample {
                load.unqueued_samples -= 1;
            }
        }
        Ok(())
    }

    /// Only a sample gets marks, so that the lead-in's records can be discarded.
    fn queue_in_turn(&mut self, pair: usize, runs: u64, kind: SpanKind) -> Result<()> {
        self.prepare()?;
        if kind == SpanKind::Sample {
            self.mark_dispatch_clock()?;
        }
        self.queue_between_events(pair, runs)?;
        self.note_host_time();
        if kind == SpanKind::Sample {
            self.mark_dispatch_clock()?;
        }
        Ok(())
    }

    /// Waits for the oldest span, and gives its time.
    fn read_oldest(&mut self, load: &mut SustainedLoad) -> Result<f64> {
        self.announce_wait(load.runs);
        let events = &self.resources.events;
        let [start, stop] = &events[load.oldest % EVENT_PAIRS];
        let span_us = stop.since(start)?.as_micros();
        if load.oldest == 0 {
            load.elapsed_us += stop.since(start)?.as_micros();
        } else {
            let [_, previous_stop] = &events[(load.oldest - 1) % EVENT_PAIRS];
            load.elapsed_us += stop.since(previous_stop)?.as_micros();
            // The first span has no flush before it in the time so far, so it is not counted as a turn.
            load.spans_ahead = spans_ahead_for(load.elapsed_us / load.oldest as f64);
        }
        self.samples.device_us += span_us;
        self.workload.device_us = span_us / load.runs as f64;
        Ok(span_us)
    }

    fn add_reading(&mut self, load: &mut SustainedLoad) {
        let time_us = load.unreported_us.iter().sum::<f64>() / load.unreported_us.len() as f64;
        // After the last span, the clock is that of a device at rest.
        let clock_mhz = if load.queued.is_empty() { None } else { sensors::clock_under_load_mhz(self.ctx.info()) };
        self.samples.history.push(Reading { seconds: load.elapsed_us / 1e6, time_us, clock_mhz });
        load.unreported_us.clear();
        load.reported_at_us = load.elapsed_us;
    }

    /// `busy_fraction` is the part of the whole time that lay within spans.
    fn check_was_kept_busy(&mut self, run_us: f64, busy_fraction: f64) -> Result<()> {
        if let Some(host_us) = self.samples.host_us
            && host_us >= HOST_FRACTION * run_us
        {
            let host = Time::from_micros(host_us);
            let message = format!(
                "the host takes {host} to queue a run, so the device waited for it and had no sustained load; give a run more work, and leave out any wait for the device"
            );
            // With no gate, the events have timed the host.
            if self.dispatch_clock.is_none() {
                return Err(Error::Device(message));
            }
            self.samples.warnings.push(Warning::new(WarningKind::WentIdle, message));
        } else if busy_fraction < LEAST_FRACTION {
            let message = format!(
                "the workload had only {:.0}% of the device's time, and flushes, refills or waits for the host the rest; give a run more work, or leave out cold and :reset",
                100.0 * busy_fraction
            );
            self.samples.warnings.push(Warning::new(WarningKind::WentIdle, message));
        }
        Ok(())
    }
}
