//! The [`Sampler`](super::Sampler) that runs workloads on a device of this process.

mod batch_timer;
mod checks;
mod cold;
mod gate;
mod heartbeat;
mod resources;
mod review;
mod sampler;
mod workload;

pub use gate::spin;
pub(crate) use heartbeat::{Activity, Heartbeat};
pub(crate) use review::Review;
pub(crate) use sampler::{Executable, LocalSampler};
