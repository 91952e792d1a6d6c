//! Finds and loads `libamdhip64`, and turns its codes into errors.
#![allow(non_upper_case_globals)]

use crate::code::library::{all_loaded, already_loaded, entries_named, load_failure, site_packages, under_variables};
use crate::error::{Error, Result};
use crate::text::variable;
use hip_sys::libloading;
use hip_sys::*;
use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub(in crate::device) const LIBRARY_VARIABLE: &str = "HIPTIME_HIP_LIBRARY";
const NAME: &str = "libamdhip64.so";

/// A loaded runtime. It is never unloaded: its threads outlive any context.
pub(super) struct Runtime {
    pub api: hip_sys::Hip,
    pub path: PathBuf,
    /// Major, minor and patch.
    pub version: [i32; 3],
}

/// Calls a function of the runtime, and gives its code. Like the function, it is unsafe.
macro_rules! try_call {
    ($runtime:expr, $name:ident($($argument:expr),*)) => {
        match &$runtime.api.$name {
            Ok(function) => function($($argument),*),
            Err(_) => hip_sys::hipErrorSharedObjectSymbolNotFound,
        }
    };
}

/// Calls a function of the runtime, and gives an error that names it.
macro_rules! call {
    ($runtime:expr, $name:ident($($argument:expr),*)) => {
        match $crate::device::hip::runtime::try_call!($runtime, $name($($argument),*)) {
            hip_sys::hipSuccess => Ok(()),
            code => Err($runtime.failure(stringify!($name), code)),
        }
    };
}
pub(super) use {call, try_call};

pub fn version_parts(number: i32) -> [i32; 3] {
    [number / 10_000_000, number / 100_000 % 100, number % 100_000]
}

pub(in crate::device) fn is_named_or_loaded() -> bool {
    variable(LIBRARY_VARIABLE).is_some() || already_loaded("libamdhip64").is_some()
}

/// Where installations keep it. A bare name is left to the system's loader.
fn usual_places() -> Vec<PathBuf> {
    let in_packages =
        site_packages().into_iter().flat_map(|root| [root.join("_rocm_sdk_core/lib"), root.join("torch/lib")]);
    let inside = |folder: PathBuf| entries_named(&folder, NAME).into_iter().next();
    let preferred = in_packages.chain(under_variables(&["ROCM_PATH", "HIP_PATH", "CONDA_PREFIX"], "lib"));
    let sonames = ["7", "6", "5"].map(|major| PathBuf::from(format!("{NAME}.{major}")));
    let cores = entries_named(Path::new("/opt/rocm"), "core").into_iter().map(|core| core.join("lib"));
    preferred
        .filter_map(inside)
        .chain(sonames)
        .chain(["/opt/rocm/lib".into()].into_iter().chain(cores).filter_map(inside))
        .collect()
}

/// Where the runtime that would be used is. None is started, as that may fail with no GPU.
pub(in crate::device) fn installed_path() -> Result<Option<PathBuf>> {
    let locate = |path: &PathBuf| {
        // SAFETY: this is ROCm's library, or one that the user named as such. It stays loaded, as a runtime does.
        let api =
            std::mem::ManuallyDrop::new(unsafe { hip_sys::Hip::new(path) }.map_err(|error| load_failure(&error))?);
        Ok::<_, String>(
            api.hipRuntimeGetVersion
                .as_ref()
                .ok()
                .and_then(|function| crate::code::library::containing(*function as usize)),
        )
    };
    match variable(LIBRARY_VARIABLE) {
        Some(path) => locate(&path.into()).map_err(|cause| Error::Unavailable(cause).within(LIBRARY_VARIABLE)),
        None => Ok(already_loaded("libamdhip64").or_else(|| usual_places().iter().find_map(|path| locate(path).ok()?))),
    }
}

