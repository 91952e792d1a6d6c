//! Has the library of the setting `KERNELS` do a launch's work.

use crate::log::Launch;
use crate::runtime::Runtime;
use std::ffi::{CStr, c_char};

/// What a kernel reaches the device's memory through.
#[repr(C)]
struct Device<'a> {
    /// Gives null outside the allocations.
    locate: extern "C" fn(&mut Device, usize, usize) -> *mut u8,
    variable: unsafe extern "C" fn(&mut Device, *const c_char) -> usize,
    runtime: &'a mut Runtime,
    module: usize,
}

extern "C" fn locate(device: &mut Device, address: usize, bytes: usize) -> *mut u8 {
    let found = device.runtime.locate_anywhere(address, bytes).ok();
    device.runtime.has_faulted |= found.is_none();
    found.map_or(std::ptr::null_mut(), |(_, kept)| kept)
}

unsafe extern "C" fn variable(device: &mut Device, name: *const c_char) -> usize {
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    device.runtime.modules[&device.module].variables.get(&*name).map_or(0, |(address, _)| *address)
}

impl Runtime {
    pub fn run_on_host(&mut self, function: usize, launch: &Launch) {
        type Run = unsafe extern "C" fn(&mut Device, *const c_char, *const u8, u64);
        let Some((library, function)) = self.settings.host_kernels.as_ref().zip(self.function_at(function).ok()) else {
            return;
        };
        // SAFETY: that is the function's type, and the arguments fit the kernel.
        unsafe {
            let run = *library.get::<Run>(b"run_kernel").expect("the library has run_kernel");
            let (name, module) = (function.name.clone(), function.module);
            run(
                &mut Device { locate, variable, runtime: self, module },
                name.as_ptr(),
                launch.arguments.as_ptr(),
                launch.global[0],
            );
        }
    }
}
