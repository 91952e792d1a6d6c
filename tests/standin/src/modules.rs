//! Modules, their kernels and their variables.

use crate::code_object::{CodeObject, Kernel, whole_file};
use crate::memory::Owner;
use crate::runtime::{CURRENT_DEVICE, Outcome, Refusal, Runtime, check_current, demand, stale, violation};
use hip_sys::*;
use std::collections::HashMap;

pub struct Module {
    pub device: i32,
    pub object: CodeObject,
    /// Each one's address and size.
    pub variables: HashMap<String, (usize, usize)>,
    /// The caller's image, which must stay as it is, and a copy.
    image: (usize, Vec<u8>),
}

pub struct Function {
    pub module: usize,
    pub kernel: Kernel,
    pub name: std::ffi::CString,
}

impl Runtime {
    /// # Safety
    /// `image` is a whole file, and stays until the module is unloaded.
    pub unsafe fn load_module(&mut self, image: *const u8) -> Outcome<usize> {
        self.check_not_capturing("loading a module")?;
        let not_elf = || violation(hipErrorInvalidImage, "only a plain code object loads in every version");
        let bytes = unsafe { whole_file(image) }.ok_or_else(not_elf)?;
        let object = CodeObject::read(bytes).ok_or_else(not_elf)?;
        let (code, device) = (&object.target, &self.settings.target);
        let unfit = if self.settings.version < 7 { hipErrorNoBinaryForGpu } else { hipErrorInvalidImage };
        demand!(object.runs_on(device), unfit, "code for {code} on a {device}");

        let (handle, mut variables) = (self.new_handle(), HashMap::new());
        for (name, contents) in &object.variables {
            let address = self.allocate(contents.len(), Owner::Module(handle))?;
            self.allocations.entry(address).and_modify(|allocation| allocation.bytes.clone_from(contents));
            variables.insert(name.clone(), (address, contents.len()));
        }
        let image = (image as usize, bytes.to_vec());
        self.modules.insert(handle, Module { device: CURRENT_DEVICE.get(), object, variables, image });
        Ok(handle)
    }

    pub fn module(&self, handle: usize) -> Outcome<&Module> {
        let module = self.modules.get(&handle).ok_or_else(|| stale("module"))?;
        check_current(module.device, "module").map(|()| module)
    }

    pub fn unload_module(&mut self, handle: usize) -> Outcome {
        self.check_not_capturing("unloading a module")?;
        let (image, copy) = &self.module(handle)?.image;
        // SAFETY: the caller of `load_module` vouched for it.
        let is_intact = unsafe { std::slice::from_raw_parts(*image as *const u8, copy.len()) } == copy;
        demand!(is_intact, hipErrorInvalidImage, "the image was freed before its module was unloaded");
        let is_busy = self.streams.values().any(|stream| stream.may_be_running(handle, self.now_ns));
        demand!(!is_busy, hipErrorIllegalState, "the module's kernels may still be running");
        self.modules.remove(&handle);
        self.functions.retain(|_, function| function.module != handle);
        self.allocations.retain(|_, allocation| allocation.owner != Owner::Module(handle));
        Ok(())
    }

    pub fn function(&mut self, module: usize, name: &str) -> Outcome<usize> {
        let kernel = self.module(module)?.object.kernels.iter().find(|kernel| kernel.name == name).cloned();
        let (kernel, handle) = (kernel.ok_or(Refusal(hipErrorNotFound, None))?, self.new_handle());
        let name = std::ffi::CString::new(name).expect("it came from a C string");
        self.functions.insert(handle, Function { module, kernel, name });
        Ok(handle)
    }

    /// By its handle, or by its function on the host.
    pub fn function_at(&self, handle: usize) -> Outcome<&Function> {
        self.functions.get(self.registered.functions.get(&handle).unwrap_or(&handle)).ok_or_else(|| stale("function"))
    }

    pub fn variable(&self, module: usize, name: &str) -> Outcome<(usize, usize)> {
        self.module(module)?.variables.get(name).copied().ok_or(Refusal(hipErrorNotFound, None))
    }
}
