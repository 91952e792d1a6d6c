//! The time that a measurement may take.

use std::time::Duration;

/// An opening request may load code or probe the gate, so it is charged at most this fraction of the budget.
const OPENING_FRACTION: f64 = 0.25;

/// One request may take this fraction of the budget, so that progress is shown and a stop is heeded soon.
const REQUEST_FRACTION: f64 = 0.1;

#[derive(Clone, Copy)]
pub(super) enum RequestKind {
    /// One of the two single runs that begin a series.
    Opening,
    Later,
}

/// Counts the time spent against the time allowed.
#[derive(Debug)]
pub(crate) struct Budget {
    allowed_us: f64,
    spent_us: f64,
    heeds_clock: bool,
}

impl Budget {
    /// Charges each request the longer of its wall time and its device time, so that a replay ends where the real run
    /// would.
    pub fn new(allowed: Duration) -> Self {
        Budget { allowed_us: allowed.as_secs_f64() * 1e6, spent_us: 0.0, heeds_clock: true }
    }

    /// Charges only what the sampler reports, so that the same answers always lead to the same requests.
    pub fn repeatable(allowed: Duration) -> Self {
        Budget { heeds_clock: false, ..Budget::new(allowed) }
    }

    /// Charges one request, and gives what it cost.
    pub(super) fn charge(&mut self, reported_us: f64, wall: Duration, kind: RequestKind) -> f64 {
        let cost_us = if self.heeds_clock { reported_us.max(wall.as_secs_f64() * 1e6) } else { reported_us };
        self.spent_us += match kind {
            RequestKind::Opening => cost_us.min(OPENING_FRACTION * self.allowed_us),
            RequestKind::Later => cost_us,
        };
        cost_us
    }

    /// How many samples of this cost the next request may ask for: at least one.
    pub(super) fn room_for(&self, sample_us: f64) -> usize {
        let room_us = (self.allowed_us - self.spent_us).min(REQUEST_FRACTION * self.allowed_us);
        ((room_us / sample_us) as usize).max(1)
    }

    pub fn is_spent(&self) -> bool {
        self.spent_us >= self.allowed_us
    }

    pub fn fraction_spent(&self) -> f64 {
        self.spent_us / self.allowed_us
    }
}
