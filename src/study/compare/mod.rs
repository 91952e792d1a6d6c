//! New workloads against an old one. Start reading at `programs.rs`.

mod files;
mod options;
mod paired;
mod pairing;
mod programs;
mod ranking;
mod rivals;
mod saved;
mod summary;

pub use files::compare_files;
#[cfg(feature = "cli")]
pub(crate) use files::files_of;
pub use options::CompareOptions;
pub use paired::compare_with;
pub(super) use programs::compare_unchecked;
pub use programs::{compare, compare_many};
pub use ranking::{Ranking, Rivals};
pub use saved::compare_reports;
#[cfg(feature = "cli")]
pub(crate) use saved::compare_several_reports;
