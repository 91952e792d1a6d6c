//! The T1 input format, read as the program file that says the same. docs/reference/t1.md has the rules.

mod arguments;
mod convert;
mod expressions;
mod field;
mod options;

pub(crate) use convert::Limits;
pub(super) use convert::convert;
#[cfg(feature = "cli")]
pub(super) use expressions::PROBLEM_SIZES;
pub(super) use expressions::problem_sizes;
