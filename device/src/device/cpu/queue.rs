//! A stream: a thread that runs commands in order. Queueing allocates nothing.

use super::abi::Description;
use super::block::{self, Launch};
use super::pool;
use crate::device::backend::Queued;
use crate::device::records::{COPY, Sink};
use crate::error::{Error, Result};
use crate::lock;
use std::cell::Cell;
use std::ffi::CStr;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Instant;

/// As on HIP, the host blocks when this much is waiting.
const MOST_COMMANDS: usize = 16384;
const MOST_ARGUMENT_BYTES: usize = 4 << 20;

pub(super) enum Command {
    Launch(Launch),
    Copy { to: usize, from: usize, bytes: usize },
    Record(Arc<Stamp>),
    Wait(Place),
    Replay(Arc<Batch>),
}

impl Command {
    fn add_record(&self, sink: &Sink, times_ns: [u64; 2]) {
        match self {
            Command::Launch(launch) => {
                // SAFETY: a module is unloaded only after the queues have drained.
                let name = unsafe { CStr::from_ptr((*(launch.kernel as *const Description)).name) };
                sink.add(&name.to_string_lossy(), 0, times_ns);
            }
            Command::Copy { .. } => sink.add(COPY, 0, times_ns),
            _ => {}
        }
    }
}

/// Never 0, which is a runtime's way to say that it has no time.
fn now_ns() -> u64 {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_nanos() as u64 + 1
}

/// Commands, each with the length of its arguments.
#[derive(Default)]
pub(super) struct Batch {
    commands: Vec<(Command, usize)>,
    arguments: Vec<u8>,
}

impl Batch {
    fn with_room() -> Self {
        Batch { commands: Vec::with_capacity(MOST_COMMANDS), arguments: Vec::with_capacity(MOST_ARGUMENT_BYTES) }
    }

    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    fn push(&mut self, command: Command, arguments: &[u8]) {
        self.commands.push((command, arguments.len()));
        self.arguments.extend_from_slice(arguments);
    }

    fn run(&self, sink: &Sink, after_each: &mut dyn FnMut()) {
        let mut rest = self.arguments.as_slice();
        for (command, length) in &self.commands {
            let arguments;
            (arguments, rest) = rest.split_at(*length);
            let begin_ns = sink.is_open().then(now_ns);
            match command {
                Command::Launch(launch) => pool::run(launch, arguments),
                // SAFETY: memory is released only after the queues have drained.
                Command::Copy { to, from, bytes } => unsafe {
                    std::ptr::copy(*from as *const u8, *to as *mut u8, *bytes)
                },
                Command::Record(stamp) => stamp.nanos.store(now_ns() as i64, SeqCst),
                Command::Wait(place) => place.wait(),
                Command::Replay(batch) => batch.run(sink, &mut || {}),
            }
            if let Some(begin_ns) = begin_ns {
                command.add_record(sink, [begin_ns, now_ns()]);
            }
            after_each();
        }
    }
}

/// The point in a queue after so many commands.
#[derive(Clone)]
pub(super) struct Place(Arc<Progress>, u64);

struct Progress {
    completed: AtomicU64,
    /// The earliest place that anyone is asleep on.
    awaited: AtomicU64,
    sleepers: Mutex<()>,
    reached: Condvar,
}

impl Place {
    pub fn is_reached(&self) -> bool {
        self.0.completed.load(SeqCst) >= self.1
    }

    /// Sleeps and does not spin: the kernels need the cores.
    pub fn wait(&self) {
        let mut guard = lock(&self.0.sleepers);
        while !self.is_reached() {
            self.0.awaited.fetch_min(self.1, SeqCst);
            if !self.is_reached() {
                guard = self.0.reached.wait(guard).unwrap_or_else(PoisonError::into_inner);
            }
        }
    }
}

impl Progress {
    fn advance(&self) {
        COMPLETED.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        if self.completed.fetch_add(1, SeqCst) + 1 >= self.awaited.load(SeqCst) {
            let guard = lock(&self.sleepers);
            self.awaited.store(u64::MAX, SeqCst);
            drop(guard);
            self.reached.notify_all();
        }
    }
}

/// An event.
#[derive(Default)]
pub(super) struct Stamp {
    nanos: AtomicI64,
    /// Where it was last recorded, and the capture that it was recorded in since.
    recorded: Mutex<(Option<Place>, Weak<Mutex<Batch>>)>,
}

impl Stamp {
    pub fn place(&self) -> Option<Place> {
        lock(&self.recorded).0.clone()
    }

    pub fn nanos(&self) -> Option<i64> {
        self.place().filter(Place::is_reached).map(|_| self.nanos.load(SeqCst))
    }
}

pub(super) struct Queue {
    state: Mutex<State>,
    queued: AtomicU64,
    /// The same, without events and waits.
    queued_work: AtomicU64,
    has_work: Condvar,
    has_room: Condvar,
    progress: Arc<Progress>,
}

struct State {
    waiting: Batch,
    asleep: bool,
    blocked: usize,
    closed: bool,
    /// Where commands go in place of the queue. Streams that join a capture share it, so a graph runs in the order
    /// in which it was queued.
    capture: Weak<Mutex<Batch>>,
    /// The capture that this stream began, and the count of releases then.
    own_capture: Option<(Arc<Mutex<Batch>>, u64)>,
}

static COMPLETED: AtomicU64 = AtomicU64::new(0);

/// Rises while the cpu back end makes progress, even when the host is blocked on a full queue.
pub fn completed_commands() -> u64 {
    COMPLETED.load(SeqCst)
}

