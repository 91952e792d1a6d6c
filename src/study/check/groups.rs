//! Candidates whose outputs agree. Every device shares the groups, and holds their lock only to read or add one.

use crate::error::{Blame, Error, Result};
use crate::isolate::Runner;
use crate::lock;
use crate::results::Check;
use crate::tensor::Tolerances;
use crate::text::count;
use crate::timing::Samples;
use crate::timing::local::Executable;
use crate::verify::{Expectation, SavedFile};
use GroupName::{Idle, Like, Right};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// The groups whose outputs are kept. Wrong candidates tend to be wrong each in its own way.
pub(super) const MOST_COMPARED: usize = 16;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum GroupName {
    /// Those that match outputs which are known beforehand.
    Right,
    /// Those that change no buffer. They are right only if no candidate changes any.
    Idle,
    /// Those that agree with the candidate of this name.
    #[serde(untagged)]
    Like(String),
}

/// A candidate's group, those that it was found not to agree with, and how it compared with the largest.
pub(super) struct Placement {
    pub group: GroupName,
    pub unlike: Vec<GroupName>,
    pub check: Check,
}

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
    by_name: IndexMap<GroupName, Group>,
    /// Those that candidates are compared with, the largest first.
    compared: Vec<GroupName>,
    /// Names from a journal, each with the group that has the same outputs in this run.
    aliases: HashMap<GroupName, GroupName>,
    /// The results whose sizes differ between candidates.
    uncompared: IndexSet<String>,
}

impl State {
    fn add(&mut self, name: &GroupName, member: &Executable, saved: Option<Arc<SavedFile>>) {
        let first_member = matches!(name, Like(_)).then(|| Executable { code: None, ..member.clone() });
        let outputs = saved.map(Outputs::Saved).or(first_member.clone().map(Outputs::NotKept)).unwrap_or(Outputs::None);
        self.by_name.insert(name.clone(), Group { members: 0, best_us: f64::INFINITY, first_member, outputs });
        self.promote(name);
    }

    /// Has `name` compared, in place of the smallest if there are too many.
    fn promote(&mut self, name: &GroupName) {
        if matches!(name, Like(_)) && !self.compared.contains(name) {
            if let Some(smallest) = self.compared.drain(self.compared.len().min(MOST_COMPARED - 1)..).next() {
                let group = &mut self.by_name[&smallest];
                group.outputs = group.first_member.clone().map_or(Outputs::None, Outputs::NotKept);
            }
            self.compared.push(name.clone());
        }
        self.compared.sort_by_key(|name| std::cmp::Reverse(self.by_name[name].members));
    }
}

#[derive(Default)]
pub(super) struct Groups(Mutex<State>);

