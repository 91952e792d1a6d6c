//! New workloads against an old one. Start reading at `programs.rs`.

mod files;
mod functions;
mod graded;
mod mixed;
mod options;
mod paired;
mod pairing;
mod program_candidates;
mod programs;
mod ranking;
mod report;
mod saved;
mod summary;

pub use files::compare_files;
#[cfg(feature = "cli")]
pub(crate) use files::files_of;
pub use functions::{compare_functions, seed_for_functions};
pub use graded::{Graded, Grading};
pub use mixed::compare_with_function;
pub use options::CompareOptions;
pub use paired::compare_with;
pub(super) use programs::compare_unchecked;
pub use programs::{compare, compare_many};
pub use report::rank_with;
pub use saved::compare_reports;
#[cfg(feature = "cli")]
pub(crate) use saved::compare_several_reports;
