//! The parent's side: one worker process.

use super::ending::Ending;
use super::output::Output;
use super::protocol::{
    Call, GREETING, HEARTBEAT_INTERVAL, Message, SCRATCH_VARIABLE, decode, encode, read_frame, remove_scratch,
    wait_for, write_frame,
};
use crate::code::{Built, Toolchain};
use crate::error::{Error, Result};
use crate::results::Time;
use crate::text::variable;
use crate::timing::Options;
use crate::timing::local::Activity;
use crate::workload::Program;
use rustix::event::PollFlags;
use rustix::process::{Pid, Signal, kill_process_group};
use std::io::ErrorKind;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Long enough for an interpreter to start from a slow disk.
const STARTING: Duration = Duration::from_secs(60);
/// A process that the driver holds may not die at once, and is not waited for beyond this.
const DYING: Duration = Duration::from_secs(5);

pub(crate) struct Remote {
    /// `None` once it has been reaped, after which its number may be another process's.
    child: Option<Child>,
    socket: UnixStream,
    output: Output,
    scratch: PathBuf,
}

/// Why a worker gave no answer.
enum NoAnswer {
    Died,
    /// What it sent was not a message.
    Garbled,
    Hung(Activity),
}

impl Remote {
    pub fn start(options: &Options) -> Result<Self> {
        let usual = [variable("HIPTIME_WORKER").unwrap_or_else(|| "hiptime".into()).into()];
        let words = if options.worker.is_empty() { &usual[..] } else { &options.worker };
        let unavailable = |cause: &dyn std::fmt::Display| {
            let cure =
                "install the hiptime command, name it in HIPTIME_WORKER, or trust the program to run in this process";
            Error::Unavailable(format!("cannot start the worker {}: {cause}; {cure}", words[0].display()))
        };
        let spawn = || {
            let ((socket, theirs), (reader, writer)) = (UnixStream::pair()?, std::io::pipe()?);
            // The random part is seeded from the clock, which two processes may read alike.
            let scratch = tempfile::Builder::new()
                .prefix(&format!("hiptime{}-", std::process::id()))
                .rand_bytes(12)
                .disable_cleanup(true)
                .make(|_| Ok(()))?
                .path()
                .to_owned();
            let mut command = Command::new(&words[0]);
            command.args(&words[1..]).arg("worker").env("TMPDIR", &scratch).env(SCRATCH_VARIABLE, &scratch);
            command.envs(options.worker_variables.iter().copied());
            // In a group of its own it misses the terminal's Ctrl-C, and can be killed together with its compilers.
            command.process_group(0).stdin(OwnedFd::from(theirs)).stdout(writer.try_clone()?).stderr(writer);
            socket.set_read_timeout(Some(STARTING))?;
            std::io::Result::Ok(Remote {
                child: Some(command.spawn()?),
                socket,
                output: Output::follow(reader)?,
                scratch,
            })
        };
        let mut remote = spawn().map_err(|error| match error.kind() {
            ErrorKind::OutOfMemory | ErrorKind::WouldBlock => {
                Error::Machine(format!("too little memory, or too many processes, to start a worker: {error}"))
            }
            _ => unavailable(&error),
        })?;
        match read_frame(&remote.socket) {
            Ok(greeting) if greeting == GREETING.as_bytes() => Ok(remote),
            Ok(greeting) => {
                Err(unavailable(&format!("it is {}, and this is {GREETING}", String::from_utf8_lossy(&greeting))))
            }
            Err(error) => Err(match remote.end() {
                ending if ending.is_machines_fault() && error.kind() == ErrorKind::UnexpectedEof => {
                    ending.machine_error()
                }
                ending => unavailable(&format!("it did not answer as one ({ending})")),
            }),
        }
    }

    pub fn is_alive(&self) -> bool {
        self.child.is_some()
    }

    /// A compiler that crashes or hangs takes only this worker with it.
    pub fn compile(&mut self, program: Arc<Program>, toolchain: &Toolchain, options: &Options) -> Result<Vec<Built>> {
        decode(&self.call(&Call::Compile { program, toolchain: toolchain.clone() }, options, None)?)
    }

    /// `running` is the program whose kernels the call may run.
    pub(super) fn call(&mut self, call: &Call, options: &Options, running: Option<&Program>) -> Result<Vec<u8>> {
        self.output.forget();
        let sent = write_frame(&self.socket, &encode(call)?);
        let no_answer = match sent.map_or(Ok(Err(NoAnswer::Died)), |()| self.listen(options)) {
            Ok(Ok(answer)) => return answer,
            Ok(Err(no_answer)) => no_answer,
            Err(interrupted) => {
                self.kill();
                return Err(interrupted);
            }
        };
        let compiling = matches!(call, Call::Compile { .. } | Call::Sampler(super::protocol::SamplerCall::Load { .. }));
        let ending = self.end();
        Err(match no_answer {
            NoAnswer::Hung(Activity { running: true, .. }) => Error::Timeout(format!(
                "a launch did not end within {}; look for an endless loop or a barrier that some threads miss, or raise the timeout",
                Time::from(options.timeout)
            )),
            NoAnswer::Hung(_) if compiling => {
                Error::Compile(format!("compiling and loading took more than {}", Time::from(options.compile_timeout)))
            }
            NoAnswer::Hung(_) => {
                Error::Timeout(format!("the device did not answer within {}", Time::from(options.compile_timeout)))
            }
            NoAnswer::Died if ending.is_machines_fault() => ending.machine_error(),
            _ if compiling => Error::Compile(format!("the compiler or the loader crashed: {ending}")),
            _ if matches!(call, Call::Open { .. }) => {
                Error::Unavailable(format!("opening the device crashed: {ending}"))
            }
            _ => {
                let hint = running.filter(|_| ending.may_be_bad_access()).map(Program::fault_hint);
                Error::Fault(format!("the workload crashed: {ending}{}", hint.unwrap_or_default()))
            }
        })
    }

    fn listen(&mut self, options: &Options) -> Result<Result<Result<Vec<u8>>, NoAnswer>> {
        let (mut last, mut changed) = (Activity::default(), Instant::now());
        loop {
            if wait_for(&self.socket, PollFlags::IN, HEARTBEAT_INTERVAL) {
                let Ok(frame) = read_frame(&self.socket) else { return Ok(Err(NoAnswer::Died)) };
                match decode(&frame).ok() {
                    Some(Message::Answer(answer)) => return Ok(Ok(answer.map(serde_bytes::ByteBuf::into_vec))),
                    Some(Message::Activity(activity)) if activity != last => {
                        (last, changed) = (activity, Instant::now())
                    }
                    Some(Message::Activity(_)) => {}
                    None => return Ok(Err(NoAnswer::Garbled)),
                }
            }
            options.control.check()?;
            // Progress shows only at the next heartbeat.
            let running =
                options.timeout.saturating_add(Duration::from_micros(last.queued_us)).max(2 * HEARTBEAT_INTERVAL);
            if changed.elapsed() > if last.running { running } else { options.compile_timeout } {
                return Ok(Err(NoAnswer::Hung(last)));
            }
        }
    }

    fn kill(&mut self) -> Option<std::process::ExitStatus> {
        let mut child = self.child.take()?;
        remove_scratch(&self.scratch);
        // The child has not been reaped, so the group is still its own.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        let began = Instant::now();
        while began.elapsed() < DYING {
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
