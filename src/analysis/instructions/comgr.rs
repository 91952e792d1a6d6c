//! ROCm's disassembler.

use crate::code::Toolchain;
use crate::code::library::{already_loaded, entries_named, load_failure};
use crate::device::toolchain_for;
use crate::error::{Error, Result};
use crate::text::variable;
use hip_sys::libloading::Library;
use std::ffi::{CStr, CString, c_char, c_void};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

const FILE_NAME: &str = "libamd_comgr.so";
const SUCCESS: u32 = 0;

type Read = unsafe extern "C" fn(u64, *mut u8, u64, *mut c_void) -> u64;
type Print = unsafe extern "C" fn(*const c_char, *mut c_void);
type Annotate = extern "C" fn(u64, *mut c_void);

struct Api {
    create: unsafe extern "C" fn(*const c_char, Read, Print, Annotate, *mut u64) -> u32,
    disassemble: unsafe extern "C" fn(u64, u64, *mut c_void, *mut u64) -> u32,
    destroy: unsafe extern "C" fn(u64) -> u32,
}

/// Two versions cannot share a process, so it is the one that is loaded, or that hiprtc or the runtime would load.
fn candidates() -> Vec<PathBuf> {
    if let Some(loaded) = already_loaded("libamd_comgr") {
        return vec![loaded];
    }
    let runtime = match toolchain_for("gfx942") {
        Ok((_, Toolchain::Amd { runtime, .. })) => runtime,
        _ => None,
    };
    let neighbours = variable("HIPTIME_HIPRTC_LIBRARY").map(PathBuf::from).into_iter().chain(runtime);
    let beside = neighbours.flat_map(|library| entries_named(library.parent().unwrap_or(Path::new(".")), FILE_NAME));
    beside.chain([".3", ".2", ""].map(|version| format!("{FILE_NAME}{version}").into())).collect()
}

/// It stays loaded: LLVM's static state does not survive unloading.
fn load(path: &Path) -> Result<Api, String> {
    // SAFETY: this is ROCm's library, whose functions have these types.
    let api = || unsafe {
        let library = Box::leak(Box::new(Library::new(path)?));
        Ok(Api {
            create: *library.get(b"amd_comgr_create_disassembly_info")?,
            disassemble: *library.get(b"amd_comgr_disassemble_instruction")?,
            destroy: *library.get(b"amd_comgr_destroy_disassembly_info")?,
        })
    };
    api().map_err(|error| load_failure(&error))
}

fn api() -> Result<&'static Api> {
    static API: OnceLock<Option<Api>> = OnceLock::new();
    API.get_or_init(|| candidates().iter().find_map(|path| load(path).ok())).as_ref().ok_or_else(|| {
        Error::Unavailable("instructions are decoded by ROCm's comgr, which was not found; install it".into())
    })
}

/// What the callbacks of one call work on.
struct Exchange<'a> {
    bytes: &'a [u8],
    text: String,
}

unsafe extern "C" fn read(from: u64, to: *mut u8, most: u64, exchange: *mut c_void) -> u64 {
    // SAFETY: `exchange` is the one that `decode` passed, and `to` has room for `most` bytes.
    unsafe {
        let Exchange { bytes, .. } = &*exchange.cast::<Exchange>();
        let rest = bytes.get(from as usize..).unwrap_or_default();
        let length = rest.len().min(most as usize);
        std::ptr::copy_nonoverlapping(rest.as_ptr(), to, length);
        length as u64
    }
}

unsafe extern "C" fn print(text: *const c_char, exchange: *mut c_void) {
    // SAFETY: as in `read`, and `text` is a C string.
    unsafe { (*exchange.cast::<Exchange>()).text = CStr::from_ptr(text).to_string_lossy().trim().into() };
}

extern "C" fn annotate(_: u64, _: *mut c_void) {}

pub(super) struct Disassembler {
    api: &'static Api,
    handle: u64,
}

impl Disassembler {
    pub fn new(arch: &str) -> Result<Self> {
        let api = api()?;
        let name = CString::new(format!("amdgcn-amd-amdhsa--{arch}")).unwrap_or_default();
        let mut handle = 0;
        // SAFETY: the name is a C string, and the callbacks have the types that comgr calls them by.
        match unsafe { (api.create)(name.as_ptr(), read, print, annotate, &mut handle) } {
            SUCCESS => Ok(Disassembler { api, handle }),
            _ => Err(Error::Unavailable(format!("this ROCm's comgr cannot decode {arch}; install a newer one"))),
        }
    }

    /// The text and the length of the instruction that `bytes` start with.
    pub fn decode(&self, bytes: &[u8]) -> Option<(String, usize)> {
        let mut exchange = Exchange { bytes, text: String::new() };
        let mut length = 0;
        // SAFETY: the handle is live, and the exchange outlives the call.
        let status = unsafe { (self.api.disassemble)(self.handle, 0, (&raw mut exchange).cast(), &mut length) };
        (status == SUCCESS && (4..=bytes.len() as u64).contains(&length)).then_some((exchange.text, length as usize))
    }
}

impl Drop for Disassembler {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is destroyed once.
        unsafe { (self.api.destroy)(self.handle) };
    }
}
