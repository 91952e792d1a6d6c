use super::{Instructions, Occupancy};
use serde::{Deserialize, Serialize};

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
    /// Its instructions, if it is the caller's own and is for an AMD GPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Instructions>,
    /// The GPU that these figures are for, if that is not the device that it was timed on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arch: Option<String>,
}
