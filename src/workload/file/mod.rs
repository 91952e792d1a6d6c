//! Program files.

mod expected;
mod node;
mod program_file;
mod restriction;
mod space;
mod step;

pub use program_file::ProgramFile;
pub(crate) use space::{FileSpace, MOST_LISTING_STEPS, too_many_candidates};
