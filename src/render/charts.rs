//! A report as an SVG chart.

use super::kind::ReportKind;
use super::printable;
use crate::text::significant;
use crate::{Measurement, Param, Report, Status, Time};
use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use std::ops::Range;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
const FONT: &str = "sans-serif";
const MOST_POINTS: usize = 2000;
const MOST_ROWS: usize = 30;
const LONGEST_LABEL: usize = 42;
const BINS: usize = 40;

struct Series {
    label: String,
    points: Vec<(f64, f64)>,
    joined: bool,
}

/// How an axis is titled and scaled. A logarithmic one is drawn as a linear one of logarithms.
#[derive(Clone, Copy)]
struct Axis<'a> {
    title: &'a str,
    logarithmic: bool,
    label: fn(f64) -> String,
}

const fn axis(title: &str, logarithmic: bool, label: fn(f64) -> String) -> Axis<'_> {
    Axis { title, logarithmic, label }
}

fn as_time(micros: f64) -> String {
    Time::from_micros(micros).to_string()
}

fn as_count(value: f64) -> String {
    if value >= 1e5 {
        format!("{value:.1e}")
    } else if (value - value.round()).abs() < 1e-6 || value > 10.0 {
        format!("{value:.0}")
    } else {
        String::new()
    }
}

impl Axis<'_> {
    fn place(&self, value: f64) -> f64 {
        if self.logarithmic { value.max(1e-6).log10() } else { value }
    }

    fn text(&self, place: f64) -> String {
        (self.label)(if self.logarithmic { 10f64.powf(place) } else { place })
    }

    fn range(&self, values: impl Iterator<Item = f64>) -> Range<f64> {
        let (low, high) = values
            .map(|value| self.place(value))
            .fold((f64::MAX, f64::MIN), |(low, high), place| (low.min(place), high.max(place)));
        let margin = ((high - low) * 0.05).max(high.abs() * 1e-3).max(1e-6);
        if low > high { 0.0..1.0 } else { low - margin..high + margin }
    }
}

fn shorten(text: &str, most: usize) -> String {
    let text = printable(text);
    if text.chars().count() <= most { text } else { text.chars().take(most - 1).chain(['…']).collect() }
}

/// A long name of the form `A=1 B=2` is told from its rivals by the values.
fn telling_part(name: &str) -> String {
    let values = name.split(' ').map(|pair| pair.rsplit('=').next().unwrap_or(pair));
    if name.chars().count() <= LONGEST_LABEL { name.into() } else { crate::text::join(values, " ") }
}

fn scatter(area: &Area, title: &str, x: Axis, y: Axis, all: &[Series]) -> Result<()> {
    let points = || all.iter().flat_map(|series| &series.points);
    let mut builder = ChartBuilder::on(area);
    builder.caption(title, (FONT, 18)).margin(14).x_label_area_size(42).y_label_area_size(84);
    let mut chart =
        builder.build_cartesian_2d(x.range(points().map(|point| point.0)), y.range(points().map(|point| point.1)))?;
    let (x_text, y_text) = (|place: &f64| x.text(*place), |place: &f64| y.text(*place));
    let mut mesh = chart.configure_mesh();
    mesh.x_desc(x.title)
        .y_desc(y.title)
        .x_labels(6)
        .y_labels(7)
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.1))
        .label_style((FONT, 14));
    mesh.x_label_formatter(&x_text).y_label_formatter(&y_text).draw()?;
    for (series, &colour) in all.iter().zip(COLOURS.iter().cycle()) {
        let placed = series
            .points
            .iter()
            .step_by(series.points.len().div_ceil(MOST_POINTS).max(1))
            .map(|point| (x.place(point.0), y.place(point.1)));
        let drawn = match series.joined {
            true => chart.draw_series(LineSeries::new(placed, colour.stroke_width(2)))?,
            false => chart.draw_series(placed.map(|point| Circle::new(point, 3, colour.mix(0.7).filled())))?,
        };
        drawn.label(shorten(&series.label, 40)).legend(move |(x, y)| Circle::new((x + 8, y), 4, colour.filled()));
    }
    if all.len() > 1 {
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .background_style(WHITE.mix(0.85))
            .label_font((FONT, 14))
            .draw()?;
    }
    Ok(())
}

