//! Puts programs before the [`Checker`]: for `run`, `tune` and `compare` alike.

use super::checker::Checker;
use super::contract::{Against, Contract, Mismatch, Redrawing, Rules, Run};
use super::groups::GroupName;
use super::peers::{CheckResult, Peers};
use super::reference::{LoadedReference, RightOutputs, correspond, has_inputs, probe_unless_threads_wait};
use super::strict::StrictSampler;
use crate::error::{Blame, Error, Result, require};
use crate::isolate::Runner;
use crate::results::{Check, Warning, WarningKind};
use crate::tensor::{Shape, Tolerances};
use crate::text::{list, quoted_list};
use crate::timing::Samples;
use crate::timing::local::{Executable, Review};
use crate::verify::{Expectation, Verification, changed_later};
use crate::workload::{Checking, Program, Role};
use std::sync::Arc;

/// Several devices may use it at once.
pub(crate) struct ProgramChecker {
    checker: Arc<Checker>,
    right: Option<Arc<RightOutputs>>,
    tolerances: Tolerances,
    /// The marked outputs of which nothing is expected.
    unexpected_outputs: Vec<String>,
    pub peers: Peers,
}

impl ProgramChecker {
    /// One with nothing to hold outputs against.
    pub fn without_values(against: Against, tolerances: Tolerances) -> Self {
        let rules = Rules { against, is_strict: false, needs_every_output: false };
        let checker = Checker::new(rules, Contract::default()).into();
        ProgramChecker { checker, right: None, tolerances, unexpected_outputs: Vec::new(), peers: Peers::default() }
    }

    /// By what `checking` says is right. `model` is one of the candidates.
    pub fn new(runner: &mut Runner, model: &Executable, checking: &Checking, is_strict: bool) -> Result<Self> {
        let rules = |against| Rules { against, is_strict, needs_every_output: false };
        let tolerances = &checking.tolerances;
        if !checking.expect.is_empty() {
            let right = RightOutputs::given(runner, &checking.expect, &model.program, tolerances)?;
            let contract = Contract {
                has_outputs: true,
                has_inputs: has_inputs(&model.program),
                redrawing: Redrawing::NotAllowed,
                ..Default::default()
            };
            return Ok(Self::with(Checker::new(rules(Against::Expect), contract), right, &model.program));
        }
        let Some(reference) = &checking.reference else {
            return Ok(Self::without_values(Against::Majority, tolerances.clone()));
        };
        let program = (**reference).clone().with_inputs_of(&model.program, |_| true).unchecked().into();
        let reference = Executable { program, code: None, ..model.clone() };
        Self::by_reference(
            runner,
            reference,
            &model.program,
            tolerances,
            rules(Against::Reference),
            &mut Samples::default(),
        )
        .map_err(|error| error.within("the reference"))
    }

    /// For new programs that have the buffers of `model`. The old one's runs are added to `spent`.
    pub fn by_old(
        runner: &mut Runner,
        old: &Executable,
        model: &Program,
        tolerances: &Tolerances,
        rules: Rules,
        spent: &mut Samples,
    ) -> Result<Self> {
        let renamed = Executable { program: old.program.named_like(model).into(), ..old.clone() };
        let tolerances = tolerances.renamed(old.program.buffers.keys().zip(renamed.program.buffers.keys()));
        Self::by_reference(runner, renamed, model, &tolerances, rules, spent)
    }

