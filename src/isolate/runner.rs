//! One way to drive workloads, wherever they run.

use super::protocol::{SamplerCall, decode};
use super::{Description, Remote};
use crate::analysis::accesses::{Findings, MemoryModel, Purpose};
use crate::code::{Built, Toolchain};
use crate::device::Context;
use crate::error::{Error, Result, input, require};
use crate::results::{Device, DeviceInfo, KernelUsage, Method, Peaks, Time};
use crate::timing::local::{Executable, LocalSampler, Review, StrictRequest};
use crate::timing::{Options, Request, Sampler, Samples};
use crate::verify::{Expectation, SavedFile, TimedRuns, TypicalSizes, Verification};
use crate::workload::{BufferSpec, Makers, Program, Role};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

/// The programs that stay on the device.
const MOST_LOADED: usize = 64;

/// Where a workload runs. It converts from a `&Context` and from a [`Device`].
///
/// With a context, ops and trusted programs run in this process, on its stream, and other programs in a worker process
/// on the same device. With a device, everything runs in a worker, and this process never opens the device.
#[derive(Clone, Debug)]
pub struct Site(Location);

#[derive(Clone, Debug)]
enum Location {
    Here(Context),
    Worker(Device),
}

impl From<&Context> for Site {
    fn from(ctx: &Context) -> Self {
        Site(Location::Here(ctx.clone()))
    }
}

impl From<Device> for Site {
    fn from(device: Device) -> Self {
        Site(Location::Worker(device))
    }
}

enum Endpoint<'a> {
    Local(Box<LocalSampler<'a>>),
    /// `None` after a worker was lost. The next call starts another.
    Remote(Option<Box<Remote>>),
}

pub(crate) struct Runner<'a> {
    endpoint: Endpoint<'a>,
    pub device: Description,
    pub options: Options,
    /// The programs on the device, the longest unused first.
    loaded: IndexMap<usize, LoadedProgram>,
    /// The device's, once they were needed; or why they could not be measured.
    pub peaks: Option<Result<Peaks, String>>,
}

struct LoadedProgram {
    program: Arc<Program>,
    makers: Makers,
    launches: u64,
}

impl<'a> Runner<'a> {
    /// In this process if the site has a context and `trusted` allows, else in a worker.
    pub fn open(site: &Site, trusted: bool, options: &Options) -> Result<Self> {
        options.check()?;
        let (remote, device) = match &site.0 {
            Location::Here(ctx) if trusted => {
                ctx.check_not_forked()?;
                return Ok(Self::local(ctx, options));
            }
            Location::Here(ctx) => {
                Remote::on_device(ctx.info().device(), ctx.info().library.as_deref(), false, options)?
            }
            Location::Worker(device) => Remote::on_device(*device, None, false, options)?,
        };
        Ok(Self::new(Endpoint::Remote(Some(remote.into())), device, options))
    }

    /// In a worker, on the runtime that `info` names.
    pub fn like(info: &DeviceInfo, options: &Options) -> Result<Self> {
        let (remote, device) = Remote::on_device(info.device(), info.library.as_deref(), false, options)?;
        Ok(Self::new(Endpoint::Remote(Some(remote.into())), device, options))
    }

    pub fn local(ctx: &Context, options: &Options) -> Self {
        let sampler = LocalSampler::new(ctx, Default::default()).stopped_by(options.control.clone());
        Self::new(Endpoint::Local(Box::new(sampler)), Description::of(ctx), options)
    }

    fn new(endpoint: Endpoint<'a>, device: Description, options: &Options) -> Self {
        Runner { endpoint, device, options: options.clone(), loaded: IndexMap::new(), peaks: None }
    }

    /// Ends the worker, with all that its candidates left in it. The next call starts another.
    pub fn restart(&mut self) {
        if let Endpoint::Remote(worker) = &mut self.endpoint {
            *worker = None;
            self.loaded.clear();
        }
    }

    /// Keeps the worker from serving any later caller, since a kernel that is wrong may have harmed it.
    pub fn distrust(&mut self) {
        if let Endpoint::Remote(Some(worker)) = &mut self.endpoint {
            worker.is_suspect = true;
        }
    }

    pub fn is_local(&self) -> bool {
        matches!(self.endpoint, Endpoint::Local(_))
    }

    fn call<T: DeserializeOwned>(&mut self, call: SamplerCall) -> Result<T> {
        let worker = match &mut self.endpoint {
            // SAFETY: `load` lets only trusted programs in.
            Endpoint::Local(sampler) => return decode(&unsafe { call.serve(sampler) }?),
            Endpoint::Remote(worker) => worker,
        };
        let remote = match worker {
            Some(remote) => remote,
            None => worker.insert(Self::replace_worker(&self.device.info, &self.options)?.into()),
        };
        let loaded = call.running_candidate().and_then(|candidate| self.loaded.get(&candidate));
        let running = loaded.map(|loaded| &*loaded.program);
        let answer = remote.call_sampler(call, &self.options, running);
        remote.is_suspect |= matches!(answer, Err(Error::Wrong(_) | Error::OutOfMemory(_) | Error::Machine(_)));
        // After a fault, neither the device's context nor the worker's memory can be trusted.
        if !remote.is_alive() || matches!(answer, Err(Error::Fault(_) | Error::Device(_))) {
            *worker = None;
            self.loaded.clear();
        }
        decode(&answer?)
    }

