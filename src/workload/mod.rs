//! Ops, kernels and programs: their description as plain data, and preparing it on a device.

mod argument;
mod buffer_spec;
mod call;
mod checking;
mod expression;
mod file;
mod generate;
mod integer;
mod keys;
mod ops;
mod prepared;
mod program;
mod slot;
mod sweep;
mod variants;

pub use argument::Argument;
pub use buffer_spec::BufferSpec;
pub(crate) use buffer_spec::Role;
pub use call::KernelCall;
pub use file::ProgramFile;
pub(crate) use file::{FileSpace, MOST_LISTING_STEPS, too_many_candidates};
pub use generate::generate_arguments;
pub(crate) use keys::DataHashes;
pub use ops::Op;
pub(crate) use ops::indexer::Dimensions;
pub(crate) use prepared::Prepared;
pub(crate) use program::Checking;
pub use program::{Program, Step};
pub(crate) use slot::{Slot, Slots};
pub use sweep::Sweep;
