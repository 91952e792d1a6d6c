//! The parent's side: one worker process.

use super::arrays::SentArrays;
use super::ending::Ending;
use super::origin::Origin;
use super::output::Output;
use super::protocol::{
    Call, GREETING, HEARTBEAT_INTERVAL, Message, SCRATCH_VARIABLE, SamplerCall, decode, encode, read_frame,
    remove_scratch, wait_for, write_frame,
};
use crate::code::{Built, Toolchain};
use crate::error::{Error, Result};
use crate::results::Time;
use crate::timing::Options;
use crate::timing::local::Activity;
use crate::workload::Program;
use rustix::event::PollFlags;
use rustix::process::{Pid, Signal, kill_process_group};
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};

/// Long enough for an interpreter to start from a slow disk.
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// A process that the driver holds may not die at once, and is not waited for beyond this.
const KILL_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Remote {
    pub(super) origin: Origin,
    /// `None` once it has been reaped, after which its number may be another process's.
    child: Option<Child>,
    socket: UnixStream,
    output: Output,
    scratch: PathBuf,
    arrays: SentArrays,
    /// Whether something went wrong in it that may have left harm behind.
    pub is_suspect: bool,
}

/// How the wait for a call's answer ended.
enum Reply {
    Answer(Result<Vec<u8>>),
    Missing(NoAnswer),
    /// The run was stopped, with this error.
    Stopped(Error),
}

/// Why a worker gave no answer.
enum NoAnswer {
    Died,
    /// What it sent was not a message.
    Garbled,
    Hung(Activity),
}

impl NoAnswer {
    /// Blames what the worker was doing: a launch, the compiler, the device, or else the machine.
    fn into_error(self, call: &Call, ending: &Ending, options: &Options, running: Option<&Program>) -> Error {
        let is_compiling = matches!(call, Call::Compile { .. } | Call::Load(_));
        match self {
            NoAnswer::Hung(Activity { running: true, .. }) => Error::Timeout(format!(
                "a launch did not end within {}; look for an endless loop or a barrier that some threads miss, or raise the timeout",
                Time::from(options.timeout)
            )),
            NoAnswer::Hung(_) if is_compiling => {
                Error::Compile(format!("compiling and loading took more than {}", Time::from(options.compile_timeout)))
            }
            NoAnswer::Hung(_) => {
                Error::Timeout(format!("the device did not answer within {}", Time::from(options.compile_timeout)))
            }
            NoAnswer::Died if ending.is_machines_fault() => ending.machine_error(),
            NoAnswer::Died | NoAnswer::Garbled => {
                if is_compiling {
                    Error::Compile(format!("the compiler or the loader crashed: {ending}"))
                } else if matches!(call, Call::Open { .. }) {
                    Error::Unavailable(format!("opening the device crashed: {ending}"))
                } else {
                    workload_crash(ending, running)
                }
            }
        }
    }
}

fn workload_crash(ending: &Ending, running: Option<&Program>) -> Error {
    let mut message = format!("the workload crashed: {ending}");
    if let Some(program) = running
        && ending.may_be_bad_access()
    {
        message += &program.fault_hint();
    }
    Error::Fault(message)
}

fn cannot_start(executable: &Path, cause: impl Display) -> Error {
    let cure = "install the hiptime command, name it in HIPTIME_WORKER, or trust the program to run in this process";
    Error::Unavailable(format!("cannot start the worker {}: {cause}; {cure}", executable.display()))
}

/// Only names the folder, since the worker makes it.
fn new_scratch_path() -> io::Result<PathBuf> {
    // The random part is seeded from the clock, which two processes may read alike.
    let prefix = format!("hiptime{}-", std::process::id());
    let named = tempfile::Builder::new().prefix(&prefix).rand_bytes(12).disable_cleanup(true).make(|_| Ok(()))?;
    Ok(named.path().to_owned())
}

/// How long a worker may show no progress after it reported `activity`.
fn timeout_after(activity: Activity, options: &Options) -> Duration {
    if !activity.running {
        return options.compile_timeout;
    }
    let timeout = options.timeout.saturating_add(Duration::from_micros(activity.queued_us));
    // Progress shows only at the next heartbeat.
    timeout.max(2 * HEARTBEAT_INTERVAL)
}

impl Remote {
    pub(super) fn start(origin: Origin) -> Result<Self> {
        let executable = origin.words[0].clone();
        let mut remote = Self::spawn(origin).map_err(|error| match error.kind() {
            ErrorKind::OutOfMemory | ErrorKind::WouldBlock => {
                Error::Machine(format!("too little memory, or too many processes, to start a worker: {error}"))
            }
            _ => cannot_start(&executable, error),
        })?;
        remote.read_greeting(&executable)?;
        Ok(remote)
    }

    fn spawn(origin: Origin) -> io::Result<Self> {
        let (socket, workers_socket) = UnixStream::pair()?;
        let (reader, writer) = io::pipe()?;
        let scratch = new_scratch_path()?;
        let mut command = origin.command();
        command.env("TMPDIR", &scratch).env(SCRATCH_VARIABLE, &scratch);
        // In a group of its own it misses the terminal's Ctrl-C, and can be killed together with its compilers.
        command.process_group(0).stdin(OwnedFd::from(workers_socket)).stdout(writer.try_clone()?).stderr(writer);
        socket.set_read_timeout(Some(START_TIMEOUT))?;
        let output = Output::follow(reader, origin.is_quiet)?;
        let child = Some(command.spawn()?);
        Ok(Remote { origin, child, socket, output, scratch, arrays: SentArrays::default(), is_suspect: false })
    }

