//! ROCm's run-time compiler.

use super::compiler::{Compiled, Compiler, Unit};
use super::dependencies::in_clangs_list;
use super::failure::{Cause, Failure};
use super::headers::{BF16, BFLOAT16, C_HEADERS, HIP_HEADERS, RocmHeaders};
use super::library::{entries_named, file_identity, host_compiler, load_failure, under_variables};
use super::precompiled::{CLANG_MAKES_ONE, Made, Precompiled, compile_quickly};
use super::prelude;
use crate::error::{Error, Result, input};
use crate::key::{Compile, KeyBuilder};
use crate::text::variable;
use hip_sys::libloading;
use hip_sys::{HIPRTC_SUCCESS, hiprtcProgram, hiprtcResult};
use std::collections::BTreeMap;
use std::ffi::{CString, c_char};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use tempfile::NamedTempFile;

const PRELUDE: &str = "#include \"hiptime/hiprtc.h\"\n#include <hip/hip_bfloat16.h>";

/// hiprtc defines these its own way. Renamed while it does, they leave room for the system's C and C++ libraries.
const CLASHING: [&str; 4] = ["std", "int64_t", "uint64_t", "ptrdiff_t"];
const PRELUDE_WITH_LIBRARIES: &str = "#include \"hiptime/hiprtc_libraries.h\"\n#include <hip/hip_bfloat16.h>";

/// The headers that some versions have built in, each with the macro that tells. `hip_bfloat16` is from version 6.
const BUILT_IN: [(&str, &str); 6] = [
    (BFLOAT16, "_HIP_BFLOAT16_H_"),
    (BF16, "_HIP_INCLUDE_HIP_AMD_DETAIL_HIP_BF16_H_"),
    (FP8, "_HIP_INCLUDE_HIP_AMD_DETAIL_HIP_FP8_H_"),
    ("hip/hip_complex.h", "HIP_INCLUDE_HIP_AMD_DETAIL_HIP_COMPLEX_H"),
    ("hip/hip_cooperative_groups.h", "HIP_INCLUDE_HIP_AMD_DETAIL_HIP_COOPERATIVE_GROUPS_H"),
    ("hip/hip_math_constants.h", "AMD_HIP_MATH_CONSTANTS_H"),
];
const FP8: &str = "hip/hip_fp8.h";

/// Before this version, ROCm's hip_bf16.h clashes with what hiprtc has built in.
const READS_BF16_FROM: [u32; 2] = [6, 4];

pub(super) struct Hiprtc {
    library: PathBuf,
    runtime: Option<PathBuf>,
    headers: Option<RocmHeaders>,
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
        let library = named.or_else(beside).or_else(inside)?;
        let headers = RocmHeaders::beside(&library);
        let runtime = runtime.map(Path::to_owned);
        Some(Hiprtc { library, runtime, headers, target: target.into() })
    }

    /// hiprtc opens comgr by a name that PyTorch's wheel takes off the file, and would get another version's. One that is
    /// loaded already still answers to it.
    fn load_comgr(&self) -> Option<ManuallyDrop<libloading::Library>> {
        let beside =
            self.library.parent().and_then(|folder| entries_named(folder, "libamd_comgr.so").into_iter().next());
        // SAFETY: it belongs to the hiprtc that is loaded next, and stays loaded as that does.
        unsafe { libloading::Library::new(beside.or_else(|| self.runtime.clone())?) }.ok().map(ManuallyDrop::new)
    }

    /// hiprtc may crash on a GPU that its comgr does not list.
    fn is_unknown_to(&self, comgr: &libloading::Library) -> Option<bool> {
        let processor = self.target.split(':').next()?;
        let name = CString::new(format!("amdgcn-amd-amdhsa--{processor}")).ok()?;
        let mut metadata = 0;
        // SAFETY: these are comgr's functions with their types, and a handle that was made is destroyed once.
        unsafe {
            let get = comgr
                .get::<unsafe extern "C" fn(*const c_char, *mut u64) -> u32>(b"amd_comgr_get_isa_metadata")
                .ok()?;
            let destroy = comgr.get::<unsafe extern "C" fn(u64) -> u32>(b"amd_comgr_destroy_metadata").ok()?;
            let is_known = get(name.as_ptr(), &mut metadata) == 0;
            if is_known {
                destroy(metadata);
            }
            Some(!is_known)
        }
    }

    fn is_installed(&self, name: &str) -> bool {
        self.headers.as_ref().is_some_and(|headers| headers.has(name))
    }

    /// Left alone, hiprtc reads whatever version of a header is on disk, and that clashes with what it has built in.
    fn stand_ins(&self, unit: &Unit, has_libraries: bool) -> Vec<(String, String)> {
        let refusal =
            |name| format!("#error \"{name} is not built into this hiprtc, and was not installed with it\"\n");
        let real = |name| format!("#include_next <{name}>\n");
        let mut texts = BTreeMap::<&str, _>::new();
        texts.extend(
            HIP_HEADERS
                .into_iter()
                .chain(if has_libraries { Vec::new() } else { C_HEADERS.to_vec() })
                .map(|name| (name, "\n".to_owned())),
        );
        for (name, guard) in BUILT_IN {
            let otherwise = match name {
                BFLOAT16 => unit.own_header("bfloat16.h"),
                BF16 if !self.has_real_bf16() => unit.own_header("bf16.h"),
                FP8 if self.is_installed(name) => format!("#include <{BF16}>\n{}", real(name)),
                _ if self.is_installed(name) => real(name),
                // Only the newest have it, so a source that asks is best told that it is missing.
                FP8 if unit.sources.mention("__has_include") => continue,
                // Then only a use of it fails.
                _ if unit.is_reducing => String::new(),
                _ => refusal(name),
            };
            texts.insert(name, format!("#ifndef {guard}\n{otherwise}#endif\n"));
        }
        let mut searched = under_variables(&["ROCM_PATH", "HIP_PATH"], "include");
        searched.extend(["/usr/include", "/usr/local/include", "/opt/rocm/include"].map(PathBuf::from));
        for name in unit.sources.foreign.iter().filter(|name| name.starts_with("hip/") && !self.is_installed(name)) {
            if !name.contains("..") && searched.iter().any(|folder| folder.join(name).is_file()) {
                texts.entry(name).or_insert_with(|| refusal(name));
            }
        }
        texts.into_iter().map(|(name, text)| (name.into(), text)).collect()
    }
}

