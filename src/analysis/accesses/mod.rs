//! Runs a sample of a launch's blocks on the CPU, and counts their accesses as a GPU would serve them.

mod long_waves;
mod model;
mod patterns;
mod places;
mod races;
mod regions;
mod run;
mod sites;
mod source_map;
mod undo;
mod watcher;
mod waves;

pub(crate) use model::MemoryModel;
pub(crate) use run::{Findings, Purpose, observe};
