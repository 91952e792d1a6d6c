//! Puts another language's functions before the [`Checker`]. The old one, number 0, is the reference.

use super::checker::{Checker, LEAST_STRICT_RUNS};
use super::contract::{Against, Reference, Rules, Run};
use super::old_function::{
    Call, FunctionRun, Functions, Mapping, OldFunction, SEEDS, differing, draw, micros_since, ready,
};
use super::ranges::ranges_for_arguments;
use super::strict::secret_seed;
use super::tensors::{Value, Values, compare_values_by};
use crate::device::{Buffer, Context};
use crate::error::{Error, Result};
use crate::results::{Check, Device, Warning};
use crate::tensor::{Tolerances, usual_tolerance};
use crate::verify::{
    Criterion, RangeInputs, RangeReference, TimedRuns, TypicalSizes, Verification, changed_later, compare_on_range,
};
use std::time::Instant;

/// A seed for strict checking, which no candidate can have seen.
pub(crate) fn secret_function_seed() -> u64 {
    secret_seed() % SEEDS
}

pub(crate) struct FunctionChecker<'f, F: Functions> {
    checker: Checker,
    old: OldFunction<'f, F>,
    /// Whether the old function gave the same outputs twice before any new one had run.
    repeated_at_first: bool,
}

/// One call under strict checking.
pub(crate) struct StrictCall {
    pub time_us: f64,
    /// The old function's time for the same inputs.
    pub checking_us: f64,
}

impl<'f, F: Functions> FunctionChecker<'f, F> {
    /// With `must_compare`, it is a flaw that there is nothing to compare.
    pub fn new(
        functions: &'f F,
        seed: u64,
        tolerances: &Tolerances,
        is_strict: bool,
        must_compare: bool,
    ) -> Result<Self> {
        // With no inputs a function may be there only for what it launches, and return anything.
        let is_lenient = !must_compare && !functions.has_inputs();
        let (mut old, contract) = OldFunction::new(functions, seed, tolerances, is_lenient)?;
        // What a function returns is its interface, so it has no other way to name an output.
        let needs_every_output = must_compare || (contract.has_outputs && !is_lenient);
        let rules = Rules { against: Against::Old, is_strict, needs_every_output };
        let mut checker = Checker::new(rules, contract);
        checker.examine(&mut old)?;
        let repeated_at_first = is_strict && repeats(&mut old)?;
        Ok(FunctionChecker { checker, old, repeated_at_first })
    }

    /// The device that the functions work on, if their arguments or results show it.
    pub fn device(&self) -> Option<Device> {
        match &self.old.gpu {
            Some(gpu) => Some(gpu.info().device()),
            None => (self.old.functions.has_inputs() || self.checker.contract.has_outputs).then_some(Device::Cpu),
        }
    }

    pub fn old_works_in_place(&self) -> bool {
        !self.old.in_place.is_empty()
    }

    /// The task's own inputs.
    pub fn fresh_call(&self) -> Result<Call<F>> {
        draw(self.old.functions, self.old.seed)
    }

    /// One call by the host's clock, until the device has done its work.
    pub fn time_call(&self, candidate: usize, call: &Call<F>) -> Result<f64> {
        let began = Instant::now();
        self.old.functions.call(candidate, &call.arguments)?;
        self.old.wait().map(|()| micros_since(began))
    }

