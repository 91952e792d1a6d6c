//! What the candidates of a race show of each other, where no reference does.

use super::checker::keeps_too_much;
use super::groups::{GroupName, Groups};
use crate::error::Error;
use crate::lock;
use crate::text::distinct;
use crate::timing::local::Executable;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::sync::Mutex;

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
    pub kept: Vec<(String, u64)>,
    /// The buffers that it needs and then changes, of which nothing is expected.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overwrites: Vec<String>,
}

#[derive(Clone, Default)]
struct Tally {
    /// Those that change any buffer.
    candidates: u64,
    /// How many of them overwrite each buffer.
    overwriting: IndexMap<String, u64>,
    /// The fewest elements of a caller's output that a member of each group keeps.
    fewest_kept: IndexMap<(GroupName, String), u64>,
}

impl Tally {
    fn is_overwritten_by_all(&self, buffer: &str) -> bool {
        self.overwriting.get(buffer) == Some(&self.candidates)
    }
}

/// Several devices may use it at once.
#[derive(Default)]
pub(crate) struct Peers {
    pub(super) groups: Groups,
    /// Whether the largest group that agrees is right. If not, all must agree.
    pub by_majority: bool,
    tally: Mutex<Tally>,
}

impl Peers {
    /// Gives a candidate's first result its say on the others.
    pub fn count(&self, result: &CheckResult, executable: &Executable, time_us: f64) {
        let Some(group) = &result.group else { return };
        self.groups.add_member(group, executable, time_us);
        let mut tally = lock(&self.tally);
        tally.candidates += u64::from(*group != GroupName::Idle);
        for name in &result.overwrites {
            *tally.overwriting.entry(name.clone()).or_default() += 1;
        }
        for (name, kept) in &result.kept {
            let fewest = tally.fewest_kept.entry((group.clone(), name.clone())).or_insert(*kept);
            *fewest = (*fewest).min(*kept);
        }
    }

    /// Gives a function that says why a result cannot win beside the others. Ask once all have been counted.
    pub fn judge(&self) -> impl Fn(&CheckResult) -> Option<Error> + use<> {
        let flaw_of_group = self.groups.judge(self.by_majority);
        let tally = lock(&self.tally).clone();
        move |result| {
            let group = result.group.as_ref()?;
            let fewest_kept = |name: &str| tally.fewest_kept.get(&(group.clone(), name.into())).copied();
            let changed_input = || {
                let name = result.overwrites.iter().find(|name| !tally.is_overwritten_by_all(name))?;
                Some(format!(
                    "it changes its input `{name}`, which other candidates leave as it is; if it may, mark the buffer :reset or :scratch"
                ))
            };
            flaw_of_group(group)
                .or_else(|| keeps_too_much(&result.kept, fewest_kept).or_else(changed_input).map(Error::Wrong))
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

    /// The best time so far of those that seem right.
    pub fn best_us(&self) -> Option<f64> {
        self.groups.best_us()
    }

    /// A time that the best right candidate is sure to match.
    pub fn bound_us(&self) -> Option<f64> {
        self.groups.bound_us()
    }

    /// The caller's outputs of which every candidate keeps a part.
    pub(super) fn kept_by_all(&self) -> Vec<String> {
        let tally = lock(&self.tally);
        distinct(tally.fewest_kept.iter().filter(|(_, fewest)| **fewest > 0).map(|((_, name), _)| name.clone()))
    }

    pub(super) fn overwritten_by_all(&self) -> Vec<String> {
        let tally = lock(&self.tally);
        tally.overwriting.keys().filter(|name| tally.is_overwritten_by_all(name)).cloned().collect()
    }
}
