//! What a program takes and gives, so that an op or a function can stand beside it.

use super::buffer_spec::Contents;
use super::{BufferSpec, Program, Slot};
use crate::device::Context;
use crate::error::Result;
use crate::tensor::{DType, Shape};
use std::collections::HashMap;

/// What an input holds when a run begins.
pub enum InputValues {
    /// The elements in row-major order. A float type that NumPy lacks is widened to `f32`.
    Copied(Shape, Vec<u8>),
    /// It is the caller's own memory, at this address.
    Adopted(u64),
}

type Named<'a> = Vec<(&'a String, &'a BufferSpec)>;

impl Program {
    /// Its inputs and its final outputs, each in their order.
    pub(super) fn interface(&self) -> (Named<'_>, Named<'_>) {
        let used = self.used_buffers();
        let intermediates = self.intermediates();
        let buffers = self.buffers.iter().filter(|(name, spec)| used.contains(name.as_str()) && !spec.is_scratch);
        let (mut outputs, inputs): (Named, Named) = buffers.partition(|(_, spec)| spec.is_output);
        outputs.retain(|(name, _)| !intermediates.contains(name.as_str()));
        (inputs, outputs)
    }

    /// The buffers that are marked as outputs, or else those that it updates in place.
    #[doc(hidden)]
    pub fn result_names(&self) -> Vec<String> {
        let (mut inputs, outputs) = self.interface();
        inputs.retain(|(_, spec)| spec.resets);
        if outputs.is_empty() { inputs } else { outputs }.into_iter().map(|(name, _)| name.clone()).collect()
    }

    #[doc(hidden)]
    pub fn input_values(&self, ctx: &Context, seed: u64) -> Result<Vec<InputValues>> {
        let values_of = |(name, spec): (&String, &BufferSpec)| {
            if let Contents::Adopted(address) = spec.contents {
                return Ok(InputValues::Adopted(address));
            }
            let index = self.buffers.get_index_of(name).unwrap_or_default();
            let bytes = Slot::new(ctx, spec, seed.wrapping_add(index as u64))?.buffer.to_bytes(ctx)?;
            let dtype = spec.shape.dtype();
            if !dtype.is_float() || [DType::F16, DType::F32, DType::F64].contains(&dtype) {
                return Ok(InputValues::Copied(Shape::new(dtype, spec.shape.dims())?, bytes));
            }
            let widened = dtype.elements(&bytes).flat_map(|bits| (dtype.decode(bits) as f32).to_le_bytes()).collect();
            Ok(InputValues::Copied(Shape::new(DType::F32, spec.shape.dims())?, widened))
        };
        self.interface().0.into_iter().map(values_of).collect()
    }

    /// With the names of `model`'s inputs and outputs for its own, in their order, if the two have as many of each.
    #[doc(hidden)]
    pub fn named_by_role(&self, model: &Program) -> Self {
        let (inputs, outputs) = self.interface();
        let (other_inputs, other_outputs) = model.interface();
        let has_no_others = inputs.len() + outputs.len() == self.buffers.len();
        if (inputs.len(), outputs.len()) != (other_inputs.len(), other_outputs.len()) || !has_no_others {
            return self.clone();
        }
        let pairs = inputs.iter().chain(&outputs).zip(other_inputs.iter().chain(&other_outputs));
        self.renamed(&pairs.map(|((own, _), (other, _))| ((*own).clone(), (*other).clone())).collect())
    }

    /// With the names that `model` has at the same indices, where neither name is shared.
    #[doc(hidden)]
    pub fn named_by_index(&self, model: &Program) -> Self {
        let pairs = self.buffers.keys().zip(model.buffers.keys());
        let unshared =
            pairs.filter(|(own, other)| !model.buffers.contains_key(*own) && !self.buffers.contains_key(*other));
        self.renamed(&HashMap::from_iter(unshared.map(|(own, other)| (own.clone(), other.clone()))))
    }
}
