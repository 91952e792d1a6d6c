//! Some launches of an application, as a program file.
//!
//! Each launch is first a snapshot of all the memory that it may reach. Replays then tell how much of that it needs.

mod allocations;
mod arguments;
mod assembly;
mod difference;
mod findings;
mod graph_parts;
mod layout;
mod memory;
mod modules;
mod outputs;
mod recorder;
mod replay;
mod run;
mod snapshot;
mod streams;
mod trimming;
mod writing;

#[cfg(feature = "cli")]
pub(crate) use run::capture_with;
pub use run::{CaptureOptions, capture};
