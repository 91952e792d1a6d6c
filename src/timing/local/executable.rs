use crate::code::Built;
use crate::workload::Program;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A program to put on a device.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Executable {
    /// Its number in requests.
    pub candidate: usize,
    pub program: Arc<Program>,
    /// Without it, loading compiles.
    pub code: Option<Arc<Vec<Built>>>,
    /// Buffer i is filled from `seed + i`.
    pub seed: u64,
    /// Whether its buffers are its own, and not shared with programs that have the same.
    pub is_private: bool,
    /// Whether it is one of a race's many candidates. Its inputs are then watched after every request, and it gets no
    /// copies of its buffers, which they could not all have.
    pub is_racing: bool,
    /// Whether a caller's outputs are put back like any other buffer, as a check needs.
    pub restores_outputs: bool,
}

impl Executable {
    pub fn new(candidate: usize, program: Program, seed: u64) -> Self {
        let program = Arc::new(program.unchecked());
        Executable {
            candidate,
            program,
            code: None,
            seed,
            is_private: false,
            is_racing: false,
            restores_outputs: false,
        }
    }

    pub fn for_a_race(self) -> Self {
        Executable { is_racing: true, restores_outputs: true, ..self }
    }
}
