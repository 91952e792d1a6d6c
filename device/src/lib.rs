//! The lower half of hiptime: devices, kernels, events and [`time_loop`]. It builds with no C++ compiler and no ROCm.
//!
//! ```
//! use hiptime_device::{Buffer, Code, Context, Device, Kernel, LaunchConfig, time_loop};
//!
//! let ctx = Context::open(Device::Auto)?;
//! let source = "__global__ void twice(float *x) { x[threadIdx.x] *= 2; }";
//! // SAFETY: the kernel stays inside its buffer.
//! let kernel = unsafe { Kernel::load(&ctx, &Code::source(source), None) }?;
//! let x = Buffer::new(&ctx, &"f32:64".parse()?)?;
//! let config = LaunchConfig::blocks([1], [64]);
//! let per_call = time_loop(&ctx, 100, || kernel.launch(&ctx, &config, &[&x]))?;
//! println!("{per_call} on {}", ctx.info());
//! # Ok::<(), hiptime_device::Error>(())
//! ```
//!
//! The crate `hiptime` has all of these names too, with every feature on. It adds generated inputs, intervals, checks
//! and tuning. The modules that are hidden here are for that crate alone, and change with it.
#![warn(missing_docs)]

#[doc(hidden)]
pub mod calls;
#[doc(hidden)]
pub mod code;
#[doc(hidden)]
pub mod device;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod key;
#[doc(hidden)]
pub mod privacy;
#[doc(hidden)]
pub mod results;
#[doc(hidden)]
pub mod tensor;
#[doc(hidden)]
pub mod text;
mod time_loop;

#[doc(inline)]
pub use {
    code::{Code, inspect},
    device::{Arg, AsArg, Buffer, Context, Event, Kernel, LaunchConfig, devices},
    error::{Error, Result},
    results::{ArgumentInfo, ArgumentKind, Clock, Device, DeviceInfo, KernelInfo, Time, Warning},
    results::{Instruction, InstructionClass, Instructions, LimitedBy, NextOccupancy, Occupancy},
    tensor::{DType, Number, Scalar, Shape},
    time_loop::{LoopTime, time_loop},
};

/// Locks a mutex whether or not a thread panicked holding it: no state here is left half changed.
#[doc(hidden)]
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Tells of something that no call can return.
fn log(message: impl std::fmt::Display) {
    #[cfg(feature = "log")]
    log::debug!("{message}");
    drop(message);
}
