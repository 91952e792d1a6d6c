use serde::{Deserialize, Serialize};
use std::fmt;

/// What a comparison says of the new workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// It takes less time than the old one.
    Faster,
    /// It takes more time.
    Slower,
    /// They are within the precision of each other.
    Same,
    /// The interval is too wide to tell.
    Unsure,
    /// The two are for different problems, so the ratio says nothing of the code.
    Incomparable,
}

/// One workload's time over another's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// What was compared.
    pub name: String,
    /// The new time over the old.
    pub ratio: f64,
    /// The 95% interval of the ratio. `None` where a side has one sample.
    pub ci95: Option<[f64; 2]>,
    /// What follows from the interval.
    pub verdict: Verdict,
}

impl Comparison {
    /// `precision` is the fraction within which two times count as the same.
    pub(crate) fn new(name: String, ratio: f64, ci95: Option<[f64; 2]>, precision: f64) -> Self {
        let verdict = match ci95 {
            Some([low, high]) if low >= 1.0 / (1.0 + precision) && high <= 1.0 + precision => Verdict::Same,
            Some([low, _]) if low > 1.0 => Verdict::Slower,
            Some([_, high]) if high < 1.0 => Verdict::Faster,
            _ => Verdict::Unsure,
        };
        Comparison { name, ratio, ci95, verdict }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}, {:.4}×", self.name, self.verdict, self.ratio)?;
        self.ci95.map_or(Ok(()), |[low, high]| write!(formatter, " ({low:.4} to {high:.4})"))
    }
}
