//! Where lanes take turns, a kernel that relies on their running in step gives other values in another order.

use super::batch_timer::BatchTimer;
use super::resources::TimingResources;
use super::workload::LoadedWorkload;
use crate::device::Buffer;
use crate::error::{Error, Result};
use crate::results::Method;
use crate::tensor::Tolerances;
use crate::timing::Request;
use crate::verify::{Pair, TypicalSizes, compare, has_changed};
use indexmap::IndexMap;

/// Runs a workload that may do so once in each order, and leaves it as if it had not run.
pub(super) fn check_order_of_lanes(resources: &mut TimingResources, workload: &mut LoadedWorkload) -> Result<()> {
    let Some(sign) = workload.program().and_then(|prepared| prepared.lockstep_sign()).cloned() else { return Ok(()) };
    let ctx = resources.ctx.clone();
    let forward = results_of_a_run(resources, workload)?;
    ctx.reverse_lanes(true);
    let backward = results_of_a_run(resources, workload);
    ctx.reverse_lanes(false);
    let backward = backward?;
    workload.refresh(&ctx, true)?;
    workload.runs = 0;
    workload.changed.clear();

    for (name, actual) in &backward {
        let is_alike = match forward.get(name) {
            Some(expected) => {
                let pairs = [Pair { name, actual, expected }];
                compare(&ctx, &pairs, &Tolerances::default(), &TypicalSizes::default())?.flaw.is_none()
            }
            None => false,
        };
        if !is_alike {
            return Err(Error::Compile(format!(
                "{sign}: `{name}` depends on the order of a wave's lanes, so the kernel relies on lockstep, which the cpu back end does not have; put __syncwarp() between its steps on shared memory, or run it on a GPU"
            )));
        }
    }
    Ok(())
}

fn results_of_a_run(
    resources: &mut TimingResources,
    workload: &mut LoadedWorkload,
) -> Result<IndexMap<String, Buffer>> {
    let ctx = resources.ctx.clone();
    workload.refresh(&ctx, true)?;
    let run = BatchTimer::new(resources, workload, false)?.take(&Request::new(Method::Events, 1, 1));
    run.map_err(|error| workload.after_failure(error))?;
    workload.note_changes(&ctx, |slot| has_changed(&ctx, slot))?;
    let mut results = IndexMap::new();
    for (name, slot) in workload.results() {
        results.insert(name.clone(), slot.buffer.duplicate(&ctx)?);
    }
    Ok(results)
}
