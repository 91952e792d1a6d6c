//! A sweep's times, rates and ratios against its first param, with a line for each value of the others.

use super::panels::{COLOURS, MUTED, Mark, Series, scatter, series, shorten};
use super::part::{Part, part};
use super::scale::{Quantity, Scale};
use crate::render::columns::method;
use crate::results::settings_text;
use crate::text::join;
use crate::{Measurement, Param, Report};
use indexmap::{IndexMap, IndexSet};
use std::collections::{HashMap, HashSet};

const MOST_LINES: usize = 2 * COLOURS.len();

/// A value with its interval.
type Figure = Option<(f64, Option<[f64; 2]>)>;
/// Each point's x, and its place among the results.
type Lines = IndexMap<String, Vec<(f64, usize)>>;

/// The axis, and where each value stands on it. Text has places in the order given.
fn axis<'a>(name: &'a String, results: &'a [Measurement]) -> (Scale, HashMap<&'a Param, f64>) {
    let timed = results.iter().filter(|result| result.time_us.is_some());
    let values = IndexSet::<_>::from_iter(timed.filter_map(|result| result.params.get(name)));
    match values.iter().map(|value| value.as_real()).collect::<Option<Vec<_>>>() {
        Some(mut numbers) => {
            let places = values.into_iter().zip(numbers.clone()).collect();
            numbers.sort_by(f64::total_cmp);
            (Scale::swept(name, &numbers), places)
        }
        None => {
            let scale = Scale::named(name, values.iter().map(|value| shorten(&value.to_string(), 16)).collect());
            (scale, values.into_iter().zip((0..).map(f64::from)).collect())
        }
    }
}

fn lines(report: &Report, first: &String, places: &HashMap<&Param, f64>) -> Lines {
    let results = report.main_results();
    let varies = |text: &dyn Fn(&Measurement) -> String| results.iter().any(|result| text(result) != text(&results[0]));
    let how = |result: &Measurement| format!("{} {}", method(result), result.cache);
    // A name that has the first param in it would make every point a line.
    let mut xs_by_name = HashMap::<_, HashSet<_>>::new();
    results.iter().for_each(|result| xs_by_name.entry(&result.name).or_default().extend(result.params.get(first)));
    let has_names = report.tuning.is_none() && xs_by_name.len() > 1 && xs_by_name.values().any(|xs| xs.len() > 1);
    let olds = HashSet::<_>::from_iter(report.comparisons.iter().map(|found| found.old));
    let has_one_name =
        |old: usize, new: usize| results.get(old).map(|old| &old.name) == results.get(new).map(|new| &new.name);
    let has_sides = report.comparisons.iter().any(|found| !has_names || has_one_name(found.old, found.new));
    let has_variants = varies(&how);
    let mut lines = Lines::new();
    for (place, result) in results.iter().enumerate().filter(|(_, result)| result.time_us.is_some()) {
        let Some(value) = result.params.get(first) else { continue };
        let words = [
            has_sides.then(|| if olds.contains(&place) { "old" } else { "new" }.into()),
            has_names.then(|| shorten(&result.name, 22)),
            Some(settings_text(report.point_of(result).iter().filter(|(name, _)| *name != first))),
            has_variants.then(|| how(result)),
        ];
        let label = join(words.into_iter().flatten().filter(|word| !word.is_empty()), " ");
        // Long names may be shortened to the same label.
        lines
            .entry(format!("{label}\0{}", if has_names { &result.name } else { "" }))
            .or_default()
            .push((places[value], place));
    }
    lines.values_mut().for_each(|points| points.sort_by(|a, b| a.0.total_cmp(&b.0)));
    lines
}

