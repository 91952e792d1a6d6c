//! A function's arguments and results, in their owner's memory.

use crate::device::{Buffer, Context, waiting};
use crate::error::Result;
use crate::results::Device;
use crate::tensor::{Shape, Tolerances};
use crate::verify::{Criterion, Pair, TypicalSizes, Verification, compare, compare_by, sample_checksum};
use indexmap::IndexMap;
use std::any::Any;
use std::hash::{DefaultHasher, Hasher};
use std::rc::Rc;

/// Few enough to read before work that was left running has gone far.
const SAMPLED: u64 = 64;

/// By names such as `args[0]` and `result['loss']`.
pub type Values = IndexMap<String, Value>;

/// One of a function's arguments or results.
#[derive(Clone)]
pub enum Value {
    /// Something that can be compared.
    Tensor(Tensor),
    /// Something that cannot be compared, such as `a str`.
    Other(String),
}

/// An array, a tensor or a number.
#[derive(Clone)]
pub struct Tensor {
    /// Its type and dimensions, as its owner sees them.
    pub form: String,
    /// The device that it is on.
    pub ctx: Context,
    /// `None` if it has no elements.
    pub buffer: Option<Buffer>,
    /// Keeps the memory alive.
    pub owner: Rc<dyn Any>,
}

impl Value {
    pub(super) fn form(&self) -> String {
        match self {
            Value::Tensor(tensor) if tensor.is_on_host() => format!("{} on the host", tensor.form),
            Value::Tensor(tensor) => format!("{} on {}", tensor.form, tensor.ctx.info().device()),
            Value::Other(what) => what.clone(),
        }
    }

    /// `None` if there is nothing to read.
    pub(super) fn contents(&self) -> Option<(&Context, &Buffer)> {
        let Value::Tensor(tensor) = self else { return None };
        Some((&tensor.ctx, tensor.buffer.as_ref()?))
    }

    pub(super) fn is_float(&self) -> bool {
        self.contents().is_some_and(|(_, buffer)| buffer.shape().dtype().is_float())
    }

    pub(super) fn address(&self) -> Option<u64> {
        self.contents().map(|(_, buffer)| buffer.address())
    }

    pub(super) fn gpu(&self) -> Option<&Context> {
        match self {
            Value::Tensor(tensor) if !tensor.is_on_host() => Some(&tensor.ctx),
            _ => None,
        }
    }

    pub(super) fn is_equal_to(&self, other: Option<&Value>) -> Result<bool> {
        let Some(other) = other.filter(|other| other.form() == self.form()) else { return Ok(false) };
        let Some(((ctx, actual), (_, expected))) = self.contents().zip(other.contents()) else { return Ok(true) };
        let exactly = Tolerances::default().rtol(0.0).atol(0.0);
        Ok(compare(ctx, &[Pair::new("", actual, expected)], &exactly, &TypicalSizes::default())?.flaw.is_none())
    }

    /// A checksum of some elements. No other thread of the caller's interpreter runs meanwhile.
    pub(super) fn sample(&self) -> Result<u64> {
        match self.contents() {
            None => Ok(0),
            Some((ctx, buffer)) if self.gpu().is_some() => {
                waiting::with_waiter(None, || sample_checksum(ctx, buffer, SAMPLED))
            }
            Some((_, buffer)) => Ok(sample_on_host(buffer)),
        }
    }
}

impl Tensor {
    fn is_on_host(&self) -> bool {
        self.ctx.info().device() == Device::Cpu
    }
}

/// From the last element to the first, since the last are the likeliest not to be written yet.
fn sample_on_host(buffer: &Buffer) -> u64 {
    let shape = buffer.shape();
    let last = u128::from(shape.elements() - 1);
    let size = shape.dtype().size();
    let mut hasher = DefaultHasher::new();
    for step in (0..SAMPLED).rev() {
        let mut index = (last * u128::from(step) / u128::from(SAMPLED - 1)) as u64;
        let mut offset = 0;
        for (dim, stride) in shape.dims().iter().zip(shape.strides()).rev() {
            offset += index % dim * stride;
            index /= dim;
        }
        let element = (buffer.address() + offset * size as u64) as *const u8;
        for byte in 0..size {
            // SAFETY: the buffer is the host's memory, and every coordinate is inside its dimension.
            hasher.write_u8(unsafe { element.add(byte).read_volatile() });
        }
    }
    hasher.finish()
}

/// Compares the values that the two have in one form. They are all read on a GPU, if any is on one.
pub(super) fn compare_values(
    actual: &Values,
    expected: &Values,
    tolerances: &Tolerances,
    typical: &TypicalSizes,
) -> Result<Verification> {
    compare_values_by(actual, expected, tolerances, typical, Criterion::Usual)
}

pub(super) fn compare_values_by(
    actual: &Values,
    expected: &Values,
    tolerances: &Tolerances,
    typical: &TypicalSizes,
    criterion: Criterion,
) -> Result<Verification> {
    let on_host = || expected.values().find_map(Value::contents).map(|(ctx, _)| ctx);
    let Some(ctx) = expected.values().find_map(Value::gpu).or_else(on_host) else { return Ok(Verification::passed()) };
    let mut sides = Vec::new();
    for (name, right) in expected {
        let own = actual.get(name).filter(|own| own.form() == right.form());
        if let Some((own, right)) = own.and_then(Value::contents).zip(right.contents()) {
            sides.push((name, readable_on(ctx, own)?, readable_on(ctx, right)?));
        }
    }
    let pairs = Vec::from_iter(sides.iter().map(|(name, actual, expected)| Pair::new(name, actual, expected)));
    compare_by(ctx, &pairs, tolerances, typical, criterion)
}

fn readable_on(ctx: &Context, (own_ctx, buffer): (&Context, &Buffer)) -> Result<Buffer> {
    if own_ctx.info().device() == ctx.info().device() {
        return Ok(buffer.clone());
    }
    Buffer::from_bytes(ctx, &Shape::new(buffer.shape().dtype(), buffer.shape().dims())?, &buffer.to_bytes(own_ctx)?)
}
