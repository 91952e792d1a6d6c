//! The two kinds of panel that charts are made of.

use super::scale::{Quantity, Scale};
use crate::render::table::printable;
use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Scale, Scale>>;

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
pub(super) const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
pub(super) const WINNER: RGBColor = COLOURS[1];
pub(super) const MUTED: RGBColor = RGBColor(150, 150, 150);
pub(super) const FONT: &str = "sans-serif";
pub(super) const LONGEST_LABEL: usize = 44;
pub(super) const TIME: (&str, Quantity) = ("time of one run, with its 95% interval", Quantity::Time);
const MOST_POINTS: usize = 2000;
const LEGEND_WIDTH: usize = 330;
const MOST_ROWS: usize = 30;

pub(super) fn shorten(text: &str, most: usize) -> String {
    let text = printable(text);
    if text.chars().count() <= most { text } else { text.chars().take(most - 1).chain(['…']).collect() }
}

#[derive(Clone, Copy)]
pub(super) enum Mark {
    Dots,
    Line,
    /// A line through dots, or through triangles.
    Curve {
        has_triangles: bool,
    },
    Triangles,
    Winner,
}

pub(super) struct Series {
    /// Empty for one that is not in the legend.
    pub label: String,
    pub points: Vec<(f64, f64)>,
    pub mark: Mark,
    pub colour: RGBColor,
    /// Each at its x.
    pub intervals: Vec<(f64, [f64; 2])>,
}

pub(super) fn series(
    label: &str,
    mark: Mark,
    colour: RGBColor,
    points: impl IntoIterator<Item = (f64, f64)>,
) -> Series {
    Series { label: shorten(label, 40), points: points.into_iter().collect(), mark, colour, intervals: Vec::new() }
}

fn axes<'a, 'b>(
    area: &'a Area<'b>,
    title: &str,
    x: &Scale,
    y: &Scale,
    (y_ticks, y_room): (usize, u32),
) -> Result<Chart<'a, 'b>> {
    let width = area.dim_in_pixel().0;
    let mut builder = ChartBuilder::on(area);
    builder.caption(shorten(title, width as usize / 8), (FONT, 18)).margin(12).margin_right(30);
    let mut chart = builder.x_label_area_size(44).y_label_area_size(y_room).build_cartesian_2d(x.clone(), y.clone())?;
    let mut mesh = chart.configure_mesh();
    mesh.x_desc(shorten(&x.title, 90)).y_desc(shorten(&y.title, 50)).x_labels(7).y_labels(y_ticks);
    mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.1)).label_style((FONT, 15)).draw()?;
    Ok(chart)
}

