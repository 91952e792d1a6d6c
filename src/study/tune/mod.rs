//! Finds the fastest right candidate. Start reading at `tuner.rs`.

mod budget;
mod builders;
mod calls;
mod candidates;
mod compile_only;
mod compiles;
mod device_worker;
mod devices;
mod journal;
mod journal_lock;
mod journalled_sampler;
#[cfg_attr(not(feature = "store"), path = "keeping_nothing.rs")]
mod keeping;
mod keys;
mod migraphx;
mod options;
mod pipeline;
mod plan;
mod problem_cache;
mod problems;
mod replay;
mod rough;
mod search_loop;
mod settle;
pub mod shards;
mod starts;
mod trial;
mod tuner;
mod twins;
mod vote;
mod weights;

pub use calls::{Choice, choose};
pub use candidates::Candidate;
pub use migraphx::tune_folder;
pub use options::{ReferenceMaker, TuneOptions};
pub use problem_cache::MigraphxFormat;
pub use problems::{tune_file, tune_space};
pub use replay::race_with;
pub use tuner::tune;
