use super::groups::{GroupName, Groups};
use super::reference::{Depth, Known, only_from_before};
use crate::error::{Blame, Error, Result, input};
use crate::isolate::{Runner, Strictness};
use crate::lock;
use crate::results::{Check, Warning, WarningKind};
use crate::tensor::Tolerances;
use crate::text::list;
use crate::timing::Samples;
use crate::timing::local::{Executable, Review};
use crate::verify::Expectation;
use crate::workload::{Checking, Program, Role};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use std::sync::Mutex;

const MAY_CHANGE: &str = "if it may, mark the buffer :reset or :scratch";

/// What was seen of a candidate that is not wrong by itself. The others may still show it to be.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CheckResult {
    /// Names the candidates whose outputs agree with its own. `None` if it was not checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<GroupName>,
    /// The groups that it was found not to agree with.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unlike: Vec<GroupName>,
    /// For each of a caller's outputs that came with values: the elements that it keeps, or makes from what was there.
    #[serde(skip)]
    pub keeps: Vec<(String, u64)>,
    /// The buffers that it needs and then changes, of which nothing is expected.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overwrites: Vec<String>,
}

enum Basis {
    /// Closures have no buffers that hiptime knows of.
    Nothing,
    /// The caller wants no check.
    Waived,
    Majority,
    Expect(Known),
    Reference(Known),
}

#[derive(Clone, Default)]
struct Overwrites {
    candidates: u64,
    /// How many of them overwrite each buffer.
    by_buffer: IndexMap<String, u64>,
}

/// Decides whose outputs are right. Several devices may use it at once.
pub(crate) struct Checker {
    basis: Basis,
    depth: Depth,
    tolerances: Tolerances,
    groups: Groups,
    overwrites: Mutex<Overwrites>,
    /// The fewest elements of a caller's output that a member of each group keeps.
    fewest_kept: Mutex<IndexMap<(GroupName, String), u64>>,
    /// The outputs that `expect` or `reference` leaves out.
    left_out: Vec<String>,
}

impl Checker {
    /// `model` is one of the candidates, if any is a program.
    pub fn new(runner: &mut Runner, model: Option<&Program>, checking: &Checking, depth: Depth) -> Result<Self> {
        let tolerances = checking.tolerances.clone();
        let basis = match (model, checking.expect.as_slice(), &checking.reference) {
            (None, ..) => Basis::Nothing,
            (_, [], None) => Basis::Majority,
            (Some(model), [], Some(reference)) => {
                Basis::Reference(Known::from_reference(runner, reference, model, &tolerances, depth)?)
            }
            (Some(model), expect, _) => Basis::Expect(Known::from_buffers(runner, expect, model)?),
        };
        let (groups, overwrites, fewest_kept, left_out) = Default::default();
        let mut checker = Checker { basis, depth, tolerances, groups, overwrites, fewest_kept, left_out };
        if let Some((known, model)) = checker.known().zip(model) {
            lock(&checker.fewest_kept)
                .extend(known.keeps.iter().map(|(name, kept)| ((GroupName::Right, name.clone()), *kept)));
            let outputs =
                model.buffers.iter().filter(|(_, spec)| spec.role(false) == Role::Output).map(|(name, _)| name);
            checker.left_out = outputs.filter(|&name| !is_expected(known, name)).cloned().collect();
        }
        Ok(checker)
    }

    /// One that finds every output right.
    pub fn waived() -> Self {
        let (tolerances, groups, overwrites, fewest_kept, left_out) = Default::default();
        Checker { basis: Basis::Waived, depth: Depth::Checked, tolerances, groups, overwrites, fewest_kept, left_out }
    }

