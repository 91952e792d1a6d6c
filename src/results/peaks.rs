use serde::{Deserialize, Serialize};

/// The best rates that hiptime's own kernels reached on one device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Peaks {
    /// The best of reading, writing and copying buffers far larger than the last cache. `None` if they did not fit.
    pub memory_gb_per_s: Option<f64>,
    /// The same for buffers that the last cache holds.
    pub cache_gb_per_s: Option<f64>,
    /// The size of that cache.
    pub cache_bytes: u64,
    /// The device's time for each of a row of empty kernels.
    pub launch_us: f64,
    /// For each type and kind of instruction that the device has.
    pub arithmetic: Vec<ArithmeticPeak>,
}

/// The rate of multiplying and adding in one type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ArithmeticPeak {
    /// `f64`, `f32`, `tf32`, `f16`, `bf16`, `f8` or `i8`.
    pub dtype: String,
    /// Whether it is by matrix instructions.
    pub is_matrix: bool,
    /// A multiply-add counts as two operations.
    pub gflop_per_s: f64,
}

impl ArithmeticPeak {
    /// Such as `f16 matrix`.
    #[cfg(feature = "cli")]
    pub(crate) fn label(&self) -> String {
        format!("{} {}", self.dtype, if self.is_matrix { "matrix" } else { "vector" })
    }
}
