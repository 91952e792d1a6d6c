use super::options::MOST_RUNS;
use crate::device::{Context, Event};
use crate::error::{Result, require};
use crate::results::{Time, Warning, WarningKind};
use std::fmt;
use std::ops::Deref;

/// A pair of events costs a GPU a few microseconds, so a shorter span shows little else.
const SHORTEST_SPAN_US: f64 = 10.0;

/// The time of one call in a plain loop. It dereferences to a [`Time`].
#[derive(Clone, Debug, PartialEq)]
pub struct LoopTime {
    pub(crate) time: Time,
    pub(crate) warnings: Vec<Warning>,
}

impl LoopTime {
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
    let span = ctx.as_current(|| {
        call()?;
        Event::retrying(|| {
            start.record(ctx)?;
            (0..n).try_for_each(|_| call())?;
            stop.record(ctx)?;
            stop.wait()?;
            stop.plausible_since(&start)
        })
    })?;
    ctx.check_sees_callers_work()?;
    Ok(LoopTime {
        time: Time::from_micros(span.as_micros() / n as f64),
        warnings: Vec::from_iter(below_resolution(span.as_micros())),
    })
}
