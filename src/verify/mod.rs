//! Do these buffers agree? It compares them where they are; `study::check` decides against what, and whom to blame.

mod checksums;
mod compare;
mod differences;
mod ranges;
mod saved;
mod scales;
mod scan;
mod timed_runs;
mod values;
mod verifier;

pub(crate) use checksums::Checksums;
pub(crate) use compare::{Criterion, Pair, Verification, compare, compare_by, has_wide_tolerances};
pub(crate) use ranges::{RangeInputs, RangeReference, compare_on_range};
pub(crate) use saved::{SavedBuffers, SavedFile};
pub(crate) use scales::TypicalSizes;
pub(crate) use scan::{count_invalid, has_changed, has_changed_widely, sample_checksum};
pub(crate) use timed_runs::{TimedRuns, changed_later};
pub(crate) use verifier::{Expectation, Output, Verifier, not_finite};