impl Runtime {
    /// Streams and allocations belong to one copy of the runtime, so a copy that is already loaded comes before any
    /// that is only installed.
    pub fn find(named: Option<&Path>) -> Result<&'static Runtime> {
        if let Some(path) = named.map(Path::to_owned).or_else(|| variable(LIBRARY_VARIABLE).map(PathBuf::from)) {
            return Self::load(&path)
                .map_err(|error| error.within(if named.is_some() { "the HIP library" } else { LIBRARY_VARIABLE }));
        }
        if let Some(path) = already_loaded("libamdhip64") {
            return Self::load(&path);
        }
        let mut broken = None;
        for path in usual_places() {
            match Self::load(&path) {
                Ok(runtime) => return Ok(runtime),
                Err(error) if path.is_absolute() => broken = broken.or(Some(format!(" ({error})"))),
                Err(_) => {}
            }
        }
        let broken = broken.unwrap_or_default();
        Err(Error::Unavailable(format!(
            "no HIP runtime ({NAME}) was found{broken}; install ROCm, or set ROCM_PATH or {LIBRARY_VARIABLE}"
        )))
    }

    fn load(path: &Path) -> Result<&'static Runtime> {
        static LOADED: Mutex<Vec<&'static Runtime>> = Mutex::new(Vec::new());
        let mut loaded = crate::lock(&LOADED);
        // SAFETY: this is ROCm's library, or one that the user named as such.
        let api = unsafe { hip_sys::Hip::new(path) }.map_err(|error| Error::Unavailable(load_failure(&error)))?;
        let Ok(get_version) = api.hipRuntimeGetVersion else {
            return Err(Error::Unavailable(format!("{} is not a HIP runtime", path.display())));
        };
        let is_same = |runtime: &&&Runtime| {
            runtime.api.hipRuntimeGetVersion.as_ref().is_ok_and(|known| *known as usize == get_version as usize)
        };
        if let Some(runtime) = loaded.iter().find(is_same) {
            return Ok(runtime);
        }
        let path = crate::code::library::containing(get_version as usize).unwrap_or_else(|| path.into());
        let runtime = Box::leak(Box::new(Runtime { api, path, version: [0; 3] }));
        let mut number = 0;
        // SAFETY: it writes only to locals.
        unsafe { call!(runtime, hipRuntimeGetVersion(&mut number)) }?;
        let version = version_parts(number);
        runtime.version = version;
        if version[0] < 5 {
            return Err(Error::Unavailable(format!(
                "{} is HIP {}; hiptime needs 5 or later",
                runtime.path.display(),
                version[0]
            )));
        }
        if version[0] == 5 {
            // SAFETY: the mangled name spells the same signature.
            runtime.api.hipExtModuleLaunchKernel = unsafe {
                let library = libloading::Library::new(&runtime.path);
                library.and_then(|library| library.get(EXT_LAUNCH_IN_HIP_5.as_bytes()).map(|symbol| *symbol))
            };
        }
        loaded.push(runtime);
        Ok(runtime)
    }

    /// Each copy of the runtime has queues of its own, which no other's events see.
    pub fn check_is_alone(&self) -> Result<()> {
        let is_other = |path: &PathBuf| *path != self.path && path.canonicalize().ok() != self.path.canonicalize().ok();
        let Some(other) = all_loaded("libamdhip64").find(is_other) else { return Ok(()) };
        let own = self.path.display();
        let other = other.display();
        Err(Error::Unavailable(format!(
            "two HIP runtimes are loaded, {own} and {other}, and work on the second would not be timed; load your framework before opening a device, or set {LIBRARY_VARIABLE} to its runtime"
        )))
    }

    pub fn device_count(&self) -> Result<u32> {
        let mut count = 0;
        // SAFETY: it writes only to locals.
        match unsafe { try_call!(self, hipGetDeviceCount(&mut count)) } {
            hipSuccess => Ok(count.max(0) as u32),
            hipErrorNoDevice | hipErrorInvalidDevice => {
                self.forget_error();
                Ok(0)
            }
            code => Err(self.failure("hipGetDeviceCount", code)),
        }
    }

    /// From HIP 7 an error stays until it is read, and the host's framework would find ours.
    pub fn forget_error(&self) {
        // SAFETY: it takes no pointer.
        unsafe { try_call!(self, hipGetLastError()) };
    }

    #[cold]
    pub fn failure(&self, function: &str, code: hipError_t) -> Error {
        self.forget_error();
        // SAFETY: it gives a static string or null.
        let name = self
            .api
            .hipGetErrorName
            .as_ref()
            .ok()
            .map(|name_of| unsafe { name_of(code) })
            .filter(|name| !name.is_null());
        // SAFETY: as above.
        let name = name.map_or("error".into(), |name| unsafe { CStr::from_ptr(name) }.to_string_lossy());
        let message = format!("{function} failed with {name} ({code})");
        match code {
            hipErrorOutOfMemory => Error::OutOfMemory(message),
            hipErrorIllegalAddress | hipErrorLaunchFailure | hipErrorAssert => Error::Fault(message),
            hipErrorStreamCaptureUnsupported | hipErrorStreamCaptureInvalidated => {
                Error::Device(format!("{message}; a graph cannot capture the default stream, a wait or an allocation"))
            }
            _ => Error::Device(message),
        }
    }
}
