//! Spaces, and strategies that say which point to try next: plain numbers.

mod exhaustive;
mod features;
mod fitting;
mod layout;
mod model;
mod pool;
mod random;
mod space;
mod strategy;

pub(crate) use exhaustive::Exhaustive;
pub(crate) use layout::{Axis, Layout, Table};
pub(crate) use model::ModelSearch;
pub(crate) use random::RandomPoints;
pub(crate) use space::{Listing, Point, Restriction, Space};
pub(crate) use strategy::Proposer;
pub use strategy::Strategy;
