//! Kernels that hold a stream: for a known time, or until the host has queued a sample.

use crate::device::{Arg, Buffer, Context, Kernel, LaunchConfig, SharedWords};
use crate::error::{Result, require};
use crate::kernels;
use crate::results::Time;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

/// How long a gate waits beyond the host's expected time. A closure that synchronises costs this twice.
pub(super) const GATE_PATIENCE_US: f64 = 80_000.0;

fn ticks(ctx: &Context, time: Time) -> Arg<'static> {
    // HIP 5.2 does not tell the rate of `wall_clock64()`. It is lower on gfx9 before gfx940.
    let usual_khz = if ctx.info().arch.starts_with("gfx90") { 25_000 } else { 100_000 };
    ((time.as_millis() * f64::from(ctx.info().wall_clock_khz.unwrap_or(usual_khz))).round() as u64).into()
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
    /// The last ticket let through, and the last one that gave up.
    words: SharedWords,
    ticket: u32,
}

/// Opens the gate when it is dropped, so no error or panic leaves the stream held.
pub(super) struct Closed<'a>(&'a AtomicU32, u32);

impl Drop for Closed<'_> {
    fn drop(&mut self) {
        self.0.store(self.1, SeqCst);
    }
}

impl Gate {
    pub fn new(ctx: &Context) -> Result<Self> {
        let gate =
            Gate { kernel: kernels::builtin(ctx, "clock.hip", "gate")?, words: Buffer::shared_words(ctx)?, ticket: 0 };
        gate.words.on_host().iter().for_each(|word| word.store(0, SeqCst));
        Ok(gate)
    }

    /// Holds the stream until the guard is dropped, or for `timeout`.
    pub fn close(&mut self, ctx: &Context, timeout: Time) -> Result<Closed<'_>> {
        self.ticket = self.ticket.wrapping_add(1);
        let closed = Closed(&self.words.on_host()[0], self.ticket);
        self.kernel.launch(
            ctx,
            &one_thread(),
            &[Arg::Buffer(&self.words.buffer), self.ticket.into(), ticks(ctx, timeout)],
        )?;
        Ok(closed)
    }

    /// Whether the last closing ended in its timeout. Ask after waiting for the stream.
    pub fn gave_up(&self) -> bool {
        self.words.on_host()[1].load(SeqCst) == self.ticket
    }
}
