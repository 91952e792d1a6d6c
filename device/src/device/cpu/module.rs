//! Kernels that are linked into this program, or that the C++ compiler made a shared library of.

use super::abi::Description;
use super::observing;
use crate::code::library::{file_in_memory, load_failure};
use crate::device::backend::ListKernels;
use crate::error::{Error, Result, input};
use hip_sys::libloading;
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, ObjectSymbol};
use std::collections::HashMap;
use std::ffi::CStr;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU64, Ordering};

pub(super) struct Library {
    /// The address of each description.
    kernels: HashMap<String, usize>,
    /// The size of each variable that may be written.
    variables: HashMap<String, u64>,
    loaded: Option<libloading::Library>,
}

impl Library {
    /// # Safety
    /// `list` is of kernels that were compiled with the prelude, and linked into this program.
    pub unsafe fn linked(list: ListKernels) -> Self {
        let all = unsafe { collect(list) };
        let widest = |(name, plain): (&String, &usize)| {
            let wide = if has_avx2() { all.get(&format!("{name}_avx2")) } else { None };
            (name.clone(), *wide.unwrap_or(plain))
        };
        Library { kernels: all.iter().map(widest).collect(), variables: HashMap::new(), loaded: None }
    }

    /// # Safety
    /// `image` is a shared library made with the prelude.
    pub unsafe fn load(image: &[u8]) -> Result<Self> {
        let failed = |cause: &dyn std::fmt::Display| Error::Device(format!("cannot load the compiled kernel: {cause}"));
        // A file in memory works where the temporary folder forbids running code.
        let file = file_in_memory(image).map_err(|error| failed(&error))?;
        // The loader knows a library by its path, and descriptors are reused, so each load spells the path anew.
        static LOADS: AtomicU64 = AtomicU64::new(0);
        let spelling = format!("{:b}", LOADS.fetch_add(1, Ordering::Relaxed)).replace('0', "/").replace('1', "./");
        let library = unsafe { libloading::Library::new(format!("/proc/self/fd/{spelling}{}", file.as_raw_fd())) };
        let library = library.map_err(|error| failed(&load_failure(&error)))?;
        let list = *unsafe { library.get::<ListKernels>(b"hiptime_list_kernels") }.map_err(|error| failed(&error))?;
        if let Ok(observer) = unsafe { library.get::<*mut observing::Report>(b"hiptime_observer") } {
            unsafe { observer.write(observing::report) };
        }

        let elf = ElfFile64::<object::Endianness>::parse(image).map_err(|error| failed(&error))?;
        let writable =
            |index| elf.section_by_index(index).is_ok_and(|section| matches!(section.name(), Ok(".data" | ".bss")));
        let variables = elf.dynamic_symbols().filter(|symbol| symbol.section_index().is_some_and(writable));
        let variables = variables.filter_map(|symbol| Some((symbol.name().ok()?.into(), symbol.size()))).collect();
        Ok(Library { kernels: unsafe { collect(list) }, variables, loaded: Some(library) })
    }

    pub fn kernel(&self, name: &str) -> Option<&Description> {
        // SAFETY: the descriptions live as long as the library.
        self.kernels.get(name).map(|&address| unsafe { &*(address as *const Description) })
    }

    pub fn variable(&self, symbol: &str) -> Result<(u64, u64)> {
        let find = || {
            let size = *self.variables.get(symbol)?;
            // SAFETY: only the address is taken.
            let address = *unsafe { self.loaded.as_ref()?.get::<*mut u8>(symbol.as_bytes()) }.ok()?;
            Some((address as u64, size))
        };
        find().ok_or_else(|| {
            input!("it has no __constant__ or __device__ variable `{symbol}` that is neither static nor const")
        })
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        if self.loaded.is_some() {
            super::queue::before_release();
        }
    }
}

fn has_avx2() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

unsafe fn collect(list: ListKernels) -> HashMap<String, usize> {
    unsafe {
        let all = std::iter::successors(list().cast::<Description>().as_ref(), |kernel| kernel.next.as_ref());
        all.map(|kernel| (CStr::from_ptr(kernel.name).to_string_lossy().into(), std::ptr::from_ref(kernel) as usize))
            .collect()
    }
}
