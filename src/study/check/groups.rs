//! Candidates whose outputs agree. Every device shares the groups, and holds their lock only to read or add one.

use crate::error::{Blame, Result};
use crate::isolate::Runner;
use crate::lock;
use crate::text::count;
use crate::timing::Samples;
use crate::timing::local::Executable;
use crate::verify::{Expectation, SavedFile, Tolerances};
use indexmap::IndexMap;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

/// The groups whose outputs are kept. Wrong candidates tend to be wrong each in its own way.
const MOST_COMPARED: usize = 16;

/// The group of those that match outputs which are known beforehand.
pub(super) const RIGHT: &str = "";
/// The group of those that change no buffer. They are right only if no candidate changes any.
pub(super) const IDLE: &str = "idle";

#[derive(Clone)]
enum Outputs {
    Saved(Arc<SavedFile>),
    /// The first member can make them again.
    NotKept(Executable),
    None,
}

struct Group {
    members: u64,
    best_us: f64,
    first_member: Option<Executable>,
    outputs: Outputs,
}

#[derive(Default)]
struct State {
    by_name: IndexMap<String, Group>,
    /// Those that candidates are compared with, the largest first.
    compared: Vec<String>,
    /// Whether one was made by comparing in this run, and not read from a journal.
    has_new: bool,
}

impl State {
    /// Has `name` compared, in place of the smallest if there are too many.
    fn promote(&mut self, name: &str) {
        if !self.compared.iter().any(|known| known == name) {
            if let Some(smallest) = self.compared.drain(self.compared.len().min(MOST_COMPARED - 1)..).next() {
                let group = &mut self.by_name[&smallest];
                group.outputs = group.first_member.clone().map_or(Outputs::None, Outputs::NotKept);
            }
            self.compared.push(name.into());
        }
        self.compared.sort_by_key(|name| std::cmp::Reverse(self.by_name[name].members));
    }
}

#[derive(Default)]
pub(super) struct Groups(Mutex<State>);

impl Groups {
    /// The group that the run just made agrees with, or else a new one that is named after `new_name`.
    pub fn place(
        &self,
        runner: &mut Runner,
        executable: &Executable,
        (results, tolerances): (&[&String], Tolerances),
        new_name: &str,
        spent: &mut Samples,
    ) -> Result<String> {
        let (mut tried, mut own) = (HashSet::new(), None);
        loop {
            let mut state = lock(&self.0);
            let Some(name) = state.compared.iter().find(|name| !tried.contains(*name)).cloned() else {
                let Some(saved) = own else {
                    // Another device may add a group meanwhile, which is then tried first.
                    drop(state);
                    own = Some(Arc::new(runner.save_results(executable.candidate)?));
                    continue;
                };
                let mut name = new_name.to_owned();
                while state.by_name.contains_key(&name) {
                    name.push('+');
                }
                let first_member = Some(Executable { code: None, ..executable.clone() });
                let group = Group { members: 0, best_us: f64::INFINITY, first_member, outputs: Outputs::Saved(saved) };
                state.by_name.insert(name.clone(), group);
                state.promote(&name);
                state.has_new = true;
                return Ok(name);
            };
            let mut outputs = state.by_name[&name].outputs.clone();
            drop(state);
            if let Outputs::NotKept(member) = &outputs {
                outputs = remake(runner, member)?;
                lock(&self.0).by_name[&name].outputs = outputs.clone();
                spent.add_cost_of(&runner.run_afresh(executable)?);
            }
            if let Outputs::Saved(saved) = &outputs
                && agrees(runner, executable, results, saved, tolerances)?
            {
                return Ok(name);
            }
            tried.insert(name);
        }
    }

    /// Whether a journal's word for a candidate's group can be taken. A group that this run made may have the same
    /// outputs under another name.
    pub fn can_take(&self, name: &str) -> bool {
        let state = lock(&self.0);
        !state.has_new || [RIGHT, IDLE].contains(&name) || state.by_name.contains_key(name)
    }

    pub fn add_member(&self, name: &str, member: &Executable, time_us: f64) {
        let (mut state, has_outputs) = (lock(&self.0), ![RIGHT, IDLE].contains(&name));
        let group = state.by_name.entry(name.into()).or_insert_with(|| {
            let first_member = has_outputs.then(|| member.clone());
            let outputs = first_member.clone().map_or(Outputs::None, Outputs::NotKept);
            Group { members: 0, best_us: time_us, first_member, outputs }
        });
        (group.members, group.best_us) = (group.members + 1, group.best_us.min(time_us));
        if has_outputs {
            state.promote(name);
        }
    }

    pub fn are_all_idle(&self) -> bool {
        lock(&self.0).by_name.keys().eq([IDLE])
    }

    /// The best time in the largest group so far.
    pub fn best_us(&self) -> Option<f64> {
        let state = lock(&self.0);
        let largest = state
            .compared
            .first()
            .map_or(state.by_name.get(RIGHT).or(state.by_name.get(IDLE)), |name| state.by_name.get(name));
        largest.filter(|group| group.members > 0).map(|group| group.best_us)
    }

    /// A time that the best right candidate so far is sure to match, whichever group turns out to be right.
    pub fn bound_us(&self) -> Option<f64> {
        let state = lock(&self.0);
        let groups =
            || state.compared.iter().map(String::as_str).chain([RIGHT]).filter_map(|name| state.by_name.get(name));
        let is_settled = state.by_name.contains_key(RIGHT) || groups().any(|group| group.members > 1);
        groups().map(|group| group.best_us).filter(|time| time.is_finite() && is_settled).reduce(f64::max)
    }

    /// Says why a member of a group is wrong, by the groups as they are now.
    pub fn objection(&self) -> impl Fn(&str) -> Option<String> + use<> {
        let state = lock(&self.0);
        let eligible = || state.by_name.iter().filter(|(name, _)| *name != IDLE || state.by_name.len() == 1);
        let most = eligible().map(|(_, group)| group.members).max().unwrap_or(0);
        let largest: Vec<_> =
            eligible().filter(|(_, group)| group.members == most).map(|(name, _)| name.clone()).collect();
        let no_majority = "the candidates disagree and no group of them is the largest; give `expect` or `reference`, or widen rtol and atol";
        move |group| match largest.as_slice() {
            [only] if only == group => None,
            _ if group == IDLE => Some("it changes no buffer, and other candidates do".into()),
            [_] => Some(format!("its outputs differ from those on which {} agree", count(most, "candidate"))),
            _ => Some(no_majority.into()),
        }
    }
}

/// Loads a member anew, since only its first launch is known to have given its group's outputs.
fn remake(runner: &mut Runner, member: &Executable) -> Result<Outputs> {
    let run = runner.unload(member.candidate).and_then(|()| runner.run_afresh(member));
    match run.and_then(|_| runner.save_results(member.candidate)) {
        Ok(saved) => Ok(Outputs::Saved(Arc::new(saved))),
        Err(error) if error.blame() == Blame::Workload => Ok(Outputs::None),
        Err(error) => Err(error),
    }
}

fn agrees(
    runner: &mut Runner,
    executable: &Executable,
    results: &[&String],
    saved: &SavedFile,
    tolerances: Tolerances,
) -> Result<bool> {
    let mut values = saved.contents.clone();
    if !values.names().eq(results.iter().copied()) {
        return Ok(false);
    }
    // A workspace whose size is tuned cannot be compared.
    values.buffers.retain(|(name, shape, _)| executable.program.buffers[name].shape.elements() == shape.elements());
    Ok(!values.buffers.is_empty() && runner.verify(executable.candidate, Expectation { values, tolerances })?.is_none())
}
