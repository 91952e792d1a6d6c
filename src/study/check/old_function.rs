//! Another language's functions, and the old one among them as the reference.

use super::contract::{Contract, Mismatch, Redrawing, Reference, Run, SeparateInput};
use super::tensors::{Value, Values, compare_values};
use crate::device::Context;
use crate::error::{Result, input, require};
use crate::results::{Device, Time};
use crate::tensor::Tolerances;
use crate::text::list;
use crate::verify::{TypicalSizes, Verification, has_wide_tolerances};
use std::time::Instant;

/// Every common generator takes a seed below this.
pub(super) const SEEDS: u64 = 1 << 31;

/// Functions that take the same arguments, at one point of a sweep.
pub trait Functions {
    /// What a function is called with.
    type Arguments;
    /// What it gives back.
    type Returned;

    /// Whether a function makes the arguments. If not, there are none.
    fn has_inputs(&self) -> bool;

    /// The arguments for a seed, in new memory, and the tensors among them.
    fn draw(&self, seed: u64) -> Result<(Self::Arguments, Values)>;

    /// The arguments for a seed, but for the one of this name, which is that of `other_seed`.
    fn draw_mixed(&self, seed: u64, name: &str, other_seed: u64) -> Result<(Self::Arguments, Values)>;

    /// The arguments for a seed, with the values of some tensors moved to another range.
    fn draw_mapped(&self, seed: u64, mapping: &Mapping) -> Result<(Self::Arguments, Values)>;

    /// The float tensors among a seed's arguments whose values may be moved so.
    fn open_inputs(&self, seed: u64) -> Result<Vec<String>>;

    /// A new function's own failure is [`Error::Device`](crate::Error::Device).
    fn call(&self, candidate: usize, arguments: &Self::Arguments) -> Result<Self::Returned>;

    /// What is in a call's result. `arguments` are the tensors that the call was given.
    fn values_in(&self, candidate: usize, returned: &Self::Returned, arguments: &Values) -> Result<Values>;

    /// The caller's own stream on a device, or on the device that the caller would use.
    fn context(&self, device: Option<Device>) -> Result<Context>;
}

/// The arguments of one call.
pub(crate) struct Call<F: Functions> {
    pub arguments: F::Arguments,
    pub(super) tensors: Values,
}

/// Stretches and shifts each of these tensors until it spans a range. Its zeros stay, and so does its structure.
#[derive(Clone)]
pub struct Mapping {
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
    /// The tensors.
    pub names: Vec<String>,
}

/// The old function and its inputs: what the new ones are held to.
pub(super) struct OldFunction<'f, F: Functions> {
    pub functions: &'f F,
    pub seed: u64,
    /// The GPU that its arguments or results are on.
    pub gpu: Option<Context>,
    /// The arguments that it changes, which are outputs too.
    pub in_place: Vec<String>,
    first_outputs: Values,
    latest_outputs: Values,
    /// The other seeds that it has run on.
    draws: u64,
    /// The arguments that another seed changes, each with whether it holds floats.
    pub redrawn: Vec<(String, bool)>,
    /// Whether outputs that cannot be compared are left out, and no flaw.
    is_lenient: bool,
    pub tolerances: Tolerances,
    typical: TypicalSizes,
}

pub(super) fn micros_since(began: Instant) -> f64 {
    Time::from(began.elapsed()).as_micros()
}

pub(super) fn draw<F: Functions>(functions: &F, seed: u64) -> Result<Call<F>> {
    ready(functions.draw(seed)?)
}

pub(super) fn ready<F: Functions>((arguments, tensors): (F::Arguments, Values)) -> Result<Call<F>> {
    if let Some(gpu) = tensors.values().find_map(Value::gpu) {
        gpu.synchronize_device()?;
    }
    Ok(Call { arguments, tensors })
}

/// The names of the tensors that differ between two sets of arguments.
pub(super) fn differing(one: &Values, other: &Values) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for (name, value) in one {
        if !value.is_equal_to(other.get(name))? {
            names.push(name.clone());
        }
    }
    Ok(names)
}

/// A tolerance may name an output by its key or its index alone.
fn with_full_names(tolerances: &Tolerances, outputs: &Values) -> Result<Tolerances> {
    tolerances.with_names(|name| {
        let spellings = [name.into(), format!("result[{name}]"), format!("result['{name}']")];
        let found = spellings.into_iter().find(|spelling: &String| outputs.contains_key(spelling));
        found.ok_or_else(|| input!("a tolerance names `{name}`, and the outputs are {}", list(outputs.keys())))
    })
}