    fn read_greeting(&mut self, executable: &Path) -> Result<()> {
        match read_frame(&self.socket) {
            Ok(greeting) if greeting == GREETING.as_bytes() => Ok(()),
            Ok(greeting) => {
                let greeting = String::from_utf8_lossy(&greeting);
                Err(cannot_start(executable, format!("it is {greeting}, and this is {GREETING}")))
            }
            Err(error) => {
                let ending = self.end();
                if ending.is_machines_fault() && error.kind() == ErrorKind::UnexpectedEof {
                    return Err(ending.machine_error());
                }
                Err(cannot_start(executable, format!("it did not answer as one ({ending})")))
            }
        }
    }

    /// Has it drop all that its caller gave it.
    pub(super) fn close(&mut self, options: &Options) -> Result<()> {
        self.call(&Call::Close, options, None)?;
        self.arrays = SentArrays::default();
        self.output.finish_call();
        Ok(())
    }

    pub fn is_alive(&self) -> bool {
        self.child.is_some()
    }

    /// A compiler that crashes or hangs takes only this worker with it.
    pub fn compile(&mut self, program: &Program, toolchain: &Toolchain, options: &Options) -> Result<Vec<Built>> {
        let modules = program.modules().into_iter().map(|(code, entries)| (code.clone(), Vec::from_iter(entries)));
        decode(&self.call(
            &Call::Compile { modules: modules.collect(), toolchain: toolchain.clone() },
            options,
            None,
        )?)
    }

    /// `running` is the program whose kernels the call may run.
    pub(super) fn call_sampler(
        &mut self,
        call: SamplerCall,
        options: &Options,
        running: Option<&Program>,
    ) -> Result<Vec<u8>> {
        let SamplerCall::Load { executable } = call else { return self.call(&Call::Sampler(call), options, running) };
        let (parcel, unsent) = self.arrays.pack(executable);
        for (id, array) in unsent {
            self.call_with(&Call::TakeArray(id), Some(array.bytes()), options, None)?;
        }
        self.call(&Call::Load(parcel), options, None)
    }

    pub(super) fn call(&mut self, call: &Call, options: &Options, running: Option<&Program>) -> Result<Vec<u8>> {
        self.call_with(call, None, options, running)
    }

    fn call_with(
        &mut self,
        call: &Call,
        attachment: Option<&[u8]>,
        options: &Options,
        running: Option<&Program>,
    ) -> Result<Vec<u8>> {
        self.output.forget();
        let encoded = encode(call)?;
        let frames = [Some(&encoded[..]), attachment];
        let sent = frames.into_iter().flatten().try_for_each(|frame| write_frame(&self.socket, frame));
        let reply = if sent.is_ok() { self.listen(options) } else { Reply::Missing(NoAnswer::Died) };
        match reply {
            Reply::Answer(answer) => answer,
            Reply::Missing(no_answer) => {
                let ending = self.end();
                Err(no_answer.into_error(call, &ending, options, running))
            }
            Reply::Stopped(error) => {
                self.kill();
                Err(error)
            }
        }
    }

    fn listen(&mut self, options: &Options) -> Reply {
        let mut last_activity = Activity::default();
        let mut last_progress = Instant::now();
        loop {
            if wait_for(&self.socket, PollFlags::IN, HEARTBEAT_INTERVAL) {
                let Ok(frame) = read_frame(&self.socket) else { return Reply::Missing(NoAnswer::Died) };
                let Ok(message) = decode(&frame) else { return Reply::Missing(NoAnswer::Garbled) };
                match message {
                    Message::Answer(answer) => return Reply::Answer(answer.map(serde_bytes::ByteBuf::into_vec)),
                    Message::Activity(activity) if activity != last_activity => {
                        last_activity = activity;
                        last_progress = Instant::now();
                    }
                    Message::Activity(_) => {}
                }
            }
            if let Err(error) = options.control.check() {
                return Reply::Stopped(error);
            }
            if last_progress.elapsed() > timeout_after(last_activity, options) {
                return Reply::Missing(NoAnswer::Hung(last_activity));
            }
        }
    }

    fn kill(&mut self) -> Option<std::process::ExitStatus> {
        let mut child = self.child.take()?;
        remove_scratch(&self.scratch);
        // The child has not been reaped, so the group is still its own.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        let began = Instant::now();
        while began.elapsed() < KILL_TIMEOUT {
            match child.try_wait() {
                Ok(None) => std::thread::sleep(Duration::from_micros(200).max(began.elapsed() / 8)),
                ended => {
                    // A worker that was still starting may have made it since.
                    remove_scratch(&self.scratch);
                    return ended.ok().flatten();
                }
            }
        }
        std::thread::spawn(move || child.wait());
        None
    }

    /// Kills the worker if it lives, and says how it ended.
    fn end(&mut self) -> Ending {
        Ending { status: self.kill(), last_lines: self.output.last_lines() }
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        if self.is_alive() {
            self.end();
        }
    }
}
