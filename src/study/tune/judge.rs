//! Decides whose outputs are right.

use super::TuneOptions;
use super::bench::Bench;
use super::journal::Record;
use crate::error::{Error, Result, input, require};
use crate::isolate::Runner;
use crate::results::{Method, Status, Warning, WarningKind};
use crate::tensor::{DType, Shape};
use crate::text::{count, list, suggest};
use crate::timing::local::Expectation;
use crate::timing::{Request, Sampler, Samples};
use crate::workload::{BufferSpec, Program};
use indexmap::IndexMap;

/// The groups whose outputs are kept. Wrong candidates tend to be wrong each in its own way.
const MOST_GROUPS: usize = 16;
/// The group of candidates that change no buffer. They agree, and are right only if no candidate changes any.
const IDLE: &str = "idle";
const REFERENCE: usize = usize::MAX;

pub(super) struct Judge {
    /// The tolerances, and the buffers if they are known beforehand.
    fixed: Expectation,
    pub basis: &'static str,
    /// Candidates that agree. With a fixed expectation, all right ones are in one group.
    groups: IndexMap<String, Group>,
    folder: tempfile::TempDir,
    /// The outputs that `expect` or `reference` leaves out.
    unchecked: Vec<String>,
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

impl Ruling {
    pub fn into_record(ruling: Option<Self>, samples: Samples) -> Record {
        match ruling {
            Some(Ruling::Wrong(flaw)) => Record { samples, failure: Some((Status::Wrong, flaw)), ..Default::default() },
            Some(Ruling::Group(group)) => Record { samples, group: Some(group), ..Default::default() },
            None => Record { samples, ..Default::default() },
        }
    }
}

/// Whether two shapes hold their elements alike: the same dimensions, those of size 1 aside, or one of them flat.
fn correspond(a: &Shape, b: &Shape) -> bool {
    let [a_dims, b_dims] = [a, b].map(|shape| shape.dims().iter().filter(|&&dim| dim > 1).collect::<Vec<_>>());
    a.elements() == b.elements() && (a_dims == b_dims || a_dims.len().min(b_dims.len()) <= 1)
}

impl Judge {
    /// `model` is one of the candidates, if any is a program.
    pub fn new(runner: &mut Runner, model: Option<&Program>, tune: &TuneOptions) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("hiptime")
            .tempdir()
            .map_err(|error| Error::writing(&std::env::temp_dir(), error))?;
        let fixed = Expectation { buffers: tune.expect.clone(), rtol: tune.rtol, atol: tune.atol };
        let mut judge = Judge { fixed, basis: "nothing", groups: IndexMap::new(), folder, unchecked: Vec::new() };
        let Some(model) = model else { return Ok(judge) };
        for (name, spec) in &tune.expect {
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
        judge.basis = if tune.expect.is_empty() { "majority" } else { "expect" };
        if let Some(reference) = tune.reference.as_ref().filter(|_| tune.expect.is_empty()) {
            let mut outputs =
                judge.run_reference(runner, reference, model).map_err(|error| error.within("the reference"))?;
            let names = list(outputs.iter().map(|(name, _)| name));
            outputs.retain(|(name, _)| model.buffers.contains_key(name));
            require!(
                !outputs.is_empty(),
                "the candidates have none of the buffers that the reference writes ({names}); give them the same names"
            );
            (judge.fixed.buffers, judge.basis) = (outputs, "reference");
        }
        let left_out = |(name, spec): &(&String, &BufferSpec)| {
            spec.is_output && judge.fixed.buffers.iter().all(|(known, _)| known != *name)
        };
        judge.unchecked = model.buffers.iter().filter(left_out).map(|(name, _)| format!("`{name}`")).collect();
        Ok(judge)
    }

    fn run_reference(
        &self,
        runner: &mut Runner,
        reference: &Program,
        model: &Program,
    ) -> Result<Vec<(String, BufferSpec)>> {
        // A buffer's seed follows from its place, so namesakes are given the same places.
        let filler = BufferSpec::from(Shape::new(DType::U8, &[1])?);
        let mut aligned = reference.clone();
        aligned.buffers =
            model.buffers.keys().map(|name| (name.clone(), filler.clone())).chain(reference.buffers.clone()).collect();
        runner.load(REFERENCE, &aligned)?;
        runner.sample(REFERENCE, &Request::new(Method::Events, 1, 1))?;
        let outputs = self.save_outputs(runner, REFERENCE)?;
        runner.keep_at_most(0).map(|_| outputs)
    }

