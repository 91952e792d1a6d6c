//! The callback of `hipRegisterTracerCallback`. The runtime calls it however the application reached the runtime.

use crate::calls::{Call, KnownCalls};
use crate::pause::Connection;
use crate::protocol::{Event, LONGEST_NAME, Launch, Pause, Plain, verdict};
use crate::recording::{self, Mode, OWN_THREAD, mode, set_thread_state, thread_state};
use crate::runtime::{MOST_RUNTIMES, RUNTIMES, Runtime, hook_new_runtimes};
use crate::system::text;
use crate::{exit, launches, registry, ring};
use core::ffi::{c_char, c_int};
use core::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

const OPERATIONS: u32 = 2;
const API_CALLS: u32 = 3;
const DISPATCH: u32 = 0;
const COPY: u32 = 1;
/// OpenCL's kinds of command: a kernel, and a kernel of a graph.
const KERNEL_KINDS: [u32; 2] = [0x11f0, 0x11f1];
const YES: c_int = 0;
const NO: c_int = -1;

/// `activity_record_t`, as far as its name.
#[repr(C)]
struct Activity {
    domain: u32,
    kind: u32,
    operation: u32,
    call: u64,
    times_ns: [u64; 2],
    device: u32,
    queue: u64,
    name: *const c_char,
}

/// The start of `hip_api_data_t`.
#[repr(C)]
struct CallStart {
    number: u64,
    /// The runtime leaves these two to the profiler.
    operation: u32,
    launches_seen: u32,
    arguments: [u64; 5],
}

type Phase = Option<unsafe extern "C" fn(u32, *mut CallStart)>;

/// What follows `hip_api_data_t`.
#[repr(C)]
struct CallEnd {
    _timestamp: u64,
    /// Where hiptime waits for the launch to be queued, or -1.
    connection: c_int,
    enter: Phase,
    exit: Phase,
}

static KNOWN_CALLS: [KnownCalls; MOST_RUNTIMES] = [const { KnownCalls::new() }; _];
/// The runtime that last made a graph.
pub static GRAPH_RUNTIME: AtomicUsize = AtomicUsize::new(0);

pub fn install() {
    let callbacks: [unsafe extern "C" fn(u32, u32, usize) -> c_int; MOST_RUNTIMES] =
        [Hook::<0>::receive, Hook::<1>::receive, Hook::<2>::receive, Hook::<3>::receive];
    hook_new_runtimes(callbacks.map(|callback| callback as usize));
}

/// A callback is told nothing of which runtime calls it, so each has its own.
struct Hook<const PLACE: usize>;

