use serde::{Deserialize, Serialize};

/// How many waves of a kernel a SIMD holds at once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Occupancy {
    /// On the fullest SIMD of a compute unit.
    pub waves_per_simd: u32,
    /// What the hardware has room for.
    pub max_waves_per_simd: u32,
    /// What keeps it from having more.
    pub limited_by: LimitedBy,
    /// The threads in a block that it is for.
    pub block: u32,
    /// The blocks that a compute unit holds at once. On RDNA the unit is a workgroup processor.
    pub blocks_per_unit: u32,
    /// What would give more waves. `None` if using less would not.
    pub next: Option<NextOccupancy>,
}

/// The resource that runs out first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LimitedBy {
    /// Vector registers.
    Vgprs,
    /// Scalar registers.
    Sgprs,
    /// Shared memory.
    Lds,
    /// The block's size: no further block fits, or a unit holds no more blocks.
    Block,
    /// Nothing: the SIMD is full.
    None,
}

/// The most that a kernel may use to reach the next [`Occupancy`]. What is low enough already is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NextOccupancy {
    /// The least that it then has: one more than now, or several for a large block.
    pub waves_per_simd: u32,
    /// Vector registers, AGPRs among them.
    pub vgprs: Option<u32>,
    /// Scalar registers.
    pub sgprs: Option<u32>,
    /// Shared memory for each block, static and dynamic together.
    pub lds_bytes: Option<u32>,
}
