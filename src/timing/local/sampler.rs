//! The [`Sampler`] of this process.

use super::Heartbeat;
use super::batch_timer::BatchTimer;
use super::lockstep::check_order_of_lanes;
use super::resources::TimingResources;
use super::workload::{Gating, LoadedWorkload, Work};
use crate::code::{Built, LeftOut};
use crate::device::{Context, Event, Launch, sensors};
use crate::error::{Error, Result, input, require};
use crate::results::{Clock, KernelUsage, Method, Time, Warning, WarningKind};
use crate::stats::median;
use crate::text::list;
use crate::timing::{Control, Request, Sampler, Samples};
use crate::verify::{Verifier, changed_later, has_changed, has_changed_widely};
use crate::workload::{Prepared, Program, Slots};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;

/// A clock that falls below this share of its top was throttled, and did not just step between neighbouring levels.
const THROTTLED: f64 = 0.9;

pub(crate) struct LocalSampler<'a> {
    pub(super) workloads: HashMap<usize, LoadedWorkload<'a>>,
    pub(super) resources: TimingResources,
    pub(super) verifier: Verifier,
    pub(super) slots: Slots,
    /// For the second run of a strict span, the third, and so on.
    pub(super) pools: Vec<Slots>,
    pub(super) event_cost_us: Option<f64>,
    /// The programs loaded so far. From the second on they may share buffers.
    loads: usize,
    busy_at_start: Option<u32>,
}

/// A program to put on a device.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Executable {
    /// Its number in requests.
    pub candidate: usize,
    pub program: Arc<Program>,
    /// Without it, loading compiles.
    pub code: Option<Arc<Vec<Built>>>,
    /// Buffer i is filled from `seed + i`.
    pub seed: u64,
    /// Whether its buffers are its own, and not shared with programs that have the same.
    pub is_private: bool,
    /// Whether it is one of a race's many candidates. Its inputs are then watched after every request, and it gets no
    /// copies of its buffers, which they could not all have.
    pub is_racing: bool,
    /// Whether a caller's outputs are put back like any other buffer, as a check needs.
    pub restores_outputs: bool,
}

impl Executable {
    pub fn new(candidate: usize, program: Program, seed: u64) -> Self {
        let program = Arc::new(program.unchecked());
        Executable {
            candidate,
            program,
            code: None,
            seed,
            is_private: false,
            is_racing: false,
            restores_outputs: false,
        }
    }

    pub fn for_a_race(self) -> Self {
        Executable { is_racing: true, restores_outputs: true, ..self }
    }
}

pub(super) fn unknown(candidate: usize) -> crate::Error {
    input!("there is no candidate {candidate}")
}

impl<'a> LocalSampler<'a> {
    pub fn new(ctx: &Context, heartbeat: Arc<Heartbeat>) -> Self {
        let resources = TimingResources {
            ctx: ctx.clone(),
            heartbeat,
            events: Vec::new(),
            gate: None,
            flush: None,
            invalidation: None,
            trusts_records: false,
            control: Control::default(),
        };
        LocalSampler {
            workloads: HashMap::new(),
            resources,
            verifier: Verifier::default(),
            loads: 0,
            slots: Slots::default(),
            pools: Vec::new(),
            event_cost_us: None,
            busy_at_start: sensors::busy_percent(ctx.info()),
        }
    }

    pub fn stopped_by(mut self, control: Control) -> Self {
        self.resources.control = control;
        self
    }

    /// Gives what compiled it.
    ///
    /// # Safety
    /// The program's kernels run in this process.
    pub unsafe fn load(&mut self, executable: Executable) -> Result<Option<String>> {
        let Executable { candidate, program, code, seed, is_private, is_racing, restores_outputs } = executable;
        let ctx = self.resources.ctx.clone();
        self.slots.restores_outputs = restores_outputs;
        let code = code.map_or_else(|| program.compile(&ctx.toolchain()).map(Arc::new), Ok)?;
        let slots = if is_private { &mut Slots::default() } else { &mut self.slots };
        let prepared = unsafe { Prepared::new(&ctx, program, &code, seed, slots) }?;
        let compiler = prepared.compiler();
        self.loads += 1;
        self.workloads
            .insert(candidate, LoadedWorkload { is_racing, ..LoadedWorkload::new(Work::Program(prepared.into())) });
        Ok(compiler)
    }

    pub fn load_closure(&mut self, candidate: usize, call: impl FnMut() -> Result<()> + 'a) {
        self.workloads.insert(candidate, LoadedWorkload::new(Work::Closure(Box::new(call))));
    }

    pub fn unload(&mut self, candidate: usize) {
        self.workloads.remove(&candidate);
    }

