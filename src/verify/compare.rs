//! Compares outputs with expected ones, and says where and by how much they differ.

use super::differences::{Comparer, Differences};
use super::scales::TypicalSizes;
use super::scan::count_invalid;
use crate::device::{Buffer, Context};
use crate::error::Result;
use crate::results::{Check, WrongElement};
use crate::tensor::{DType, Shape, Tolerances, usual_tolerance};
use crate::text::join;
use crate::workload::Slot;
use serde::{Deserialize, Serialize};

/// A tolerance leaves room for an unlucky element. Rounding explains errors that are, in root mean square, this
/// fraction of theirs.
const EXPLAINED_BY_ROUNDING: f64 = 1.0 / 6.0;

/// An output, and what it should be.
pub(crate) struct Pair<'a> {
    /// What messages and tolerances call it.
    pub name: &'a str,
    /// What the candidate wrote.
    pub actual: &'a Buffer,
    /// It may have another type and layout.
    pub expected: &'a Buffer,
    /// It knows what the output started as, and so which elements were written.
    pub slot: Option<&'a Slot>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Criterion {
    /// Each element, and for narrow floats their errors as a whole.
    Usual,
    /// Only each element, with its tolerance multiplied by `scale`.
    EachElement { scale: f64 },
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
    /// The size of the largest finite value that was expected.
    pub largest_expected: f64,
    /// Whether it passed only because the reference cannot be trusted on these inputs.
    pub is_excused: bool,
}

impl Verification {
    pub fn passed() -> Self {
        Verification { check: Check { passed: true, ..Default::default() }, ..Default::default() }
    }

    pub fn excused() -> Self {
        Verification { is_excused: true, ..Self::passed() }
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

    fn add(&mut self, elements: u64, found: &Differences) {
        self.check.elements += elements;
        self.check.wrong += found.wrong;
        self.check.max_abs_error = self.check.max_abs_error.max(found.max_abs_error);
        self.check.max_rel_error = self.check.max_rel_error.max(found.max_rel_error);
        self.largest_expected = self.largest_expected.max(found.largest_expected);
        self.is_significant |= found.is_significant;
        self.expects_not_finite |= found.expects_not_finite;
        self.is_only_inexact &= !found.has_wrong_not_finite;
    }
}

/// Compares each pair on the device.
pub(crate) fn compare(
    ctx: &Context,
    pairs: &[Pair],
    tolerances: &Tolerances,
    typical: &TypicalSizes,
) -> Result<Verification> {
    compare_by(ctx, pairs, tolerances, typical, Criterion::Usual)
}

pub(crate) fn compare_by(
    ctx: &Context,
    pairs: &[Pair],
    tolerances: &Tolerances,
    typical: &TypicalSizes,
    criterion: Criterion,
) -> Result<Verification> {
    let has_floats = pairs.iter().any(Pair::is_float);
    let mut all = Verification { is_only_inexact: true, ..Default::default() };
    for pair @ Pair { name, actual, expected, .. } in pairs {
        let elements = actual.shape().elements();
        if elements != expected.shape().elements() {
            all.fail(format!("`{name}` is {}, and {} was expected", actual.shape(), expected.shape()));
            continue;
        }
        let given = tolerances.given(name, pair.is_float() || !has_floats);
        let dtype = pair.coarser_type();
        let is_held_as_a_whole = criterion == Criterion::Usual && given == [None; 2] && is_narrow_float(dtype);
        let scale = if let Criterion::EachElement { scale } = criterion { scale } else { 1.0 };
        let mut comparer = Comparer::new(ctx, [actual, expected], dtype, given, scale)?;
        let mut found = comparer.differences()?;
        // Many outputs pass without their typical sizes, which take several more launches to find.
        if found.wrong > 0 || (is_held_as_a_whole && found.max_abs_error > 0.0) {
            let before = pair.slot.map(|slot| slot.first_contents(ctx)).transpose()?.flatten();
            comparer.add_typical_sizes(name, before, pair.shaped().dims(), typical)?;
            found = comparer.differences()?;
        }
        all.add(elements, &found);
        if all.flaw.is_some() {
            continue;
        }
        if found.wrong > 0 {
            let missed_tolerance = given == [None; 2] && tolerances.given(name, true) != given;
            all.flaw = Some(pair.describe_wrong(ctx, &comparer, &found, missed_tolerance)?);
            all.check.first_wrong = Some(pair.element(ctx, &comparer, found.first_wrong)?);
        } else if is_held_as_a_whole && let Some(flaw) = beyond_rounding(name, dtype, &found) {
            all.check.wrong += found.differing;
            all.flaw = Some(flaw);
        }
    }
    all.check.passed = all.flaw.is_none();
    Ok(all)
}

/// Their tolerances are so wide that a wrong scale or a dropped term fits inside.
fn is_narrow_float(dtype: DType) -> bool {
    dtype.is_float() && dtype.size() <= 2
}

/// Whether outputs of these types have tolerances that may hide a part of the work.
pub(crate) fn has_wide_tolerances(tolerances: &Tolerances, mut dtypes: impl Iterator<Item = DType>) -> bool {
    tolerances.are_given() || dtypes.any(is_narrow_float)
}

fn beyond_rounding(name: &str, dtype: DType, found: &Differences) -> Option<String> {
    let step = dtype.decode(dtype.round(1.0) + 1) - 1.0;
    // A few elements cannot average out, so one of them may be off by a step besides.
    let explained = found.counted as f64 * EXPLAINED_BY_ROUNDING.powi(2) + (step / usual_tolerance(dtype)).powi(2);
    let in_percent = |squares: f64| 100.0 * (squares / found.counted as f64).sqrt();
    (found.squares > explained).then(|| {
        format!(
            "`{name}` is off as a whole: {} of its elements differ, by up to {:.2e}, and in root mean square by {:.0}% of their tolerances, where rounding explains {:.0}%; if that is right, give it an rtol",
            found.differing,
            found.max_abs_error,
            in_percent(found.squares),
            in_percent(explained)
        )
    })
}

impl<'a> Pair<'a> {
    pub fn new(name: &'a str, actual: &'a Buffer, expected: &'a Buffer) -> Self {
        Pair { name, actual, expected, slot: None }
    }

