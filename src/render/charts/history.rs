//! The time and the clock over a sustained load.

use super::panels::{COLOURS, MUTED, Mark, scatter, series};
use super::part::{Part, part};
use super::scale::{Quantity, Scale};
use crate::{Clock, Measurement, Reading, Report};

fn panel<'a>(
    results: &[&Measurement],
    title: &'static str,
    y: (&str, Quantity),
    value: fn(&Reading) -> Option<f64>,
) -> Option<Part<'a>> {
    let curve = |(result, colour): (&&Measurement, _)| {
        let points = result.history.iter().filter_map(|reading| Some((reading.seconds, value(reading)?)));
        series(&result.name, Mark::Line, colour, points)
    };
    let mut all = Vec::from_iter(results.iter().zip(COLOURS).map(curve).filter(|curve| !curve.points.is_empty()));
    let end = all.iter().flat_map(|curve| &curve.points).map(|point| point.0).reduce(f64::max)?;
    if let ([only], Quantity::Time) = (results, &y.1)
        && only.clock == Clock::Events
    {
        all.extend(only.burst_us.map(|burst| series("in a burst", Mark::Line, MUTED, [(0.0, burst), (end, burst)])));
    }
    let x = Scale::linear("seconds of load", Quantity::Rate, [0.0, end]);
    let y = Scale::fitting(y.0, y.1, all.iter().flat_map(|curve| &curve.points).map(|point| point.1));
    Some(part(360, move |area| scatter(area, title, &x, &y, &all)))
}

/// Nothing for a sweep, whose points have charts of their own.
pub(super) fn parts<'a>(report: &Report) -> Vec<Part<'a>> {
    let mut results = Vec::from_iter(report.results.iter().filter(|result| !result.history.is_empty()));
    results.retain(|_| report.sweep.is_none());
    let time =
        panel(&results, "time under a sustained load", ("time of a run, by events", Quantity::Time), |reading| {
            Some(reading.time_us)
        });
    let clock =
        panel(&results, "the shader clock", ("MHz", Quantity::Rate), |reading| reading.clock_mhz.map(f64::from));
    time.into_iter().chain(clock).collect()
}
