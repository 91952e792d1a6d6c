//! Makes a run find its inputs, and its code, in no cache.

use super::workload::{LoadedWorkload, Work};
use crate::device::{Arg, Buffer, Context, Launch, LaunchConfig};
use crate::error::{Error, Result, input};
use crate::kernels;
use crate::tensor::{DType, Fill, Shape};
use crate::text::variable;
use crate::workload::{Program, generate_arguments};

/// Caches do not evict strictly by age, so twice their size passes through.
const OVERSHOOT: u64 = 2;
/// Past this many copies, a flush is quicker to set up.
const MOST_COPIES: u64 = 64;

pub(super) fn last_cache_bytes(ctx: &Context) -> Result<u64> {
    const NAME: &str = "HIPTIME_LAST_CACHE_BYTES";
    let bytes = match variable(NAME) {
        Some(text) => text.parse::<u64>().map_err(|_| input!("{NAME} is `{text}`; set it to a whole number"))?,
        None => ctx.info().last_cache_bytes,
    };
    Ok(bytes.max(16))
}

fn bytes_to_evict(ctx: &Context) -> Result<u64> {
    Ok(last_cache_bytes(ctx)?.saturating_mul(OVERSHOOT))
}

/// A launch that reads more than the last cache level holds.
pub(super) fn flush(ctx: &Context) -> Result<Launch> {
    let packs = bytes_to_evict(ctx)? / 16;
    let zeros: Buffer =
        generate_arguments(ctx, &[Shape::new(DType::U32, &[packs, 4])?], 0, Fill::Zeros)?.swap_remove(0);
    kernels::builtin(ctx, "scan.hip", "flush")?.bind(
        ctx,
        LaunchConfig::covering(packs, 256, 256),
        &[Arg::Buffer(&zeros), packs.into()],
    )
}

/// A launch that empties the instruction caches. It has blocks enough that some reach every compute unit.
pub(super) fn invalidation(ctx: &Context) -> Result<Launch> {
    let config = LaunchConfig::blocks([60 * ctx.info().compute_units], [64]);
    kernels::builtin(ctx, "clock.hip", "invalidate_instructions")?.bind(ctx, config, &[0u32.into()])
}

/// Has the workload rotate through copies of its buffers if it can, or use one set. Returns whether it rotates.
///
/// Rotating lets runs follow each other inside one sample. It needs to know how much a run reads, and buffers that
/// nothing has to refill, since a refill would warm them.
pub(super) fn arrange_copies(ctx: &Context, workload: &mut LoadedWorkload, cold: bool) -> Result<bool> {
    let Work::Program(prepared) = &mut workload.work else { return Ok(false) };
    let program = &prepared.program;
    let can_rotate = cold
        && workload.runs > 0
        && workload.changed.is_empty()
        && !prepared.resets()
        && !program.has_adopted_buffers();
    let wanted = if can_rotate { copies_to_rotate(ctx, program)? } else { 1 };
    let before = prepared.copies();
    match prepared.set_copies(ctx, wanted) {
        Err(Error::OutOfMemory(_)) => prepared.set_copies(ctx, 1)?,
        other => other?,
    }
    // Filling has just warmed the newest copies.
    if prepared.copies() > before {
        flush(ctx)?.queue(ctx)?;
    }
    Ok(prepared.copies() > 1)
}

/// Enough copies that each has left the cache when its turn comes again, or 1 if that is unknown or too many.
fn copies_to_rotate(ctx: &Context, program: &Program) -> Result<usize> {
    let (_, moved_bytes) = program.work();
    let Some(moved_bytes) = moved_bytes else { return Ok(1) };
    let held_bytes: u64 = program.buffers.values().map(|spec| spec.shape.distinct_bytes()).sum();
    let bytes_per_run = held_bytes.min(moved_bytes as u64).max(1);
    let copies = 1 + bytes_to_evict(ctx)?.div_ceil(bytes_per_run);
    Ok(if copies <= MOST_COPIES { copies as usize } else { 1 })
}
