pub const HIPRTC_SUCCESS: hiprtcResult = 0;
pub const HIPRTC_ERROR_OUT_OF_MEMORY: hiprtcResult = 1;
pub const HIPRTC_ERROR_PROGRAM_CREATION_FAILURE: hiprtcResult = 2;
pub const HIPRTC_ERROR_INVALID_INPUT: hiprtcResult = 3;
pub const HIPRTC_ERROR_INVALID_PROGRAM: hiprtcResult = 4;
pub const HIPRTC_ERROR_INVALID_OPTION: hiprtcResult = 5;
pub const HIPRTC_ERROR_COMPILATION: hiprtcResult = 6;
pub const HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE: hiprtcResult = 7;
pub const HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION: hiprtcResult = 8;
pub const HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION: hiprtcResult = 9;
pub const HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID: hiprtcResult = 10;
pub const HIPRTC_ERROR_INTERNAL_ERROR: hiprtcResult = 11;
pub type hiprtcResult = ::std::os::raw::c_uint;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _hiprtcProgram {
    _unused: [u8; 0],
}
pub type hiprtcProgram = *mut _hiprtcProgram;
pub struct Hiprtc {
    __library: ::libloading::Library,
    pub hiprtcCompileProgram: Result<
        unsafe extern "C" fn(
            prog: hiprtcProgram,
            numOptions: ::std::os::raw::c_int,
            options: *mut *const ::std::os::raw::c_char,
        ) -> hiprtcResult,
        ::libloading::Error,
    >,
    pub hiprtcCreateProgram: Result<
        unsafe extern "C" fn(
            prog: *mut hiprtcProgram,
            src: *const ::std::os::raw::c_char,
            name: *const ::std::os::raw::c_char,
            numHeaders: ::std::os::raw::c_int,
            headers: *mut *const ::std::os::raw::c_char,
            includeNames: *mut *const ::std::os::raw::c_char,
        ) -> hiprtcResult,
        ::libloading::Error,
    >,
    pub hiprtcDestroyProgram:
        Result<unsafe extern "C" fn(prog: *mut hiprtcProgram) -> hiprtcResult, ::libloading::Error>,
    pub hiprtcGetProgramLog: Result<
        unsafe extern "C" fn(prog: hiprtcProgram, log: *mut ::std::os::raw::c_char) -> hiprtcResult,
        ::libloading::Error,
    >,
    pub hiprtcGetProgramLogSize:
        Result<unsafe extern "C" fn(prog: hiprtcProgram, logSizeRet: *mut usize) -> hiprtcResult, ::libloading::Error>,
    pub hiprtcGetCode: Result<
        unsafe extern "C" fn(prog: hiprtcProgram, code: *mut ::std::os::raw::c_char) -> hiprtcResult,
        ::libloading::Error,
    >,
    pub hiprtcGetCodeSize:
        Result<unsafe extern "C" fn(prog: hiprtcProgram, codeSizeRet: *mut usize) -> hiprtcResult, ::libloading::Error>,
}
impl Hiprtc {
    pub unsafe fn new<P>(path: P) -> Result<Self, ::libloading::Error>
    where
        P: AsRef<::std::ffi::OsStr>,
    {
        let library = unsafe { ::libloading::Library::new(path) }?;
        unsafe { Self::from_library(library) }
    }
    pub unsafe fn from_library<L>(library: L) -> Result<Self, ::libloading::Error>
    where
        L: Into<::libloading::Library>,
    {
        let __library = library.into();
        let hiprtcCompileProgram = unsafe { __library.get(b"hiprtcCompileProgram\0") }.map(|sym| *sym);
        let hiprtcCreateProgram = unsafe { __library.get(b"hiprtcCreateProgram\0") }.map(|sym| *sym);
        let hiprtcDestroyProgram = unsafe { __library.get(b"hiprtcDestroyProgram\0") }.map(|sym| *sym);
        let hiprtcGetProgramLog = unsafe { __library.get(b"hiprtcGetProgramLog\0") }.map(|sym| *sym);
        let hiprtcGetProgramLogSize = unsafe { __library.get(b"hiprtcGetProgramLogSize\0") }.map(|sym| *sym);
        let hiprtcGetCode = unsafe { __library.get(b"hiprtcGetCode\0") }.map(|sym| *sym);
        let hiprtcGetCodeSize = unsafe { __library.get(b"hiprtcGetCodeSize\0") }.map(|sym| *sym);
        Ok(Hiprtc {
            __library,
            hiprtcCompileProgram,
            hiprtcCreateProgram,
            hiprtcDestroyProgram,
            hiprtcGetProgramLog,
            hiprtcGetProgramLogSize,
            hiprtcGetCode,
            hiprtcGetCodeSize,
        })
    }
    pub unsafe fn hiprtcCompileProgram(
        &self,
        prog: hiprtcProgram,
        numOptions: ::std::os::raw::c_int,
        options: *mut *const ::std::os::raw::c_char,
    ) -> hiprtcResult {
        unsafe {
            (self.hiprtcCompileProgram.as_ref().expect("Expected function, got error."))(prog, numOptions, options)
        }
    }
    pub unsafe fn hiprtcCreateProgram(
        &self,
        prog: *mut hiprtcProgram,
        src: *const ::std::os::raw::c_char,
        name: *const ::std::os::raw::c_char,
        numHeaders: ::std::os::raw::c_int,
        headers: *mut *const ::std::os::raw::c_char,
        includeNames: *mut *const ::std::os::raw::c_char,
    ) -> hiprtcResult {
        unsafe {
            (self.hiprtcCreateProgram.as_ref().expect("Expected function, got error."))(
                prog,
                src,
                name,
                numHeaders,
                headers,
                includeNames,
            )
        }
    }
    pub unsafe fn hiprtcDestroyProgram(&self, prog: *mut hiprtcProgram) -> hiprtcResult {
        unsafe { (self.hiprtcDestroyProgram.as_ref().expect("Expected function, got error."))(prog) }
    }
    pub unsafe fn hiprtcGetProgramLog(&self, prog: hiprtcProgram, log: *mut ::std::os::raw::c_char) -> hiprtcResult {
        unsafe { (self.hiprtcGetProgramLog.as_ref().expect("Expected function, got error."))(prog, log) }
    }
    pub unsafe fn hiprtcGetProgramLogSize(&self, prog: hiprtcProgram, logSizeRet: *mut usize) -> hiprtcResult {
        unsafe { (self.hiprtcGetProgramLogSize.as_ref().expect("Expected function, got error."))(prog, logSizeRet) }
    }
    pub unsafe fn hiprtcGetCode(&self, prog: hiprtcProgram, code: *mut ::std::os::raw::c_char) -> hiprtcResult {
        unsafe { (self.hiprtcGetCode.as_ref().expect("Expected function, got error."))(prog, code) }
    }
    pub unsafe fn hiprtcGetCodeSize(&self, prog: hiprtcProgram, codeSizeRet: *mut usize) -> hiprtcResult {
        unsafe { (self.hiprtcGetCodeSize.as_ref().expect("Expected function, got error."))(prog, codeSizeRet) }
    }
}
