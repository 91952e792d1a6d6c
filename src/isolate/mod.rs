//! Runs workloads in a worker process, or in this one, behind one [`Sampler`](crate::timing::Sampler).

mod ending;
mod output;
mod protocol;
mod remote;
mod runner;
mod worker;

pub(crate) use protocol::Description;
pub(crate) use remote::Remote;
pub(crate) use runner::Runner;
pub use runner::Site;
pub use worker::serve_as_worker;
