//! Orders and merges the dimensions of strided operands, and builds `Indexer` of kernels/indexer.h.

use crate::device::{Buffer, Context};
use crate::error::Result;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Dimension {
    pub size: u64,
    /// One for each operand.
    pub strides: Vec<u64>,
}

/// Never empty. The fastest comes first.
#[derive(Clone, Debug)]
pub(crate) struct Dimensions(pub Vec<Dimension>);

pub(crate) struct Indexer {
    pub words: Vec<u64>,
    /// What the words point to.
    pub table: Option<Buffer>,
}

impl Dimensions {
    /// In row-major order, without dimensions of size 1.
    pub fn new(dims: &[u64], strides: &[&[u64]]) -> Self {
        let dimension =
            |axis: usize| Dimension { size: dims[axis], strides: strides.iter().map(|of| of[axis]).collect() };
        Self::or_single((0..dims.len()).rev().filter(|&axis| dims[axis] > 1).map(dimension).collect(), strides.len())
    }

    fn or_single(all: Vec<Dimension>, operands: usize) -> Self {
        Dimensions(if all.is_empty() { vec![Dimension { size: 1, strides: vec![0; operands] }] } else { all })
    }

    /// Orders by the strides of one operand, and merges.
    pub fn fastest_first(mut self, operand: usize) -> Self {
        self.0.sort_by_key(|dimension| dimension.strides[operand].wrapping_sub(1));
        self.merged()
    }

    /// Merges neighbours that are dense in every operand.
    pub fn merged(mut self) -> Self {
        self.0.dedup_by(|outer, inner| {
            let dense = inner
                .strides
                .iter()
                .zip(&outer.strides)
                .all(|(step, next)| step.checked_mul(inner.size) == Some(*next));
            inner.size *= if dense { outer.size } else { 1 };
            dense
        });
        self
    }

    /// Drops the dimensions along which nothing moves.
    pub fn without_repeats(mut self) -> Self {
        let operands = self.0[0].strides.len();
        self.0.retain(|dimension| dimension.strides.iter().any(|&stride| stride != 0));
        Self::or_single(self.0, operands)
    }

    pub fn elements(&self) -> u64 {
        self.0.iter().map(|dimension| dimension.size).product()
    }

    pub fn indexer(&self, ctx: &Context) -> Result<Indexer> {
        let (inner, slowest) = self.0.split_at(self.0.len() - 1);
        let rows: Vec<_> = inner
            .iter()
            .flat_map(|dimension| [&[dimension.size][..], &divider(dimension.size), &dimension.strides].concat())
            .collect();
        let table = (!rows.is_empty()).then(|| Buffer::from_words(ctx, &rows)).transpose()?;
        let words =
            [&[table.as_ref().map_or(0, Buffer::address), inner.len() as u64][..], &slowest[0].strides].concat();
        Ok(Indexer { words, table })
    }
}

/// A multiplier and a shift with which n / size is (mulhi(n, multiplier) + n) >> shift, for n below 2^63.
fn divider(size: u64) -> [u64; 2] {
    let shift = size.next_power_of_two().ilog2();
    [((u128::from((1 << shift) - size) << 64) / u128::from(size)) as u64 + 1, shift.into()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_divider_is_exact_around_multiples() {
        for size in [1, 2, 3, 7, 1000, 65537, (1 << 32) + 1, (1 << 55) - 1] {
            let [multiplier, shift] = divider(size);
            for n in [0, size - 1, size, 3 * size - 1, (1 << 62) / size * size - 1, 1 << 62] {
                assert_eq!((((u128::from(n) * u128::from(multiplier)) >> 64) as u64 + n) >> shift, n / size);
            }
        }
    }

    #[test]
    fn permuted_dense_operands_become_one_dimension() {
        let merged = Dimensions::new(&[2, 1, 3, 4], &[&[4, 9, 8, 1], &[4, 5, 8, 1]]).fastest_first(0);
        assert_eq!(merged.0, [Dimension { size: 24, strides: vec![1, 1] }]);
    }
}
