//! Whether runs may follow each other in a batch. A sort in place, say, is quicker on its own result.

use super::batch_timer::{BatchTimer, Contents, LeadIn};
use super::workload::Repeats;
use crate::device::Event;
use crate::error::Result;
use crate::results::{Time, Warning, WarningKind};
use crate::stats;
use crate::verify::Checksums;

/// The two times of a run that depends on what its buffers hold.
struct Difference {
    fresh: Time,
    again: Time,
}

impl BatchTimer<'_, '_> {
    pub(super) fn repeats_alike(&mut self, batch: u64) -> Result<bool> {
        let Repeats::AlikeUpTo(checked_batch) = self.workload.repeats else { return Ok(false) };
        let is_covered = batch == 1 || (checked_batch > 1 && batch <= checked_batch.saturating_mul(2));
        if is_covered || self.workload.changed.is_empty() {
            return Ok(true);
        }
        self.make_gate()?;
        let mut difference = if checked_batch == 1 { self.difference_after(1)? } else { None };
        let is_steady = difference.is_none() && self.second_run_changes_nothing()?;
        if difference.is_none() && !is_steady && batch > 2 {
            difference = self.difference_after(batch - 1)?;
        }
        let Some(Difference { fresh, again }) = difference else {
            self.workload.repeats = Repeats::AlikeUpTo(if is_steady { u64::MAX } else { batch });
            return Ok(true);
        };
        self.workload.repeats = Repeats::Unlike;
        let message = format!(
            "a run takes {fresh} on its given input and {again} on what earlier runs left, so each run was put back and timed apart; the figure is for that input"
        );
        self.samples.warnings.push(Warning::new(WarningKind::DataDependent, message));
        Ok(false)
    }

    fn checksums(&self) -> Result<Checksums> {
        Checksums::new(&self.ctx, &Vec::from_iter(self.workload.changed.iter().map(|slot| &**slot)), None)
    }

    /// Then every later run is like the second.
    fn second_run_changes_nothing(&mut self) -> Result<bool> {
        let after_one = self.checksums()?;
        self.prepare()?;
        self.queue_without_events(1)?;
        after_one.queue(&self.ctx)?;
        self.queue_without_events(1)?;
        self.announce_wait(2);
        self.samples.device_us += 2.0 * self.workload.device_us;
        Ok(after_one.first_changed(&self.ctx)?.is_none())
    }

    /// The times of a run on fresh buffers and of one after `earlier_runs`, if they differ.
    fn difference_after(&mut self, earlier_runs: u64) -> Result<Option<Difference>> {
        let found = stats::difference(|| {
            let fresh_us = self.time_after(1, Contents::Restored)?;
            let again_us = self.time_after(earlier_runs, Contents::AsLeft)?;
            Ok([fresh_us, again_us])
        })?;
        let Some([fresh_us, again_us]) = found else { return Ok(None) };
        Ok(Some(Difference { fresh: Time::from_micros(fresh_us), again: Time::from_micros(again_us) }))
    }

    fn time_after(&mut self, runs: u64, leaves: Contents) -> Result<f64> {
        self.lead_in = Some(LeadIn { runs, leaves, reading: self.checksums()? });
        let span = Event::retrying(|| self.gated_span(1));
        self.lead_in = None;
        self.samples.device_us += runs as f64 * self.workload.device_us;
        span
    }
}
