use super::Params;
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
    /// The smallest slowdown that could have been seen, in percent: half the interval's width, on a scale of ratios.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub smallest_visible_percent: Option<f64>,
    /// What follows from the interval.
    pub verdict: Verdict,
    /// The index of the old one among the report's results.
    #[serde(default)]
    pub old: usize,
    /// The index of the new one.
    #[serde(default)]
    pub new: usize,
    /// Its position by ratio among those that have the same old result, from 1. `None` where there is no ranking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rank: Option<usize>,
}

/// One new workload's or report's ratios, taken together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GeometricMean {
    /// The new one.
    pub name: String,
    /// New time over old.
    pub ratio: f64,
    /// The comparisons that it is of.
    pub count: usize,
}

/// Two points along a sweep's first param that have different clear winners, with none between them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WinnerChange {
    /// The workload, if the report has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workload: Option<String>,
    /// The winner at `before`.
    pub from: String,
    /// The winner at `after`.
    pub to: String,
    /// The last point that `from` clearly wins.
    pub before: Params,
    /// The first that `to` does.
    pub after: Params,
}

/// In a report from before comparisons had indices, the i-th is of the results 2i and 2i + 1.
pub(super) fn with_indices<'de, D: serde::Deserializer<'de>>(source: D) -> Result<Vec<Comparison>, D::Error> {
    let indexed = |(index, stored): (usize, Comparison)| match stored.old == stored.new {
        true => stored.of_pair(index),
        false => stored,
    };
    Ok(Vec::deserialize(source)?.into_iter().enumerate().map(indexed).collect())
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
        let smallest_visible_percent =
            ci95.map(|[low, high]| 100.0 * ((high / low).sqrt() - 1.0)).filter(|percent| percent.is_finite());
        Comparison { name, ratio, ci95, smallest_visible_percent, verdict, old: 0, new: 1, rank: None }
    }

    /// For results that stand in pairs.
    pub(crate) fn of_pair(self, pair: usize) -> Self {
        Comparison { old: 2 * pair, new: 2 * pair + 1, ..self }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}, {:.4}×", self.name, self.verdict, self.ratio)?;
        self.ci95.map_or(Ok(()), |[low, high]| write!(formatter, " ({low:.4} to {high:.4})"))
    }
}
