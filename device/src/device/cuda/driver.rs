//! Finds and loads `libcuda`, and turns its codes into errors.

use super::api::Api;
use crate::code::library::{already_loaded, containing, load_failure};
use crate::error::{Error, Result};
use crate::text::variable;
use cudarc::driver::sys::CUresult::{self, *};
use hip_sys::libloading;
use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;

pub(in crate::device) const LIBRARY_VARIABLE: &str = "HIPTIME_CUDA_LIBRARY";
const NAME: &str = "libcuda.so.1";
/// Where WSL, NixOS and some container hosts keep the driver, out of the loader's sight.
const OTHER_FOLDERS: [&str; 3] = ["/usr/lib/wsl/lib", "/run/opengl-driver/lib", "/usr/local/nvidia/lib64"];

/// After any of these the context is lost, and every call gives the same code until the process ends.
const FAULTS: [CUresult; 9] = [
    CUDA_ERROR_ILLEGAL_ADDRESS,
    CUDA_ERROR_LAUNCH_TIMEOUT,
    CUDA_ERROR_ASSERT,
    CUDA_ERROR_HARDWARE_STACK_ERROR,
    CUDA_ERROR_ILLEGAL_INSTRUCTION,
    CUDA_ERROR_MISALIGNED_ADDRESS,
    CUDA_ERROR_INVALID_ADDRESS_SPACE,
    CUDA_ERROR_INVALID_PC,
    CUDA_ERROR_LAUNCH_FAILED,
];
/// Two more that CUDA 12.8 added: a contained bad access to a peer, and tensor memory that a kernel left allocated.
const NEWER_FAULTS: [u32; 2] = [226, 721];

/// A loaded driver. It is never unloaded: its threads outlive any context.
pub(super) struct Driver {
    pub api: Api,
    pub path: PathBuf,
    /// The newest CUDA that it serves: major and minor.
    pub version: [u32; 2],
    /// Each device's primary context, or 0 until it is needed.
    pub contexts: Vec<AtomicUsize>,
}

/// What a call returned.
#[derive(Clone, Copy)]
pub(super) struct Status(pub u32);

impl Status {
    /// What a function that the driver lacks gives.
    pub const MISSING: Self = Status(CUDA_ERROR_NOT_SUPPORTED as u32);

    #[inline]
    pub fn is(self, code: CUresult) -> bool {
        self.0 == code as u32
    }
}

/// Calls a function of the driver, and gives its status.
macro_rules! try_call {
    ($driver:expr, $name:ident($($argument:expr),*)) => {
        match $driver.api.$name {
            Some(function) => $crate::device::cuda::driver::Status(function($($argument),*)),
            None => $crate::device::cuda::driver::Status::MISSING,
        }
    };
}

/// Calls a function of the driver, and gives an error that names it.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),*)) => {
        $driver.check(stringify!($name), $crate::device::cuda::driver::try_call!($driver, $name($($argument),*)))
    };
}
pub(super) use {call, try_call};

pub(in crate::device) fn is_named_or_loaded() -> bool {
    variable(LIBRARY_VARIABLE).is_some() || already_loaded("libcuda.so").is_some()
}

