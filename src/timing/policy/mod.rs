//! What to ask of a [`Sampler`](super::Sampler), and when to stop. Nothing here touches a device.

mod auto;
mod budget;
mod method;
mod one_clock;
mod series;
mod sustain;
mod warnings;

pub(crate) use budget::Budget;
pub use method::measure_with;
pub(crate) use one_clock::on_one_clock;
pub(crate) use series::{Series, batch_rule};
pub(crate) use sustain::sustained;
