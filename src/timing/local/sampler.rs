//! The [`Sampler`] of this process.

use super::Heartbeat;
use super::batch_timer::BatchTimer;
use super::resources::TimingResources;
use super::workload::{GateBudget, Gating, LoadedWorkload, Work};
use crate::code::Built;
use crate::device::{Context, Event, Launch, sensors};
use crate::error::{Error, Result, input, require};
use crate::results::{Clock, KernelUsage, Method, Time, Warning, WarningKind};
use crate::stats::median;
use crate::timing::{Control, Request, Sampler, Samples};
use crate::verify::{Verifier, has_changed, has_changed_widely};
use crate::workload::{Prepared, Program, Slots};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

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
    /// Whether its buffers are its own, and not shared with programs that have the same.
    pub is_private: bool,
}

impl Executable {
    pub fn new(candidate: usize, program: Program) -> Self {
        Executable { candidate, program: Arc::new(program.unchecked()), code: None, is_private: false }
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
            is_racing: false,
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

    /// Gives what compiled it. In a race, its inputs are checked after every request and callers' buffers are restored.
    ///
    /// # Safety
    /// The program's kernels run in this process.
    pub unsafe fn load(&mut self, executable: Executable, seed: u64, is_racing: bool) -> Result<Option<String>> {
        let (Executable { candidate, program, code, is_private }, ctx) = (executable, self.resources.ctx.clone());
        (self.resources.is_racing, self.slots.restores_adopted) = (is_racing, is_racing);
        let code = code.map_or_else(|| program.compile(&ctx.toolchain()).map(Arc::new), Ok)?;
        let slots = if is_private { &mut Slots::default() } else { &mut self.slots };
        let prepared = unsafe { Prepared::new(&ctx, program, &code, seed, slots) }?;
        let compiler = prepared.compiler();
        self.loads += 1;
        self.workloads.insert(candidate, LoadedWorkload::new(Work::Program(Box::new(prepared))));
        Ok(compiler)
    }

    pub fn load_closure(&mut self, candidate: usize, call: impl FnMut() -> Result<()> + 'a) {
        self.workloads.insert(candidate, LoadedWorkload::new(Work::Closure(Box::new(call))));
    }

    pub fn unload(&mut self, candidate: usize) {
        self.workloads.remove(&candidate);
    }

    /// Makes the next run a first run again, on fresh buffers. The module's own variables stay as they are.
    pub fn start_afresh(&mut self, candidate: usize) -> Result<()> {
        let workload = self.workloads.get_mut(&candidate).ok_or_else(|| unknown(candidate))?;
        workload.runs = 0;
        workload.changed.clear();
        self.resources.arrange_cache(workload, false).map(drop)
    }

    pub(super) fn workload(&self, candidate: usize) -> Result<&LoadedWorkload<'a>> {
        self.workloads.get(&candidate).ok_or_else(|| unknown(candidate))
    }

    /// The first run: on fresh buffers and with no gate, since it may compile or load. It shows what a run changes.
    fn first_run(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.refresh(candidate)?;
        self.run(candidate, &request.alike(Method::Events, 1, 1))
    }

    pub(super) fn refresh(&self, candidate: usize) -> Result<()> {
        self.workload(candidate)?.refresh(&self.resources.ctx, self.resources.is_racing || self.loads > 1)
    }

