//! What several ops do with their operands' types and dimensions.

use crate::error::{Result, require};
use crate::tensor::DType;
use crate::text::join;

/// Wrapping arithmetic gives signed and unsigned integers the same bits, so they share their kernels.
pub(super) fn kernel_type(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { dtype.bits_type() }
}

pub(super) fn without(values: &[u64], place: usize) -> Vec<u64> {
    [&values[..place], &values[place + 1..]].concat()
}

/// NumPy's rule.
pub(super) fn broadcast(all: &[&[u64]]) -> Result<Vec<u64>> {
    let mut result = vec![1; all.iter().map(|dims| dims.len()).max().unwrap_or(0)];
    for dims in all {
        for (common, &dim) in result.iter_mut().rev().zip(dims.iter().rev()) {
            require!(
                dim == *common || dim == 1 || *common == 1,
                "the shapes {} do not broadcast: aligned at their last axes, {common} meets {dim}, and one of the two must be 1",
                join(all.iter().map(|dims| join(*dims, "x")), " and ")
            );
            *common = dim.max(*common);
        }
    }
    Ok(result)
}
