//! What a compiled program has inside it, where a program file would name other files.

use crate::error::{Result, require};
use crate::tensor::{DType, Shape};
use crate::workload::BufferSpec;
use crate::workload::buffer_spec::split_file;
use indexmap::IndexMap;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub(super) struct Attachments {
    /// By a buffer's name, what takes the place of its text.
    pub buffers: IndexMap<String, BufferSpec>,
    /// Code objects, by the names that steps give as their `kernel`.
    pub code: IndexMap<String, Arc<[u8]>>,
    /// The buffers that can be set as if they were params.
    pub inputs: IndexMap<String, Shape>,
}

impl Attachments {
    /// `values` is a file, a fill such as `uniform=0..9`, or a whole buffer.
    pub fn set_input(&mut self, name: &str, values: &str) -> Result<()> {
        let shape = &self.inputs[name];
        let starts_with_type = values.split(':').next().is_some_and(|first| first.trim().parse::<DType>().is_ok());
        let is_whole = starts_with_type || split_file(values).is_some();
        let spec: BufferSpec = if is_whole { values.parse() } else { format!("{shape}:{values}").parse() }?;
        let spec = spec.typed_like(shape)?;
        let given = spec.shape();
        // MIGraphX has no scalars but those of one dimension.
        let is_scalar = given.dtype() == shape.dtype() && given.elements() == 1 && shape.elements() == 1;
        require!(given == shape || is_scalar, "the input `{name}` is {shape}, and `{values}` is {given}");
        self.buffers.insert(name.into(), spec);
        Ok(())
    }
}
