//! One way to drive workloads, wherever they run.

use super::protocol::{Call, SamplerCall, decode};
use super::{Description, Remote};
use crate::device::Context;
use crate::error::{Error, Result, input, require};
use crate::results::{Check, Device, DeviceInfo, KernelUsage, Method, Peaks, Time};
use crate::timing::local::{Executable, InputRange, LocalSampler, Review, StrictCheck, StrictRequest, next_seed};
use crate::timing::{Options, Request, Sampler, Samples};
use crate::verify::{Expectation, SavedFile, TypicalSizes, Verification};
use crate::workload::{BufferSpec, Program, Role};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

/// The programs that stay on the device.
const MOST_LOADED: usize = 64;

/// Where a workload runs. It converts from a `&Context` and from a [`Device`].
///
/// With a context, ops and trusted programs run in this process, on its stream, and other programs in a worker process
/// on the same device. With a device, everything runs in a worker, and this process never opens the device.
#[derive(Clone, Debug)]
pub struct Site(Place);

#[derive(Clone, Debug)]
enum Place {
    Here(Context),
    Worker(Device),
}

impl From<&Context> for Site {
    fn from(ctx: &Context) -> Self {
        Site(Place::Here(ctx.clone()))
    }
}

impl From<Device> for Site {
    fn from(device: Device) -> Self {
        Site(Place::Worker(device))
    }
}

enum Endpoint<'a> {
    Local(Box<LocalSampler<'a>>),
    /// `None` after a worker was lost. The next call starts another.
    Remote(Option<Remote>),
}

pub(crate) struct Runner<'a> {
    endpoint: Endpoint<'a>,
    pub device: Description,
    pub options: Options,
    /// See [`LocalSampler::load`].
    pub is_racing: bool,
    /// The programs on the device, the longest unused first.
    loaded: IndexMap<usize, Loaded>,
    /// With this, every sample but a program's first run is a strict one.
    pub strictness: Option<Strictness>,
    /// What each candidate's strict samples showed.
    pub strict_checks: HashMap<usize, Check>,
    /// The last seed of a strict request, which the next follows from.
    drawn: Option<u64>,
    /// The device's, once they were needed; or why they could not be measured.
    pub peaks: Option<Result<Peaks, String>>,
}

#[derive(Clone)]
pub(crate) struct Strictness {
    pub check: StrictCheck,
    pub reference: Option<Executable>,
}

struct Loaded {
    program: Arc<Program>,
    compiler: Option<String>,
    launches: u64,
}

fn start(device: Device, library: Option<&Path>, options: &Options) -> Result<(Remote, Description)> {
    let mut remote = Remote::start(options)?;
    let description =
        decode(&remote.call(&Call::Open { device, library: library.map(Path::to_owned) }, options, None)?)?;
    Ok((remote, description))
}

impl<'a> Runner<'a> {
    /// In this process if the site has a context and `trusted` allows, else in a worker.
    pub fn open(site: &Site, trusted: bool, options: &Options) -> Result<Self> {
        options.check()?;
        let (remote, device) = match &site.0 {
            Place::Here(ctx) if trusted => return ctx.check_not_forked().map(|()| Self::local(ctx, options)),
            Place::Here(ctx) => start(ctx.info().device(), ctx.info().library.as_deref(), options)?,
            Place::Worker(device) => start(*device, None, options)?,
        };
        Ok(Self::new(Endpoint::Remote(Some(remote)), device, options))
    }

    /// In a worker, on the runtime that `info` names.
    pub fn like(info: &DeviceInfo, options: &Options) -> Result<Self> {
        let (remote, device) = start(info.device(), info.library.as_deref(), options)?;
        Ok(Self::new(Endpoint::Remote(Some(remote)), device, options))
    }

    pub fn local(ctx: &Context, options: &Options) -> Self {
        Self::new(
            Endpoint::Local(Box::new(LocalSampler::new(ctx, Default::default()).stopped_by(options.control.clone()))),
            Description::of(ctx),
            options,
        )
    }

    fn new(endpoint: Endpoint<'a>, device: Description, options: &Options) -> Self {
        let (is_racing, loaded, strictness, strict_checks, drawn, peaks) = Default::default();
        Runner {
            endpoint,
            device,
            options: options.clone(),
            is_racing,
            loaded,
            strictness,
            strict_checks,
            drawn,
            peaks,
        }
    }

    /// Ends the worker, with all that its candidates left in it. The next call starts another.
    pub fn restart(&mut self) {
        if let Endpoint::Remote(worker) = &mut self.endpoint {
            *worker = None;
            self.loaded.clear();
        }
    }

    pub fn is_local(&self) -> bool {
        matches!(self.endpoint, Endpoint::Local(_))
    }

    fn call<T: DeserializeOwned>(&mut self, call: SamplerCall) -> Result<T> {
        let slot = match &mut self.endpoint {
            // SAFETY: `load` lets only trusted programs in.
            Endpoint::Local(sampler) => return decode(&unsafe { call.serve(sampler) }?),
            Endpoint::Remote(slot) => slot,
        };
        let remote = match slot {
            Some(remote) => remote,
            None => slot.insert(Self::replace_worker(&self.device.info, &self.options)?),
        };
        let running = call.runs().and_then(|candidate| self.loaded.get(&candidate)).map(|loaded| &*loaded.program);
        let answer = remote.call(&Call::Sampler(call), &self.options, running);
        // After a fault, neither the device's context nor the worker's memory can be trusted.
        if !remote.is_alive() || matches!(answer, Err(Error::Fault(_) | Error::Device(_))) {
            *slot = None;
            self.loaded.clear();
        }
        decode(&answer?)
    }

