//! The [`Sampler`] of this process.

use super::batch_timer::BatchTimer;
use super::probes::check_order_of_lanes;
use super::resources::TimingResources;
use super::workload::{Gating, LoadedWorkload, Work, Workloads};
use super::{Executable, Heartbeat};
use crate::code::LeftOut;
use crate::device::{Context, sensors};
use crate::error::{Error, Result, require};
use crate::results::{Method, Time, Warning, WarningKind};
use crate::stats::median;
use crate::text::list;
use crate::timing::{Control, Request, Sampler, Samples};
use crate::verify::{Verifier, changed_later, has_changed, has_changed_widely};
use crate::workload::{Prepared, Slot, Slots};
use std::sync::Arc;

/// A clock that falls below this fraction of its top was throttled, and did not just step between neighbouring levels.
const THROTTLED: f64 = 0.9;

pub(crate) struct LocalSampler<'a> {
    pub(super) workloads: Workloads<'a>,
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
            workloads: Workloads::default(),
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

    /// # Safety
    /// The program's kernels run in this process.
    pub unsafe fn load(&mut self, executable: Executable) -> Result<crate::workload::Makers> {
        let Executable { candidate, program, code, seed, is_private, is_racing, restores_outputs } = executable;
        let ctx = self.resources.ctx.clone();
        self.slots.restores_outputs = restores_outputs;
        let code = match code {
            Some(code) => code,
            None => Arc::new(program.compile(&ctx.toolchain())?),
        };
        let slots = if is_private { &mut Slots::default() } else { &mut self.slots };
        let prepared = unsafe { Prepared::new(&ctx, program, &code, seed, slots) }?;
        let makers = prepared.makers();
        self.loads += 1;
        let workload = LoadedWorkload { is_racing, ..LoadedWorkload::new(Work::Program(prepared.into())) };
        self.workloads.insert(candidate, workload);
        Ok(makers)
    }

    pub fn load_closure(&mut self, candidate: usize, call: impl FnMut() -> Result<()> + 'a) {
        self.workloads.insert(candidate, LoadedWorkload::new(Work::Closure(Box::new(call))));
    }

    pub fn unload(&mut self, candidate: usize) {
        self.workloads.remove(candidate);
    }

    /// Makes the next run a first run again, on fresh buffers and variables.
    pub fn start_afresh(&mut self, candidate: usize) -> Result<()> {
        let workload = self.workloads.get_mut(candidate)?;
        workload.runs = 0;
        workload.changed.clear();
        self.resources.arrange_cache(workload, false)?;
        Ok(())
    }

    /// The first run: on fresh buffers and with no gate, since it may compile or load. It shows what a run changes.
    fn first_run(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.refresh(candidate)?;
        self.run(candidate, &request.alike(Method::Events, 1, 1))
    }

    pub(super) fn refresh(&self, candidate: usize) -> Result<()> {
        self.workloads.get(candidate)?.refresh(&self.resources.ctx, self.shares_buffers())
    }

    /// Whether another program, or the caller, may have written to a workload's buffers.
    fn shares_buffers(&self) -> bool {
        self.slots.restores_outputs || self.loads > 1
    }

    /// Takes samples. Candidates share their buffers, so what this one did to them is found before another
    /// can be blamed.
    pub(super) fn run(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let ctx = self.resources.ctx.clone();
        let shares_buffers = self.shares_buffers();
        let workload = self.workloads.get_mut(candidate)?;
        let is_first = workload.runs == 0 && !request.warm_up;
        let taken = BatchTimer::new(&mut self.resources, workload, request.cold).and_then(|timer| timer.take(request));
        let samples = taken.map_err(|error| with_fault_hint(workload.after_failure(error), workload))?;
        if (is_first || shares_buffers)
            && let Some(prepared) = workload.program()
            && prepared.copies() == 1
        {
            prepared.check_guards(&ctx).map_err(|error| workload.after_failure(error))?;
        }
        if is_first {
            workload.note_changes(&ctx, |slot| has_changed(&ctx, slot))?;
        } else if workload.is_racing {
            let is_changed_input = |slot: &Slot| Ok(!slot.spec.is_expendable() && has_changed_widely(&ctx, slot)?);
            if let Some(input) = workload.note_changes(&ctx, is_changed_input)? {
                return Err(changed_later(&input));
            }
        }
        Ok(samples)
    }

    /// It brings its own warm-up, and nothing else may run it or write to its buffers.
    fn plain_loop(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let ctx = self.resources.ctx.clone();
        let workload = self.workloads.get(candidate)?;
        if !workload.program().is_some_and(|prepared| prepared.program.may_update_in_place()) {
            return self.run(candidate, request);
        }
        workload.restore(&ctx)?;
        workload.note_first_contents(&ctx)?;
        let mut samples = self.run(candidate, request)?;
        let workload = self.workloads.get_mut(candidate)?;
        workload.note_changes(&ctx, |slot| has_changed(&ctx, slot))?;
        samples.warnings.extend(not_alike_warning(workload));
        Ok(samples)
    }

    /// The first run serves as the sample only if that is all that was asked for.
    fn first_run_and_samples(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let first = self.first_run(candidate, request)?;
        if request.count == 1 && request.batch == 1 && request.sustain.is_none() {
            return Ok(first);
        }
        let mut samples = self.run(candidate, request)?;
        samples.add_cost_of(&first);
        Ok(samples)
    }

    fn sample_here(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        require!(request.count > 0 && request.batch > 0, "a request needs at least one sample of one run");
        let workload = self.workloads.get_mut(candidate)?;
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
            self.first_run_and_samples(candidate, request)?
        };
        if !has_run {
            match self.workloads.get(candidate)?.program() {
                Some(prepared) => samples.warnings.extend(left_out_warnings(&prepared.left_out())),
                // Its first call may have loaded another runtime.
                None => self.resources.ctx.check_sees_callers_work()?,
            }
        }
        self.add_sensor_warnings(candidate, &mut samples)?;
        Ok(samples)
    }

    pub(super) fn add_sensor_warnings(&mut self, candidate: usize, samples: &mut Samples) -> Result<()> {
        let workload = self.workloads.get_mut(candidate)?;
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

    fn give_back(&mut self) -> Result<()> {
        let ctx = &self.resources.ctx;
        let is_changed_callers_input =
            |slot: &Slot| Ok(slot.is_adopted() && !slot.spec.is_expendable() && has_changed(ctx, slot)?);
        for workload in self.workloads.iter_mut() {
            // A later run may have changed what the first did not.
            workload.note_changes(ctx, is_changed_callers_input)?;
        }
        self.slots.give_back(ctx)
    }
}