static QUEUES: Mutex<Vec<Weak<Queue>>> = Mutex::new(Vec::new());
thread_local! {
    static RELEASES: Cell<u64> = const { Cell::new(0) };
    static WORK_QUEUED_BY_THREAD: Cell<u64> = const { Cell::new(0) };
}

pub(super) fn drain_all() {
    let places: Vec<_> = lock(&QUEUES).iter().filter_map(Weak::upgrade).map(|queue| queue.end()).collect();
    places.iter().for_each(Place::wait);
}

/// Waits until nothing queued can use memory or code that is about to go.
pub(super) fn before_release() {
    RELEASES.set(RELEASES.get() + 1);
    drain_all();
}

impl Queue {
    fn end(&self) -> Place {
        Place(self.progress.clone(), self.queued.load(SeqCst))
    }

    pub fn queued_work(&self) -> Queued {
        Queued { on_stream: self.queued_work.load(SeqCst), by_this_thread: WORK_QUEUED_BY_THREAD.get() }
    }

    /// Returns the count of commands queued so far, or 0 if a capture took this one.
    pub fn push(&self, command: Command, arguments: &[u8]) -> u64 {
        let mut state = lock(&self.state);
        if let Some(capture) = state.capture.upgrade() {
            lock(&capture).push(command, arguments);
            return 0;
        }
        while state.waiting.commands.len() == MOST_COMMANDS
            || state.waiting.arguments.len() + arguments.len() > MOST_ARGUMENT_BYTES
        {
            state.blocked += 1;
            state = self.has_room.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.blocked -= 1;
        }
        if !matches!(command, Command::Record(_) | Command::Wait(_)) {
            self.queued_work.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            WORK_QUEUED_BY_THREAD.set(WORK_QUEUED_BY_THREAD.get() + 1);
        }
        state.waiting.push(command, arguments);
        let place = self.queued.fetch_add(1, SeqCst) + 1;
        self.wake(state);
        place
    }

    fn wake(&self, mut state: MutexGuard<State>) {
        if std::mem::take(&mut state.asleep) {
            drop(state);
            self.has_work.notify_one();
        }
    }

    pub fn record(&self, stamp: &Arc<Stamp>) {
        let capture = lock(&self.state).capture.clone();
        let mut recorded = lock(&stamp.recorded);
        if capture.strong_count() == 0 {
            recorded.0 = Some(Place(self.progress.clone(), self.push(Command::Record(stamp.clone()), &[])));
        }
        recorded.1 = capture;
    }

    pub fn order_after(&self, stamp: &Stamp) {
        match lock(&stamp.recorded).clone() {
            (_, capture) if capture.strong_count() > 0 => lock(&self.state).capture = capture,
            (Some(place), _) => drop(self.push(Command::Wait(place), &[])),
            _ => {}
        }
    }

    pub fn drain(&self) -> Result<()> {
        if lock(&self.state).capture.strong_count() > 0 {
            return Err(Error::Device("a graph cannot capture a wait for the stream".into()));
        }
        self.end().wait();
        Ok(())
    }

    pub fn begin_capture(&self) -> Result<()> {
        let mut state = lock(&self.state);
        if state.capture.strong_count() > 0 {
            return Err(Error::Device("the stream is being captured already".into()));
        }
        let capture = Arc::default();
        state.capture = Arc::downgrade(&capture);
        state.own_capture = Some((capture, RELEASES.get()));
        Ok(())
    }

    pub fn end_capture(&self) -> Result<Batch> {
        match lock(&self.state).own_capture.take() {
            Some((capture, releases)) if releases == RELEASES.get() => Ok(std::mem::take(&mut lock(&capture))),
            _ => Err(Error::Device("a graph cannot capture work that frees memory or unloads a kernel".into())),
        }
    }

    fn serve(&self, mut batch: Batch, sink: &Sink) {
        loop {
            pool::watch(|| !self.end().is_reached());
            let mut state = lock(&self.state);
            while state.waiting.is_empty() {
                if state.closed {
                    return;
                }
                state.asleep = true;
                state = self.has_work.wait(state).unwrap_or_else(PoisonError::into_inner);
            }
            std::mem::swap(&mut state.waiting, &mut batch);
            if state.blocked > 0 {
                self.has_room.notify_all();
            }
            drop(state);
            batch.run(sink, &mut || self.progress.advance());
            batch.commands.clear();
            batch.arguments.clear();
        }
    }
}

/// A queue with its thread. Dropping it lets the thread finish what is queued.
pub(super) struct Running {
    pub queue: Arc<Queue>,
}

impl Running {
    pub fn start(sink: Arc<Sink>) -> Result<Self> {
        let state = State {
            waiting: Batch::with_room(),
            asleep: false,
            blocked: 0,
            closed: false,
            capture: Weak::new(),
            own_capture: None,
        };
        let progress = Progress {
            completed: 0.into(),
            awaited: u64::MAX.into(),
            sleepers: Mutex::new(()),
            reached: Condvar::new(),
        };
        let queue = Arc::new(Queue {
            state: Mutex::new(state),
            queued: 0.into(),
            queued_work: 0.into(),
            has_work: Condvar::new(),
            has_room: Condvar::new(),
            progress: Arc::new(progress),
        });
        let served = queue.clone();
        let batch = Batch::with_room();
        pool::start_helpers()?;
        block::spawn("hiptime-stream", move || served.serve(batch, &sink))?;
        let mut queues = lock(&QUEUES);
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(&queue));
        Ok(Running { queue })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let mut state = lock(&self.queue.state);
        state.closed = true;
        self.queue.wake(state);
    }
}
