//! Whether a candidate is right. `checker.rs` decides that for every command, for programs and functions alike.
//!
//! `programs.rs` and `functions.rs` only tell it what a run did, and `verify` compares the buffers.

mod calls;
mod checker;
mod contract;
mod functions;
mod groups;
mod lent;
mod old_function;
mod peers;
mod programs;
mod ranges;
mod reference;
mod strict;
mod tensors;

pub(crate) use calls::CallChecker;
pub use calls::Calls;
pub(crate) use checker::RIGHT_ONLY_AT_FIRST;
pub(crate) use contract::{Against, Rules};
pub(crate) use functions::{FunctionChecker, secret_function_seed};
pub(crate) use groups::GroupName;
pub(crate) use old_function::Call;
pub use old_function::{Functions, Mapping};
pub(crate) use peers::CheckResult;
pub(crate) use programs::ProgramChecker;
pub(crate) use strict::{NO_CALLERS_TENSORS, StrictSampler, secret_seed};
pub use tensors::{Tensor, Value, Values};
