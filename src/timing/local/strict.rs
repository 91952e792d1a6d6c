//! Samples in which every run is on inputs that the candidate has never seen, and is checked.

use super::batch_timer::BatchTimer;
use super::draws::{Draws, InputRange, Watched, next_seed};
use super::ranges::RunOnRange;
use super::sampler::{LocalSampler, unknown};
use super::workload::Work;
use crate::device::Buffer;
use crate::error::Result;
use crate::results::Method;
use crate::tensor::usual_tolerance;
use crate::timing::{Request, Sampler, Samples};
use crate::verify::{Expectation, TimedRuns, TypicalSizes, Verification};
use crate::workload::{Prepared, Slots};
use serde::{Deserialize, Serialize};

/// The most runs in a span, each of which needs buffers of its own.
const MOST_RUNS: u64 = 32;
/// Together those take at most this share of the last cache, so that they are about as warm as one set would be.
const CACHE_SHARE: u64 = 16;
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
    /// The candidate that the reference is a copy of. It is timed like the others, and not checked.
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

impl LocalSampler<'_> {
    /// Ends at the first run that is wrong. A first run, which is never a figure, is a plain one and is not checked here.
    pub fn sample_strictly(
        &mut self,
        candidate: usize,
        strict: &StrictRequest,
    ) -> Result<(Samples, Option<TimedRuns>)> {
        let (Request { method, count, batch, .. }, mut samples) = (strict.request, Samples::default());
        if self.workload(candidate)?.runs == 0 {
            let first = self.sample(candidate, &strict.request.alike(method, 1, 1))?;
            if (count, batch) == (1, 1) && strict.range.is_none() {
                return Ok((first, None));
            }
            samples = Samples { times_us: Vec::new(), ..first };
        }
        let room = self.room(candidate, strict)?;
        let (mut secret, mut summary) = (strict.seed, None::<TimedRuns>);
        while (samples.times_us.len() as u64) < count && summary.as_ref().is_none_or(|runs| !runs.is_wrong()) {
            let mut total_us = 0.0;
            for runs in (0..batch).step_by(room as usize).map(|done| room.min(batch - done)) {
                secret = next_seed(secret);
                let draws = match strict.check.reference {
                    Some(_) => Draws::fresh(secret, runs, strict.range.clone()),
                    None => Draws::repeating(strict.seed, runs, None),
                };
                let mut draws = draws.watching(self.watched(candidate, &strict.check)?);
                let span = self.run_on_draws(candidate, &mut draws, &strict.request.alike(method, 1, runs))?;
                total_us += span.times_us[0] * runs as f64;
                samples.add_all_but_times(span);
                if strict.check.exempt != Some(candidate) {
                    self.check_span(candidate, &draws, strict, &mut samples)?.add_to(&mut summary);
                }
            }
            samples.times_us.push(total_us / batch as f64);
        }
        samples.largest_batch = Some(self.room(candidate, strict)?.min(samples.largest_batch.unwrap_or(u64::MAX)));
        self.put_back(candidate)?;
        self.add_sensor_warnings(candidate, &mut samples)?;
        Ok((samples, summary))
    }

    /// Runs once on the inputs of another seed, and adds its small outputs to `typical`.
    pub fn run_on_seed(
        &mut self,
        candidate: usize,
        seed: u64,
        mut typical: TypicalSizes,
    ) -> Result<(Samples, TypicalSizes)> {
        let run = self.run_once(candidate, seed, None)?;
        let mut results = self.workload(candidate)?.results();
        results.try_for_each(|(name, slot)| typical.add(&self.resources.ctx, name, &slot.buffer))?;
        Ok((run, typical))
    }

    fn prepared(&self, candidate: usize) -> Result<&Prepared> {
        self.workload(candidate)?.program().ok_or_else(|| unknown(candidate))
    }

    /// The most runs in one span.
    fn room(&mut self, candidate: usize, strict: &StrictRequest) -> Result<u64> {
        let event_cost_us = match self.event_cost_us {
            Some(known) => known,
            None => self.event_cost()?.as_micros(),
        };
        let (workload, prepared) = (self.workload(candidate)?, self.prepared(candidate)?);
        let is_changed = workload.is_changed();
        // There is only one copy of a variable.
        let uses_variables = prepared.has_symbols() || workload.variables().any(|(_, slot)| is_changed(slot));
        if strict.request.cold || prepared.resets() || uses_variables {
            return Ok(1);
        }
        let bytes: u64 = prepared.program.buffers.values().map(|spec| Buffer::footprint(&spec.shape)).sum();
        let in_cache = self.resources.ctx.info().last_cache_bytes / CACHE_SHARE / bytes.max(1);
        let repeater = if strict.check.exempt == Some(candidate) { None } else { strict.check.reference };
        let affordable = match repeater.map(|reference| self.workload(reference)).transpose()? {
            Some(reference) => (SPAN_IN_EVENT_COSTS * event_cost_us / reference.least_drawn_us) as u64,
            None => u64::MAX,
        };
        Ok(in_cache.min(affordable).clamp(1, MOST_RUNS))
    }

    fn watched(&self, candidate: usize, check: &StrictCheck) -> Result<Watched> {
        let buffers = &self.prepared(candidate)?.program.buffers;
        let places =
            |names: &mut dyn Iterator<Item = &String>| names.filter_map(|name| buffers.get_index_of(name)).collect();
        Ok(Watched { inputs: places(&mut check.inputs.iter()), outputs: places(&mut check.expectation.values.names()) })
    }

    fn run_on_draws(&mut self, candidate: usize, draws: &mut Draws, request: &Request) -> Result<Samples> {
        let workload = self.workloads.get_mut(&candidate).ok_or_else(|| unknown(candidate))?;
        let Work::Program(prepared) = &mut workload.work else { return Err(unknown(candidate)) };
        let more_copies = request.batch as usize - 1;
        self.pools.resize_with(self.pools.len().max(more_copies), Slots::default);
        prepared.add_copies(&self.resources.ctx, &mut self.pools[..more_copies])?;
        let span = BatchTimer::drawing(&mut self.resources, workload, request.cold, draws)?.take(request)?;
        workload.least_drawn_us = workload.least_drawn_us.min(span.times_us[0]);
        Ok(span)
    }

    fn run_once(&mut self, candidate: usize, seed: u64, range: Option<InputRange>) -> Result<Samples> {
        self.run_on_draws(candidate, &mut Draws::repeating(seed, 1, range), &Request::new(Method::Events, 1, 1))
    }

    /// A variable keeps what it was last given, which a plain run would not notice.
    fn put_back(&self, candidate: usize) -> Result<()> {
        let (ctx, prepared) = (&self.resources.ctx, self.prepared(candidate)?);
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
        let buffers = &self.prepared(candidate)?.program.buffers;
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
        let buffers = &self.prepared(reference)?.program.buffers;
        let varied = strict.range.iter().flat_map(|range| &range.buffers).filter_map(|&index| buffers.get_index(index));
        let input_tolerance = varied.map(|(_, spec)| usual_tolerance(spec.shape.dtype())).fold(0.0, f64::max);
        let mut repeat = |seed, range| {
            let repeated = self.run_once(reference, seed, range).map_err(|error| error.within("the reference"))?;
            spent.device_us += repeated.device_us;
            self.outputs(reference, 0, expectation)
        };
        match &strict.range {
            Some(range) => {
                RunOnRange { outputs: &actual, seed, range, input_tolerance }.compare(&ctx, expectation, &mut repeat)
            }
            None => expectation.compare(&ctx, [&actual, &repeat(seed, None)?], &expectation.typical, 1.0),
        }
    }

    /// In the order of the expected values.
    fn outputs(&self, candidate: usize, copy: usize, expectation: &Expectation) -> Result<Vec<Buffer>> {
        let prepared = self.prepared(candidate)?;
        let output = |name: &String| {
            let place = prepared.program.buffers.get_index_of(name);
            let place = place.ok_or_else(|| crate::Error::Wrong(format!("it has no buffer `{name}`")))?;
            prepared.slots_of(copy)[place].comparable(&self.resources.ctx)
        };
        expectation.values.names().map(output).collect()
    }

    fn verify_copy(&mut self, candidate: usize, copy: usize, expectation: &Expectation) -> Result<Verification> {
        let prepared = self.workloads.get(&candidate).and_then(|workload| workload.program());
        let prepared = prepared.ok_or_else(|| unknown(candidate))?;
        let buffer_named = |name: &str| Some(&*prepared.slots_of(copy)[prepared.program.buffers.get_index_of(name)?]);
        self.verifier.verify(&self.resources.ctx, buffer_named, std::iter::empty(), expectation)
    }
}
