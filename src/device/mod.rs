//! Devices: contexts, events, buffers and kernels, over back ends that hold only mechanisms.

mod arguments;
mod backend;
mod buffer;
mod context;
mod cpu;
mod cuda;
mod event;
mod hip;
mod kernel;
mod launch;
mod launch_config;
mod module;
mod nvml;
mod own_kernels;
mod recorder;
pub(crate) mod records;
mod select;
pub(crate) mod sensors;
pub mod waiting;

pub use arguments::{Arg, AsArg};
pub(crate) use backend::{Capabilities, Queued};
pub use buffer::Buffer;
pub(crate) use buffer::{GUARD_BYTES, SharedWords};
pub use context::Context;
pub(crate) use cpu::completed_commands;
pub use event::Event;
pub(crate) use hip::{amd_info_from, hip_version_parts};
pub use kernel::Kernel;
pub(crate) use launch::Launch;
pub use launch_config::LaunchConfig;
pub(crate) use recorder::Recorder;
pub use select::devices;
pub(crate) use select::toolchain_for;
#[cfg(feature = "cli")]
pub(crate) use select::{Presence, presence};
