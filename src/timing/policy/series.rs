//! One candidate's samples, as `auto` takes them.

use super::budget::RequestKind;
use super::{Budget, warnings};
use crate::error::Result;
use crate::results::{Clock, Measurement, Method, Time, WarningList};
use crate::stats::{self, BatchRule};
use crate::timing::{Options, Request, RunTotals, Sampler};
use std::time::Instant;

/// Bounds a report's size and the work of each look, however long the time allowed.
const MOST_SAMPLES: usize = 100_000;

/// A larger batch discards the samples so far, which is worth it only for at least this factor.
const WORTHWHILE_GROWTH: f64 = 1.5;

/// Records add no fixed cost to a batch, but they count in steps: at most this, on AMD's 25 MHz clock.
const RECORD_STEP_US: f64 = 0.04;

/// The batch rule for this sampler's clock.
pub(crate) fn batch_rule(sampler: &mut dyn Sampler, options: &Options) -> Result<BatchRule> {
    let event_cost_us =
        if options.clock == Clock::Dispatch { RECORD_STEP_US } else { sampler.event_cost()?.as_micros() };
    Ok(BatchRule { event_cost_us, tolerance: options.tolerance(), max_time_us: options.max_time.as_secs_f64() * 1e6 })
}

/// Samples of one batch size, in order. When the size has to change, the series starts again.
pub(crate) struct Series<'a> {
    candidate: usize,
    rule: BatchRule,
    options: &'a Options,
    pub totals: RunTotals,
    batch: u64,
    times_us: Vec<f64>,
    /// What the budget was last charged for one run.
    run_cost_us: f64,
}

impl<'a> Series<'a> {
    pub fn new(candidate: usize, rule: BatchRule, options: &'a Options) -> Self {
        Series {
            candidate,
            rule,
            options,
            totals: RunTotals::default(),
            batch: 1,
            times_us: Vec::new(),
            run_cost_us: 0.0,
        }
    }

    /// Makes two single runs. The first may load code and is never a sample; the second is the gate's probe.
    pub fn open(&mut self, sampler: &mut dyn Sampler, budget: &mut Budget) -> Result<()> {
        self.take(sampler, 1, 1, budget, RequestKind::Opening)?;
        self.times_us = self.take(sampler, 1, 1, budget, RequestKind::Opening)?;
        Ok(())
    }

    /// Adds `count` samples.
    pub fn extend(&mut self, sampler: &mut dyn Sampler, count: usize, budget: &mut Budget) -> Result<()> {
        let batch = self.next_batch();
        let was_by_host = self.totals.is_by_host;
        let times_us = self.take(sampler, count, batch, budget, RequestKind::Later)?;
        if batch != self.batch || self.totals.is_by_host != was_by_host {
            self.batch = batch;
            self.times_us.clear();
        }
        self.times_us.extend(times_us);
        Ok(())
    }

    fn take(
        &mut self,
        sampler: &mut dyn Sampler,
        count: usize,
        batch: u64,
        budget: &mut Budget,
        kind: RequestKind,
    ) -> Result<Vec<f64>> {
        self.options.control.check()?;
        let request = Request::new(Method::Auto, count as u64, batch).under(self.options);
        let started = Instant::now();
        let device_before_us = self.totals.device_us;
        let times_us = self.totals.take(sampler, self.candidate, &request)?;
        let runs = (request.count * batch) as f64;
        let device_us = self.totals.device_us - device_before_us;
        let host_us = runs * self.totals.host_us.unwrap_or(0.0);
        let reported_us = device_us.max(host_us);
        self.run_cost_us = budget.charge(reported_us, started.elapsed(), kind) / runs;
        Ok(times_us)
    }

    fn next_batch(&self) -> u64 {
        let RunTotals { host_us, largest_batch, .. } = self.totals;
        if self.times_us.is_empty() {
            return self.batch;
        }
        let latest = &self.times_us[self.times_us.len().saturating_sub(stats::FEWEST_SAMPLES)..];
        let wanted = self.rule.size(stats::median(latest), self.batch, host_us, largest_batch);
        let must_shrink = largest_batch.is_some_and(|largest| largest < self.batch);
        // A series that is well under way keeps its size: its samples are worth more than a better batch.
        let may_grow = self.times_us.len() < 2 * stats::FEWEST_SAMPLES;
        let is_worth_growing = wanted as f64 >= WORTHWHILE_GROWTH * self.batch as f64;
        if must_shrink || (may_grow && is_worth_growing) { wanted } else { self.batch }
    }

    /// How many samples to ask for before the next look.
    pub fn next_count(&self, budget: &Budget) -> usize {
        if self.times_us.is_empty() || self.next_batch() != self.batch {
            // One sample shows whether the new size is right, and what it costs.
            return 1;
        }
        let wanted = stats::next_count(self.settled().len());
        let storable = MOST_SAMPLES.saturating_sub(self.times_us.len());
        let affordable = budget.room_for(self.run_cost_us * self.batch as f64);
        wanted.min(storable).min(affordable).max(1)
    }

    /// The samples after the warm-up.
    pub fn settled(&self) -> &[f64] {
        stats::settled(&self.times_us)
    }

    pub fn is_precise(&self) -> bool {
        stats::is_precise(self.settled(), self.batch, self.rule.tolerance) && self.next_batch() == self.batch
    }

    pub fn is_full(&self) -> bool {
        self.times_us.len() >= MOST_SAMPLES
    }

    /// The figure so far, for a progress line.
    pub fn summary(&self) -> String {
        Time::from_micros(stats::median(self.settled())).to_string()
    }

    /// The figure, with the reasons to doubt it. There must be a sample.
    pub fn into_measurement(mut self) -> Measurement {
        let samples_us = self.settled().to_vec();
        let estimate = stats::estimate(&samples_us);
        let clock = self.totals.clock(self.options);
        let doubts = warnings::about(&samples_us, &estimate, self.batch, self.totals.host_us, &self.rule, clock);
        self.totals.warnings.add_new_codes(doubts);
        Measurement {
            time_us: Some(estimate.median),
            ci95_us: estimate.interval,
            samples_us,
            batch: self.batch,
            ..self.totals.into_measurement(Method::Auto, self.options)
        }
    }
}
