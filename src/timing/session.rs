//! The [`Sampler`] of this process.

use super::gate::Gate;
use super::spans::Spans;
use super::subject::{Gating, Held, Subject, Work};
use super::{Pulse, Request, Sampler, Samples, cold};
use crate::device::{Context, Event, Launch, sensors};
use crate::error::{Result, input, require};
use crate::results::{Method, Time, Warning};
use crate::stats::median;
use crate::workload::{Prepared, Program, Slots};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

/// Above this, something else is using the GPU. A desktop alone stays under it.
const BUSY_PERCENT: u32 = 20;
/// A clock that falls below this share of its top was throttled, and did not just step between neighbouring levels.
const THROTTLED: f64 = 0.9;

pub(crate) struct Session<'a> {
    pub(super) subjects: HashMap<usize, Subject<'a>>,
    pub(super) tools: Tools,
    /// Expected outputs that are on the device already.
    pub(super) expected: Vec<super::review::Expected>,
    slots: Slots,
    busy_at_start: Option<u32>,
}

/// What sampling needs, made once and outside every timed span.
pub(super) struct Tools {
    pub ctx: Context,
    pub pulse: Arc<Pulse>,
    pub events: Vec<[Event; 2]>,
    pub gate: Option<Gate>,
    pub flush: Option<Launch>,
    /// The programs loaded so far.
    loads: usize,
}

impl Tools {
    pub fn reserve_events(&mut self, pairs: usize) -> Result<()> {
        while self.events.len() < pairs {
            self.events.push([Event::new(&self.ctx)?, Event::new(&self.ctx)?]);
        }
        Ok(())
    }
}

pub(super) fn unknown(candidate: usize) -> crate::Error {
    input!("there is no candidate {candidate}")
}

impl<'a> Session<'a> {
    pub fn new(ctx: &Context, pulse: Arc<Pulse>) -> Self {
        let tools = Tools { ctx: ctx.clone(), pulse, events: Vec::new(), gate: None, flush: None, loads: 0 };
        Session {
            subjects: HashMap::new(),
            tools,
            expected: Vec::new(),
            slots: Slots::default(),
            busy_at_start: sensors::busy_percent(ctx.info()),
        }
    }

    /// # Safety
    /// The program's kernels run in this process.
    pub unsafe fn load(&mut self, candidate: usize, program: Program, seed: u64) -> Result<()> {
        let prepared = unsafe { Prepared::new(&self.tools.ctx, program, seed, &mut self.slots) }?;
        self.tools.loads += 1;
        self.subjects.insert(candidate, Subject::new(Work::Program(Box::new(prepared))));
        Ok(())
    }

    pub fn load_closure(&mut self, candidate: usize, call: impl FnMut() -> Result<()> + 'a) {
        self.subjects.insert(candidate, Subject::new(Work::Closure(Box::new(call))));
    }

    pub fn unload(&mut self, candidate: usize) {
        self.subjects.remove(&candidate);
    }

    /// Makes the next run a first run again, on fresh buffers. The module's own variables stay as they are.
    pub fn start_afresh(&mut self, candidate: usize) -> Result<()> {
        let subject = self.subjects.get_mut(&candidate).ok_or_else(|| unknown(candidate))?;
        subject.runs = 0;
        subject.in_place.clear();
        self.tools.arrange_cache(subject, false).map(drop)
    }

    /// The first run: on fresh buffers and with no gate, since it may compile or load. It shows what a run changes.
    fn break_in(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let (ctx, subject) =
            (self.tools.ctx.clone(), self.subjects.get_mut(&candidate).ok_or_else(|| unknown(candidate))?);
        let slots = subject.program().map(|prepared| prepared.slots().to_vec()).unwrap_or_default();
        let (marked, watched): (Vec<_>, Vec<_>) =
            slots.into_iter().filter(|slot| !slot.is_adopted()).partition(|slot| slot.starts_as_marker());
        marked.iter().try_for_each(|slot| slot.restore(&ctx))?;
        subject.restore(&ctx)?;
        watched.iter().try_for_each(|slot| slot.remember_checksum(&ctx))?;
        // If the run fails, anything may have changed.
        let soil = |dirty| watched.iter().for_each(|slot| slot.dirty.set(dirty));
        let samples = Spans::new(&mut self.tools, subject, request.cold)?
            .take(&Request::new(Method::Events, 1, 1))
            .inspect_err(|_| soil(true))?;
        for slot in &watched {
            if slot.has_changed(&ctx)? {
                slot.dirty.set(true);
                slot.prepare_to_restore(&ctx)?;
                subject.in_place.push(slot.clone());
            }
        }
        subject.program().map_or(Ok(()), |prepared| prepared.check_guards(&ctx))?;
        Ok(samples)
    }