    /// Makes the next run a first run again, on fresh buffers and variables.
    pub fn start_afresh(&mut self, candidate: usize) -> Result<()> {
        let workload = self.workloads.get_mut(&candidate).ok_or_else(|| unknown(candidate))?;
        workload.runs = 0;
        workload.changed.clear();
        self.resources.arrange_cache(workload, false).map(drop)
    }

    pub(super) fn workload(&self, candidate: usize) -> Result<&LoadedWorkload<'a>> {
        self.workloads.get(&candidate).ok_or_else(|| unknown(candidate))
    }

    pub(super) fn workload_mut(&mut self, candidate: usize) -> Result<&mut LoadedWorkload<'a>> {
        self.workloads.get_mut(&candidate).ok_or_else(|| unknown(candidate))
    }

    /// The first run: on fresh buffers and with no gate, since it may compile or load. It shows what a run changes.
    fn first_run(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.refresh(candidate)?;
        self.run(candidate, &request.alike(Method::Events, 1, 1))
    }

    pub(super) fn refresh(&self, candidate: usize) -> Result<()> {
        self.workload(candidate)?.refresh(&self.resources.ctx, self.shares_buffers())
    }

    /// Whether another program, or the caller, may have written to a workload's buffers.
    fn shares_buffers(&self) -> bool {
        self.slots.restores_outputs || self.loads > 1
    }

    /// Takes samples. Candidates share their buffers, so what this one did to them is found before another can be blamed.
    pub(super) fn run(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let ctx = self.resources.ctx.clone();
        let shares_buffers = self.shares_buffers();
        let workload = self.workloads.get_mut(&candidate).ok_or_else(|| unknown(candidate))?;
        let is_first = workload.runs == 0 && !request.warm_up;
        let taken = BatchTimer::new(&mut self.resources, workload, request.cold).and_then(|timer| timer.take(request));
        let samples = taken.map_err(|error| match (workload.after_failure(error), workload.program()) {
            (Error::Fault(message), Some(prepared)) => Error::Fault(message + &prepared.program.fault_hint()),
            (error, _) => error,
        })?;
        if (is_first || shares_buffers)
            && let Some(prepared) = workload.program().filter(|prepared| prepared.copies() == 1)
        {
            prepared.check_guards(&ctx).map_err(|error| workload.after_failure(error))?;
        }
        if is_first {
            workload.note_changes(&ctx, |slot| has_changed(&ctx, slot))?;
        } else if workload.is_racing
            && let Some(input) =
                workload.note_changes(&ctx, |slot| Ok(!slot.spec.is_expendable() && has_changed_widely(&ctx, slot)?))?
        {
            return Err(changed_later(&input));
        }
        Ok(samples)
    }

    /// It brings its own warm-up, and nothing else may run it or write to its buffers.
    fn plain_loop(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let ctx = self.resources.ctx.clone();
        let workload = self.workload(candidate)?;
        if !workload.program().is_some_and(|prepared| prepared.program.may_update_in_place()) {
            return self.run(candidate, request);
        }
        workload.restore(&ctx)?;
        workload.note_first_contents(&ctx, self.shares_buffers())?;
        let mut samples = self.run(candidate, request)?;
        let workload = self.workloads.get_mut(&candidate).ok_or_else(|| unknown(candidate))?;
        workload.note_changes(&ctx, |slot| has_changed(&ctx, slot))?;
        let buffers =
            workload.slots().filter(|(_, slot)| !slot.spec.may_change() || slot.spec.is_workspace_with_values());
        let is_changed = workload.is_changed();
        let carried = buffers.chain(workload.variables()).filter(|(_, slot)| is_changed(slot));
        let names = Vec::from_iter(carried.map(|(name, _)| format!("`{name}`")));
        if !names.is_empty() {
            let message = format!(
                "the runs were not alike: each began with what the one before left in {}; leave out the number of runs to time it on its given input, or mark an output :out",
                list(names)
            );
            samples.warnings.push(Warning::new(WarningKind::NotAlike, message));
        }
        Ok(samples)
    }

    fn sample_here(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        require!(request.count > 0 && request.batch > 0, "a request needs at least one sample of one run");
        let workload = self.workloads.get_mut(&candidate).ok_or_else(|| unknown(candidate))?;
        let has_run = workload.runs > 0;
        if !workload.lanes_were_checked {
            check_order_of_lanes(&mut self.resources, workload)?;
            workload.lanes_were_checked = true;
        }
        let mut samples = if request.warm_up {
            self.plain_loop(candidate, request)?
        } else if has_run {
            self.run(candidate, request)?
        } else {
            let first = self.first_run(candidate, request)?;
            if request.count == 1 && request.batch == 1 && request.sustain.is_none() {
                first
            } else {
                let mut samples = self.run(candidate, request)?;
                samples.add_cost_of(&first);
                samples
            }
        };
        match self.workload(candidate)?.program() {
            _ if has_run => {}
            Some(prepared) => samples.warnings.extend(warnings_of(&prepared.left_out())),
            // Its first call may have loaded another runtime.
            None => self.resources.ctx.check_sees_callers_work()?,
        }
        self.add_sensor_warnings(candidate, &mut samples).map(|()| samples)
    }

    pub(super) fn add_sensor_warnings(&mut self, candidate: usize, samples: &mut Samples) -> Result<()> {
        let workload = self.workloads.get_mut(&candidate).ok_or_else(|| unknown(candidate))?;
        if let Some(now) = sensors::clock_after_work_mhz(self.resources.ctx.info()) {
            let top = workload.top_clock_mhz.max(now);
            if f64::from(now) < THROTTLED * f64::from(top) {
                let message =
                    format!("the GPU's clock fell from {top} to {now} MHz; let it cool, or fix its clock with amd-smi");
                samples.warnings.push(Warning::new(WarningKind::ClocksFell, message));
            }
            workload.top_clock_mhz = top;
        }
        if let Some(percent) = self.busy_at_start {
            let message =
                format!("the GPU was {percent}% busy before measuring began; stop its other work, or use another GPU");
            samples.warnings.push(Warning::new(WarningKind::BusyGpu, message));
        }
        Ok(())
    }

    /// Each step's median time over the request's count of runs. Empty if the dispatch clock cannot tell them apart.
    pub fn step_times(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let Request { count: runs, cold, clock, .. } = *request;
        if clock == Clock::Dispatch {
            let mut samples = self.sample(candidate, request)?;
            samples.times_us = samples.breakdown.take().map(|breakdown| breakdown.steps_us).unwrap_or_default();
            return Ok(samples);
        }
        let (ctx, workload) =
            (self.resources.ctx.clone(), self.workloads.get_mut(&candidate).ok_or_else(|| unknown(candidate))?);
        let steps = workload.program().map_or(0, |prepared| prepared.program.steps.len());
        let marks = (0..steps).map(|_| Ok([Event::new(&ctx)?, Event::new(&ctx)?])).collect::<Result<Vec<_>>>()?;
        let (mut total, mut times) = (Samples::default(), vec![Vec::new(); steps]);
        for _ in 0..runs {
            let run = BatchTimer::new(&mut self.resources, workload, cold)?.marking(&marks).take(&Request::new(
                Method::Auto,
                1,
                1,
            ))?;
            total.add_cost_of(&run);
            for ([start, stop], times) in marks.iter().zip(&mut times) {
                times.push(stop.since(start)?.as_micros());
            }
        }
        total.times_us = times.iter().map(|times| median(times)).collect();
        Ok(total)
    }

    pub fn usage(&self, candidate: usize) -> Result<Vec<KernelUsage>> {
        let mut all = indexmap::IndexMap::<_, KernelUsage>::new();
        for usage in self.workload(candidate)?.program().into_iter().flat_map(Prepared::launches).map(Launch::usage) {
            let shape = (usage.name.clone(), usage.blocks, usage.block, usage.lds_bytes, usage.vgprs);
            all.entry(shape).and_modify(|known| known.launches += 1).or_insert(usage);
        }
        Ok(all.into_values().collect())
    }

    fn give_back(&mut self) -> Result<()> {
        let ctx = &self.resources.ctx;
        for workload in self.workloads.values_mut() {
            // A later run may have changed what the first did not.
            workload.note_changes(ctx, |slot| {
                Ok(slot.is_adopted() && !slot.spec.is_expendable() && has_changed(ctx, slot)?)
            })?;
        }
        self.slots.give_back(ctx)
    }
}

