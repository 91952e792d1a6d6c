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
