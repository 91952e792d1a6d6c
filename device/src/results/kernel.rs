use super::{Instruction, Instructions, Occupancy};
use serde::{Deserialize, Serialize};

/// One kernel, for one target, as its code object describes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelInfo {
    /// The name as C++ writes it, such as `scale<float, 4>`.
    pub name: String,
    /// The name in the code object.
    pub symbol: String,
    /// The name with the types of its arguments, which only a C++ symbol tells.
    pub declaration: Option<String>,
    /// The processor, such as `gfx90a`.
    pub arch: String,
    /// The processor with the features that the code needs, such as `gfx90a:xnack-`.
    pub target: String,
    /// The arguments, without those that the runtime fills in.
    pub args: Vec<ArgumentInfo>,
    /// Vector registers for each thread.
    pub vgprs: u32,
    /// Accumulation registers for each thread.
    pub agprs: u32,
    /// Scalar registers for each wave.
    pub sgprs: u32,
    /// Vector registers spilt to memory.
    pub vgpr_spills: u32,
    /// Scalar registers spilt.
    pub sgpr_spills: u32,
    /// Static shared memory for each block.
    pub lds_bytes: u32,
    /// Private memory for each thread.
    pub scratch_bytes: u32,
    /// Threads in a wave.
    pub wave_size: u32,
    /// The most threads in a block.
    pub max_block: u32,
    /// The only block that it may be launched with, if it states one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub required_block: Option<[u32; 3]>,
    /// The vector registers that the hardware sets aside for each thread.
    #[serde(default)]
    pub allocated_vgprs: u32,
    /// On RDNA: whether a block keeps to one half of a workgroup processor.
    #[serde(default)]
    pub cu_mode: bool,
    /// As the compiler counts it, or [for a launch](KernelInfo::occupancy_for). `None` on a GPU whose limits are not known.
    #[serde(default)]
    pub occupancy: Option<Occupancy>,
    /// Its instructions, counted by `hiptime::inspect` where ROCm's comgr can decode them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Instructions>,
    /// Its disassembly, if that was asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub asm: Vec<Instruction>,
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ArgumentInfo {
    /// How it is passed.
    pub kind: ArgumentKind,
    /// Its bytes.
    pub size: usize,
    /// Its place in the argument block.
    pub offset: usize,
}

/// How an argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ArgumentKind {
    /// The address of a buffer.
    Pointer,
    /// A number or a struct.
    Value,
}
