//! Compares outputs with expected ones, and says where and by how much they differ.

use super::scales::{Scales, TypicalSizes};
use super::scan::{count_invalid, scan};
use super::values::Values;
use crate::device::{Arg, Buffer, Context};
use crate::error::Result;
use crate::results::{Check, WrongElement};
use crate::tensor::{Shape, Tolerances, as_bytes, least_tolerance, usual_tolerance};
use crate::text::join;
use serde::{Deserialize, Serialize};

/// An output, and what it should be.
pub(crate) struct Pair<'a> {
    /// What messages and tolerances call it.
    pub name: &'a str,
    /// What the candidate wrote.
    pub actual: &'a Buffer,
    /// It may have another type and layout.
    pub expected: &'a Buffer,
}

/// What comparing one run's outputs showed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Verification {
    /// All but what they were held against.
    pub check: Check,
    /// Why it did not pass.
    pub flaw: Option<String>,
    /// Whether zeros would have failed.
    pub is_significant: bool,
    /// Whether an expected value is NaN or infinite.
    pub expects_not_finite: bool,
    /// Whether the wrong values are all numbers that are off by no more than the check's largest error.
    pub is_only_inexact: bool,
}

impl Verification {
    pub fn passed() -> Self {
        Verification { check: Check { passed: true, ..Default::default() }, ..Default::default() }
    }

    /// Sums up this run and a later one.
    pub fn and(self, later: Verification) -> Self {
        Verification { check: self.check.and(later.check), flaw: self.flaw.or(later.flaw), ..self }
    }

    /// Fails it, unless it has failed already.
    pub fn fail(&mut self, flaw: String) {
        self.check.passed = false;
        self.is_only_inexact = false;
        self.flaw.get_or_insert(flaw);
    }
}

/// `Differences` of kernels/compare.hip.
type Differences = [u64; 7];

/// Compares each pair on the device.
pub(crate) fn compare(
    ctx: &Context,
    pairs: &[Pair],
    tolerances: &Tolerances,
    typical: &TypicalSizes,
) -> Result<Verification> {
    compare_scaled(ctx, pairs, tolerances, typical, 1.0)
}

/// With every tolerance multiplied by `scale`.
pub(super) fn compare_scaled(
    ctx: &Context,
    pairs: &[Pair],
    tolerances: &Tolerances,
    typical: &TypicalSizes,
    scale: f64,
) -> Result<Verification> {
    let is_float = |pair: &Pair| pair.actual.shape().dtype().is_float();
    let has_floats = pairs.iter().any(is_float);
    let mut all = Verification { is_only_inexact: true, ..Default::default() };
    for pair @ Pair { name, actual, expected } in pairs {
        let count = actual.shape().elements();
        if count != expected.shape().elements() {
            all.fail(format!("`{name}` is {}, and {} was expected", actual.shape(), expected.shape()));
            continue;
        }
        let given = tolerances.given(name, is_float(pair) || !has_floats);
        let ([wrong, complement_of_first, max_abs, max_rel, significant, expects_not_finite, wrong_not_finite], limits) =
            pair.differences(ctx, given, typical, scale)?;
        let [max_abs, max_rel] = [max_abs, max_rel].map(|bits| f64::from_bits(bits).min(f64::MAX));
        let check = &mut all.check;
        (check.elements, check.wrong) = (check.elements + count, check.wrong + wrong);
        (check.max_abs_error, check.max_rel_error) =
            (check.max_abs_error.max(max_abs), check.max_rel_error.max(max_rel));
        all.is_significant |= significant > 0;
        all.expects_not_finite |= expects_not_finite > 0;
        all.is_only_inexact &= wrong_not_finite == 0;
        if wrong > 0 && all.flaw.is_none() {
            let (element, description, is_marker) = pair.wrong_element(ctx, !complement_of_first)?;
            let amount = if max_abs > 0.0 { format!(" by up to {max_abs:.2e}") } else { String::new() };
            let kind = match is_marker && count_invalid(ctx, actual)?[0] == wrong {
                true => "were never written (check the grid and the size arguments)".into(),
                false if given == [None; 2] && tolerances.given(name, true) != given => format!(
                    "are off{amount} ({limits}: a tolerance for all outputs does not reach integers beside floats, so name it with --atol {name}=1)"
                ),
                false => format!("are off{amount} ({limits})"),
            };
            all.flaw = Some(format!("{wrong} of the {count} elements of `{name}` {kind}; {description}"));
            check.first_wrong = Some(element);
        }
    }
    all.check.passed = all.flaw.is_none();
    Ok(all)
}

