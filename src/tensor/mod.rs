//! Fills, tolerances and files of arrays: plain data, with no device.

pub(crate) mod array_file;
mod fill;
pub(crate) mod npy;
mod stored;
mod tolerances;

pub use fill::Fill;
pub use hiptime_device::tensor::{DType, Number, Scalar, Shape};
pub(crate) use hiptime_device::tensor::{Encoding, Minifloat, as_bytes};
pub use tolerances::Tolerances;
pub(crate) use tolerances::{least_tolerance, usual_tolerance};
