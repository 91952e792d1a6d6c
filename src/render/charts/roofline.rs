//! Explained results under their device's peaks.

use super::panels::{self, COLOURS, Mark, Row, scatter, series};
use super::part::{Part, part};
use super::scale::{Quantity, Scale};
use crate::render::explanations::level;
use crate::text::significant;
use crate::{Explanation, Measurement, Report};
use indexmap::IndexMap;
use plotters::style::RGBColor;

/// The roofs, from the darkest.
const GREYS: [RGBColor; 3] = [RGBColor(40, 40, 40), RGBColor(130, 130, 130), RGBColor(195, 195, 195)];
/// Beyond so many, results are told apart only by their names.
const MOST_LABELS: usize = 6;

/// Operations for each byte, and their rate.
fn place(result: &Measurement) -> Option<(f64, f64)> {
    Some((result.flops? / result.bytes?, result.gflop_per_s()?)).filter(|(x, y)| x.is_normal() && y.is_normal())
}

fn roofline(report: &Report, explained: &[(&Measurement, &Explanation)]) -> Option<Part<'static>> {
    let mut roofs = IndexMap::new();
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (result, found) in explained {
        let Some((point, (bandwidth, top))) = place(result).zip(found.peak_gb_per_s.zip(found.arithmetic.as_ref()))
        else {
            continue;
        };
        roofs.insert((level(found), top.label()), (bandwidth, top.gflop_per_s));
        let label = if explained.len() > MOST_LABELS { result.name.clone() } else { report.label_of(result) };
        groups.entry(label).or_default().push(point);
    }
    let xs =
        groups.values().flatten().map(|point| point.0).chain(roofs.values().map(|(bandwidth, top)| top / bandwidth));
    let left = xs.clone().reduce(f64::min)? / 4.0;
    let right = xs.reduce(f64::max)? * 4.0;
    let lines = roofs.iter().zip(GREYS.into_iter().cycle()).map(|(((level, kind), &(bandwidth, top)), colour)| {
        let label = format!("{level} {} GB/s, {kind}", significant(bandwidth));
        series(&label, Mark::Line, colour, [(left, left * bandwidth), (top / bandwidth, top), (right, top)])
    });
    let mut all = Vec::from_iter(lines);
    let is_labelled = groups.len() <= MOST_LABELS;
    let dots = |((label, points), colour): ((String, Vec<_>), _)| {
        series(if is_labelled { &label } else { "" }, Mark::Winner, colour, points)
    };
    all.extend(groups.into_iter().zip(COLOURS[..MOST_LABELS].iter().copied().cycle()).map(dots));
    let x = Scale::fitting("operations for each byte", Quantity::Rate, [left, right]);
    let ys = all.iter().flat_map(|series| &series.points).flat_map(|point| [point.1 / 1.5, point.1 * 1.5]);
    let y = Scale::fitting("GFLOP/s", Quantity::Rate, ys);
    Some(part(480, move |area| scatter(area, "roofline, by this device's measured peaks", &x, &y, &all)))
}

/// What can be drawn where the flops or the bytes are not known.
fn shares(report: &Report, explained: &[(&Measurement, &Explanation)]) -> Option<Part<'static>> {
    let mut rows = Vec::new();
    for (result, found) in explained {
        let whose =
            if explained.len() > 1 { panels::shorten(&report.label_of(result), 30) + ": " } else { String::new() };
        let shares = [
            (level(found), found.bandwidth_share),
            ("arithmetic", found.flops_share),
            ("launching", found.launch_share),
        ];
        let row = |(what, share): (&str, Option<f64>)| {
            Some(Row { label: format!("{whose}{what}"), value: share?, interval: None, is_winner: false })
        };
        rows.extend(shares.into_iter().filter_map(row));
    }
    let axis = ("share of the measured peak", Quantity::Share);
    (!rows.is_empty()).then(|| {
        part(panels::height_of(rows.len()), move |area| {
            panels::rows(area, "how near the peaks", axis.clone(), &rows, Some(1.0))
        })
    })
}

pub(super) fn part_for(report: &Report) -> Option<Part<'static>> {
    let explained = Vec::from_iter(
        report.main_results().iter().filter_map(|result| Some((result, result.explanation.as_deref()?))),
    );
    roofline(report, &explained).or_else(|| shares(report, &explained))
}
