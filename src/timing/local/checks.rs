//! What `study::check` asks of the process that has the buffers.

use super::sampler::{LocalSampler, unknown};
use crate::error::{Result, input};
use crate::results::Method;
use crate::timing::{Request, Samples};
use crate::verify::{Expectation, SavedBuffers, Verification, count_invalid, has_changed};
use crate::workload::{BufferSpec, Slot};
use std::rc::Rc;

impl LocalSampler<'_> {
    /// The buffers that its first run changed, other than outputs that start as a marker.
    pub fn changed(&self, candidate: usize) -> Result<Vec<String>> {
        let workload = self.workload(candidate)?;
        let is_changed = workload.is_changed();
        Ok(workload.slots().filter(|(_, slot)| is_changed(slot)).map(|(name, _)| name.clone()).collect())
    }

    /// An input that has changed, and that its first run left as it was.
    pub fn later_change(&mut self, candidate: usize) -> Result<Option<String>> {
        let ctx = &self.resources.ctx;
        let workload = self.workloads.get_mut(&candidate).ok_or_else(|| unknown(candidate))?;
        workload
            .note_changes(ctx, |slot| Ok(!slot.spec.is_expendable() && !slot.dirty.get() && has_changed(ctx, slot)?))
    }

    pub fn save_results(&self, candidate: usize, mut saved: SavedBuffers) -> Result<SavedBuffers> {
        let (ctx, mut results) = (&self.resources.ctx, self.workload(candidate)?.results());
        results.try_for_each(|(name, slot)| saved.append(ctx, name, &slot.comparable(ctx)?))?;
        Ok(saved)
    }

    pub fn save_buffers(&self, buffers: &[(String, BufferSpec)], mut saved: SavedBuffers) -> Result<SavedBuffers> {
        let ctx = &self.resources.ctx;
        buffers.iter().try_for_each(|(name, spec)| saved.append(ctx, name, &Slot::new(ctx, spec, 0)?.buffer))?;
        Ok(saved)
    }

    /// Compares the results of the run just made.
    pub fn verify(&mut self, candidate: usize, expectation: &Expectation) -> Result<Verification> {
        let workload = self.workloads.get(&candidate).ok_or_else(|| unknown(candidate))?;
        let buffer_named = |name: &str| workload.slot(name).map(|slot| &**slot);
        self.verifier.verify(&self.resources.ctx, buffer_named, workload.results(), expectation)
    }

    /// Runs once on fresh buffers, of which one has `value` in every element.
    pub fn run_with(&mut self, candidate: usize, buffer: &str, value: u8) -> Result<Samples> {
        let slot =
            self.workload(candidate)?.slot(buffer).ok_or_else(|| input!("there is no buffer `{buffer}`"))?.clone();
        let dtype = slot.spec.shape.dtype();
        let bits = if dtype.is_float() { dtype.round(value.into()) } else { value.into() };
        self.run_on_altered(candidate, &[(slot, bits)])
    }

    /// For each of a caller's outputs that came with values: how many elements a run keeps, or makes from what was there.
    pub fn count_kept(&mut self, candidate: usize) -> Result<(Samples, Vec<(String, u64)>)> {
        let (mut names, mut marked) = (Vec::new(), Vec::new());
        for (name, slot) in self.workload(candidate)?.slots() {
            if slot.is_used_output(&self.resources.ctx)? {
                names.push(name.clone());
                marked.push((slot.clone(), slot.marker()));
            }
        }
        if marked.is_empty() {
            return Ok(Default::default());
        }
        let (run, mut kept) = (self.run_on_altered(candidate, &marked)?, Vec::new());
        for (name, (slot, _)) in names.into_iter().zip(marked) {
            kept.push((name, count_invalid(&self.resources.ctx, &slot.buffer)?.iter().sum()));
        }
        Ok((run, kept))
    }

    fn run_on_altered(&mut self, candidate: usize, altered: &[(Rc<Slot>, u64)]) -> Result<Samples> {
        self.refresh(candidate)?;
        for (slot, bits) in altered {
            slot.set_all(&self.resources.ctx, *bits)?;
            // A dirty buffer would be refilled before the run.
            slot.dirty.set(false);
        }
        // A race would take the alteration for the candidate's own.
        let is_racing = std::mem::take(&mut self.workload_mut(candidate)?.is_racing);
        let run = self.run(candidate, &Request::new(Method::Events, 1, 1));
        self.workload_mut(candidate)?.is_racing = is_racing;
        altered.iter().for_each(|(slot, _)| slot.dirty.set(true));
        run
    }

    /// Ends the use of callers' buffers. Outputs stay as this candidate's last run left them.
    pub fn leave_outputs(&mut self, candidate: usize) -> Result<()> {
        let slots: Vec<_> = self.workload(candidate)?.slots().map(|(_, slot)| slot.clone()).collect();
        self.slots.give_back_with_outputs(&self.resources.ctx, &slots)
    }
}
