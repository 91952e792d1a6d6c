use super::{DeviceInfo, Warning};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// A program that was traced or captured, and how it ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Application {
    /// Its name and its arguments.
    pub command: Vec<String>,
    /// As a shell gives it: 128 more than the number of a signal.
    pub exit_code: u8,
    /// The signal that ended it, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<i32>,
}

/// The sizes of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LaunchShape {
    /// In blocks, of which the last may be partial.
    pub grid: [u64; 3],
    /// In threads.
    pub block: [u32; 3],
    /// The dynamic shared memory of a block.
    pub shared_bytes: u32,
}

/// What a trace knows of a kernel at one launch shape, beside its time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Traced {
    /// The kernel's name in its code object.
    pub symbol: String,
    /// `None` where the runtime does not tell.
    pub shape: Option<LaunchShape>,
    /// Where several modules have a kernel of this name: which one, from 1, in the order of their first launches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<u64>,
    /// Its part of all kernels' time, from 0 to 1.
    pub share: f64,
    /// The launches whose times arrived.
    pub timed: u64,
    /// The quickest launch, the 10th and the 90th percentile, and the slowest.
    pub spread_us: Option<[f64; 4]>,
    /// How many launches of this name, from any module and at any shape, came before the first of these.
    pub first_launch: u64,
}

/// What [`capture`](crate::capture()) wrote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Capture {
    /// The case's program file.
    pub program: PathBuf,
    /// The kernel of each step, demangled.
    pub kernels: Vec<String>,
    /// The names of the buffers.
    pub buffers: Vec<String>,
    /// The size of the case's data and code.
    pub bytes: u64,
    /// Whether a replay left the same bytes as the application's launches.
    pub reproduced: bool,
    /// How the replay differed, or why there was none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<String>,
    /// How the case is unlike the application. Its file says the same.
    pub warnings: Vec<Warning>,
    /// What the launches ran on.
    pub device: DeviceInfo,
    /// Where they came from.
    pub application: Application,
}
