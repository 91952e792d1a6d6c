//! Element types, shapes and strides, fills and files of arrays: plain data, with no device.

pub(crate) mod array_file;
mod dtype;
mod fill;
mod minifloat;
pub(crate) mod npy;
mod scalar;
mod shape;
mod stored;
mod tolerances;

pub use dtype::DType;
pub(crate) use dtype::Encoding;
pub use fill::Fill;
pub(crate) use minifloat::Minifloat;
pub use scalar::{Number, Scalar};
pub use shape::Shape;
pub use tolerances::Tolerances;

/// Words as a device holds them, in a buffer or in a struct.
pub(crate) fn as_bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
