//! The right outputs of a program's task: given values, or those that a reference program writes.

use super::contract::{Contract, Redrawing, Reference, SeparateInput};
use super::ranges::integers_in_one_range;
use crate::error::{Blame, Error, Result, input, require};
use crate::isolate::Runner;
use crate::tensor::{Shape, Tolerances};
use crate::text::suggest;
use crate::timing::Samples;
use crate::timing::local::{Executable, next_seed};
use crate::verify::{Expectation, SavedFile, TypicalSizes, Verification, has_wide_tolerances};
use crate::workload::{BufferSpec, DataHashes, Program, Role};

/// No candidate has this number.
const REFERENCE: usize = usize::MAX;

pub(super) struct RightOutputs {
    /// It holds the values for as long as they are expected.
    _file: SavedFile,
    pub expectation: Expectation,
    /// What made the values, with its buffers in the candidates' order.
    pub reference: Option<Executable>,
}

/// Whether two shapes hold their elements alike: the same dimensions, those of size 1 aside, or one of them flat.
pub(super) fn correspond(a: &Shape, b: &Shape) -> bool {
    let [a_dims, b_dims] = [a, b].map(|shape| Vec::from_iter(shape.dims().iter().filter(|&&dim| dim > 1)));
    a.elements() == b.elements() && (a_dims == b_dims || a_dims.len().min(b_dims.len()) <= 1)
}

impl RightOutputs {
    fn new(file: SavedFile, tolerances: &Tolerances, reference: Option<Executable>) -> Self {
        let expectation =
            Expectation { values: file.contents.clone(), tolerances: tolerances.clone(), ..Default::default() };
        RightOutputs { _file: file, expectation, reference }
    }

    /// `model` is one of the candidates.
    pub fn given(
        runner: &mut Runner,
        expect: &[(String, BufferSpec)],
        model: &Program,
        tolerances: &Tolerances,
    ) -> Result<Self> {
        let mut typed = Vec::new();
        for (name, spec) in expect {
            let own = model.buffers.get(name).ok_or_else(|| {
                input!("`expect` names the unknown buffer `{name}`; {}", suggest(name, model.buffers.keys()))
            })?;
            let spec = spec.typed_like(&own.shape)?;
            require!(
                correspond(&own.shape, &spec.shape),
                "`expect` gives {} for `{name}`, which is {}",
                spec.shape,
                own.shape
            );
            require!(spec.shape.is_row_major(), "`expect` must give `{name}` in row-major order");
            typed.push((name.clone(), spec));
        }
        Ok(Self::new(runner.save_buffers(&typed)?, tolerances, None))
    }

    /// Runs `reference` on the inputs that `model` gets, and keeps the results that `is_shared` picks. Also gives the
    /// names of all of its results. It is left loaded.
    pub fn made_by(
        runner: &mut Runner,
        reference: Executable,
        model: &Program,
        tolerances: &Tolerances,
        is_shared: impl Fn(&str, &Shape) -> bool,
        spent: &mut Samples,
    ) -> Result<(Self, Vec<String>)> {
        let program = reference.program.aligned_with(model)?.into();
        let reference = Executable { candidate: REFERENCE, program, ..reference };
        runner.unload(REFERENCE)?;
        spent.add_cost_of(&runner.run_afresh(&reference)?);
        let mut file = runner.save_results(REFERENCE)?;
        let written = Vec::from_iter(file.contents.names().cloned());
        file.contents.buffers.retain(|(name, shape, _)| is_shared(name, shape));
        Ok((Self::new(file, tolerances, Some(reference)), written))
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.expectation.values.names()
    }

    pub fn has(&self, output: &str) -> bool {
        self.names().any(|name| name == output)
    }

    /// The least that a run must move: its outputs, or what the reference says that it moves, if it has that much.
    pub fn least_bytes(&self, model: &Program) -> u64 {
        let outputs = self.names().filter_map(|name| model.buffers.get(name));
        let task = self.reference.as_ref().map_or(model, |reference| &reference.program);
        let intermediates = task.intermediates();
        let held =
            task.buffers.iter().filter(|(name, spec)| !spec.is_scratch && !intermediates.contains(name.as_str()));
        let held: u64 = held.map(|(_, spec)| spec.shape.distinct_bytes()).sum();
        let written: u64 = outputs.filter(|spec| spec.is_output).map(|spec| spec.shape.distinct_bytes()).sum();
        written.max(held.min(task.work().1.unwrap_or(0.0) as u64))
    }
}

/// A reference program on a device. It is unloaded by [`LoadedReference::finish`].
pub(super) struct LoadedReference<'r, 'a> {
    runner: &'r mut Runner<'a>,
    executable: &'r Executable,
    /// Of its first run.
    first: Expectation,
    /// That of its latest run.
    seed: u64,
    typical: TypicalSizes,
    spent: &'r mut Samples,
}

