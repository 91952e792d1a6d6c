//! What `study::check` asks of the process that has the buffers.

use super::sampler::{LocalSampler, unknown};
use crate::error::{Result, input};
use crate::results::Method;
use crate::timing::{Request, Samples};
use crate::verify::{Expectation, SavedBuffers};
use crate::workload::{BufferSpec, Role, Slot};

impl LocalSampler<'_> {
    /// Of each buffer, in the program's order.
    pub fn roles(&self, candidate: usize) -> Result<Vec<Role>> {
        Ok(self.workload(candidate)?.roles().map(|(.., role)| role).collect())
    }

    pub fn save_results(&self, candidate: usize, mut saved: SavedBuffers) -> Result<SavedBuffers> {
        let mut results = self.workload(candidate)?.results();
        results.try_for_each(|(name, slot)| saved.append(&self.resources.ctx, name, &slot.buffer))?;
        Ok(saved)
    }

    pub fn save_buffers(&self, buffers: &[(String, BufferSpec)], mut saved: SavedBuffers) -> Result<SavedBuffers> {
        let ctx = &self.resources.ctx;
        buffers.iter().try_for_each(|(name, spec)| saved.append(ctx, name, &Slot::new(ctx, spec, 0)?.buffer))?;
        Ok(saved)
    }

    /// Says what is wrong with the results of the run just made, if anything.
    pub fn verify(&mut self, candidate: usize, expectation: &Expectation) -> Result<Option<String>> {
        let workload = self.workloads.get(&candidate).ok_or_else(|| unknown(candidate))?;
        let buffer_named = |name: &str| workload.slot(name).map(|slot| &**slot);
        self.verifier.verify(&self.resources.ctx, buffer_named, workload.results(), expectation)
    }

    /// Runs once on fresh buffers, of which one that the workload changes is all zeros.
    pub fn run_with_zeros(&mut self, candidate: usize, buffer: &str) -> Result<Samples> {
        self.refresh(candidate)?;
        let slot =
            self.workload(candidate)?.slot(buffer).ok_or_else(|| input!("there is no buffer `{buffer}`"))?.clone();
        slot.set_all(&self.resources.ctx, 0)?;
        // A dirty buffer would be refilled before the run.
        slot.dirty.set(false);
        self.run(candidate, &Request::new(Method::Events, 1, 1))
    }
}
