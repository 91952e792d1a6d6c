//! Decides whose outputs are right.

use super::TuneOptions;
use super::bench::Bench;
use crate::error::{Error, Result, input, require};
use crate::isolate::Runner;
use crate::results::Method;
use crate::tensor::{DType, Shape};
use crate::text::{count, list, suggest};
use crate::timing::{Expectation, Request, Sampler};
use crate::workload::{BufferSpec, Program};
use indexmap::IndexMap;

/// The groups whose outputs are kept. Wrong candidates tend to be wrong each in its own way.
const MOST_GROUPS: usize = 16;
const REFERENCE: usize = usize::MAX;

pub(super) struct Judge {
    /// The tolerances, and the buffers if they are known beforehand.
    fixed: Expectation,
    pub basis: &'static str,
    /// Candidates that agree. With a fixed expectation, all right ones are in one group.
    groups: IndexMap<String, Group>,
    folder: tempfile::TempDir,
}

struct Group {
    member: usize,
    members: u64,
    best_us: f64,
    outputs: Option<Vec<(String, BufferSpec)>>,
}

pub(super) enum Ruling {
    /// Right, or so far only in agreement with this group.
    Group(String),
    Wrong(String),
}

impl Judge {
    /// `model` is one of the candidates, if any is a program.
    pub fn new(runner: &mut Runner, model: Option<&Program>, tune: &TuneOptions) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("hiptime").tempdir().map_err(|error| Error::writing(&std::env::temp_dir(), error))?;
        let fixed = Expectation { buffers: tune.expect.clone(), rtol: tune.rtol, atol: tune.atol };
        let mut judge = Judge { fixed, basis: "nothing", groups: IndexMap::new(), folder };
        let Some(model) = model else { return Ok(judge) };
        for (name, spec) in &tune.expect {
            let own = model.buffers.get(name).ok_or_else(|| input!("`expect` names the unknown buffer `{name}`; {}", suggest(name, model.buffers.keys())))?;
            require!(own.shape.elements() == spec.shape.elements(), "`expect` gives {} for `{name}`, which is {}", spec.shape, own.shape);
            require!(spec.shape.is_row_major(), "`expect` must give `{name}` in row-major order");
        }
        judge.basis = if tune.expect.is_empty() { "majority" } else { "expect" };
        if let Some(reference) = tune.reference.as_ref().filter(|_| tune.expect.is_empty()) {
            let mut outputs = judge.run_reference(runner, reference, model).map_err(|error| error.within("the reference"))?;
            let names = list(outputs.iter().map(|(name, _)| name));
            outputs.retain(|(name, _)| model.buffers.contains_key(name));
            require!(!outputs.is_empty(), "the candidates have none of the buffers that the reference writes ({names}); give them the same names");
            (judge.fixed.buffers, judge.basis) = (outputs, "reference");
        }
        Ok(judge)
    }

    fn run_reference(&self, runner: &mut Runner, reference: &Program, model: &Program) -> Result<Vec<(String, BufferSpec)>> {
        // A buffer's seed follows from its place, so namesakes are given the same places.
        let filler = BufferSpec::from(Shape::new(DType::U8, &[1])?);
        let mut aligned = reference.clone();
        aligned.buffers = model.buffers.keys().map(|name| (name.clone(), filler.clone())).chain(reference.buffers.clone()).collect();
        runner.load(REFERENCE, &aligned)?;
        runner.sample(REFERENCE, &Request::new(Method::Events, 1, 1))?;
        let outputs = self.save_outputs(runner, REFERENCE)?;
        runner.keep_at_most(0).map(|_| outputs)
    }

    /// On disk they outlive the worker.
    fn save_outputs(&self, runner: &mut Runner, candidate: usize) -> Result<Vec<(String, BufferSpec)>> {
        let folder = self.folder.path().join(candidate.to_string());
        let names = runner.dump(candidate, &folder, true).map_err(|error| if let Error::Input(cause) = error { Error::Unavailable(cause) } else { error })?;
        names.into_iter().map(|name| Ok((name.clone(), BufferSpec::from_npy(folder.join(name + ".npy"))?))).collect()
    }

    /// Rules on a candidate that has just made its first run. `key` would name a new group.
    pub fn rule(&mut self, runner: &mut Runner, candidate: usize, program: &Program, key: &str) -> Result<Ruling> {
        if let Some(flaw) = runner.check(candidate, &self.fixed)? {
            return Ok(Ruling::Wrong(flaw));
        }
        if self.basis != "majority" {
            return Ok(Ruling::Group(String::new()));
        }
        let names = runner.result_names(candidate)?;
        self.groups.sort_by(|_, a, _, b| b.members.cmp(&a.members));
        for (group, outputs) in self.groups.iter().filter_map(|(name, group)| Some((name, group.outputs.as_ref()?))) {
            // A workspace whose size is tuned cannot be compared.
            let comparable = |(name, spec): &&(String, BufferSpec)| program.buffers[name].shape.elements() == spec.shape.elements();
            if outputs.iter().map(|(name, _)| name).eq(&names) {
                let expectation = Expectation { buffers: outputs.iter().filter(comparable).cloned().collect(), ..self.fixed.clone() };
                if expectation.buffers.is_empty() == names.is_empty() && runner.check(candidate, &expectation)?.is_none() {
                    return Ok(Ruling::Group(group.clone()));
                }
            }
        }
        if let Some(smallest) = self.groups.values_mut().filter(|group| group.outputs.is_some()).nth(MOST_GROUPS - 1) {
            smallest.outputs = None;
            drop(std::fs::remove_dir_all(self.folder.path().join(smallest.member.to_string())));
        }
        let outputs = Some(self.save_outputs(runner, candidate)?);
        self.groups.insert(key.into(), Group { member: candidate, members: 0, best_us: f64::INFINITY, outputs });
        Ok(Ruling::Group(key.into()))
    }

    pub fn count_in(&mut self, group: &str, candidate: usize, time_us: f64) {
        let group = self.groups.entry(group.into()).or_insert(Group { member: candidate, members: 0, best_us: time_us, outputs: None });
        (group.members, group.best_us) = (group.members + 1, group.best_us.min(time_us));
    }

    /// Gets back the outputs of the groups that came from the journal, by running a member of each.
    pub fn revive(&mut self, bench: &mut Bench) -> Result<()> {
        self.groups.sort_by(|_, a, _, b| b.members.cmp(&a.members));
        for place in (0..self.groups.len().min(MOST_GROUPS)).filter(|_| self.basis == "majority") {
            let member = self.groups[place].member;
            match bench.measure(member, &Request::new(Method::Events, 1, 1)).and_then(|_| self.save_outputs(&mut bench.runner, member)) {
                Err(error) if super::bench::is_fatal(&error) => return Err(error),
                outputs => self.groups[place].outputs = outputs.ok(),
            }
        }
        Ok(())
    }

    pub fn has_any(&self) -> bool {
        self.best_us().is_some()
    }

    /// The best time in the largest group so far.
    pub fn best_us(&self) -> Option<f64> {
        self.groups.values().filter(|group| group.members > 0).max_by_key(|group| group.members).map(|group| group.best_us)
    }

    /// A time that the best right candidate so far is sure to match, whichever group turns out to be right.
    pub fn bound_us(&self) -> Option<f64> {
        let is_settled = self.basis != "majority" || self.groups.values().any(|group| group.members > 1);
        self.groups.values().map(|group| group.best_us).filter(|time| time.is_finite() && is_settled).reduce(f64::max)
    }

    /// Why a candidate of `group` is wrong, once all have been seen.
    pub fn objection(&self) -> impl Fn(&str) -> Option<String> {
        let most = self.groups.values().map(|group| group.members).max().unwrap_or(0);
        let largest: Vec<_> = self.groups.iter().filter(|(_, group)| group.members == most).map(|(name, _)| name.clone()).collect();
        move |group| match largest.as_slice() {
            [only] if only == group => None,
            [_] => Some(format!("its outputs differ from those on which {} agree", count(most, "candidate"))),
            _ => Some("the candidates disagree and no group of them is the largest; give `expect` or `reference`, or widen rtol and atol".into()),
        }
    }
}
