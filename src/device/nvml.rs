//! What NVIDIA's driver tells of a GPU.

use std::ffi::{CString, c_char, c_void};
use std::sync::LazyLock;

const SHADER_CLOCK: u32 = 1;

struct Api {
    device_at: unsafe extern "C" fn(*const c_char, *mut *mut c_void) -> u32,
    clock: unsafe extern "C" fn(*mut c_void, u32, *mut u32) -> u32,
}

// SAFETY: this is the driver's library, and these are its types. It is never unloaded.
static API: LazyLock<Option<Api>> = LazyLock::new(|| unsafe {
    let library = std::mem::ManuallyDrop::new(libloading::Library::new("libnvidia-ml.so.1").ok()?);
    let device_at = *library.get(b"nvmlDeviceGetHandleByPciBusId_v2").ok()?;
    let api = Api { device_at, clock: *library.get(b"nvmlDeviceGetClockInfo").ok()? };
    (library.get::<unsafe extern "C" fn() -> u32>(b"nvmlInit_v2").ok()?() == 0).then_some(api)
});

pub(super) fn clock_mhz(pci: &str) -> Option<u32> {
    let (api, address, mut device, mut mhz) = (API.as_ref()?, CString::new(pci).ok()?, std::ptr::null_mut(), 0);
    // SAFETY: they write only to locals.
    unsafe { (api.device_at)(address.as_ptr(), &mut device) == 0 && (api.clock)(device, SHADER_CLOCK, &mut mhz) == 0 }
        .then_some(mhz)
}
