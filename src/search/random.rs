//! Random search, which the seed alone decides.

use super::{Listing, Point, Proposer, Space};
use crate::error::{Result, require};
use crate::stats::{Random, seeded};
use rand::Rng;
use rand::seq::{SliceRandom, index};
use std::collections::HashSet;
use std::sync::Arc;

/// Once the restrictions have been asked so often with no new point found, the rest of the space is out of reach.
const MOST_STEPS: usize = 2_000_000;

/// Draws from the whole product are even, and so come first. They fail where few points pass.
const EVEN_DRAWS: usize = 64;
const VALUES_TRIED: usize = 64;

/// A space's points, each once, in a random order.
pub(crate) struct RandomPoints(Source);

enum Source {
    Listed(Listing, std::vec::IntoIter<u32>),
    Drawn(Box<Draws>),
}

struct Draws {
    space: Arc<Space>,
    drawn: HashSet<Point>,
    random: Random,
}

impl RandomPoints {
    /// `listing` is `None` if the space is too large to list.
    pub fn new(space: Arc<Space>, listing: Option<Listing>, seed: u64) -> Self {
        let Some(listing) = listing else {
            return RandomPoints(Source::Drawn(Box::new(Draws { space, drawn: HashSet::new(), random: seeded(seed) })));
        };
        let mut places: Vec<_> = (0..listing.len() as u32).collect();
        places.shuffle(&mut seeded(seed));
        RandomPoints(Source::Listed(listing, places.into_iter()))
    }

    /// Gives up once it has used up `steps`, each of which asks the restrictions once.
    pub fn next_within(&mut self, steps: &mut usize) -> Result<Option<Point>> {
        match &mut self.0 {
            Source::Listed(listing, places) => Ok(places.next().map(|place| listing.point(place as usize))),
            Source::Drawn(draws) => draws.next_within(steps),
        }
    }
}

impl Proposer for RandomPoints {
    fn propose(&mut self) -> Result<Option<Point>> {
        let point = self.next_within(&mut { MOST_STEPS })?;
        require!(
            !matches!(&self.0, Source::Drawn(draws) if draws.drawn.is_empty()),
            "no point that passes `restrict` was found at random; take the values that it rules out off the lists"
        );
        Ok(point)
    }
}

impl Draws {
    fn next_within(&mut self, steps: &mut usize) -> Result<Option<Point>> {
        let mut even_draws = 0..EVEN_DRAWS;
        while *steps > 0 {
            *steps -= 1;
            let point = match even_draws.next() {
                Some(_) => {
                    let point = self.random.random_range(0..self.space.size());
                    self.space.contains(point)?.then_some(point)
                }
                None => self.choose_axis_by_axis(steps)?,
            };
            if point.is_some_and(|point| self.drawn.insert(point)) {
                return Ok(point);
            }
        }
        Ok(None)
    }

    /// Takes on each axis a value that the restrictions do not rule out yet. `None` at a dead end.
    fn choose_axis_by_axis(&mut self, steps: &mut usize) -> Result<Option<Point>> {
        let mut chosen = Vec::new();
        'axes: for &length in self.space.axis_lengths() {
            for place in index::sample(&mut self.random, length, length.min(VALUES_TRIED)) {
                chosen.push(place);
                *steps = steps.saturating_sub(1);
                if self.space.allows(&chosen)? != Some(false) {
                    continue 'axes;
                }
                chosen.pop();
            }
            return Ok(None);
        }
        Ok(Some(self.space.number_of(&chosen)))
    }
}
