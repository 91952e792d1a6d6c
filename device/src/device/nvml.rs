//! What NVIDIA's driver tells of a GPU.

use hip_sys::libloading;
use std::ffi::{CString, c_char, c_void};
use std::path::Path;
use std::sync::OnceLock;

const NAME: &str = "libnvidia-ml.so.1";
const SHADER_CLOCK: u32 = 1;

struct Api {
    device_at: unsafe extern "C" fn(*const c_char, *mut *mut c_void) -> u32,
    clock: unsafe extern "C" fn(*mut c_void, u32, *mut u32) -> u32,
}

impl Api {
    fn load(path: &Path) -> Option<Self> {
        // SAFETY: this is the driver's library, and these are its types. It is never unloaded.
        unsafe {
            let library = std::mem::ManuallyDrop::new(libloading::Library::new(path).ok()?);
            let device_at = *library.get(b"nvmlDeviceGetHandleByPciBusId_v2").ok()?;
            let api = Api { device_at, clock: *library.get(b"nvmlDeviceGetClockInfo").ok()? };
            (library.get::<unsafe extern "C" fn() -> u32>(b"nvmlInit_v2").ok()?() == 0).then_some(api)
        }
    }

    /// It is installed with the driver, whose folder the loader may not know.
    fn find(driver: &Path) -> Option<Self> {
        Self::load(&driver.with_file_name(NAME)).or_else(|| Self::load(Path::new(NAME)))
    }
}

pub(super) fn clock_mhz(driver: &Path, pci: &str) -> Option<u32> {
    static API: OnceLock<Option<Api>> = OnceLock::new();
    let api = API.get_or_init(|| Api::find(driver)).as_ref()?;
    let address = CString::new(pci).ok()?;
    let mut device = std::ptr::null_mut();
    let mut mhz = 0;
    // SAFETY: they write only to locals.
    unsafe { (api.device_at)(address.as_ptr(), &mut device) == 0 && (api.clock)(device, SHADER_CLOCK, &mut mhz) == 0 }
        .then_some(mhz)
}
