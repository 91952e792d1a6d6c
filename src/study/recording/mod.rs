//! Launch times that a tuner recorded, replayed as a [`Sampler`](crate::timing::Sampler).

mod formats;
mod python_json;
mod replaying;

pub use replaying::Recording;
