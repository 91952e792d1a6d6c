use super::Context;
use super::backend::{self, Handle};
use crate::error::{Error, Result};
use crate::results::Time;

/// How often an impossible event time is read again, or measured again, before it is an error.
pub const ATTEMPTS: usize = 3;

/// A mark in a stream, stamped with the device's time when the stream reaches it.
pub struct Event {
    handle: Handle<backend::Event>,
    ctx: Context,
}

impl Event {
    /// An event for any stream of this device.
    pub fn new(ctx: &Context) -> Result<Self> {
        Ok(Event { handle: ctx.backend().create_event()?, ctx: ctx.clone() })
    }

    /// Queues the event on the context's stream. It does not wait.
    #[inline]
    pub fn record(&self, ctx: &Context) -> Result<()> {
        ctx.backend().record(self.handle_on(ctx)?, &ctx.stream)
    }

    /// Whether the stream has reached the event.
    pub fn is_done(&self) -> Result<bool> {
        self.ctx.backend().is_done(&self.handle)
    }

    /// Waits until it has.
    pub fn wait(&self) -> Result<()> {
        super::waiting::wait(&|| self.ctx.backend().wait_for_event(&self.handle), Some(&|| self.is_done()))
    }

    /// Waits for this event, and gives the time since `start`. A negative time is an error, never clamped.
    pub fn since(&self, start: &Event) -> Result<Time> {
        self.wait()?;
        self.plausible_since(start)?.ok_or_else(Self::implausible)
    }

    /// For events that are done. `None` if the time stays negative or not finite.
    #[doc(hidden)]
    pub fn plausible_since(&self, start: &Event) -> Result<Option<Time>> {
        for _ in 0..ATTEMPTS {
            let micros = self.ctx.backend().elapsed_micros(start.handle_on(&self.ctx)?, &self.handle)?;
            if micros >= 0.0 && micros.is_finite() {
                return Ok(Some(Time::from_micros(micros)));
            }
        }
        Ok(None)
    }

    /// Repeats a measurement whose event times were impossible.
    #[doc(hidden)]
    pub fn retrying<T>(mut measure: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        (0..ATTEMPTS).find_map(|_| measure().transpose()).unwrap_or_else(|| Err(Self::implausible()))
    }

    fn implausible() -> Error {
        Error::Device(
            "the runtime keeps giving an event time that is negative or not finite; try --method host-sync".into(),
        )
    }

    #[inline]
    pub(super) fn handle_on(&self, ctx: &Context) -> Result<&Handle<backend::Event>> {
        ctx.check_owns(self.ctx.identity(), "event").map(|()| &self.handle)
    }
}

impl Context {
    /// Makes later work on this stream wait for `event`. The host does not wait.
    pub fn order_after(&self, event: &Event) -> Result<()> {
        self.backend().order_after(&self.stream, event.handle_on(self)?)
    }
}
