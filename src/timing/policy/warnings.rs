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
) -> impl Iterator<Item = Warning> {
    let warnings = [
        if clock == Clock::Events {
            below_resolution(estimate.median * batch as f64, rule.event_cost_us)
        } else {
            None
        },
        noisy(samples_us),
        drifting(samples_us, rule.tolerance),
        imprecise(estimate, samples_us.len(), rule.tolerance),
        if clock == Clock::Host { None } else { host_bound(estimate.median, host_us) },
    ];
    warnings.into_iter().flatten()
}

pub(super) fn below_resolution(span_us: f64, event_cost_us: f64) -> Option<Warning> {
    (span_us <= RESOLVED_EVENT_COSTS * event_cost_us).then(|| {
        let (span, cost) = (Time::from_micros(span_us), Time::from_micros(event_cost_us));
        let seen = format!("a sample spans {span} and an empty pair of events {cost}, so they are much of the figure");
        Warning::new(
            WarningKind::BelowResolution,
            format!("{seen}; --clock dispatch gives the kernels' own time, on any stream"),
        )
    })
}

fn noisy(samples_us: &[f64]) -> Option<Warning> {
    let spread = stats::spread(samples_us);
    (spread > NOISY_SPREAD).then(|| {
        let seen = format!("the middle half of the samples spans {:.1}% of the time", 100.0 * spread);
        Warning::new(WarningKind::Noisy, format!("{seen}; stop other work on the device, or lock its clocks"))
    })
}

fn drifting(samples_us: &[f64], tolerance: f64) -> Option<Warning> {
    stats::drift(samples_us, tolerance).map(|change| {
        let direction = if change > 0.0 { "rose" } else { "fell" };
        let seen = format!("times {direction} by {:.1}% while they were measured", 100.0 * change.abs());
        Warning::new(
            WarningKind::Drifting,
            format!("{seen}; lock the device's clocks, or raise max-time so that they settle"),
        )
    })
}

fn imprecise(estimate: &Estimate, samples: usize, tolerance: f64) -> Option<Warning> {
    let (uncertainty, taken) = (estimate.uncertainty(), count(samples, "sample"));
    let seen = if uncertainty <= tolerance {
        return None;
    } else if uncertainty.is_finite() {
        format!("the interval is ±{:.2}% after {taken}, not ±{:.2}%", 100.0 * uncertainty, 100.0 * tolerance)
    } else {
        format!("{taken} cannot tell how sure the figure is")
    };
    Some(Warning::new(
        WarningKind::PrecisionNotReached,
        format!("{seen}; quiet the device, raise max-time if it was spent, or ask for less precision"),
    ))
}

fn host_bound(time_us: f64, host_us: Option<f64>) -> Option<Warning> {
    host_us.filter(|&host_us| host_us > time_us).map(|host_us| {
        let (host, device) = (Time::from_micros(host_us), Time::from_micros(time_us));
        let seen = format!("the host takes {host} to queue a run of {device}, so a loop of them waits for the host");
        Warning::new(WarningKind::HostBound, format!("{seen}; fuse launches, or replay them as a graph"))
    })
}
