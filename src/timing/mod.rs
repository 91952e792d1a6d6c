//! Timing: the plain loop, the `Sampler`, the methods on it, and timers inside a running program.

mod autorange;
mod control;
pub(crate) mod local;
mod options;
pub(crate) mod policy;
mod sampler;
pub mod timers;
mod totals;
pub(crate) mod values;

pub use autorange::blocked_autorange;
pub use control::{Control, Progress};
use hiptime_device::calls;
pub use hiptime_device::{LoopTime, time_loop};
pub use local::spin;
pub use options::Options;
pub use policy::measure_with;
pub(crate) use sampler::Breakdown;
pub use sampler::{Request, Sampler, Samples};
pub(crate) use totals::RunTotals;
