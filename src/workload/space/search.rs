use super::layout::ParamLayout;
use super::points::{Points, STEPS_BEFORE_DRAWING};
use super::search_space::SearchSpace;
use crate::error::{Result, input, require};
use crate::results::{Params, settings_text};
use crate::search::{ModelSearch, Point, Proposer, RandomPoints};
use indexmap::IndexMap;

/// The model-based strategy on its own, for a caller that compiles and times for itself.
///
/// Several points may be asked for before any is told. The same seed and the same calls give the same points.
///
/// ```
/// let space = hiptime::SearchSpace::default().axis("BLOCK", 1..=100)?.axis("ITEMS", 1..=8)?;
/// let mut search = hiptime::Search::new(&space, 0)?;
/// for _ in 0..40 {
///     let Some(params) = search.ask()? else { break };
///     let time = params["BLOCK"].as_real().map(|block| 10.0 + (block - 70.0).abs());
///     search.tell(&params, time)?;
/// }
/// assert!(search.best().is_some_and(|(_, time)| time < 13.0));
/// # Ok::<(), hiptime::Error>(())
/// ```
pub struct Search {
    points: Points,
    layout: ParamLayout,
    model: ModelSearch,
    times: IndexMap<Point, Option<f64>>,
}

impl Search {
    /// A search that has been told nothing yet.
    pub fn new(space: &SearchSpace, seed: u64) -> Result<Self> {
        let points = space.points()?;
        let listing = points.check_listing(points.space.list_within(STEPS_BEFORE_DRAWING, &|| Ok(()))?)?;
        let layout = points.layout();
        let model = layout.model(RandomPoints::new(points.space.clone(), listing, seed), seed);
        Ok(Search { points, layout, model, times: IndexMap::new() })
    }

    /// The params to try next, the problem's among them. `None` once every point has been given out.
    pub fn ask(&mut self) -> Result<Option<Params>> {
        Ok(self.model.propose()?.map(|point| self.points.params(point)))
    }

    /// Takes a point's time in any one unit, or `None` if it failed. It need not have been asked for, and a second time
    /// replaces the first.
    pub fn tell(&mut self, params: &Params, time: Option<f64>) -> Result<()> {
        let is_valid = time.is_none_or(|time| time > 0.0 && time.is_finite());
        require!(is_valid, "the time is {}; give one above 0, or none for a failure", time.unwrap_or_default());
        let outside = || input!("[{}] is not a point of the space, or a rule forbids it", settings_text(params));
        let point = self.layout.point_of(params)?.ok_or_else(outside)?;
        self.model.tell(point, time);
        self.times.insert(point, time);
        Ok(())
    }

    /// The point with the least time that was told.
    pub fn best(&self) -> Option<(Params, f64)> {
        let timed = self.times.iter().filter_map(|(&point, &time)| Some((point, time?)));
        timed.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(point, time)| (self.points.params(point), time))
    }
}