impl Pair<'_> {
    /// Also gives the tolerances in words.
    fn differences(
        &self,
        ctx: &Context,
        [rtol, atol]: [Option<f64>; 2],
        typical: &TypicalSizes,
        scale: f64,
    ) -> Result<(Differences, String)> {
        let own = self.actual.shape();
        let other = self.expected.shape();
        let is_coarser = own.dtype().is_float() && usual_tolerance(other.dtype()) > usual_tolerance(own.dtype());
        let dtype = if is_coarser { other.dtype() } else { own.dtype() };
        let share = usual_tolerance(dtype);
        let rtol = rtol.unwrap_or(share);
        let least = atol.unwrap_or(least_tolerance(dtype));
        let actual = Values::new(ctx, self.actual)?;
        let expected = Values::new(ctx, self.expected)?;
        let run = |scales: Option<&Scales>| {
            let tolerance = as_bytes(
                &[&[rtol, least, share].map(|limit| (scale * limit).to_bits())[..], &Scales::words(scales)].concat(),
            );
            let [actual, expected, tolerance] =
                [&actual.bytes, &expected.bytes, &tolerance].map(|bytes| Arg::Bytes(bytes));
            scan(ctx, ("compare.hip", "compare"), own.elements(), &[actual, expected, own.elements().into(), tolerance])
        };
        // Many outputs pass without the scales, which only loosen the check.
        let found: Differences = run(None)?;
        if found[0] == 0 || atol.is_some() || share == 0.0 {
            let limits =
                if rtol + least == 0.0 { "compared exactly".into() } else { format!("rtol {rtol:e}, atol {least:e}") };
            return Ok((found, limits));
        }
        let scales = Scales::new(ctx, self.name, &expected, self.shaped().dims(), typical)?;
        Ok((run(Some(&scales))?, format!("rtol {rtol:e}, atol {share:e} of the typical size")))
    }

    /// The side that tells where the rows are, if one is flat.
    fn shaped(&self) -> &Shape {
        let rank = |shape: &&Shape| shape.dims().iter().filter(|&&dim| dim > 1).count();
        std::cmp::max_by_key(self.actual.shape(), self.expected.shape(), rank)
    }

    /// Also gives it in words, and whether it still holds its marker.
    fn wrong_element(&self, ctx: &Context, index: u64) -> Result<(WrongElement, String, bool)> {
        let dtype = self.actual.shape().dtype();
        let bits = self.actual.element(ctx, index)?;
        let actual = dtype.spell(bits);
        let expected = self.expected.shape().dtype().spell(self.expected.element(ctx, index)?);
        let dims = self.shaped().dims();
        let mut place = format!("element {index}");
        if dims.len() > 1 {
            let coordinate = |axis: usize| index / dims[axis + 1..].iter().product::<u64>() % dims[axis];
            place += &format!(" (at {})", join((0..dims.len()).map(coordinate), ", "));
        }
        let description = format!("{place} is {actual}, not {expected}");
        // A narrow type may hold the marker's value by chance.
        let is_marker = bits == dtype.markers()[0] && (dtype.size() >= 4 || (dtype.is_float() && dtype.size() == 2));
        Ok((WrongElement { buffer: self.name.into(), index, actual, expected }, description, is_marker))
    }
}