/// What lets hiprtc read the system's libraries. They need headers such as stddef.h, which only a C++ compiler has.
fn library_options() -> Option<Vec<String>> {
    let output = std::process::Command::new(host_compiler()?).arg("-print-file-name=include").output().ok()?;
    let folder = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    Some(CLASHING.iter().map(|name| format!("-D{name}=hiprtc_{name}")).chain(["-idirafter".into(), folder]).collect())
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
        read.then_some(code).ok_or_else(no_output)
    }

    /// What the front end wrote, if that is as far as it was asked to go. The bindings are of a ROCm from before these calls.
    fn bitcode(&self, library: &Path) -> Option<Vec<u8>> {
        type Get<T> = unsafe extern "C" fn(hiprtcProgram, *mut T) -> hiprtcResult;
        // SAFETY: the library is loaded already, and the program is live. The vector has the length that was reported.
        unsafe {
            let library = libloading::Library::new(library).ok()?;
            let get_size = library.get::<Get<usize>>(b"hiprtcGetBitcodeSize").ok()?;
            let get = library.get::<Get<u8>>(b"hiprtcGetBitcode").ok()?;
            let mut length = 0;
            (get_size(self.1, &mut length) == HIPRTC_SUCCESS).then_some(())?;
            let mut bytes = vec![0; length];
            (get(self.1, bytes.as_mut_ptr()) == HIPRTC_SUCCESS).then_some(bytes)
        }
    }
}

fn no_output() -> Error {
    Error::Compile("hiprtc made no code object; check its flags".into())
}

/// Where clang is to list the headers that it reads.
fn list_of_headers() -> Result<NamedTempFile> {
    NamedTempFile::new()
        .map_err(|error| Error::Machine(format!("cannot make a file to compile with: {error}; check TMPDIR")))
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
        key.add(self.headers.as_ref().map(|headers| headers.version));
    }

    fn has_header(&self, name: &str) -> bool {
        HIP_HEADERS.iter().chain(&C_HEADERS).chain(&[BFLOAT16]).any(|known| *known == name)
    }

    fn has_real_bf16(&self) -> bool {
        self.headers.as_ref().is_some_and(|headers| headers.has(BF16) && headers.version >= READS_BF16_FROM)
    }

    fn takes_more_when_reducing(&self) -> bool {
        true
    }

    fn compile(&self, unit: &Unit) -> Result<Compiled, Failure> {
        // With its own cache on, comgr 3 preprocesses in a run of its own, which no precompiled header gets through.
        let variant = variable("AMD_COMGR_CACHE");
        compile_quickly(self, unit, variant, || self.precompile(unit), |prelude| self.compile_after(prelude, unit))
    }
}

