//! Chooses the panels for a report.

use super::panels::{self, COLOURS, FONT, Mark, Row, TIME, scatter, series, shorten};
use super::part::{Part, part};
use super::scale::{Quantity, Scale};
use super::{history, roofline, samples, sweep, tuning};
use crate::render::columns::{method, param, time, uncertainty};
use crate::render::ranking::{point, swept};
use crate::render::view::View;
use crate::{Comparison, Measurement, Report, StepTime, Verdict};
use anyhow::Result;
use indexmap::IndexMap;
use plotters::prelude::*;

const WIDTH: u32 = 1100;
const TITLE_HEIGHT: u32 = 60;

fn rows<'a>(title: &'a str, axis: (&'a str, Quantity), rows: Vec<Row>, base: Option<f64>) -> Part<'a> {
    part(panels::height_of(rows.len()), move |area| panels::rows(area, title, axis.clone(), &rows, base))
}

fn samples_of(results: Vec<&Measurement>) -> Part<'_> {
    part(samples::HEIGHT, move |area| samples::samples(area, &results))
}

fn layouts(results: &[&Measurement]) -> Part<'static> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for result in results {
        let point = result.params.get("elements").and_then(|elements| elements.as_real()).zip(result.gb_per_s());
        groups.entry(format!("{} {}", param(result, "op"), param(result, "dtype"))).or_default().extend(point);
    }
    let coloured = groups.into_iter().zip(COLOURS.into_iter().cycle());
    let all = Vec::from_iter(coloured.map(|((label, points), colour)| series(&label, Mark::Dots, colour, points)));
    let points = || all.iter().flat_map(|series| &series.points);
    let x = Scale::fitting("elements", Quantity::Count, points().map(|point| point.0));
    let y = Scale::fitting("GB/s", Quantity::Rate, points().map(|point| point.1));
    part(600, move |area| scatter(area, "rate against size", &x, &y, &all))
}

fn comparisons(report: &Report) -> Vec<Part<'_>> {
    let swept = swept(report);
    let mut all = Vec::from_iter(&report.comparisons);
    all.sort_by_key(|found| (found.old, found.rank));
    let row = |found: &&Comparison| {
        let at = report.results.get(found.new).map(|new| point(&swept, new)).unwrap_or_default();
        let name = report.results.get(found.new).map_or(&found.name, |new| &new.name);
        Row {
            label: format!("{} {at}", shorten(name, 30)).trim_end().to_owned() + &format!(": {}", found.verdict),
            value: found.ratio,
            interval: found.ci95,
            is_winner: all.len() > 1 && found.rank == Some(1) && found.verdict == Verdict::Faster,
        }
    };
    let axis = ("new time over old, with its 95% interval", Quantity::Ratio);
    let pair = Vec::from_iter([all[0].old, all[0].new].into_iter().filter_map(|place| report.results.get(place)));
    vec![rows("against the old one", axis, all.iter().map(row).collect(), Some(1.0)), samples_of(pair)]
}

fn single(result: &Measurement) -> Vec<Part<'_>> {
    let row = |step: &StepTime| Row { label: step.name.clone(), value: step.time_us, interval: None, is_winner: false };
    let axis = ("time in one run", Quantity::Time);
    let steps =
        (result.steps.len() > 1).then(|| rows("steps", axis, result.steps.iter().map(row).collect(), Some(0.0)));
    [samples_of(vec![result])].into_iter().chain(steps).collect()
}

fn several<'a>(results: &[&Measurement]) -> Part<'a> {
    let has_one_name = results.iter().all(|result| result.name == results[0].name);
    let row = |result: &&Measurement| Row {
        label: if has_one_name { format!("{}, {}", method(result), result.cache) } else { result.name.clone() },
        value: result.time_us.unwrap_or_default(),
        interval: result.ci95_us,
        is_winner: false,
    };
    rows(if has_one_name { "by method and cache" } else { "results" }, TIME, results.iter().map(row).collect(), None)
}

pub(crate) fn chart(report: &Report) -> Result<String> {
    let timed = Vec::from_iter(report.results.iter().filter(|result| result.time_us.is_some()));
    let headline = |result: &Measurement| {
        format!("{}: {} {}", shorten(&result.name, 80), time(result.time_us), uncertainty(result))
    };
    let curves = sweep::parts(report);
    let (title, mut parts) = match (View::of(report), &report.tuning, &timed[..]) {
        (_, Some(tuning), _) => (
            report.best.as_ref().map_or_else(
                || format!("tuning at {} points", report.winners.len()),
                |best| format!("the best takes {} {}", time(best.time_us), uncertainty(best)),
            ),
            curves.into_iter().chain(tuning::parts(report, tuning)).collect(),
        ),
        _ if !curves.is_empty() => {
            let names = indexmap::IndexSet::<_>::from_iter(timed.iter().map(|result| &result.name));
            (shorten(&crate::text::list(names), 90), curves)
        }
        (View::Fuzz, ..) => ("layouts".into(), vec![layouts(&timed)]),
        (View::Pairs, ..) if report.comparisons.len() > 1 => {
            (format!("{} comparisons", report.comparisons.len()), comparisons(report))
        }
        _ if !report.comparisons.is_empty() => (format!("old is {}", headline(timed[0])), comparisons(report)),
        (_, _, [only]) => (headline(only), single(only)),
        (View::Suite, ..) => (format!("{} results", timed.len()), vec![several(&timed)]),
        _ => (shorten(&timed[0].name, 100), vec![several(&timed)]),
    };
    parts.splice(..0, history::parts(report).into_iter().chain(roofline::part_for(report)));
    let mut svg = String::new();
    let height = parts.iter().map(|part| part.height).sum::<u32>();
    {
        let root = SVGBackend::with_string(&mut svg, (WIDTH, TITLE_HEIGHT + height)).into_drawing_area();
        root.fill(&WHITE)?;
        let (top, mut rest) = root.split_vertically(TITLE_HEIGHT);
        top.titled(title.trim_end(), (FONT, 22))?.titled(&shorten(&report.device.to_string(), 120), (FONT, 16))?;
        for part in parts {
            let (own, below) = rest.split_vertically(part.height);
            (part.draw)(&own)?;
            rest = below;
        }
        root.present()?;
    }
    Ok(svg)
}