fn with_fault_hint(error: Error, workload: &LoadedWorkload) -> Error {
    match (error, workload.program()) {
        (Error::Fault(message), Some(prepared)) => Error::Fault(message + &prepared.program.fault_hint()),
        (error, _) => error,
    }
}

/// Names the buffers and variables that carried values from one run of a plain loop to the next.
fn not_alike_warning(workload: &LoadedWorkload) -> Option<Warning> {
    let buffers = workload.slots().filter(|(_, slot)| !slot.spec.may_change() || slot.spec.is_workspace_with_values());
    let is_changed = workload.is_changed();
    let carried = buffers.chain(workload.variables()).filter(|(_, slot)| is_changed(slot));
    let names = Vec::from_iter(carried.map(|(name, _)| format!("`{name}`")));
    if names.is_empty() {
        return None;
    }
    let message = format!(
        "the runs were not alike: each began with what the one before left in {}; leave out the number of runs to time it on its given input, or mark an output :out",
        list(names)
    );
    Some(Warning::new(WarningKind::NotAlike, message))
}

fn left_out_warnings(left_out: &LeftOut) -> Vec<Warning> {
    let LeftOut { headers, declarations } = left_out;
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
        let timer = BatchTimer::new(&mut self.resources, &mut nothing, false)?;
        let samples = timer.take(&Request::new(Method::Auto, 5, 1))?;
        let cost_us = median(&samples.times_us);
        self.event_cost_us = Some(cost_us);
        Ok(Time::from_micros(cost_us))
    }
}

impl Drop for LocalSampler<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.give_back() {
            log::warn!("cannot put a caller's buffer back as it was: {error}");
        }
    }
}
