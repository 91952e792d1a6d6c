//! Measures each new candidate beside the old one, at one point. Nothing here touches a device.

use super::CompareOptions;
use super::paired::{comparison, measure_pair};
use crate::error::{Error, Result};
use crate::results::{Measurement, Status, Verdict, Warning};
use crate::stats::Estimate;
use crate::timing::{Options, Sampler, measure_with};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Where its code and buffers lie moves a kernel's time by less than this, so a smaller difference has to show again.
const PLACEMENT_EFFECT: f64 = 2.0;

/// How often the comparisons of a report may, all together, take the luck of a load for a difference.
const FALSE_VERDICTS: f64 = 0.05;

/// The old candidate's number. The new ones count from 1.
pub(super) const OLD: usize = 0;

/// What a comparison needs of its candidates, besides their times.
pub(super) trait Candidates: Sampler {
    /// Readies the old one and this one to be sampled, as if for the first time, and checks it. With [`OLD`], it
    /// readies the old one alone.
    fn prepare(&mut self, new: usize) -> Result<()>;

    /// After sampling: checks again, and fills in the results of the old one and, unless it was alone, the new one.
    fn finish(&mut self, new: usize, results: &mut [Measurement]) -> Result<()>;

    /// Readies the old one and a new one again, in this order, once that one has passed its checks.
    fn reload(&mut self, order: [usize; 2]) -> Result<()> {
        self.prepare(order[0].max(order[1]))
    }

    /// Whether the same code gets one of several speeds at each load, as it does on a CPU.
    fn speed_varies_by_load(&self) -> bool {
        false
    }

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
        options.control.check()?;
        candidates.prepare(new)?;
        let mut pair = self.measure(candidates, [OLD, new], self.planned, &options)?;
        candidates.finish(new, &mut pair.results)?;
        if pair.ratio.median.ln().abs() < PLACEMENT_EFFECT.ln() {
            self.confirm(candidates, new, &mut pair, &options)?;
        }
        Ok(pair)
    }

    /// Widens the ratio's interval by what further loads show, for as long as it has a difference.
    fn confirm(&self, candidates: &mut dyn Candidates, new: usize, pair: &mut Pair, options: &Options) -> Result<()> {
        // By luck, each load favours the same side as the first at most half of the time.
        let loads_against_luck = (self.planned as f64 / FALSE_VERDICTS).log2().ceil() as u32;
        let loads = if candidates.speed_varies_by_load() { loads_against_luck } else { 1 };
        // These only have to tell the difference from none.
        let mut briefly = options.clone();
        briefly.precision = options.precision.max(100.0 * pair.ratio.median.ln().abs() / 4.0);
        briefly.max_time = (options.max_time / loads).max(Duration::from_nanos(1));
        for order in [[new, OLD], [OLD, new]].into_iter().cycle().take(loads as usize) {
            let verdict = comparison(&pair.ratio, options).verdict;
            if !matches!(verdict, Verdict::Faster | Verdict::Slower) {
                break;
            }
            options.control.check()?;
            candidates.reload(order)?;
            let Pair { results, ratio } = self.measure(candidates, order, 1, &briefly)?;
            for (result, again) in pair.results.iter_mut().zip(results) {
                result.launches += again.launches;
                result.device_ms += again.device_ms;
            }
            // One of many loads may have too few samples for a verdict, and only has to fall on the same side.
            let own_verdict = comparison(&ratio, options).verdict;
            let counts_by_median = own_verdict == verdict || (own_verdict == Verdict::Unsure && loads > 1);
            pair.ratio = pair.ratio.spanning(if counts_by_median { [ratio.median; 2] } else { ratio.bounds() });
        }
        Ok(())
    }

    /// The two first run in this order. What it gives always has the old one first.
    fn measure(
        &self,
        candidates: &mut dyn Candidates,
        order: [usize; 2],
        comparisons: usize,
        options: &Options,
    ) -> Result<Pair> {
        let (mut results, mut ratio) = measure_pair(candidates, order, comparisons, options)?;
        if order[1] == OLD {
            results.reverse();
            ratio = ratio.inverse();
        }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timing::{Request, Samples};
    use rand::prelude::*;

    /// Each load gives a kernel one of a few speeds, and the one that is loaded second never gets the best.
    struct LuckyLoads {
        new_over_old: f64,
        times_us: [f64; 4],
        luck: [f64; 2],
        /// Each sample is off by up to this fraction.
        noise: f64,
        random: StdRng,
    }

    impl Sampler for LuckyLoads {
        fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
            let time_us = if candidate == OLD { self.luck[0] } else { self.luck[1] * self.new_over_old };
            let launches = request.count * request.batch;
            let noisy = |_| time_us * (1.0 + self.random.random_range(-self.noise..=self.noise));
            let times_us = (0..request.count).map(noisy).collect();
            Ok(Samples { times_us, launches, device_us: time_us * launches as f64, ..Default::default() })
        }
    }

    impl Candidates for LuckyLoads {
        fn prepare(&mut self, new: usize) -> Result<()> {
            self.reload([OLD, new])
        }

        fn reload(&mut self, order: [usize; 2]) -> Result<()> {
            for (place, candidate) in order.into_iter().enumerate() {
                self.luck[candidate.min(1)] = *self.times_us[place..].choose(&mut self.random).unwrap();
            }
            Ok(())
        }

        fn speed_varies_by_load(&self) -> bool {
            true
        }

        fn finish(&mut self, _new: usize, _results: &mut [Measurement]) -> Result<()> {
            Ok(())
        }

        fn blame(&mut self, _new: usize, error: Error) -> Result<Blamed> {
            Err(error)
        }
    }

    fn verdicts(new_over_old: f64, times_us: [f64; 4], noise: f64) -> Vec<Verdict> {
        let settings = CompareOptions::default();
        let mut loads = LuckyLoads { new_over_old, times_us, luck: [0.0; 2], noise, random: StdRng::seed_from_u64(1) };
        let found = Ranking::new(100, 1, &settings).unwrap().compare_at(&mut loads, 0).unwrap();
        found.new.iter().map(|(_, ratio)| comparison(&ratio.unwrap(), &settings.options).verdict).collect()
    }

    #[test]
    fn the_luck_of_a_load_is_no_difference_and_hides_no_larger_one() {
        let times_us = [83.0, 90.0, 112.0, 118.0];
        assert!(verdicts(1.0, times_us, 0.0).iter().all(|verdict| matches!(verdict, Verdict::Same | Verdict::Unsure)));
        assert!(verdicts(1.5, times_us, 0.0).iter().all(|verdict| *verdict == Verdict::Slower));
    }

    #[test]
    fn a_slow_kernel_keeps_its_verdict_though_each_load_has_few_samples() {
        let found = verdicts(1.1, [40_000.0; 4], 0.03);
        assert!(found.iter().filter(|verdict| **verdict == Verdict::Slower).count() >= 95, "{found:?}");
    }
}
