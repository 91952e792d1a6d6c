//! Samples in which every run is on inputs that the candidate has never seen, and is checked.

use super::batch_timer::BatchTimer;
use super::draws::{Draws, InputRange, Watched, next_seed};
use super::ranges::ProgramOnRange;
use super::sampler::LocalSampler;
use super::workload::{Work, no_such_candidate};
use crate::device::Buffer;
use crate::error::{Error, Result};
use crate::results::Method;
use crate::tensor::usual_tolerance;
use crate::timing::{Request, Sampler, Samples};
use crate::verify::{Criterion, Expectation, Output, TimedRuns, TypicalSizes, Verification, compare_on_range};
use crate::workload::Slots;
use serde::{Deserialize, Serialize};

/// The most runs in a span, each of which needs buffers of its own.
const MOST_RUNS: u64 = 32;
/// Together those take at most one part in so many of the last cache, to be about as warm as one set would be.
const CACHE_PARTS: u64 = 16;
/// The reference repeats each run, so a span has no more runs than the reference's own batch: this many event costs.
const SPAN_IN_EVENT_COSTS: f64 = 200.0;

/// What strict samples are held against.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StrictCheck {
    /// The number of a loaded program that has buffers of its own. With none, the inputs stay as they were loaded.
    pub reference: Option<usize>,
    /// With a reference, its values only name the outputs.
    pub expectation: Expectation,
    /// The buffers that a candidate may not change.
    pub inputs: Vec<String>,
    /// The indices of the buffers whose given values are varied. The reference chooses them.
    pub varied: Vec<usize>,
    /// The candidate that the reference is a copy of. It is timed like the others, and never found wrong.
    pub exempt: Option<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StrictRequest {
    pub request: Request,
    pub check: StrictCheck,
    /// It has never been used. With no reference, it is the one that the buffers were loaded with.
    pub seed: u64,
    pub range: Option<InputRange>,
}

/// What the spans of a strict request have given so far.
struct StrictProgress {
    samples: Samples,
    /// The latest span's seeds follow from it.
    secret: u64,
    /// `None` until a run has been checked.
    checked: Option<TimedRuns>,
}

impl StrictProgress {
    fn has_wrong_run(&self) -> bool {
        self.checked.as_ref().is_some_and(TimedRuns::is_wrong)
    }
}

