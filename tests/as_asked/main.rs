//! A time is of what was asked, or there is none. Kernels here spin, so a figure has a least right value.

#[path = "../common/mod.rs"]
mod common;

mod functions;
mod inputs;
mod sources;
mod state;
