//! From the options to a strategy.

use super::TuneOptions;
use crate::error::{Result, require};
use crate::search::{Exhaustive, Listing, RandomDraws, RandomOrder, Space, Strategy};
use crate::workload::{MOST_LISTING_STEPS, too_many_candidates};

/// A random search needs no listing, so it does not wait long for one.
const STEPS_BEFORE_DRAWING: usize = 2_000_000;

pub(super) struct Plan<'a> {
    pub strategy: Box<dyn Strategy + 'a>,
    /// Those that pass the restrictions, or all points if the space is too large to list.
    pub candidates: usize,
    /// How many the strategy will propose.
    pub planned: usize,
}

impl TuneOptions {
    /// A run that may not finish should not spend itself on one corner of the space.
    fn random_count(&self) -> Option<usize> {
        self.sample.or(self.budget.map(|_| usize::MAX)).filter(|_| self.only.is_none())
    }

    pub(super) fn listing_steps(&self) -> usize {
        if self.random_count().is_some() { STEPS_BEFORE_DRAWING } else { MOST_LISTING_STEPS }
    }
}

impl<'a> Plan<'a> {
    pub fn new(space: &'a Space, listing: Option<Listing>, tune: &TuneOptions) -> Result<Self> {
        let (candidates, seed) = (listing.as_ref().map_or(space.size(), Listing::len), tune.options.seed);
        require!(candidates > 0 && tune.sample != Some(0), "there are no candidates");
        let (strategy, most): (Box<dyn Strategy>, _) = match (listing, tune.random_count(), &tune.only) {
            (None, Some(most), _) => (Box::new(RandomDraws::new(space, most, seed)), most),
            (None, None, _) => return Err(too_many_candidates()),
            (Some(listing), Some(most), _) => (Box::new(RandomOrder::new(listing, most, seed)), most),
            (Some(listing), None, None) => (Box::new(Exhaustive(listing.into_points())), candidates),
            (Some(listing), None, Some(only)) => {
                let is_valid = !only.is_empty() && only.iter().all(|&place| place < candidates);
                require!(is_valid, "`only` needs at least one place, and each below {candidates}");
                let points: indexmap::IndexSet<_> = only.iter().map(|&place| listing.point(place)).collect();
                let count = points.len();
                (Box::new(Exhaustive(points.into_iter())), count)
            }
        };
        Ok(Plan { strategy, candidates, planned: most.min(candidates) })
    }
}