impl<'r, 'a> LoadedReference<'r, 'a> {
    /// `None` if the values were given.
    pub fn new(runner: &'r mut Runner<'a>, right: &'r RightOutputs, spent: &'r mut Samples) -> Option<Self> {
        let executable = right.reference.as_ref()?;
        let first = Expectation { ignores_others: true, ..right.expectation.clone() };
        Some(LoadedReference {
            runner,
            executable,
            first,
            seed: executable.seed,
            typical: TypicalSizes::default(),
            spent,
        })
    }

    /// Describes how its outputs depend on the order of its threads or on what lies beyond its buffers, if they do.
    pub fn hidden_dependence(&mut self) -> Result<Option<String>> {
        self.run_again()?;
        match probe_unless_threads_wait(self.runner, self.executable, Some(self.first.clone())) {
            Ok(runs) => {
                self.spent.add_cost_of(&runs);
                Ok(None)
            }
            Err(Error::Wrong(flaw) | Error::Fault(flaw)) => Ok(Some(flaw)),
            Err(error) => Err(error),
        }
    }

    /// Gives the typical sizes that it learnt.
    pub fn finish(self) -> Result<TypicalSizes> {
        self.runner.unload(REFERENCE).map(|()| self.typical)
    }

    /// What its first run, which it has just made, asks of candidates like `model`. Its outputs stay as they were.
    pub fn contract(&mut self, model: &Program, written: &[String]) -> Result<Contract> {
        let program = &*self.executable.program;
        let has_outputs = self.first.values.names().next().is_some();
        let mut contract = Contract {
            has_outputs,
            has_inputs: has_inputs(program),
            hiding_zeros: hiding_zeros(program),
            final_outputs: final_outputs(program, written, has_outputs),
            redrawing: redrawing(program),
            ..Default::default()
        };
        if !has_outputs {
            return Ok(contract);
        }
        let roles = self.runner.roles(self.executable)?;
        contract.unlike_input = unlike_input(program, &roles, model)?;
        let mut has_run_since = false;
        for ((name, spec), role) in program.buffers.iter().zip(roles) {
            if role == Role::Input && !spec.may_change() {
                // Zeros may be a counter or a workspace that only the candidates use.
                let may_be_unread = spec.starts_as_zeros() && !spec.is_fixed;
                has_run_since |= may_be_unread;
                if !may_be_unread || self.reads(name)? {
                    contract.inputs.push(name.clone());
                }
            }
        }
        if self.executable.restores_outputs && program.has_adopted_buffers() {
            self.run_again()?;
            contract.kept = self.runner.count_kept(REFERENCE)?.1;
            has_run_since = true;
        }
        if has_run_since {
            self.run_again()?;
        }
        Ok(contract)
    }

    /// Refuses a random input that it reads and that `model` has no name for.
    pub fn check_has_no_input_of_its_own(&mut self, inputs: &[String], model: &Program) -> Result<()> {
        for name in inputs {
            if !model.buffers.contains_key(name) && self.executable.program.buffers[name].is_seeded() {
                require!(!self.reads(name)?, "{}", not_on_the_other_side(name));
            }
        }
        Ok(())
    }

    /// Whether ones in a buffer change its outputs.
    fn reads(&mut self, buffer: &str) -> Result<bool> {
        self.run_again()?;
        match self.runner.run_with(REFERENCE, buffer, 1).and_then(|_| self.compare_with_first()) {
            Ok(found) => Ok(found.flaw.is_some()),
            Err(error) if error.blame() == Blame::Workload => Ok(true),
            Err(error) => Err(error),
        }
    }
}

impl Reference for LoadedReference<'_, '_> {
    fn compare_with_first(&mut self) -> Result<Verification> {
        self.runner.verify(REFERENCE, self.first.clone())
    }

    fn run_again(&mut self) -> Result<()> {
        self.runner.run_afresh(self.executable).map(|run| self.spent.add_cost_of(&run))
    }

    fn can_redraw(&self) -> bool {
        let program = &self.executable.program;
        !program.has_adopted_buffers() && has_random_input(program)
    }

    fn has_small_output(&self) -> bool {
        self.first.values.buffers.iter().any(|(_, shape, _)| TypicalSizes::is_needed_for(shape))
    }

    fn run_on_other_inputs(&mut self) -> Result<()> {
        self.seed = next_seed(self.seed);
        let (run, typical) = self.runner.run_on_seed(REFERENCE, self.seed, self.typical.clone())?;
        self.spent.add_cost_of(&run);
        self.typical = typical;
        Ok(())
    }

    fn has_wide_tolerances(&self) -> bool {
        has_wide_tolerances(&self.first.tolerances, self.first.values.buffers.iter().map(|(_, shape, _)| shape.dtype()))
    }

    fn separate_inputs(&self) -> Vec<SeparateInput> {
        let drawn = with_values(&self.executable.program)
            .filter(|(_, spec)| spec.is_seeded() && spec.shape.dtype().is_float() && !spec.may_change());
        drawn
            .map(|(name, spec)| SeparateInput { name: name.into(), has_open_range: spec.has_default_range() })
            .collect()
    }

