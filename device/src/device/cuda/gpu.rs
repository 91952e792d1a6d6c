//! Calling the driver in one device's primary context, which is the one that the CUDA runtime and frameworks use.

use super::driver::{Driver, call};
use crate::error::Result;
use cudarc::driver::sys::{CUcontext, CUdevice};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Clone, Copy)]
pub(super) struct Gpu {
    pub driver: &'static Driver,
    pub device: CUdevice,
    pub context: &'static AtomicUsize,
}

/// Puts back the thread's previous context, which the host's framework relies on.
pub(super) struct Selected(Option<&'static Driver>);

impl Drop for Selected {
    #[inline]
    fn drop(&mut self) {
        if let Some(driver) = self.0 {
            // SAFETY: it writes only to locals.
            drop(unsafe { call!(driver, cuCtxPopCurrent_v2(&mut null_mut())) });
        }
    }
}

impl Gpu {
    #[inline]
    pub fn select(self) -> Result<Selected> {
        let own = self.primary_context()?;
        let mut current = null_mut();
        // SAFETY: it writes only to locals.
        unsafe { call!(self.driver, cuCtxGetCurrent(&mut current)) }?;
        if current == own {
            return Ok(Selected(None));
        }
        // SAFETY: a primary context is never released.
        unsafe { call!(self.driver, cuCtxPushCurrent_v2(own)) }.map(|()| Selected(Some(self.driver)))
    }

    /// A context takes hundreds of megabytes and much of a second. So listing a device makes none, and one that was
    /// made is kept, as the CUDA runtime keeps it.
    #[inline]
    fn primary_context(self) -> Result<CUcontext> {
        let mut context = self.context.load(Ordering::Acquire) as CUcontext;
        if context.is_null() {
            // SAFETY: it writes only to locals.
            unsafe { call!(self.driver, cuDevicePrimaryCtxRetain(&mut context, self.device)) }?;
            self.context.store(context as usize, Ordering::Release);
        }
        Ok(context)
    }
}

/// Calls the driver with this device's context current.
macro_rules! on {
    ($gpu:expr, $($call:tt)*) => {
        $gpu.select().and_then(|_selected| $crate::device::cuda::driver::call!($gpu.driver, $($call)*))
    };
}

/// A handle that `$destroy` releases after the call in brackets, even if its context cannot be made current. A failure
/// has nowhere to go but the log.
macro_rules! handle {
    ($gpu:expr, $raw:expr, $([$first:ident])? $destroy:ident) => {{
let gpu = $gpu;
let raw = $raw as usize;
        Handle::new(raw, move || {
            let _selected = gpu.select();
            $(drop($crate::device::cuda::driver::call!(gpu.driver, $first()));)?
            $crate::device::cuda::driver::call!(gpu.driver, $destroy(raw as _))
                .unwrap_or_else(crate::log)
        })
    }};
}
pub(super) use {handle, on};
