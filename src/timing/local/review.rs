//! Looks at what a workload left in its buffers.

use super::batch_timer::BatchTimer;
use super::sampler::{LocalSampler, unknown};
use super::workload::{LoadedWorkload, Work};
use crate::device::{Buffer, Context};
use crate::error::{Error, Result};
use crate::results::{Method, Warning, WarningKind};
use crate::tensor::{DType, npy};
use crate::text::join;
use crate::timing::{Request, Samples};
use crate::workload::examine::{count_invalid, mismatches};
use crate::workload::{BufferSpec, Prepared, Slot};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::rc::Rc;

/// The expected outputs that stay on the device.
const KEPT_EXPECTATIONS: usize = 16;

/// How far a review may go.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Review {
    /// The number of runs is fixed.
    WithoutRunning,
    MayRun,
}

/// What right outputs are.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Expectation {
    pub buffers: Vec<(String, BufferSpec)>,
    pub rtol: Option<f64>,
    pub atol: Option<f64>,
}

/// An expected output on the device.
pub(super) struct Expected {
    spec: BufferSpec,
    buffer: Buffer,
    /// The mean size of its finite values. A fixed absolute tolerance would pass zeros for an output of small values.
    magnitude: f64,
}

impl Expected {
    fn new(ctx: &Context, spec: &BufferSpec) -> Result<Self> {
        let (buffer, dtype) = (Slot::new(ctx, spec, 0)?.buffer, spec.shape.dtype());
        let bytes = buffer.to_bytes(ctx)?;
        let sizes = dtype.elements(&bytes).map(|bits| dtype.decode(bits).abs()).filter(|size| size.is_finite());
        Ok(Expected {
            spec: spec.clone(),
            buffer,
            magnitude: sizes.map(|size| size / spec.shape.elements() as f64).sum(),
        })
    }
}

/// Room for another order of summation, and none for a wrong algorithm.
fn default_tolerance(dtype: DType) -> f64 {
    match dtype {
        DType::F64 => 1e-9,
        DType::F32 => 1e-4,
        DType::F16 => 1e-2,
        DType::Bf16 => 5e-2,
        _ if dtype.is_float() => 0.25,
        _ => 0.0,
    }
}

/// The buffers that are marked as outputs, or that a run changed.
fn results<'s>(workload: &'s LoadedWorkload) -> impl Iterator<Item = (&'s String, &'s Rc<Slot>)> {
    let is_result =
        |slot: &Rc<Slot>| slot.spec.is_output || workload.in_place.iter().any(|changed| Rc::ptr_eq(changed, slot));
    workload.program().into_iter().flat_map(Prepared::named_slots).filter(move |(_, slot)| is_result(slot))
}

fn not_finite(name: &str, slot: &Slot, count: u64) -> String {
    format!("{count} of the {} elements of `{name}` are NaN or infinite", slot.spec.shape.elements())
}

