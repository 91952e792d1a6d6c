use super::{DType, Number};
use crate::error::{Result, input, require};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// What a buffer starts as. A fill covers the whole storage in order, gaps between strided elements included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Fill {
    /// Uniform over -1..1 for floats, 0..128 for integers, and both values for `bool`.
    #[default]
    Random,
    /// Uniform from the first number up to, and not including, the second. The same bytes on every back end.
    Uniform(Number, Number),
    /// The standard normal distribution, for floats.
    Normal,
    /// All zero.
    Zeros,
    /// One value everywhere.
    Constant(Number),
    /// 0, 1, 2 and so on. Integers wrap, and floats stop at their largest value.
    Iota,
}

impl Fill {
    /// Whether the seed decides its values.
    pub(crate) fn is_seeded(self) -> bool {
        matches!(self, Fill::Random | Fill::Uniform(..) | Fill::Normal)
    }

    /// Refuses a fill that `dtype` cannot hold.
    pub(crate) fn check(self, dtype: DType) -> Result<()> {
        match self {
            Fill::Uniform(..) if dtype.is_float() => self.real_bounds(dtype).map(drop),
            Fill::Uniform(..) => self.whole_bounds(dtype).map(drop),
            Fill::Constant(value) => value.bits(dtype).map(drop),
            Fill::Normal if !dtype.is_float() => {
                Err(input!("`normal` needs a float type; for {dtype} use uniform=LO..HI"))
            }
            _ => Ok(()),
        }
    }

    /// The range that a uniform fill of integers draws from.
    pub(crate) fn whole_bounds(self, dtype: DType) -> Result<Range<i128>> {
        let all = dtype.whole_range().unwrap_or_default();
        let Fill::Uniform(low, high) = self else { return Ok(0..all.end.min(128)) };
        let (Some(low), Some(high)) = (low.whole(), high.whole()) else {
            return Err(input!("{dtype} takes whole numbers, not {low}..{high}"));
        };
        require!(low < high, "uniform={low}..{high} is empty; HI is excluded, so it must be above LO");
        require!(
            all.start <= low && high <= all.end,
            "uniform={low}..{high} does not fit in {dtype}, which holds {all:?}"
        );
        Ok(low..high)
    }

    /// For a uniform fill of floats: its low end and width, then the first and last values of `dtype` inside it.
    pub(crate) fn real_bounds(self, dtype: DType) -> Result<[f64; 4]> {
        let (low, high) = if let Fill::Uniform(low, high) = self { (low.real(), high.real()) } else { (-1.0, 1.0) };
        require!(low < high, "uniform={low}..{high} is empty; HI is excluded, so it must be above LO");
        let largest = dtype.largest_float();
        let fits = -largest <= low && high <= largest && (high - low).is_finite();
        require!(fits, "uniform={low:e}..{high:e} does not fit in {dtype}, whose largest value is {largest:e}");
        let nearest = |value| dtype.decode(dtype.round(value));
        let first = if nearest(low) < low { next_above(dtype, nearest(low)) } else { nearest(low) };
        let last = if nearest(high) < high { nearest(high) } else { -next_above(dtype, -nearest(high)) };
        require!(first <= last, "{dtype} has no value in {low}..{high}; widen the range");
        Ok([low, high - low, first, last])
    }
}

/// The next value of a float type.
fn next_above(dtype: DType, value: f64) -> f64 {
    let magnitude = dtype.round(value.abs());
    if value < 0.0 { -dtype.decode(magnitude - 1) } else { dtype.decode(magnitude + 1) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_high_end_is_excluded_after_rounding() {
        assert_eq!(Fill::Random.real_bounds(DType::F8E5M2).unwrap(), [-1.0, 2.0, -1.0, 0.875]);
        let [_, _, first, last] = Fill::Uniform((-0.3).into(), 0.0.into()).real_bounds(DType::F8E4M3).unwrap();
        assert_eq!((first, last), (-0.28125, -2f64.powi(-9)));
        assert!(Fill::Uniform(1.01.into(), 1.02.into()).check(DType::F8E4M3).is_err());
    }

    #[test]
    fn integer_ranges_may_end_one_past_the_type() {
        assert_eq!(Fill::Uniform(0.into(), 256.into()).whole_bounds(DType::U8).unwrap(), 0..256);
        assert!(Fill::Uniform(0.into(), 257.into()).check(DType::U8).is_err());
        assert_eq!(Fill::Random.whole_bounds(DType::Bool).unwrap(), 0..2);
    }
}