    fn is_float(&self) -> bool {
        self.actual.shape().dtype().is_float()
    }

    fn coarser_type(&self) -> DType {
        let own = self.actual.shape().dtype();
        let other = self.expected.shape().dtype();
        if own.is_float() && usual_tolerance(other) > usual_tolerance(own) { other } else { own }
    }

    /// The side that tells where the rows are, if one is flat.
    fn shaped(&self) -> &Shape {
        let rank = |shape: &&Shape| shape.dims().iter().filter(|&&dim| dim > 1).count();
        std::cmp::max_by_key(self.actual.shape(), self.expected.shape(), rank)
    }

    fn element(&self, ctx: &Context, comparer: &Comparer, index: u64) -> Result<WrongElement> {
        let spell = |buffer: &Buffer| buffer.element(ctx, index).map(|bits| buffer.shape().dtype().spell(bits));
        Ok(WrongElement {
            buffer: self.name.into(),
            index,
            actual: spell(self.actual)?,
            expected: spell(self.expected)?,
            tolerance: comparer.tolerance_at(index)?,
        })
    }

    fn describe_wrong(
        &self,
        ctx: &Context,
        comparer: &Comparer,
        found: &Differences,
        missed_tolerance: bool,
    ) -> Result<String> {
        let name = self.name;
        let WrongElement { index, actual, expected, tolerance, .. } = self.element(ctx, comparer, found.first_wrong)?;
        let which = format!("{} of the {} elements of `{name}`", found.wrong, self.actual.shape().elements());
        let first = format!("{} is {actual}, not {expected}", self.position(index));
        if holds_marker(ctx, self.actual, index)? && count_invalid(ctx, self.actual)?[0] == found.wrong {
            return Ok(format!("{which} were never written (check the grid and the size arguments); {first}"));
        }
        if holds_marker(ctx, self.expected, index)? {
            return Ok(format!(
                "{which} are off; {} is {actual}, and is one that the reference leaves unwritten. If it may be written, give the buffer the values that it starts with, as in :zeros:out",
                self.position(index)
            ));
        }
        let amount = if found.max_abs_error > 0.0 && !found.has_wrong_not_finite {
            format!(" by up to {:.2e}", found.max_abs_error)
        } else {
            String::new()
        };
        let mut limits = comparer.describe_limits();
        if missed_tolerance {
            limits += &format!(
                ": a tolerance for all outputs does not reach integers beside floats, so name it with --atol {name}=1"
            );
        }
        let allowed = match tolerance {
            Some(tolerance) if tolerance > 0.0 => format!(", where the tolerance is {tolerance:.2e}"),
            _ => String::new(),
        };
        Ok(format!("{which} are off{amount} ({limits}); {first}{allowed}"))
    }

    fn position(&self, index: u64) -> String {
        let dims = self.shaped().dims();
        if dims.len() <= 1 {
            return format!("element {index}");
        }
        let coordinate = |axis: usize| index / dims[axis + 1..].iter().product::<u64>() % dims[axis];
        format!("element {index} (at {})", join((0..dims.len()).map(coordinate), ", "))
    }
}

/// False for a narrow type, which may hold the marker's value by chance.
fn holds_marker(ctx: &Context, buffer: &Buffer, index: u64) -> Result<bool> {
    let dtype = buffer.shape().dtype();
    let can_tell = dtype.size() >= 4 || (dtype.is_float() && dtype.size() == 2);
    Ok(can_tell && buffer.element(ctx, index)? == dtype.markers()[0])
}