    /// Starts a worker, and has it run a kernel before anything can be blamed on a candidate.
    fn replace_worker(info: &DeviceInfo, options: &Options) -> Result<Remote> {
        let probe = || {
            let (mut remote, _) = Remote::on_device(info.device(), info.library.as_deref(), true, options)?;
            remote.call_sampler(SamplerCall::EventCost, options, None)?;
            Ok(remote)
        };
        // A driver may take a few seconds to reset the GPU after a hang.
        let mut outcome = probe();
        for seconds in [1, 2, 4] {
            if matches!(outcome, Ok(_) | Err(Error::Interrupted)) {
                return outcome;
            }
            std::thread::sleep(std::time::Duration::from_secs(seconds));
            outcome = probe();
        }
        outcome.map_err(|error| {
            Error::Unavailable(format!("{} no longer answers after a failed workload: {error}", info.device()))
        })
    }

    /// Puts a program on the device unless it is there, making room if it must. Tells whether it had to.
    pub fn load(&mut self, executable: &Executable) -> Result<bool> {
        let Executable { candidate, program, .. } = executable;
        if let Some(index) = self.loaded.get_index_of(candidate) {
            self.loaded.move_index(index, self.loaded.len() - 1);
            return Ok(false);
        }
        self.check_may_run(program)?;
        self.keep_at_most(MOST_LOADED - 1)?;
        let call = || SamplerCall::Load { executable: executable.clone() };
        let mut answer = self.call(call());
        if matches!(answer, Err(Error::OutOfMemory(_))) && executable.is_racing {
            let has_made_room = self.keep_at_most(0)?;
            if has_made_room {
                answer = self.call(call());
            }
        }
        let makers = answer?;
        self.loaded.insert(*candidate, LoadedProgram { program: program.clone(), makers, launches: 0 });
        Ok(true)
    }

    fn check_may_run(&self, program: &Program) -> Result<()> {
        if self.is_local() {
            require!(
                program.is_trusted(),
                "`{}` has kernels that are not trusted to run in this process",
                program.name
            );
        } else {
            require!(
                !program.has_adopted_buffers(),
                "a program on the caller's device memory must be trusted, and run on a context"
            );
        }
        Ok(())
    }

    /// Those of a program that is on the device.
    pub fn makers(&self, candidate: usize) -> Makers {
        self.loaded.get(&candidate).map(|loaded| loaded.makers.clone()).unwrap_or_default()
    }

    /// The launches that a program has been sampled for since it was loaded.
    pub fn launches(&self, candidate: usize) -> u64 {
        self.loaded.get(&candidate).map_or(0, |loaded| loaded.launches)
    }

    pub fn load_closure(&mut self, candidate: usize, call: impl FnMut() -> Result<()> + 'a) -> Result<()> {
        let Endpoint::Local(sampler) = &mut self.endpoint else {
            return Err(input!("a closure runs only in this process"));
        };
        sampler.load_closure(candidate, call);
        Ok(())
    }

    pub fn unload(&mut self, candidate: usize) -> Result<()> {
        if self.loaded.shift_remove(&candidate).is_some() {
            self.call(SamplerCall::Unload { candidate })
        } else {
            Ok(())
        }
    }

    /// Unloads the longest unused programs until `kept` are left. Returns whether there were any to unload.
    pub fn keep_at_most(&mut self, kept: usize) -> Result<bool> {
        let unwanted: Vec<_> = self.loaded.keys().rev().skip(kept).copied().collect();
        for &candidate in &unwanted {
            self.unload(candidate)?;
        }
        Ok(!unwanted.is_empty())
    }

    /// One run on fresh buffers, as a first run is. The module's own variables stay as they are.
    pub fn run_afresh(&mut self, executable: &Executable) -> Result<Samples> {
        let is_newly_loaded = self.load(executable)?;
        if !is_newly_loaded {
            self.call::<()>(SamplerCall::StartAfresh { candidate: executable.candidate })?;
        }
        self.sample(executable.candidate, &Request::new(Method::Events, 1, 1))
    }

    pub fn step_times(&mut self, candidate: usize, request: Request) -> Result<Samples> {
        self.call(SamplerCall::StepTimes { candidate, request })
    }

    pub fn measure_peaks(&mut self) -> Result<Peaks> {
        self.call(SamplerCall::Peaks)
    }

    pub fn usage(&mut self, candidate: usize) -> Result<Vec<KernelUsage>> {
        self.call(SamplerCall::Usage { candidate })
    }

