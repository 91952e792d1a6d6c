//! Devices: contexts, events, buffers and kernels, over back ends that hold only mechanisms.

mod arguments;
mod backend;
mod buffer;
mod context;
mod cpu;
#[cfg_attr(not(feature = "cuda"), path = "no_cuda.rs")]
mod cuda;
mod event;
mod hip;
mod kernel;
mod launch;
mod launch_config;
mod module;
mod nvml;
pub mod observation;
mod own_kernels;
mod recorder;
pub mod records;
mod select;
pub mod sensors;
pub mod waiting;

pub use arguments::{Arg, AsArg};
pub use backend::{Capabilities, Queued};
pub use buffer::Buffer;
pub use buffer::{GUARD_BYTES, SharedWords};
pub use context::Context;
pub use cpu::completed_commands;
pub use event::Event;
pub use hip::{amd_info_from, hip_version_parts};
pub use kernel::Kernel;
pub use launch::Launch;
pub use launch_config::LaunchConfig;
pub use own_kernels::{OwnFile, OwnKernels};
pub use recorder::Recorder;
pub use select::devices;
pub use select::toolchain_for;
pub use select::{Presence, presence};
