//! Compiles a kernel out of a file whose other parts this compiler cannot take.
//!
//! The compiler says what it rejects, and only that is left out: first a function's body, and then a declaration. What
//! is left out cannot be used unseen, so the kernel is either what it would be in the whole file or does not compile.

mod cuts;
mod diagnostics;
mod libraries;
mod rounds;

#[cfg(feature = "fuzzing")]
pub(super) use cuts::cut_everywhere;
pub(super) use rounds::Reduction;
