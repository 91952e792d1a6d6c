//! The worker's side.

use super::arrays::ReceivedArrays;
use super::protocol::{
    Call, Description, GREETING, HEARTBEAT_INTERVAL, Message, SCRATCH_VARIABLE, SamplerCall, decode, encode,
    read_frame, remove_scratch, wait_for, write_frame,
};
use crate::device::Context;
use crate::error::{Error, Result, input};
use crate::lock;
use crate::timing::local::{Heartbeat, LocalSampler};
use rustix::event::PollFlags;
use rustix::process::{Resource, Rlimit, Signal, getppid, kill_current_process_group, setrlimit};
use std::fmt::Display;
use std::os::fd::{AsFd, RawFd};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};

struct Channel {
    socket: UnixStream,
    /// Whether a call is being served. Holding it keeps frames whole.
    busy: Mutex<bool>,
}

impl Channel {
    fn send(&self, message: &Message) -> std::io::Result<()> {
        write_frame(&self.socket, &encode(message).unwrap_or_default())
    }
}

/// Makes this process a worker, as `hiptime worker` does. It returns only if hiptime did not start the process.
///
/// A program that links the library can be its own worker, and then needs no `hiptime` command: it calls this when its
/// last argument is `worker`, and puts its own path in [`Options::worker`](crate::Options::worker).
pub fn serve_as_worker() -> Error {
    let (Some(socket), Some(scratch)) = (socket_on_stdin(), std::env::var_os(SCRATCH_VARIABLE)) else {
        return input!("a worker is started by hiptime itself, and not by hand");
    };
    set_up_process();
    if let Err(error) = std::fs::DirBuilder::new().mode(0o700).create(&scratch) {
        return Error::Machine(format!("cannot make {}: {error}; check TMPDIR", scratch.display()));
    }
    let channel = Arc::new(Channel { socket, busy: Mutex::new(false) });
    let heartbeat = Arc::new(Heartbeat::default());
    if let Err(error) = start_watching(channel.clone(), heartbeat.clone()) {
        eprintln!("cannot start a thread: {error}");
        leave()
    }
    serve_calls(&channel, &heartbeat)
}

fn socket_on_stdin() -> Option<UnixStream> {
    let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned().ok()?);
    let is_connected = socket.peer_addr().is_ok();
    if is_connected { Some(socket) } else { None }
}

fn set_up_process() {
    // No kernel or compiler may read the channel.
    if let Ok(null) = std::fs::File::open("/dev/null") {
        let _ = rustix::stdio::dup2_stdin(null);
    }
    close_callers_pipes();
    // A core file of a GPU process would take minutes to write.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    // A thread that panicked alone would leave the others waiting for it.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        std::process::abort()
    }));
}

/// A worker outlives its call, and whoever reads such a pipe or socket would wait for it to end.
fn close_callers_pipes() {
    let Some(parent) = getppid() else { return };
    let target = |process: &dyn Display, number: RawFd| std::fs::read_link(format!("/proc/{process}/fd/{number}")).ok();
    let entries = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let numbers = Vec::from_iter(entries.filter_map(|entry| entry.file_name().to_str()?.parse::<RawFd>().ok()));
    for number in numbers.into_iter().filter(|&number| number > libc::STDERR_FILENO) {
        let own = target(&"self", number);
        // A file's is a path, and may be one by which an input is named.
        let is_file = own.as_ref().is_none_or(|own| own.is_absolute());
        if !is_file && own == target(&parent.as_raw_nonzero(), number) {
            // SAFETY: it was inherited, so nothing in this process owns it.
            unsafe { rustix::io::close(number) };
        }
    }
}

fn start_watching(channel: Arc<Channel>, heartbeat: Arc<Heartbeat>) -> std::io::Result<()> {
    std::thread::Builder::new().spawn(move || watch(&channel, &heartbeat))?;
    Ok(())
}

/// Answers calls until the parent has gone, and then ends the process.
fn serve_calls(channel: &Channel, heartbeat: &Arc<Heartbeat>) -> ! {
    let mut session = Session::default();
    let mut sent = write_frame(&channel.socket, GREETING.as_bytes());
    while let Ok(frame) = sent.and_then(|()| read_frame(&channel.socket)) {
        *lock(&channel.busy) = true;
        let answer = decode(&frame).and_then(|call| session.serve(call, &channel.socket, heartbeat));
        // SAFETY: null flushes every C stream, which is where a kernel's printf goes.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        let mut busy = lock(&channel.busy);
        *busy = false;
        sent = channel.send(&Message::Answer(answer.map(Into::into)));
    }
    leave()
}

/// What a worker holds.
#[derive(Default)]
struct Session {
    /// It stays open from one caller to the next, and the rest does not.
    device: Option<Context>,
    sampler: Option<LocalSampler<'static>>,
    arrays: ReceivedArrays,
}

impl Session {
    fn serve(&mut self, call: Call, socket: &UnixStream, heartbeat: &Arc<Heartbeat>) -> Result<Vec<u8>> {
        match call {
            Call::Open { device, library } => {
                let ctx = match (&self.device, library) {
                    (Some(open), _) => open.clone(),
                    // SAFETY: the parent runs on this library itself.
                    (None, Some(library)) => unsafe { Context::open_with_library(device, library) }?,
                    (None, None) => Context::open(device)?,
                };
                self.sampler = Some(LocalSampler::new(&ctx, heartbeat.clone()));
                encode(&Description::of(self.device.insert(ctx)))
            }
            Call::Close => {
                *self = Session { device: self.device.take(), ..Default::default() };
                encode(&self.device.iter().try_for_each(Context::synchronize_device)?)
            }
            Call::Compile { modules, toolchain } => {
                let built = modules.iter().map(|(code, entries)| toolchain.build(code, entries));
                encode(&built.collect::<Result<Vec<_>>>()?)
            }
            Call::TakeArray(id) => {
                let bytes =
                    read_frame(socket).map_err(|error| Error::Machine(format!("cannot receive an array: {error}")))?;
                self.arrays.add(id, bytes);
                encode(&())
            }
            Call::Load(parcel) => {
                let executable = self.arrays.unpack(parcel)?;
                self.serve(Call::Sampler(SamplerCall::Load { executable }), socket, heartbeat)
            }
            Call::Sampler(call) => {
                let sampler = self.sampler.as_mut().ok_or_else(|| input!("the worker has no device"))?;
                // SAFETY: this process exists to be crashed.
                unsafe { call.serve(sampler) }
            }
        }
    }
}

/// Sends heartbeats while a call is served, and ends the process when the parent has gone, whatever a kernel is doing.
fn watch(channel: &Channel, heartbeat: &Heartbeat) {
    // A fork of the parent keeps the socket open.
    let parent = getppid();
    while !wait_for(&channel.socket, PollFlags::RDHUP, HEARTBEAT_INTERVAL) && getppid() == parent {
        let busy = lock(&channel.busy);
        if *busy && channel.send(&Message::Activity(heartbeat.read())).is_err() {
            break;
        }
    }
    leave()
}

/// Takes any compilers along: the parent made the worker a process group of its own.
fn leave() -> ! {
    if let Some(scratch) = std::env::var_os(SCRATCH_VARIABLE) {
        remove_scratch(scratch.as_ref());
    }
    // Exit handlers are skipped, since the runtime's would wait for a hung kernel.
    let _ = kill_current_process_group(Signal::KILL);
    std::process::abort()
}
