//! The arrays of programs, which many may have in common.

use super::buffer_spec::Contents;
use super::{BufferSpec, HostArray, Program};
use crate::tensor::Fill;
use std::collections::HashMap;
use std::sync::Arc;

/// One copy of each array that some programs hold, so that memory does not grow with their number.
#[derive(Default)]
pub(crate) struct SharedArrays(HashMap<blake3::Hash, Arc<HostArray>>);

impl SharedArrays {
    pub fn share_with(&mut self, program: &mut Program) {
        for spec in program.buffers.values_mut() {
            if let Contents::Bytes(array) = &mut spec.contents {
                *array = self.0.entry(array.hash()).or_insert_with(|| array.clone()).clone();
            }
        }
    }
}

impl BufferSpec {
    /// Whether it starts as a copy of just these bytes.
    #[doc(hidden)]
    pub fn starts_as(&self, bytes: &[u8]) -> bool {
        matches!(&self.contents, Contents::Bytes(array) if array.bytes() == bytes)
    }
}

impl Program {
    /// Gives its arrays with their buffers' indices, and leaves zeros. Those that hold pointers stay.
    pub(crate) fn take_arrays(&mut self) -> Vec<(usize, Arc<HostArray>)> {
        let mut taken = Vec::new();
        for (index, (name, spec)) in self.buffers.iter_mut().enumerate() {
            if let Contents::Bytes(array) = &spec.contents
                && self.pointers.iter().all(|pointers| pointers.holder != *name)
            {
                taken.push((index, array.clone()));
                spec.contents = Contents::Fill(Fill::Zeros);
            }
        }
        taken
    }

    /// Undoes [`Program::take_arrays`] for one buffer.
    pub(crate) fn put_array(&mut self, index: usize, array: Arc<HostArray>) {
        self.buffers[index].contents = Contents::Bytes(array);
    }
}
