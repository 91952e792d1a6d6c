use super::{ArithmeticPeak, Occupancy};
use serde::{Deserialize, Serialize};

/// What bounds a workload, and how near it is to that. docs/explaining.md has the rules.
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

/// What a kernel takes of the device, as it is launched. What the back end does not tell is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct KernelUsage {
    /// The name as C++ writes it.
    pub name: String,
    /// Its launches in one run.
    pub launches: u64,
    /// The blocks of one launch.
    pub blocks: u64,
    /// The threads of a block.
    pub block: u32,
    /// Shared memory for each block, static and dynamic.
    pub lds_bytes: u32,
    /// Vector registers for each thread.
    pub vgprs: Option<u32>,
    /// Scalar registers for each wave.
    pub sgprs: Option<u32>,
    /// Vector and scalar registers that were spilt.
    pub spills: Option<u32>,
    /// Private memory for each thread.
    pub scratch_bytes: Option<u32>,
    /// Its waves on a SIMD, if the grid fills the device.
    pub occupancy: Option<Occupancy>,
}