impl<const PLACE: usize> Hook<PLACE> {
    fn runtime() -> &'static Runtime {
        &RUNTIMES[PLACE]
    }

    fn call(operation: u32) -> Call {
        KNOWN_CALLS[PLACE].get(Self::runtime(), operation)
    }

    fn end_of(call: *mut CallStart) -> *mut CallEnd {
        call.wrapping_byte_add(Self::runtime().call_bytes()).cast()
    }

    unsafe extern "C" fn receive(domain: u32, operation: u32, data: usize) -> c_int {
        match (domain, operation, data) {
            _ if mode() == Mode::Off => return NO,
            (API_CALLS, ..) => return unsafe { Self::choose(operation, data as _) },
            _ if !Self::runtime().is_known() => return NO,
            // A copy may be made by a kernel, and HIP 6.4 crashes if that has a record and the copy has none.
            (OPERATIONS, COPY, _) => {}
            // The runtime asks this as it makes a command, and so only of a launch that it has accepted for a stream.
            (OPERATIONS, DISPATCH, 0) if thread_state() > OWN_THREAD => unsafe { Self::queueing(thread_state() as _) },
            (OPERATIONS, DISPATCH, 0 | 1) => {}
            (OPERATIONS, DISPATCH, _) => unsafe { Self::dispatched(&*(data as *const Activity)) },
            _ => return NO,
        }
        if mode() == Mode::Trace { YES } else { NO }
    }

    unsafe fn choose(operation: u32, call: *mut CallStart) -> c_int {
        static CALLS_MADE: AtomicU64 = AtomicU64::new(0);
        if call.is_null() || thread_state() != 0 {
            return NO;
        }
        Self::runtime().ask_version();
        if !Self::runtime().is_known() {
            return NO;
        }
        let is_wanted = match Self::call(operation) {
            Call::Launch(_) | Call::Graph | Call::Module => true,
            Call::GraphLaunch => mode() == Mode::Trace,
            Call::Setup => mode() == Mode::Capture,
            Call::Other => false,
        };
        if !is_wanted {
            return NO;
        }
        let number = CALLS_MADE.fetch_add(1, Relaxed) + 1;
        let end = CallEnd { _timestamp: 0, connection: -1, enter: Some(Self::enter), exit: Some(Self::exit) };
        unsafe { call.write(CallStart { number, operation, launches_seen: 0, arguments: [0; _] }) };
        unsafe { Self::end_of(call).write(end) };
        YES
    }

    /// Only with this function does the runtime fill in the arguments.
    unsafe extern "C" fn enter(operation: u32, call: *mut CallStart) {
        match Self::call(operation) {
            Call::Launch(_) => set_thread_state(call as usize),
            Call::GraphLaunch => {
                let CallStart { number, arguments: [graph, ..], .. } = unsafe { call.read() };
                let event = Event { kind: Event::GRAPH_LAUNCH, call: number, handle: graph, ..Event::zeroed() };
                Self::launched(event, &[]);
            }
            _ => {}
        }
    }

    fn launched(event: Event, name: &[u8]) {
        exit::note_launch(PLACE, Self::runtime().device_of(0));
        registry::if_grown(|| {
            ask(Self::runtime(), Pause { reason: Pause::REGISTERED, ..Pause::zeroed() }, &[]);
        });
        ring::write(Self::runtime(), event, name);
    }

    unsafe fn queueing(call: *mut CallStart) {
        let CallStart { number, operation, launches_seen, .. } = unsafe { call.read() };
        let Call::Launch(form) = Self::call(operation) else { return };
        let arguments = unsafe { &raw const (*call).arguments } as usize;
        let Some(launch) = (unsafe { launches::read(form, arguments, launches_seen) }) else { return };
        unsafe { (*call).launches_seen += 1 };
        let name = unsafe { Self::runtime().kernel_name(launch.function) };
        if mode() == Mode::Trace {
            let Launch { function, shape, .. } = launch;
            Self::launched(
                Event { kind: Event::LAUNCH, call: number, handle: function, shape, ..Event::zeroed() },
                name,
            );
        } else if let Some(connection) = offer(Self::runtime(), launch, name) {
            unsafe { (*Self::end_of(call)).connection = core::mem::ManuallyDrop::new(connection).0 };
        }
    }

    unsafe extern "C" fn exit(operation: u32, call: *mut CallStart) {
        let runtime = Self::runtime();
        match Self::call(operation) {
            Call::Launch(_) => {
                set_thread_state(0);
                if let connection @ 0.. = unsafe { (*Self::end_of(call)).connection } {
                    obey(Connection(connection).serve(runtime));
                }
            }
            kind @ (Call::Graph | Call::Module | Call::Setup) => {
                if kind == Call::Graph {
                    GRAPH_RUNTIME.store(PLACE, Relaxed);
                }
                let (device, arguments) = (runtime.device_of(0), unsafe { (*call).arguments });
                ask(
                    runtime,
                    Pause { reason: Pause::RETURN, device, arguments, ..Pause::zeroed() },
                    runtime.call_name(operation),
                );
            }
            _ => {}
        }
    }

    unsafe fn dispatched(activity: &Activity) {
        let Activity { call, times_ns, device, queue, .. } = *activity;
        if KERNEL_KINDS.contains(&activity.kind) && mode() == Mode::Trace {
            let event = Event { kind: Event::DISPATCH, call, times_ns, device, queue: queue as u32, ..Event::zeroed() };
            let name = unsafe { text(activity.name) };
            ring::write(Self::runtime(), event, name.get(..LONGEST_NAME).unwrap_or(name));
            exit::note_record();
        }
    }
}

fn obey(given: u64) -> u64 {
    if given == verdict::DONE {
        recording::stop();
    }
    given
}

pub fn ask(runtime: &'static Runtime, pause: Pause, name: &[u8]) -> u64 {
    Connection::open(pause, name).map_or(verdict::GO, |connection| obey(connection.serve(runtime)))
}

/// Gives the connection if hiptime takes the launch.
fn offer(runtime: &'static Runtime, launch: Launch, name: &[u8]) -> Option<Connection> {
    /// The hashes of names that are not wanted. One that loses its place only costs another pause.
    static IGNORED: [AtomicU64; 1 << 14] = [const { AtomicU64::new(0) }; _];
    let hash =
        name.iter().fold(0xcbf29ce484222325u64, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100000001b3));
    let ignored = IGNORED.get(hash as usize % IGNORED.len()).filter(|ignored| ignored.load(Relaxed) != hash)?;
    let pause = Pause { reason: Pause::LAUNCH, device: runtime.device_of(launch.stream), launch, ..Pause::zeroed() };
    let connection = Connection::open(pause, name)?;
    let given = obey(connection.serve(runtime));
    if given == verdict::IGNORE {
        ignored.store(hash, Relaxed);
    }
    (given == verdict::WATCH).then_some(connection)
}
