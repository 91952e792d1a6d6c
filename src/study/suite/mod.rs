//! Many programs, each at every point of its sweep, in one report.

mod code;
mod entries;
mod passes;
mod run;

pub use run::{Suite, sweep_with};
