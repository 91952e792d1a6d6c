//! The sources and code objects that build.rs embedded.

use super::Code;

include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

/// A built-in file, such as `sum.hip`.
pub(crate) fn source(file: &str) -> Code {
    let found = KERNEL_SOURCES.iter().find(|(name, _)| *name == file);
    Code::source(found.expect("the callers name only files in kernels/").1)
}

/// The headers that every compiler is given: the built-in kernels' own, and the preludes under `hiptime/`.
///
/// The kernels' headers have everyday names, so only code that is not a user's file sees them.
pub(super) fn headers(code: &Code) -> Vec<(String, &'static str)> {
    let own = KERNEL_HEADERS.iter().filter(|_| code.search_folders().next().is_none());
    let own = own.map(|(name, text)| (name.to_string(), *text));
    own.chain(PRELUDE.iter().map(|(name, text)| (format!("hiptime/{name}"), *text))).collect()
}

/// Every embedded header's text.
pub(super) fn header_texts() -> impl Iterator<Item = &'static str> {
    KERNEL_HEADERS.iter().chain(PRELUDE).map(|(_, text)| *text)
}
