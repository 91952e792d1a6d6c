//! The warnings that follow from the samples alone.

use crate::results::{Clock, Time, Warning, WarningKind};
use crate::stats::{self, BatchRule, Estimate};
use crate::text::count;

/// The middle half of the samples spans under 2% on a quiet GPU; above this, something else is at work.
const NOISY_SPREAD: f64 = 0.05;

/// In a sample shorter than this many empty pairs of events, the events are a tenth of what is read.
const RESOLVED_EVENT_COSTS: f64 = 10.0;

/// The reasons to doubt `estimate`, which comes from `samples_us` of `batch` runs each.
pub(super) fn about(
    samples_us: &[f64],
    estimate: &Estimate,
    batch: u64,
    host_us: Option<f64>,
    rule: &BatchRule,
    clock: Clock,
) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if clock == Clock::Events {
        warnings.extend(below_resolution(estimate.median * batch as f64, rule.event_cost_us));
    }
    warnings.extend(noisy(samples_us));
    warnings.extend(drifting(samples_us, rule.tolerance));
    warnings.extend(imprecise(estimate, samples_us.len(), rule.tolerance));
    if clock != Clock::Host
        && let Some(host_us) = host_us
    {
        warnings.extend(host_bound(estimate.median, host_us));
    }
    warnings
}

pub(super) fn below_resolution(span_us: f64, event_cost_us: f64) -> Option<Warning> {
    let is_too_short = span_us <= RESOLVED_EVENT_COSTS * event_cost_us;
    if !is_too_short {
        return None;
    }
    let span = Time::from_micros(span_us);
    let cost = Time::from_micros(event_cost_us);
    let seen = format!("a sample spans {span} and an empty pair of events {cost}, so they are much of the figure");
    let message = format!("{seen}; --clock dispatch gives the kernels' own time, on any stream");
    Some(Warning::new(WarningKind::BelowResolution, message))
}

fn noisy(samples_us: &[f64]) -> Option<Warning> {
    let spread = stats::spread(samples_us);
    let is_noisy = spread > NOISY_SPREAD;
    if !is_noisy {
        return None;
    }
    let seen = format!("the middle half of the samples spans {:.1}% of the time", 100.0 * spread);
    Some(Warning::new(WarningKind::Noisy, format!("{seen}; stop other work on the device, or lock its clocks")))
}

fn drifting(samples_us: &[f64], tolerance: f64) -> Option<Warning> {
    let change = stats::drift(samples_us, tolerance)?;
    let direction = if change > 0.0 { "rose" } else { "fell" };
    let seen = format!("times {direction} by {:.1}% while they were measured", 100.0 * change.abs());
    let message = format!("{seen}; lock the device's clocks, or raise max-time so that they settle");
    Some(Warning::new(WarningKind::Drifting, message))
}

fn imprecise(estimate: &Estimate, samples: usize, tolerance: f64) -> Option<Warning> {
    let uncertainty = estimate.uncertainty();
    if uncertainty <= tolerance {
        return None;
    }
    let taken = count(samples, "sample");
    let seen = if uncertainty.is_finite() {
        // Rounded up, it never reads the same as what was asked for.
        let percent = (1e4 * uncertainty).ceil() / 100.0;
        format!("the interval is ±{percent:.2}% after {taken}, not ±{:.2}%", 100.0 * tolerance)
    } else {
        format!("{taken} cannot tell how sure the figure is")
    };
    let message = format!("{seen}; quiet the device, raise max-time if it was spent, or ask for less precision");
    Some(Warning::new(WarningKind::PrecisionNotReached, message))
}

fn host_bound(time_us: f64, host_us: f64) -> Option<Warning> {
    let is_host_slower = host_us > time_us;
    if !is_host_slower {
        return None;
    }
    let host = Time::from_micros(host_us);
    let device = Time::from_micros(time_us);
    let seen = format!("the host takes {host} to queue a run of {device}, so a loop of them waits for the host");
    Some(Warning::new(WarningKind::HostBound, format!("{seen}; fuse launches, or replay them as a graph")))
}
