//! Looks at what a workload left in its buffers.

use super::sampler::{LocalSampler, unknown};
use super::workload::Work;
use crate::error::{Error, Result};
use crate::results::{Method, Warning, WarningKind};
use crate::tensor::npy;
use crate::text::join;
use crate::timing::{Request, Samples};
use crate::verify::{count_invalid, not_finite};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// How far a review may go.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Review {
    /// The number of runs is fixed.
    WithoutRunning,
    MayRun,
}

impl LocalSampler<'_> {
    /// Fails on a write outside a buffer, and warns of doubtful outputs other than `verified`. The answer has no times.
    pub fn review(&mut self, candidate: usize, depth: Review, verified: &[String]) -> Result<Samples> {
        let ctx = self.resources.ctx.clone();
        let Some(prepared) = self.workload(candidate)?.program() else { return Ok(Samples::default()) };
        prepared.check_guards(&ctx)?;
        let (mut found, mut marked) = (Samples::default(), Vec::new());
        for (place, (name, slot)) in prepared.named_slots().enumerate() {
            let is_result =
                (slot.spec.is_output || slot.dirty.get()) && !slot.spec.is_scratch && !verified.contains(name);
            let [markers, special] = if is_result { count_invalid(&ctx, &slot.buffer)? } else { [0, 0] };
            if special > 0 {
                let advice = "such values can change the time; give inputs a range that fits, like :uniform=0.5..1, or use :reset";
                found.warnings.push(Warning::new(
                    WarningKind::NotFinite,
                    format!("{}; {advice}", not_finite(name, slot, special)),
                ));
            }
            // A narrow integer takes the marker's value by chance, so it needs the second marker.
            let dtype = slot.spec.shape.dtype();
            if markers > 0
                && slot.starts_as_marker()
                && (depth == Review::MayRun || dtype.is_float() || dtype.size() >= 4)
            {
                marked.push((place, name.clone(), markers, slot.spec.shape.elements()));
            }
        }
        if !marked.is_empty() && depth == Review::MayRun {
            self.confirm_unwritten(candidate, &mut marked, &mut found)?;
        }
        marked.retain(|(_, _, count, _)| *count > 0);
        if !marked.is_empty() {
            let each = marked.iter().map(|(_, name, count, all)| format!("{count} of the {all} elements of `{name}`"));
            found.warnings.push(Warning::new(WarningKind::Unwritten,
                format!("{} were never written; check the grid and the size arguments, and give an output that is added to :zeros:reset", join(each, " and ")),
            ));
        }
        Ok(found)
    }

    /// Runs again under the second marker, and counts the elements that kept both.
    fn confirm_unwritten(
        &mut self,
        candidate: usize,
        marked: &mut [(usize, String, u64, u64)],
        spent: &mut Samples,
    ) -> Result<()> {
        let (ctx, workload) =
            (self.resources.ctx.clone(), self.workloads.get_mut(&candidate).ok_or_else(|| unknown(candidate))?);
        let Work::Program(prepared) = &mut workload.work else { return Ok(()) };
        prepared.set_copies(&ctx, 1)?;
        let slots: Vec<_> = marked.iter().map(|(place, ..)| prepared.slots()[*place].clone()).collect();
        let before = slots.iter().map(|slot| slot.buffer.to_bytes(&ctx)).collect::<Result<Vec<_>>>()?;
        slots.iter().try_for_each(|slot| slot.set_all(&ctx, slot.spec.shape.dtype().markers()[1]))?;
        spent.add_cost_of(&self.run(candidate, &Request::new(Method::Events, 1, 1))?);
        for ((slot, before), (_, _, count, _)) in
            slots.iter().zip(before).zip(marked).filter(|((slot, _), _)| !slot.spec.resets)
        {
            let (dtype, after) = (slot.spec.shape.dtype(), slot.buffer.to_bytes(&ctx)?);
            *count = dtype
                .elements(&before)
                .zip(dtype.elements(&after))
                .filter(|&pair| <[u64; 2]>::from(pair) == dtype.markers())
                .count() as u64;
        }
        Ok(())
    }

    /// Saves each buffer as `NAME.npy`.
    pub fn dump(&self, candidate: usize, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder).map_err(|error| Error::writing(folder, error))?;
        for (name, slot) in self.workload(candidate)?.slots() {
            let ctx = &self.resources.ctx;
            npy::write(&npy::path_in(folder, name), &slot.spec.shape, &slot.comparable(ctx)?.to_bytes(ctx)?)?;
        }
        Ok(())
    }
}
