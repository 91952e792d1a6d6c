use crate::calls::{CallsBegun, MOST_RUNS, below_resolution};
use crate::device::{Context, Event};
use crate::error::{Result, require};
use crate::results::{Clock, Time, Warning};
use std::fmt;
use std::ops::Deref;

/// The time of one call in a plain loop. It dereferences to a [`Time`].
#[derive(Clone, Debug, PartialEq)]
pub struct LoopTime {
    time: Time,
    clock: Clock,
    warnings: Vec<Warning>,
}

impl LoopTime {
    #[doc(hidden)]
    pub fn new(time: Time, clock: Clock, warnings: Vec<Warning>) -> Self {
        LoopTime { time, clock, warnings }
    }

    /// [`Clock::Host`] if the calls did their work on the host, and [`Clock::Events`] otherwise.
    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// Reasons to doubt the time, such as `below-resolution`.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

impl Deref for LoopTime {
    type Target = Time;

    fn deref(&self) -> &Time {
        &self.time
    }
}

impl fmt::Display for LoopTime {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.time.fmt(formatter)
    }
}

/// Makes one warm-up call, records a start event, makes `n` calls, records a stop event, waits, and divides by `n`.
///
/// `call` queues its work on the context's stream. Between the events nothing is allocated or waited for.
/// If it queues nothing, its time is read from the host's clock.
pub fn time_loop(ctx: &Context, n: u64, mut call: impl FnMut() -> Result<()>) -> Result<LoopTime> {
    require!(n > 0, "n is 0; time at least one call");
    require!(n <= MOST_RUNS, "n is {n}; the limit is {MOST_RUNS}");
    let start = Event::new(ctx)?;
    let stop = Event::new(ctx)?;
    let (span_us, calls) = ctx.as_current(|| {
        call()?;
        Event::retrying(|| {
            start.record(ctx)?;
            let begun = CallsBegun::now(ctx);
            (0..n).try_for_each(|_| call())?;
            let calls = begun.end(ctx);
            stop.record(ctx)?;
            stop.wait()?;
            Ok(stop.plausible_since(&start)?.map(|span| (span.as_micros(), calls)))
        })
    })?;
    ctx.check_sees_callers_work()?;
    let each = |total_us: f64| Time::from_micros(total_us / n as f64);
    if !calls.left_the_span_empty(span_us, n) {
        let warnings = Vec::from_iter(below_resolution(span_us, "time more calls"));
        return Ok(LoopTime { time: each(span_us), clock: Clock::Events, warnings });
    }
    Ok(LoopTime { time: each(calls.until_done(ctx)?), clock: Clock::Host, warnings: Vec::new() })
}
