//! The tests' side: a private copy of the library, its settings and its log.

use crate::log::Log;
use std::ffi::{CStr, CString, c_char, c_void};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub(crate) type Receive = unsafe extern "C" fn(json: *const c_char, into: *mut c_void);

/// Where cargo left the library, for a test or a benchmark that has this crate as a dependency.
pub fn library() -> PathBuf {
    let path = std::env::current_exe().expect("this program has a path").with_file_name("libhiptime_standin.so");
    assert!(path.is_file(), "{} was not built", path.display());
    path
}

/// A copy of the library, loaded into this process with a state of its own.
pub struct StandIn {
    /// HIP's functions, to play the host program.
    pub api: hip_sys::Hip,
    library: &'static libloading::Library,
    file: tempfile::TempPath,
    violations: Mutex<Vec<String>>,
}

impl StandIn {
    pub fn new(settings: &[(&str, &str)]) -> Self {
        // Not named as HIP is, or a test that names no library would find it among those already loaded.
        let file = tempfile::Builder::new().prefix("standin").suffix(".so").tempfile().unwrap().into_temp_path();
        std::fs::copy(library(), &file).unwrap();
        // SAFETY: it is this crate's library. It stays loaded, so that the loader never takes another file for it.
        let (library, api) = unsafe { (libloading::Library::new(&*file), hip_sys::Hip::new(&*file)) };
        let library = Box::leak(Box::new(library.unwrap()));
        let standin = StandIn { api: api.unwrap(), library, file, violations: Mutex::default() };
        settings.iter().for_each(|(name, value)| standin.set(name, value));
        standin
    }

    pub fn path(&self) -> &Path {
        &self.file
    }

    pub fn set(&self, name: &str, value: &str) {
        type Set = unsafe extern "C" fn(*const c_char, *const c_char) -> bool;
        let [c_name, c_value] = [name, value].map(|text| CString::new(text).unwrap());
        // SAFETY: that is the function's type.
        let understood = unsafe { self.library.get::<Set>(b"standin_set").unwrap()(c_name.as_ptr(), c_value.as_ptr()) };
        assert!(understood, "the stand-in has no setting {name}={value}");
    }

    fn report(&self) -> (Log, Vec<String>) {
        unsafe extern "C" fn receive(json: *const c_char, into: *mut c_void) {
            unsafe { (*into.cast::<Vec<u8>>()).extend(CStr::from_ptr(json).to_bytes()) };
        }
        type Report = unsafe extern "C" fn(Receive, *mut c_void);
        let mut json = Vec::<u8>::new();
        // SAFETY: that is the function's type, and `receive` is given the vector that it expects.
        unsafe { self.library.get::<Report>(b"standin_report").unwrap()(receive, (&raw mut json).cast()) };
        let (log, live): (Log, _) = serde_json::from_slice(&json).unwrap();
        self.violations.lock().unwrap().extend(log.violations());
        (log, live)
    }

    /// The calls since the last look at the stand-in.
    pub fn take_log(&self) -> Log {
        self.report().0
    }

    /// The violations that were not yet taken.
    pub fn take_violations(&self) -> Vec<String> {
        self.report();
        std::mem::take(&mut self.violations.lock().unwrap())
    }

    /// The kind of each thing that was made and not released.
    pub fn live(&self) -> Vec<String> {
        self.report().1
    }
}

/// Every test that uses a stand-in also asserts that no rule was broken and that nothing leaked.
impl Drop for StandIn {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.take_violations(), [""; 0], "violations");
            assert_eq!(self.live(), [""; 0], "leaks");
        }
    }
}
