//! Finds the fastest right candidate. Start reading at `tuner.rs`.

mod budget;
mod candidates;
mod device_worker;
mod devices;
mod journal;
mod journal_lock;
mod journalled_sampler;
mod keys;
mod options;
mod pipeline;
mod plan;
mod replay;
mod search_loop;
mod settle;
pub mod shards;
mod trial;
mod tuner;

pub use candidates::Candidate;
#[cfg(feature = "cli")]
pub(crate) use journal::is_journal;
pub use options::TuneOptions;
pub use replay::race_with;
#[cfg(feature = "cli")]
pub(crate) use replay::replay;
pub use tuner::{tune, tune_file};
