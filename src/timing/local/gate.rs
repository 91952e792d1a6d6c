//! Kernels that hold a stream: for a known time, or until the host has queued a sample.

use crate::device::{Arg, Buffer, Context, Event, Kernel, LaunchConfig, SharedWords};
use crate::error::{Result, require};
use crate::kernels;
use crate::results::Time;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

/// How long a gate waits beyond the host's expected time. A closure that synchronises costs this twice.
pub(super) const GATE_PATIENCE_US: f64 = 80_000.0;

/// The indices of a gate's words: the last ticket that was let through, and the last one that gave up.
const LET_THROUGH: usize = 0;
const GAVE_UP: usize = 1;

fn ticks(ctx: &Context, time: Time) -> Arg<'static> {
    // HIP 5.2 does not tell the rate of `wall_clock64()`. It is lower on gfx9 before gfx940.
    let usual_khz = if ctx.info().arch.starts_with("gfx90") { 25_000 } else { 100_000 };
    let khz = ctx.info().wall_clock_khz.unwrap_or(usual_khz);
    ((time.as_millis() * f64::from(khz)).round() as u64).into()
}

fn one_thread() -> LaunchConfig {
    LaunchConfig::blocks([1], [1])
}

/// Queues a kernel that takes `duration` by the device's own clock: a known quantity to try a timer on.
pub fn spin(ctx: &Context, duration: Time) -> Result<()> {
    require!((0.0..=3600.0).contains(&duration.as_secs()), "a spin lasts from 0 to an hour, not {duration}");
    kernels::builtin(ctx, "clock.hip", "spin")?.launch(ctx, &one_thread(), &[ticks(ctx, duration)])
}

pub(super) struct Gate {
    kernel: Kernel,
    words: SharedWords,
    ticket: u32,
}

/// Opens the gate when it is dropped, so no error or panic leaves the stream held.
pub(super) struct ClosedGate<'a> {
    let_through: &'a AtomicU32,
    ticket: u32,
}

impl Drop for ClosedGate<'_> {
    fn drop(&mut self) {
        self.let_through.store(self.ticket, SeqCst);
    }
}

impl Gate {
    pub fn new(ctx: &Context) -> Result<Self> {
        let gate =
            Gate { kernel: kernels::builtin(ctx, "clock.hip", "gate")?, words: Buffer::shared_words(ctx)?, ticket: 0 };
        for word in gate.words.on_host() {
            word.store(0, SeqCst);
        }
        Ok(gate)
    }

    /// Holds the stream until the guard is dropped, or for `timeout`.
    pub fn close(&mut self, ctx: &Context, timeout: Time) -> Result<ClosedGate<'_>> {
        self.ticket = self.ticket.wrapping_add(1);
        let closed = ClosedGate { let_through: &self.words.on_host()[LET_THROUGH], ticket: self.ticket };
        self.kernel.launch(
            ctx,
            &one_thread(),
            &[Arg::Buffer(&self.words.buffer), self.ticket.into(), ticks(ctx, timeout)],
        )?;
        Ok(closed)
    }

    /// Whether the last closing ended in its timeout. Ask after waiting for the stream.
    pub fn gave_up(&self) -> bool {
        self.words.on_host()[GAVE_UP].load(SeqCst) == self.ticket
    }
}

/// Queues `work` between a pair of events. If there is a gate, it holds the stream until all of that is queued.
pub(super) fn queue_behind_gate(
    ctx: &Context,
    gate: Option<&mut Gate>,
    events: &[Event; 2],
    work: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let [start, stop] = events;
    let _closed = match gate {
        Some(gate) => Some(gate.close(ctx, Time::from_micros(GATE_PATIENCE_US))?),
        None => None,
    };
    start.record(ctx)?;
    work()?;
    stop.record(ctx)
}
