//! Ops, kernels and programs: their description as plain data, and preparing it on a device.

mod argument;
mod call;
pub(crate) mod examine;
mod expression;
mod file;
mod generate;
mod integer;
mod ops;
mod prepared;
mod program;
mod slot;

pub use argument::{Argument, BufferSpec};
pub use call::KernelCall;
pub use file::ProgramFile;
pub(crate) use file::Space;
pub use generate::generate_arguments;
pub use ops::Op;
pub(crate) use prepared::Prepared;
pub use program::{Program, Step};
pub(crate) use slot::{Slot, Slots};