    fn sample_here(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        require!(request.count > 0 && request.batch > 0, "a request needs at least one sample of one run");
        let is_new = self.subjects.get(&candidate).ok_or_else(|| unknown(candidate))?.runs == 0;
        // The plain loop brings its own warm-up, and nothing else may run or touch its buffers.
        let first = (is_new && !request.warm_up).then(|| self.break_in(candidate, request)).transpose()?;
        let subject = self.subjects.get_mut(&candidate).ok_or_else(|| unknown(candidate))?;
        let mut samples = match first {
            Some(first) if request.count * request.batch == 1 => first,
            first => {
                let mut samples = Spans::new(&mut self.tools, subject, request.cold)?.take(request)?;
                samples.launches += first.as_ref().map_or(0, |first| first.launches);
                samples.device_us += first.map_or(0.0, |first| first.device_us);
                samples
            }
        };
        // Rivals share their buffers, so a stray write must be found before another can be blamed for it.
        let shares_buffers = |prepared: &&Prepared| self.tools.loads > 1 && prepared.copies() == 1;
        subject.program().filter(shares_buffers).map_or(Ok(()), |prepared| prepared.check_guards(&self.tools.ctx))?;
        if let Some(now) = sensors::clock_mhz(self.tools.ctx.info()) {
            let top = subject.top_clock_mhz.max(now);
            if f64::from(now) < THROTTLED * f64::from(top) {
                let message =
                    format!("the GPU's clock fell from {top} to {now} MHz; let it cool, or fix its clock with amd-smi");
                samples.warnings.push(Warning::new("clocks-fell", message));
            }
            subject.top_clock_mhz = top;
        }
        if let Some(percent) = self.busy_at_start.filter(|&percent| percent > BUSY_PERCENT) {
            let message =
                format!("the GPU was {percent}% busy before measuring began; stop its other work, or use another GPU");
            samples.warnings.push(Warning::new("busy-gpu", message));
        }
        Ok(samples)
    }

    /// Each step's median time over `runs` runs of their own, with events around every step.
    pub fn step_times(&mut self, candidate: usize, runs: u64, cold: bool) -> Result<Samples> {
        let (ctx, subject) =
            (self.tools.ctx.clone(), self.subjects.get_mut(&candidate).ok_or_else(|| unknown(candidate))?);
        let steps = subject.program().map_or(0, |prepared| prepared.program.steps.len());
        let marks = (0..steps).map(|_| Ok([Event::new(&ctx)?, Event::new(&ctx)?])).collect::<Result<Vec<_>>>()?;
        let (mut total, mut times) = (Samples::default(), vec![Vec::new(); steps]);
        for _ in 0..runs {
            let run =
                Spans::new(&mut self.tools, subject, cold)?.marking(&marks).take(&Request::new(Method::Auto, 1, 1))?;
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
        let (ctx, subject) =
            (self.tools.ctx.clone(), self.subjects.get_mut(&candidate).ok_or_else(|| unknown(candidate))?);
        let (mut spent, mut least) = (Samples::default(), f64::INFINITY);
        // One quick wait clears it; a slow one may be the host's own doing.
        while spent.launches < 3 && least > IDLE_WAIT_US {
            ctx.synchronize_device()?;
            ctx.as_current(|| subject.run(&ctx, &[], &mut Held::new(None)))?;
            ctx.synchronize()?;
            let waiting = Instant::now();
            ctx.synchronize_device()?;
            least = least.min(Time::from(waiting.elapsed()).as_micros());
            (spent.launches, spent.device_us) = (spent.launches + 1, spent.device_us + subject.device_us);
        }
        Ok((spent, (least > IDLE_WAIT_US).then_some(Time::from_micros(least))))
    }
}

impl Sampler for Session<'_> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.tools.ctx.clone().as_current(|| self.sample_here(candidate, request))
    }

    fn event_cost(&mut self) -> Result<Time> {
        let mut nothing = Subject::new(Work::Closure(Box::new(|| Ok(()))));
        (nothing.runs, nothing.gating) = (1, Gating::Works);
        let samples = Spans::new(&mut self.tools, &mut nothing, false)?.take(&Request::new(Method::Auto, 5, 1))?;
        Ok(Time::from_micros(median(&samples.times_us)))
    }
}

impl Tools {
    /// Sets up for cold or warm runs, and says whether each run needs a flush.
    pub fn arrange_cache(&mut self, subject: &mut Subject, is_cold: bool) -> Result<bool> {
        // A race's many candidates could not all have copies, and rivals must be timed alike.
        let may_rotate = is_cold && self.loads <= 2;
        let flushes = !cold::arrange(&self.ctx, subject, may_rotate)? && is_cold;
        if flushes && self.flush.is_none() {
            self.flush = Some(cold::flush(&self.ctx)?);
        }
        Ok(flushes)
    }
}
