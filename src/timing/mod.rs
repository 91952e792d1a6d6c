//! Timing: the plain loop, the `Sampler`, and the methods on it.

mod options;
mod sampler;
mod tally;

pub use options::{Control, Options, Progress};
pub use sampler::{Request, Sampler, Samples};
pub(crate) use tally::Tally;
