//! Holds a compiler's own launches against each other, on its caller's tensors.
//!
//! Each candidate runs from two starts: the tensors as they were lent, and the same with other values in the outputs.
//! An output often holds right values from an earlier use of its memory, which would hide a missing write.

use super::groups::{GroupName, MOST_COMPARED};
use super::lent::{Copies, LentTensors};
use super::tensors::Values;
use crate::device::Context;
use crate::error::{Error, Result};
use crate::results::{Warning, WarningKind};
use crate::tensor::{Fill, Tolerances};
use crate::text::count;
use std::cmp::Reverse;

/// What outputs hold at the second start. Every float type has it, and it is valid for any function.
const OTHER_VALUE: f64 = 3.0;

/// The launches that a compiler has to choose among. They are made on the same tensors, in this process.
pub trait Calls {
    /// These are going to be launched next, so they may be compiled together.
    fn compile(&self, candidates: &[usize]) -> Result<()>;

    /// Launches one, and leaves its outputs to be seen. Its own failure is [`Error::Compile`].
    fn launch(&self, candidate: usize) -> Result<()>;

    /// Does what the compiler does after a launch, which may put the outputs back as they were.
    fn clean_up(&self) -> Result<()>;

    /// Does both, as it is timed.
    fn call(&self, candidate: usize) -> Result<()>;
}

/// Candidates whose outputs agree.
struct Group {
    name: GroupName,
    members: usize,
    /// For each start, the tensors that its first member changed. They are dropped if there are too many groups.
    outputs: Option<Vec<Copies>>,
    /// How many elements it changed, from all starts.
    written: u64,
    /// How it differs from the group that was the largest when it was found.
    difference: Option<String>,
}

pub(crate) struct CallChecker<'c> {
    calls: &'c dyn Calls,
    tensors: LentTensors,
    tolerances: Tolerances,
    /// What every tensor holds at each start. The first is as they were lent.
    starts: Vec<Copies>,
    /// The tensors that some launch has changed.
    outputs: Vec<String>,
    groups: Vec<Group>,
}

fn unrepeatable() -> GroupName {
    GroupName::Like("unrepeatable".into())
}

impl<'c> CallChecker<'c> {
    pub fn new(ctx: &Context, calls: &'c dyn Calls, tensors: Values, tolerances: &Tolerances) -> Result<Self> {
        let tensors = LentTensors::new(ctx, tensors);
        tensors.wait()?;
        let starts = vec![tensors.copy(&tensors.names())?];
        tensors.wait()?;
        Ok(CallChecker {
            calls,
            tensors,
            tolerances: tolerances.clone(),
            starts,
            outputs: Vec::new(),
            groups: Vec::new(),
        })
    }

    /// Puts every tensor back as it was lent.
    pub fn give_back(&self) -> Result<()> {
        self.tensors.wait()?;
        self.starts[0].iter().try_for_each(|(name, copy)| self.tensors.restore(name, copy))?;
        self.tensors.wait()
    }

    fn begin_at(&self, start: usize) -> Result<()> {
        self.tensors.wait()?;
        self.outputs.iter().try_for_each(|name| self.tensors.restore(name, &self.starts[start][name]))?;
        self.tensors.wait()
    }

    /// Launches a candidate on the tensors as they are, and gives what `look` makes of them then.
    fn after_launch<T>(&mut self, candidate: usize, look: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.calls.launch(candidate)?;
        let seen = self.tensors.wait().and_then(|()| look(self));
        self.tensors.wait()?;
        self.calls.clean_up().and(seen)
    }

    /// Notes the tensors that differ from a start as outputs. Gives their names, and how many elements differ.
    fn find_changes(&mut self, start: usize) -> Result<(Vec<String>, u64)> {
        let mut changed = Vec::new();
        let mut elements = 0;
        for (name, copy) in &self.starts[start] {
            if let changes @ 1.. = self.tensors.changes(name, copy)? {
                changed.push(name.clone());
                elements += changes;
            }
        }
        self.outputs = crate::text::distinct(self.outputs.iter().chain(&changed).cloned());
        Ok((changed, elements))
    }

    /// An output that a launch does not change may have been right already. It shows when it starts as zeros.
    fn find_stale_outputs(&mut self, candidate: usize) -> Result<()> {
        for name in self.tensors.names() {
            if self.outputs.contains(&name) || !self.tensors.may_be_filled(&name) {
                continue;
            }
            self.give_back()?;
            self.tensors.fill(&name, Fill::Zeros)?;
            let zeros = self.tensors.copy(std::slice::from_ref(&name))?;
            self.tensors.wait()?;
            if self.after_launch(candidate, |checker| checker.tensors.changes(&name, &zeros[0]))? > 0 {
                self.outputs.push(name);
            }
        }
        self.give_back()
    }