pub(super) fn scatter(area: &Area, title: &str, x: &Scale, y: &Scale, all: &[Series]) -> Result<()> {
    let named = Vec::from_iter(all.iter().filter(|series| !series.label.is_empty() && !series.points.is_empty()));
    let (width, height) = area.dim_in_pixel();
    let across = (width as usize / LEGEND_WIDTH).max(1);
    let lines = if named.len() > 1 { named.len().div_ceil(across) } else { 0 };
    // Below the plot, where it hides no point.
    let (area, legend) = &area.split_vertically(height.saturating_sub(20 * lines as u32));
    for (place, series) in named.iter().enumerate().filter(|_| lines > 0) {
        let font = (FONT, 15).into_font().color(&BLACK).pos(Pos::new(HPos::Left, VPos::Center));
        let centre = (100 + (place % across * LEGEND_WIDTH) as i32, 6 + 20 * (place / across) as i32);
        let at = EmptyElement::at(centre);
        legend.draw(&(at + Text::new(series.label.clone(), (10, 0), font)))?;
        match series.mark {
            Mark::Curve { has_triangles: true } => {
                legend.draw(&TriangleMarker::new(centre, 6, series.colour.filled()))?
            }
            _ => legend.draw(&Circle::new(centre, 4, series.colour.filled()))?,
        }
    }
    let mut chart = axes(area, title, x, y, (7, if y.title.is_empty() { 50 } else { 84 }))?;
    for &Series { ref points, mark, colour, ref intervals, .. } in all.iter().filter(|series| !series.points.is_empty())
    {
        let bar =
            |&(x, ends): &(f64, [f64; 2])| PathElement::new(ends.map(|end| (x, end)), colour.mix(0.45).stroke_width(3));
        chart.draw_series(intervals.iter().step_by(points.len().div_ceil(MOST_POINTS)).map(bar))?;
        let size = if points.len() > 100 { 1 } else { 3 };
        let points = points.iter().copied().step_by(points.len().div_ceil(MOST_POINTS));
        match mark {
            Mark::Line => chart.draw_series(LineSeries::new(points, colour.stroke_width(2)))?,
            Mark::Curve { has_triangles } => {
                chart.draw_series(LineSeries::new(points.clone(), colour.stroke_width(2)))?;
                match has_triangles {
                    true => {
                        chart.draw_series(points.map(|point| TriangleMarker::new(point, 2 * size, colour.filled())))?
                    }
                    false => chart.draw_series(points.map(|point| Circle::new(point, size, colour.filled())))?,
                }
            }
            Mark::Dots => chart.draw_series(points.map(|point| Circle::new(point, 3, colour.mix(0.6).filled())))?,
            Mark::Triangles => chart.draw_series(points.map(|point| TriangleMarker::new(point, 6, colour.filled())))?,
            Mark::Winner => chart.draw_series(points.map(|point| Circle::new(point, 6, colour.filled())))?,
        };
    }
    Ok(())
}

pub(super) struct Row {
    pub label: String,
    pub value: f64,
    pub interval: Option<[f64; 2]>,
    pub is_winner: bool,
}

/// The height that [`rows`] needs.
pub(super) fn height_of(rows: usize) -> u32 {
    110 + 24 * rows.min(MOST_ROWS) as u32
}

/// A row for each figure, with its interval, and a line at `base`.
pub(super) fn rows(
    area: &Area,
    title: &str,
    (axis, quantity): (&str, Quantity),
    all: &[Row],
    base: Option<f64>,
) -> Result<()> {
    let shown = &all[..all.len().min(MOST_ROWS)];
    let title =
        if shown.len() < all.len() { format!("{title} ({} of {})", shown.len(), all.len()) } else { title.into() };
    // One wide interval must not squeeze the figures together.
    let reach =
        |row: &Row| row.interval.unwrap_or([row.value; 2]).map(|end| end.max(row.value / 1.15).min(row.value * 1.15));
    let scale = if quantity == Quantity::Share { Scale::linear } else { Scale::fitting };
    let x = scale(axis, quantity, shown.iter().flat_map(reach).chain(base));
    let labels = Vec::from_iter(shown.iter().rev().map(|row| shorten(&row.label, LONGEST_LABEL)));
    let room = 20 + 8 * labels.iter().map(|label| label.chars().count() as u32).max().unwrap_or_default();
    let y = Scale::named("", labels);
    let mut chart = axes(area, &title, &x, &y, (shown.len() + 1, room))?;
    chart.draw_series(base.map(|base| PathElement::new([(base, -1.0), (base, shown.len() as f64)], BLACK)))?;
    for (place, row) in shown.iter().rev().enumerate() {
        let place = place as f64;
        let colour = if row.is_winner { WINNER } else { COLOURS[0] };
        chart.draw_series(
            row.interval.map(|ends| PathElement::new(ends.map(|end| (end, place)), colour.stroke_width(3))),
        )?;
        chart.draw_series([Circle::new((row.value, place), 5, colour.filled())])?;
        let font = (FONT, 15).into_font().color(&colour).pos(Pos::new(HPos::Left, VPos::Bottom));
        chart.draw_series(
            row.is_winner.then(|| EmptyElement::at((row.value, place)) + Text::new("best", (7, -2), font)),
        )?;
    }
    Ok(())
}