impl LocalSampler<'_> {
    /// Ends at the first run that is wrong. A first run, which is never a figure, is a plain one and is not checked here.
    pub fn sample_strictly(
        &mut self,
        candidate: usize,
        strict: &StrictRequest,
    ) -> Result<(Samples, Option<TimedRuns>)> {
        let Request { method, count, batch, .. } = strict.request;
        let mut samples = Samples::default();
        if self.workloads.get(candidate)?.runs == 0 {
            let first = self.sample(candidate, &strict.request.alike(method, 1, 1))?;
            if count == 1 && batch == 1 && strict.range.is_none() {
                return Ok((first, None));
            }
            samples = Samples { times_us: Vec::new(), ..first };
        }
        let most_runs = self.most_runs_in_strict_span(candidate, strict)?;
        let mut progress = StrictProgress { samples, secret: strict.seed, checked: None };
        while (progress.samples.times_us.len() as u64) < count && !progress.has_wrong_run() {
            let mut total_us = 0.0;
            for done in (0..batch).step_by(most_runs as usize) {
                let runs = most_runs.min(batch - done);
                total_us += self.strict_span(candidate, runs, strict, &mut progress)?;
            }
            progress.samples.times_us.push(total_us / batch as f64);
        }

        let StrictProgress { mut samples, checked, .. } = progress;
        // These spans may have shown how long the reference takes.
        let most_runs = self.most_runs_in_strict_span(candidate, strict)?;
        samples.largest_batch = Some(most_runs.min(samples.largest_batch.unwrap_or(u64::MAX)));
        self.put_back(candidate)?;
        self.add_sensor_warnings(candidate, &mut samples)?;
        Ok((samples, checked))
    }

    /// Times and checks one span, and gives the time of all its runs.
    fn strict_span(
        &mut self,
        candidate: usize,
        runs: u64,
        strict: &StrictRequest,
        progress: &mut StrictProgress,
    ) -> Result<f64> {
        progress.secret = next_seed(progress.secret);
        let draws = match strict.check.reference {
            Some(_) => Draws::fresh(progress.secret, runs, strict.range.clone()).varying(&strict.check.varied),
            None => Draws::repeating(strict.seed, runs, None),
        };
        let mut draws = draws.watching(self.watched(candidate, &strict.check)?);
        let request = strict.request.alike(strict.request.method, 1, runs);
        let span = self.run_on_draws(candidate, &mut draws, &request)?;
        let span_us = span.times_us[0] * runs as f64;
        progress.samples.add_all_but_times(span);
        // The same work follows every span, since that sets how warm the next one starts.
        let checked = self.check_span(candidate, &draws, strict, &mut progress.samples)?;
        if strict.check.exempt != Some(candidate) {
            checked.add_to(&mut progress.checked);
        }
        Ok(span_us)
    }

    /// Runs once on the inputs of another seed, and adds its small outputs to `typical`.
    pub fn run_on_seed(
        &mut self,
        candidate: usize,
        seed: u64,
        mut typical: TypicalSizes,
    ) -> Result<(Samples, TypicalSizes)> {
        let run = self.run_once(candidate, Draws::repeating(seed, 1, None))?;
        for (name, slot) in self.workloads.get(candidate)?.results() {
            typical.add(&self.resources.ctx, name, &slot.buffer)?;
        }
        Ok((run, typical))
    }

    fn most_runs_in_strict_span(&mut self, candidate: usize, strict: &StrictRequest) -> Result<u64> {
        let event_cost_us = match self.event_cost_us {
            Some(cost_us) => cost_us,
            None => self.event_cost()?.as_micros(),
        };
        let workload = self.workloads.get(candidate)?;
        let prepared = self.workloads.program(candidate)?;
        let is_changed = workload.is_changed();
        // There is only one copy of a variable.
        let uses_variables = prepared.has_symbols() || workload.variables().any(|(_, slot)| is_changed(slot));
        if strict.request.cold || prepared.resets() || uses_variables {
            return Ok(1);
        }
        let bytes: u64 = prepared.program.buffers.values().map(|spec| Buffer::footprint(&spec.shape)).sum();
        let in_cache = self.resources.ctx.info().last_cache_bytes / CACHE_PARTS / bytes.max(1);
        let affordable = match strict.check.reference {
            Some(reference) => {
                let reference_us = self.workloads.get(reference)?.least_drawn_us;
                (SPAN_IN_EVENT_COSTS * event_cost_us / reference_us) as u64
            }
            None => u64::MAX,
        };
        Ok(in_cache.min(affordable).clamp(1, MOST_RUNS))
    }

    fn watched(&self, candidate: usize, check: &StrictCheck) -> Result<Watched> {
        let buffers = &self.workloads.program(candidate)?.program.buffers;
        let index_of = |name: &String| buffers.get_index_of(name);
        Ok(Watched {
            inputs: check.inputs.iter().filter_map(index_of).collect(),
            outputs: check.expectation.values.names().filter_map(index_of).collect(),
        })
    }

    fn run_on_draws(&mut self, candidate: usize, draws: &mut Draws, request: &Request) -> Result<Samples> {
        let workload = self.workloads.get_mut(candidate)?;
        let Work::Program(prepared) = &mut workload.work else { return Err(no_such_candidate(candidate)) };
        let more_copies = request.batch as usize - 1;
        self.pools.resize_with(self.pools.len().max(more_copies), Slots::default);
        prepared.add_copies(&self.resources.ctx, &mut self.pools[..more_copies])?;
        let span = BatchTimer::drawing(&mut self.resources, workload, request.cold, draws)?.take(request)?;
        workload.least_drawn_us = workload.least_drawn_us.min(span.times_us[0]);
        Ok(span)
    }

    fn run_once(&mut self, candidate: usize, mut draws: Draws) -> Result<Samples> {
        self.run_on_draws(candidate, &mut draws, &Request::new(Method::Events, 1, 1))
    }

    /// A variable keeps what it was last given, which a plain run would not notice.
    fn put_back(&self, candidate: usize) -> Result<()> {
        let ctx = &self.resources.ctx;
        let prepared = self.workloads.program(candidate)?;
        if prepared.has_symbols() {
            prepared.restore_changed(ctx)?;
            prepared.refill_symbols(ctx)?;
        }
        prepared.check_guards(ctx)
    }

    /// The reference runs only now, so that its results cannot be found in memory.
    fn check_span(
        &mut self,
        candidate: usize,
        draws: &Draws,
        strict: &StrictRequest,
        spent: &mut Samples,
    ) -> Result<TimedRuns> {
        let mut summary = None;
        for (copy, &seed) in draws.seeds.iter().enumerate() {
            let outputs = self.check_run(candidate, copy, seed, strict, spent)?;
            TimedRuns { outputs, seed, ..Default::default() }.add_to(&mut summary);
        }
        let ctx = &self.resources.ctx;
        let buffers = &self.workloads.program(candidate)?.program.buffers;
        let name = |index: usize| buffers.keys()[index].clone();
        // These are asked last, when any work that was left running has had the most time to show.
        let late_output = draws.late_output(ctx)?.map(name);
        let changed_input = draws.changed_input(ctx)?.map(name);
        Ok(TimedRuns { late_output, changed_input, ..summary.unwrap_or_default() })
    }

    fn check_run(
        &mut self,
        candidate: usize,
        copy: usize,
        seed: u64,
        strict: &StrictRequest,
        spent: &mut Samples,
    ) -> Result<Verification> {
        let expectation = &strict.check.expectation;
        let Some(reference) = strict.check.reference else { return self.verify_copy(candidate, copy, expectation) };
        let actual = self.outputs(candidate, copy, expectation)?;
        let ctx = self.resources.ctx.clone();
        let buffers = &self.workloads.program(reference)?.program.buffers;
        let varied = strict.range.iter().flat_map(|range| &range.buffers).filter_map(|&index| buffers.get_index(index));
        let input_tolerance = varied.map(|(_, spec)| usual_tolerance(spec.shape.dtype())).fold(0.0, f64::max);
        let mut run_reference = |seed, range| {
            let draws = Draws::repeating(seed, 1, range).varying(&strict.check.varied);
            let repeated = self.run_once(reference, draws).map_err(|error| error.within("the reference"))?;
            spent.device_us += repeated.device_us;
            self.outputs(reference, 0, expectation)
        };
        match &strict.range {
            Some(range) => {
                let mut reference = ProgramOnRange { ctx: &ctx, expectation, seed, range, run: &mut run_reference };
                compare_on_range(&mut reference, &actual, input_tolerance)
            }
            None => {
                expectation.compare(&ctx, &actual, &run_reference(seed, None)?, &expectation.typical, Criterion::Usual)
            }
        }
    }

    /// In the order of the expected values.
    fn outputs(&self, candidate: usize, copy: usize, expectation: &Expectation) -> Result<Vec<Output>> {
        let prepared = self.workloads.program(candidate)?;
        let output = |name: &String| {
            let index = prepared.program.buffers.get_index_of(name);
            let index = index.ok_or_else(|| Error::Wrong(format!("it has no buffer `{name}`")))?;
            let slot = prepared.slots_of(copy)[index].clone();
            Ok(Output { buffer: slot.comparable(&self.resources.ctx)?, slot })
        };
        expectation.values.names().map(output).collect()
    }

    fn verify_copy(&mut self, candidate: usize, copy: usize, expectation: &Expectation) -> Result<Verification> {
        let prepared = self.workloads.program(candidate)?;
        let buffer_named = |name: &str| Some(&*prepared.slots_of(copy)[prepared.program.buffers.get_index_of(name)?]);
        self.verifier.verify(&self.resources.ctx, buffer_named, std::iter::empty(), expectation)
    }
}
