//! Device code, with no device: compilers and their cache, code objects, bundles and metadata.

pub(crate) mod amdgpu;
mod built;
pub(crate) mod builtin;
pub(crate) mod bundle;
pub(crate) mod cache;
mod compiler;
mod declarations;
mod device_code;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod headers;
mod hipcc;
mod hiprtc;
mod host;
mod host_code;
mod inspect;
pub(crate) mod library;
pub(crate) mod machine_faults;
mod macros;
mod names;
mod nvidia;
mod nvrtc;
mod occupancy;
mod outline;
mod replacing;
mod rewriting;
mod signature;
mod source;
mod sources;
mod target;
mod tokens;
mod toolchain;
pub(crate) mod triton;

pub(crate) use built::Built;
pub(crate) use cache::cache_folder;
#[cfg(feature = "cli")]
pub(crate) use declarations::{numbers_of, parameters_of};
pub(crate) use host::HOST_SHARED_BYTES;
pub use inspect::inspect;
pub(crate) use inspect::{inspect_fitting, kernels_of};
pub(crate) use names::{Names, demangle, demangle_in_full, spellings, variables};
pub(crate) use occupancy::{Resources, UnitLimits};
pub(crate) use signature::{Class, Parameter, Signature};
pub use source::Code;
pub(crate) use target::{fit, parse_target};
pub(crate) use toolchain::Toolchain;
