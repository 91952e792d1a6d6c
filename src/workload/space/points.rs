//! A space whose rules have been read, and whose points have numbers.

use super::grid::ParamGrid;
use super::layout::ParamLayout;
use super::rules::{RuleText, Rules};
use crate::error::{Error, Result, input};
use crate::results::Params;
use crate::search::{Listing, Point, Space};
use std::sync::Arc;

/// Some seconds of testing points. Only a space of over 10 million points is held to it.
pub(crate) const MOST_LISTING_STEPS: usize = 50_000_000;

/// A search needs no listing, so it does not wait long for one.
pub(crate) const STEPS_BEFORE_DRAWING: usize = 500_000;

pub(crate) struct Points {
    pub grid: Arc<ParamGrid>,
    pub space: Arc<Space>,
    /// Where the rules stand, for messages.
    place: String,
}

pub(crate) fn too_many_candidates() -> Error {
    input!(
        "the space has more than the limit of 10 million candidates, or takes too long to list; shorten its lists, restrict it, or search it with a number of trials"
    )
}

impl Points {
    pub fn new(grid: ParamGrid, rules: &[RuleText]) -> Result<Self> {
        let grid = Arc::new(grid);
        let place = rules.first().map(|rule| rule.place.clone()).unwrap_or_default();
        let space = Space::new(grid.axes.values().map(Vec::len).collect(), Box::new(Rules::read(&grid, rules)?))?;
        Ok(Points { grid, space: Arc::new(space), place })
    }

    pub fn names(&self) -> Vec<String> {
        self.grid.axes.keys().cloned().collect()
    }

    /// The problem's params too.
    pub fn params(&self, point: Point) -> Params {
        self.grid.params_at(&self.space.coordinates(point))
    }

    /// The point's name, and all of the params there.
    pub fn label(&self, point: Point) -> (String, Params) {
        let params = self.params(point);
        (self.grid.point_name(&params), params)
    }

    pub fn layout(&self) -> ParamLayout {
        ParamLayout::new(self.grid.axes.clone(), self.space.clone())
    }

    /// Refuses a listing of its space that is empty.
    pub fn check_listing(&self, listing: Option<Listing>) -> Result<Option<Listing>> {
        match listing {
            Some(listing) if listing.len() == 0 => {
                Err(input!("{}: `restrict` rules out every candidate; loosen it", self.place))
            }
            listing => Ok(listing),
        }
    }

    /// How many pass the rules. It fails past 10 million.
    pub fn count(&self) -> Result<usize> {
        Ok(self.check_listing(self.space.list(MOST_LISTING_STEPS, &|| Ok(()))?)?.ok_or_else(too_many_candidates)?.len())
    }
}
