//! Judges a run on an unusual range. The task may not be meant for it: there the reference may overflow, or be as unsure
//! as the candidate.

use super::draws::{InputRange, next_seed};
use crate::device::{Buffer, Context};
use crate::error::Result;
use crate::verify::{Expectation, TypicalSizes, Verification, count_invalid};

/// An error may be this many times what the reference's outputs move by when its inputs are scaled by these shares of
/// their tolerance.
const SENSITIVITY_ALLOWANCE: f64 = 16.0;
const INPUT_SHIFTS: [f64; 3] = [0.01, -0.01, 0.02];
/// Those that are off need not be the very elements that move, but they cannot be many times as many.
const WRONG_FOR_EACH_UNSURE: u64 = 4;

/// Runs the reference on the inputs of a seed, and gives its outputs. Each call overwrites the last one's.
type Repeat<'a> = &'a mut dyn FnMut(u64, Option<InputRange>) -> Result<Vec<Buffer>>;

/// `tolerance` is that of the inputs' type.
pub(super) fn judge_on_range(
    ctx: &Context,
    (actual, expectation): (&[Buffer], &Expectation),
    (seed, range, tolerance): (u64, &InputRange, f64),
    repeat: Repeat,
) -> Result<Verification> {
    let (expected, mut typical) = (repeat(seed, Some(range.clone()))?, TypicalSizes::default());
    let found = expectation.compare(ctx, [actual, &expected], &typical, 1.0)?;
    if found.flaw.is_none() {
        return Ok(found);
    }
    let expected = expected.iter().map(|buffer| buffer.duplicate(ctx)).collect::<Result<Vec<_>>>()?;
    // A mask's infinities are there on any range, and are no overflow.
    let not_finite = |buffers: &[Buffer]| {
        buffers.iter().map(|buffer| Ok(count_invalid(ctx, buffer)?.iter().sum::<u64>())).sum::<Result<u64>>()
    };
    if found.expects_not_finite && not_finite(&expected)? > not_finite(&repeat(seed, None)?)? {
        return Ok(Verification::passed());
    }
    if !found.is_only_inexact || tolerance == 0.0 {
        return Ok(found);
    }
    let has_small = expected.iter().any(|buffer| TypicalSizes::is_needed_for(buffer.shape()));
    let other_seeds = std::iter::successors(Some(seed), |&seed| Some(next_seed(seed))).skip(1);
    for (_, other_seed) in (0..TypicalSizes::DRAWS).zip(other_seeds).filter(|_| has_small) {
        let drawn = repeat(other_seed, Some(range.clone()))?;
        expectation.values.names().zip(&drawn).try_for_each(|(name, buffer)| typical.add(ctx, name, buffer))?;
    }
    let found = expectation.compare(ctx, [actual, &expected], &typical, 1.0)?;
    for scale in INPUT_SHIFTS.map(|shift| 1.0 + shift * tolerance) {
        let moved =
            repeat(seed, Some(InputRange { low: range.low * scale, high: range.high * scale, ..range.clone() }))?;
        let unsure = expectation.compare(ctx, [&moved, &expected], &typical, 1.0 / SENSITIVITY_ALLOWANCE)?.check;
        if found.check.max_abs_error <= SENSITIVITY_ALLOWANCE * unsure.max_abs_error
            && found.check.wrong <= WRONG_FOR_EACH_UNSURE * (unsure.wrong + 1)
        {
            return Ok(Verification::passed());
        }
    }
    Ok(found)
}
