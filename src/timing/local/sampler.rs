//! The [`Sampler`] of this process.

use super::Heartbeat;
use super::batch_timer::BatchTimer;
use super::resources::TimingResources;
use super::workload::{GateBudget, Gating, LoadedWorkload, Work};
use crate::device::{Context, Event, sensors};
use crate::error::{Result, input, require};
use crate::results::{Method, Time, Warning, WarningKind};
use crate::stats::median;
use crate::timing::{Request, Sampler, Samples};
use crate::workload::{Prepared, Program, Slots};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

/// Above this, something else is using the GPU. A desktop alone stays under it.
const BUSY_PERCENT: u32 = 20;
/// A clock that falls below this share of its top was throttled, and did not just step between neighbouring levels.
const THROTTLED: f64 = 0.9;

pub(crate) struct LocalSampler<'a> {
    pub(super) workloads: HashMap<usize, LoadedWorkload<'a>>,
    pub(super) resources: TimingResources,
    /// Expected outputs that are on the device already.
    pub(super) expected: Vec<super::review::Expected>,
    slots: Slots,
    busy_at_start: Option<u32>,
}

pub(super) fn unknown(candidate: usize) -> crate::Error {
    input!("there is no candidate {candidate}")
}

impl<'a> LocalSampler<'a> {
    pub fn new(ctx: &Context, heartbeat: Arc<Heartbeat>) -> Self {
        let resources =
            TimingResources { ctx: ctx.clone(), heartbeat, events: Vec::new(), gate: None, flush: None, loads: 0 };
        LocalSampler {
            workloads: HashMap::new(),
            resources,
            expected: Vec::new(),
            slots: Slots::default(),
            busy_at_start: sensors::busy_percent(ctx.info()),
        }
    }

    /// # Safety
    /// The program's kernels run in this process.
    pub unsafe fn load(&mut self, candidate: usize, program: Program, seed: u64) -> Result<()> {
        let prepared = unsafe { Prepared::new(&self.resources.ctx, program, seed, &mut self.slots) }?;
        self.resources.loads += 1;
        self.workloads.insert(candidate, LoadedWorkload::new(Work::Program(Box::new(prepared))));
        Ok(())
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
        workload.in_place.clear();
        self.resources.arrange_cache(workload, false).map(drop)
    }

    /// The first run: on fresh buffers and with no gate, since it may compile or load. It shows what a run changes.
    fn first_run(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let (ctx, workload) =
            (self.resources.ctx.clone(), self.workloads.get_mut(&candidate).ok_or_else(|| unknown(candidate))?);
        let slots = workload.program().map(|prepared| prepared.slots().to_vec()).unwrap_or_default();
        let (marked, watched): (Vec<_>, Vec<_>) =
            slots.into_iter().filter(|slot| !slot.is_adopted()).partition(|slot| slot.starts_as_marker());
        marked.iter().try_for_each(|slot| slot.restore(&ctx))?;
        workload.restore(&ctx)?;
        watched.iter().try_for_each(|slot| slot.remember_checksum(&ctx))?;
        // If the run fails, anything may have changed.
        let set_dirty = |dirty| watched.iter().for_each(|slot| slot.dirty.set(dirty));
        let samples = BatchTimer::new(&mut self.resources, workload, request.cold)?
            .take(&Request::new(Method::Events, 1, 1))
            .inspect_err(|_| set_dirty(true))?;
        for slot in &watched {
            if slot.has_changed(&ctx)? {
                slot.dirty.set(true);
                slot.prepare_to_restore(&ctx)?;
                workload.in_place.push(slot.clone());
            }
        }
        workload.program().map_or(Ok(()), |prepared| prepared.check_guards(&ctx))?;
        Ok(samples)
    }

    fn sample_here(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        require!(request.count > 0 && request.batch > 0, "a request needs at least one sample of one run");
        let is_new = self.workloads.get(&candidate).ok_or_else(|| unknown(candidate))?.runs == 0;
        // The plain loop brings its own warm-up, and nothing else may run or touch its buffers.
        let first = (is_new && !request.warm_up).then(|| self.first_run(candidate, request)).transpose()?;
        let workload = self.workloads.get_mut(&candidate).ok_or_else(|| unknown(candidate))?;
        let mut samples = match first {
            Some(first) if request.count * request.batch == 1 => first,
            first => {
                let mut samples = BatchTimer::new(&mut self.resources, workload, request.cold)?.take(request)?;
                samples.launches += first.as_ref().map_or(0, |first| first.launches);
                samples.device_us += first.map_or(0.0, |first| first.device_us);
                samples
            }
        };
        // Rivals share their buffers, so a stray write must be found before another can be blamed for it.
        let shares_buffers = |prepared: &&Prepared| self.resources.loads > 1 && prepared.copies() == 1;
        workload
            .program()
            .filter(shares_buffers)
            .map_or(Ok(()), |prepared| prepared.check_guards(&self.resources.ctx))?;
        if let Some(now) = sensors::clock_mhz(self.resources.ctx.info()) {
            let top = workload.top_clock_mhz.max(now);
            if f64::from(now) < THROTTLED * f64::from(top) {
                let message =
                    format!("the GPU's clock fell from {top} to {now} MHz; let it cool, or fix its clock with amd-smi");
                samples.warnings.push(Warning::new(WarningKind::ClocksFell, message));
            }
            workload.top_clock_mhz = top;
        }
        if let Some(percent) = self.busy_at_start.filter(|&percent| percent > BUSY_PERCENT) {
            let message =
                format!("the GPU was {percent}% busy before measuring began; stop its other work, or use another GPU");
            samples.warnings.push(Warning::new(WarningKind::BusyGpu, message));
        }
        Ok(samples)
    }

    /// Each step's median time over `runs` runs of their own, with events around every step.
    pub fn step_times(&mut self, candidate: usize, runs: u64, cold: bool) -> Result<Samples> {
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
            (total.launches, total.device_us) = (total.launches + run.launches, total.device_us + run.device_us);
            for ([start, stop], times) in marks.iter().zip(&mut times) {
                times.push(stop.since(start)?.as_micros());
            }
        }
        total.times_us = times.iter().map(|times| median(times)).collect();
        Ok(total)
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
        Ok(Time::from_micros(median(&samples.times_us)))
    }
}