impl<'f, F: Functions> OldFunction<'f, F> {
    /// Runs it once, to learn what it reads and writes.
    pub fn new(functions: &'f F, seed: u64, tolerances: &Tolerances, is_lenient: bool) -> Result<(Self, Contract)> {
        let call = draw(functions, seed)?;
        let untouched = draw(functions, seed)?;
        if let Some(name) = differing(&call.tensors, &untouched.tensors)?.first() {
            return Err(input!("inputs({seed}) gave two different `{name}`; draw every value from the seed"));
        }
        let mut returned = functions.values_in(0, &functions.call(0, &call.arguments)?, &call.tensors)?;
        if is_lenient {
            returned.retain(|_, value| matches!(value, Value::Tensor(_)));
        }
        for (name, value) in call.tensors.iter().chain(&returned) {
            let is_tensor = matches!(value, Value::Tensor(_));
            require!(is_tensor, "`{name}` is {}; only arrays, tensors and numbers can be compared", value.form());
        }
        let mut old = OldFunction {
            functions,
            seed,
            gpu: call.tensors.values().chain(returned.values()).find_map(Value::gpu).cloned(),
            in_place: Vec::new(),
            first_outputs: Values::new(),
            latest_outputs: Values::new(),
            draws: 0,
            redrawn: Vec::new(),
            is_lenient,
            tolerances: Tolerances::default(),
            typical: TypicalSizes::default(),
        };
        old.wait()?;
        old.in_place = differing(&call.tensors, &untouched.tensors)?;
        old.first_outputs = old.with_changed_arguments(returned, &call);
        old.latest_outputs = old.first_outputs.clone();
        old.tolerances = with_full_names(tolerances, &old.first_outputs)?;
        for name in differing(&untouched.tensors, &draw(functions, (seed + 1) % SEEDS)?.tensors)? {
            let is_float = untouched.tensors[&name].is_float();
            old.redrawn.push((name, is_float));
        }
        let contract = old.contract(&call, &untouched);
        Ok((old, contract))
    }

    fn contract(&self, call: &Call<F>, other_call: &Call<F>) -> Contract {
        let is_reused = |name: &&String| {
            let address = call.tensors[*name].address();
            address.is_some() && address == other_call.tensors[*name].address()
        };
        let reused = Vec::from_iter(call.tensors.keys().filter(is_reused).cloned());
        Contract {
            has_outputs: !self.first_outputs.is_empty(),
            has_inputs: !call.tensors.is_empty(),
            final_outputs: self.first_outputs.iter().map(|(name, value)| (name.clone(), value.form())).collect(),
            inputs: call.tensors.keys().filter(|name| !self.in_place.contains(name)).cloned().collect(),
            redrawing: match (reused.is_empty(), self.can_redraw()) {
                (_, false) => Redrawing::None,
                (false, true) => Redrawing::AllBut(reused),
                (true, true) => Redrawing::All,
            },
            ..Default::default()
        }
    }

    /// Waits for all of the device's streams.
    pub fn wait(&self) -> Result<()> {
        self.gpu.iter().try_for_each(Context::synchronize_device)
    }

    fn with_changed_arguments(&self, mut outputs: Values, call: &Call<F>) -> Values {
        let changed = call.tensors.iter().filter(|(name, _)| self.in_place.contains(name));
        outputs.extend(changed.map(|(name, value)| (name.clone(), value.clone())));
        outputs
    }

    /// The outputs in a call's result, once they can be read.
    pub fn outputs_in(&self, candidate: usize, returned: &F::Returned, call: &Call<F>) -> Result<Values> {
        let values = self.functions.values_in(candidate, returned, &call.tensors)?;
        self.wait()?;
        Ok(self.with_changed_arguments(values, call))
    }

    pub fn run(&self, candidate: usize, call: &Call<F>) -> Result<Values> {
        self.outputs_in(candidate, &self.functions.call(candidate, &call.arguments)?, call)
    }

