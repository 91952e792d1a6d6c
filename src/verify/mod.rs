//! Do these buffers agree? It compares them where they are; `study::check` decides against what, and whom to blame.

mod saved;
mod scan;
mod tolerance;
mod verifier;

pub(crate) use saved::{SavedBuffers, SavedFile};
pub(crate) use scan::{count_invalid, has_changed, has_changed_widely};
pub(crate) use tolerance::Tolerances;
pub(crate) use verifier::{Expectation, Verifier, not_finite};
