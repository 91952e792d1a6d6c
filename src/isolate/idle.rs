//! Workers between calls. Starting one takes an interpreter and a runtime, which is far longer than a small measurement.

use super::origin::{Job, Origin};
use super::protocol::{Call, Description, decode};
use super::remote::Remote;
use crate::error::Result;
use crate::lock;
use crate::results::Device;
use crate::text::variable;
use crate::timing::Options;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// A runtime holds some of the device's memory for as long as it lives.
const USUAL_IDLE_TIME: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(250);

struct Idle {
    /// Each with the time at which it is ended.
    workers: Vec<(Remote, Instant)>,
    has_reaper: bool,
}

static IDLE: Mutex<Idle> = Mutex::new(Idle { workers: Vec::new(), has_reaper: false });
/// The process whose workers they are.
static OWNER: AtomicU32 = AtomicU32::new(0);

impl Remote {
    /// An idle worker if there is one, and else a new one.
    pub fn for_compiling(options: &Options) -> Result<Self> {
        let origin = Origin::new(Job::Compiling, options);
        while let Some(mut remote) = take(&origin) {
            // It may have been killed meanwhile, which no candidate is to be blamed for.
            if remote.close(options).is_ok() {
                return Ok(remote);
            }
        }
        Self::start(origin)
    }

    /// The same with a device open. With `is_fresh`, it is always a new one.
    pub(super) fn on_device(
        device: Device,
        library: Option<&Path>,
        is_fresh: bool,
        options: &Options,
    ) -> Result<(Self, Description)> {
        let library = library.map(Path::to_owned);
        let origin = Origin::new(Job::Running(device, library.clone()), options);
        let open = |mut remote: Remote| {
            let description = decode(&remote.call(&Call::Open { device, library: library.clone() }, options, None)?)?;
            Ok((remote, description))
        };
        while !is_fresh && let Some(remote) = take(&origin) {
            if let opened @ Ok(_) = open(remote) {
                return opened;
            }
        }
        open(Self::start(origin)?)
    }

    /// Keeps it for a later call, unless it is suspect.
    pub fn release(mut self, options: &Options) {
        if self.is_alive() && !self.is_suspect && self.close(options).is_ok() {
            keep(self);
        }
    }
}

/// `None` in a fork that was made while another thread held the lock.
fn idle() -> Option<MutexGuard<'static, Idle>> {
    if OWNER.load(SeqCst) == std::process::id() {
        return Some(lock(&IDLE));
    }
    let mut idle = IDLE.try_lock().ok()?;
    if OWNER.swap(std::process::id(), SeqCst) != std::process::id() {
        // They are the parent's to use and to end.
        std::mem::forget(std::mem::take(&mut idle.workers));
        idle.has_reaper = false;
    }
    Some(idle)
}

fn idle_time() -> Duration {
    let seconds = variable("HIPTIME_WORKER_IDLE").and_then(|seconds| seconds.trim().parse().ok());
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(USUAL_IDLE_TIME)
}

/// One that is as a new one would be. Those that were started in other surroundings are ended.
fn take(origin: &Origin) -> Option<Remote> {
    let mut idle = idle()?;
    let is_outdated = |(worker, _): &mut (Remote, _)| worker.origin.surroundings != origin.surroundings;
    let outdated = Vec::from_iter(idle.workers.extract_if(.., is_outdated));
    let index = idle.workers.iter().rposition(|(worker, _)| worker.origin == *origin);
    let taken = index.map(|index| idle.workers.remove(index).0);
    drop(idle);
    drop(outdated);
    taken
}

/// The worker must have nothing left of its last call.
fn keep(worker: Remote) {
    let idle_time = idle_time();
    let Some(end) = Instant::now().checked_add(idle_time).filter(|_| !idle_time.is_zero()) else { return };
    let Some(mut idle) = idle() else { return };
    idle.has_reaper = idle.has_reaper || std::thread::Builder::new().name("hiptime-idle".into()).spawn(reap).is_ok();
    if idle.has_reaper {
        idle.workers.push((worker, end));
    }
}

/// Ends each worker whose time has come, until none is left.
fn reap() {
    loop {
        std::thread::sleep(POLL_INTERVAL);
        let mut idle = lock(&IDLE);
        let ended = Vec::from_iter(idle.workers.extract_if(.., |(_, end)| *end <= Instant::now()));
        let is_done = idle.workers.is_empty();
        idle.has_reaper = !is_done;
        drop(idle);
        drop(ended);
        if is_done {
            return;
        }
    }
}

/// Runs what is all of this process's work, and leaves no worker behind.
#[cfg(feature = "cli")]
pub(crate) fn as_one_command<T>(command: impl FnOnce() -> T) -> T {
    super::origin::IS_ONE_COMMAND.store(true, SeqCst);
    let outcome = command();
    let left = idle().map(|mut idle| std::mem::take(&mut idle.workers));
    drop(left);
    outcome
}
