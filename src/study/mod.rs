//! Measurements to one end: of one workload, two, a sweep or a race.

mod check;
mod compare;
mod compilers;
#[cfg(feature = "cli")]
pub(crate) mod doctor;
pub(crate) mod dump;
pub(crate) mod explain;
mod fuzz;
mod inspect;
mod layouts;
mod measure;
mod points;
mod race;
mod recording;
mod suite;
mod tune;

pub use check::{Calls, Functions, Mapping, Tensor, Value, Values};
pub use compare::{
    CompareOptions, Graded, Grading, compare, compare_files, compare_functions, compare_many, compare_reports,
    compare_with, compare_with_function, rank_with, seed_for_functions,
};
#[cfg(feature = "cli")]
pub(crate) use compare::{compare_several_reports, files_of};
pub use explain::peaks;
pub use fuzz::{FuzzOptions, fuzz};
#[cfg(feature = "cli")]
pub(crate) use inspect::inspect_decoding;
pub use inspect::{InspectOptions, inspect, inspect_for, inspect_with, set_launch};
pub use measure::{closure_sampler, measure, measure_fn, report, time_op, time_program};
pub use recording::Recording;
pub use suite::{Suite, sweep_with};
pub use tune::{
    Candidate, Choice, MigraphxFormat, ReferenceMaker, TuneOptions, choose, race_with, shards, tune, tune_file,
    tune_folder, tune_space,
};
