//! What `study::check` asks of the process that has the buffers.

use super::probes::probe;
use super::sampler::LocalSampler;
use crate::error::{Result, input};
use crate::results::Method;
use crate::timing::{Request, Samples};
use crate::verify::{Expectation, Pair, SavedBuffers, Verification, compare, count_invalid, has_changed};
use crate::workload::{BufferSpec, Draw, Role, Slot};
use std::rc::Rc;

impl LocalSampler<'_> {
    /// The buffers that its first run changed, other than outputs that start as a marker.
    pub fn changed(&self, candidate: usize) -> Result<Vec<String>> {
        let workload = self.workloads.get(candidate)?;
        let is_changed = workload.is_changed();
        Ok(workload.slots().filter(|(_, slot)| is_changed(slot)).map(|(name, _)| name.clone()).collect())
    }

    /// An input that has changed, and that its first run left as it was.
    pub fn later_change(&mut self, candidate: usize) -> Result<Option<String>> {
        let ctx = &self.resources.ctx;
        let workload = self.workloads.get_mut(candidate)?;
        let has_changed_unnoticed =
            |slot: &Slot| Ok(!slot.spec.is_expendable() && !slot.dirty.get() && has_changed(ctx, slot)?);
        workload.note_changes(ctx, has_changed_unnoticed)
    }

    pub fn save_results(&self, candidate: usize, mut saved: SavedBuffers) -> Result<SavedBuffers> {
        let ctx = &self.resources.ctx;
        for (name, slot) in self.workloads.get(candidate)?.results() {
            saved.append(ctx, name, &slot.comparable(ctx)?)?;
        }
        Ok(saved)
    }

    pub fn save_buffers(&self, buffers: &[(String, BufferSpec)], mut saved: SavedBuffers) -> Result<SavedBuffers> {
        let ctx = &self.resources.ctx;
        for (name, spec) in buffers {
            let slot = Slot::new(ctx, spec, 0)?;
            saved.append(ctx, name, &slot.buffer)?;
        }
        Ok(saved)
    }

    /// Compares the results of the run just made.
    pub fn verify(&mut self, candidate: usize, expectation: &Expectation) -> Result<Verification> {
        let workload = self.workloads.get(candidate)?;
        let buffer_named = |name: &str| workload.slot(name).map(|slot| &**slot);
        self.verifier.verify(&self.resources.ctx, buffer_named, workload.results(), expectation)
    }

    /// Runs once on fresh buffers, of which one has `value` in every element.
    pub fn run_with(&mut self, candidate: usize, buffer: &str, value: u8) -> Result<Samples> {
        let slot = self.slot_named(candidate, buffer)?;
        let dtype = slot.spec.shape.dtype();
        let bits = if dtype.is_float() { dtype.round(value.into()) } else { value.into() };
        let ctx = self.resources.ctx.clone();
        self.run_on_altered(candidate, &[slot], |slot| slot.set_all(&ctx, bits))
    }

    fn slot_named(&self, candidate: usize, buffer: &str) -> Result<Rc<Slot>> {
        self.workloads.get(candidate)?.slot(buffer).cloned().ok_or_else(|| input!("there is no buffer `{buffer}`"))
    }

    /// Runs once on fresh buffers, of which one is drawn from another seed.
    pub fn run_with_other(&mut self, candidate: usize, buffer: &str, seed: u64) -> Result<Samples> {
        let slot = self.slot_named(candidate, buffer)?;
        let ctx = self.resources.ctx.clone();
        self.run_on_altered(candidate, &[slot], |slot| slot.redraw(&ctx, Draw::of_seed(seed)))
    }

    pub fn probe(&mut self, candidate: usize, checked: Option<&Expectation>) -> Result<Samples> {
        probe(&mut self.resources, self.workloads.get_mut(candidate)?, checked)
    }

    /// The size of the largest finite value among a program's float inputs.
    pub fn largest_input(&self, candidate: usize) -> Result<f64> {
        let roles = self.workloads.get(candidate)?.roles();
        let inputs = roles.filter(|(_, slot, role)| *role == Role::Input && slot.spec.shape.dtype().is_float());
        let pairs = Vec::from_iter(inputs.map(|(name, slot, _)| Pair::new(name, &slot.buffer, &slot.buffer)));
        Ok(compare(&self.resources.ctx, &pairs, &Default::default(), &Default::default())?.largest_expected)
    }

    /// For each of a caller's outputs that came with values: how many elements a run keeps, or makes from what was there.
    pub fn count_kept(&mut self, candidate: usize) -> Result<(Samples, Vec<(String, u64)>)> {
        let mut names = Vec::new();
        let mut marked = Vec::new();
        for (name, slot) in self.workloads.get(candidate)?.slots() {
            if slot.is_used_output(&self.resources.ctx)? {
                names.push(name.clone());
                marked.push(slot.clone());
            }
        }
        if marked.is_empty() {
            return Ok((Samples::default(), Vec::new()));
        }
        let ctx = self.resources.ctx.clone();
        let run = self.run_on_altered(candidate, &marked, |slot| slot.set_all(&ctx, slot.marker()))?;
        let mut kept = Vec::new();
        for (name, slot) in names.into_iter().zip(marked) {
            let [markers, not_finite] = count_invalid(&self.resources.ctx, &slot.buffer)?;
            kept.push((name, markers + not_finite));
        }
        Ok((run, kept))
    }

    fn run_on_altered(
        &mut self,
        candidate: usize,
        altered: &[Rc<Slot>],
        alter: impl Fn(&Slot) -> Result<()>,
    ) -> Result<Samples> {
        self.refresh(candidate)?;
        for slot in altered {
            alter(slot)?;
            // A dirty buffer would be refilled before the run.
            slot.dirty.set(false);
        }
        // A race would take the alteration for the candidate's own.
        let is_racing = std::mem::take(&mut self.workloads.get_mut(candidate)?.is_racing);
        let run = self.run(candidate, &Request::new(Method::Events, 1, 1));
        self.workloads.get_mut(candidate)?.is_racing = is_racing;
        for slot in altered {
            slot.dirty.set(true);
        }
        run
    }

    /// Ends the use of callers' buffers. Outputs stay as this candidate's last run left them.
    pub fn leave_outputs(&mut self, candidate: usize) -> Result<()> {
        let slots: Vec<_> = self.workloads.get(candidate)?.slots().map(|(_, slot)| slot.clone()).collect();
        self.slots.give_back_with_outputs(&self.resources.ctx, &slots)
    }
}
