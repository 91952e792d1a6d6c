//! From a running application to a report of its kernels, or to a program file of some launches.
//!
//! The library of preload/ is the part inside the application.

mod application;
mod case;
mod graphs;
mod paused;
mod trace;

#[cfg(feature = "cli")]
pub(crate) use application::Launcher;
#[cfg(feature = "cli")]
pub(crate) use case::capture_with;
pub use case::{CaptureOptions, capture};
#[cfg(feature = "cli")]
pub(crate) use trace::trace_with;
pub use trace::{TraceOptions, trace};
