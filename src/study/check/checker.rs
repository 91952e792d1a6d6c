use super::groups::{GroupName, Groups};
use super::reference::Known;
use crate::error::{Blame, Error, Result};
use crate::isolate::Runner;
use crate::lock;
use crate::results::{Warning, WarningKind};
use crate::text::{count, list};
use crate::timing::Samples;
use crate::timing::local::{Executable, Review};
use crate::verify::{Expectation, Tolerances};
use crate::workload::{BufferSpec, Program, Role};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use std::sync::Mutex;

const MAY_CHANGE: &str = "if it may, mark the buffer :reset or :scratch";

/// What a caller says that right outputs are.
#[derive(Clone)]
pub(crate) struct CheckOptions {
    pub expect: Vec<(String, BufferSpec)>,
    /// It counts only if `expect` is empty.
    pub reference: Option<Program>,
    pub tolerances: Tolerances,
}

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
    pub fn new(runner: &mut Runner, model: Option<&Program>, options: &CheckOptions) -> Result<Self> {
        let basis = match (model, options.expect.as_slice(), &options.reference) {
            (None, ..) => Basis::Nothing,
            (_, [], None) => Basis::Majority,
            (Some(model), [], Some(reference)) => Basis::Reference(Known::from_reference(runner, reference, model)?),
            (Some(model), expect, _) => Basis::Expect(Known::from_buffers(runner, expect, model)?),
        };
        let (groups, overwrites, fewest_kept, left_out) = Default::default();
        let mut checker = Checker { basis, tolerances: options.tolerances, groups, overwrites, fewest_kept, left_out };
        if let Some((known, model)) = checker.known().zip(model) {
            let outputs =
                model.buffers.iter().filter(|(_, spec)| spec.role(false) == Role::Output).map(|(name, _)| name);
            checker.left_out = outputs.filter(|&name| !is_expected(known, name)).cloned().collect();
        }
        Ok(checker)
    }

    /// As a report says it.
    pub fn basis(&self) -> &'static str {
        match self.basis {
            Basis::Nothing => "nothing",
            Basis::Majority => "majority",
            Basis::Expect(_) => "expect",
            Basis::Reference(_) => "reference",
        }
    }

    fn known(&self) -> Option<&Known> {
        if let Basis::Expect(known) | Basis::Reference(known) = &self.basis { Some(known) } else { None }
    }

    fn expectation(&self) -> Expectation {
        let values = self.known().map(|known| known.values.contents.clone()).unwrap_or_default();
        Expectation { values, tolerances: self.tolerances }
    }

    /// Checks the run that was just made on fresh buffers, and fails with [`Error::Wrong`] if that was wrong.
    ///
    /// `name` would name a new group. Further runs are added to `spent`.
    pub fn check(
        &self,
        runner: &mut Runner,
        executable: &Executable,
        name: &str,
        spent: &mut Samples,
    ) -> Result<CheckResult> {
        let review = runner.review(executable.candidate, Review::MayRun)?;
        spent.add_cost_of(&review);
        if let Some(unwritten) = review.warnings.into_iter().find(|warning| warning.is(WarningKind::Unwritten)) {
            return Err(Error::Wrong(unwritten.message));
        }
        if let Some(flaw) = runner.verify(executable.candidate, self.expectation())? {
            return Err(Error::Wrong(flaw));
        }
        let buffers: Vec<_> = executable.program.buffers.iter().zip(runner.roles(executable.candidate)?).collect();
        let is_result = |role: &Role| matches!(role, Role::Output | Role::InPlace);
        let results: Vec<_> = buffers.iter().filter(|(_, role)| is_result(role)).map(|((name, _), _)| *name).collect();
        let mut overwrites = Vec::new();
        let (group, unlike) = match self.known() {
            _ if results.is_empty() => (GroupName::Idle, Vec::new()),
            None => self.groups.place(runner, executable, (&results, self.tolerances), name, spent)?,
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
            Ok(flaw) => Ok(flaw.is_some()),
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
                Some(format!(
                    "{} of `{name}` that other candidates write had only the value from before",
                    count(more, "element")
                ))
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
        self.warning_of_basis().into_iter().chain(resized).chain(kept)
    }

    fn warning_of_basis(&self) -> Option<Warning> {
        let Overwrites { candidates, by_buffer } = lock(&self.overwrites).clone();
        let changed_by_all =
            by_buffer.iter().filter(|(_, overwriting)| **overwriting == candidates).map(|(name, _)| name);
        let left_out = list(self.left_out.iter().chain(changed_by_all).map(|name| format!("`{name}`")));
        let unchecked = |message: &str| Some(Warning::new(WarningKind::Unchecked, message));
        match self.basis {
            Basis::Nothing => unchecked("a closure's outputs are not checked; check the winner yourself"),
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
