//! Timing: the plain loop, the `Sampler`, the methods on it, and timers inside a running program.

mod autorange;
mod calls;
mod control;
pub(crate) mod local;
mod options;
mod plain;
pub(crate) mod policy;
mod sampler;
pub mod timers;
mod totals;

pub use autorange::blocked_autorange;
pub use control::{Control, Progress};
pub use local::spin;
pub use options::Options;
pub use plain::{LoopTime, time_loop};
pub use policy::measure_with;
pub(crate) use sampler::Breakdown;
pub use sampler::{Request, Sampler, Samples};
pub(crate) use totals::RunTotals;
