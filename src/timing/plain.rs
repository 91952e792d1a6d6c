use super::calls::CallsBegun;
use super::options::MOST_RUNS;
use crate::device::{Context, Event};
use crate::error::{Result, require};
use crate::results::keywords::warnings_in_keywords;
use crate::results::{Clock, Time, Warning, WarningKind};
use std::fmt;
use std::ops::Deref;

/// A pair of events costs a GPU a few microseconds, so a shorter span shows little else.
const SHORTEST_SPAN_US: f64 = 10.0;

/// The time of one call in a plain loop. It dereferences to a [`Time`].
#[derive(Clone, Debug, PartialEq)]
pub struct LoopTime {
    pub(crate) time: Time,
    pub(crate) clock: Clock,
    pub(crate) warnings: Vec<Warning>,
}

impl LoopTime {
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

pub(super) fn below_resolution(span_us: f64) -> Option<Warning> {
    let seen = Time::from_micros(span_us);
    let message = || {
        format!(
            "the events were only {seen} apart, which is close to their own cost; time more runs, or use the method auto or --clock dispatch"
        )
    };
    (span_us < SHORTEST_SPAN_US).then(|| Warning::new(WarningKind::BelowResolution, message()))
}

/// Makes one warm-up call, records a start event, makes `n` calls, records a stop event, waits, and divides by `n`.
///
/// `call` queues its work on the context's stream. Between the events nothing is allocated or waited for.
/// If it queues nothing, its time is read from the host's clock.
///
/// ```
/// use hiptime::{Context, Device, Time, spin, time_loop};
/// let ctx = Context::open(Device::Auto)?;
/// let per_call = time_loop(&ctx, 10, || spin(&ctx, Time::from_micros(100.0)))?;
/// println!("{per_call}, or {} ns", per_call.as_nanos());
/// # Ok::<(), hiptime::Error>(())
/// ```
pub fn time_loop(ctx: &Context, n: u64, mut call: impl FnMut() -> Result<()>) -> Result<LoopTime> {
    require!(n > 0, "n is 0; time at least one call");
    require!(n <= MOST_RUNS, "n is {n}; the limit is {MOST_RUNS}");
    let (start, stop) = (Event::new(ctx)?, Event::new(ctx)?);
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
        let mut warnings = Vec::from_iter(below_resolution(span_us));
        warnings_in_keywords(&mut warnings);
        return Ok(LoopTime { time: each(span_us), clock: Clock::Events, warnings });
    }
    Ok(LoopTime { time: each(calls.until_done(ctx)?), clock: Clock::Host, warnings: Vec::new() })
}
