//! Do these buffers agree? It compares them where they are; `study::check` decides against what, and whom to blame.

mod checksums;
mod compare;
mod saved;
mod scales;
mod scan;
mod values;
mod verifier;

pub(crate) use checksums::Checksums;
pub use compare::{Pair, Verification, compare};
pub(crate) use saved::{SavedBuffers, SavedFile};
pub use scales::TypicalSizes;
pub use scan::sample_checksum;
pub(crate) use scan::{count_invalid, has_changed, has_changed_widely};
pub(crate) use verifier::{Expectation, Verifier, not_finite};