impl Hiprtc {
    fn precompile(&self, unit: &Unit) -> Result<Made, Failure> {
        // hiprtc stops after the front end if it sees the first flag, and clang goes by the last.
        let only_front_end = ["-fgpu-rdc", "-fno-gpu-rdc"];
        let options = only_front_end.into_iter().chain(CLANG_MAKES_ONE).map(String::from);
        let list = list_of_headers()?;
        let program = self.run(unit, format!("{PRELUDE}\n"), self.options(unit, list.path()).chain(options), false)?;
        Ok(Made {
            bytes: program.bitcode(&self.library).ok_or_else(no_output)?,
            files_read: in_clangs_list(list.path()),
        })
    }

    fn compile_after(&self, precompiled: Option<&Precompiled>, unit: &Unit) -> Result<Compiled, Failure> {
        let libraries = unit.is_reducing.then(library_options).flatten();
        let has_libraries = libraries.is_some();
        let (prelude, more_options) = match (precompiled, libraries) {
            (Some(precompiled), _) => ("", precompiled.clang_options().into()),
            (None, Some(options)) => (PRELUDE_WITH_LIBRARIES, options),
            (None, None) => (PRELUDE, Vec::new()),
        };
        let list = list_of_headers()?;
        let folders = unit.code.search_folders().map(|folder| format!("-I{}", folder.display()));
        let options = folders.chain(self.options(unit, list.path())).chain(more_options);
        let program = self.run(unit, unit.text_for_amd(prelude), options, has_libraries)?;
        unit.finish_for_amd(&program.code()?, list.path(), precompiled.into_iter().flat_map(Precompiled::files_read))
    }

    /// All but the user's folders.
    fn options(&self, unit: &Unit, list: &Path) -> impl Iterator<Item = String> {
        let fixed = [format!("--offload-arch={}", self.target), "-std=c++17".into()];
        // Naming /usr/include would put it ahead of the C++ library's own folders.
        let installed = self.headers.iter().filter(|headers| headers.folder != Path::new("/usr/include"));
        let installed = installed.map(|headers| format!("-I{}", headers.folder.display()));
        fixed.into_iter().chain(unit.code.flags_with_standard(11)).chain(installed).chain(unit.clang_options(list))
    }

    fn run(
        &self,
        unit: &Unit,
        source: String,
        options: impl Iterator<Item = String>,
        has_libraries: bool,
    ) -> Result<Program, Failure> {
        if self.load_comgr().and_then(|comgr| self.is_unknown_to(&comgr)) == Some(true) {
            let log = format!(
                "this hiprtc does not know the target {}; check the name, or install a newer ROCm",
                self.target
            );
            return Err(Failure::from_log(&log).or_because(Cause::UnknownTarget, &["does not know"]));
        }
        let api = load(&self.library)?;
        let embedded = prelude::headers(unit.code).into_iter().map(|(name, text)| (name, text.to_owned()));
        let (names, texts): (Vec<_>, Vec<_>) = self.stand_ins(unit, has_libraries).into_iter().chain(embedded).unzip();
        let mut names = CStrings::new(names)?;
        let mut texts = CStrings::new(texts)?;
        let source = CStrings::new([source])?;
        let mut options = CStrings::new(options)?;

        let mut handle = std::ptr::null_mut();
        let count = names.pointers.len() as i32;
        let texts = texts.pointers.as_mut_ptr();
        let names = names.pointers.as_mut_ptr();
        // SAFETY: the arrays hold `count` C strings each.
        if !unsafe {
            call!(
                api,
                hiprtcCreateProgram(&mut handle, source.pointers[0], c"kernel.hip".as_ptr(), count, texts, names)
            )
        } {
            return Err(Error::Unavailable("hiprtcCreateProgram failed".into()).into());
        }
        let program = Program(api, handle);
        // SAFETY: the program is live, and the array holds that many C strings.
        if !unsafe {
            call!(api, hiprtcCompileProgram(handle, options.pointers.len() as i32, options.pointers.as_mut_ptr()))
        } {
            let log = program.log()?;
            let silent =
                format!("hiprtc gave no reason; it may not know the target {} or one of the flags", self.target);
            let failure = Failure::from_log(if log.trim().is_empty() { &silent } else { &log });
            return Err(failure.or_because(Cause::NoStandardLibrary, &["in namespace 'std'"]));
        }
        Ok(program)
    }
}
