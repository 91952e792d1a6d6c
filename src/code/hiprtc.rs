//! ROCm's run-time compiler.

use super::builtin;
use super::compiler::{self, BFLOAT16_HEADERS, C_HEADERS, Compiled, Compiler, HIP_HEADERS, Unit};
use super::library::{entries_named, file_identity, load_failure};
use crate::error::{Error, Result, input};
use crate::key::{Compile, KeyBuilder};
use crate::text::variable;
use hip_sys::{HIPRTC_SUCCESS, hiprtcProgram};
use std::ffi::{CString, c_char};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const PRELUDE: &str = "#include \"hiptime/hiprtc.h\"\n#include <hip/hip_bfloat16.h>";

/// hiprtc has `hip_bfloat16` built in from version 6, and `__hip_bfloat16` from 7.
const BFLOAT16: [&str; 2] = [
    "#if HIP_VERSION_MAJOR < 6\n#include \"hiptime/bfloat16.h\"\n#endif\n",
    "#if HIP_VERSION_MAJOR < 7\n#include \"hiptime/bfloat16.h\"\n#endif\n",
];

pub(super) struct Hiprtc {
    library: PathBuf,
    target: String,
}

impl Hiprtc {
    /// Takes the one that belongs to `runtime`: beside it, or in HIP 5 inside it.
    pub fn find(target: &str, runtime: Option<&Path>) -> Option<Self> {
        let named = variable("HIPTIME_HIPRTC_LIBRARY").map(PathBuf::from);
        let beside = || entries_named(runtime?.parent()?, "libhiprtc.so").into_iter().next();
        let inside = || {
            runtime.filter(|runtime| load(runtime).is_ok_and(|api| api.hiprtcCreateProgram.is_ok())).map(Path::to_owned)
        };
        Some(Hiprtc { library: named.or_else(beside).or_else(inside)?, target: target.into() })
    }
}

/// A library is loaded once and stays: LLVM's static state does not survive unloading.
fn load(path: &Path) -> Result<&'static hip_sys::Hiprtc> {
    static LOADED: Mutex<Vec<(PathBuf, &'static hip_sys::Hiprtc)>> = Mutex::new(Vec::new());
    let mut loaded = crate::lock(&LOADED);
    if let Some((_, api)) = loaded.iter().find(|(known, _)| known == path) {
        return Ok(api);
    }
    // SAFETY: this is ROCm's library, or one that the user named as such.
    let api = unsafe { hip_sys::Hiprtc::new(path) };
    let api = api.map_err(|error| Error::Unavailable(format!("cannot load hiprtc: {}", load_failure(&error))))?;
    loaded.push((path.into(), Box::leak(Box::new(api))));
    Ok(loaded[loaded.len() - 1].1)
}

/// C strings, and the array of pointers to them.
pub(super) struct CStrings {
    _owned: Vec<CString>,
    pub pointers: Vec<*const c_char>,
}

impl CStrings {
    pub fn new(texts: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Result<Self> {
        let owned = texts.into_iter().map(CString::new).collect::<Result<Vec<_>, _>>();
        let owned = owned.map_err(|_| input!("a compiler option holds a NUL character"))?;
        Ok(CStrings { pointers: owned.iter().map(|text| text.as_ptr()).collect(), _owned: owned })
    }
}

macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),*)) => {{
        let missing = |_| Error::Unavailable(format!("the hiprtc library has no {}", stringify!($name)));
        let function = $api.$name.as_ref().map_err(missing)?;
        function($($argument),*) == HIPRTC_SUCCESS
    }};
}

