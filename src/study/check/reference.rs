//! Expected values that are known before any candidate runs.

use crate::error::{Blame, Error, Result, input, require};
use crate::isolate::Runner;
use crate::results::{Warning, WarningKind};
use crate::tensor::{Shape, Tolerances};
use crate::text::{count, list, suggest};
use crate::timing::Samples;
use crate::timing::local::{Executable, next_seed};
use crate::verify::{Expectation, SavedFile, TypicalSizes};
use crate::workload::{BufferSpec, DataHashes, Program, Role};

/// No candidate has this number.
const REFERENCE: usize = usize::MAX;

/// How much is asked of a check.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Depth {
    /// A difference is only worth a warning, and so is not worth many runs.
    Advisory,
    Checked,
    Strict,
}

pub(super) struct Known {
    pub values: SavedFile,
    pub typical: TypicalSizes,
    /// The buffers that a reference leaves as they are, but for those of zeros that it does not read.
    pub inputs: Vec<String>,
    /// What made the values, with its buffers in the candidates' places.
    pub reference: Option<Executable>,
    /// Why the reference may have had other inputs than the candidates.
    pub unlike_input: Option<String>,
    /// See [`CheckResult::keeps`](super::CheckResult::keeps).
    pub keeps: Vec<(String, u64)>,
    pub warnings: Vec<Warning>,
    /// The reference's runs.
    pub spent: Samples,
}

/// Whether two shapes hold their elements alike: the same dimensions, those of size 1 aside, or one of them flat.
pub(super) fn correspond(a: &Shape, b: &Shape) -> bool {
    let [a_dims, b_dims] = [a, b].map(|shape| shape.dims().iter().filter(|&&dim| dim > 1).collect::<Vec<_>>());
    a.elements() == b.elements() && (a_dims == b_dims || a_dims.len().min(b_dims.len()) <= 1)
}

pub(super) fn only_from_before(elements: u64, output: &str) -> String {
    format!("{} of `{output}` that others write had only the value from before", count(elements, "element"))
}

fn no_namesake(input: &str) -> String {
    format!(
        "its input `{input}` has no buffer of that name on the other side, and so got other values; give the two buffers the same name"
    )
}

impl Known {
    fn new(values: SavedFile) -> Self {
        let (typical, inputs, reference, unlike_input, keeps, warnings, spent) = Default::default();
        Known { values, typical, inputs, reference, unlike_input, keeps, warnings, spent }
    }

    /// `model` is one of the candidates.
    pub fn from_buffers(runner: &mut Runner, expect: &[(String, BufferSpec)], model: &Program) -> Result<Self> {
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
        Ok(Known::new(runner.save_buffers(&typed)?))
    }

    pub fn from_reference(
        runner: &mut Runner,
        reference: &Program,
        model: &Program,
        tolerances: &Tolerances,
        depth: Depth,
    ) -> Result<Self> {
        let reference = &reference.clone().with_inputs_of(model, |_| true);
        let is_shared = |name: &str, _: &Shape| model.buffers.get(name).is_some_and(|spec| !spec.is_scratch);
        let run = |runner: &mut Runner| {
            let (known, written) = Self::run(
                runner,
                &Executable::new(REFERENCE, reference.clone()),
                model,
                is_shared,
                (tolerances, depth),
            )?;
            let Some(executable) = &known.reference else { return Ok((known, written)) };
            let is_own = |name: &&String| !model.buffers.contains_key(*name) && reference.buffers[*name].is_seeded();
            for name in known.inputs.iter().filter(is_own) {
                require!(!reads(runner, executable, name, &known.values)?, "{}", no_namesake(name));
            }
            runner.unload(REFERENCE).map(|()| (known, written))
        };
        let (known, written) = run(runner).map_err(|error: Error| error.within("the reference"))?;
        require!(
            known.has_outputs(),
            "no buffer is named like one that the reference writes ({}); rename that to one of {}",
            list(written),
            list(model.buffers.keys())
        );
        Ok(known)
    }

