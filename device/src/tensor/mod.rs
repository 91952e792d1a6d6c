//! Element types, scalars, shapes and strides: plain data, with no device.

mod dtype;
mod minifloat;
mod scalar;
mod shape;

pub use dtype::{DType, Encoding};
pub use minifloat::Minifloat;
pub use scalar::{Number, Scalar};
pub use shape::Shape;

/// Words as a device holds them, in a buffer or in a struct.
pub fn as_bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
