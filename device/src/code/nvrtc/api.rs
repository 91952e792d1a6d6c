//! NVRTC's functions, and a program that frees itself.
#![allow(non_snake_case)]

use crate::code::hiprtc::CStrings;
use crate::code::library::{entries_named, load_failure};
use crate::error::{Error, Result};
use cudarc::nvrtc::sys::{self, nvrtcProgram};
use hip_sys::libloading;
use hip_sys::libloading::Library;
use std::ffi::{CStr, c_char, c_int};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// Declares functions with cudarc's signatures, but for a plain code: a newer library has codes that its enum lacks.
macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        pub(super) struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> u32,)*
        }
        $(const _: unsafe fn($($parameter),*) -> sys::nvrtcResult = sys::$name;)*

        unsafe fn resolve(library: &Library) -> Result<Api, libloading::Error> {
            Ok(Api { $($name: *unsafe { library.get(stringify!($name).as_bytes()) }?,)* })
        }
    };
}

functions! {
    nvrtcVersion(*mut c_int, *mut c_int);
    nvrtcGetNumSupportedArchs(*mut c_int);
    nvrtcGetSupportedArchs(*mut c_int);
    nvrtcCreateProgram(*mut nvrtcProgram, *const c_char, *const c_char, c_int, *const *const c_char, *const *const c_char);
    nvrtcDestroyProgram(*mut nvrtcProgram);
    nvrtcAddNameExpression(nvrtcProgram, *const c_char);
    nvrtcGetLoweredName(nvrtcProgram, *const c_char, *mut *const c_char);
    nvrtcCompileProgram(nvrtcProgram, c_int, *const *const c_char);
    nvrtcGetProgramLogSize(nvrtcProgram, *mut usize);
    nvrtcGetProgramLog(nvrtcProgram, *mut c_char);
    nvrtcGetCUBINSize(nvrtcProgram, *mut usize);
    nvrtcGetCUBIN(nvrtcProgram, *mut c_char);
    nvrtcGetPTXSize(nvrtcProgram, *mut usize);
    nvrtcGetPTX(nvrtcProgram, *mut c_char);
}

macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),*)) => {
        match ($api.$name)($($argument),*) {
            0 => Ok(()),
            code => Err(Error::Compile(format!("{} failed with code {code}", stringify!($name)))),
        }
    };
}

/// A library is loaded once, and stays.
pub(super) fn load(path: &Path) -> Result<&'static Api> {
    static LOADED: Mutex<Vec<(PathBuf, &'static Api)>> = Mutex::new(Vec::new());
    let mut loaded = crate::lock(&LOADED);
    if let Some((_, api)) = loaded.iter().find(|(known, _)| known == path) {
        return Ok(api);
    }
    // SAFETY: these are NVIDIA's libraries, or ones that the user named as such.
    let open = || unsafe {
        let library = Library::new(path)?;
        let api = resolve(&library)?;
        std::mem::forget(library);
        // NVRTC asks the loader for this one by name, and the loader does not look inside a wheel.
        let real = path.canonicalize().unwrap_or_default();
        let builtins = real.parent().into_iter().flat_map(|folder| entries_named(folder, "libnvrtc-builtins.so."));
        builtins.for_each(|path| std::mem::forget(Library::new(path)));
        Ok(api)
    };
    let api = open().map_err(|error| Error::Unavailable(format!("cannot load NVRTC: {}", load_failure(&error))))?;
    loaded.push((path.into(), Box::leak(Box::new(api))));
    Ok(loaded[loaded.len() - 1].1)
}

impl Api {
    pub fn version(&self) -> Result<[c_int; 2]> {
        let mut major = 0;
        let mut minor = 0;
        // SAFETY: it writes only to locals.
        unsafe { call!(self, nvrtcVersion(&mut major, &mut minor)) }.map(|()| [major, minor])
    }

    /// The compute capabilities that it compiles for, such as 90.
    pub fn capabilities(&self) -> Result<Vec<u32>> {
        let mut count = 0;
        // SAFETY: it writes only to locals.
        unsafe { call!(self, nvrtcGetNumSupportedArchs(&mut count)) }?;
        let mut capabilities = vec![0u32; count.max(0) as usize];
        // SAFETY: the vector has the length that was just reported.
        unsafe { call!(self, nvrtcGetSupportedArchs(capabilities.as_mut_ptr().cast())) }.map(|()| capabilities)
    }
}

pub(super) struct Program(&'static Api, nvrtcProgram);

macro_rules! output {
    ($method:ident, $get_size:ident, $get:ident) => {
        pub fn $method(&self) -> Result<Vec<u8>> {
            let mut length = 0;
            // SAFETY: the program is live, and it writes one length.
            unsafe { call!(self.0, $get_size(self.1, &mut length)) }?;
            let mut bytes = vec![0u8; length];
            if length > 0 {
                // SAFETY: the vector has the length that was just reported.
                unsafe { call!(self.0, $get(self.1, bytes.as_mut_ptr().cast())) }?;
            }
            Ok(bytes)
        }
    };
}

impl Program {
    pub fn new(api: &'static Api, source: String, headers: Vec<(String, String)>) -> Result<Self> {
        let (names, texts): (Vec<_>, Vec<_>) = headers.into_iter().unzip();
        let source = CStrings::new([source])?;
        let names = CStrings::new(names)?;
        let texts = CStrings::new(texts)?;
        let mut raw = std::ptr::null_mut();
        let count = names.pointers.len() as c_int;
        let file = c"kernel.hip".as_ptr();
        let source = source.pointers[0];
        let texts = texts.pointers.as_ptr();
        let names = names.pointers.as_ptr();
        // SAFETY: the arrays hold `count` C strings each.
        unsafe { call!(api, nvrtcCreateProgram(&mut raw, source, file, count, texts, names)) }
            .map(|()| Program(api, raw))
    }

    /// Has a template's instance compiled, so that [`Program::symbol_of`] knows it.
    pub fn instantiate(&self, name: &str) -> Result<()> {
        let name = CStrings::new([name])?;
        // SAFETY: the program is live, and the name is a C string.
        unsafe { call!(self.0, nvrtcAddNameExpression(self.1, name.pointers[0])) }
    }

    pub fn compile(&self, options: Vec<String>) -> Result<()> {
        let options = CStrings::new(options)?;
        // SAFETY: the program is live, and the array holds that many C strings.
        unsafe {
            call!(self.0, nvrtcCompileProgram(self.1, options.pointers.len() as c_int, options.pointers.as_ptr()))
        }
    }

    pub fn symbol_of(&self, name: &str) -> Result<String> {
        let name = CStrings::new([name])?;
        let mut symbol = c"".as_ptr();
        // SAFETY: the program is live, and the name is a C string.
        unsafe { call!(self.0, nvrtcGetLoweredName(self.1, name.pointers[0], &mut symbol)) }?;
        // SAFETY: it is a C string that lives as long as the program.
        Ok(unsafe { CStr::from_ptr(symbol) }.to_string_lossy().into())
    }

    output!(log, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
    output!(cubin, nvrtcGetCUBINSize, nvrtcGetCUBIN);
    output!(ptx, nvrtcGetPTXSize, nvrtcGetPTX);
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program was created, and is destroyed once.
        drop(unsafe { call!(self.0, nvrtcDestroyProgram(&mut self.1)) });
    }
}