    /// Adds the second start, once a candidate has shown which tensors are outputs.
    fn add_second_start(&mut self, candidate: usize) -> Result<()> {
        self.begin_at(0)?;
        self.after_launch(candidate, |checker| checker.find_changes(0))?;
        self.find_stale_outputs(candidate)?;
        let filled = Vec::from_iter(self.outputs.iter().filter(|name| self.tensors.may_be_filled(name)).cloned());
        filled.iter().try_for_each(|name| self.tensors.fill(name, Fill::Constant(OTHER_VALUE.into())))?;
        if !filled.is_empty() {
            let mut start = self.starts[0].clone();
            start.extend(self.tensors.copy(&filled)?);
            self.starts.push(start);
        }
        Ok(())
    }

    /// Why the tensors are not what another launch from this start left, if they are not.
    fn difference(&self, start: usize, outputs: &Copies) -> Result<Option<String>> {
        for name in &self.outputs {
            let expected = outputs.get(name).unwrap_or(&self.starts[start][name]);
            if let Some(flaw) = self.tensors.compare(name, expected, &self.tolerances)?.flaw {
                return Ok(Some(flaw));
            }
        }
        Ok(None)
    }

    /// Launches a candidate, and adds it to the group that it agrees with.
    pub fn place(&mut self, candidate: usize) -> Result<GroupName> {
        if self.groups.iter().all(|group| group.name == GroupName::Idle) && self.starts.len() == 1 {
            self.add_second_start(candidate)?;
        }
        let mut alike = Vec::from_iter((0..self.groups.len()).filter(|&index| self.groups[index].outputs.is_some()));
        alike.sort_by_key(|&index| Reverse(self.groups[index].members));
        let mut own = Group {
            name: GroupName::Like(candidate.to_string()),
            members: 0,
            outputs: Some(Vec::new()),
            written: 0,
            difference: None,
        };
        for start in 0..self.starts.len() {
            self.begin_at(start)?;
            self.after_launch(candidate, |checker| checker.narrow(start, &mut alike, &mut own))?;
        }
        let index = match alike.first() {
            Some(&index) => index,
            None => self.add_group(candidate, own)?,
        };
        self.groups[index].members += 1;
        self.begin_at(0)?;
        Ok(self.groups[index].name.clone())
    }

    /// Keeps the groups that agree with the launch that was just made, and adds what that wrote to `own`.
    fn narrow(&mut self, start: usize, alike: &mut Vec<usize>, own: &mut Group) -> Result<()> {
        let (changed, elements) = self.find_changes(start)?;
        for index in std::mem::take(alike) {
            let outputs = self.groups[index].outputs.as_ref().map(|outputs| &outputs[start]);
            match outputs.map(|outputs| self.difference(start, outputs)).transpose()?.flatten() {
                None => alike.push(index),
                Some(flaw) => drop(own.difference.get_or_insert(flaw)),
            }
        }
        own.written += elements;
        own.outputs.get_or_insert_default().push(self.tensors.copy(&changed)?);
        Ok(())
    }

    /// Gives its index. Those that change nothing are one group, and so are those that differ from themselves.
    fn add_group(&mut self, candidate: usize, mut group: Group) -> Result<usize> {
        let outputs = group.outputs.take().unwrap_or_default();
        self.begin_at(0)?;
        if group.written == 0 {
            group.name = GroupName::Idle;
        } else if let Some(flaw) = self.after_launch(candidate, |checker| checker.difference(0, &outputs[0]))? {
            group.name = unrepeatable();
            group.difference = Some(format!("they differ from one launch to the next: {flaw}"));
        } else {
            group.outputs = Some(outputs);
        }
        if let Some(index) = self.groups.iter().position(|known| known.name == group.name) {
            return Ok(index);
        }
        let kept = Vec::from_iter(self.groups.iter_mut().filter(|known| known.outputs.is_some()));
        if kept.len() == MOST_COMPARED
            && let Some(smallest) = kept.into_iter().min_by_key(|known| known.members)
        {
            smallest.outputs = None;
        }
        self.groups.push(group);
        Ok(self.groups.len() - 1)
    }

    /// The largest that does anything. Among equals it is the one that writes most, and then the first.
    fn right_group(&self) -> Option<&Group> {
        let rank = |group: &&Group| (group.written > 0, group.members, group.name != unrepeatable(), group.written);
        self.groups.iter().rev().max_by_key(rank)
    }

    /// Why a member of this group cannot win.
    pub fn judge(&self, name: &GroupName) -> Option<Error> {
        let right = self.right_group().filter(|right| right.name != *name)?;
        let own = self.groups.iter().find(|group| group.name == *name)?;
        let cause = match own.difference.as_ref().or(right.difference.as_ref()) {
            _ if own.written == 0 => ": it changes no tensor".into(),
            Some(difference) => format!(": {difference}"),
            None => String::new(),
        };
        Some(Error::Wrong(format!(
            "its outputs are not those of the largest group, of {}{cause}",
            count(right.members, "candidate")
        )))
    }

    /// It is set if no outputs could be compared.
    pub fn warning(&self) -> Option<Warning> {
        let right = self.right_group()?;
        let cause = match &right.name {
            GroupName::Idle => "no launch changes a tensor among its arguments".into(),
            name if *name == unrepeatable() => right.difference.clone()?,
            _ => return None,
        };
        Some(Warning::new(WarningKind::Unchecked, format!("the outputs were not compared, since {cause}")))
    }
}
