//! The parts of a program: the time of each step, and what each kernel uses.

use super::batch_timer::BatchTimer;
use super::sampler::LocalSampler;
use crate::analysis::accesses::{Findings, MemoryModel, Purpose, observe};
use crate::device::Event;
use crate::error::Result;
use crate::results::{Clock, KernelUsage, Method};
use crate::stats::median;
use crate::timing::{Request, Sampler, Samples};
use indexmap::IndexMap;

impl LocalSampler<'_> {
    /// Each step's median time over the request's count of runs. Empty if the dispatch clock cannot tell them apart.
    pub fn step_times(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        if request.clock != Clock::Dispatch {
            return self.step_times_by_events(candidate, request);
        }
        let mut samples = self.sample(candidate, request)?;
        samples.times_us = samples.breakdown.take().map(|breakdown| breakdown.steps_us).unwrap_or_default();
        Ok(samples)
    }

    fn step_times_by_events(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let ctx = self.resources.ctx.clone();
        let workload = self.workloads.get_mut(candidate)?;
        let steps = workload.program().map_or(0, |prepared| prepared.program.steps.len());
        let mut marks = Vec::new();
        for _ in 0..steps {
            marks.push([Event::new(&ctx)?, Event::new(&ctx)?]);
        }
        let mut total = Samples::default();
        let mut times_by_step = vec![Vec::new(); steps];
        for _ in 0..request.count {
            let timer = BatchTimer::new(&mut self.resources, workload, request.cold)?.marking(&marks);
            let run = timer.take(&Request::new(Method::Auto, 1, 1))?;
            total.add_cost_of(&run);
            for ([start, stop], times_us) in marks.iter().zip(&mut times_by_step) {
                times_us.push(stop.since(start)?.as_micros());
            }
        }
        total.times_us = times_by_step.iter().map(|times_us| median(times_us)).collect();
        Ok(total)
    }

    /// Launches that are alike are counted together.
    pub fn usage(&self, candidate: usize) -> Result<Vec<KernelUsage>> {
        let Some(prepared) = self.workloads.get(candidate)?.program() else { return Ok(Vec::new()) };
        let mut by_shape = IndexMap::<_, KernelUsage>::new();
        for launch in prepared.launches() {
            let usage = launch.usage();
            let shape = (usage.name.clone(), usage.blocks, usage.block, usage.lds_bytes, usage.vgprs);
            by_shape.entry(shape).and_modify(|earlier| earlier.launches += 1).or_insert(usage);
        }
        Ok(by_shape.into_values().collect())
    }

    /// # Safety
    /// The program's kernels are compiled again, and run in this process.
    pub unsafe fn observe(&self, candidate: usize, model: &MemoryModel, purpose: Purpose) -> Result<Findings> {
        unsafe { observe(&self.resources.ctx, self.workloads.program(candidate)?, model, purpose) }
    }
}
