//! Program files.

mod expected;
mod family;
mod groups;
mod node;
mod program_file;
mod space;
mod step;
mod t1;

pub use program_file::ProgramFile;
