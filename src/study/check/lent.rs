//! A caller's tensors, which calls may change, and copies of them.

use super::tensors::{Value, Values};
use crate::device::{Buffer, Context};
use crate::error::{Error, Result};
use crate::results::Device;
use crate::tensor::{DType, Fill, Shape, Tolerances};
use crate::verify::{Pair, TypicalSizes, Verification, compare};
use crate::workload::refill;
use indexmap::IndexMap;

/// What some of the tensors held, by their names.
pub(super) type Copies = IndexMap<String, TensorCopy>;

/// It is on the host if the device has no room.
#[derive(Clone)]
pub(super) struct TensorCopy {
    ctx: Context,
    buffer: Buffer,
}

pub(super) struct LentTensors {
    ctx: Context,
    by_name: IndexMap<String, Buffer>,
    /// Their owners keep the memory alive.
    _values: Values,
}

/// The whole storage, with any gaps between the elements.
fn as_bytes(buffer: &Buffer) -> Result<Buffer> {
    Ok(buffer.retyped(&Shape::new(DType::U8, &[buffer.shape().storage_bytes()])?))
}

impl LentTensors {
    /// It takes those that are on the device of `ctx`.
    pub fn new(ctx: &Context, values: Values) -> Self {
        let on_device = |(name, value): (&String, &Value)| {
            let (own, buffer) = value.contents()?;
            (own.info().device() == ctx.info().device()).then(|| (name.clone(), buffer.clone()))
        };
        LentTensors { ctx: ctx.clone(), by_name: values.iter().filter_map(on_device).collect(), _values: values }
    }

    pub fn names(&self) -> Vec<String> {
        self.by_name.keys().cloned().collect()
    }

    /// Other values do no harm in a float, and a tensor with gaps may have another's elements in them.
    pub fn may_be_filled(&self, name: &str) -> bool {
        let shape = self.by_name[name].shape();
        shape.dtype().is_float() && shape.storage_elements() == shape.elements()
    }

    pub fn fill(&self, name: &str, fill: Fill) -> Result<()> {
        refill(&self.ctx, &self.by_name[name], fill)?;
        self.wait()
    }

    pub fn wait(&self) -> Result<()> {
        self.ctx.synchronize_device()
    }

    pub fn copy(&self, names: &[String]) -> Result<Copies> {
        let copy_of = |tensor: &Buffer| match tensor.duplicate(&self.ctx) {
            Err(Error::OutOfMemory(_)) => self.copy_on_host(tensor),
            copied => Ok(TensorCopy { ctx: self.ctx.clone(), buffer: copied? }),
        };
        names.iter().map(|name| Ok((name.clone(), copy_of(&self.by_name[name])?))).collect()
    }

    fn copy_on_host(&self, tensor: &Buffer) -> Result<TensorCopy> {
        let host = Context::open(Device::Cpu)?;
        let buffer = Buffer::from_bytes(&host, tensor.shape(), &as_bytes(tensor)?.to_bytes(&self.ctx)?)?;
        Ok(TensorCopy { ctx: host, buffer })
    }

    fn is_on_device(&self, copy: &TensorCopy) -> bool {
        copy.ctx.info().device() == self.ctx.info().device()
    }

    pub fn restore(&self, name: &str, copy: &TensorCopy) -> Result<()> {
        let tensor = &self.by_name[name];
        if self.is_on_device(copy) {
            tensor.copy_from(&self.ctx, &copy.buffer)
        } else {
            tensor.write(&self.ctx, &as_bytes(&copy.buffer)?.to_bytes(&copy.ctx)?)
        }
    }

    pub fn compare(&self, name: &str, copy: &TensorCopy, tolerances: &Tolerances) -> Result<Verification> {
        let tensor = &self.by_name[name];
        let actual = if self.is_on_device(copy) { tensor.clone() } else { self.copy_on_host(tensor)?.buffer };
        compare(&copy.ctx, &[Pair::new(name, &actual, &copy.buffer)], tolerances, &TypicalSizes::default())
    }

    /// How many of a tensor's elements are not those of the copy.
    pub fn changes(&self, name: &str, copy: &TensorCopy) -> Result<u64> {
        Ok(self.compare(name, copy, &Tolerances::default().rtol(0.0).atol(0.0))?.check.wrong)
    }
}
