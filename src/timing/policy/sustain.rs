//! A workload's time once the device has settled under it.

use super::{batch_rule, warnings};
use crate::error::Result;
use crate::results::{Measurement, Method, Reading, Time, Warning, WarningKind, WarningList};
use crate::stats;
use crate::timing::{Options, Request, RunTotals, Sampler};

/// A sample is about this long, so that the events between two are no rest for the device.
const SAMPLE_US: f64 = 2000.0;
const FEWEST_SAMPLES: u64 = 8;
const MOST_SAMPLES: u64 = 500;
/// A run that is timed apart has a flush or a refill before it, which may take far longer than the run.
const MOST_SAMPLES_APART: u64 = 50;

/// What was said of the burst's samples, and does not hold for these.
const OF_THE_BURST: [WarningKind; 6] = [
    WarningKind::BelowResolution,
    WarningKind::Drifting,
    WarningKind::HostBound,
    WarningKind::Noisy,
    WarningKind::PrecisionNotReached,
    WarningKind::Ungated,
];

/// Measures a candidate again under [`Options::sustain`]. It is one request, since the device would rest between two.
pub(crate) fn sustained(
    sampler: &mut dyn Sampler,
    candidate: usize,
    burst: Measurement,
    options: &Options,
) -> Result<Measurement> {
    options.control.check()?;
    let lead_in = options.sustain.unwrap_or_default();
    let burst_us = burst.time_us.unwrap_or_default();
    let detail = || format!("{} in a burst; {} of load", Time::from_micros(burst_us), Time::from(lead_in));
    options.control.report("sustaining", 0.0, detail);
    let rule = batch_rule(sampler, options)?;
    let mut totals = totals_after_burst(sampler, candidate, &burst, options)?;

    let request = sustained_request(burst_us, totals.largest_batch, options);
    let batch = request.batch;
    let mut samples = sampler.sample(candidate, &request)?.answering(&request)?;
    let history = std::mem::take(&mut samples.history);
    let samples_us = totals.add(samples);
    let estimate = stats::estimate(&samples_us);
    totals.warnings.add_new_codes(unsettled(&history, &samples_us, rule.tolerance));
    for mut warning in warnings::about(&samples_us, &estimate, batch, None, &rule, options.clock) {
        warning.message = warning.message.replace("max-time", "sustain and max-time");
        totals.warnings.add_new_codes([warning]);
    }
    Ok(Measurement {
        time_us: Some(estimate.median),
        ci95_us: estimate.interval,
        samples_us,
        batch,
        burst_us: burst.time_us,
        history,
        ..totals.into_measurement(Method::Auto, options)
    })
}

/// The burst's costs and its warnings that still hold. One more sample shows how many runs may follow each other.
fn totals_after_burst(
    sampler: &mut dyn Sampler,
    candidate: usize,
    burst: &Measurement,
    options: &Options,
) -> Result<RunTotals> {
    let mut totals = RunTotals::from(burst);
    totals.take(sampler, candidate, &Request::new(Method::Auto, 1, burst.batch.max(1)).under(options))?;
    totals.warnings.add_new_codes(burst.warnings.iter().cloned());
    totals.warnings.retain(|warning| !OF_THE_BURST.iter().any(|&kind| warning.is(kind)));
    totals.breakdowns.clear();
    Ok(totals)
}

fn sustained_request(burst_us: f64, largest_batch: Option<u64>, options: &Options) -> Request {
    let lead_in = options.sustain.unwrap_or_default();
    let batch = ((SAMPLE_US / burst_us) as u64).clamp(1, largest_batch.unwrap_or(4096).max(1));
    let measuring_us = Time::from(lead_in.min(options.max_time)).as_micros() / 2.0;
    let most_samples = if largest_batch == Some(1) { MOST_SAMPLES_APART } else { MOST_SAMPLES };
    let count = ((measuring_us / (batch as f64 * burst_us)) as u64).clamp(FEWEST_SAMPLES, most_samples);
    Request { sustain: Some(lead_in), ..Request::new(Method::Auto, count, batch).under(options) }
}

/// A GPU heats up over much longer than the samples last, so the whole later half of the load is looked at too.
fn unsettled(history: &[Reading], samples_us: &[f64], tolerance: f64) -> Option<Warning> {
    let half_way = history.last()?.seconds / 2.0;
    let later =
        Vec::from_iter(history.iter().filter(|reading| reading.seconds >= half_way).map(|reading| reading.time_us));
    let change = stats::drift(&later, tolerance).or_else(|| stats::drift(samples_us, tolerance))?;
    let seen = format!("times still changed by {:+.1}% in the later half of the load", 100.0 * change);
    Some(Warning::new(WarningKind::Drifting, format!("{seen}, so the device has not settled; sustain for longer")))
}
