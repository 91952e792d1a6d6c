//! Expected values that are known before any candidate runs.

use crate::error::{Blame, Result, input, require};
use crate::isolate::Runner;
use crate::tensor::{DType, Shape};
use crate::text::{list, suggest};
use crate::timing::local::Executable;
use crate::verify::{Expectation, SavedFile};
use crate::workload::{BufferSpec, Program, Role};

/// No candidate has this number.
const REFERENCE: usize = usize::MAX;

pub(super) struct Known {
    pub values: SavedFile,
    /// The buffers that a reference leaves as they are, but for those of zeros that it does not read.
    pub inputs: Vec<String>,
}

/// Whether two shapes hold their elements alike: the same dimensions, those of size 1 aside, or one of them flat.
fn correspond(a: &Shape, b: &Shape) -> bool {
    let [a_dims, b_dims] = [a, b].map(|shape| shape.dims().iter().filter(|&&dim| dim > 1).collect::<Vec<_>>());
    a.elements() == b.elements() && (a_dims == b_dims || a_dims.len().min(b_dims.len()) <= 1)
}

impl Known {
    /// `model` is one of the candidates.
    pub fn from_buffers(runner: &mut Runner, expect: &[(String, BufferSpec)], model: &Program) -> Result<Self> {
        for (name, spec) in expect {
            let own = model.buffers.get(name).ok_or_else(|| {
                input!("`expect` names the unknown buffer `{name}`; {}", suggest(name, model.buffers.keys()))
            })?;
            require!(
                correspond(&own.shape, &spec.shape),
                "`expect` gives {} for `{name}`, which is {}",
                spec.shape,
                own.shape
            );
            require!(spec.shape.is_row_major(), "`expect` must give `{name}` in row-major order");
        }
        Ok(Known { values: runner.save_buffers(expect)?, inputs: Vec::new() })
    }

    pub fn from_reference(runner: &mut Runner, reference: &Program, model: &Program) -> Result<Self> {
        let mut known = Self::run(runner, reference, model).map_err(|error| error.within("the reference"))?;
        let written = list(known.values.contents.names());
        known.values.contents.buffers.retain(|(name, ..)| model.buffers.get(name).is_some_and(|spec| !spec.is_scratch));
        require!(
            !known.values.contents.buffers.is_empty(),
            "the candidates have none of the buffers that the reference writes ({written}); give them the same names"
        );
        Ok(known)
    }

    fn run(runner: &mut Runner, reference: &Program, model: &Program) -> Result<Self> {
        // A buffer's seed follows from its place, so namesakes are given the same places.
        let filler = BufferSpec::from(Shape::new(DType::U8, &[1])?).scratch();
        let mut aligned = reference.clone();
        aligned.buffers =
            model.buffers.keys().map(|name| (name.clone(), filler.clone())).chain(reference.buffers.clone()).collect();
        let executable = Executable::new(REFERENCE, aligned);
        runner.run_afresh(&executable)?;
        let roles = executable.program.buffers.keys().zip(runner.roles(REFERENCE)?);
        let unchanged: Vec<_> = roles.filter(|(_, role)| *role == Role::Input).map(|(name, _)| name).collect();
        let (values, mut inputs) = (runner.save_results(REFERENCE)?, Vec::new());
        for name in unchanged {
            if !executable.program.buffers[name].starts_as_zeros() || reads(runner, &executable, name, &values)? {
                inputs.push(name.clone());
            }
        }
        runner.unload(REFERENCE)?;
        Ok(Known { values, inputs })
    }
}

/// Tells an input of zeros from a counter or a workspace that only the candidates use: ones in it change the outputs.
fn reads(runner: &mut Runner, reference: &Executable, buffer: &str, outputs: &SavedFile) -> Result<bool> {
    runner.run_afresh(reference)?;
    let expectation = Expectation { values: outputs.contents.clone(), ..Default::default() };
    match runner.run_with(REFERENCE, buffer, 1).and_then(|_| runner.verify(REFERENCE, expectation)) {
        Ok(difference) => Ok(difference.is_some()),
        Err(error) if error.blame() == Blame::Workload => Ok(true),
        Err(error) => Err(error),
    }
}