/// A row for each figure, with its interval.
fn intervals(
    area: &Area,
    title: &str,
    x: Axis,
    rows: &[(String, f64, Option<[f64; 2]>)],
    mark: Option<f64>,
) -> Result<()> {
    // An interval that reaches 0 would stretch a logarithmic axis without end.
    let shown = |(label, value, interval): &(String, f64, Option<[f64; 2]>)| {
        (
            label.clone(),
            *value,
            interval.map(|[low, high]| [if x.logarithmic { low.max(value / 10.0) } else { low }, high]),
        )
    };
    let rows: Vec<_> = rows.iter().take(MOST_ROWS).map(shown).collect();
    let range = x.range(rows.iter().flat_map(|(_, value, interval)| interval.unwrap_or([*value; 2])).chain(mark));
    let mut builder = ChartBuilder::on(area);
    builder.caption(title, (FONT, 18)).margin(14).margin_right(40).x_label_area_size(42).y_label_area_size(300);
    let mut chart = builder.build_cartesian_2d(range, -0.6..rows.len() as f64 - 0.4)?;
    let x_text = |place: &f64| x.text(*place);
    let y_text = |place: &f64| {
        rows.iter()
            .rev()
            .nth(place.round() as usize)
            .filter(|_| place.fract() == 0.0)
            .map(|row| shorten(&row.0, LONGEST_LABEL))
            .unwrap_or_default()
    };
    let mut mesh = chart.configure_mesh();
    mesh.x_desc(x.title)
        .x_labels(6)
        .y_labels(rows.len() + 1)
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.1))
        .label_style((FONT, 14));
    mesh.x_label_formatter(&x_text).y_label_formatter(&y_text).draw()?;
    chart.draw_series(
        mark.map(|mark| PathElement::new([-0.6, rows.len() as f64 - 0.4].map(|y| (x.place(mark), y)), BLACK)),
    )?;
    for (place, (_, value, interval)) in rows.iter().rev().enumerate() {
        chart
            .draw_series(interval.map(|ends| {
                PathElement::new(ends.map(|end| (x.place(end), place as f64)), COLOURS[0].stroke_width(3))
            }))?;
        chart.draw_series([Circle::new((x.place(*value), place as f64), 5, COLOURS[0].filled())])?;
    }
    Ok(())
}

/// The samples in order, and their distribution.
fn samples(area: &Area, results: &[&Measurement]) -> Result<()> {
    let (left, right) = area.split_horizontally(area.dim_in_pixel().0 / 2);
    let series = |result: &Measurement, points, joined| Series { label: result.name.clone(), points, joined };
    let in_order = |result: &&Measurement| {
        series(
            result,
            result.samples_us.iter().zip(1..).map(|(&time, place)| (f64::from(place), time)).collect(),
            false,
        )
    };
    scatter(
        &left,
        "samples over time",
        axis("sample", false, as_count),
        axis("", false, as_time),
        &results.iter().map(in_order).collect::<Vec<_>>(),
    )?;

    let across = axis("time of one run", false, as_time);
    let Range { start, end } = across.range(results.iter().flat_map(|result| result.samples_us.iter().copied()));
    let edge = |bin: usize| start + (end - start) * bin as f64 / BINS as f64;
    let outline = |result: &&Measurement| {
        let height =
            |bin| result.samples_us.iter().filter(|time| (edge(bin)..edge(bin + 1)).contains(time)).count() as f64;
        series(
            result,
            (0..BINS).flat_map(|bin| [(edge(bin), height(bin)), (edge(bin + 1), height(bin))]).collect(),
            true,
        )
    };
    scatter(
        &right,
        "distribution",
        across,
        axis("samples", false, as_count),
        &results.iter().map(outline).collect::<Vec<_>>(),
    )
}

