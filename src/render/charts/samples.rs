//! A measurement's samples: in order, and as a histogram.

use super::panels::{Area, COLOURS, Mark, scatter, series};
use super::scale::{Quantity, Scale};
use crate::Measurement;
use crate::text::count;
use anyhow::Result;

pub(super) const HEIGHT: u32 = 380;
const MOST_BINS: usize = 40;

/// The slowest sample that is no outlier, by Tukey's outer fence.
fn slowest_usual(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let quartile = |which: usize| sorted.get(sorted.len().saturating_sub(1) * which / 4).copied().unwrap_or_default();
    let fence = quartile(3) + (3.0 * (quartile(3) - quartile(1))).max(0.02 * quartile(3));
    sorted.iter().copied().rfind(|&sample| sample <= fence).unwrap_or_default()
}

pub(super) fn samples(area: &Area, results: &[&Measurement]) -> Result<()> {
    let (left, right) = area.split_horizontally(area.dim_in_pixel().0 / 2);
    let all = || results.iter().flat_map(|result| result.samples_us.iter().copied());
    let high = results.iter().map(|result| slowest_usual(&result.samples_us)).fold(0.0, f64::max);
    let low = all().fold(high, f64::min);
    let time = Scale::linear("time of one run", Quantity::Time, [low, high]);
    let outliers = all().filter(|&sample| sample > high).count();

    let mut marks = Vec::new();
    for (result, colour) in results.iter().zip(COLOURS) {
        let points = result.samples_us.iter().zip(1..).map(|(&sample, place)| (f64::from(place), sample));
        let (usual, late): (Vec<_>, Vec<_>) = points.partition(|point| point.1 <= high);
        let at_top = late.into_iter().map(|(place, _)| (place, f64::MAX));
        marks.extend([series(&result.name, Mark::Dots, colour, usual), series("", Mark::Triangles, colour, at_top)]);
    }
    let most = results.iter().map(|result| result.samples_us.len()).max().unwrap_or(1);
    let order = Scale::linear("sample", Quantity::Count, [1.0, most as f64]);
    let title = match outliers {
        0 => "samples in order".into(),
        _ => format!("samples in order (▲ up to {})", crate::Time::from_micros(all().fold(0.0, f64::max))),
    };
    scatter(&left, &title, &order, &time, &marks)?;

    let bins = (2 * most.isqrt() * results.len()).clamp(1, MOST_BINS);
    let width = ((high - low) / bins as f64).max(f64::MIN_POSITIVE);
    let outline = |(result, colour): (&&Measurement, _)| {
        let mut heights = vec![0.0; bins];
        for sample in result.samples_us.iter().filter(|&&sample| sample <= high) {
            heights[(((sample - low) / width) as usize).min(bins - 1)] += 1.0;
        }
        let top = |(bin, height)| [bin, bin + 1].map(|edge: usize| (low + width * edge as f64, height));
        let tops = heights.into_iter().enumerate().flat_map(top);
        series("", Mark::Line, colour, [(low, 0.0)].into_iter().chain(tops).chain([(high, 0.0)]))
    };
    let outlines = Vec::from_iter(results.iter().zip(COLOURS).map(outline));
    let heights = outlines.iter().flat_map(|outline| &outline.points).map(|point| point.1);
    let title = match outliers {
        0 => "histogram".into(),
        _ => format!("histogram, without {}", count(outliers, "outlier")),
    };
    scatter(&right, &title, &time, &Scale::linear("samples", Quantity::Count, heights), &outlines)
}

#[test]
fn one_late_sample_does_not_set_the_range() {
    assert_eq!(slowest_usual(&[10.0, 10.4, 900.0, 10.1, 10.2, 10.9, 10.3]), 10.9);
    assert_eq!(slowest_usual(&[10.0, 20.0, 10.0, 20.0, 10.0, 20.0]), 20.0);
}