impl LocalSampler<'_> {
    fn workload(&self, candidate: usize) -> Result<&LoadedWorkload<'_>> {
        self.workloads.get(&candidate).ok_or_else(|| unknown(candidate))
    }

    /// Fails on a write outside a buffer, and warns of doubtful outputs. The answer has no times.
    pub fn review(&mut self, candidate: usize, depth: Review) -> Result<Samples> {
        let ctx = self.resources.ctx.clone();
        let Some(prepared) = self.workload(candidate)?.program() else { return self.review_closure(candidate, depth) };
        prepared.check_guards(&ctx)?;
        let (mut found, mut marked) = (Samples::default(), Vec::new());
        for (place, (name, slot)) in prepared.named_slots().enumerate() {
            let is_result = slot.spec.is_output || slot.dirty.get();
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
        slots.iter().try_for_each(|slot| slot.mark_differently(&ctx))?;
        let run = BatchTimer::new(&mut self.resources, workload, false)?.take(&Request::new(Method::Events, 1, 1))?;
        (spent.launches, spent.device_us) = (run.launches, run.device_us);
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

    fn review_closure(&mut self, candidate: usize, depth: Review) -> Result<Samples> {
        if depth == Review::WithoutRunning {
            return Ok(Samples::default());
        }
        let (mut found, left) = self.work_left_behind(candidate)?;
        found.warnings.extend(left.map(|time| {
            let advice = "queue it on the context's stream, or make that stream wait for it";
            Warning::new(
                WarningKind::OtherStream,
                format!(
                    "the device worked for {time} more after the stream was done, which is not in the figure; {advice}"
                ),
            )
        }));
        Ok(found)
    }

    /// Saves the buffers, or only the results, as `NAME.npy`. Returns their names.
    pub fn dump(&self, candidate: usize, folder: &Path, only_results: bool) -> Result<Vec<String>> {
        let workload = self.workload(candidate)?;
        let all = workload.program().into_iter().flat_map(Prepared::named_slots);
        let chosen: Vec<_> = if only_results { results(workload).collect() } else { all.collect() };
        std::fs::create_dir_all(folder).map_err(|error| Error::writing(folder, error))?;
        for (name, slot) in &chosen {
            npy::write(
                &folder.join(format!("{name}.npy")),
                &slot.spec.shape,
                &slot.buffer.to_bytes(&self.resources.ctx)?,
            )?;
        }
        Ok(chosen.into_iter().map(|(name, _)| name.clone()).collect())
    }

    pub fn result_names(&self, candidate: usize) -> Result<Vec<String>> {
        Ok(results(self.workload(candidate)?).map(|(name, _)| name.clone()).collect())
    }

    /// Says what is wrong with the results of the run just made, if anything. One with no expectation must be finite.
    pub fn check(&mut self, candidate: usize, expectation: &Expectation) -> Result<Option<String>> {
        let (ctx, workload) = (&self.resources.ctx, self.workloads.get(&candidate).ok_or_else(|| unknown(candidate))?);
        for (name, spec) in &expectation.buffers {
            let Some((_, slot)) =
                workload.program().and_then(|prepared| prepared.named_slots().find(|(own, _)| *own == name))
            else {
                return Ok(Some(format!("it has no buffer `{name}`")));
            };
            if slot.spec.shape.elements() != spec.shape.elements() {
                return Ok(Some(format!("`{name}` is {}, and {} was expected", slot.spec.shape, spec.shape)));
            }
            if !self.expected.iter().any(|known| known.spec == *spec) {
                self.expected.truncate(KEPT_EXPECTATIONS - 1);
                self.expected.insert(0, Expected::new(ctx, spec)?);
            }
            for expected in self.expected.iter().filter(|known| known.spec == *spec) {
                if let Some(difference) = describe_difference(ctx, name, slot, expected, expectation)? {
                    return Ok(Some(difference));
                }
            }
        }
        for (name, slot) in
            results(workload).filter(|(name, _)| expectation.buffers.iter().all(|(expected, _)| expected != *name))
        {
            if let special @ 1.. = count_invalid(ctx, &slot.buffer)?[1] {
                return Ok(Some(not_finite(name, slot, special)));
            }
        }
        Ok(None)
    }
}

fn describe_difference(
    ctx: &Context,
    name: &str,
    slot: &Slot,
    expected: &Expected,
    expectation: &Expectation,
) -> Result<Option<String>> {
    let (shape, usual) = (&slot.spec.shape, default_tolerance(slot.spec.shape.dtype()));
    let least_step = if shape.dtype().is_float() { shape.dtype().decode(1) } else { 0.0 };
    let (rtol, atol) =
        (expectation.rtol.unwrap_or(usual), expectation.atol.unwrap_or((usual * expected.magnitude).max(least_step)));
    let expected = &expected.buffer;
    let Some((wrong, first)) = mismatches(ctx, &slot.buffer, expected, rtol, atol)? else { return Ok(None) };
    let (got, wanted) = (slot.buffer.element(ctx, first)?, expected.element(ctx, first)?);
    let all = shape.elements();
    Ok(Some(format!(
        "{wrong} of the {all} elements of `{name}` are off (rtol {rtol:e}, atol {atol:.1e}); element {first} is {got}, not {wanted}"
    )))
}
