//! From the options to the points to try.

use super::TuneOptions;
use crate::error::{Result, require};
use crate::results::{Params, Time, Tuning};
use crate::search::{Exhaustive, Listing, Point, Proposer, RandomPoints, Space, Strategy};
use crate::timing::Control;
use crate::workload::{MOST_LISTING_STEPS, ParamLayout, Points, STEPS_BEFORE_DRAWING, too_many_candidates};
use indexmap::IndexSet;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The candidates to choose among.
pub(super) enum Choices<'a> {
    Grid(&'a Points),
    /// So many, each with its params.
    List(usize, Box<dyn Fn(Point) -> Params + 'a>),
}

impl Choices<'_> {
    fn space(&self) -> Arc<Space> {
        match self {
            Choices::Grid(points) => points.space.clone(),
            Choices::List(count, _) => Arc::new(Space::flat(*count)),
        }
    }

    /// `None` if no param varies, so that a model has nothing to learn.
    fn layout_to_learn(&self) -> Option<ParamLayout> {
        let layout = match self {
            Choices::Grid(points) => points.layout(),
            Choices::List(count, params) => ParamLayout::of_list(*count, params),
        };
        if layout.varies() { Some(layout) } else { None }
    }

    pub fn contains(&self, point: Point) -> bool {
        let space = self.space();
        point < space.size() && space.contains(point).unwrap_or(false)
    }

    /// `None` if that would take longer than the strategy has reason to wait.
    pub fn list(&self, strategy: Strategy, control: &Control) -> Result<Option<Listing>> {
        let check = &|| control.check();
        let Choices::Grid(points) = self else { return self.space().list(usize::MAX, check) };
        points.check_listing(match strategy {
            Strategy::Model => points.space.list_within(STEPS_BEFORE_DRAWING, check)?,
            Strategy::Random => points.space.list(STEPS_BEFORE_DRAWING, check)?,
            Strategy::Exhaustive => points.space.list(MOST_LISTING_STEPS, check)?,
        })
    }
}

/// The points at these indices of a listing, each once.
fn points_at(listing: &Listing, only: &[usize]) -> Result<IndexSet<Point>> {
    let candidates = listing.len();
    let is_valid = !only.is_empty() && only.iter().all(|&index| index < candidates);
    require!(is_valid, "`only` needs at least one index, and each below {candidates}");
    Ok(only.iter().map(|&index| listing.point(index)).collect())
}

pub(super) struct Plan {
    proposer: Box<dyn Proposer>,
    /// Only the model has one.
    layout: Option<ParamLayout>,
    /// Taken from the proposer, and not yet given out.
    peeked: VecDeque<Point>,
    taken: usize,
    spent: Duration,
    strategy: Strategy,
    /// Those that pass the restrictions, or all points if the space was not listed.
    candidates: usize,
    /// The most that it will propose.
    pub planned: usize,
    /// Callers pair the results of a list, a sample or a shard with their candidates by index.
    pub reports_in_order_tried: bool,
}

impl Plan {
    pub fn new(choices: &Choices, listing: Option<Listing>, tune: &TuneOptions) -> Result<Self> {
        let began = Instant::now();
        let space = choices.space();
        let seed = tune.options.seed;
        let candidates = listing.as_ref().map_or(space.size(), Listing::len);
        require!(candidates > 0 && tune.sample != Some(0), "there are no candidates");
        let mut strategy = tune.chosen_strategy();
        let layout = if strategy == Strategy::Model { choices.layout_to_learn() } else { None };
        if strategy == Strategy::Model && layout.is_none() {
            strategy = Strategy::Random;
        }
        let sample = if tune.only.is_some() { None } else { tune.sample };
        let mut planned = tune.trials.or(sample).unwrap_or(usize::MAX);
        let proposer: Box<dyn Proposer> = if let Some(layout) = &layout {
            Box::new(layout.model(RandomPoints::new(space, listing, seed), seed))
        } else if strategy == Strategy::Random {
            Box::new(RandomPoints::new(space, listing, seed))
        } else if let Some(only) = &tune.only {
            let points = points_at(&listing.ok_or_else(too_many_candidates)?, only)?;
            planned = planned.min(points.len());
            Box::new(Exhaustive(points.into_iter()))
        } else {
            Box::new(Exhaustive(listing.ok_or_else(too_many_candidates)?.into_points()))
        };
        let is_asked_for = tune.trials.is_some() || tune.strategy.is_some();
        let is_model_of_grid = strategy == Strategy::Model && matches!(choices, Choices::Grid(_));
        Ok(Plan {
            proposer,
            layout,
            peeked: VecDeque::new(),
            taken: 0,
            spent: began.elapsed(),
            strategy,
            candidates,
            planned: planned.min(candidates),
            reports_in_order_tried: tune.only.is_none() && (is_asked_for || is_model_of_grid),
        })
    }

    /// Whether what it is told decides what it proposes.
    pub fn learns(&self) -> bool {
        self.layout.is_some()
    }

    /// One more of the points that [`Plan::propose`] is going to give.
    pub fn peek(&mut self) -> Result<Option<Point>> {
        let began = Instant::now();
        let point = if self.taken < self.planned { self.proposer.propose()? } else { None };
        if let Some(point) = point {
            self.taken += 1;
            self.peeked.push_back(point);
        }
        self.spent += began.elapsed();
        Ok(point)
    }

    pub fn propose(&mut self) -> Result<Option<Point>> {
        if self.peeked.is_empty() {
            self.peek()?;
        }
        Ok(self.peeked.pop_front())
    }

    pub fn proposer(&mut self) -> &mut dyn Proposer {
        &mut *self.proposer
    }

    /// Has the model try these next, where they are candidates.
    pub fn prefer(&mut self, candidates: &[Params]) -> Result<()> {
        let Some(layout) = &self.layout else { return Ok(()) };
        let points = candidates.iter().filter_map(|params| layout.point_of(params).transpose());
        self.proposer.prefer(&points.collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    /// What a report says of the search.
    pub fn summary(&self) -> Tuning {
        Tuning {
            candidates: self.candidates as u64,
            strategy: Some(self.strategy.to_string()),
            compiles: Some(0),
            search_ms: Some(Time::from(self.spent).as_millis()),
            ..Default::default()
        }
    }
}
