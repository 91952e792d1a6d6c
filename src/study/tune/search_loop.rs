//! The one tuning loop.

use super::plan::Plan;
use super::trial::Trial;
use super::vote::{Ballot, Vote};
use crate::error::Result;
use crate::search::Point;

/// Gives points their first results: on devices, or from a recording.
pub(super) trait Evaluator {
    /// How many more points it can work on now.
    fn room(&self) -> usize;

    fn submit(&mut self, point: Point) -> Result<()>;

    /// The earliest that was submitted, whichever finishes first. `None` once none is left, or the search must end.
    fn next_trial(&mut self) -> Result<Option<Trial>>;
}

/// The trials, in the order of their points.
pub(super) fn search(plan: &mut Plan, evaluator: &mut dyn Evaluator) -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    let mut vote = Vote::default();
    loop {
        for _ in 0..evaluator.room() {
            let Some(point) = plan.propose()? else { break };
            evaluator.submit(point)?;
        }
        let Some(mut trial) = evaluator.next_trial()? else { break };
        if plan.learns() {
            vote.tell(plan.proposer(), ballot_of(&trial));
        }
        trial.order = if plan.reports_in_order_tried { trials.len() } else { trial.point };
        trials.push(trial);
    }
    trials.sort_unstable_by_key(|trial| trial.point);
    Ok(trials)
}

fn ballot_of(trial: &Trial) -> Ballot<'_> {
    let time_us = trial.result.time_us.map(|first_us| trial.rough_us.unwrap_or(first_us) / trial.work.unwrap_or(1.0));
    Ballot { point: trial.point, has_vote: trial.twin_of.is_none(), time_us, group: trial.check.group.as_ref() }
}
