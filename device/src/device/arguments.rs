//! A kernel's arguments: checked against its signature, and packed. HIP checks none of this.

use super::{Buffer, Context};
use crate::code::{Class, Parameter, Signature};
use crate::error::{Error, Result};
use crate::tensor::Scalar;
use crate::text::{count, join};
use std::fmt;
use std::mem::MaybeUninit;

/// HIP's limit on a kernel's arguments.
pub(super) const MOST_ARGUMENT_BYTES: usize = 4096;

/// One argument of a launch.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Arg<'a> {
    /// A pointer to this buffer.
    Buffer(&'a Buffer),
    /// A number.
    Scalar(Scalar),
    /// A null pointer.
    Null,
    /// A struct by value.
    Bytes(&'a [u8]),
}

/// What [`Kernel::launch`](crate::Kernel::launch) takes a slice of: buffers, or a mix as [`Arg`]s.
pub trait AsArg {
    /// This as an argument.
    fn as_arg(&self) -> Arg<'_>;
}

impl AsArg for Arg<'_> {
    fn as_arg(&self) -> Arg<'_> {
        *self
    }
}

impl AsArg for Buffer {
    fn as_arg(&self) -> Arg<'_> {
        Arg::Buffer(self)
    }
}

impl<T: AsArg> AsArg for &T {
    fn as_arg(&self) -> Arg<'_> {
        (*self).as_arg()
    }
}

impl<'a> From<&'a Buffer> for Arg<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        Arg::Buffer(buffer)
    }
}

impl<T: Into<Scalar>> From<T> for Arg<'_> {
    fn from(value: T) -> Self {
        Arg::Scalar(value.into())
    }
}

impl Arg<'_> {
    #[inline]
    fn class_and_size(&self) -> (Class, usize) {
        match self {
            Arg::Buffer(_) | Arg::Null => (Class::Pointer, 8),
            Arg::Scalar(scalar) => {
                (if scalar.dtype.is_float() { Class::Real } else { Class::Integer }, scalar.dtype.size())
            }
            Arg::Bytes(bytes) => (Class::Value, bytes.len()),
        }
    }

    #[inline]
    fn fits(&self, parameter: &Parameter) -> bool {
        let (class, size) = self.class_and_size();
        size == parameter.size
            && match (parameter.class, class) {
                (Class::Unknown, _) => true,
                (Class::Pointer, _) | (_, Class::Pointer) => class == parameter.class,
                (Class::Value, _) | (_, Class::Value) => true,
                (wanted, given) => wanted == given,
            }
    }

    fn describe(&self) -> String {
        match self {
            Arg::Buffer(buffer) => format!("the buffer {}", buffer.shape()),
            Arg::Scalar(scalar) => {
                format!("a scalar of type {} ({})", scalar.dtype, count(scalar.dtype.size(), "byte"))
            }
            Arg::Null => "a null pointer".into(),
            Arg::Bytes(bytes) => format!("a struct of {}", count(bytes.len(), "byte")),
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.class {
            Class::Pointer => write!(formatter, "pointer"),
            Class::Integer => write!(formatter, "{}-byte integer", self.size),
            Class::Real => write!(formatter, "{}-byte float", self.size),
            Class::Value | Class::Unknown => write!(formatter, "{}-byte value", self.size),
        }
    }
}

/// Writes the argument block at the start of `block`, and returns it.
#[inline]
pub(super) fn pack<'b>(
    ctx: &Context,
    signature: &Signature,
    arguments: &[impl AsArg],
    block: &'b mut [MaybeUninit<u8>],
) -> Result<&'b [u8]> {
    let guessed;
    let parameters = match &signature.parameters {
        Some(parameters) => parameters,
        None => {
            guessed = natural_layout(arguments);
            &guessed
        }
    };
    if parameters.len() != arguments.len() {
        return Err(wrong_count(parameters, arguments.len()));
    }
    let length = parameters.iter().map(|parameter| parameter.offset + parameter.size).max().unwrap_or(0);
    if length > MOST_ARGUMENT_BYTES {
        return Err(Error::Mismatch(format!(
            "its arguments take {length} bytes, and the limit is {MOST_ARGUMENT_BYTES}"
        )));
    }
    block[..length].fill(MaybeUninit::new(0));
    // SAFETY: just zeroed.
    let block = unsafe { std::slice::from_raw_parts_mut(block.as_mut_ptr().cast::<u8>(), length) };
    for (place, (argument, parameter)) in arguments.iter().zip(parameters).enumerate() {
        let argument = argument.as_arg();
        if !argument.fits(parameter) {
            return Err(wrong_argument(place, &argument, parameter));
        }
        let slot = &mut block[parameter.offset..][..parameter.size];
        match argument {
            Arg::Buffer(buffer) => {
                ctx.check_owns(buffer.identity, "buffer")?;
                slot.copy_from_slice(&buffer.address.to_le_bytes());
            }
            // The common width gets a copy of constant length, which is a move and not a call.
            Arg::Scalar(scalar) if slot.len() == 4 => slot.copy_from_slice(&(scalar.bits as u32).to_le_bytes()),
            Arg::Scalar(scalar) => slot.copy_from_slice(&scalar.bits.to_le_bytes()[..parameter.size]),
            Arg::Bytes(bytes) => slot.copy_from_slice(bytes),
            Arg::Null => {}
        }
    }
    Ok(block)
}

/// A struct's alignment is unknown, so it gets the largest that its size allows, up to 8.
fn natural_layout(arguments: &[impl AsArg]) -> Vec<Parameter> {
    let mut end = 0usize;
    let place = |argument: &dyn AsArg| {
        let size = argument.as_arg().class_and_size().1;
        let offset = end.next_multiple_of(1 << size.trailing_zeros().min(3));
        end = offset + size;
        Parameter { class: Class::Unknown, size, offset }
    };
    arguments.iter().map(|argument| argument as &dyn AsArg).map(place).collect()
}

#[cold]
fn wrong_count(parameters: &[Parameter], given: usize) -> Error {
    let verb = if given == 1 { "was" } else { "were" };
    Error::Mismatch(format!(
        "it takes {} ({}), and {given} {verb} given",
        count(parameters.len(), "argument"),
        join(parameters, ", ")
    ))
}

#[cold]
fn wrong_argument(place: usize, argument: &Arg, parameter: &Parameter) -> Error {
    let bits = 8 * parameter.size;
    let example = match (parameter.class, parameter.size) {
        (Class::Pointer, _) => "a buffer such as f32:1024, or null".into(),
        (Class::Integer, _) => format!("i{bits}=… or u{bits}=…"),
        (Class::Real, _) => format!("f{bits}=…"),
        (_, 1) => "a scalar such as u8=…".into(),
        (_, 2 | 4 | 8) => format!("a scalar such as u{bits}=… or f{bits}=…"),
        (_, size) => {
            format!("fields of {size} bytes in all, padding included, like float4=1,2,3,4 or '(f32:64, u32=64)'")
        }
    };
    Error::Mismatch(format!(
        "argument {place} (counting from 0) is {}, where the kernel takes a {parameter}; pass {example}",
        argument.describe()
    ))
}