    fn run_afresh(&self, candidate: usize) -> Result<FunctionRun<'_>> {
        let call = self.fresh_call()?;
        self.old.beside(self.old.seed, &call, self.old.run(candidate, &call)?)
    }

    /// Judges one call on the task's own inputs. What comparing showed is added to `summary`.
    pub fn check(&self, candidate: usize, summary: &mut Option<Check>) -> Result<()> {
        self.checker.check(&mut self.run_afresh(candidate)?, summary)
    }

    /// Judges what the timed calls did to the arguments that they shared, and then one more call.
    pub fn check_after_timing(
        &self,
        candidate: usize,
        timed: Option<&Call<F>>,
        summary: &mut Option<Check>,
    ) -> Result<()> {
        if let Some(timed) = timed {
            let changed = differing(&timed.tensors, &self.fresh_call()?.tensors)?;
            if let Some(input) = changed.iter().find(|name| self.checker.contract.inputs.contains(name)) {
                return Err(changed_later(input));
            }
        }
        self.checker.check_again(&mut self.run_afresh(candidate)?, summary)
    }

    /// Asked before a mismatch is held against a candidate. It fails if the old function may be at fault.
    pub fn doubt_old(&mut self, flaw: &str) -> Result<()> {
        match self.checker.doubt(&mut self.old, flaw) {
            Err(doubt @ Error::Inconclusive(_)) => self.check_old_is_unchanged().and(Err(doubt)),
            other => other,
        }
    }

    /// A new function that shares weights or a library with the old one could make that agree with it.
    pub fn check_old_is_unchanged(&mut self) -> Result<()> {
        if !self.repeated_at_first || repeats(&mut self.old)? {
            return Ok(());
        }
        Err(Error::Wrong(
            "the old one gives other outputs since it ran, so it has changed that one's weights or code".into(),
        ))
    }

    /// Calls a new function on values that the task's own inputs may never have.
    pub fn try_ranges(&self, candidate: usize, summary: &mut Option<Check>) -> Result<()> {
        let mut open = self.old.functions.open_inputs(self.old.seed)?;
        open.retain(|name| self.old.redrawn.iter().any(|(redrawn, _)| redrawn == name));
        for (low, high, names) in ranges_for_arguments(&open) {
            let which = if let [name] = &names[..] { format!("`{name}`") } else { "its inputs".into() };
            let range = format!("{which} in {low}..{high}");
            let seed = secret_function_seed();
            let mut old = FunctionOnRange { old: &self.old, seed, mapping: Mapping { low, high, names } };
            let call = ready(self.old.functions.draw_mapped(seed, &old.mapping)?)?;
            let floats = old.mapping.names.iter().filter_map(|name| call.tensors.get(name)?.contents());
            let tolerance = floats.map(|(_, buffer)| usual_tolerance(buffer.shape().dtype())).fold(0.0, f64::max);
            let compared = match self.old.run(candidate, &call) {
                Ok(outputs) => compare_on_range(&mut old, &outputs, tolerance),
                Err(error) => old.run(RangeInputs::Scaled(1.0)).and(Err(error.within(format_args!("with {range}")))),
            };
            match compared {
                // The task is not meant for this range if the old function refuses it.
                Err(Error::Call(_)) => self.checker.excuse(&range, summary),
                compared => {
                    let untouched: Call<F> = ready(self.old.functions.draw_mapped(seed, &old.mapping)?)?;
                    let mut changed = differing(&call.tensors, &untouched.tensors)?.into_iter();
                    let changed_input = changed.find(|name| self.checker.contract.inputs.contains(name));
                    let runs = TimedRuns { outputs: compared?, seed, changed_input, ..Default::default() };
                    self.checker.check_timed(runs, Some(&range), summary).map_err(with_how_to_fix_inputs)?
                }
            }
        }
        Ok(())
    }

    /// Times one call on inputs of its own, and checks it unless it is the old function's.
    pub fn call_strictly(&self, candidate: usize, summary: &mut Option<Check>) -> Result<StrictCall> {
        let seed = secret_function_seed();
        let call = draw(self.old.functions, seed)?;
        let began = Instant::now();
        let outputs = self.old.run(candidate, &call)?;
        let at_the_end = samples_of(&outputs)?;
        let time_us = micros_since(began);
        // The old one's call is followed by the same work, since that sets how warm the next call starts.
        let mut run = self.old.beside(seed, &call, outputs)?;
        let compared = run.compare()?;
        let now = samples_of(&run.outputs)?;
        if candidate == 0 {
            return Ok(StrictCall { time_us, checking_us: run.old_us });
        }
        self.checker.check_has_outputs(&run)?;
        let late = (0..now.len()).find(|&index| now[index] != at_the_end[index]);
        let runs = TimedRuns {
            outputs: compared,
            seed,
            late_output: late.map(|index| run.outputs.keys()[index].clone()),
            changed_input: run.changed.iter().find(|name| self.checker.contract.inputs.contains(name)).cloned(),
        };
        self.checker.check_timed(runs, None, summary)?;
        Ok(StrictCall { time_us, checking_us: run.old_us })
    }

    /// Checks more calls of a new function, if only `checked` have been.
    pub fn check_enough_calls(&self, candidate: usize, checked: u64, summary: &mut Option<Check>) -> Result<()> {
        (checked..LEAST_STRICT_RUNS).try_for_each(|_| self.call_strictly(candidate, summary).map(drop))
    }

    /// What a strict span takes with no work in it.
    pub fn time_empty_strict_span(&self) -> Result<f64> {
        let call = self.fresh_call()?;
        let returned = self.old.functions.call(0, &call.arguments)?;
        self.old.wait()?;
        let began = Instant::now();
        samples_of(&self.old.outputs_in(0, &returned, &call)?)?;
        Ok(micros_since(began))
    }

    pub fn warnings(&self) -> Vec<Warning> {
        self.checker.warnings()
    }
}

fn samples_of(values: &Values) -> Result<Vec<u64>> {
    values.values().map(Value::sample).collect()
}

fn repeats(old: &mut dyn Reference) -> Result<bool> {
    old.run_again()?;
    Ok(old.compare_with_first()?.flaw.is_none())
}

fn with_how_to_fix_inputs(error: Error) -> Error {
    Error::Wrong(format!("{error}. If an input must keep its range, mark it with hiptime.fixed"))
}

struct FunctionOnRange<'a, 'f, F: Functions> {
    old: &'a OldFunction<'f, F>,
    seed: u64,
    mapping: Mapping,
}

impl<F: Functions> RangeReference for FunctionOnRange<'_, '_, F> {
    type Outputs = Values;

    fn run(&mut self, inputs: RangeInputs) -> Result<Values> {
        let functions = self.old.functions;
        let Mapping { low, high, names } = self.mapping.clone();
        let drawn = match inputs {
            RangeInputs::Scaled(by) => {
                functions.draw_mapped(self.seed, &Mapping { low: low * by, high: high * by, names })
            }
            RangeInputs::Usual => functions.draw(self.seed),
            RangeInputs::Redrawn(draws) => functions.draw_mapped((self.seed + draws) % SEEDS, &self.mapping),
        };
        self.old.run(0, &ready(drawn?)?)
    }

    /// Each call has memory of its own.
    fn keep(&self, outputs: Values) -> Result<Values> {
        Ok(outputs)
    }

    fn buffers<'o>(&'o self, outputs: &'o Values) -> Vec<(&'o str, &'o Context, &'o Buffer)> {
        let named = outputs.iter().filter_map(|(name, value)| Some((name, value.contents()?)));
        named.map(|(name, (ctx, buffer))| (name.as_str(), ctx, buffer)).collect()
    }

    fn compare(
        &self,
        [actual, expected]: [&Values; 2],
        typical: &TypicalSizes,
        criterion: Criterion,
    ) -> Result<Verification> {
        compare_values_by(actual, expected, &self.old.tolerances, typical, criterion)
    }
}
