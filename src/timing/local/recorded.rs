//! A [`BatchTimer`]'s spans on the dispatch clock.

use super::batch_timer::BatchTimer;
use super::breakdown::{breakdown, busy_us};
use super::dispatch_clock::{DispatchClock, Expected};
use super::record_check::check_records;
use super::workload::LoadedWorkload;
use crate::device::records::{MOST_RECORDS, Record};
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
    pub(super) fn replace_with_recorded_times(&mut self, by_events: Vec<f64>, runs: u64) -> Result<Option<Vec<f64>>> {
        let Some(clock) = &mut self.dispatch_clock else { return Ok(Some(by_events)) };
        let all_runs = by_events.len() * runs as usize;
        let gates = usize::from(self.was_gated);
        let Some(mut spans) = clock.read(expected_records(self.workload, all_runs, gates))? else { return Ok(None) };
        if self.was_gated {
            for span in &mut spans {
                remove_gate(span, self.workload);
            }
        }
        if spans.iter().all(Vec::is_empty) {
            return Err(Error::Device(
                "the call ran no kernel on this device, so the dispatch clock has no time".into(),
            ));
        }
        self.workload.records_per_run = Some(spans.iter().map(Vec::len).sum::<usize>() / all_runs);
        self.keep_breakdowns(&spans, runs);
        Ok(Some(spans.iter().map(|span| busy_us(span)).collect()))
    }

    fn keep_breakdowns(&mut self, spans: &[Vec<Record>], runs: u64) {
        let steps = self.workload.program().map(|prepared| prepared.launches_in_order()).unwrap_or_default();
        for span in spans.iter().rev().take(MOST_BREAKDOWNS) {
            self.breakdowns.push(breakdown(span, runs, &steps));
        }
        let excess = self.breakdowns.len().saturating_sub(MOST_BREAKDOWNS);
        self.breakdowns.drain(..excess);
    }
}

fn expected_records(workload: &LoadedWorkload, runs: usize, gates: usize) -> Expected {
    if !workload.is_closure() {
        return Expected::AtLeast(gates + runs * workload.launches_per_run() as usize);
    }
    match workload.records_per_run {
        Some(records_per_run) => Expected::Probably(gates + runs * records_per_run),
        None => Expected::Probably(usize::MAX),
    }
}

fn remove_gate(span: &mut Vec<Record>, workload: &LoadedWorkload) {
    let Some(index) = span.iter().position(|record| &*record.name == "gate") else { return };
    let gate = span.remove(index);
    // All of a program waits behind it, whenever a begin was stamped. A closure's other streams do not.
    let earliest_ns = if workload.is_closure() { 0 } else { gate.end_ns };
    for record in span {
        record.begin_no_earlier_than(earliest_ns);
    }
}
