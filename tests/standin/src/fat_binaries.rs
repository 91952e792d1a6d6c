//! The code that comes with a program built by hipcc. It is loaded at once, for device 0.

use crate::runtime::{Outcome, Runtime, stale};
use std::collections::HashMap;

/// By their addresses on the host.
#[derive(Default)]
pub struct Registered {
    pub functions: HashMap<usize, usize>,
    /// Each one's address and size on the device.
    pub variables: HashMap<usize, (usize, usize)>,
}

impl Runtime {
    /// # Safety
    /// `bundle` is a plain offload bundle with one code object.
    pub unsafe fn register_bundle(&mut self, bundle: *const u8) -> Outcome<usize> {
        let word = |offset: usize| unsafe { bundle.add(offset).cast::<usize>().read_unaligned() };
        let entries =
            std::iter::successors(Some(32), |&entry| (word(entry + 8) == 0).then(|| entry + 24 + word(entry + 16)));
        let entry = entries.last().ok_or_else(|| stale("bundle"))?;
        unsafe { self.load_module(bundle.add(word(entry))) }
    }

    pub fn registered_variable(&self, on_host: usize) -> Outcome<(usize, usize)> {
        self.registered.variables.get(&on_host).copied().ok_or_else(|| stale("variable"))
    }
}
