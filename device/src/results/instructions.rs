use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The instructions of a kernel or of one of its loops, as they stand in its code: each counts once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Instructions {
    /// The bytes from the kernel's start to the first of them.
    pub offset: u64,
    /// How many there are.
    pub total: u32,
    /// How many there are of each class.
    pub by_class: BTreeMap<InstructionClass, u32>,
    /// For `global_load`, `lds_store` and their kin: how many move each number of bytes for a lane.
    pub widths: BTreeMap<String, BTreeMap<u32, u32>>,
    /// The loops that have no other loop inside them, in order.
    pub loops: Vec<Instructions>,
}

/// What kind of work an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum InstructionClass {
    /// Vector arithmetic.
    Valu,
    /// Scalar arithmetic.
    Salu,
    /// MFMA and WMMA.
    Matrix,
    /// A vector load from global memory.
    GlobalLoad,
    /// A store or an atomic there.
    GlobalStore,
    /// A load of one value for the whole wave.
    ScalarLoad,
    /// Whatever goes through LDS, shuffles too.
    Lds,
    /// A load or a store of a thread's private memory.
    Scratch,
    /// A wait for memory.
    Wait,
    /// A barrier.
    Barrier,
    /// A branch or a call.
    Branch,
    /// Hints, delays, cache controls and the end of the program.
    Other,
}

impl InstructionClass {
    /// Every class.
    pub const ALL: &[Self] = &[
        Self::Valu,
        Self::Salu,
        Self::Matrix,
        Self::GlobalLoad,
        Self::GlobalStore,
        Self::ScalarLoad,
        Self::Lds,
        Self::Scratch,
        Self::Wait,
        Self::Barrier,
        Self::Branch,
        Self::Other,
    ];
}

/// One line of a kernel's disassembly.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Instruction {
    /// The bytes from the kernel's start.
    pub offset: u64,
    /// The mnemonic and the operands.
    pub text: String,
    /// For a branch, the offset that it goes to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<u64>,
    /// The source or the header that it came from, where hiptime compiled it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Its line there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}
