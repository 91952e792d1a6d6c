//! Ops, kernels and programs: their description as plain data, and preparing it on a device.

mod argument;
mod buffer_spec;
mod call;
mod expression;
mod file;
mod generate;
mod integer;
mod keys;
mod ops;
mod prepared;
mod program;
mod slot;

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
pub use program::{Program, Step};
pub(crate) use slot::{Slot, Slots};
