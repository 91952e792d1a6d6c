//! The hook's domain of API calls, with HIP 6's layout.

use crate::launch::QUIET_LAUNCHES;
use crate::log::Launch;
use crate::runtime::{enter, runtime};
use crate::settings::QUIET;
use hip_sys::*;
use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::sync::atomic::Ordering::Relaxed;

/// The number of each is its place, which is not that of any real version.
pub const NAMES: [&CStr; 19] = [
    c"unknown",
    c"hipLaunchKernel",
    c"hipExtLaunchKernel",
    c"hipLaunchCooperativeKernel",
    c"hipLaunchKernelExC",
    c"hipModuleLaunchKernel",
    c"hipExtModuleLaunchKernel",
    c"hipModuleLaunchCooperativeKernel",
    c"hipDrvLaunchKernelEx",
    c"hipGraphLaunch",
    c"hipGraphInstantiateWithFlags",
    c"hipGraphExecKernelNodeSetParams",
    c"hipGraphExecDestroy",
    c"hipModuleLoadData",
    c"hipModuleGetFunction",
    c"hipStreamBeginCapture",
    c"hipStreamEndCapture",
    c"hipMemAddressReserve",
    c"hipMemMap",
];

thread_local! {
    pub static CURRENT_CALL: Cell<u64> = const { Cell::new(0) };
}

type Phase = Option<unsafe extern "C" fn(u32, *mut Record)>;

/// `hip_api_trace_data_t`.
#[repr(C)]
struct Record {
    correlation: u64,
    phase: u32,
    arguments: [u64; 188],
    own: [u64; 2],
    enter: Phase,
    exit: Phase,
}

/// Two members of 4 bytes, as one of a struct's words.
pub fn pair(first: u32, second: u32) -> usize {
    first as usize | (second as usize) << 32
}

/// Two `dim3`.
pub fn sizes([a, b, c]: [u32; 3], [d, e, f]: [u32; 3]) -> [usize; 3] {
    [pair(a, b), pair(c, d), pair(e, f)]
}

/// What the runtime leaves unfilled.
pub const UNSET: usize = 0x5a5a_5a5a_5a5a_5a5a;

/// Tells the hook of a call around making it. `arguments` are the words of the call's struct in hip_prof_str.h.
pub fn reported(function: &str, arguments: &[usize], call: impl FnOnce() -> hipError_t) -> hipError_t {
    let operation = || NAMES.iter().position(|name| name.to_bytes() == function.as_bytes());
    let hook = runtime().hook;
    let Some((hook, operation)) = hook.and_then(|hook| Some((hook, operation()? as u32))) else { return call() };
    // SAFETY: the hook is given the record that it expects. One that misses the two functions calls an unmapped address.
    unsafe {
        let mut record = std::mem::MaybeUninit::<Record>::uninit();
        record.as_mut_ptr().write_bytes(0x5a, 1);
        let record = record.as_mut_ptr();
        if hook(3, operation, record.cast()) != 0 {
            return call();
        }
        CURRENT_CALL.set((*record).correlation);
        if let Some(enter) = (*record).enter {
            (&raw mut (*record).arguments).cast::<usize>().copy_from(arguments.as_ptr(), arguments.len());
            enter(operation, record);
        }
        let code = call();
        (*record).exit.into_iter().for_each(|exit| exit(operation, record));
        CURRENT_CALL.set(0);
        code
    }
}

/// A launch call's own arguments.
pub struct Given {
    pub function: usize,
    pub stream: usize,
    pub separate: *mut *mut c_void,
    pub extra: *mut *mut c_void,
    pub launch: Launch,
}

/// As the runtime does, it asks the hook about dispatches when it has accepted one, and holds no lock meanwhile.
pub unsafe fn launch(
    name: &str,
    words: &[usize],
    Given { function, stream, separate, extra, launch }: Given,
) -> hipError_t {
    reported(name, words, || {
        let hook = runtime().hook;
        if let Some(hook) = hook.filter(|_| runtime().would_queue(function, stream, &launch)) {
            unsafe { hook(2, 0, std::ptr::null()) };
        }
        enter(name, |hip| {
            let arguments = unsafe { hip.arguments(function, separate, extra) }?;
            hip.launch(function, stream, Launch { arguments, ..launch })
        })
    })
}

/// The short cut of the setting `QUIET`, for the calls that hiptime's own loops make.
pub fn is_only_counted() -> bool {
    // A locked addition would cost more than the overhead that is being measured.
    QUIET.load(Relaxed).then(|| QUIET_LAUNCHES.store(QUIET_LAUNCHES.load(Relaxed) + 1, Relaxed)).is_some()
}
