use super::database::Failed;
use crate::error::Result;
use crate::results::{Param, Params, Winner};
use crate::workload::SearchSpace;
use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

/// Past so many problems the answers are forgotten, and worked out again as they are asked for.
const MOST_REMEMBERED: usize = 1 << 16;

type Answers = HashMap<Vec<(String, Param)>, Option<Arc<Winner>>>;

/// The winners of one space on one device, as they were when it was read. It uses no file, no GPU and no compiler, and
/// threads may share it.
pub struct Winners {
    space: SearchSpace,
    entries: Vec<Winner>,
    failures: Vec<Failed>,
    answers: RwLock<Answers>,
}

impl Winners {
    pub(super) fn new(space: SearchSpace, entries: Vec<Winner>, failures: Vec<Failed>) -> Self {
        Winners { space, entries, failures, answers: RwLock::default() }
    }

    /// The winner of this problem, or else that of the nearest problem whose winner the rules allow here, and is not
    /// known to fail here. Params that are left out keep the values that the space has.
    pub fn lookup(&self, problem: &Params) -> Result<Option<Arc<Winner>>> {
        let question = Vec::from_iter(problem.iter().map(|(name, value)| (name.clone(), value.clone())));
        if let Some(answer) = self.answers.read().unwrap_or_else(PoisonError::into_inner).get(&question) {
            return Ok(answer.clone());
        }
        let answer = self.nearest(&self.space.with_problem(problem)?)?.map(Arc::new);
        let mut answers = self.answers.write().unwrap_or_else(PoisonError::into_inner);
        if answers.len() == MOST_REMEMBERED {
            answers.clear();
        }
        answers.insert(question, answer.clone());
        Ok(answer)
    }

    /// All that it was made of.
    pub fn entries(&self) -> &[Winner] {
        &self.entries
    }

    fn nearest(&self, space: &SearchSpace) -> Result<Option<Winner>> {
        let problem = space.grid.problem();
        let mut near = Vec::from_iter(
            self.entries
                .iter()
                .filter(|entry| entry.is_near(&problem))
                .filter_map(|entry| Some((entry.distance_to(&problem)?, entry))),
        );
        near.sort_by(|a, b| a.0.total_cmp(&b.0));
        let failures =
            Vec::from_iter(self.failures.iter().filter(|failed| failed.candidate.distance_to(&problem) == Some(0.0)));
        for (distance, entry) in near {
            let exact = distance == 0.0 && entry.details == space.details();
            let winner = Winner { exact, params: space.axes_in(&entry.params), ..entry.clone() };
            if space.allows(&winner.params)? && !failures.iter().any(|failed| failed.rules_out(&winner)) {
                return Ok(Some(winner));
            }
        }
        Ok(None)
    }
}
