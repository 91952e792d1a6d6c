//! `hipRegisterTracerCallback`. As from HIP 6.3, records come only with a wait for a stream or the device.

use crate::runtime::{Outcome, Runtime, demand};
use hip_sys::*;
use std::ffi::{CString, c_char, c_int};

/// The driver counts the host's processors among its nodes.
const FIRST_NODE: i32 = 2;
const EPOCH_NS: u64 = 1 << 40;

#[repr(C)]
pub struct Activity {
    domain: u32,
    kind: u32,
    operation: u32,
    correlation: u64,
    times_ns: [u64; 2],
    device: i32,
    queue: u64,
    name: *const c_char,
}

pub type Callback = unsafe extern "C" fn(u32, u32, *const Activity) -> c_int;

/// A kernel within some work, or a copy if it has no name.
#[derive(Clone)]
pub struct Dispatch {
    pub name: Option<String>,
    /// What the hook called the API call that queued it.
    pub call: u64,
    pub times_ns: [u64; 2],
}

impl Dispatch {
    pub fn later_by(&self, nanos: u64) -> Self {
        Dispatch { times_ns: self.times_ns.map(|time| time + nanos), ..self.clone() }
    }
}

impl Runtime {
    /// HIP 6.4 reads a small result back with a kernel, whose record it takes from the copy's without looking.
    pub fn crash_if_only_kernels_are_recorded(&self) {
        // SAFETY: 1 only asks.
        let wants = |operation| self.hook.is_some_and(|hook| unsafe { hook(2, operation, 1 as _) } == 0);
        if self.settings.version == 6 && wants(0) && !wants(1) {
            // SAFETY: it takes no pointer.
            unsafe { libc::raise(libc::SIGSEGV) };
        }
    }

    pub fn deliver_records(&mut self) -> Outcome {
        let finished = std::mem::take(&mut self.finished);
        let Some(hook) = self.hook else { return Ok(()) };
        // SAFETY: null and 1 are the questions.
        let (takes_calls, _) = unsafe { (hook(3, 0, std::ptr::null()) == 0, hook(2, 0, 1 as _)) };
        demand!(!takes_calls, hipErrorInvalidValue, "the hook wants API calls, and gave no functions for them");
        for (device, Dispatch { name, call, times_ns }) in finished {
            let Some(left) = self.settings.records_left.checked_sub(1) else { break };
            self.settings.records_left = left;
            let (kind, operation) = if name.is_some() { (0x11f0, 0) } else { (0x11f5, 1) };
            if name.is_some() && name == self.settings.unrecorded {
                continue;
            }
            let (name, scale) =
                (name.map(|name| CString::new(name).expect("a symbol has no NUL")), self.settings.record_scale);
            let activity = Activity {
                domain: 2,
                kind,
                operation,
                correlation: call,
                times_ns: times_ns.map(|time| EPOCH_NS + time * scale),
                device: FIRST_NODE + device,
                queue: 0,
                // A copy has its size there.
                name: name.as_ref().map_or(4096 as _, |name| name.as_ptr()),
            };
            // SAFETY: the record and its name outlive the call.
            unsafe { hook(2, operation, &activity) };
        }
        Ok(())
    }
}