impl Groups {
    /// The group that the run just made agrees with, or else a new one that is named after `new_name`.
    pub fn find_group(
        &self,
        runner: &mut Runner,
        executable: &Executable,
        results: &[&String],
        tolerances: &Tolerances,
        new_name: &str,
        spent: &mut Samples,
    ) -> Result<Placement> {
        let mut tried = Vec::new();
        let mut own = None;
        let mut first_check = None;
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
                while state.by_name.contains_key(&Like(name.clone())) {
                    name.push('+');
                }
                state.add(&Like(name.clone()), executable, Some(saved));
                let elements = results.iter().map(|&name| executable.program.buffers[name].shape.elements()).sum();
                let check = first_check.unwrap_or(Check { passed: true, elements, ..Default::default() });
                return Ok(Placement { group: Like(name), unlike: tried, check });
            };
            let mut outputs = state.by_name[&name].outputs.clone();
            drop(state);
            if let Outputs::NotKept(member) = &outputs {
                outputs = remake(runner, member)?;
                lock(&self.0).by_name[&name].outputs = outputs.clone();
                spent.add_cost_of(&runner.run_afresh(executable)?);
            }
            if let Outputs::Saved(saved) = &outputs
                && let Some(check) = self.compare(runner, executable, results, saved, tolerances)?
            {
                let agrees = check.passed;
                let first_check = first_check.get_or_insert(check);
                if agrees {
                    return Ok(Placement { group: name, unlike: tried, check: first_check.clone() });
                }
            }
            tried.push(name);
        }
    }

    /// What a journalled candidate's group is called in this run. `None` if only comparing can tell, since another run
    /// may have given the same outputs another name.
    pub fn recognise(&self, name: &GroupName, unlike: &[GroupName], member: &Executable) -> Option<GroupName> {
        let mut state = lock(&self.0);
        let name = state.aliases.get(name).unwrap_or(name).clone();
        if matches!(name, Like(_)) && !state.by_name.contains_key(&name) {
            if !state.compared.iter().all(|other| unlike.contains(other)) {
                return None;
            }
            state.add(&name, member, None);
        }
        Some(name)
    }

    pub fn add_alias(&self, journalled: GroupName, name: GroupName) {
        lock(&self.0).aliases.entry(journalled).or_insert(name);
    }

    pub fn add_member(&self, name: &GroupName, member: &Executable, time_us: f64) {
        let mut state = lock(&self.0);
        if !state.by_name.contains_key(name) {
            state.add(name, member, None);
        }
        let group = &mut state.by_name[name];
        (group.members, group.best_us) = (group.members + 1, group.best_us.min(time_us));
        state.promote(name);
    }

    pub fn are_all_idle(&self) -> bool {
        lock(&self.0).by_name.keys().eq([&Idle])
    }

    pub fn uncompared(&self) -> IndexSet<String> {
        lock(&self.0).uncompared.clone()
    }

    /// The best time in the largest group so far.
    pub fn best_us(&self) -> Option<f64> {
        let state = lock(&self.0);
        let largest = state.compared.iter().chain([&Right, &Idle]).find_map(|name| state.by_name.get(name));
        largest.filter(|group| group.members > 0).map(|group| group.best_us)
    }

    /// A time that the best right candidate so far is sure to match, whichever group turns out to be right.
    pub fn bound_us(&self) -> Option<f64> {
        let state = lock(&self.0);
        let groups = || state.compared.iter().chain([&Right]).filter_map(|name| state.by_name.get(name));
        let is_settled = state.by_name.contains_key(&Right) || groups().any(|group| group.members > 1);
        if !is_settled {
            return None;
        }
        groups().map(|group| group.best_us).filter(|time| time.is_finite()).reduce(f64::max)
    }

    /// Says why a member of a group cannot win, by the groups as they are now.
    pub fn judge(&self, by_majority: bool) -> impl Fn(&GroupName) -> Option<Error> + use<> {
        let state = lock(&self.0);
        let is_eligible =
            |name: &GroupName, group: &Group| group.members > 0 && (*name != Idle || state.by_name.len() == 1);
        let eligible = Vec::from_iter(state.by_name.iter().filter(|(name, group)| is_eligible(name, group)));
        let most = eligible.iter().map(|(_, group)| group.members).max().unwrap_or(0);
        let may_be_right = eligible.iter().filter(|(_, group)| group.members == most || !by_majority);
        let may_be_right = Vec::from_iter(may_be_right.map(|(name, _)| (*name).clone()));
        let or_else = if by_majority { "no group is the largest" } else { "give --majority to take the largest group" };
        let disagreement = format!(
            "the candidates' outputs fall into {} groups, and there is no reference to tell which is right; give `expect` or `reference`, or widen rtol and atol ({or_else})",
            eligible.len()
        );
        move |group| match may_be_right.as_slice() {
            [only] if only == group => None,
            _ if *group == Idle => Some(Error::Wrong("it changes no buffer, and other candidates do".into())),
            [_] => {
                Some(Error::Wrong(format!("its outputs differ from those on which {} agree", count(most, "candidate"))))
            }
            _ => Some(Error::Inconclusive(disagreement.clone())),
        }
    }

    /// `None` if there is nothing to compare.
    fn compare(
        &self,
        runner: &mut Runner,
        executable: &Executable,
        results: &[&String],
        saved: &SavedFile,
        tolerances: &Tolerances,
    ) -> Result<Option<Check>> {
        let mut values = saved.contents.clone();
        // A step's own buffers start with its name, which may hold a tuned param.
        let within_step = |name: &String| name.rsplit('.').next().map(String::from);
        if !values.names().map(within_step).eq(results.iter().copied().map(within_step)) {
            return Ok(None);
        }
        values.buffers.iter_mut().zip(results).for_each(|((name, ..), own)| name.clone_from(own));
        // A workspace whose size is tuned cannot be compared.
        let resized = values
            .buffers
            .extract_if(.., |(name, shape, _)| executable.program.buffers[&*name].shape.elements() != shape.elements());
        lock(&self.0).uncompared.extend(resized.map(|(name, ..)| name));
        if values.buffers.is_empty() {
            return Ok(None);
        }
        let expectation = Expectation { values, tolerances: tolerances.clone(), ..Default::default() };
        Ok(Some(runner.verify(executable.candidate, expectation)?.check))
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
