//! Measures each new candidate beside the old one, at one point. Nothing here touches a device.

use super::CompareOptions;
use super::paired::{comparison, measure_pair};
use crate::error::{Error, Result};
use crate::results::{Measurement, Status, Verdict, Warning};
use crate::stats::Estimate;
use crate::timing::{Options, Sampler, measure_with};
use serde::{Deserialize, Serialize};

/// Where its code and buffers lie can move a kernel's time by this much, so a smaller difference has to show twice.
const PLACEMENT_EFFECT: f64 = 1.25;

/// The old candidate's number. The new ones count from 1.
pub(super) const OLD: usize = 0;

/// What a comparison needs of its candidates, besides their times.
pub(super) trait Candidates: Sampler {
    /// Readies the old one and this one to be sampled, as if for the first time, and checks it. With [`OLD`], it
    /// readies the old one alone.
    fn prepare(&mut self, new: usize) -> Result<()>;

    /// After sampling: checks again, and fills in the results of the old one and, unless it was alone, the new one.
    fn finish(&mut self, new: usize, results: &mut [Measurement]) -> Result<()>;

    /// Why this one solves another problem than the old one, if it does.
    fn other_problem(&self, _new: usize) -> Option<String> {
        None
    }

    /// Finds the candidate whose fault an error is. Any other error is passed on.
    fn blame(&mut self, new: usize, error: Error) -> Result<Blamed>;
}

pub(super) struct Blamed {
    pub candidate: usize,
    pub result: Measurement,
}

/// What came of one point.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct PointResults {
    /// `None` if it was never measured.
    pub old: Option<Measurement>,
    /// In the candidates' order, each with its time over the old one's unless it failed.
    pub new: Vec<(Measurement, Option<Estimate>)>,
    /// The new ones that solve another problem, each with how that shows.
    pub other_problems: Vec<(usize, String)>,
    pub warnings: Vec<Warning>,
}

struct Pair {
    results: [Measurement; 2],
    ratio: Estimate,
}

pub(super) struct Ranking<'a> {
    pub settings: &'a CompareOptions,
    /// The new ones.
    pub candidates: usize,
    /// The comparisons at all points together.
    pub planned: usize,
}

impl<'a> Ranking<'a> {
    pub fn new(candidates: usize, points: usize, settings: &'a CompareOptions) -> Result<Self> {
        settings.check_values()?;
        Ok(Ranking { settings, candidates, planned: candidates * points })
    }

    /// Whether it is just two, with no check asked for: the report of one that cannot run then has no other result.
    pub fn is_plain_pair(&self) -> bool {
        self.planned == 1 && self.candidates == 1 && !self.settings.must_check()
    }

    /// `point` is the index of the point. If the run is stopped, it gives what it has.
    pub fn compare_at(&self, candidates: &mut dyn Candidates, point: usize) -> Result<PointResults> {
        let mut found = PointResults::default();
        let mut times_of_old = Vec::new();
        for new in 1..=self.candidates {
            let blamed = match self.compare(candidates, new, point) {
                Ok(Pair { results: [old, result], ratio }) => {
                    times_of_old.push(old);
                    found.new.push((result, Some(ratio)));
                    found.other_problems.extend(candidates.other_problem(new).map(|difference| (new, difference)));
                    continue;
                }
                Err(Error::Interrupted) if !times_of_old.is_empty() => break,
                Err(error) => candidates.blame(new, error)?,
            };
            if blamed.candidate == OLD {
                return Ok(PointResults { old: Some(blamed.result), ..found });
            }
            found.new.push((blamed.result, None));
        }
        found.old = typical(times_of_old);
        let was_judged = |(result, _): &(Measurement, _)| matches!(result.status, Status::Wrong | Status::Inconclusive);
        if found.old.is_none() && (!self.is_plain_pair() || found.new.iter().any(was_judged)) {
            found.old = Some(self.measure_old_alone(candidates)?);
        }
        Ok(found)
    }

    fn measure_old_alone(&self, candidates: &mut dyn Candidates) -> Result<Measurement> {
        let mut measure = || {
            candidates.prepare(OLD)?;
            let mut old = measure_with(candidates, OLD, &self.settings.options)?;
            candidates.finish(OLD, std::slice::from_mut(&mut old)).map(|()| old)
        };
        measure().or_else(|error| Ok(candidates.blame(OLD, error)?.result))
    }

    fn compare(&self, candidates: &mut dyn Candidates, new: usize, point: usize) -> Result<Pair> {
        let mut options = self.settings.options.clone();
        if self.planned > 1 {
            let done = point * self.candidates + new - 1;
            options
                .control
                .report("comparing", done as f64 / self.planned as f64, || format!("{done} of {}", self.planned));
            options.control = options.control.silent();
        }
        let mut pair = self.measure(candidates, new, &options)?;
        let differs = matches!(comparison(&pair.ratio, &options).verdict, Verdict::Faster | Verdict::Slower);
        if differs && pair.ratio.median.ln().abs() < PLACEMENT_EFFECT.ln() {
            let second = self.measure(candidates, new, &options)?;
            for (result, again) in pair.results.iter_mut().zip(second.results) {
                result.launches += again.launches;
                result.device_ms += again.device_ms;
            }
            pair.ratio = pair.ratio.spanning(second.ratio.bounds());
        }
        Ok(pair)
    }

    fn measure(&self, candidates: &mut dyn Candidates, new: usize, options: &Options) -> Result<Pair> {
        options.control.check()?;
        candidates.prepare(new)?;
        let (mut results, mut ratio) = measure_pair(candidates, [OLD, new], self.planned, options)?;
        if self.settings.strict {
            // Strict batches are short, so the events may be a part of each time that the plain ones would not have.
            let event_cost_us = candidates.event_cost()?.as_micros();
            let own_fraction = |side: &Measurement| {
                let span_us = side.batch as f64 * side.time_us.unwrap_or(0.0);
                (1.0 - event_cost_us / span_us).max(0.1)
            };
            let correction = own_fraction(&results[1]) / own_fraction(&results[0]);
            ratio = ratio.spanning(ratio.bounds().map(|end| end * correction));
        }
        candidates.finish(new, &mut results)?;
        Ok(Pair { results, ratio })
    }
}

/// Of the old one's measurements the one in the middle, with the costs of all.
pub(super) fn typical(mut all: Vec<Measurement>) -> Option<Measurement> {
    let launches = all.iter().map(|old| old.launches).sum();
    let device_ms = all.iter().map(|old| old.device_ms).sum();
    all.sort_by(|a, b| a.time_us.unwrap_or(0.0).total_cmp(&b.time_us.unwrap_or(0.0)));
    let middle = all.len().checked_sub(1)? / 2;
    Some(Measurement { launches, device_ms, ..all.swap_remove(middle) })
}
