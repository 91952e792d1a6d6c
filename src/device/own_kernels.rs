//! hiptime's own kernels, each loaded once on a device.

use super::module::Module;
use super::{Context, Kernel};
use crate::code::{Code, builtin};
use crate::error::Result;
use crate::lock;
use std::sync::Arc;

impl Context {
    /// A kernel of a file in kernels/.
    pub(crate) fn builtin(&self, file: &str, name: &str) -> Result<Kernel> {
        self.own_kernel(file, name, || match self.backend().linked(file) {
            Some(handle) => Ok(Module::new(self.identity(), handle, Some(env!("HIPTIME_HOST_COMPILER").into()))),
            None => self.load_own(&self.toolchain().embedded(file).unwrap_or_else(|| builtin::source(file))),
        })
    }

    /// A kernel of source that hiptime wrote.
    pub(crate) fn generated(&self, source: &str, name: &str) -> Result<Kernel> {
        self.own_kernel(source, name, || self.load_own(&Code::source(source)))
    }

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
