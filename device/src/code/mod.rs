//! Device code, with no device: compilers and their cache, code objects, bundles and metadata.

pub mod amdgpu;
mod built;
pub mod bundle;
pub mod cache;
#[cfg(feature = "compile-commands")]
mod compile_commands;
mod compiler;
mod compiling;
mod declarations;
mod dependencies;
mod edited;
mod failure;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod headers;
mod hipcc;
mod hiprtc;
mod host;
mod inspect;
pub mod library;
mod lockstep;
pub mod machine_faults;
mod macros;
mod mapped;
mod names;
mod nvidia;
#[cfg(feature = "cuda")]
mod nvrtc;
mod occupancy;
mod outline;
mod precompiled;
mod prelude;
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
mod unset;
mod variables;

pub use built::{Built, Declared, LeftOut};
pub use cache::cache_folder;
pub use declarations::{numbers_of, parameters_of};
pub use host::HOST_SHARED_BYTES;
pub use inspect::inspect;
pub use inspect::{VisitKernels, kernels_of, required_block, visit_kernels};
pub use mapped::MappedFile;
pub use names::{Names, demangle, demangle_in_full, spellings, variables};
pub use occupancy::{Resources, UnitLimits};
pub use signature::{Class, Parameter, Signature};
pub use source::{Code, Headers};
pub use target::{fit, parse_target};
pub use toolchain::Toolchain;
pub use variables::{Location, WritableVariable, writable_variables};
