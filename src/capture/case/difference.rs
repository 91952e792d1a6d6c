//! How a replay's buffer differs from what the application's launch left.

use super::assembly::Case;
use super::memory::{Pages, chunks};
use crate::error::Result;
use crate::tensor::DType;

const BYTES_AT_ONCE: u64 = 1 << 20;
/// The likeliest first.
const FLOATS: [DType; 4] = [DType::F32, DType::F64, DType::F16, DType::Bf16];
/// Small integers read as floats are smaller than this.
const LEAST_FLOAT: f64 = 1e-30;

pub(super) struct Difference {
    /// The index of the buffer in its case.
    pub buffer: usize,
    pub description: String,
    /// A type in which it is no more than another order of summation gives.
    pub is_rounding_in: Option<DType>,
}

/// Beside the typical size of the values that differ, since a sum may cancel.
fn is_rounding(dtype: DType, found: &[u8], expected: &[u8]) -> bool {
    let pairs = || {
        let differing =
            dtype.elements(found).zip(dtype.elements(expected)).filter(|(found, expected)| found != expected);
        differing.map(|(found, expected)| (dtype.decode(found), dtype.decode(expected)))
    };
    let typical = pairs().map(|(_, expected)| expected.abs()).sum::<f64>() / pairs().count() as f64;
    let is_near = |(found, expected): (f64, f64)| {
        (found - expected).abs() <= crate::tensor::usual_tolerance(dtype) * (expected.abs() + typical)
    };
    found.len().is_multiple_of(dtype.size()) && typical.is_finite() && typical > LEAST_FLOAT && pairs().all(is_near)
}

impl Difference {
    /// `found` is all of the buffer at `index`, with its margins.
    pub fn find(case: &Case, index: usize, found: &[u8], pages: &Pages) -> Result<Option<Self>> {
        let buffer = &case.buffers[index];
        let mut first_offset = None;
        let mut count = 0_usize;
        let mut floats = match buffer.dtype() {
            Some(dtype) => Vec::from_iter(dtype.is_float().then_some(dtype)),
            None => Vec::from(FLOATS),
        };
        for part in chunks(0..found.len() as u64, BYTES_AT_ONCE) {
            let found = &found[part.start as usize..part.end as usize];
            let expected = case.part_of(buffer, &buffer.after, &part, pages)?;
            if found == expected {
                continue;
            }
            for (offset, (found, expected)) in (part.start..).zip(found.iter().zip(&expected)) {
                if found != expected {
                    first_offset.get_or_insert(offset);
                    count += 1;
                }
            }
            floats.retain(|&dtype| is_rounding(dtype, found, &expected));
        }
        let Some(offset) = first_offset else { return Ok(None) };
        let description =
            format!("{count} of the {} bytes of `{}` differ, the first at {offset}", found.len(), buffer.name);
        Ok(Some(Difference { buffer: index, description, is_rounding_in: floats.first().copied() }))
    }
}
