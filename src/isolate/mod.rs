//! Runs workloads in a worker process, or in this one, behind one [`Sampler`](crate::timing::Sampler).

mod arrays;
mod ending;
mod idle;
mod origin;
mod output;
mod protocol;
mod remote;
mod runner;
mod worker;

#[cfg(feature = "cli")]
pub(crate) use idle::as_one_command;
pub(crate) use protocol::Description;
pub(crate) use remote::Remote;
pub(crate) use runner::Runner;
pub use runner::Site;
pub use worker::serve_as_worker;