    /// As a report says it.
    pub fn basis(&self) -> &'static str {
        match self.basis {
            Basis::Nothing | Basis::Waived => "nothing",
            Basis::Majority => "majority",
            Basis::Expect(_) => "expect",
            Basis::Reference(_) => "reference",
        }
    }

    fn known(&self) -> Option<&Known> {
        if let Basis::Expect(known) | Basis::Reference(known) = &self.basis { Some(known) } else { None }
    }

    fn expectation(&self) -> Expectation {
        self.known().map(|known| known.expectation(&self.tolerances)).unwrap_or_default()
    }

    /// The buffers that are compared with known values.
    pub fn verified(&self) -> Vec<String> {
        self.known().iter().flat_map(|known| known.values.contents.names()).cloned().collect()
    }

    /// What has a runner check every timed run, if that was asked for.
    pub fn strictness(&self, model: &Program) -> Option<Strictness> {
        let may_change = |name: &str| model.buffers.get(name).is_some_and(|spec| spec.may_change());
        Some(self.known().filter(|_| self.depth == Depth::Strict)?.strictness(self.expectation(), model, may_change))
    }

    /// What is left to ask of a candidate whose timed runs were all right.
    pub fn finish_strictly(
        &self,
        runner: &mut Runner,
        executable: &Executable,
        time_us: f64,
        spent: &mut Samples,
    ) -> Result<()> {
        let Some(known) = self.known() else { return Ok(()) };
        known.try_ranges(runner, executable, spent)?;
        let flaw = super::strict::too_quick(time_us, known.least_bytes(&executable.program), &runner.device.info);
        flaw.map_or(Ok(()), |flaw| Err(Error::Wrong(flaw)))
    }

    /// The error to give in place of a mismatch, if the reference could not have got the same inputs.
    pub fn blame_reference(&self, flaw: &str) -> Option<Error> {
        Some(input!("the reference: {}. So its outputs say nothing: {flaw}", self.known()?.unlike_input.as_ref()?))
    }

    /// Checks the run that was just made on fresh buffers, and fails with [`Error::Wrong`] if that was wrong.
    ///
    /// `name` would name a new group. Further runs are added to `spent`, and what comparing showed to `summary`.
    pub fn check(
        &self,
        runner: &mut Runner,
        executable: &Executable,
        name: &str,
        spent: &mut Samples,
        summary: &mut Option<Check>,
    ) -> Result<CheckResult> {
        if matches!(self.basis, Basis::Waived) {
            return Ok(CheckResult { group: Some(GroupName::Right), ..Default::default() });
        }
        let found = runner.verify(executable.candidate, self.expectation())?;
        let is_mismatch = found.check.wrong > 0;
        if self.known().is_some() {
            Check { against: self.basis().into(), ..found.check }.add_to(summary);
        }
        if !is_mismatch {
            let review = runner.review(executable.candidate, Review::MayRun, &self.verified())?;
            spent.add_cost_of(&review);
            if let Some(unwritten) = review.warnings.into_iter().find(|warning| warning.is(WarningKind::Unwritten)) {
                return Err(Error::Wrong(unwritten.message));
            }
        }
        if let Some(flaw) = found.flaw {
            return Err(Error::Wrong(flaw));
        }
        let buffers: Vec<_> = executable.program.buffers.iter().zip(runner.roles(executable.candidate)?).collect();
        let is_result = |role: &Role| matches!(role, Role::Output | Role::InPlace);
        let results: Vec<_> = buffers.iter().filter(|(_, role)| is_result(role)).map(|((name, _), _)| *name).collect();
        let mut overwrites = Vec::new();
        let (group, unlike) = match self.known() {
            _ if results.is_empty() => (GroupName::Idle, Vec::new()),
            None => {
                let (group, unlike, check) =
                    self.groups.place(runner, executable, (&results, &self.tolerances), name, spent)?;
                *summary = Some(Check { against: self.basis().into(), ..check });
                (group, unlike)
            }
            Some(known) => {
                for &((name, spec), role) in &buffers {
                    let is_suspect = role == Role::InPlace && !spec.may_change() && !is_expected(known, name);
                    let is_needed = match spec.starts_as_zeros() {
                        true => is_suspect && known.inputs.contains(name),
                        false => is_suspect && self.needs(runner, executable, name, spent)?,
                    };
                    if is_needed {
                        overwrites.push(name.clone());
                    }
                }
                if let Some(input) = overwrites.iter().find(|name| known.inputs.contains(name)) {
                    let flaw = format!("it changes its input `{input}`, which the reference leaves as it is");
                    return Err(Error::Wrong(format!("{flaw}; {MAY_CHANGE}")));
                }
                (GroupName::Right, Vec::new())
            }
        };
        let mut keeps = Vec::new();
        if executable.program.has_adopted_buffers() {
            let run;
            (run, keeps) = runner.count_kept(executable.candidate)?;
            spent.add_cost_of(&run);
        }
        Ok(CheckResult { group: Some(group), unlike, keeps, overwrites })
    }

    /// Tells an input that a candidate changes from a workspace: its outputs go wrong if the buffer starts as zeros.
    fn needs(&self, runner: &mut Runner, executable: &Executable, buffer: &str, spent: &mut Samples) -> Result<bool> {
        if runner.load(executable)? {
            spent.add_cost_of(&runner.run_afresh(executable)?);
        }
        let run = runner.run_with(executable.candidate, buffer, 0).map(|run| spent.add_cost_of(&run));
        match run.and_then(|()| runner.verify(executable.candidate, self.expectation())) {
            Ok(found) => Ok(found.flaw.is_some()),
            Err(error) if error.blame() == Blame::Workload => Ok(true),
            Err(error) => Err(error),
        }
    }

    /// A result from a journal, in this run's names. `None` if the candidate has to be checked again.
    pub fn recognise(&self, result: &CheckResult, executable: &Executable) -> Option<CheckResult> {
        let Some(group) = &result.group else { return Some(result.clone()) };
        Some(CheckResult { group: Some(self.groups.recognise(group, &result.unlike, executable)?), ..result.clone() })
    }

    /// Learns from a candidate that was checked again what the rest of its journalled group is called now.
    pub fn relate(&self, journalled: &CheckResult, now: &CheckResult) {
        if let (Some(old @ GroupName::Like(_)), Some(new)) = (&journalled.group, &now.group) {
            self.groups.add_alias(old.clone(), new.clone());
        }
    }

    /// Gives a candidate's first result its say on the others.
    pub fn count(&self, result: &CheckResult, executable: &Executable, time_us: f64) {
        let Some(group) = &result.group else { return };
        self.groups.add_member(group, executable, time_us);
        for (name, kept) in &result.keeps {
            let mut fewest_kept = lock(&self.fewest_kept);
            let fewest = fewest_kept.entry((group.clone(), name.clone())).or_insert(*kept);
            *fewest = (*fewest).min(*kept);
        }
        let mut overwrites = lock(&self.overwrites);
        overwrites.candidates += u64::from(*group != GroupName::Idle);
        result.overwrites.iter().for_each(|name| *overwrites.by_buffer.entry(name.clone()).or_default() += 1);
    }

    /// The best time so far of those that seem right.
    pub fn best_us(&self) -> Option<f64> {
        self.groups.best_us()
    }

    /// A time that the best right candidate is sure to match.
    pub fn bound_us(&self) -> Option<f64> {
        self.groups.bound_us()
    }

    /// Says why a result is wrong beside the others. Ask once all have been counted.
    pub fn objection(&self) -> impl Fn(&CheckResult) -> Option<String> + use<> {
        let (of_group, Overwrites { candidates, by_buffer }) =
            (self.groups.objection(), lock(&self.overwrites).clone());
        let fewest_kept = lock(&self.fewest_kept).clone();
        move |result| {
            let group = result.group.as_ref()?;
            let unwritten = result.keeps.iter().find_map(|(name, kept)| {
                let more =
                    kept.checked_sub(*fewest_kept.get(&(group.clone(), name.clone()))?).filter(|&more| more > 0)?;
                Some(only_from_before(more, name))
            });
            let is_kept_by_some =
                |name: &&String| by_buffer.get(*name).is_none_or(|&overwriting| overwriting < candidates);
            let overwritten = result.overwrites.iter().find(is_kept_by_some);
            let flaw = overwritten.map(|name| {
                format!("it changes its input `{name}`, which other candidates leave as it is; {MAY_CHANGE}")
            });
            of_group(group).or(unwritten).or(flaw)
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        let unchecked = |message| Warning::new(WarningKind::Unchecked, message);
        let resized = self.groups.uncompared().into_iter().map(move |name| {
            unchecked(format!("`{name}` was not compared, as its size differs between candidates; mark it :scratch if it is a workspace"))
        });
        let kept =
            lock(&self.fewest_kept).clone().into_iter().filter(|(_, fewest)| *fewest > 0).map(|((_, name), _)| name);
        let kept = IndexSet::<_>::from_iter(kept).into_iter().map(move |name| {
            unchecked(format!("the candidates keep or read part of the output `{name}`, so values that it came with passed the check; leave the mark off one that is updated in place"))
        });
        let of_task = self.known().into_iter().flat_map(|known| {
            known.warnings.iter().cloned().chain(known.lost_defences().filter(|_| self.depth == Depth::Strict))
        });
        self.warning_of_basis().into_iter().chain(resized).chain(kept).chain(of_task)
    }

    fn warning_of_basis(&self) -> Option<Warning> {
        let Overwrites { candidates, by_buffer } = lock(&self.overwrites).clone();
        let changed_by_all =
            by_buffer.iter().filter(|(_, overwriting)| **overwriting == candidates).map(|(name, _)| name);
        let left_out = list(self.left_out.iter().chain(changed_by_all).map(|name| format!("`{name}`")));
        let unchecked = |message: &str| Some(Warning::new(WarningKind::Unchecked, message));
        match self.basis {
            Basis::Nothing => unchecked("a closure's outputs are not checked; check the winner yourself"),
            Basis::Waived => unchecked("checking was off, so the winner may be wrong"),
            _ if self.groups.are_all_idle() => {
                unchecked("no candidate changes a buffer, so there was nothing to check")
            }
            Basis::Majority => Some(Warning::new(
                WarningKind::NoReference,
                "outputs were held against the largest group of candidates that agree; give `expect` or `reference` to be sure",
            )),
            _ if left_out.is_empty() => None,
            _ => unchecked(&format!(
                "`{}` leaves out {left_out}, which had only to be written and finite; add what is a result, and mark a workspace :scratch",
                self.basis()
            )),
        }
    }
}

fn is_expected(known: &Known, name: &str) -> bool {
    known.values.contents.names().any(|expected| expected == name)
}
