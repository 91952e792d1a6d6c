//! The one tuning loop.

use super::trial::Trial;
use crate::error::Result;
use crate::search::{Point, Strategy};

/// Gives points their first results: on devices, or from a recording.
pub(super) trait Evaluator {
    /// How many more points it can work on now.
    fn room(&self) -> usize;

    fn submit(&mut self, point: Point) -> Result<()>;

    /// The earliest that was submitted, whichever finishes first. `None` once none is left, or the search must end.
    fn next_trial(&mut self) -> Result<Option<Trial>>;
}

/// The trials, in the order of their points.
pub(super) fn search(strategy: &mut dyn Strategy, evaluator: &mut dyn Evaluator) -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    loop {
        for _ in 0..evaluator.room() {
            let Some(point) = strategy.propose()? else { break };
            evaluator.submit(point)?;
        }
        let Some(trial) = evaluator.next_trial()? else { break };
        strategy.tell(trial.point, trial.result.time_us);
        trials.push(trial);
    }
    trials.sort_unstable_by_key(|trial| trial.point);
    Ok(trials)
}
