//! Whether runs may follow each other in a batch. A sort in place, say, is quicker on its own result.

use super::batch_timer::{BatchTimer, LeadIn};
use super::workload::Repeats;
use crate::device::Event;
use crate::error::Result;
use crate::results::{Time, Warning, WarningKind};
use crate::stats;
use crate::verify::Checksums;

impl BatchTimer<'_, '_> {
    pub(super) fn repeats_alike(&mut self, batch: u64) -> Result<bool> {
        let Repeats::AlikeUpTo(known) = self.workload.repeats else { return Ok(false) };
        let is_known = batch == 1 || (known > 1 && batch <= known.saturating_mul(2));
        if is_known || self.workload.changed.is_empty() {
            return Ok(true);
        }
        self.make_gate()?;
        let mut difference = if known == 1 { self.difference_after(1)? } else { None };
        let is_steady = difference.is_none() && self.second_run_changes_nothing()?;
        if difference.is_none() && !is_steady && batch > 2 {
            difference = self.difference_after(batch - 1)?;
        }
        self.workload.repeats = match difference {
            Some(_) => Repeats::Unlike,
            None => Repeats::AlikeUpTo(if is_steady { u64::MAX } else { batch }),
        };
        if let Some([fresh, again]) = difference {
            let message = format!(
                "a run takes {fresh} on its given input and {again} on what earlier runs left, so each run was put back and timed apart; the figure is for that input"
            );
            self.samples.warnings.push(Warning::new(WarningKind::DataDependent, message));
        }
        Ok(difference.is_none())
    }

    fn checksums(&self) -> Result<Checksums> {
        Checksums::new(&self.ctx, &Vec::from_iter(self.workload.changed.iter().map(|slot| &**slot)), None)
    }

    /// Then every later run is like the second.
    fn second_run_changes_nothing(&mut self) -> Result<bool> {
        let after_one = self.checksums()?;
        self.prepare()?;
        self.queue(None, 1, None)?;
        after_one.queue(&self.ctx)?;
        self.queue(None, 1, None)?;
        self.expect(2);
        self.samples.device_us += 2.0 * self.workload.device_us;
        Ok(after_one.first_changed(&self.ctx)?.is_none())
    }

    /// The times of a run on fresh buffers and of one after `earlier_runs`, if they differ.
    fn difference_after(&mut self, earlier_runs: u64) -> Result<Option<[Time; 2]>> {
        let found = stats::difference(|| Ok([self.time_after(1, true)?, self.time_after(earlier_runs, false)?]))?;
        Ok(found.map(|times| times.map(Time::from_micros)))
    }

    fn time_after(&mut self, runs: u64, then_restores: bool) -> Result<f64> {
        self.lead_in = Some(LeadIn { runs, then_restores, reading: self.checksums()? });
        let span = Event::retrying(|| self.gated(1));
        self.lead_in = None;
        self.samples.device_us += runs as f64 * self.workload.device_us;
        span
    }
}
