//! Holds a new program's outputs against an old one's. The new one has no say in how.

use super::reference::{Depth, Known, correspond, only_from_before};
use crate::error::{Result, input};
use crate::isolate::{Runner, Strictness};
use crate::results::Warning;
use crate::tensor::{Shape, Tolerances};
use crate::text::list;
use crate::timing::Samples;
use crate::timing::local::Executable;
use crate::verify::{Expectation, Verification};
use crate::workload::{Program, Role};
use std::cell::Cell;
use std::sync::Arc;

/// Runs of the old program, before a difference from it is held against another.
const REPEATS: usize = 3;

pub(crate) struct OldOutputs {
    known: Known,
    /// It serves every new program that has these buffers.
    model: Arc<Program>,
    expectation: Expectation,
    /// What the new one lacks, for a check to mean anything.
    missing: Option<String>,
    depth: Depth,
    /// Whether that has been tried, and was so.
    is_repeatable: Cell<bool>,
}

impl OldOutputs {
    /// Runs the old program on the inputs that `new` gets. That is added to `spent`.
    pub fn new(
        runner: &mut Runner,
        [old, new]: [&Executable; 2],
        tolerances: &Tolerances,
        depth: Depth,
        spent: &mut Samples,
    ) -> Result<Self> {
        let model = new.program.clone();
        let renamed = Executable { program: old.program.named_like(&model).into(), ..old.clone() };
        let names = old.program.buffers.keys().zip(renamed.program.buffers.keys());
        let tolerances = tolerances.renamed(names);
        let is_shared = |name: &str, shape: &Shape| {
            model
                .buffers
                .get(name)
                .is_some_and(|own| own.shape.dtype() == shape.dtype() && correspond(&own.shape, shape))
        };
        let (known, written) = Known::run(runner, &renamed, &model, is_shared, (&tolerances, depth))?;
        spent.add_cost_of(&known.spent);

        let (buffers, intermediates) = (&renamed.program.buffers, renamed.program.intermediates());
        let is_final = |name: &&String| buffers[*name].is_output && !intermediates.contains(name.as_str());
        let has_final = written.iter().any(|name| is_final(&name));
        let is_needed =
            |name: &&String| !known.has_outputs() || if has_final { is_final(name) } else { buffers[*name].is_output };
        let lacking = written.iter().filter(is_needed).filter(|name| !is_shared(name, &buffers[*name].shape));
        let missing = match list(lacking.map(|name| format!("`{name}` as {}", buffers[name].shape))) {
            _ if written.is_empty() => Some("there is nothing to compare: the old program changes no buffer".into()),
            names if names.is_empty() => None,
            names => Some(format!(
                "there is nothing to compare with the old program's {names}; give its output that name, type and shape"
            )),
        };
        let expectation = Expectation { ignores_others: true, ..known.expectation(&tolerances) };
        Ok(OldOutputs { known, model, expectation, missing, depth, is_repeatable: Cell::new(false) })
    }

    pub fn serves(&self, new: &Program) -> bool {
        self.model.buffers.iter().eq(&new.buffers)
    }

    /// Compares the run that was just made on fresh buffers. `None` if that is only advisory, and nothing is comparable.
    pub fn verify(&self, runner: &mut Runner, new: &Executable) -> Result<Option<Verification>> {
        if self.depth == Depth::Advisory && !self.known.has_outputs() {
            return Ok(None);
        }
        let mut found = runner.verify(new.candidate, self.expectation.clone())?;
        found.check.against = "old".into();
        if let Some((flaw, cause)) = found.flaw.as_mut().zip(self.known.unlike_input.as_ref()) {
            *flaw += &format!(". The old program may be the cause: {cause}");
        }
        if self.depth > Depth::Advisory {
            self.missing.iter().for_each(|missing| found.fail(missing.clone()));
            let mut buffers = new.program.buffers.keys().zip(runner.roles(new.candidate)?);
            if let Some((input, _)) =
                buffers.find(|(name, role)| *role == Role::InPlace && self.known.inputs.contains(name))
            {
                found.fail(format!("it changes its input `{input}`, which the old program leaves as it is"));
            }
            if let Some(output) = self.prefilled(&new.program).filter(|_| self.depth == Depth::Strict) {
                found.fail(format!(
                    "its output `{output}` is filled outside the timed span, unlike the old program's; do that in a step"
                ));
            }
            if found.flaw.is_none() && new.program.has_adopted_buffers() {
                for (name, kept) in runner.count_kept(new.candidate)?.1 {
                    let by_old = self.known.keeps.iter().find(|(own, _)| *own == name).map(|(_, kept)| *kept);
                    if let Some(more @ 1..) = by_old.map(|by_old| kept.saturating_sub(by_old)) {
                        found.fail(only_from_before(more, &name));
                    }
                }
            }
        }
        Ok(Some(found))
    }

    /// Fails if the old program's own outputs differ from run to run. It writes over the new one's.
    pub fn check_repeatable(&self, runner: &mut Runner, spent: &mut Samples) -> Result<()> {
        let Some(old) = self.known.reference.as_ref().filter(|_| !self.is_repeatable.get()) else { return Ok(()) };
        for _ in 0..REPEATS {
            spent.add_cost_of(&runner.run_afresh(old)?);
            if let Some(flaw) = runner.verify(old.candidate, self.expectation.clone())?.flaw {
                return Err(input!(
                    "the old program's outputs differ from run to run, so no other's can be held against them: {flaw}. Add a step that puts them in a fixed order, mark that buffer :scratch, or give it a tolerance"
                ));
            }
        }
        self.is_repeatable.set(true);
        runner.unload(old.candidate)
    }

    fn prefilled(&self, new: &Program) -> Option<&String> {
        let old = &self.known.reference.as_ref()?.program;
        let specs = |name: &String| new.buffers.get(name).zip(old.buffers.get(name));
        self.expectation.values.names().find(|name| specs(name).is_some_and(|(new, old)| new.has_head_start_on(old)))
    }

    /// `old` is the number that the old program is timed under.
    pub fn strictness(&self, old: usize) -> Strictness {
        let mut strictness = self.known.strictness(self.expectation.clone(), &self.model, |_| false);
        strictness.check.exempt = Some(old);
        strictness
    }

    pub fn try_ranges(&self, runner: &mut Runner, new: &Executable, spent: &mut Samples) -> Result<()> {
        self.known.try_ranges(runner, new, spent)
    }

    pub fn least_bytes(&self) -> u64 {
        self.known.least_bytes(&self.model)
    }

    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        self.known.warnings.iter().cloned().chain(self.known.lost_defences().filter(|_| self.depth == Depth::Strict))
    }
}
