//! The time of each kernel of an application.

mod matching;
mod origins;
mod ring;
mod run;
mod timeline;
mod totals;

#[cfg(feature = "cli")]
pub(crate) use run::trace_with;
pub use run::{TraceOptions, trace};
