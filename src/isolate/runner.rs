//! One way to drive workloads, wherever they run.

use super::Remote;
use super::protocol::{Call, SamplerCall, decode};
use crate::code::Toolchain;
use crate::device::Context;
use crate::error::{Error, Result, input, require};
use crate::results::{Device, DeviceInfo, Time};
use crate::timing::local::{Expectation, LocalSampler, Review};
use crate::timing::{Options, Request, Sampler, Samples};
use crate::workload::Program;
use serde::de::DeserializeOwned;
use std::collections::VecDeque;
use std::path::Path;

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
    pub info: DeviceInfo,
    pub toolchain: Toolchain,
    pub options: Options,
    /// The programs on the device, the longest unused first.
    loaded: VecDeque<usize>,
}

fn start(device: Device, library: Option<&Path>, options: &Options) -> Result<(Remote, DeviceInfo, Toolchain)> {
    let mut remote = Remote::start(options)?;
    let (info, toolchain) =
        decode(&remote.call(&Call::Open { device, library: library.map(Path::to_owned) }, options)?)?;
    Ok((remote, info, toolchain))
}

impl<'a> Runner<'a> {
    /// In this process if the site has a context and `trusted` allows, else in a worker.
    pub fn open(site: &Site, trusted: bool, options: &Options) -> Result<Self> {
        options.check()?;
        let (remote, info, toolchain) = match &site.0 {
            Place::Here(ctx) if trusted => return Ok(Self::local(ctx, options)),
            Place::Here(ctx) => start(ctx.info().device(), ctx.info().library.as_deref(), options)?,
            Place::Worker(device) => start(*device, None, options)?,
        };
        Ok(Runner {
            endpoint: Endpoint::Remote(Some(remote)),
            info,
            toolchain,
            options: options.clone(),
            loaded: VecDeque::new(),
        })
    }

    pub fn local(ctx: &Context, options: &Options) -> Self {
        let endpoint = Endpoint::Local(Box::new(LocalSampler::new(ctx, Default::default())));
        Runner {
            endpoint,
            info: ctx.info().clone(),
            toolchain: ctx.toolchain(),
            options: options.clone(),
            loaded: VecDeque::new(),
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
            None => slot.insert(Self::replace_worker(&self.info, &self.options)?),
        };
        let answer = remote.call(&Call::Sampler(call), &self.options);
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
            remote.call(&Call::Sampler(SamplerCall::EventCost), options).map(|_| remote)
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

    pub fn load(&mut self, candidate: usize, program: &Program) -> Result<()> {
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
        self.call::<()>(SamplerCall::Load { candidate, program: Box::new(program.clone()), seed: self.options.seed })?;
        self.loaded.push_back(candidate);
        Ok(())
    }

    pub fn load_closure(&mut self, candidate: usize, call: impl FnMut() -> Result<()> + 'a) -> Result<()> {
        let Endpoint::Local(sampler) = &mut self.endpoint else {
            return Err(input!("a closure runs only in this process"));
        };
        sampler.load_closure(candidate, call);
        Ok(())
    }

    /// Whether the program is on the device. It then counts as just used.
    pub fn touch(&mut self, candidate: usize) -> bool {
        let place = self.loaded.iter().position(|&known| known == candidate);
        place.and_then(|place| self.loaded.remove(place)).inspect(|_| self.loaded.push_back(candidate)).is_some()
    }

    /// Unloads the longest unused programs until `kept` are left. Returns whether there were any to unload.
    pub fn keep_at_most(&mut self, kept: usize) -> Result<bool> {
        let had_more = self.loaded.len() > kept;
        while let Some(candidate) = self.loaded.front().copied().filter(|_| self.loaded.len() > kept) {
            self.loaded.pop_front();
            self.call::<()>(SamplerCall::Unload { candidate })?;
        }
        Ok(had_more)
    }

    pub fn start_afresh(&mut self, candidate: usize) -> Result<()> {
        self.call(SamplerCall::StartAfresh { candidate })
    }

    pub fn step_times(&mut self, candidate: usize, runs: u64, cold: bool) -> Result<Samples> {
        self.call(SamplerCall::StepTimes { candidate, runs, cold })
    }

    pub fn review(&mut self, candidate: usize, depth: Review) -> Result<Samples> {
        self.call(SamplerCall::Review { candidate, depth })
    }

    pub fn dump(&mut self, candidate: usize, folder: &Path, only_results: bool) -> Result<Vec<String>> {
        self.call(SamplerCall::Dump { candidate, folder: folder.into(), only_results })
    }

    pub fn result_names(&mut self, candidate: usize) -> Result<Vec<String>> {
        self.call(SamplerCall::ResultNames { candidate })
    }

    pub fn check(&mut self, candidate: usize, expectation: &Expectation) -> Result<Option<String>> {
        self.call(SamplerCall::Check { candidate, expectation: expectation.clone() })
    }
}

impl Sampler for Runner<'_> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.call(SamplerCall::Sample { candidate, request: *request })
    }

    fn event_cost(&mut self) -> Result<Time> {
        self.call(SamplerCall::EventCost).map(Time::from_micros)
    }
}
