//! Comparing two candidates on samples taken in pairs.

use crate::error::Result;
use crate::results::{Comparison, Measurement, Verdict};
use crate::stats::{self, Estimate};
use crate::timing::policy::{Budget, Series, batch_rule, on_one_clock, sustained};
use crate::timing::{Options, Sampler};
use rand::seq::SliceRandom;
use std::collections::HashMap;

/// Measures two of a sampler's candidates in turns, each pair in a shuffled order, so that drift favours neither.
///
/// Gives the old one's measurement, the new one's, and the new time over the old, all unnamed. The two share
/// `options.max_time`.
pub fn compare_with(
    sampler: &mut dyn Sampler,
    old: usize,
    new: usize,
    options: &Options,
) -> Result<(Measurement, Measurement, Comparison)> {
    let ([old, new], ratio) = measure_pair(sampler, [old, new], 1, options)?;
    Ok((old, new, comparison(&ratio, options)))
}

/// The ratio's interval holds together with those of the other `comparisons`.
pub(super) fn measure_pair(
    sampler: &mut dyn Sampler,
    pair: [usize; 2],
    comparisons: usize,
    options: &Options,
) -> Result<([Measurement; 2], Estimate)> {
    options.check()?;
    on_one_clock(sampler, HashMap::new(), options, |sampler, options| in_turns(sampler, pair, comparisons, options))
}

fn in_turns(
    sampler: &mut dyn Sampler,
    pair: [usize; 2],
    comparisons: usize,
    options: &Options,
) -> Result<([Measurement; 2], Estimate)> {
    let rule = batch_rule(sampler, options)?;
    let mut sides = pair.map(|candidate| Series::new(candidate, rule, options));
    let mut budget = Budget::new(options.max_time);
    let mut random = stats::seeded(options.seed);
    for side in &mut sides {
        side.open(sampler, &mut budget)?;
    }
    let ratio = loop {
        for _ in 0..sides[0].next_count(&budget).min(sides[1].next_count(&budget)) {
            let mut order = [0, 1];
            order.shuffle(&mut random);
            for side in order {
                sides[side].extend(sampler, 1, &mut budget)?;
            }
            if budget.is_spent() {
                break;
            }
        }
        let [old, new] = sides.each_ref().map(Series::settled);
        let ratio = stats::among(stats::paired_ratio(old, new), comparisons, old.len().min(new.len()));
        let is_done = is_decided(&ratio, options) && sides.iter().all(Series::is_precise);
        if is_done || budget.is_spent() || sides.iter().any(Series::is_full) {
            break ratio;
        }
        options.control.report("comparing", budget.fraction_spent(), || format!("{:.4}×", ratio.median));
    };
    let bursts = sides.map(Series::into_measurement);
    if options.sustain.is_none() {
        Ok((bursts, ratio))
    } else {
        sustain_pair(sampler, pair, bursts, comparisons, options)
    }
}

/// In turns, each would run at the clock that the other left. So each has the device alone: the old one, the new one,
/// and the old one again, whose change is what the ratio cannot be trusted to.
fn sustain_pair(
    sampler: &mut dyn Sampler,
    pair: [usize; 2],
    [old, new]: [Measurement; 2],
    comparisons: usize,
    options: &Options,
) -> Result<([Measurement; 2], Estimate)> {
    let first = sustained(sampler, pair[0], old, options)?;
    let new = sustained(sampler, pair[1], new, options)?;
    let old = sustained(sampler, pair[0], Measurement { time_us: first.burst_us, ..first.clone() }, options)?;
    let [first_us, new_us, old_us] = [&first, &new, &old].map(|result| result.time_us.unwrap_or_default().max(1e-9));
    let doubts = old.uncertainty().zip(new.uncertainty()).map(|(old, new)| old.hypot(new));
    let median = new_us / old_us;
    let change = (old_us / first_us).ln();
    let interval = doubts.map(|doubt| [-1.0, 1.0].map(|side: f64| median * (side * doubt.hypot(change)).exp()));
    let samples = old.samples_us.len().min(new.samples_us.len());
    Ok(([old, new], stats::among(Estimate { median, interval }, comparisons, samples)))
}

pub(super) fn comparison(ratio: &Estimate, options: &Options) -> Comparison {
    Comparison::new(String::new(), ratio.median, ratio.interval, options.tolerance())
}

/// A difference ends the sampling only once it is clear by more than the interval's own width. Stopping as soon as the
/// interval left 1 would, over many looks, find differences that are not there.
fn is_decided(ratio: &Estimate, options: &Options) -> bool {
    let uncertainty = ratio.uncertainty();
    let is_clear = uncertainty <= options.tolerance() && ratio.median.ln().abs() > 2.0 * uncertainty;
    is_clear || comparison(ratio, options).verdict == Verdict::Same
}
