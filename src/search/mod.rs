//! Spaces, and strategies that say which point to try next: plain numbers.

mod exhaustive;
mod random;
mod space;
mod strategy;

pub(crate) use exhaustive::Exhaustive;
pub(crate) use random::{RandomDraws, RandomOrder};
pub(crate) use space::{Listing, Point, Restriction, Space};
pub(crate) use strategy::Strategy;
