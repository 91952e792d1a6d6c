//! Program files.

mod attachments;
mod converting;
mod expected;
mod family;
mod groups;
pub(crate) mod mxr;
mod node;
mod program_file;
mod space;
mod step;
mod t1;

pub use program_file::ProgramFile;