impl Driver {
    pub fn find(named: Option<&Path>) -> Result<&'static Driver> {
        if let Some(path) = named.map(Path::to_owned).or_else(|| variable(LIBRARY_VARIABLE).map(PathBuf::from)) {
            let origin = if named.is_some() { "the CUDA library" } else { LIBRARY_VARIABLE };
            return open(&path).and_then(|library| Self::load(library, &path)).map_err(|error| error.within(origin));
        }
        let others = OTHER_FOLDERS.map(|folder| Path::new(folder).join(NAME));
        let mut places = already_loaded("libcuda.so").into_iter().chain([NAME.into()]).chain(others);
        let (library, path) = places.find_map(|path| Some((open(&path).ok()?, path))).ok_or_else(|| {
            Error::Unavailable(format!(
                "no CUDA driver ({NAME}) was found; install NVIDIA's driver, start the container with --gpus all, or set {LIBRARY_VARIABLE}"
            ))
        })?;
        Self::load(library, &path)
    }

    fn load(library: libloading::Library, path: &Path) -> Result<&'static Driver> {
        static LOADED: Mutex<Vec<&'static Driver>> = Mutex::new(Vec::new());
        let mut loaded = crate::lock(&LOADED);
        // SAFETY: it is forgotten here, and nothing is called unless it has a driver's functions.
        let api = unsafe { Api::resolve(&std::mem::ManuallyDrop::new(library)) };
        let address = |api: &Api| api.cuInit.map(|function| function as usize);
        let Some(own) = address(&api) else {
            return Err(Error::Unavailable(format!("{} is not a CUDA driver", path.display())));
        };
        if let Some(driver) = loaded.iter().find(|known| address(&known.api) == Some(own)) {
            return Ok(driver);
        }
        let path = containing(own).unwrap_or_else(|| path.into());
        let mut driver = Driver { api, path, version: [0; 2], contexts: Vec::new() };
        driver.start().map_err(|error| Error::Unavailable(format!("{}: {error}", driver.path.display())))?;
        loaded.push(Box::leak(Box::new(driver)));
        Ok(loaded[loaded.len() - 1])
    }

    fn start(&mut self) -> Result<()> {
        let mut number = 0;
        let mut count = 0;
        // SAFETY: it writes only to locals.
        unsafe { call!(self, cuDriverGetVersion(&mut number)) }?;
        self.version = [number as u32 / 1000, number as u32 % 1000 / 10];
        if let [major @ ..12, minor] = self.version {
            return Err(Error::Unavailable(format!(
                "it is for CUDA {major}.{minor}; hiptime needs 12 or later (driver 525)"
            )));
        }
        // SAFETY: it takes no pointer.
        let started = unsafe { try_call!(self, cuInit(0)) };
        if !started.is(CUDA_ERROR_NO_DEVICE) {
            self.check("cuInit", started)?;
            // SAFETY: it writes only to locals.
            unsafe { call!(self, cuDeviceGetCount(&mut count)) }?;
        }
        self.contexts.resize_with(count.max(0) as usize, AtomicUsize::default);
        Ok(())
    }

    #[inline]
    pub fn check(&self, function: &str, status: Status) -> Result<()> {
        if status.is(CUDA_SUCCESS) { Ok(()) } else { Err(self.failure(function, status)) }
    }

    #[cold]
    fn failure(&self, function: &str, status: Status) -> Error {
        let Status(code) = status;
        let mut name = std::ptr::null();
        // SAFETY: it writes only to locals.
        unsafe { try_call!(self, cuGetErrorName(code, &mut name)) };
        // SAFETY: it gives a static string or null.
        let name = if name.is_null() { "an error".into() } else { unsafe { CStr::from_ptr(name) }.to_string_lossy() };
        let message = format!("{function} failed with {name} ({code})");
        let is_any = |codes: &[CUresult]| codes.iter().any(|&code| status.is(code));
        if is_any(&FAULTS) || NEWER_FAULTS.contains(&code) {
            Error::Fault(message)
        } else if status.is(CUDA_ERROR_OUT_OF_MEMORY) {
            Error::OutOfMemory(message)
        } else if status.is(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) {
            Error::Mismatch(format!(
                "{message}; the block needs too many registers, or the arguments are not the kernel's"
            ))
        } else if is_any(&[CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED]) {
            Error::Device(format!("{message}; a graph cannot capture the default stream, a wait or an allocation"))
        } else if is_any(&[CUDA_ERROR_STUB_LIBRARY, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH]) {
            Error::Unavailable(format!(
                "{message}; this libcuda is not the running driver's: check LD_LIBRARY_PATH, or reboot after an upgrade"
            ))
        } else {
            Error::Device(message)
        }
    }
}

fn open(path: &Path) -> Result<libloading::Library> {
    // SAFETY: this is NVIDIA's library, or one that the user named as such.
    unsafe { libloading::Library::new(path) }.map_err(|error| Error::Unavailable(load_failure(&error)))
}
