//! What the host can tell of some calls of a function, from before and after them.

use crate::device::{Context, Queued};
use crate::error::Result;
use crate::results::{Time, Warning, WarningKind};
use std::time::Instant;

/// No GPU gets through launches quicker than this, so calls that take a stream less have queued nothing on it.
pub const QUICKEST_LAUNCH_US: f64 = 0.5;

/// A pair of events costs a GPU a few microseconds, so a shorter span shows little else.
const SHORTEST_SPAN_US: f64 = 10.0;
/// A plain loop keeps nothing for each run, so this only stops a negative count that C made unsigned.
pub const MOST_RUNS: u64 = 1_000_000_000_000_000_000;

pub fn below_resolution(span_us: f64, cure: &str) -> Option<Warning> {
    let seen = Time::from_micros(span_us);
    let message = || format!("the events were only {seen} apart, which is close to their own cost; {cure}");
    (span_us < SHORTEST_SPAN_US).then(|| Warning::new(WarningKind::BelowResolution, message()))
}

pub fn micros_since(start: Instant) -> f64 {
    Time::from(start.elapsed()).as_micros()
}

pub struct CallsBegun {
    queued: Option<Queued>,
    at: Instant,
}

#[derive(Clone, Copy, Default)]
pub struct Calls {
    began: Option<Instant>,
    pub host_us: f64,
    /// What they queued, where the back end counts that.
    queued: Option<Queued>,
}

impl CallsBegun {
    #[inline]
    pub fn now(ctx: &Context) -> Self {
        CallsBegun { queued: ctx.queued(), at: Instant::now() }
    }

    #[inline]
    pub fn end(&self, ctx: &Context) -> Calls {
        let host_us = micros_since(self.at);
        let since = |(before, after): (Queued, Queued)| Queued {
            on_stream: after.on_stream - before.on_stream,
            by_this_thread: after.by_this_thread - before.by_this_thread,
        };
        Calls { began: Some(self.at), host_us, queued: self.queued.zip(ctx.queued()).map(since) }
    }
}

impl Calls {
    /// `None` where that is not counted.
    pub fn used_the_stream(&self) -> Option<bool> {
        self.queued.map(|queued| queued.on_stream > 0)
    }

    pub fn may_have_used_other_streams(&self) -> bool {
        self.queued.is_none_or(|queued| queued.by_this_thread > queued.on_stream)
    }

    fn may_have_used_the_device(&self) -> bool {
        self.used_the_stream() != Some(false) || self.may_have_used_other_streams()
    }

    /// The host's time for them, and for any work that they left on the device.
    pub fn until_done(&self, ctx: &Context) -> Result<f64> {
        if !self.may_have_used_the_device() {
            return Ok(self.host_us);
        }
        ctx.synchronize_device()?;
        Ok(self.began.map_or(0.0, micros_since))
    }

    /// Whether a pair of events, which read `span_us` around `count` calls, was around nothing.
    pub fn left_the_span_empty(&self, span_us: f64, count: u64) -> bool {
        match self.used_the_stream() {
            Some(used) => !used,
            None => span_us < QUICKEST_LAUNCH_US * count as f64 && span_us < self.host_us,
        }
    }
}
