//! Shares out lines among blocks of one thread, and builds `Neighbours` of kernels/strips.h.

use super::lines::{Lines, MOST_SPLITS};
use crate::device::Context;
use crate::tensor::as_bytes;

/// As in the kernels.
const WIDEST_STRIP: u64 = 1024;
const LANES_OF_ONE_LINE: u64 = 128;

/// A line up to this long would fill too little of a vector.
const SHORT_LINE: u64 = 8;
/// A lane adds at most so many values one after another, which bounds its rounding error.
const MOST_ROWS: u64 = 8192;
/// A piece of fewer elements is not worth another core.
const SMALLEST_PIECE: u64 = 1 << 15;
const PIECES_PER_CORE: u64 = 4;

/// Gives the lines with a block for each strip and piece, and the bytes of their `Neighbours`.
pub(super) fn in_strips(ctx: &Context, lines: Lines) -> (Lines, Vec<u8>) {
    let side_by_side = if lines.across || lines.length <= SHORT_LINE { lines.nearest.size } else { 1 };
    let strips = lines.count / side_by_side * side_by_side.div_ceil(WIDEST_STRIP);
    let rows = if side_by_side == 1 { lines.length / LANES_OF_ONE_LINE } else { lines.length };
    let for_cores = (PIECES_PER_CORE * u64::from(ctx.info().compute_units)).div_ceil(strips);
    let worthwhile = lines.length * side_by_side.min(WIDEST_STRIP) / SMALLEST_PIECE;
    let splits = for_cores.min(worthwhile).max(rows.div_ceil(MOST_ROWS)).clamp(1, MOST_SPLITS);
    let neighbours = as_bytes(&[side_by_side, lines.nearest.strides[0], lines.nearest.strides[1]]);
    (lines.serial(strips, splits), neighbours)
}