    /// Runs it only after the candidate, so that its results cannot be found in memory.
    pub fn beside(&self, seed: u64, call: &Call<F>, outputs: Values) -> Result<FunctionRun<'_>> {
        let own = draw(self.functions, seed)?;
        let changed = differing(&call.tensors, &own.tensors)?;
        let began = Instant::now();
        let mut expected = self.run(0, &own)?;
        let old_us = micros_since(began);
        if self.is_lenient {
            let is_comparable = |own: &Value, right: &Value| {
                matches!(right, Value::Tensor(_)) && own.form() == right.form() && own.address() != right.address()
            };
            expected.retain(|name, right| outputs.get(name).is_some_and(|own| is_comparable(own, right)));
        }
        Ok(FunctionRun {
            old_us,
            outputs,
            expected,
            old_arguments: own.tensors,
            changed,
            tolerances: &self.tolerances,
            typical: &self.typical,
        })
    }
}

impl<F: Functions> Reference for OldFunction<'_, F> {
    fn compare_with_first(&mut self) -> Result<Verification> {
        compare_values(&self.latest_outputs, &self.first_outputs, &self.tolerances, &self.typical)
    }

    fn run_again(&mut self) -> Result<()> {
        self.latest_outputs = self.run(0, &draw(self.functions, self.seed)?)?;
        Ok(())
    }

    fn can_redraw(&self) -> bool {
        !self.redrawn.is_empty()
    }

    fn has_small_output(&self) -> bool {
        let mut buffers = self.first_outputs.values().filter_map(Value::contents);
        buffers.any(|(_, buffer)| TypicalSizes::is_needed_for(buffer.shape()))
    }

    fn run_on_other_inputs(&mut self) -> Result<()> {
        self.draws += 1;
        self.latest_outputs = self.run(0, &draw(self.functions, (self.seed + self.draws) % SEEDS)?)?;
        for (name, value) in &self.latest_outputs {
            if let Some((ctx, buffer)) = value.contents() {
                self.typical.add(ctx, name, buffer)?;
            }
        }
        Ok(())
    }

    fn has_wide_tolerances(&self) -> bool {
        let buffers = self.first_outputs.values().filter_map(Value::contents);
        has_wide_tolerances(&self.tolerances, buffers.map(|(_, buffer)| buffer.shape().dtype()))
    }

    fn separate_inputs(&self) -> Vec<SeparateInput> {
        let floats = self.redrawn.iter().filter(|(name, is_float)| *is_float && !self.in_place.contains(name));
        floats.map(|(name, _)| SeparateInput { name: name.clone(), has_open_range: false }).collect()
    }

    fn run_with_other(&mut self, input: &str) -> Result<()> {
        let call = ready(self.functions.draw_mixed(self.seed, input, (self.seed + 1) % SEEDS)?)?;
        self.latest_outputs = self.run(0, &call)?;
        Ok(())
    }

    fn largest_input(&mut self) -> Result<f64> {
        let mut floats = draw(self.functions, self.seed)?.tensors;
        floats.retain(|_, value| value.is_float());
        Ok(compare_values(&floats, &floats, &Tolerances::default(), &TypicalSizes::default())?.largest_expected)
    }
}

/// A new function's call, and the old one's on the same inputs.
pub(super) struct FunctionRun<'a> {
    pub outputs: Values,
    expected: Values,
    old_arguments: Values,
    pub old_us: f64,
    pub changed: Vec<String>,
    tolerances: &'a Tolerances,
    typical: &'a TypicalSizes,
}

impl Run for FunctionRun<'_> {
    fn mismatch(&self, output: &str) -> Option<Mismatch> {
        let right = self.expected.get(output)?;
        let Some(own) = self.outputs.get(output) else { return Some(Mismatch::Missing) };
        let is_an_argument = self.old_arguments.values().any(|argument| argument.address() == right.address());
        if own.form() != right.form() {
            Some(Mismatch::Form(own.form()))
        } else {
            (own.address().is_some() && own.address() == right.address() && !is_an_argument)
                .then_some(Mismatch::SameMemory)
        }
    }

    fn compare(&mut self) -> Result<Verification> {
        compare_values(&self.outputs, &self.expected, self.tolerances, self.typical)
    }

    /// A function makes its own outputs, so none starts as a marker, has values beforehand, or is a workspace.
    fn unwritten(&mut self) -> Result<Option<String>> {
        Ok(None)
    }

    fn changed(&mut self) -> Result<Vec<String>> {
        Ok(self.changed.clone())
    }

    fn needs(&mut self, _argument: &str) -> Result<bool> {
        Ok(true)
    }

    fn prefilled_output(&self) -> Option<String> {
        None
    }

    fn kept(&mut self) -> Result<Vec<(String, u64)>> {
        Ok(Vec::new())
    }
}
