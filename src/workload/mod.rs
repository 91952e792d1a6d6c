//! Ops, kernels and programs: their description as plain data, and preparing it on a device.

mod argument;
mod buffer_spec;
mod call;
mod checking;
mod declared;
mod expression;
mod file;
mod formula;
mod generate;
mod keys;
mod operators;
mod ops;
mod packing;
mod placing;
mod prepared;
mod program;
mod relocation;
mod shared_arrays;
mod slot;
mod space;
mod sweep;
pub(crate) mod triton;
mod variants;
mod vectors;
mod view;

pub use argument::Argument;
pub use buffer_spec::BufferSpec;
pub(crate) use buffer_spec::Role;
pub use call::KernelCall;
pub use file::ProgramFile;
#[cfg(feature = "cli")]
pub(crate) use formula::{amount, mentions, substitute};
pub use generate::generate_arguments;
pub(crate) use keys::DataHashes;
pub use ops::Op;
pub(crate) use ops::indexer::Dimensions;
pub(crate) use prepared::Prepared;
pub(crate) use program::Checking;
pub use program::{Program, Step};
pub(crate) use shared_arrays::SharedArrays;
pub(crate) use slot::{Slot, Slots};
pub(crate) use space::{MOST_LISTING_STEPS, ParamLayout, Points, STEPS_BEFORE_DRAWING, too_many_candidates};
pub use space::{Search, SearchSpace};
pub(crate) use sweep::MOST_POINTS;
pub use sweep::Sweep;
