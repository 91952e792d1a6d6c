//! What the library and hiptime share. Both come from one build, so none of this is stored or versioned.
//!
//! A process writes [`Event`]s to a [`Ring`]. For all else it connects to a socket, sends a [`Pause`], and serves
//! [`Request`]s until one lets it go on.

use core::ffi::CStr;
use core::sync::atomic::AtomicU64;

/// One of these names the folder that has the socket, the rings and the notes.
pub const TRACE_VARIABLE: &CStr = c"HIPTIME_TRACING";
pub const CAPTURE_VARIABLE: &CStr = c"HIPTIME_CAPTURING";
pub const SOCKET: &str = "socket";
/// hiptime holds a lock on this file for as long as it reads.
pub const READER: &str = "reader";

/// Empty files that say how far any process came.
pub mod note {
    pub const LOADED: &str = "loaded";
    pub const HOOKED: &str = "hooked";
    pub const NO_HOOK: &str = "no-hook";
    pub const TOO_NEW: &str = "too-new";
    pub const PROFILER: &str = "profiler";
}

pub const RING_BYTES: usize = 4 << 20;
pub const LONGEST_NAME: usize = 1 << 16;
/// The room in the application for a call's inputs and outputs.
pub const SCRATCH_BYTES: usize = 8 << 20;

/// A file that both map. Its writer holds a shared lock on it.
#[repr(C)]
pub struct Ring {
    pub written: AtomicU64,
    _own_cache_line: [u64; 15],
    pub read: AtomicU64,
    _rest: [u64; 15],
    pub bytes: [u8; RING_BYTES],
}

/// # Safety
/// The type has no padding, and any bytes are one.
pub unsafe trait Plain: Copy {
    fn zeroed() -> Self {
        unsafe { core::mem::zeroed() }
    }

    fn bytes(&self) -> &[u8] {
        unsafe { core::slice::from_raw_parts(core::ptr::from_ref(self).cast(), size_of::<Self>()) }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        unsafe { core::slice::from_raw_parts_mut(core::ptr::from_mut(self).cast(), size_of::<Self>()) }
    }
}

unsafe impl Plain for u64 {}
unsafe impl Plain for Event {}
unsafe impl Plain for Pause {}
unsafe impl Plain for Request {}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub global: [u64; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
}

impl Shape {
    pub fn of_blocks(grid: [u32; 3], block: [u32; 3], shared_bytes: u32) -> Self {
        let [x, y, z] = grid.map(u64::from);
        let [block_x, block_y, block_z] = block.map(u64::from);
        Shape { global: [x * block_x, y * block_y, z * block_z], block, shared_bytes }
    }
}

/// A kernel's name follows it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Event {
    pub kind: u32,
    pub name_bytes: u32,
    /// Tells which call a dispatch came from. 0 for one that is not known here.
    pub call: u64,
    /// The host function or `hipFunction_t` of a launch, or the graph of a graph's launch.
    pub handle: u64,
    pub shape: Shape,
    pub times_ns: [u64; 2],
    pub device: u32,
    pub queue: u32,
}

impl Event {
    pub const LAUNCH: u32 = 0;
    pub const GRAPH_LAUNCH: u32 = 1;
    pub const DISPATCH: u32 = 2;
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Launch {
    /// A host function or a `hipFunction_t`.
    pub function: u64,
    /// The addresses of `kernelParams` and `extra`.
    pub parameters: u64,
    pub extra: u64,
    pub stream: u64,
    pub shape: Shape,
    /// Those of a `hipLaunchConfig_t`.
    pub attributes: u64,
    pub attribute_count: u32,
    pub form: u32,
}

impl Launch {
    pub const PLAIN: u32 = 0;
    pub const COOPERATIVE: u32 = 1;
    pub const ON_SEVERAL_DEVICES: u32 = 2;
}

/// A name follows it: the kernel's, or the function's.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Pause {
    pub reason: u32,
    pub name_bytes: u32,
    pub process: u32,
    pub device: i32,
    /// The first words of the function's arguments, as the runtime gives them to a profiler.
    pub arguments: [u64; 5],
    pub launch: Launch,
}

impl Pause {
    /// The first launch of a traced process. The verdict is its ring's number.
    pub const STARTED: u32 = 0;
    /// A kernel is about to be queued.
    pub const LAUNCH: u32 = 1;
    /// Its arguments are the graph and the stream.
    pub const GRAPH_LAUNCH: u32 = 2;
    /// A function that makes or changes a module or a graph has done its work.
    pub const RETURN: u32 = 3;
    /// A traced process launches, and has registered kernels since it last did.
    pub const REGISTERED: u32 = 4;
}

/// How an application goes on from a pause.
pub mod verdict {
    pub const GO: u64 = 0;
    /// Serve requests again once the launch is queued.
    pub const WATCH: u64 = 1;
    /// Never pause for this kernel's name again.
    pub const IGNORE: u64 = 2;
    /// Never pause again.
    pub const DONE: u64 = 3;
    /// The graph has been run for it.
    pub const SKIP: u64 = 4;
}

/// Its input follows it. The answer is a word, and then the output.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Request {
    pub kind: u32,
    /// A bit for each argument that is an offset into the scratch memory, which starts with the input and the output.
    pub offsets: u32,
    pub input_bytes: u32,
    pub output_bytes: u32,
    pub arguments: [u64; 6],
    pub function: [u8; 48],
}

impl Request {
    /// The first argument is the verdict. It has no answer.
    pub const RESUME: u32 = 0;
    /// Calls a function of the runtime. One that it lacks gives [`Request::MISSING`].
    pub const CALL: u32 = 1;
    /// The output is the host's memory at the first argument.
    pub const READ: u32 = 2;
    /// The fat binary that a host function was registered with, or 0.
    pub const BINARY_OF: u32 = 3;
    /// The host's variable of that name beside a host function, or 0.
    pub const VARIABLE_OF: u32 = 4;
    pub const RUNTIME_PATH: u32 = 5;

    pub const MISSING: u64 = 302;
}

/// The name of a ring's file.
pub fn ring_name(number: u64) -> [u8; 16] {
    core::array::from_fn(|place| b'a' + (number >> (4 * place) & 15) as u8)
}
