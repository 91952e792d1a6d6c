//! What a parent and its worker say to each other.

use crate::code::Toolchain;
use crate::error::{Error, Result};
use crate::results::Device;
use crate::timing::local::{Activity, Expectation, LocalSampler, Review};
use crate::timing::{Request, Sampler};
use crate::workload::Program;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

/// The worker's first frame. Both sides must be the same version.
pub(super) const GREETING: &str = concat!("hiptime ", env!("CARGO_PKG_VERSION"));
/// How often a busy worker says how it is doing. Rare enough not to show in a figure on the cpu back end.
pub(super) const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(100);
/// The folder of the worker's temporary files, which it removes if its parent dies.
pub(super) const SCRATCH_VARIABLE: &str = "HIPTIME_WORKER_SCRATCH";

#[derive(Serialize, Deserialize)]
pub(super) enum Call {
    /// Answers with the device's description and its toolchain.
    Open {
        device: Device,
        library: Option<PathBuf>,
    },
    Compile {
        program: Box<Program>,
        toolchain: Toolchain,
    },
    Sampler(SamplerCall),
}

#[derive(Serialize, Deserialize)]
pub(super) enum SamplerCall {
    Load { candidate: usize, program: Box<Program>, seed: u64 },
    Unload { candidate: usize },
    Sample { candidate: usize, request: Request },
    StartAfresh { candidate: usize },
    EventCost,
    StepTimes { candidate: usize, runs: u64, cold: bool },
    Review { candidate: usize, depth: Review },
    Dump { candidate: usize, folder: PathBuf, only_results: bool },
    ResultNames { candidate: usize },
    Check { candidate: usize, expectation: Expectation },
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
    /// Gives the encoded answer.
    ///
    /// # Safety
    /// A program that is loaded runs in this process.
    pub unsafe fn serve(self, sampler: &mut LocalSampler) -> Result<Vec<u8>> {
        match self {
            Self::Load { candidate, program, seed } => encode(&unsafe { sampler.load(candidate, *program, seed) }?),
            Self::Unload { candidate } => {
                sampler.unload(candidate);
                encode(&())
            }
            Self::Sample { candidate, request } => encode(&sampler.sample(candidate, &request)?),
            Self::StartAfresh { candidate } => encode(&sampler.start_afresh(candidate)?),
            Self::EventCost => encode(&sampler.event_cost()?.as_micros()),
            Self::StepTimes { candidate, runs, cold } => encode(&sampler.step_times(candidate, runs, cold)?),
            Self::Review { candidate, depth } => encode(&sampler.review(candidate, depth)?),
            Self::Dump { candidate, folder, only_results } => {
                encode(&sampler.dump(candidate, &folder, only_results)?)
            }
            Self::ResultNames { candidate } => encode(&sampler.result_names(candidate)?),
            Self::Check { candidate, expectation } => encode(&sampler.check(candidate, &expectation)?),
        }
    }
}

pub(super) fn write_frame(mut channel: impl Write, payload: &[u8]) -> io::Result<()> {
    channel.write_all(&[&(payload.len() as u64).to_le_bytes(), payload].concat())
}

/// Memory grows with what arrives, and not with what the length claims.
pub(super) fn read_frame(mut channel: impl Read) -> io::Result<Vec<u8>> {
    let (mut length, mut payload) = ([0; 8], Vec::new());
    channel.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    if channel.take(length).read_to_end(&mut payload)? as u64 == length {
        Ok(payload)
    } else {
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

/// Waits for `events` on a descriptor, or for it to close. False after `timeout` or a signal.
pub(super) fn wait_for(channel: &impl std::os::fd::AsRawFd, events: i16, timeout: Duration) -> bool {
    let mut request = libc::pollfd { fd: channel.as_raw_fd(), events, revents: 0 };
    // SAFETY: one valid record.
    unsafe { libc::poll(&mut request, 1, timeout.as_millis() as i32) > 0 }
}
