//! Runs the kernels of kernels/compare.hip on one output and its expected values.

use super::scales::{Scales, TypicalSizes};
use super::scan::scan;
use super::values::Values;
use crate::device::{Arg, Buffer, Context};
use crate::error::Result;
use crate::tensor::{DType, as_bytes, least_tolerance, usual_tolerance};

/// The kernel sums squares as whole numbers of this unit, so that the sum does not depend on their order.
const UNIT_OF_SQUARES: f64 = 1.0 / (1 << 20) as f64;

pub(super) struct Differences {
    /// The elements outside their tolerance.
    pub wrong: u64,
    pub first_wrong: u64,
    /// This and the next two are counted only with the typical sizes.
    pub differing: u64,
    /// The elements that say something of the kernel: all but zeros and unwritten values that are matched exactly.
    pub counted: u64,
    /// The sum of the squares of each error over its tolerance.
    pub squares: f64,
    pub max_abs_error: f64,
    pub max_rel_error: f64,
    pub largest_expected: f64,
    /// Whether an expected value is outside the tolerance of zero.
    pub is_significant: bool,
    pub expects_not_finite: bool,
    pub has_wrong_not_finite: bool,
}

pub(super) struct Comparer<'c> {
    ctx: &'c Context,
    elements: u64,
    actual: Values,
    expected: Values,
    /// What the output started as, where that tells which elements were written.
    before: Option<(Values, Buffer)>,
    rtol: f64,
    atol: f64,
    /// `atol` rises to this fraction of the typical size. It is 0 if `atol` was given.
    fraction: f64,
    scale: f64,
    scales: Option<Scales>,
}

impl<'c> Comparer<'c> {
    /// The tolerances that are not given are those of `dtype`. All are multiplied by `scale`.
    pub fn new(
        ctx: &'c Context,
        [actual, expected]: [&Buffer; 2],
        dtype: DType,
        [rtol, atol]: [Option<f64>; 2],
        scale: f64,
    ) -> Result<Self> {
        Ok(Comparer {
            ctx,
            elements: actual.shape().elements(),
            actual: Values::new(ctx, actual)?,
            expected: Values::new(ctx, expected)?,
            before: None,
            rtol: rtol.unwrap_or(usual_tolerance(dtype)),
            atol: atol.unwrap_or(least_tolerance(dtype)),
            fraction: if atol.is_some() { 0.0 } else { usual_tolerance(dtype) },
            scale,
            scales: None,
        })
    }

    /// `dims` say where the rows are.
    pub fn add_typical_sizes(
        &mut self,
        name: &str,
        before: Option<Buffer>,
        dims: &[u64],
        typical: &TypicalSizes,
    ) -> Result<()> {
        if let Some(buffer) = before {
            self.before = Some((Values::new(self.ctx, &buffer)?, buffer));
        }
        if self.fraction > 0.0 {
            self.scales = Some(Scales::new(self.ctx, name, &self.packed_expected(), dims, typical)?);
        }
        Ok(())
    }

    pub fn differences(&self) -> Result<Differences> {
        let expected = self.packed_expected();
        let tolerance = self.packed_tolerance();
        let arguments =
            [Arg::Bytes(&self.actual.bytes), Arg::Bytes(&expected), self.elements.into(), Arg::Bytes(&tolerance)];
        let words: [u64; 11] = scan(self.ctx, ("compare.hip", "compare"), self.elements, &arguments)?;
        let size = |bits: u64| f64::from_bits(bits).min(f64::MAX);
        Ok(Differences {
            wrong: words[0],
            first_wrong: !words[1],
            differing: words[2],
            counted: words[3],
            squares: words[4] as f64 * UNIT_OF_SQUARES,
            max_abs_error: size(words[5]),
            max_rel_error: size(words[6]),
            largest_expected: size(words[7]),
            is_significant: words[8] > 0,
            expects_not_finite: words[9] > 0,
            has_wrong_not_finite: words[10] > 0,
        })
    }

    /// `None` if the expected value is not finite.
    pub fn tolerance_at(&self, index: u64) -> Result<Option<f64>> {
        let expected = self.packed_expected();
        let tolerance = self.packed_tolerance();
        let arguments = [Arg::Bytes(&expected), index.into(), Arg::Bytes(&tolerance)];
        let [bits] = scan(self.ctx, ("compare.hip", "tolerance_at"), 1, &arguments)?;
        let tolerance = f64::from_bits(bits);
        Ok(tolerance.is_finite().then_some(tolerance))
    }

    pub fn describe_limits(&self) -> String {
        let Comparer { rtol, atol, fraction, .. } = self;
        if self.scales.is_some() {
            format!("rtol {rtol:e}, atol {fraction:e} of the typical size")
        } else if rtol + atol == 0.0 {
            "compared exactly".into()
        } else {
            format!("rtol {rtol:e}, atol {atol:e}")
        }
    }

    /// `Expected` of kernels/compare.hip.
    fn packed_expected(&self) -> Vec<u8> {
        let before = self.before.as_ref().map_or(&self.expected, |(values, _)| values);
        [&self.expected.bytes[..], &before.bytes, &as_bytes(&[self.before.is_some().into()])].concat()
    }

    /// `Tolerance` of kernels/compare.hip.
    fn packed_tolerance(&self) -> Vec<u8> {
        let limits = [self.rtol, self.atol, self.fraction].map(|limit| (self.scale * limit).to_bits());
        as_bytes(&[&limits[..], &Scales::words(self.scales.as_ref())].concat())
    }
}
