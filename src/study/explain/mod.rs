//! Why a workload takes its time: the device's peaks, the roofline, and what its kernels need.

mod accesses;
mod code;
mod kernels;
mod peaks;
mod roofline;
mod workload;

pub(super) use accesses::{add_accesses, check_has_source, with_lines_of_flaw};
#[cfg(feature = "cli")]
pub(crate) use kernels::resource_warnings;
#[cfg(feature = "cli")]
pub(crate) use peaks::measure_peaks;
pub use peaks::peaks;
#[cfg(feature = "cli")]
pub(crate) use roofline::{ABOVE, NEAR};
pub(super) use workload::explain;
