//! Turns errors and panics into a status and a message.

use hiptime::{Error, Result};
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// How a call ended. Later versions may add codes.
#[repr(C)]
pub enum hiptime_status {
    HIPTIME_OK = 0,
    /// An argument, a file or an option is not valid.
    HIPTIME_ERROR_INPUT = 1,
    /// The device, its runtime, a compiler or the worker program is missing.
    HIPTIME_ERROR_UNAVAILABLE = 2,
    /// The buffers do not fit in the device's free memory.
    HIPTIME_ERROR_OUT_OF_MEMORY = 3,
    /// The source did not compile. The message has the diagnostics.
    HIPTIME_ERROR_COMPILE = 4,
    /// The arguments or the launch's shape do not fit the kernel or the device.
    HIPTIME_ERROR_MISMATCH = 5,
    /// The runtime refused a call.
    HIPTIME_ERROR_DEVICE = 6,
    /// A kernel crashed, or wrote outside its buffers.
    HIPTIME_ERROR_FAULT = 7,
    /// A launch did not end in time.
    HIPTIME_ERROR_TIMEOUT = 8,
    /// The timed callback returned something other than 0.
    HIPTIME_ERROR_CALLBACK = 9,
    /// A bug in hiptime.
    HIPTIME_ERROR_INTERNAL = 10,
    /// A program's outputs are not the expected ones. The message says where, and by how much.
    HIPTIME_ERROR_WRONG = 11,
    /// The check cannot tell a right program from a wrong one. The message says why, and what to do.
    HIPTIME_ERROR_INCONCLUSIVE = 12,
}
use hiptime_status::*;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why this thread's last failed call failed. Never null, and valid until another of the thread's calls fails.
#[unsafe(no_mangle)]
pub extern "C" fn hiptime_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn hiptime_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

pub(crate) fn c_string(text: impl ToString) -> CString {
    CString::new(text.to_string().replace('\0', " ")).unwrap_or_default()
}

/// The body of every exported function that can fail.
#[inline]
pub(crate) fn guarded(body: impl FnOnce() -> Result<()>) -> hiptime_status {
    let (status, message) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return HIPTIME_OK,
        Ok(Err(error)) => (status_of(&error), hiptime::binding::keywords::in_keywords(&error.to_string())),
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            (HIPTIME_ERROR_INTERNAL, format!("a bug in hiptime: {}", cause.unwrap_or("it panicked")))
        }
    };
    // A destructor may call in after the thread's variables are gone.
    let _ = LAST_ERROR.try_with(|last| last.replace(c_string(message)));
    status
}

fn status_of(error: &Error) -> hiptime_status {
    match error {
        Error::Input(_) => HIPTIME_ERROR_INPUT,
        Error::Unavailable(_) | Error::Machine(_) => HIPTIME_ERROR_UNAVAILABLE,
        Error::OutOfMemory(_) => HIPTIME_ERROR_OUT_OF_MEMORY,
        Error::Compile(_) => HIPTIME_ERROR_COMPILE,
        Error::Mismatch(_) => HIPTIME_ERROR_MISMATCH,
        Error::Device(_) => HIPTIME_ERROR_DEVICE,
        Error::Fault(_) => HIPTIME_ERROR_FAULT,
        Error::Timeout(_) => HIPTIME_ERROR_TIMEOUT,
        Error::Call(_) => HIPTIME_ERROR_CALLBACK,
        Error::Wrong(_) => HIPTIME_ERROR_WRONG,
        Error::Inconclusive(_) => HIPTIME_ERROR_INCONCLUSIVE,
        _ => HIPTIME_ERROR_INTERNAL,
    }
}