    /// Keeps the results that `is_shared` picks, and also gives the names of all. The reference is not left loaded.
    pub fn run(
        runner: &mut Runner,
        reference: &Executable,
        model: &Program,
        is_shared: impl Fn(&str, &Shape) -> bool,
        (tolerances, depth): (&Tolerances, Depth),
    ) -> Result<(Self, Vec<String>)> {
        let program = reference.program.aligned_with(model)?.into();
        let executable =
            Executable { candidate: REFERENCE, program, is_private: depth == Depth::Strict, ..reference.clone() };
        runner.unload(REFERENCE)?;
        let spent = runner.run_afresh(&executable)?;
        let (buffers, roles) = (&executable.program.buffers, runner.roles(REFERENCE)?);
        let mut known = Known { spent, ..Known::new(runner.save_results(REFERENCE)?) };
        let written = Vec::from_iter(known.values.contents.names().cloned());
        known.values.contents.buffers.retain(|(name, shape, _)| is_shared(name, shape));
        if known.has_outputs() {
            known.unlike_input = unlike_input(&executable.program, &roles, model)?;
            known.try_other_seeds(runner, &executable.program, tolerances, depth)?;
            for ((name, spec), _) in
                buffers.iter().zip(roles).filter(|(_, role)| *role == Role::Input && depth > Depth::Advisory)
            {
                if !spec.starts_as_zeros() || reads(runner, &executable, name, &known.values)? {
                    known.inputs.push(name.clone());
                }
            }
            if executable.program.has_adopted_buffers() && runner.is_racing {
                runner.run_afresh(&executable)?;
                known.keeps = runner.count_kept(REFERENCE)?.1;
            }
        }
        runner.unload(REFERENCE)?;
        Ok((Known { reference: Some(executable), ..known }, written))
    }

    pub fn has_outputs(&self) -> bool {
        !self.values.contents.buffers.is_empty()
    }

    pub fn expectation(&self, tolerances: &Tolerances) -> Expectation {
        let (values, typical) = (self.values.contents.clone(), self.typical.clone());
        Expectation { values, tolerances: tolerances.clone(), typical, ignores_others: false }
    }

    /// Learns the typical size of small outputs, and whether the task can tell right from wrong. The reference has just run.
    fn try_other_seeds(
        &mut self,
        runner: &mut Runner,
        program: &Program,
        tolerances: &Tolerances,
        depth: Depth,
    ) -> Result<()> {
        let expectation = Expectation { ignores_others: true, ..self.expectation(tolerances) };
        let mut checks_nothing = |why: &str| {
            self.warnings.push(Warning::new(WarningKind::ChecksNothing, format!("the task checks nothing: {why}")));
        };
        let is_significant = depth == Depth::Advisory || runner.verify(REFERENCE, expectation.clone())?.is_significant;
        if !is_significant {
            checks_nothing(
                "the right outputs are all within the tolerance of zero, or not finite; tighten atol, or give the inputs another range",
            );
        }
        let used = program.used_buffers();
        if program.has_adopted_buffers() || !used.iter().any(|&name| program.buffers[name].is_seeded()) {
            return Ok(());
        }
        let has_small = expectation.values.buffers.iter().any(|(_, shape, _)| TypicalSizes::is_needed_for(shape));
        let (mut seed, mut is_constant) = (runner.options.seed, depth == Depth::Strict && is_significant);
        for draw in 0..TypicalSizes::DRAWS {
            if !has_small && !is_constant {
                break;
            }
            seed = next_seed(seed);
            let (run, typical) = match runner.run_on_seed(REFERENCE, seed, self.typical.clone()) {
                // Its inputs may be valid only for the seed that its author chose.
                Err(error) if error.blame() == Blame::Workload && depth < Depth::Strict => return Ok(()),
                drawn => drawn?,
            };
            self.spent.add_cost_of(&run);
            self.typical = typical;
            is_constant = is_constant && runner.verify(REFERENCE, expectation.clone())?.flaw.is_none();
            if is_constant && draw + 1 == TypicalSizes::DRAWS {
                checks_nothing(
                    "the right outputs are the same whatever the inputs, so a constant passes; compare an earlier result too, or give the inputs another range",
                );
            }
        }
        Ok(())
    }
}

/// Describes the first buffer that `reference` may read, and that starts otherwise in `model`.
fn unlike_input(reference: &Program, roles: &[Role], model: &Program) -> Result<Option<String>> {
    let (used, mut hashes) = (reference.used_buffers(), DataHashes::default());
    for ((name, spec), role) in reference.buffers.iter().zip(roles) {
        match model.buffers.get(name) {
            _ if !matches!(role, Role::Input | Role::InPlace) || !used.contains(name.as_str()) => {}
            None if spec.is_seeded() => return Ok(Some(no_namesake(name))),
            Some(other) if !other.starts_like(spec) => {
                let (own, other) = (hashes.form(spec)?, hashes.form(other)?);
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

/// Tells an input from a counter or a workspace that only the candidates use: ones in it change the outputs.
fn reads(runner: &mut Runner, reference: &Executable, buffer: &str, outputs: &SavedFile) -> Result<bool> {
    runner.run_afresh(reference)?;
    let expectation = Expectation { values: outputs.contents.clone(), ignores_others: true, ..Default::default() };
    match runner.run_with(REFERENCE, buffer, 1).and_then(|_| runner.verify(REFERENCE, expectation)) {
        Ok(found) => Ok(found.flaw.is_some()),
        Err(error) if error.blame() == Blame::Workload => Ok(true),
        Err(error) => Err(error),
    }
}
