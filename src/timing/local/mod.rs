//! The [`Sampler`](super::Sampler) that runs workloads on a device of this process.

mod batch_timer;
mod breakdown;
mod checks;
mod closure_clock;
mod cold;
mod dispatch_clock;
mod draws;
mod executable;
mod gate;
mod gated;
mod heartbeat;

mod methods;
mod peaks;
mod probes;
mod ranges;
mod record_check;
mod recorded;
mod repeats;
mod resources;
mod review;
mod sampler;
mod steps;
mod strict;
mod sustained;
mod workload;

pub(crate) use draws::{InputRange, next_seed};
pub(crate) use executable::Executable;
pub use gate::spin;
pub(crate) use heartbeat::{Activity, Heartbeat};
pub(crate) use review::Review;
pub(crate) use sampler::LocalSampler;
pub(crate) use strict::{StrictCheck, StrictRequest};
