//! The runtime's hook for profilers. It is internal, and the same from HIP 5.3 to 7 in all that is used here.

use super::runtime::Runtime;
use crate::code::library::{already_loaded, load_failure};
use crate::device::records::{COPY, FILL, Sink, refusal};
use crate::error::Result;
use crate::text::variable;
use hip_sys::libloading;
use std::ffi::{CStr, c_char, c_int};

pub(super) static SINK: Sink = Sink::new();

/// What runs on a device. The hook is also asked about API calls, where a yes would have the runtime call null.
const OPERATIONS: u32 = 2;
const DISPATCH: u32 = 0;
const TRANSFER: u32 = 1;
/// OpenCL's kinds of command: a kernel, a kernel of a graph, and a fill.
const KERNEL_KINDS: [u32; 2] = [0x11f0, 0x11f1];
const FILL_KIND: u32 = 0x1207;

/// Libraries that are loaded only while a profiler runs, and that may have the hook.
const TOOLS: [&str; 6] =
    ["libroctracer_tool", "librocprofiler64", "librocprof-sys", "libomnitrace", "libproton", "librpd_tracer"];
/// PyTorch links this, and starts it only inside its own profiler.
const TRACER: &str = "libroctracer64";
/// rocprofv3's library. It leaves the hook alone, as does the rocprofiler-sdk beneath it, which a program may just link.
const INTERCEPTOR: &str = "librocprofiler-sdk-tool";

/// `activity_record_t`, as far as its name.
#[repr(C)]
struct Activity {
    domain: u32,
    kind: u32,
    operation: u32,
    correlation: u64,
    times_ns: [u64; 2],
    device: u32,
    queue: u64,
    /// A count of bytes, unless it is a kernel's.
    name: *const c_char,
}

type Callback = unsafe extern "C" fn(u32, u32, *const Activity) -> c_int;
type Register = unsafe extern "C" fn(Option<Callback>);

/// 0 says that such records are wanted. Null and 1 only ask.
unsafe extern "C" fn receive(domain: u32, operation: u32, activity: *const Activity) -> c_int {
    if domain != OPERATIONS || !matches!(operation, DISPATCH | TRANSFER) || !SINK.is_open() {
        return -1;
    }
    if activity.addr() > 1 {
        // SAFETY: it is a record of this domain.
        let Activity { kind, times_ns, device, name, .. } = unsafe { activity.read() };
        if operation == TRANSFER {
            SINK.add(if kind == FILL_KIND { FILL } else { COPY }, device, times_ns);
        } else if KERNEL_KINDS.contains(&kind) && !name.is_null() {
            // SAFETY: a kernel's name is a C string that lasts for this call.
            SINK.add(unsafe { CStr::from_ptr(name) }.to_string_lossy().trim_end_matches(".kd"), device, times_ns);
        }
    }
    0
}

fn register(runtime: &Runtime, callback: Option<Callback>) -> Result<()> {
    // SAFETY: the library is loaded already and for good, and that is the function's type.
    unsafe {
        let library = libloading::Library::new(&runtime.path).map_err(|error| refusal(load_failure(&error)))?;
        let register = library.get::<Register>(b"hipRegisterTracerCallback").map_err(|_| {
            refusal(format_args!(
                "{} has no hipRegisterTracerCallback, which came with HIP 5.3",
                runtime.path.display()
            ))
        })?;
        register(callback);
    }
    Ok(())
}

/// The hook has one slot, which cannot be read, so taking it would end a profiler's records for good.
pub(super) fn start(runtime: &Runtime) -> Result<()> {
    const BUILT_IN_PROFILER: &str = "GPU_CLR_PROFILE_OUTPUT";
    if let Some(library) = already_loaded(INTERCEPTOR) {
        let library = library.display();
        return Err(refusal(format_args!(
            "the profiler {library} intercepts each dispatch, which may change its time; run without it"
        )));
    }
    let tracer = if already_loaded("libtorch").is_some() { None } else { already_loaded(TRACER) };
    if let Some(library) = TOOLS.into_iter().find_map(already_loaded).or(tracer) {
        let library = library.display();
        return Err(refusal(format_args!("the profiler {library} is loaded, and HIP has one hook; run without it")));
    }
    if variable(BUILT_IN_PROFILER).is_some() {
        return Err(refusal(format_args!("{BUILT_IN_PROFILER} gives HIP's one hook to its own profiler; unset it")));
    }
    register(runtime, Some(receive))
}

pub(super) fn stop(runtime: &Runtime) {
    register(runtime, None).unwrap_or_else(crate::log);
}