    /// Starts a worker, and has it run a kernel before anything can be blamed on a candidate.
    fn replace_worker(info: &DeviceInfo, options: &Options) -> Result<Remote> {
        let probe = || {
            let (mut remote, ..) = start(info.device(), info.library.as_deref(), options)?;
            remote.call(&Call::Sampler(SamplerCall::EventCost), options, None).map(|_| remote)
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
        if let Some(place) = self.loaded.get_index_of(candidate) {
            self.loaded.move_index(place, self.loaded.len() - 1);
            return Ok(false);
        }
        match self.is_local() {
            true => require!(
                program.is_trusted(),
                "`{}` has kernels that are not trusted to run in this process",
                program.name
            ),
            false => require!(
                !program.has_adopted_buffers(),
                "a program on the caller's device memory must be trusted, and run on a context"
            ),
        }
        self.keep_at_most(MOST_LOADED - 1)?;
        let (seed, is_racing) = (self.options.seed, self.is_racing);
        let call = || SamplerCall::Load { executable: executable.clone(), seed, is_racing };
        let compiler = match self.call(call()) {
            Err(Error::OutOfMemory(_)) if is_racing && self.keep_at_most(0)? => self.call(call()),
            loaded => loaded,
        }?;
        self.loaded.insert(*candidate, Loaded { program: program.clone(), compiler, launches: 0 });
        Ok(true)
    }

    /// What compiled a program that is on the device.
    pub fn compiler(&self, candidate: usize) -> Option<String> {
        self.loaded.get(&candidate)?.compiler.clone()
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
        unwanted.iter().try_for_each(|&candidate| self.unload(candidate))?;
        Ok(!unwanted.is_empty())
    }

    /// One run on fresh buffers, as a first run is. The module's own variables stay as they are.
    pub fn run_afresh(&mut self, executable: &Executable) -> Result<Samples> {
        if !self.load(executable)? {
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

    /// `verified` are buffers that are known to be right, whatever they hold.
    pub fn review(&mut self, candidate: usize, depth: Review, verified: &[String]) -> Result<Samples> {
        self.call(SamplerCall::Review { candidate, depth, verified: verified.into() })
    }

    pub fn dump(&mut self, candidate: usize, folder: &Path) -> Result<()> {
        self.call(SamplerCall::Dump { candidate, folder: folder.into() })
    }

    pub fn roles(&mut self, candidate: usize) -> Result<Vec<Role>> {
        self.call(SamplerCall::Roles { candidate })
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

    pub fn run_on_seed(
        &mut self,
        candidate: usize,
        seed: u64,
        typical: TypicalSizes,
    ) -> Result<(Samples, TypicalSizes)> {
        self.call(SamplerCall::RunOnSeed { candidate, seed, typical })
    }

    /// Takes samples, with float inputs in `range` if that is given. A strict run that is wrong is [`Error::Wrong`].
    pub fn sample_in(&mut self, candidate: usize, request: &Request, range: Option<InputRange>) -> Result<Samples> {
        let samples = match self.strictness.clone() {
            None => self.call(SamplerCall::Sample { candidate, request: *request })?,
            Some(Strictness { check, reference }) => {
                let mut seed = self.options.seed;
                if let Some(reference) = &reference {
                    self.load(reference)?;
                    // The worker goes on from it by hashing, so the next request takes another path.
                    seed = *self.drawn.insert(next_seed(!self.drawn.unwrap_or(seed)));
                }
                let strict = Box::new(StrictRequest { request: *request, check, seed, range: range.clone() });
                let (samples, found): (Samples, Option<Verification>) =
                    self.call(SamplerCall::SampleStrictly { candidate, strict })?;
                if let Some(Verification { check, flaw, .. }) =
                    found.filter(|found| range.is_none() || found.flaw.is_some())
                {
                    let mut known = self.strict_checks.remove(&candidate);
                    check.add_to(&mut known);
                    self.strict_checks.extend(known.map(|known| (candidate, known)));
                    flaw.map_or(Ok(()), |flaw| Err(Error::Wrong(flaw)))?;
                }
                samples
            }
        };
        if let Some(loaded) = self.loaded.get_mut(&candidate) {
            loaded.launches += samples.launches;
        }
        Ok(samples)
    }

    pub fn count_kept(&mut self, candidate: usize) -> Result<(Samples, Vec<(String, u64)>)> {
        self.call(SamplerCall::CountKept { candidate })
    }

    pub fn leave_outputs(&mut self, candidate: usize) -> Result<()> {
        self.call(SamplerCall::LeaveOutputs { candidate })
    }
}

impl Sampler for Runner<'_> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.sample_in(candidate, request, None)
    }

    fn event_cost(&mut self) -> Result<Time> {
        self.call(SamplerCall::EventCost).map(Time::from_micros)
    }
}
