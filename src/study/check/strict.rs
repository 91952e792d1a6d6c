//! Samples of programs in which every run is on inputs that the candidate has never seen, and is checked.

use super::checker::{Checker, LEAST_STRICT_RUNS, check_is_possible};
use super::ranges::{describe, ranges_for};
use super::reference::{RightOutputs, varied_buffers};
use crate::error::{Blame, Error, Result};
use crate::isolate::Runner;
use crate::results::{Check, Method};
use crate::text::quoted_list;
use crate::timing::local::{Executable, InputRange, StrictCheck, StrictRequest, next_seed};
use crate::timing::{Request, Samples};
use crate::workload::Program;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

pub(crate) const NO_CALLERS_TENSORS: &str =
    "strict checking draws the inputs itself, so it cannot use the caller's tensors; give the buffers as shapes";

/// A seed that no candidate can have seen, from the system's randomness.
pub(crate) fn secret_seed() -> u64 {
    next_seed(RandomState::new().hash_one(()))
}

/// Takes the place of a runner's own sampling, on one device.
pub(crate) struct StrictSampler {
    checker: Arc<Checker>,
    right: Arc<RightOutputs>,
    check: StrictCheck,
    /// The seed that the buffers are loaded with.
    seed: u64,
    /// What each candidate's samples have shown.
    summaries: HashMap<usize, Option<Check>>,
    /// How many of its runs on the usual ranges were checked.
    checked_runs: HashMap<usize, u64>,
}

impl StrictSampler {
    pub(super) fn new(checker: Arc<Checker>, right: Arc<RightOutputs>, model: &Executable) -> Self {
        let inputs = match right.reference {
            Some(_) => checker.contract.inputs.clone(),
            None => unexpected_and_needed(&model.program, &right),
        };
        let reference = right.reference.as_ref().map(|reference| reference.candidate);
        let varied = right.reference.iter().flat_map(|reference| varied_buffers(&reference.program)).collect();
        let check = StrictCheck { reference, expectation: right.expectation.clone(), inputs, varied, exempt: None };
        StrictSampler {
            checker,
            right,
            check,
            seed: model.seed,
            summaries: HashMap::new(),
            checked_runs: HashMap::new(),
        }
    }

    /// This candidate is the reference itself: it is timed like the others, and not checked.
    pub fn exempting(mut self, candidate: usize) -> Self {
        self.check.exempt = Some(candidate);
        self
    }

    /// A run that is wrong is [`Error::Wrong`].
    pub fn sample(&mut self, runner: &mut Runner, candidate: usize, request: &Request) -> Result<Samples> {
        self.sample_in(runner, candidate, request, None)
    }

    fn sample_in(
        &mut self,
        runner: &mut Runner,
        candidate: usize,
        request: &Request,
        range: Option<&InputRange>,
    ) -> Result<Samples> {
        let mut seed = self.seed;
        let mut range_in_words = None;
        if let Some(reference) = &self.right.reference {
            runner.load(reference)?;
            seed = secret_seed();
            range_in_words = range.map(|range| describe(range, &reference.program));
        }
        let strict = StrictRequest { request: *request, check: self.check.clone(), seed, range: range.cloned() };
        let (samples, checked_runs) = runner.sample_strictly(candidate, strict)?;
        if let Some(runs) = checked_runs {
            let verdict =
                self.checker.check_timed(runs, range_in_words.as_deref(), self.summaries.entry(candidate).or_default());
            verdict.map_err(|error| self.with_varied_inputs(error))?;
            if range.is_none() {
                *self.checked_runs.entry(candidate).or_default() += request.count * request.batch;
            }
        }
        Ok(samples)
    }

    /// A candidate may rightly rely on values that its author did not know to mark.
    fn with_varied_inputs(&self, error: Error) -> Error {
        match (&self.right.reference, error) {
            (Some(reference), Error::Wrong(flaw)) if !self.check.varied.is_empty() => {
                let names = Vec::from_iter(
                    self.check.varied.iter().map(|&index| reference.program.buffers.keys()[index].clone()),
                );
                Error::Wrong(format!(
                    "{flaw}. The values of {} were varied; mark those that must stay :fixed",
                    quoted_list(&names)
                ))
            }
            (_, error) => error,
        }
    }

    /// What is left to ask of a candidate whose timed runs were all right. `reference_us` is the reference's own time,
    /// if that was measured.
    pub fn finish(
        &mut self,
        runner: &mut Runner,
        candidate: &Executable,
        time_us: f64,
        reference_us: Option<f64>,
        spent: &mut Samples,
    ) -> Result<()> {
        let checked = self.checked_runs.get(&candidate.candidate).copied().unwrap_or(0);
        if let missing @ 1.. = LEAST_STRICT_RUNS.saturating_sub(checked) {
            runner.load(candidate)?;
            spent.add_cost_of(&self.sample(runner, candidate.candidate, &Request::new(Method::Events, missing, 1))?);
        }
        self.try_ranges(runner, candidate, spent)?;
        let bytes = self.right.least_bytes(&candidate.program);
        let check = |time_us| check_is_possible(time_us, bytes, &runner.device.info);
        // If the reference is as quick, it is the count of bytes that is wrong.
        if reference_us.is_some_and(|time_us| check(time_us).is_err()) { Ok(()) } else { check(time_us) }
    }

    /// Runs a candidate on values that the default fill never gives.
    fn try_ranges(&mut self, runner: &mut Runner, candidate: &Executable, spent: &mut Samples) -> Result<()> {
        let Some(reference) = self.right.reference.clone() else { return Ok(()) };
        for range in ranges_for(&reference.program, &self.check.inputs) {
            let mut run = |executable: &Executable| {
                runner.load(executable)?;
                self.sample_in(runner, executable.candidate, &Request::new(Method::Events, 1, 1), Some(&range))
            };
            match run(candidate) {
                Ok(samples) => spent.add_cost_of(&samples),
                Err(error @ Error::Wrong(_)) => return Err(error),
                // The task is not meant for this range if the reference cannot run on it either.
                Err(error) if error.blame() == Blame::Workload => match run(&reference) {
                    Ok(_) => return Err(error.within(format_args!("with inputs in {}..{}", range.low, range.high))),
                    Err(own) if own.blame() == Blame::Workload => {
                        let summary = self.summaries.entry(candidate.candidate).or_default();
                        self.checker.excuse(&describe(&range, &reference.program), summary);
                    }
                    Err(own) => return Err(own),
                },
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// What a candidate's samples have shown since this was last asked.
    pub fn take_summary(&mut self, candidate: usize) -> Option<Check> {
        self.summaries.remove(&candidate).flatten()
    }
}

/// With no reference to show which buffers are inputs, they are those that hold values and of which nothing is expected.
fn unexpected_and_needed(model: &Program, right: &RightOutputs) -> Vec<String> {
    let buffers = model.buffers.iter().filter(|(name, spec)| !spec.is_expendable() && !right.has(name));
    buffers.map(|(name, _)| name.clone()).collect()
}
