use serde::{Deserialize, Serialize};

/// How a GPU would serve one load, store or atomic of a kernel's source. docs/reference/code.md has the model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Access {
    /// The kernel that makes it.
    pub kernel: String,
    /// The source or the header that it stands in.
    pub file: String,
    /// Its line, from 1.
    pub line: u32,
    /// Its column, from 1. It is 0 where the compiler gives none.
    pub column: u32,
    /// The buffer, variable or shared array.
    pub buffer: String,
    /// Where that lies.
    pub space: Space,
    /// What it does there.
    pub kind: AccessKind,
    /// How often a wave executes it in one run. It is scaled up from a sample unless `is_exact`.
    pub requests: u64,
    /// In global memory: the bytes used, over the bytes of the cache lines touched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub efficiency: Option<f64>,
    /// In LDS: the turns that a request takes, over those that it would take with no conflict among banks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflict_ways: Option<f64>,
    /// A sentence on its worst request.
    pub pattern: String,
    /// Whether every execution of it was seen.
    pub is_exact: bool,
    /// The GPU whose waves, lines and banks it was counted with.
    pub arch: String,
}

/// A kind of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Space {
    /// Buffers and `__device__` variables.
    #[default]
    Global,
    /// `__shared__` arrays.
    Lds,
}

/// What an [`Access`] does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum AccessKind {
    /// It reads.
    #[default]
    Load,
    /// It writes.
    Store,
    /// It reads and writes as one.
    Atomic,
}
