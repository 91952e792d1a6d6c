//! Whether a candidate is right. `checker.rs` decides that for every command, for programs and functions alike.
//!
//! `programs.rs` and `functions.rs` only tell it what a run did, and `verify` compares the buffers.

mod checker;
mod contract;
mod functions;
mod groups;
mod peers;
mod programs;
mod ranges;
mod reference;
mod strict;
mod tensors;

pub(crate) use checker::RIGHT_ONLY_AT_FIRST;
pub(crate) use contract::{Against, Rules};
pub use functions::Functions;
pub(crate) use functions::{Call, FunctionChecker};
pub(crate) use groups::GroupName;
pub(crate) use peers::CheckResult;
pub(crate) use programs::ProgramChecker;
pub(crate) use strict::{NO_CALLERS_TENSORS, StrictSampler, secret_seed};
pub use tensors::{Tensor, Value, Values};
