//! What CUPTI's stamps count. They are nanoseconds until a profiler gives CUPTI a clock of its own. PyTorch's gives it
//! the processor's ticks, and never takes that back.

use crate::device::records::refusal;
use crate::error::Result;
use std::time::{Duration, Instant};

/// Thousands of times as long as a reading, so that the rate is known to a small part of a percent.
const BASELINE: Duration = Duration::from_micros(200);
/// Of these, the quickest was not interrupted.
const READINGS: usize = 8;
/// A rate this close to 1 is that of nanoseconds, and the difference is the readings' error.
const RATE_ERROR: f64 = 0.005;
/// A stamp that lies this far outside the time of recording is of another clock.
const SLACK_NS: f64 = 60e9;

#[derive(Clone, Copy)]
struct Reading {
    stamp: u64,
    time: Instant,
    /// How long the reading took.
    width: Duration,
}

impl Reading {
    fn take(clock: &impl Fn() -> Result<u64>) -> Result<Self> {
        let before = Instant::now();
        let stamp = clock()?;
        let width = before.elapsed();
        Ok(Reading { stamp, time: before + width / 2, width })
    }

    fn quickest(clock: &impl Fn() -> Result<u64>) -> Result<Self> {
        let mut quickest = Self::take(clock)?;
        for _ in 1..READINGS {
            quickest = std::cmp::min_by_key(quickest, Self::take(clock)?, |reading| reading.width);
        }
        Ok(quickest)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Timebase {
    origin: Reading,
    nanos_per_tick: f64,
}

impl Timebase {
    /// Reads CUPTI's clock against the host's.
    pub fn measure(clock: impl Fn() -> Result<u64>) -> Result<Self> {
        let origin = Reading::quickest(&clock)?;
        while origin.time.elapsed() < BASELINE {
            std::hint::spin_loop();
        }
        let later = Reading::quickest(&clock)?;
        if later.stamp <= origin.stamp {
            return Err(refusal("the clock that a profiler gave CUPTI does not advance; measure in a new process"));
        }
        let rate = (later.time - origin.time).as_nanos() as f64 / (later.stamp - origin.stamp) as f64;
        let nanos_per_tick = if (rate - 1.0).abs() < RATE_ERROR { 1.0 } else { rate };
        Ok(Timebase { origin, nanos_per_tick })
    }

    /// A stamp as nanoseconds. One that cannot be of this recording gives 0, which says that there is no time.
    pub fn nanos(&self, stamp: u64) -> u64 {
        let ticks = stamp.wrapping_sub(self.origin.stamp) as i64;
        let since_origin = ticks as f64 * self.nanos_per_tick;
        let latest = self.origin.time.elapsed().as_nanos() as f64 + SLACK_NS;
        if stamp == 0 || !(-SLACK_NS..latest).contains(&since_origin) {
            return 0;
        }
        (SLACK_NS + since_origin).round() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_become_nanoseconds_and_stamps_of_another_clock_have_no_time() {
        let origin = Reading { stamp: 1 << 50, time: Instant::now(), width: Duration::ZERO };
        let timebase = Timebase { origin, nanos_per_tick: 0.4 };
        assert_eq!(timebase.nanos(origin.stamp + 20_000) - timebase.nanos(origin.stamp - 2_500), 9_000);
        assert_eq!([0, 1 << 49, 1 << 60].map(|stamp| timebase.nanos(stamp)), [0; 3]);
    }

    #[test]
    fn a_clock_that_stands_still_is_refused() {
        assert!(Timebase::measure(|| Ok(7)).is_err_and(|error| error.to_string().contains("does not advance")));
    }
}
