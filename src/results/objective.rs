use super::Measurement;
use crate::error::{Error, Result, input};
use crate::text::suggest;
use serde::{Deserialize, Serialize};
use std::str::FromStr;

/// What makes a candidate the best. Parses from `time`, `flops` or `bandwidth`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Objective {
    /// The least time.
    #[default]
    Time,
    /// The most of its program's `flops` in a given time.
    Flops,
    /// The most of its program's `bytes` in a given time.
    Bandwidth,
}

impl Objective {
    pub(crate) fn is_time(&self) -> bool {
        *self == Objective::Time
    }

    /// What one run gets done. `None` if that is not known, or is nothing.
    pub(crate) fn work(self, (flops, bytes): (Option<f64>, Option<f64>)) -> Option<f64> {
        let work = match self {
            Objective::Time => Some(1.0),
            Objective::Flops => flops,
            Objective::Bandwidth => bytes,
        };
        work.filter(|&work| work > 0.0)
    }

    /// The time for a unit of work, of which the least is the best.
    pub(crate) fn cost(self, result: &Measurement) -> Option<f64> {
        Some(result.time_us? / self.work((result.flops, result.bytes))?)
    }

    pub(crate) fn lacks_work(self) -> Error {
        let key = if self == Objective::Flops { "flops" } else { "bytes" };
        input!("the objective is {self}, and the program does not say its `{key}`; give a number above 0")
    }
}

impl FromStr for Objective {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let all = [Objective::Time, Objective::Flops, Objective::Bandwidth];
        let found = all.into_iter().find(|objective| objective.to_string().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| input!("unknown objective `{text}`; {}", suggest(text, all.map(|known| known.to_string()))))
    }
}
