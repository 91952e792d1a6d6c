//! Chooses the method, and runs those that make a fixed number of runs.

use super::{auto, sustained, warnings};
use crate::error::{Error, Result};
use crate::results::{Clock, Measurement, Method, Time, Warning, WarningKind, WarningList};
use crate::stats::estimate;
use crate::timing::calls::below_resolution;
use crate::timing::{Options, Request, RunTotals, Sampler};
use std::time::Instant;

const USUAL_RUNS: f64 = 100.0;

/// Measures one candidate of any [`Sampler`] by the method in `options`. The result has no name.
pub fn measure_with(sampler: &mut dyn Sampler, candidate: usize, options: &Options) -> Result<Measurement> {
    options.check()?;
    options.control.check()?;
    match (options.method, options.runs) {
        (Method::Auto, None) => {
            let burst = auto::auto(sampler, candidate, options)?;
            if options.sustain.is_some() { sustained(sampler, candidate, burst, options) } else { Ok(burst) }
        }
        (Method::Auto, Some(_)) => measure_fixed_runs(sampler, candidate, Method::Loop, options),
        (method, _) => measure_fixed_runs(sampler, candidate, method, options),
    }
}

fn measure_fixed_runs(
    sampler: &mut dyn Sampler,
    candidate: usize,
    method: Method,
    options: &Options,
) -> Result<Measurement> {
    options.control.report("measuring", 0.0, || method.to_string());
    let mut totals = RunTotals::default();
    let is_plain_loop = method == Method::Loop && options.runs.is_some();
    let runs = match options.runs {
        Some(runs) if is_plain_loop => runs,
        Some(runs) => {
            // A first run may load code, so it is never a sample.
            time_one_run(sampler, candidate, options, &mut totals)?;
            runs
        }
        None => affordable_runs(method, options, || time_one_run(sampler, candidate, options, &mut totals))?,
    };
    let request = match method {
        Method::Loop | Method::Graph => Request::new(method, 1, runs),
        _ => Request::new(method, runs, 1),
    };
    let request = Request { warm_up: is_plain_loop, ..request.under(options) };
    totals.breakdowns.clear();
    let samples_us = totals.take(sampler, candidate, &request)?;
    let figure = estimate(&samples_us);
    if method == Method::HostNosync {
        let message = "host-nosync times only the launch, and not the work on the device";
        totals.warnings.push(Warning::new(WarningKind::LaunchOnly, message));
    } else if totals.clock(options) == Clock::Events {
        totals.warnings.add_new_codes(warning_of_resolution(sampler, &request, figure.median)?);
    }
    Ok(Measurement {
        time_us: Some(figure.median),
        ci95_us: figure.interval,
        samples_us,
        batch: request.batch,
        ..totals.into_measurement(method, options)
    })
}

/// The longer of its device time and its wall time.
fn time_one_run(sampler: &mut dyn Sampler, candidate: usize, options: &Options, totals: &mut RunTotals) -> Result<f64> {
    let began = Instant::now();
    let request = Request::new(Method::Events, 1, 1).under(options);
    let device_us = totals.take(sampler, candidate, &request)?[0];
    Ok(device_us.max(Time::from(began.elapsed()).as_micros()))
}

fn affordable_runs(method: Method, options: &Options, mut time_one_run: impl FnMut() -> Result<f64>) -> Result<u64> {
    // A graph is replayed once before it is timed.
    let passes = if method == Method::Graph { 2.0 } else { 1.0 };
    let budget_us = Time::from(options.max_time).as_micros() / passes;
    let mut each_us = time_one_run()?;
    // The first run may have been spent on loading, or on setting up cold memory.
    if each_us * USUAL_RUNS > budget_us && each_us < budget_us {
        each_us = each_us.min(time_one_run()?);
    }
    Ok((budget_us / each_us).clamp(1.0, USUAL_RUNS) as u64)
}

fn warning_of_resolution(sampler: &mut dyn Sampler, request: &Request, time_us: f64) -> Result<Option<Warning>> {
    let has_a_pair_each = matches!(request.method, Method::Events | Method::EventList) || request.cold;
    let is_timed_apart = has_a_pair_each && request.method != Method::HostSync && !request.warm_up;
    let event_cost_us = if is_timed_apart { event_cost_us_or_zero(sampler)? } else { 0.0 };
    let cure = "time more runs, or use the method auto or --clock dispatch";
    Ok(below_resolution(time_us * request.batch as f64, cure)
        .or_else(|| warnings::below_resolution(time_us, event_cost_us)))
}

fn event_cost_us_or_zero(sampler: &mut dyn Sampler) -> Result<f64> {
    match sampler.event_cost() {
        Ok(cost) => Ok(cost.as_micros()),
        // It is only for a warning, and takes a kernel that these methods have no other need of.
        Err(Error::Compile(_) | Error::Unavailable(_)) => Ok(0.0),
        Err(error) => Err(error),
    }
}
