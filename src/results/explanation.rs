use super::{ArithmeticPeak, KernelUsage};
use serde::{Deserialize, Serialize};

/// What bounds a workload, and how near it is to that. docs/reference/code.md has the rules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Explanation {
    /// The peak that it is nearest to.
    pub bound: Bound,
    /// Its rate of bytes over `peak_gb_per_s`.
    pub bandwidth_share: Option<f64>,
    /// Its rate of operations over that of `arithmetic`.
    pub flops_share: Option<f64>,
    /// The time that as many empty kernels take, over its own.
    pub launch_share: Option<f64>,
    /// Whether it ran warm and fits in the last cache, so that it is held against that and not the memory.
    pub in_cache: bool,
    /// The bandwidth that it is held against.
    pub peak_gb_per_s: Option<f64>,
    /// The arithmetic that it is held against.
    pub arithmetic: Option<ArithmeticPeak>,
    /// Each kernel that it launches, once for each shape of launch.
    pub kernels: Vec<KernelUsage>,
}

/// What limits a workload's speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Bound {
    /// The bandwidth of the memory or of the last cache.
    Memory,
    /// Arithmetic.
    Compute,
    /// The cost of launching.
    Launch,
    /// It cannot be told.
    #[default]
    Unknown,
}
