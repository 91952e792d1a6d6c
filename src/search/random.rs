//! Random search, which the seed alone decides.

use super::{Listing, Point, Space, Strategy};
use crate::error::{Result, require};
use crate::stats::{Random, seeded};
use rand::Rng;
use rand::seq::SliceRandom;
use std::collections::HashSet;

/// After so many draws in a row that the restrictions refuse, the rest of the space is out of reach.
const MOST_MISSES: usize = 5_000_000;

/// The first of a listed space's points, shuffled.
pub(crate) struct RandomOrder {
    listing: Listing,
    places: std::vec::IntoIter<u32>,
}

impl RandomOrder {
    pub fn new(listing: Listing, most: usize, seed: u64) -> Self {
        let mut places: Vec<_> = (0..listing.len() as u32).collect();
        places.shuffle(&mut seeded(seed));
        places.truncate(most);
        RandomOrder { listing, places: places.into_iter() }
    }
}

impl Strategy for RandomOrder {
    fn propose(&mut self) -> Result<Option<Point>> {
        Ok(self.places.next().map(|place| self.listing.point(place as usize)))
    }
}

/// Points drawn from a space that is too large to list.
pub(crate) struct RandomDraws<'a> {
    space: &'a Space,
    most: usize,
    drawn: HashSet<Point>,
    random: Random,
}

impl<'a> RandomDraws<'a> {
    pub fn new(space: &'a Space, most: usize, seed: u64) -> Self {
        RandomDraws { space, most, drawn: HashSet::new(), random: seeded(seed) }
    }
}

impl Strategy for RandomDraws<'_> {
    fn propose(&mut self) -> Result<Option<Point>> {
        for _ in 0..if self.drawn.len() < self.most { MOST_MISSES } else { 0 } {
            let point = self.random.random_range(0..self.space.size());
            if self.space.contains(point)? && self.drawn.insert(point) {
                return Ok(Some(point));
            }
        }
        require!(
            !self.drawn.is_empty(),
            "none of {MOST_MISSES} random points passes `restrict`; take the values that it rules out off the lists"
        );
        self.most = self.drawn.len();
        Ok(None)
    }
}