    fn by_reference(
        runner: &mut Runner,
        reference: Executable,
        model: &Program,
        tolerances: &Tolerances,
        rules: Rules,
        spent: &mut Samples,
    ) -> Result<Self> {
        let is_shared = |name: &str, shape: &Shape| match model.buffers.get(name) {
            Some(own) if rules.is_drop_in() => is_alike(&own.shape, shape),
            own => own.is_some_and(|own| !own.is_scratch),
        };
        // A strict candidate must not find the reference's results in its own buffers.
        let reference = Executable { is_private: rules.is_strict, ..reference };
        let (mut right, written) = RightOutputs::made_by(runner, reference, model, tolerances, is_shared, spent)?;
        let mut loaded = LoadedReference::new(runner, &right, spent).expect("a reference made them");
        let mut checker = Checker::new(rules, loaded.contract(model, &written)?);
        checker.examine(&mut loaded)?;
        if !rules.is_drop_in() {
            require!(
                checker.contract.has_outputs,
                "no buffer is named like one that the reference writes ({}); rename that to one of {}, which must not be :scratch",
                list(&written),
                list(model.buffers.keys())
            );
            loaded.check_has_no_input_of_its_own(&checker.contract.inputs, model)?;
        }
        right.expectation.typical = loaded.finish()?;
        Ok(Self::with(checker, right, model))
    }

    fn with(checker: Checker, right: RightOutputs, model: &Program) -> Self {
        let outputs = model.buffers.iter().filter(|(name, spec)| spec.role(false) == Role::Output && !right.has(name));
        ProgramChecker {
            checker: checker.into(),
            tolerances: right.expectation.tolerances.clone(),
            unexpected_outputs: outputs.map(|(name, _)| name.clone()).collect(),
            right: Some(right.into()),
            peers: Peers::default(),
        }
    }

    pub fn against(&self) -> Against {
        self.checker.rules.against
    }

    /// As [`ProgramChecker::against`], now that the candidates have shown whether they had anything to compare.
    pub fn checked_against(&self) -> Against {
        if self.peers.groups.are_all_idle() { Against::Nothing } else { self.against() }
    }

    /// The buffers that are compared with known values.
    pub fn verified(&self) -> Vec<String> {
        self.right.iter().flat_map(|right| right.names()).cloned().collect()
    }

    /// `None` unless every timed run is to be checked.
    pub fn strict_sampler(&self, model: &Executable) -> Option<StrictSampler> {
        let right = self.right.clone()?;
        self.checker.rules.is_strict.then(|| StrictSampler::new(self.checker.clone(), right, model))
    }

    fn latest_run<'r, 'a>(
        &'r self,
        runner: &'r mut Runner<'a>,
        executable: &'r Executable,
        spent: &'r mut Samples,
    ) -> ProgramRun<'r, 'a> {
        ProgramRun { runner, executable, right: self.right.as_deref(), changed: None, kept: None, spent }
    }

    /// Judges the run that was just made on fresh buffers. Further runs are added to `spent`, and what comparing showed
    /// to `summary`.
    pub fn check(
        &self,
        runner: &mut Runner,
        executable: &Executable,
        spent: &mut Samples,
        summary: &mut Option<Check>,
    ) -> Result<()> {
        self.checker.check(&mut self.latest_run(runner, executable, spent), summary).inspect_err(|_| runner.distrust())
    }

    /// Judges what a candidate's timed runs did to its inputs, and then one more run on fresh buffers.
    pub fn check_after_timing(
        &self,
        runner: &mut Runner,
        executable: &Executable,
        spent: &mut Samples,
        summary: &mut Option<Check>,
    ) -> Result<()> {
        if !runner.load(executable)?
            && let Some(input) = runner.later_change(executable.candidate)?
        {
            runner.distrust();
            return Err(changed_later(&input));
        }
        spent.add_cost_of(&runner.run_afresh(executable)?);
        let verdict = self.checker.check_again(&mut self.latest_run(runner, executable, spent), summary);
        verdict.inspect_err(|_| runner.distrust())
    }

    /// Fails if a candidate's outputs depend on the order of its threads, or on what lies beyond its buffers.
    pub fn probe(&self, runner: &mut Runner, executable: &Executable, spent: &mut Samples) -> Result<()> {
        let checked = match &self.right {
            Some(right) => Some(right.expectation.clone()),
            None if self.against() == Against::Waived => None,
            None => Some(Expectation { tolerances: self.tolerances.clone(), ..Default::default() }),
        };
        let outcome = probe_unless_threads_wait(runner, executable, checked).map(|runs| spent.add_cost_of(&runs));
        if let Err(Error::Wrong(flaw)) = &outcome {
            self.doubt_reference(runner, flaw, spent)?;
        }
        outcome
    }

