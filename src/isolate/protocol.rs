//! What a parent and its worker say to each other.

use super::arrays::{ArrayId, Parcel};
use crate::analysis::accesses::{MemoryModel, Purpose};
use crate::code::{Code, Toolchain};
use crate::device::{Capabilities, Context};
use crate::error::{Error, Result};
use crate::results::{Device, DeviceInfo};
use crate::timing::local::{Activity, Executable, LocalSampler, Review, StrictRequest};
use crate::timing::{Request, Sampler};
use crate::verify::{Expectation, SavedBuffers, TypicalSizes};
use crate::workload::BufferSpec;
use rustix::event::{PollFd, PollFlags, poll};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The worker's first frame. Both sides must be the same version.
pub(super) const GREETING: &str = concat!("hiptime ", env!("CARGO_PKG_VERSION"));
/// How often a busy worker says how it is doing. Rare enough not to show in a figure on the cpu back end.
pub(super) const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(100);
/// The folder of the worker's temporary files. The worker makes it, and removes it if its parent dies. The parent
/// removes it before it kills the worker. So whenever the folder exists, a living process is bound to remove it.
pub(super) const SCRATCH_VARIABLE: &str = "HIPTIME_WORKER_SCRATCH";

/// So much of a frame is handled in one piece.
const FIRST_BYTES: usize = 64 << 10;

/// What a parent knows of a device that it may never have opened itself.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Description {
    pub info: DeviceInfo,
    pub toolchain: Toolchain,
    pub capabilities: Capabilities,
}

impl Description {
    pub(super) fn of(ctx: &Context) -> Self {
        Description { info: ctx.info().clone(), toolchain: ctx.toolchain(), capabilities: ctx.capabilities() }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum Call {
    /// Answers with the device's [`Description`].
    Open {
        device: Device,
        library: Option<PathBuf>,
    },
    /// Drops all that came of the calls since `Open`. The device stays open.
    Close,
    Compile {
        /// Each with its entries.
        modules: Vec<(Code, Vec<Option<String>>)>,
        toolchain: Toolchain,
    },
    /// The array's bytes follow, as a frame of their own.
    TakeArray(ArrayId),
    Load(Parcel),
    Sampler(SamplerCall),
}

#[derive(Serialize, Deserialize)]
pub(super) enum SamplerCall {
    Load { executable: Executable },
    Unload { candidate: usize },
    Sample { candidate: usize, request: Request },
    SampleStrictly { candidate: usize, strict: Box<StrictRequest> },
    StartAfresh { candidate: usize },
    EventCost,
    Peaks,
    Usage { candidate: usize },
    Observe { candidate: usize, model: MemoryModel, purpose: Purpose },
    StepTimes { candidate: usize, request: Request },
    Review { candidate: usize, depth: Review, verified: Vec<String> },
    Dump { candidate: usize, folder: PathBuf },
    Changed { candidate: usize },
    LaterChange { candidate: usize },
    SaveResults { candidate: usize, saved: SavedBuffers },
    SaveBuffers { buffers: Vec<(String, BufferSpec)>, saved: SavedBuffers },
    Verify { candidate: usize, expectation: Expectation },
    RunWith { candidate: usize, buffer: String, value: u8 },
    RunOnSeed { candidate: usize, seed: u64, typical: TypicalSizes },
    RunWithOther { candidate: usize, buffer: String, seed: u64 },
    LargestInput { candidate: usize },
    Probe { candidate: usize, checked: Option<Expectation> },
    CountKept { candidate: usize },
    LeaveOutputs { candidate: usize },
}

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    Activity(Activity),
    Answer(Result<ByteBuf>),
}

pub(super) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(value).map_err(|error| Error::Input(format!("cannot send this to a worker: {error}")))
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(|error| Error::Fault(format!("the worker's answer is corrupt ({error})")))
}

impl SamplerCall {
    /// The candidate whose kernels it may run.
    pub fn running_candidate(&self) -> Option<usize> {
        match *self {
            Self::Sample { candidate, .. }
            | Self::SampleStrictly { candidate, .. }
            | Self::RunOnSeed { candidate, .. }
            | Self::StepTimes { candidate, .. }
            | Self::Review { candidate, .. }
            | Self::RunWith { candidate, .. }
            | Self::RunWithOther { candidate, .. }
            | Self::Probe { candidate, .. }
            | Self::CountKept { candidate } => Some(candidate),
            _ => None,
        }
    }