    /// In its worker if it has one, so that a compiler that crashes or hangs takes only that with it.
    pub fn compile(&mut self, program: &Program, toolchain: &Toolchain) -> Result<Vec<Built>> {
        let Endpoint::Remote(Some(remote)) = &mut self.endpoint else { return program.compile(toolchain) };
        let built = remote.compile(program, toolchain, &self.options);
        if !remote.is_alive() {
            self.restart();
        }
        built
    }

    pub fn observe(&mut self, candidate: usize, model: MemoryModel, purpose: Purpose) -> Result<Findings> {
        self.call(SamplerCall::Observe { candidate, model, purpose })
    }

    /// `verified` are buffers that are known to be right, whatever they hold.
    pub fn review(&mut self, candidate: usize, depth: Review, verified: &[String]) -> Result<Samples> {
        self.call(SamplerCall::Review { candidate, depth, verified: verified.into() })
    }

    pub fn dump(&mut self, candidate: usize, folder: &Path) -> Result<()> {
        self.call(SamplerCall::Dump { candidate, folder: folder.into() })
    }

    /// The buffers that its first run changed, other than outputs that start as a marker.
    pub fn changed(&mut self, candidate: usize) -> Result<Vec<String>> {
        self.call(SamplerCall::Changed { candidate })
    }

    /// Of each buffer, in the program's order.
    pub fn roles(&mut self, executable: &Executable) -> Result<Vec<Role>> {
        let changed = HashSet::<String>::from_iter(self.changed(executable.candidate)?);
        Ok(executable.program.buffers.iter().map(|(name, spec)| spec.role(changed.contains(name))).collect())
    }

    /// An input that has changed, and that its first run left as it was.
    pub fn later_change(&mut self, candidate: usize) -> Result<Option<String>> {
        self.call(SamplerCall::LaterChange { candidate })
    }

    pub fn save_results(&mut self, candidate: usize) -> Result<SavedFile> {
        SavedFile::create(|saved| self.call(SamplerCall::SaveResults { candidate, saved }))
    }

    pub fn save_buffers(&mut self, buffers: &[(String, BufferSpec)]) -> Result<SavedFile> {
        SavedFile::create(|saved| self.call(SamplerCall::SaveBuffers { buffers: buffers.into(), saved }))
    }

    pub fn verify(&mut self, candidate: usize, expectation: Expectation) -> Result<Verification> {
        self.call(SamplerCall::Verify { candidate, expectation })
    }

    pub fn run_with(&mut self, candidate: usize, buffer: &str, value: u8) -> Result<Samples> {
        self.call(SamplerCall::RunWith { candidate, buffer: buffer.into(), value })
    }

    pub fn run_with_other(&mut self, candidate: usize, buffer: &str, seed: u64) -> Result<Samples> {
        self.call(SamplerCall::RunWithOther { candidate, buffer: buffer.into(), seed })
    }

    pub fn largest_input(&mut self, candidate: usize) -> Result<f64> {
        self.call(SamplerCall::LargestInput { candidate })
    }

    /// Fails if its results depend on what lies beyond a buffer or, with `checked`, on the order of its threads.
    pub fn probe(&mut self, candidate: usize, checked: Option<Expectation>) -> Result<Samples> {
        self.call(SamplerCall::Probe { candidate, checked })
    }

    pub fn run_on_seed(
        &mut self,
        candidate: usize,
        seed: u64,
        typical: TypicalSizes,
    ) -> Result<(Samples, TypicalSizes)> {
        self.call(SamplerCall::RunOnSeed { candidate, seed, typical })
    }

    /// Also gives what checking the runs showed, if any was checked.
    pub fn sample_strictly(&mut self, candidate: usize, strict: StrictRequest) -> Result<(Samples, Option<TimedRuns>)> {
        // Such code is checked because it may do anything.
        self.distrust();
        let (samples, runs) = self.call(SamplerCall::SampleStrictly { candidate, strict: strict.into() })?;
        self.count_launches(candidate, &samples);
        Ok((samples, runs))
    }

    fn count_launches(&mut self, candidate: usize, samples: &Samples) {
        if let Some(loaded) = self.loaded.get_mut(&candidate) {
            loaded.launches += samples.launches;
        }
    }

    pub fn count_kept(&mut self, candidate: usize) -> Result<(Samples, Vec<(String, u64)>)> {
        self.call(SamplerCall::CountKept { candidate })
    }

    pub fn leave_outputs(&mut self, candidate: usize) -> Result<()> {
        self.call(SamplerCall::LeaveOutputs { candidate })
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        if let Endpoint::Remote(worker) = &mut self.endpoint
            && let Some(worker) = worker.take()
        {
            worker.release(&self.options);
        }
    }
}

impl Sampler for Runner<'_> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let samples = self.call(SamplerCall::Sample { candidate, request: *request })?;
        self.count_launches(candidate, &samples);
        Ok(samples)
    }

    fn event_cost(&mut self) -> Result<Time> {
        self.call(SamplerCall::EventCost).map(Time::from_micros)
    }
}
