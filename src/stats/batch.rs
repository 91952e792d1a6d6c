//! How many runs go between one pair of events.

/// The events' own cost may take about this share of the precision.
const EVENT_SHARE: f64 = 0.5;

/// One sample may take this share of the time allowed, which leaves room for several times the fewest samples.
const TIME_SHARE: f64 = 0.01;

/// Ends the growth where runs seem to take no time at all.
const LARGEST_BATCH: u64 = 4096;

/// Sizes batches so that the events' cost is negligible.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BatchRule {
    pub event_cost_us: f64,
    /// The precision, as a fraction.
    pub tolerance: f64,
    pub max_time_us: f64,
}

impl BatchRule {
    /// The batch for a workload that read `time_us` per run in a batch of `batch`, takes the host `host_us` to queue,
    /// and fits behind the gate `largest` times.
    pub fn size(&self, time_us: f64, batch: u64, host_us: Option<f64>, largest: Option<u64>) -> u64 {
        let run_us = (time_us - self.event_cost_us / batch as f64).max(0.0);
        // A run that reads 0 is shorter than the timer's tick, whatever the events are said to cost.
        let wanted = if run_us > 0.0 { self.event_cost_us / (EVENT_SHARE * self.tolerance * run_us) } else { f64::MAX };
        // Behind a gate the host queues first and the device runs afterwards, so their times add.
        let affordable = TIME_SHARE * self.max_time_us / (time_us + host_us.unwrap_or(0.0));
        (wanted.round().min(affordable) as u64).min(largest.unwrap_or(u64::MAX)).clamp(1, LARGEST_BATCH)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULE: BatchRule = BatchRule { event_cost_us: 2.0, tolerance: 0.01, max_time_us: 2e6 };

    #[test]
    fn short_runs_are_batched_and_long_ones_are_not() {
        assert_eq!(RULE.size(12.0, 1, None, None), 40);
        assert_eq!(RULE.size(1000.0, 1, None, None), 1);
    }

    #[test]
    fn the_gate_and_a_slow_host_limit_the_batch() {
        assert_eq!(RULE.size(12.0, 1, None, Some(32)), 32);
        assert_eq!(RULE.size(12.0, 1, Some(4988.0), None), 4);
    }

    #[test]
    fn runs_that_take_no_time_get_a_bounded_batch() {
        assert_eq!(RULE.size(0.0, 1, None, None), LARGEST_BATCH);
    }
}
