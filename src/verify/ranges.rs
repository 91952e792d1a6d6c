//! Judges a run on an unusual range. The task may not be meant for it: there the reference may overflow, or be as
//! unsure as the candidate.

use super::{Criterion, TypicalSizes, Verification, count_invalid};
use crate::device::{Buffer, Context};
use crate::error::Result;

/// An error may be this many times what the reference's outputs move by when its inputs are scaled by these fractions
/// of their tolerance.
const SENSITIVITY_ALLOWANCE: f64 = 16.0;
const INPUT_SHIFTS: [f64; 3] = [0.01, -0.01, 0.02];
/// Those that are off need not be the very elements that move, but they cannot be many times as many.
const WRONG_FOR_EACH_UNSURE: u64 = 4;

/// The inputs that the reference is asked to run on.
#[derive(Clone, Copy)]
pub(crate) enum RangeInputs {
    /// The candidate's, with the range's ends multiplied by this.
    Scaled(f64),
    /// Those of the same seed in their usual range.
    Usual,
    /// The same range, drawn for this later time.
    Redrawn(u64),
}

/// A program's or a function's reference.
pub(crate) trait RangeReference {
    type Outputs;

    /// Each run may overwrite the outputs of the last.
    fn run(&mut self, inputs: RangeInputs) -> Result<Self::Outputs>;

    /// The same in memory that later runs leave alone.
    fn keep(&self, outputs: Self::Outputs) -> Result<Self::Outputs>;

    fn buffers<'o>(&'o self, outputs: &'o Self::Outputs) -> Vec<(&'o str, &'o Context, &'o Buffer)>;

    fn compare(&self, sides: [&Self::Outputs; 2], typical: &TypicalSizes, criterion: Criterion)
    -> Result<Verification>;
}

/// `input_tolerance` is the usual tolerance of the inputs' type.
pub(crate) fn compare_on_range<R: RangeReference>(
    reference: &mut R,
    outputs: &R::Outputs,
    input_tolerance: f64,
) -> Result<Verification> {
    let expected = reference.run(RangeInputs::Scaled(1.0))?;
    let each_element = Criterion::EachElement { scale: 1.0 };
    let found = reference.compare([outputs, &expected], &TypicalSizes::default(), each_element)?;
    if found.flaw.is_none() {
        return Ok(found);
    }
    let expected = reference.keep(expected)?;
    if found.expects_not_finite {
        // A mask's infinities are there on any range, and are no overflow.
        let usual = reference.run(RangeInputs::Usual)?;
        if not_finite(reference, &expected)? > not_finite(reference, &usual)? {
            return Ok(Verification::excused());
        }
    }
    if !found.is_only_inexact || input_tolerance == 0.0 {
        return Ok(found);
    }
    let has_small = reference.buffers(&expected).iter().any(|(.., buffer)| TypicalSizes::is_needed_for(buffer.shape()));
    let typical = if has_small { typical_sizes(reference)? } else { TypicalSizes::default() };
    let found = reference.compare([outputs, &expected], &typical, each_element)?;
    if found.flaw.is_none() {
        return Ok(found);
    }
    let closely = Criterion::EachElement { scale: 1.0 / SENSITIVITY_ALLOWANCE };
    for shift in INPUT_SHIFTS {
        let moved = reference.run(RangeInputs::Scaled(1.0 + shift * input_tolerance))?;
        let unsure = reference.compare([&moved, &expected], &typical, closely)?.check;
        let is_small_enough = found.check.max_abs_error <= SENSITIVITY_ALLOWANCE * unsure.max_abs_error;
        let is_rare_enough = found.check.wrong <= WRONG_FOR_EACH_UNSURE * (unsure.wrong + 1);
        if is_small_enough && is_rare_enough {
            return Ok(Verification::excused());
        }
    }
    Ok(found)
}

fn typical_sizes(reference: &mut impl RangeReference) -> Result<TypicalSizes> {
    let mut typical = TypicalSizes::default();
    for draw in 1..=TypicalSizes::DRAWS {
        let outputs = reference.run(RangeInputs::Redrawn(draw))?;
        for (name, ctx, buffer) in reference.buffers(&outputs) {
            typical.add(ctx, name, buffer)?;
        }
    }
    Ok(typical)
}

fn not_finite<R: RangeReference>(reference: &R, outputs: &R::Outputs) -> Result<u64> {
    let mut total = 0;
    for (_, ctx, buffer) in reference.buffers(outputs) {
        let [markers, others] = count_invalid(ctx, buffer)?;
        total += markers + others;
    }
    Ok(total)
}
