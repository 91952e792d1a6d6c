use serde::{Deserialize, Serialize};

/// How a workload's outputs compared with the right ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Check {
    /// False if an element is wrong, or for a reason that the result's `error` gives.
    pub passed: bool,
    /// What they were held against: `expect`, `reference`, `majority` or `old`.
    pub against: String,
    /// The elements that were compared in one run.
    pub elements: u64,
    /// How many of them are outside the tolerance.
    pub wrong: u64,
    /// The largest difference between two finite values.
    pub max_abs_error: f64,
    /// The largest of those differences over its expected value, where that is not 0.
    pub max_rel_error: f64,
    /// The first wrong element.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_wrong: Option<WrongElement>,
    /// The ranges of inputs on which a strict check let a difference pass, since the reference is not sure there either.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub excused_ranges: Vec<String>,
}

/// An element that is outside the tolerance. Its values are text, since JSON has no NaN and no 64-bit integers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct WrongElement {
    /// The buffer's name.
    pub buffer: String,
    /// Its index in row-major order.
    pub index: u64,
    /// What it holds.
    pub actual: String,
    /// What it should hold.
    pub expected: String,
    /// How far off it could have been. `None` if it should not be finite.
    pub tolerance: Option<f64>,
}

impl Check {
    /// Sums up this run and a later one. The first that failed speaks for both.
    pub(crate) fn and(self, later: Check) -> Check {
        let max_abs_error = self.max_abs_error.max(later.max_abs_error);
        let max_rel_error = self.max_rel_error.max(later.max_rel_error);
        match (self.passed, later.passed) {
            (true, true) => {
                let excused_ranges = [self.excused_ranges, later.excused_ranges].concat();
                Check { max_abs_error, max_rel_error, excused_ranges, ..self }
            }
            (true, false) => later,
            (false, _) => self,
        }
    }

    /// Adds a later run to what `known` sums up.
    pub(crate) fn add_to(self, known: &mut Option<Check>) {
        *known = Some(match known.take() {
            Some(earlier) => earlier.and(self),
            None => self,
        });
    }
}
