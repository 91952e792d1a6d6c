//! The headers that are compiled from memory: prelude/, and any that come with the code.

use super::Code;
use super::source::Headers;

pub(super) static PRELUDE: Headers = include!(concat!(env!("OUT_DIR"), "/prelude.rs"));

/// The code's own, and the prelude under `hiptime/`.
pub(super) fn headers(code: &Code) -> Vec<(String, &'static str)> {
    let own = code.headers.iter().map(|(name, text)| (name.to_string(), *text));
    own.chain(PRELUDE.iter().map(|(name, text)| (format!("hiptime/{name}"), *text))).collect()
}
