//! A program's reference on an unusual range.

use super::draws::{InputRange, next_seed};
use crate::device::{Buffer, Context};
use crate::error::Result;
use crate::verify::{Criterion, Expectation, Output, RangeInputs, RangeReference, TypicalSizes, Verification};

pub(super) struct ProgramOnRange<'a> {
    pub ctx: &'a Context,
    pub expectation: &'a Expectation,
    pub seed: u64,
    pub range: &'a InputRange,
    /// Runs it on the inputs of a seed, and gives its outputs.
    pub run: &'a mut dyn FnMut(u64, Option<InputRange>) -> Result<Vec<Output>>,
}

impl RangeReference for ProgramOnRange<'_> {
    type Outputs = Vec<Output>;

    fn run(&mut self, inputs: RangeInputs) -> Result<Vec<Output>> {
        let range = self.range.clone();
        match inputs {
            RangeInputs::Scaled(by) => {
                (self.run)(self.seed, Some(InputRange { low: range.low * by, high: range.high * by, ..range }))
            }
            RangeInputs::Usual => (self.run)(self.seed, None),
            RangeInputs::Redrawn(draws) => {
                (self.run)((0..draws).fold(self.seed, |seed, _| next_seed(seed)), Some(range))
            }
        }
    }

    fn keep(&self, outputs: Vec<Output>) -> Result<Vec<Output>> {
        outputs.into_iter().map(|output| Ok(Output { buffer: output.buffer.duplicate(self.ctx)?, ..output })).collect()
    }

    fn buffers<'o>(&'o self, outputs: &'o Vec<Output>) -> Vec<(&'o str, &'o Context, &'o Buffer)> {
        let named = self.expectation.values.names().zip(outputs);
        named.map(|(name, output)| (name.as_str(), self.ctx, &output.buffer)).collect()
    }

    fn compare(
        &self,
        [actual, expected]: [&Vec<Output>; 2],
        typical: &TypicalSizes,
        criterion: Criterion,
    ) -> Result<Verification> {
        self.expectation.compare(self.ctx, actual, expected, typical, criterion)
    }
}