    /// Takes samples. Rivals share their buffers, so what this one did to them is found before another can be blamed.
    pub(super) fn run(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let (ctx, is_racing) = (self.resources.ctx.clone(), self.resources.is_racing);
        let workload = self.workloads.get_mut(&candidate).ok_or_else(|| unknown(candidate))?;
        let is_first = workload.runs == 0 && !request.warm_up;
        let taken = BatchTimer::new(&mut self.resources, workload, request.cold).and_then(|timer| timer.take(request));
        let samples = taken.map_err(|error| match (workload.after_failure(error), workload.program()) {
            (Error::Fault(message), Some(prepared)) => Error::Fault(message + &prepared.program.fault_hint()),
            (error, _) => error,
        })?;
        if let Some(prepared) =
            workload.program().filter(|prepared| prepared.copies() == 1 && (is_first || self.loads > 1 || is_racing))
        {
            prepared.check_guards(&ctx).map_err(|error| workload.after_failure(error))?;
        }
        if is_first {
            workload.note_changes(&ctx, |slot| has_changed(&ctx, slot))?;
        } else if is_racing
            && let Some(name) =
                workload.note_changes(&ctx, |slot| Ok(!slot.spec.is_expendable() && has_changed_widely(&ctx, slot)?))?
        {
            return Err(Error::Wrong(format!("a later launch changed its input `{name}`, which the first did not")));
        }
        Ok(samples)
    }

    fn sample_here(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        require!(request.count > 0 && request.batch > 0, "a request needs at least one sample of one run");
        // The plain loop brings its own warm-up, and nothing else may run or touch its buffers.
        let has_run = self.workload(candidate)?.runs > 0;
        let is_new = !has_run && !request.warm_up;
        let mut samples = match is_new.then(|| self.first_run(candidate, request)).transpose()? {
            Some(first) if request.count == 1 && request.batch == 1 && request.sustain.is_none() => first,
            first => {
                let mut samples = self.run(candidate, request)?;
                samples.add_cost_of(&first.unwrap_or_default());
                samples
            }
        };
        match self.workload(candidate)?.program() {
            _ if has_run => {}
            Some(prepared) => {
                let doubts = [
                    (WarningKind::TypeMismatch, prepared.type_mismatch()),
                    (WarningKind::HeadersSkipped, prepared.skipped_headers()),
                ];
                samples.warnings.extend(doubts.into_iter().filter_map(|(kind, seen)| Some(Warning::new(kind, seen?))));
            }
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

    /// Whether a closure leaves work running that its stream's events do not see.
    pub(super) fn work_left_behind(&mut self, candidate: usize) -> Result<(Samples, Option<Time>)> {
        /// A wait for an idle device, and the scheduler's jitter, stay well under this.
        const IDLE_WAIT_US: f64 = 50.0;
        let (ctx, workload) =
            (self.resources.ctx.clone(), self.workloads.get_mut(&candidate).ok_or_else(|| unknown(candidate))?);
        let (mut spent, mut least) = (Samples::default(), f64::INFINITY);
        // One quick wait clears it; a slow one may be the host's own doing.
        while spent.launches < 3 && least > IDLE_WAIT_US {
            ctx.synchronize_device()?;
            ctx.as_current(|| workload.run(&ctx, &[], &mut GateBudget::new(None)))?;
            ctx.synchronize()?;
            let waiting = Instant::now();
            ctx.synchronize_device()?;
            least = least.min(Time::from(waiting.elapsed()).as_micros());
            (spent.launches, spent.device_us) = (spent.launches + 1, spent.device_us + workload.device_us);
        }
        Ok((spent, (least > IDLE_WAIT_US).then_some(Time::from_micros(least))))
    }
}

impl Sampler for LocalSampler<'_> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.resources.ctx.clone().as_current(|| self.sample_here(candidate, request))
    }

    fn event_cost(&mut self) -> Result<Time> {
        let mut nothing = LoadedWorkload::new(Work::Closure(Box::new(|| Ok(()))));
        (nothing.runs, nothing.gating) = (1, Gating::Works);
        let samples =
            BatchTimer::new(&mut self.resources, &mut nothing, false)?.take(&Request::new(Method::Auto, 5, 1))?;
        Ok(Time::from_micros(*self.event_cost_us.insert(median(&samples.times_us))))
    }
}

impl Drop for LocalSampler<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.slots.give_back(&self.resources.ctx) {
            log::warn!("cannot put a caller's buffer back as it was: {error}");
        }
    }
}