    /// As [`ProgramChecker::check`], and also gives what its peers will judge it by. `name` would name a new group.
    pub fn check_among_peers(
        &self,
        runner: &mut Runner,
        executable: &Executable,
        name: &str,
        spent: &mut Samples,
        summary: &mut Option<Check>,
    ) -> Result<CheckResult> {
        let mut result = CheckResult { group: Some(GroupName::Right), ..Default::default() };
        if self.against() == Against::Waived {
            return Ok(result);
        }
        let mut run = self.latest_run(runner, executable, spent);
        let changed = run.changed()?;
        self.checker.check(&mut run, summary).inspect_err(|_| run.runner.distrust())?;

        let buffers = &executable.program.buffers;
        let is_result =
            |name: &&String| matches!(buffers[*name].role(changed.contains(name)), Role::Output | Role::InPlace);
        let results = Vec::from_iter(buffers.keys().filter(is_result));
        if results.is_empty() {
            result.group = Some(GroupName::Idle);
        } else if let Some(right) = &self.right {
            for &name in &results {
                let is_judged = right.has(name) || self.checker.contract.inputs.contains(name);
                if !is_judged && !buffers[name].is_expendable() && run.needs(name)? {
                    result.overwrites.push(name.clone());
                }
            }
        } else {
            let found =
                self.peers.groups.find_group(run.runner, executable, &results, &self.tolerances, name, run.spent)?;
            *summary = Some(Check { against: self.against().to_string(), ..found.check });
            result.group = Some(found.group);
            if !found.unlike.is_empty() {
                run.runner.distrust();
            }
            result.unlike = found.unlike;
        }
        result.kept = run.kept()?;
        Ok(result)
    }

    /// Asked before a mismatch is held against a candidate. It fails if the reference may be at fault, and writes over
    /// the candidate's outputs.
    pub fn doubt_reference(&self, runner: &mut Runner, flaw: &str, spent: &mut Samples) -> Result<()> {
        let Some(mut reference) = self.right.as_ref().and_then(|right| LoadedReference::new(runner, right, spent))
        else {
            return Ok(());
        };
        self.checker.doubt(&mut reference, flaw)?;
        if let Some(dependence) = reference.hidden_dependence()? {
            let name = self.checker.reference_name();
            return Err(Error::Inconclusive(format!("no outputs can be held against those of {name}: {dependence}")));
        }
        reference.finish().map(drop)
    }

    /// What the task cannot show, whatever its candidates.
    pub fn warnings_of_task(&self) -> Vec<Warning> {
        self.checker.warnings()
    }

    /// Also what was left unchecked of the candidates that were counted among the peers.
    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings = Vec::from_iter(self.warning_of_basis());
        for name in self.peers.groups.uncompared() {
            warnings.push(unchecked(format!(
                "`{name}` was not compared, as its size differs between candidates; mark it :scratch if it is a workspace"
            )));
        }
        for name in self.peers.kept_by_all() {
            warnings.push(unchecked(format!(
                "the candidates keep or read part of the output `{name}`, so values that it came with passed the check; leave the mark off one that is updated in place"
            )));
        }
        warnings.extend(self.warnings_of_task());
        warnings
    }

    fn warning_of_basis(&self) -> Option<Warning> {
        let left_out = [self.unexpected_outputs.clone(), self.peers.overwritten_by_all()].concat();
        Some(match self.against() {
            Against::Nothing => unchecked("a closure's outputs are not checked; check the winner yourself".into()),
            Against::Waived => unchecked("checking was off, so the winner may be wrong".into()),
            _ if self.peers.groups.are_all_idle() => {
                unchecked("no candidate changes a buffer, so there was nothing to check".into())
            }
            Against::Majority => Warning::new(
                WarningKind::NoReference,
                "outputs were held only against those of other candidates; give `expect` or `reference` to be sure",
            ),
            _ if left_out.is_empty() => return None,
            against => unchecked(format!(
                "`{against}` leaves out {}, which had only to be written and finite; add what is a result, and mark a workspace :scratch",
                quoted_list(&left_out)
            )),
        })
    }
}

