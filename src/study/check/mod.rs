//! The policy of checking: what outputs are held against, and whom to blame. `verify` compares the buffers.

mod checker;
mod groups;
mod reference;

pub(crate) use checker::{CheckOptions, CheckResult, Checker};
