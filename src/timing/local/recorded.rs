//! A [`BatchTimer`]'s spans on the dispatch clock.

use super::batch_timer::BatchTimer;
use super::breakdown::{breakdown, busy_us};
use super::dispatch_clock::{DispatchClock, Expected};
use super::record_check::check_records;
use crate::device::records::MOST_RECORDS;
use crate::error::{Error, Result, require};

/// The spans of a request that are broken down, of which the typical one is kept.
const MOST_BREAKDOWNS: usize = 9;

impl BatchTimer<'_, '_> {
    /// `held_runs` are those whose records have to be held at once.
    pub(super) fn start_dispatch_clock(&mut self, held_runs: u64) -> Result<()> {
        let launches = held_runs.saturating_mul(self.workload.launches_per_run());
        require!(
            launches < MOST_RECORDS as u64,
            "that is {launches} launches, and the dispatch clock holds at most {MOST_RECORDS}; time fewer"
        );
        let mut clock = DispatchClock::start(&self.ctx)?;
        if !self.resources.trusts_records {
            check_records(&self.ctx, &mut clock, &self.resources.events[0])?;
            self.resources.trusts_records = true;
        }
        self.dispatch_clock = Some(clock);
        Ok(())
    }

    /// Replaces the events' times of the spans since the last reading, each of `runs` runs. `None` if one is impossible.
    pub(super) fn on_its_clock(&mut self, by_events: Vec<f64>, runs: u64) -> Result<Option<Vec<f64>>> {
        let Some(clock) = &mut self.dispatch_clock else { return Ok(Some(by_events)) };
        let (gates, all_runs) = (usize::from(self.was_gated), by_events.len() * runs as usize);
        let expected = match (self.workload.program(), self.workload.records_per_run) {
            (Some(_), _) => Expected::AtLeast(gates + all_runs * self.workload.launches_per_run() as usize),
            (None, Some(each)) => Expected::Probably(gates + all_runs * each),
            (None, None) => Expected::Probably(usize::MAX),
        };
        let Some(mut spans) = clock.read(expected)? else { return Ok(None) };
        for span in &mut spans {
            if let Some(gate) = span.iter().position(|record| &*record.name == "gate").filter(|_| self.was_gated) {
                // All of a program waits behind it, whenever a begin was stamped. A closure's other streams do not.
                let opened_ns = Some(span.remove(gate).end_ns).filter(|_| self.workload.program().is_some());
                span.iter_mut().for_each(|record| record.begin_no_earlier_than(opened_ns.unwrap_or(0)));
            }
        }
        if spans.iter().all(Vec::is_empty) {
            return Err(Error::Device(
                "the call ran no kernel on this device, so the dispatch clock has no time".into(),
            ));
        }
        self.workload.records_per_run = Some(spans.iter().map(Vec::len).sum::<usize>() / all_runs);
        let steps = self.workload.program().map(|prepared| prepared.launches_in_order()).unwrap_or_default();
        self.breakdowns.extend(spans.iter().rev().take(MOST_BREAKDOWNS).map(|span| breakdown(span, runs, &steps)));
        self.breakdowns.drain(..self.breakdowns.len().saturating_sub(MOST_BREAKDOWNS));
        Ok(Some(spans.iter().map(|span| busy_us(span)).collect()))
    }
}
