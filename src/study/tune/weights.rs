//! A race knows only times. For another objective, it is shown what each candidate would take for the same work.

use super::trial::{Trial, index_of};
use crate::error::Result;
use crate::results::{Measurement, Time};
use crate::search::Point;
use crate::study::race::{Entrant, Outcome, race};
use crate::timing::{Options, Request, Sampler, Samples};

struct Weighted<'a> {
    sampler: &'a mut dyn Sampler,
    weight_of: &'a dyn Fn(Point) -> f64,
}

impl Sampler for Weighted<'_> {
    fn sample(&mut self, point: Point, request: &Request) -> Result<Samples> {
        let mut samples = self.sampler.sample(point, request)?;
        let weight = (self.weight_of)(point);
        for time in &mut samples.times_us {
            *time *= weight;
        }
        Ok(samples)
    }

    fn event_cost(&mut self) -> Result<Time> {
        self.sampler.event_cost()
    }
}

/// The results have the candidates' own times.
pub(super) fn race_for_the_same_work(
    sampler: &mut dyn Sampler,
    trials: &[Trial],
    options: &Options,
    is_out_of_time: &dyn Fn() -> bool,
) -> Result<Outcome> {
    let work = |trial: &Trial| trial.work.unwrap_or(1.0);
    let cost = |trial: &Trial| trial.result.time_us.map_or(f64::INFINITY, |time_us| time_us / work(trial));
    // Batches are sized by the leader's time, so that stays about what it is.
    let common = trials.iter().min_by(|a, b| cost(a).total_cmp(&cost(b))).map_or(1.0, work);
    let weight_of = |point| common / work(&trials[index_of(trials, point)]);
    let weighted = |entrant: Entrant| Entrant { first_us: entrant.first_us * weight_of(entrant.candidate), ..entrant };
    let entrants = Vec::from_iter(trials.iter().filter_map(Trial::entrant).map(weighted));
    let weights = Vec::from_iter(entrants.iter().map(|entrant| weight_of(entrant.candidate)));
    let outcome = race(&mut Weighted { sampler, weight_of: &weight_of }, entrants, options, is_out_of_time)?;
    let results = outcome.results.zip(weights).map(|((point, result), weight)| (point, unweighted(result, weight)));
    Ok(Outcome { results: Box::new(results), ..outcome })
}

fn unweighted(mut result: Measurement, weight: f64) -> Measurement {
    let unweigh = |time_us: f64| time_us / weight;
    result.time_us = result.time_us.map(unweigh);
    result.ci95_us = result.ci95_us.map(|bounds| bounds.map(unweigh));
    result.burst_us = result.burst_us.map(unweigh);
    result.samples_us = result.samples_us.into_iter().map(unweigh).collect();
    result
}
