//! hiptime's own kernels, each loaded once on a device.

use super::backend::ListKernels;
use super::module::Module;
use super::{Context, Kernel};
use crate::code::{Code, Headers, Toolchain, fit};
use crate::error::Result;
use crate::lock;
use std::sync::Arc;

/// What the build of the crate `hiptime` makes of its folder kernels/.
pub struct OwnKernels {
    pub headers: Headers,
    pub files: &'static [OwnFile],
    /// What compiled the linked kernels.
    pub host_compiler: &'static str,
    pub linked_wave_size: u32,
}

pub struct OwnFile {
    pub name: &'static str,
    pub source: &'static str,
    pub linked: ListKernels,
    /// A code object for each of some AMD targets.
    pub objects: &'static [(&'static str, &'static [u8])],
}

impl OwnKernels {
    /// A kernel of one of the files, such as `sum.hip`.
    ///
    /// # Safety
    /// Each file's compiled forms were made of its source, which is safe to load.
    pub unsafe fn in_file(&self, ctx: &Context, file: &str, name: &str) -> Result<Kernel> {
        ctx.own_kernel(file, name, || {
            let file = self.files.iter().find(|own| own.name == file).expect("callers name only files in kernels/");
            if let Some(handle) = unsafe { ctx.backend().linked(file.linked, self.linked_wave_size) } {
                return Ok(Module::new(ctx.identity(), handle, Some(self.host_compiler.into())));
            }
            ctx.load_own(&file.object_for(&ctx.toolchain()).unwrap_or_else(|| self.code(file.source)))
        })
    }

    /// A kernel of a source that may include the headers.
    ///
    /// # Safety
    /// The source is safe to load.
    pub unsafe fn in_source(&self, ctx: &Context, source: &str, name: &str) -> Result<Kernel> {
        ctx.own_kernel(source, name, || ctx.load_own(&self.code(source)))
    }

    fn code(&self, source: &str) -> Code {
        Code::source(source).with_headers(self.headers)
    }
}

impl OwnFile {
    fn object_for(&self, toolchain: &Toolchain) -> Option<Code> {
        let Toolchain::Amd { target: device, .. } = toolchain else { return None };
        let (_, bytes) = self.objects.iter().find(|(target, _)| fit(target, device).is_some())?;
        Some(Code::object(*bytes))
    }
}

impl Context {
    fn load_own(&self, code: &Code) -> Result<Module> {
        let mut built = self.toolchain().build(code, &[])?;
        // SAFETY: the code is hiptime's own.
        Ok(Module::new(
            self.identity(),
            unsafe { self.backend().load(built.images.swap_remove(0).into_vec()) }?,
            built.compiler,
        ))
    }

    fn own_kernel(&self, key: &str, name: &str, load: impl FnOnce() -> Result<Module>) -> Result<Kernel> {
        let mut modules = lock(self.own_modules());
        if !modules.contains_key(key) {
            modules.insert(key.into(), Arc::new(load()?));
        }
        Kernel::in_module(self, modules[key].clone(), name, name)
    }
}