fn sweep(area: &Area, results: &[&Measurement]) -> Result<()> {
    let mut groups: indexmap::IndexMap<String, Vec<_>> = Default::default();
    for result in results {
        if let (Some(Param::Whole(elements)), Some(rate)) = (result.params.get("elements"), result.gb_per_s()) {
            groups
                .entry(format!("{} {}", result.params["op"], result.params["dtype"]))
                .or_default()
                .push((*elements as f64, rate));
        }
    }
    let series: Vec<_> = groups.into_iter().map(|(label, points)| Series { label, points, joined: false }).collect();
    scatter(area, "rate against size", axis("elements", true, as_count), axis("GB/s", true, significant), &series)
}

pub(crate) fn chart(report: &Report) -> Result<String> {
    let mut svg = String::new();
    let root = SVGBackend::with_string(&mut svg, (1100, 760)).into_drawing_area();
    root.fill(&WHITE)?;
    let area = root.titled(&shorten(&report.device.to_string(), 110), (FONT, 16))?;
    let (upper, lower) = area.split_vertically(400);
    let mut timed: Vec<_> = report.results.iter().filter(|result| result.time_us.is_some()).collect();
    let row = |label: String, result: &Measurement| (label, result.time_us.unwrap_or_default(), result.ci95_us);
    let time = |logarithmic| axis("time of one run, with its 95% interval", logarithmic, as_time);
    match ReportKind::of(report) {
        ReportKind::Sweep => sweep(&area, &timed)?,
        ReportKind::Comparison | ReportKind::Ranking if !report.comparisons.is_empty() => {
            samples(&upper, &timed[..timed.len().min(2)])?;
            let rows: Vec<_> = report
                .comparisons
                .iter()
                .map(|found| (format!("{}: {}", found.verdict, found.name), found.ratio, found.ci95))
                .collect();
            intervals(
                &lower,
                "comparison",
                axis("new time over old, with its 95% interval", false, significant),
                &rows,
                Some(1.0),
            )?;
        }
        ReportKind::Race => {
            timed.sort_by(|a, b| a.time_us.partial_cmp(&b.time_us).unwrap_or(std::cmp::Ordering::Equal));
            let of = |label: &str, status| {
                let ranked = timed.iter().zip(1..).filter(|(result, _)| result.status == status);
                Series {
                    label: label.into(),
                    points: ranked
                        .map(|(result, rank)| (f64::from(rank), result.time_us.unwrap_or_default()))
                        .collect(),
                    joined: false,
                }
            };
            scatter(
                &upper,
                "every right candidate",
                axis("rank", false, as_count),
                axis("", true, as_time),
                &[of("dropped", Status::Slower), of("raced to the end", Status::Ok)],
            )?;
            intervals(
                &lower,
                "the leaders",
                time(false),
                &timed.iter().take(10).map(|result| row(telling_part(&result.name), result)).collect::<Vec<_>>(),
                None,
            )?;
        }
        _ if timed.len() > 1 => {
            let rows: Vec<_> =
                timed.iter().map(|result| row(format!("{}, {}", result.method, result.cache), result)).collect();
            intervals(&area, &shorten(&timed[0].name, 90), time(true), &rows, None)?;
        }
        _ => {
            samples(&upper, &timed)?;
            let steps = timed[0]
                .steps
                .iter()
                .filter(|_| timed[0].steps.len() > 1)
                .map(|step| (step.name.clone(), step.time_us, None));
            let rows: Vec<_> = [row(timed[0].name.clone(), timed[0])].into_iter().chain(steps).collect();
            intervals(&lower, "the figure", time(false), &rows, Some(0.0).filter(|_| rows.len() > 1))?;
        }
    }
    root.present()?;
    drop((root, area, upper, lower));
    Ok(svg)
}
