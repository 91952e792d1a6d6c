//! Program files.

mod expected;
mod node;
mod program_file;
mod space;
mod step;

pub use program_file::ProgramFile;
pub(crate) use space::Space;
