//! Measurements to one end: of one workload, two, a sweep or a race.

mod check;
mod compare;
#[cfg(feature = "cli")]
pub(crate) mod doctor;
pub(crate) mod dump;
mod fuzz;
mod layouts;
mod measure;
mod paired;
mod race;
mod recording;
mod saved;
mod tune;

pub use compare::compare;
pub use fuzz::{FuzzOptions, fuzz};
pub use measure::{closure_sampler, measure, measure_fn, report, time_op, time_program};
pub use paired::compare_with;
pub use recording::Recording;
pub use saved::compare_reports;
#[cfg(feature = "cli")]
pub(crate) use tune::is_journal;
#[cfg(feature = "cli")]
pub(crate) use tune::replay;
pub use tune::{Candidate, TuneOptions, race_with, shards, tune, tune_file};
