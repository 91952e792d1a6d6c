//! Element types, shapes and strides, fills and .npy files: plain data, with no device.

mod dtype;
mod fill;
mod minifloat;
pub(crate) mod npy;
mod scalar;
mod shape;

pub use dtype::DType;
pub(crate) use dtype::Encoding;
pub use fill::Fill;
pub(crate) use minifloat::Minifloat;
pub use scalar::{Number, Scalar};
pub use shape::Shape;

/// Words as a device holds them, in a buffer or in a struct.
pub(crate) fn as_bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