    fn run_with_other(&mut self, input: &str) -> Result<()> {
        self.seed = next_seed(self.seed);
        self.runner.run_with_other(REFERENCE, input, self.seed).map(|run| self.spent.add_cost_of(&run))
    }

    fn largest_input(&mut self) -> Result<f64> {
        self.runner.largest_input(REFERENCE)
    }
}

/// A thread that spins until an earlier one of its block has written hangs in reverse order, and is no race.
pub(super) fn probe_unless_threads_wait(
    runner: &mut Runner,
    executable: &Executable,
    checked: Option<Expectation>,
) -> Result<Samples> {
    let varies_order = checked.is_some();
    runner.load(executable)?;
    match runner.probe(executable.candidate, checked) {
        Err(Error::Timeout(_)) if varies_order => {
            runner.load(executable)?;
            runner.probe(executable.candidate, None)
        }
        outcome => outcome,
    }
}

/// A fused program need not have what one step only hands on to the next.
fn final_outputs(program: &Program, written: &[String], shares_an_output: bool) -> Vec<(String, String)> {
    let intermediates = program.intermediates();
    let is_marked = |name: &&String| program.buffers[*name].is_output;
    let is_final = |name: &&String| is_marked(name) && !intermediates.contains(name.as_str());
    let names = if !shares_an_output {
        Vec::from_iter(written)
    } else if written.iter().any(|name| is_final(&name)) {
        written.iter().filter(is_final).collect()
    } else {
        written.iter().filter(is_marked).collect()
    };
    names.into_iter().map(|name| (name.clone(), program.buffers[name].shape.to_string())).collect()
}

fn has_random_input(program: &Program) -> bool {
    program.used_buffers().iter().any(|&name| program.buffers[name].is_seeded())
}

/// The buffers that a program uses, and that start with values which mean something.
fn with_values(program: &Program) -> impl Iterator<Item = (&str, &BufferSpec)> {
    let used = program.used_buffers().into_iter().map(|name| (name, &program.buffers[name]));
    used.filter(|(_, spec)| spec.has_values())
}

fn hiding_zeros(program: &Program) -> Vec<String> {
    let has_only_zeros = with_values(program).all(|(_, spec)| spec.starts_as_zeros());
    let hides = |spec: &BufferSpec| spec.starts_as_zeros() && (has_only_zeros || !spec.shape.dtype().is_float());
    with_values(program).filter(|(_, spec)| hides(spec)).map(|(name, _)| name.to_owned()).collect()
}

pub(super) fn has_inputs(program: &Program) -> bool {
    with_values(program).next().is_some()
}

/// The indices of the buffers whose given values strict checking varies.
pub(super) fn varied_buffers(reference: &Program) -> Vec<usize> {
    let varied = with_values(reference).filter(|(_, spec)| spec.has_floats_to_vary());
    varied.filter_map(|(name, _)| reference.buffers.get_index_of(name)).collect()
}

fn redrawing(reference: &Program) -> Redrawing {
    let unvaried =
        Vec::from_iter(with_values(reference).filter(|(_, spec)| !spec.is_seeded() && !spec.has_floats_to_vary()));
    let varies_any = unvaried.len() < with_values(reference).count();
    let integers = integers_in_one_range(reference);
    let named = unvaried.iter().filter(|(_, spec)| spec.is_given() || spec.is_fixed);
    let named = Vec::from_iter(named.map(|(name, _)| name.to_string()));
    let may_hold_floats =
        |(name, spec): &&(&str, &BufferSpec)| spec.is_untyped() && !spec.is_fixed && !reference.holds_pointers(name);
    if let Some((name, _)) = unvaried.iter().find(may_hold_floats) {
        Redrawing::Untyped(name.to_string())
    } else if !varies_any && unvaried.iter().any(|(_, spec)| !spec.is_fixed) {
        Redrawing::None
    } else if !named.is_empty() {
        Redrawing::AllBut(named)
    } else if !integers.is_empty() {
        Redrawing::InOneRange(integers)
    } else {
        Redrawing::All
    }
}

fn not_on_the_other_side(input: &str) -> String {
    format!(
        "its input `{input}` has no buffer of that name on the other side, and so got other values; give the two buffers the same name"
    )
}

/// Describes the first buffer that `reference` may read, and that starts otherwise in `model`.
fn unlike_input(reference: &Program, roles: &[Role], model: &Program) -> Result<Option<String>> {
    let used = reference.used_buffers();
    let mut hashes = DataHashes::default();
    for ((name, spec), role) in reference.buffers.iter().zip(roles) {
        match model.buffers.get(name) {
            _ if !matches!(role, Role::Input | Role::InPlace) || !used.contains(name.as_str()) => {}
            None if spec.is_seeded() => return Ok(Some(not_on_the_other_side(name))),
            Some(other) if !other.starts_like(spec) => {
                let own = hashes.form(spec)?;
                let other = hashes.form(other)?;
                if own != other {
                    return Ok(Some(format!(
                        "its input `{name}` is {own}, and the other side's is {other}, so it got other values"
                    )));
                }
            }
            _ => {}
        }
    }
    Ok(None)
}
