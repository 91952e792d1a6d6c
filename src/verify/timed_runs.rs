//! What is found out about runs that were timed.

use super::Verification;
use crate::error::Error;
use serde::{Deserialize, Serialize};

/// Runs that were each on inputs of their own.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct TimedRuns {
    pub outputs: Verification,
    /// The seed of the first run whose outputs were wrong.
    pub seed: u64,
    /// An output that was still changing after its span had ended.
    pub late_output: Option<String>,
    pub changed_input: Option<String>,
}

impl TimedRuns {
    pub fn is_wrong(&self) -> bool {
        self.outputs.flaw.is_some() || self.late_output.is_some() || self.changed_input.is_some()
    }

    /// Adds later runs to what `known` sums up.
    pub fn add_to(self, known: &mut Option<TimedRuns>) {
        *known = Some(match known.take() {
            None => self,
            Some(earlier) => TimedRuns {
                seed: if earlier.outputs.flaw.is_some() { earlier.seed } else { self.seed },
                outputs: earlier.outputs.and(self.outputs),
                late_output: earlier.late_output.or(self.late_output),
                changed_input: earlier.changed_input.or(self.changed_input),
            },
        });
    }
}

/// The runs after such a change were timed on other values.
pub(crate) fn changed_later(input: &str) -> Error {
    Error::Wrong(format!("a later launch changed its input `{input}`, which the first did not"))
}
