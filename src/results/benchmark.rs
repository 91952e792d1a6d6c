use super::Params;
use serde::{Deserialize, Serialize};

/// The problem that a result is for, whatever code solved it. Saved reports are paired by it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Benchmark {
    /// The hash of the program's name and of `params`.
    pub key: String,
    /// The params that are not tuned.
    pub params: Params,
    /// The form of each buffer that starts with values, and then of each scalar.
    pub inputs: Vec<String>,
    /// The shape of each other buffer.
    pub outputs: Vec<String>,
}

impl Benchmark {
    /// Whether the buffers and scalars are alike, whatever data is in them.
    pub(crate) fn has_forms_of(&self, other: &Benchmark) -> bool {
        self.input_forms().eq(other.input_forms()) && self.outputs == other.outputs
    }

    fn input_forms(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().filter_map(|input| input.split(":data=").next())
    }
}
