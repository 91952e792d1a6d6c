//! What the stand-in saw.

use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Call {
    pub function: String,
    pub code: u32,
    /// The thread's current device.
    pub device: i32,
    pub stream: Option<usize>,
    /// Of a new stream or event, or the kind of a copy.
    pub flags: Option<u32>,
    pub launch: Option<Launch>,
    /// The rule that the call broke.
    pub violation: Option<String>,
    /// Whether it had to wait for a closed gate, which therefore ran out of time.
    pub gate_timed_out: bool,
    /// Whether the setting `FAIL` chose it.
    pub injected: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub kernel: String,
    /// The target of its code object.
    pub target: String,
    /// In work-items.
    pub global: [u64; 3],
    pub block: [u32; 3],
    pub shared_bytes: usize,
    pub arguments: Vec<u8>,
    /// Whether it was queued behind a closed gate.
    pub held: bool,
    /// Whether it went into a graph.
    pub captured: bool,
}

impl Launch {
    pub(crate) fn of_blocks(grid: [u32; 3], block: [u32; 3], shared_bytes: usize) -> Self {
        let global = [0, 1, 2].map(|axis| u64::from(grid[axis]) * u64::from(block[axis]));
        Launch { global, block, shared_bytes, ..Default::default() }
    }
}

/// Calls, in order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Log(pub Vec<Call>);

impl Log {
    /// Reads the file of the setting `LOG`. A missing one is an empty log.
    pub fn read(path: &Path) -> Self {
        let lines = std::fs::read_to_string(path).unwrap_or_default();
        Log(lines.lines().map(|line| serde_json::from_str(line).expect("a line of the log")).collect())
    }

    pub fn functions(&self) -> Vec<&str> {
        self.0.iter().map(|call| call.function.as_str()).collect()
    }

    pub fn calls_of(&self, function: &str) -> Vec<&Call> {
        self.0.iter().filter(|call| call.function == function).collect()
    }

    /// The launches of the kernels whose symbols contain `name`.
    pub fn launches(&self, name: &str) -> Vec<&Launch> {
        self.0.iter().flat_map(|call| &call.launch).filter(|launch| launch.kernel.contains(name)).collect()
    }

    pub fn violations(&self) -> Vec<String> {
        self.0.iter().filter_map(|call| Some(format!("{}: {}", call.function, call.violation.as_ref()?))).collect()
    }

    pub fn gate_timeouts(&self) -> usize {
        self.0.iter().filter(|call| call.gate_timed_out).count()
    }
}