fn warnings_of(LeftOut { headers, declarations }: &LeftOut) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if !headers.is_empty() {
        let message = format!("it was compiled without {}, which its device code does not use", list(headers));
        warnings.push(Warning::new(WarningKind::HeadersSkipped, message));
    }
    if !declarations.is_empty() {
        let message = format!(
            "this was left out, since the compiler rejects it and the kernel does not use it: {}",
            list(declarations)
        );
        warnings.push(Warning::new(WarningKind::LeftOut, message));
    }
    warnings
}

impl Sampler for LocalSampler<'_> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.resources.ctx.clone().as_current(|| self.sample_here(candidate, request))
    }

    fn event_cost(&mut self) -> Result<Time> {
        let mut nothing = LoadedWorkload::new(Work::Closure(Box::new(|| Ok(()))));
        nothing.gating = Gating::Works;
        // As a first request, it does not ask which clock sees the work.
        let samples =
            BatchTimer::new(&mut self.resources, &mut nothing, false)?.take(&Request::new(Method::Auto, 5, 1))?;
        Ok(Time::from_micros(*self.event_cost_us.insert(median(&samples.times_us))))
    }
}

impl Drop for LocalSampler<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.give_back() {
            log::warn!("cannot put a caller's buffer back as it was: {error}");
        }
    }
}
