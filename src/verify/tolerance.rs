use crate::tensor::DType;
use serde::{Deserialize, Serialize};

/// An element is right if it is within `atol + rtol × |expected|`. What is not given follows from the type.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Tolerances {
    pub rtol: Option<f64>,
    pub atol: Option<f64>,
}

impl Tolerances {
    /// `rtol` and `atol` for expected values of this mean size. A fixed `atol` would pass zeros for small values.
    pub(super) fn for_values(self, dtype: DType, magnitude: f64) -> (f64, f64) {
        // Room for another order of summation, and none for a wrong algorithm.
        let usual = match dtype {
            DType::F64 => 1e-9,
            DType::F32 => 1e-4,
            DType::F16 => 1e-2,
            DType::Bf16 => 5e-2,
            _ if dtype.is_float() => 0.25,
            _ => 0.0,
        };
        let least_step = if dtype.is_float() { dtype.decode(1) } else { 0.0 };
        (self.rtol.unwrap_or(usual), self.atol.unwrap_or((usual * magnitude).max(least_step)))
    }
}
