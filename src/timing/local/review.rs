//! Looks at what a workload left in its buffers.

use super::sampler::LocalSampler;
use super::workload::Work;
use crate::error::{Error, Result};
use crate::results::{Method, Warning, WarningKind};
use crate::tensor::{DType, npy};
use crate::text::join;
use crate::timing::{Request, Samples};
use crate::verify::{count_invalid, not_finite};
use crate::workload::Slot;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// How far a review may go.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Review {
    /// The number of runs is fixed.
    WithoutRunning,
    MayRun,
}

/// An output in which some elements still hold the marker that it started as.
struct MarkedOutput {
    index: usize,
    name: String,
    unwritten: u64,
    elements: u64,
}

impl LocalSampler<'_> {
    /// Fails on a write outside a buffer, and warns of doubtful outputs other than `verified`. The answer has no times.
    pub fn review(&mut self, candidate: usize, depth: Review, verified: &[String]) -> Result<Samples> {
        let ctx = self.resources.ctx.clone();
        let Some(prepared) = self.workloads.get(candidate)?.program() else { return Ok(Samples::default()) };
        prepared.check_guards(&ctx)?;
        let mut found = Samples::default();
        let mut marked = Vec::new();
        for (index, (name, slot)) in prepared.named_slots().enumerate() {
            let is_result = (slot.spec.is_output || slot.dirty.get()) && !slot.spec.is_scratch;
            if !is_result || verified.contains(name) {
                continue;
            }
            let [markers, special] = count_invalid(&ctx, &slot.buffer)?;
            if special > 0 {
                found.warnings.push(not_finite_warning(name, slot, special));
            }
            // A narrow integer takes the marker's value by chance, so it needs the second marker.
            let dtype = slot.spec.shape.dtype();
            let can_tell = depth == Review::MayRun || dtype.is_float() || dtype.size() >= 4;
            if markers > 0 && slot.starts_as_marker() && can_tell {
                let elements = slot.spec.shape.elements();
                marked.push(MarkedOutput { index, name: name.clone(), unwritten: markers, elements });
            }
        }
        if !marked.is_empty() && depth == Review::MayRun {
            self.confirm_unwritten(candidate, &mut marked, &mut found)?;
        }
        marked.retain(|output| output.unwritten > 0);
        if !marked.is_empty() {
            found.warnings.push(unwritten_warning(&marked));
        }
        Ok(found)
    }

    /// Runs again under the second marker, and counts the elements that kept both.
    fn confirm_unwritten(&mut self, candidate: usize, marked: &mut [MarkedOutput], spent: &mut Samples) -> Result<()> {
        let ctx = self.resources.ctx.clone();
        let Work::Program(prepared) = &mut self.workloads.get_mut(candidate)?.work else { return Ok(()) };
        prepared.set_copies(&ctx, 1)?;
        let slots: Vec<_> = marked.iter().map(|output| prepared.slots()[output.index].clone()).collect();
        let before = slots.iter().map(|slot| slot.buffer.to_bytes(&ctx)).collect::<Result<Vec<_>>>()?;
        for slot in &slots {
            let [_, second_marker] = slot.spec.shape.dtype().markers();
            slot.set_all(&ctx, second_marker)?;
        }
        spent.add_cost_of(&self.run(candidate, &Request::new(Method::Events, 1, 1))?);
        for ((slot, before), output) in slots.iter().zip(before).zip(marked) {
            if !slot.spec.resets {
                let after = slot.buffer.to_bytes(&ctx)?;
                output.unwritten = count_keeping_both_markers(slot.spec.shape.dtype(), &before, &after);
            }
        }
        Ok(())
    }

    /// Saves each buffer as `NAME.npy`.
    pub fn dump(&self, candidate: usize, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder).map_err(|error| Error::writing(folder, error))?;
        for (name, slot) in self.workloads.get(candidate)?.slots() {
            let ctx = &self.resources.ctx;
            npy::write(&npy::path_in(folder, name), &slot.spec.shape, &slot.comparable(ctx)?.to_bytes(ctx)?)?;
        }
        Ok(())
    }
}

fn count_keeping_both_markers(dtype: DType, before: &[u8], after: &[u8]) -> u64 {
    let pairs = dtype.elements(before).zip(dtype.elements(after));
    pairs.filter(|&(first, second)| [first, second] == dtype.markers()).count() as u64
}

fn not_finite_warning(name: &str, slot: &Slot, count: u64) -> Warning {
    let advice = "such values can change the time; give inputs a range that fits, like :uniform=0.5..1, or use :reset";
    Warning::new(WarningKind::NotFinite, format!("{}; {advice}", not_finite(name, slot, count)))
}

fn unwritten_warning(marked: &[MarkedOutput]) -> Warning {
    let describe = |output: &MarkedOutput| {
        format!("{} of the {} elements of `{}`", output.unwritten, output.elements, output.name)
    };
    let unwritten = join(marked.iter().map(describe), " and ");
    let advice = "check the grid and the size arguments, and give an output that is added to :zeros:reset";
    Warning::new(WarningKind::Unwritten, format!("{unwritten} were never written; {advice}"))
}
