use crate::arguments::{each, hiptime_argument, hiptime_named_buffer};
use crate::pointers::{array, growable, null, optional_path, optional_text, settings, texts};
use hiptime::{Code, Error, KernelCall, Result};
use std::ffi::{c_char, c_void};

/// A kernel, its launch and its arguments. Give one of `source`, `object` and `path`, and one of `grid` and `global`.
#[repr(C)]
pub struct hiptime_kernel {
    /// sizeof(hiptime_kernel)
    pub size: usize,
    /// HIP source.
    pub source: *const c_char,
    /// A code object, an offload bundle, a cubin or PTX.
    pub object: *const c_void,
    pub object_bytes: usize,
    /// A file of either kind.
    pub path: *const c_char,
    /// A C name, or a C++ one such as "scale<float, 4>". It may be null if there is one kernel.
    pub entry: *const c_char,
    /// The launch in blocks. Here and in the next two, unused dimensions may be 0.
    pub grid: [u64; 3],
    /// The launch in work-items.
    pub global: [u64; 3],
    pub block: [u64; 3],
    /// Dynamic shared memory (LDS).
    pub shared_bytes: u32,
    pub arguments: *const hiptime_argument,
    pub argument_count: usize,
    /// Each is "NAME=VALUE".
    pub defines: *const *const c_char,
    pub define_count: usize,
    /// Folders to search for headers.
    pub includes: *const *const c_char,
    pub include_count: usize,
    /// For the compiler.
    pub flags: *const *const c_char,
    pub flag_count: usize,
    /// What fills `__constant__` or `__device__` arrays.
    pub symbols: *const hiptime_named_buffer,
    pub symbol_count: usize,
}

fn without_unused(sizes: &[u64; 3]) -> &[u64] {
    &sizes[..sizes.iter().rposition(|&size| size != 0).map_or(0, |last| last + 1)]
}

impl hiptime_kernel {
    pub(crate) unsafe fn read(kernel: *const Self) -> Result<KernelCall> {
        if kernel.is_null() {
            return Err(null("kernel"));
        }
        unsafe { growable(kernel, "kernel")?.call() }
    }

    unsafe fn call(&self) -> Result<KernelCall> {
        let mut call = KernelCall::new(unsafe { self.code() }?).block(without_unused(&self.block));
        call = match (without_unused(&self.grid), without_unused(&self.global)) {
            (grid @ [_, ..], []) => call.grid(grid),
            ([], global @ [_, ..]) => call.global(global),
            _ => return Err(Error::Input("give the kernel one of `grid` (blocks) and `global` (work-items)".into())),
        };
        if self.shared_bytes != 0 {
            call = call.shared(self.shared_bytes);
        }
        unsafe {
            if let Some(entry) = optional_text(self.entry, "entry")? {
                call = call.entry(entry);
            }
            call = call.args(each(self.arguments, self.argument_count, "arguments", |one, name| one.read(name))?);
            let symbol = |one: &hiptime_named_buffer, name: &str| Ok((one.name(name)?, one.buffer.read(name)?));
            let symbols = each(self.symbols, self.symbol_count, "symbols", symbol)?;
            Ok(symbols.into_iter().fold(call, |call, (name, buffer)| call.symbol(name, buffer)))
        }
    }

    unsafe fn code(&self) -> Result<Code> {
        unsafe {
            let mut code =
                match (optional_text(self.source, "source")?, self.object.is_null(), optional_path(self.path)) {
                    (Some(source), true, None) => Code::source(source),
                    (None, false, None) => Code::object(array(self.object.cast::<u8>(), self.object_bytes, "object")?),
                    (None, true, Some(path)) => Code::file(path)?,
                    _ => return Err(Error::Input("give the kernel one of `source`, `object` and `path`".into())),
                };
            for (name, value) in settings(self.defines, self.define_count, "defines")? {
                code = code.define(name, value);
            }
            code = texts(self.includes, self.include_count, "includes")?.into_iter().fold(code, Code::include);
            Ok(texts(self.flags, self.flag_count, "flags")?.into_iter().fold(code, Code::flag))
        }
    }
}
