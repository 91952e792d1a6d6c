//! Judges a run on an unusual range. The task may not be meant for it: there the reference may overflow, or be as
//! unsure as the candidate.

use super::draws::{InputRange, next_seed};
use crate::device::Context;
use crate::error::Result;
use crate::verify::{Criterion, Expectation, Output, TypicalSizes, Verification, count_invalid};

/// An error may be this many times what the reference's outputs move by when its inputs are scaled by these fractions
/// of their tolerance.
const SENSITIVITY_ALLOWANCE: f64 = 16.0;
const INPUT_SHIFTS: [f64; 3] = [0.01, -0.01, 0.02];
/// Those that are off need not be the very elements that move, but they cannot be many times as many.
const WRONG_FOR_EACH_UNSURE: u64 = 4;

/// Runs the reference on the inputs of a seed, and gives its outputs. Each call overwrites the last one's.
type RunReference<'a> = &'a mut dyn FnMut(u64, Option<InputRange>) -> Result<Vec<Output>>;

/// A candidate's run on an unusual range.
pub(super) struct RunOnRange<'a> {
    pub outputs: &'a [Output],
    pub seed: u64,
    pub range: &'a InputRange,
    /// The usual tolerance of the inputs' type.
    pub input_tolerance: f64,
}

impl RunOnRange<'_> {
    pub fn compare(
        &self,
        ctx: &Context,
        expectation: &Expectation,
        run_reference: RunReference,
    ) -> Result<Verification> {
        let expected = run_reference(self.seed, Some(self.range.clone()))?;
        let each_element = Criterion::EachElement { scale: 1.0 };
        let found = expectation.compare(ctx, self.outputs, &expected, &TypicalSizes::default(), each_element)?;
        if found.flaw.is_none() {
            return Ok(found);
        }
        let copy = |output: Output| Ok(Output { buffer: output.buffer.duplicate(ctx)?, ..output });
        let expected = expected.into_iter().map(copy).collect::<Result<Vec<_>>>()?;
        // A mask's infinities are there on any range, and are no overflow.
        if found.expects_not_finite && not_finite(ctx, &expected)? > not_finite(ctx, &run_reference(self.seed, None)?)?
        {
            return Ok(Verification::excused());
        }
        if !found.is_only_inexact || self.input_tolerance == 0.0 {
            return Ok(found);
        }
        let has_small = expected.iter().any(|output| TypicalSizes::is_needed_for(output.buffer.shape()));
        let typical =
            if has_small { self.typical_sizes(ctx, expectation, run_reference)? } else { TypicalSizes::default() };
        let found = expectation.compare(ctx, self.outputs, &expected, &typical, each_element)?;
        if found.flaw.is_none() {
            return Ok(found);
        }
        let closely = Criterion::EachElement { scale: 1.0 / SENSITIVITY_ALLOWANCE };
        for shift in INPUT_SHIFTS {
            let moved = run_reference(self.seed, Some(self.shifted_range(shift)))?;
            let unsure = expectation.compare(ctx, &moved, &expected, &typical, closely)?.check;
            let is_small_enough = found.check.max_abs_error <= SENSITIVITY_ALLOWANCE * unsure.max_abs_error;
            let is_rare_enough = found.check.wrong <= WRONG_FOR_EACH_UNSURE * (unsure.wrong + 1);
            if is_small_enough && is_rare_enough {
                return Ok(Verification::excused());
            }
        }
        Ok(found)
    }

    /// `shift` is a fraction of the inputs' tolerance.
    fn shifted_range(&self, shift: f64) -> InputRange {
        let scale = 1.0 + shift * self.input_tolerance;
        InputRange { low: self.range.low * scale, high: self.range.high * scale, ..self.range.clone() }
    }

    fn typical_sizes(
        &self,
        ctx: &Context,
        expectation: &Expectation,
        run_reference: RunReference,
    ) -> Result<TypicalSizes> {
        let mut typical = TypicalSizes::default();
        let mut seed = self.seed;
        for _ in 0..TypicalSizes::DRAWS {
            seed = next_seed(seed);
            for (name, output) in expectation.values.names().zip(&run_reference(seed, Some(self.range.clone()))?) {
                typical.add(ctx, name, &output.buffer)?;
            }
        }
        Ok(typical)
    }
}

fn not_finite(ctx: &Context, outputs: &[Output]) -> Result<u64> {
    let mut total = 0;
    for Output { buffer, .. } in outputs {
        let [markers, others] = count_invalid(ctx, buffer)?;
        total += markers + others;
    }
    Ok(total)
}