fn unchecked(message: String) -> Warning {
    Warning::new(WarningKind::Unchecked, message)
}

fn is_alike(one: &Shape, other: &Shape) -> bool {
    one.dtype() == other.dtype() && correspond(one, other)
}

struct ProgramRun<'r, 'a> {
    runner: &'r mut Runner<'a>,
    executable: &'r Executable,
    right: Option<&'r RightOutputs>,
    /// Each is asked for once, since finding out more takes further runs.
    changed: Option<Vec<String>>,
    kept: Option<Vec<(String, u64)>>,
    spent: &'r mut Samples,
}

impl ProgramRun<'_, '_> {
    fn reference(&self) -> Option<&Program> {
        Some(&self.right?.reference.as_ref()?.program)
    }

    /// A fault in a run that only asks a question ends the worker.
    fn reload(&mut self) -> Result<()> {
        if self.runner.load(self.executable)? {
            self.spent.add_cost_of(&self.runner.run_afresh(self.executable)?);
        }
        Ok(())
    }
}

impl Run for ProgramRun<'_, '_> {
    fn mismatch(&self, output: &str) -> Option<Mismatch> {
        let Some(own) = self.executable.program.buffers.get(output) else { return Some(Mismatch::Missing) };
        let wanted = self.reference()?.buffers.get(output)?;
        (!is_alike(&own.shape, &wanted.shape)).then(|| Mismatch::Form(own.shape.to_string()))
    }

    fn compare(&mut self) -> Result<Verification> {
        let expectation = self.right.map_or_else(Expectation::default, |right| right.expectation.clone());
        self.runner.verify(self.executable.candidate, expectation)
    }

    fn unwritten(&mut self) -> Result<Option<String>> {
        let verified = Vec::from_iter(self.right.iter().flat_map(|right| right.names()).cloned());
        let review = self.runner.review(self.executable.candidate, Review::MayRun, &verified)?;
        self.spent.add_cost_of(&review);
        Ok(review.warnings.into_iter().find(|warning| warning.is(WarningKind::Unwritten)).map(|found| found.message))
    }

    fn changed(&mut self) -> Result<Vec<String>> {
        if self.changed.is_none() {
            self.changed = Some(self.runner.changed(self.executable.candidate)?);
        }
        Ok(self.changed.clone().unwrap_or_default())
    }

    /// It runs once more, with zeros in the buffer. That shows nothing of one that holds zeros, or is reset.
    fn needs(&mut self, buffer: &str) -> Result<bool> {
        let spec = &self.executable.program.buffers[buffer];
        if spec.starts_as_zeros() || spec.resets {
            return Ok(true);
        }
        self.reload()?;
        let run = self.runner.run_with(self.executable.candidate, buffer, 0).map(|run| self.spent.add_cost_of(&run));
        let needs = match run.and_then(|()| self.compare()) {
            Ok(found) => found.flaw.is_some(),
            Err(error) if error.blame() == Blame::Workload => true,
            Err(error) => return Err(error),
        };
        self.reload().map(|()| needs)
    }

    fn prefilled_output(&self) -> Option<String> {
        let has_head_start = |name: &&String| {
            let specs = self.executable.program.buffers.get(*name).zip(self.reference()?.buffers.get(*name));
            specs.map(|(own, reference)| own.has_head_start_on(reference))
        };
        self.right?.names().find(|name| has_head_start(name) == Some(true)).cloned()
    }

    fn kept(&mut self) -> Result<Vec<(String, u64)>> {
        if self.kept.is_none() && self.executable.program.has_adopted_buffers() {
            let (run, kept) = self.runner.count_kept(self.executable.candidate)?;
            self.spent.add_cost_of(&run);
            self.kept = Some(kept);
        }
        Ok(self.kept.clone().unwrap_or_default())
    }
}
