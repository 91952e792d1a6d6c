//! Timing: the plain loop, the `Sampler` and the methods on it, and timers inside a running program.

pub(crate) mod auto;
mod autorange;
mod cold;
mod fixed;
mod gate;
mod options;
mod plain;
mod pulse;
mod review;
mod sampler;
mod session;
mod spans;
mod subject;
mod tally;
pub mod timers;

pub use autorange::blocked_autorange;
pub use fixed::measure_with;
pub use gate::spin;
pub use options::{Control, Options, Progress};
pub use plain::{LoopTime, time_loop};
pub(crate) use pulse::{Beat, Pulse};
pub(crate) use review::{Expectation, Review};
pub use sampler::{Request, Sampler, Samples};
pub(crate) use session::Session;
pub(crate) use tally::Tally;