fn panel(
    title: &str,
    x: &Scale,
    (y, quantity): (&str, Quantity),
    lines: &Lines,
    figure: &dyn Fn(usize) -> Figure,
) -> Option<Part<'static>> {
    let curves = lines.iter().enumerate().take(MOST_LINES).map(|(place, (key, points))| {
        let figures = Vec::from_iter(points.iter().filter_map(|&(x, place)| Some((x, figure(place)?))));
        let label = key.split('\0').next().unwrap_or_default();
        let mark = Mark::Curve { has_triangles: place >= COLOURS.len() };
        let intervals = figures.iter().filter_map(|(x, (_, interval))| Some((*x, (*interval)?))).collect();
        let points = figures.iter().map(|(x, (value, _))| (*x, *value));
        Series { intervals, ..series(label, mark, COLOURS[place % COLOURS.len()], points) }
    });
    let mut all = Vec::from_iter(curves.filter(|curve| !curve.points.is_empty()));
    let mut values = Vec::from_iter(all.iter().flat_map(|curve| &curve.points).map(|point| point.1));
    let low = values.iter().copied().reduce(f64::min)?;
    let high = values.iter().copied().reduce(f64::max)?;
    let is_wide = high > 100.0 * low;
    let legend_lines = all.len().div_ceil(3) as u32;
    // One wide interval must not squeeze the figures together.
    values.extend(
        all.iter()
            .flat_map(|curve| &curve.intervals)
            .flat_map(|(_, ends)| ends.map(|end| end.clamp(low / 1.15, high * 1.15))),
    );
    let y = match quantity {
        Quantity::Ratio => {
            all.insert(0, series("", Mark::Line, MUTED, [(f64::MIN, 1.0), (f64::MAX, 1.0)]));
            Scale::fitting(y, quantity, values.into_iter().chain([1.0]))
        }
        Quantity::Time if x.is_log() => Scale::fitting(y, quantity, values),
        _ if is_wide && all.len() > 1 => Scale::fitting(y, quantity, values),
        _ => Scale::linear(y, quantity, values.into_iter().chain([0.0])),
    };
    let title = if lines.len() > MOST_LINES {
        format!("{title} ({MOST_LINES} of {} lines)", lines.len())
    } else {
        title.into()
    };
    let x = x.clone();
    Some(part(360 + 20 * legend_lines, move |area| scatter(area, &title, &x, &y, &all)))
}

/// None unless the report has a swept param with several values.
pub(super) fn parts(report: &Report) -> Vec<Part<'static>> {
    let results = report.main_results();
    let varies = |name: &&String| {
        let timed = results.iter().filter(|result| result.time_us.is_some());
        IndexSet::<_>::from_iter(timed.filter_map(|result| result.params.get(*name))).len() > 1
    };
    let Some(first) = report.sweep.iter().flatten().find(varies) else { return Vec::new() };
    let (x, places) = axis(first, results);
    let lines = lines(report, first, &places);
    let time = |place: usize| Some((results[place].time_us?, results[place].ci95_us));
    let rate = |rate: fn(&Measurement) -> Option<f64>| {
        move |place: usize| {
            let rate = rate(&results[place])?;
            let (time, interval) = time(place)?;
            Some((rate, interval.map(|ends| ends.map(|end| (rate * time / end).min(f64::MAX)))))
        }
    };
    let by_new = HashMap::<_, _>::from_iter(report.comparisons.iter().map(|found| (found.new, found)));
    let ratio = |place: usize| by_new.get(&place).map(|found| (found.ratio, found.ci95));
    let undrawn =
        results.iter().filter(|result| result.time_us.is_none() || !result.params.contains_key(first)).count();
    let undrawn =
        if undrawn > 0 { format!("; not drawn: {undrawn} that failed or have no {first}") } else { String::new() };
    let panels = [
        panel("against the old one, with 95% intervals", &x, ("new time over old", Quantity::Ratio), &lines, &ratio),
        panel(&format!("time, with 95% intervals{undrawn}"), &x, ("time of one run", Quantity::Time), &lines, &time),
        panel("bandwidth", &x, ("GB/s", Quantity::Rate), &lines, &rate(Measurement::gb_per_s)),
        panel("arithmetic", &x, ("GFLOP/s", Quantity::Rate), &lines, &rate(Measurement::gflop_per_s)),
    ];
    panels.into_iter().flatten().collect()
}
