//! The race: each candidate gets the device time that it takes to rule it out safely, and no more.
//!
//! Every request follows from the seed and the sampler's answers, never from a clock, so serving the same answers
//! again repeats a race. docs/concepts/tuning.md gives the rules in words.

mod finals;
mod retests;
mod rounds;
mod run;
mod samples;
mod state;
mod sustained;

pub(crate) use run::{Outcome, race};
pub(crate) use samples::Entrant;