struct Program(&'static hip_sys::Hiprtc, hiprtcProgram);

impl Program {
    fn log(&self) -> Result<String> {
        let mut length = 0;
        // SAFETY: the program is live, and it writes one length.
        let sized = unsafe { call!(self.0, hiprtcGetProgramLogSize(self.1, &mut length)) };
        let mut log = vec![0u8; length + 1];
        // SAFETY: the vector has the length that was just reported.
        let read = sized && unsafe { call!(self.0, hiprtcGetProgramLog(self.1, log.as_mut_ptr().cast())) };
        Ok(if read { String::from_utf8_lossy(&log).replace('\0', "") } else { String::new() })
    }

    fn code(&self) -> Result<Vec<u8>> {
        let mut length = 0;
        // SAFETY: the program is live, and it writes one length.
        let sized = unsafe { call!(self.0, hiprtcGetCodeSize(self.1, &mut length)) };
        let mut code = vec![0u8; length];
        // SAFETY: the vector has the length that was just reported.
        let read = sized && unsafe { call!(self.0, hiprtcGetCode(self.1, code.as_mut_ptr().cast())) };
        read.then_some(code).ok_or_else(|| Error::Compile("hiprtc made no code object; check its flags".into()))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if let Ok(destroy) = self.0.hiprtcDestroyProgram {
            // SAFETY: the program was created, and is destroyed once.
            unsafe { destroy(&mut self.1) };
        }
    }
}

impl Compiler for Hiprtc {
    fn describe(&self) -> String {
        format!("hiprtc, {}", self.library.display())
    }

    fn identify(&self, key: &mut KeyBuilder<Compile>) {
        key.add(("hiprtc", file_identity(&self.library), &self.target, variable("HIPRTC_COMPILE_OPTIONS_APPEND")));
    }

    fn has_header(&self, name: &str) -> bool {
        let own = builtin::KERNEL_HEADERS.iter().map(|(name, _)| name);
        HIP_HEADERS.iter().chain(&C_HEADERS).chain(&BFLOAT16_HEADERS).chain(own).any(|known| *known == name)
    }

    fn compile(&self, unit: &Unit) -> Result<Compiled> {
        let api = load(&self.library)?;
        // Left alone, hiprtc reads whatever version of these is on disk, and they clash with what it has built in.
        let stand_ins = HIP_HEADERS
            .iter()
            .chain(&C_HEADERS)
            .map(|name| (*name, "\n"))
            .chain(BFLOAT16_HEADERS.into_iter().zip(BFLOAT16));
        let (names, texts): (Vec<_>, Vec<_>) =
            stand_ins.map(|(name, text)| (name.into(), text)).chain(builtin::headers(unit.code)).unzip();
        let (mut names, mut texts) = (CStrings::new(names)?, CStrings::new(texts)?);
        let source = CStrings::new([unit.text_for_amd(PRELUDE)])?;
        let fixed = [format!("--offload-arch={}", self.target), "-std=c++17".into()];
        let folders = unit.code.search_folders().map(|folder| format!("-I{}", folder.display()));
        let mut options = CStrings::new(fixed.into_iter().chain(folders).chain(unit.code.flags.iter().cloned()))?;

        let mut handle = std::ptr::null_mut();
        let (count, texts, names) =
            (names.pointers.len() as i32, texts.pointers.as_mut_ptr(), names.pointers.as_mut_ptr());
        // SAFETY: the arrays hold `count` C strings each.
        if !unsafe {
            call!(
                api,
                hiprtcCreateProgram(&mut handle, source.pointers[0], c"kernel.hip".as_ptr(), count, texts, names)
            )
        } {
            return Err(Error::Unavailable("hiprtcCreateProgram failed".into()));
        }
        let program = Program(api, handle);
        // SAFETY: the program is live, and the array holds that many C strings.
        if !unsafe {
            call!(api, hiprtcCompileProgram(handle, options.pointers.len() as i32, options.pointers.as_mut_ptr()))
        } {
            let log = program.log()?;
            let silent =
                format!("hiprtc gave no reason; it may not know the target {} or one of the flags", self.target);
            return Err(compiler::failure(if log.trim().is_empty() { &silent } else { &log }));
        }
        unit.finish_for_amd(&program.code()?)
    }
}
