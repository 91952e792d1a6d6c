//! MIGraphX's compiled programs. docs/reference/migraphx.md says what is made of each instruction.

mod buffers;
mod format;
mod memory;
mod steps;
mod tracing;
mod tree;

#[cfg(feature = "fuzzing")]
pub(super) use tree::translate_bytes;
pub(super) use tree::{Translation, translate};
pub(crate) use tree::{code_in, comment_in};

use std::path::Path;

/// Whether the file is named as one.
pub(crate) fn is_compiled_program(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mxr"))
}