    /// On disk they outlive the worker.
    fn save_outputs(&self, runner: &mut Runner, candidate: usize) -> Result<Vec<(String, BufferSpec)>> {
        let folder = self.folder.path().join(candidate.to_string());
        let names = runner
            .dump(candidate, &folder, true)
            .map_err(|error| if let Error::Input(cause) = error { Error::Unavailable(cause) } else { error })?;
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
        if names.is_empty() {
            return Ok(Ruling::Group(IDLE.into()));
        }
        self.groups.sort_by(|_, a, _, b| b.members.cmp(&a.members));
        for (group, outputs) in self.groups.iter().filter_map(|(name, group)| Some((name, group.outputs.as_ref()?))) {
            // A workspace whose size is tuned cannot be compared.
            let comparable =
                |(name, spec): &&(String, BufferSpec)| program.buffers[name].shape.elements() == spec.shape.elements();
            if outputs.iter().map(|(name, _)| name).eq(&names) {
                let expectation =
                    Expectation { buffers: outputs.iter().filter(comparable).cloned().collect(), ..self.fixed.clone() };
                if !expectation.buffers.is_empty() && runner.check(candidate, &expectation)?.is_none() {
                    return Ok(Ruling::Group(group.clone()));
                }
            }
        }
        if let Some(smallest) = self.groups.values_mut().filter(|group| group.outputs.is_some()).nth(MOST_GROUPS - 1) {
            smallest.outputs = None;
            drop(std::fs::remove_dir_all(self.folder.path().join(smallest.member.to_string())));
        }
        let outputs = Some(self.save_outputs(runner, candidate)?);
        // A winner that no longer matches the group that it founded must not take that group's name.
        let name = if self.groups.contains_key(key) { format!("{key} changed") } else { key.into() };
        self.groups.insert(name.clone(), Group { member: candidate, members: 0, best_us: f64::INFINITY, outputs });
        Ok(Ruling::Group(name))
    }

    pub fn count_in(&mut self, group: &str, candidate: usize, time_us: f64) {
        let group = self.groups.entry(group.into()).or_insert(Group {
            member: candidate,
            members: 0,
            best_us: time_us,
            outputs: None,
        });
        (group.members, group.best_us) = (group.members + 1, group.best_us.min(time_us));
    }

    /// Gets back the outputs of the groups that came from the journal, by running a member of each.
    pub fn revive(&mut self, bench: &mut Bench) -> Result<()> {
        self.groups.sort_by(|_, a, _, b| b.members.cmp(&a.members));
        for place in (0..self.groups.len().min(MOST_GROUPS)).filter(|_| self.basis == "majority") {
            let Some(member) =
                Some(&self.groups[place]).filter(|group| group.outputs.is_none()).map(|group| group.member)
            else {
                continue;
            };
            match bench
                .runner
                .keep_at_most(0)
                .and_then(|_| bench.measure(member, &Request::new(Method::Events, 1, 1)))
                .and_then(|_| self.save_outputs(&mut bench.runner, member))
            {
                Err(error) if super::bench::is_fatal(&error) => return Err(error),
                outputs => self.groups[place].outputs = outputs.ok(),
            }
        }
        Ok(())
    }

    pub fn warnings(&self) -> Option<Warning> {
        let (code, message) = match self.basis {
            "nothing" => (WarningKind::Unchecked, "a closure's outputs are not checked; check the winner yourself".into()),
            "majority" if self.groups.keys().eq([IDLE]) => (WarningKind::Unchecked, "no candidate changes a buffer, so there was nothing to check".into()),
            "majority" => (WarningKind::NoReference, "outputs were held against the largest group of candidates that agree; give `expect` or `reference` to be sure".into()),
            _ if self.unchecked.is_empty() => return None,
            basis => (WarningKind::Unchecked, format!("`{basis}` leaves out {}, which had only to be written and finite; add what is not a workspace", list(&self.unchecked))),
        };
        Some(Warning::new(code, message))
    }

    pub fn has_any(&self) -> bool {
        self.best_us().is_some()
    }

    /// The best time in the largest group so far.
    pub fn best_us(&self) -> Option<f64> {
        self.groups
            .values()
            .filter(|group| group.members > 0)
            .max_by_key(|group| group.members)
            .map(|group| group.best_us)
    }

    /// A time that the best right candidate so far is sure to match, whichever group turns out to be right.
    pub fn bound_us(&self) -> Option<f64> {
        let is_settled = self.basis != "majority" || self.groups.values().any(|group| group.members > 1);
        self.groups.values().map(|group| group.best_us).filter(|time| time.is_finite() && is_settled).reduce(f64::max)
    }

    /// Why a candidate of `group` is wrong, once all have been seen.
    pub fn objection(&self) -> impl Fn(&str) -> Option<String> + use<> {
        let eligible = || self.groups.iter().filter(|(name, _)| *name != IDLE || self.groups.len() == 1);
        let most = eligible().map(|(_, group)| group.members).max().unwrap_or(0);
        let largest: Vec<_> =
            eligible().filter(|(_, group)| group.members == most).map(|(name, _)| name.clone()).collect();
        move |group| {
            match largest.as_slice() {
            [only] if only == group => None,
            _ if group == IDLE => Some("it changes no buffer, and other candidates do".into()),
[_] => Some(format!("its outputs differ from those on which {} agree", count(most, "candidate"))),
            _ => Some("the candidates disagree and no group of them is the largest; give `expect` or `reference`, or widen rtol and atol".into()),
        }
        }
    }
}
