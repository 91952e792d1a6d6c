//! Device code, with no device: compilers and their cache, code objects, bundles and metadata.

pub(crate) mod amdgpu;
mod built;
pub(crate) mod builtin;
pub(crate) mod bundle;
pub(crate) mod cache;
mod compile_commands;
mod compiler;
mod compiling;
mod declarations;
mod dependencies;
mod edited;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod headers;
mod hipcc;
mod hiprtc;
mod host;
mod inspect;
pub(crate) mod library;
mod lockstep;
pub(crate) mod machine_faults;
mod macros;
mod names;
mod nvidia;
mod nvrtc;
mod occupancy;
mod outline;
mod project;
mod redefining;
mod reduce;
mod replacing;
mod rewriting;
mod signature;
mod source;
mod sources;
mod target;
mod tokens;
mod toolchain;
pub(crate) mod triton;
mod unset;
mod variables;

pub(crate) use built::{Built, Declared, LeftOut};
pub(crate) use cache::cache_folder;
#[cfg(feature = "cli")]
pub(crate) use declarations::{numbers_of, parameters_of};
pub(crate) use host::HOST_SHARED_BYTES;
pub use inspect::inspect;
pub(crate) use inspect::{inspect_fitting, kernels_of, required_block};
pub(crate) use names::{Names, demangle, demangle_in_full, spellings, variables};
pub(crate) use occupancy::{Resources, UnitLimits};
pub(crate) use signature::{Class, Parameter, Signature};
pub use source::Code;
pub(crate) use target::{fit, parse_target};
pub(crate) use toolchain::Toolchain;
pub(crate) use variables::{Location, WritableVariable, writable_variables};