    /// Gives the encoded answer.
    ///
    /// # Safety
    /// A program that is loaded runs in this process.
    pub unsafe fn serve(self, sampler: &mut LocalSampler) -> Result<Vec<u8>> {
        match self {
            Self::Load { executable } => encode(&unsafe { sampler.load(executable) }?),
            Self::Unload { candidate } => {
                sampler.unload(candidate);
                encode(&())
            }
            Self::Sample { candidate, request } => encode(&sampler.sample(candidate, &request)?),
            Self::SampleStrictly { candidate, strict } => encode(&sampler.sample_strictly(candidate, &strict)?),
            Self::RunOnSeed { candidate, seed, typical } => encode(&sampler.run_on_seed(candidate, seed, typical)?),
            Self::RunWithOther { candidate, buffer, seed } => {
                encode(&sampler.run_with_other(candidate, &buffer, seed)?)
            }
            Self::LargestInput { candidate } => encode(&sampler.largest_input(candidate)?),
            Self::Probe { candidate, checked } => encode(&sampler.probe(candidate, checked.as_ref())?),
            Self::StartAfresh { candidate } => encode(&sampler.start_afresh(candidate)?),
            Self::EventCost => encode(&sampler.event_cost()?.as_micros()),
            Self::Peaks => encode(&sampler.peaks()?),
            Self::Usage { candidate } => encode(&sampler.usage(candidate)?),
            Self::Observe { candidate, model, purpose } => {
                encode(&unsafe { sampler.observe(candidate, &model, purpose) }?)
            }
            Self::StepTimes { candidate, request } => encode(&sampler.step_times(candidate, &request)?),
            Self::Review { candidate, depth, verified } => encode(&sampler.review(candidate, depth, &verified)?),
            Self::Dump { candidate, folder } => encode(&sampler.dump(candidate, &folder)?),
            Self::Changed { candidate } => encode(&sampler.changed(candidate)?),
            Self::LaterChange { candidate } => encode(&sampler.later_change(candidate)?),
            Self::SaveResults { candidate, saved } => encode(&sampler.save_results(candidate, saved)?),
            Self::SaveBuffers { buffers, saved } => encode(&sampler.save_buffers(&buffers, saved)?),
            Self::Verify { candidate, expectation } => encode(&sampler.verify(candidate, &expectation)?),
            Self::RunWith { candidate, buffer, value } => encode(&sampler.run_with(candidate, &buffer, value)?),
            Self::CountKept { candidate } => encode(&sampler.count_kept(candidate)?),
            Self::LeaveOutputs { candidate } => encode(&sampler.leave_outputs(candidate)?),
        }
    }
}

pub(super) fn write_frame(mut channel: impl Write, payload: &[u8]) -> io::Result<()> {
    let header = (payload.len() as u64).to_le_bytes();
    // One write wakes the reader once, and only the start of a large payload is copied for it.
    let (start, rest) = payload.split_at(payload.len().min(FIRST_BYTES));
    channel.write_all(&[&header, start].concat())?;
    channel.write_all(rest)
}

/// Memory grows with what arrives, and not with what the length claims.
pub(super) fn read_frame(mut channel: impl Read) -> io::Result<Vec<u8>> {
    let mut header = [0; 8];
    channel.read_exact(&mut header)?;
    let length = u64::from_le_bytes(header);
    let mut payload = Vec::with_capacity(FIRST_BYTES.min(length as usize));
    let received = channel.take(length).read_to_end(&mut payload)?;
    if received as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(payload)
}

/// Waits for `events` on a descriptor, or for it to close. False after `timeout` or a signal.
pub(super) fn wait_for(channel: &impl AsFd, events: PollFlags, timeout: Duration) -> bool {
    let timeout = timeout.try_into().ok();
    poll(&mut [PollFd::new(channel, events)], timeout.as_ref()).is_ok_and(|ready| ready > 0)
}

/// Removes a worker's folder while its compilers may still be writing there. Nothing makes it again once it is gone.
pub(super) fn remove_scratch(folder: &Path) {
    for _ in 0..100 {
        if std::fs::remove_dir_all(folder).is_ok() || !folder.exists() {
            return;
        }
    }
}
