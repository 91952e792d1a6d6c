//! A tuning run's leaders, all its candidates, and which params matter.

use super::panels::{
    self, Area, COLOURS, FONT, LONGEST_LABEL, MUTED, Mark, Row, TIME, WINNER, scatter, series, shorten,
};
use super::part::{Part, part};
use super::scale::{Quantity, Scale};
use crate::render::columns::{param, varying};
use crate::render::tuning::{has_own_names, ranked, swept};
use crate::text::join;
use crate::{Measurement, Param, Report, Status, Tuning};
use anyhow::Result;
use indexmap::IndexMap;

const LEADERS: usize = 10;
const ACROSS: usize = 4;
const MOST_PARAMS: usize = 3 * ACROSS;

/// Labels like `A=1 B=2`. If those are too long, only the values, and the title has the names.
fn labelled(title: &str, results: &[&Measurement], names: &[&String]) -> (String, Vec<Row>) {
    let long = |result: &Measurement| join(names.iter().map(|name| format!("{name}={}", param(result, name))), " ");
    let fits = results.iter().all(|result| long(result).chars().count() <= LONGEST_LABEL);
    let row = |result: &&Measurement| Row {
        label: match fits {
            _ if names.is_empty() => result.name.clone(),
            true => long(result),
            false => join(names.iter().map(|name| param(result, name)), ", "),
        },
        value: result.time_us.unwrap_or_default(),
        interval: if result.status == Status::Slower { None } else { result.ci95_us },
        is_winner: false,
    };
    (if fits { title.into() } else { format!("{title}: {}", join(names, ", ")) }, results.iter().map(row).collect())
}

/// Each candidate's time over the winner's, by one param's value.
struct Effect<'a> {
    name: &'a str,
    by_value: IndexMap<&'a Param, Vec<f64>>,
    winner: usize,
}

fn least(ratios: &[f64]) -> f64 {
    ratios.iter().copied().fold(f64::MAX, f64::min)
}

impl<'a> Effect<'a> {
    fn new(name: &'a str, ranked: &[(&'a Measurement, f64)]) -> Self {
        let mut by_value = IndexMap::<_, Vec<_>>::new();
        for (value, ratio) in ranked.iter().filter_map(|(result, ratio)| Some((result.params.get(name)?, *ratio))) {
            by_value.entry(value).or_default().push(ratio);
        }
        let number = |value: &Param| value.as_real().unwrap_or(f64::MAX);
        by_value.sort_by(|a, _, b, _| number(a).total_cmp(&number(b)));
        let winner = ranked[0].0.params.get(name).and_then(|value| by_value.get_index_of(value)).unwrap_or_default();
        Effect { name, by_value, winner }
    }

    /// What the worst value costs, with the other params at their best for it.
    fn size(&self) -> f64 {
        self.by_value.values().map(|ratios| least(ratios)).fold(1.0, f64::max)
    }

    fn draw(&self, area: &Area, y: &Scale) -> Result<()> {
        let places = || self.by_value.values().zip(0..).map(|(ratios, place)| (f64::from(place), ratios));
        let all = places().flat_map(|(place, ratios)| ratios.iter().map(move |&ratio| (place, ratio)));
        let marks = [
            series("", Mark::Dots, MUTED, all),
            series("", Mark::Line, COLOURS[0], places().map(|(place, ratios)| (place, least(ratios)))),
            series("", Mark::Winner, WINNER, [(self.winner as f64, 1.0)]),
        ];
        let x = Scale::named(self.name, self.by_value.keys().map(|value| shorten(&value.to_string(), 8)).collect());
        scatter(area, &format!("{}: {:.2}×", shorten(self.name, 22), self.size()), &x, y, &marks)
    }
}

fn effects<'a>(names: &[&'a String], ratios: &[(&'a Measurement, f64)]) -> Option<Part<'a>> {
    let mut effects = Vec::from_iter(names.iter().map(|name| Effect::new(name, ratios)));
    effects.retain(|effect| effect.by_value.len() > 1);
    effects.sort_by(|a, b| b.size().total_cmp(&a.size()));
    effects.truncate(MOST_PARAMS);
    let lines = Some(effects.len().div_ceil(ACROSS)).filter(|&lines| lines > 0)?;
    let y = Scale::fitting("time over the winner's", Quantity::Ratio, ratios.iter().map(|(_, ratio)| *ratio));
    Some(part(40 + 260 * lines as u32, move |area| {
        let title = "which params matter (the line joins each value's best time, and the figure is the worst of those)";
        let across = effects.len().div_ceil(lines);
        let cells = area.titled(title, (FONT, 18))?.split_evenly((lines, across));
        let mut untitled = y.clone();
        untitled.title.clear();
        let mut panels = effects.iter().zip(&cells).enumerate();
        panels
            .try_for_each(|(place, (effect, cell))| effect.draw(cell, if place % across == 0 { &y } else { &untitled }))
    }))
}

fn by_rank<'a>(mut ranked: Vec<&'a Measurement>) -> Part<'a> {
    let winner = ranked[0];
    ranked.sort_by(|a, b| a.time_us.partial_cmp(&b.time_us).unwrap_or(std::cmp::Ordering::Equal));
    part(310, move |area| {
        let points = |keep: &dyn Fn(&Measurement) -> bool| {
            let kept = ranked.iter().zip(1..).filter(|(result, _)| keep(result));
            Vec::from_iter(kept.filter_map(|(result, rank)| Some((f64::from(rank), result.time_us?))))
        };
        let marks = [
            series("dropped early", Mark::Dots, MUTED, points(&|result| result.status == Status::Slower)),
            series("raced to the end", Mark::Dots, COLOURS[0], points(&|result| result.status == Status::Ok)),
            series("best", Mark::Winner, WINNER, points(&|result| std::ptr::eq(result, winner))),
        ];
        let x = Scale::linear("rank", Quantity::Count, [1.0, ranked.len() as f64]);
        let y = Scale::fitting("time of one run", Quantity::Time, ranked.iter().filter_map(|result| result.time_us));
        scatter(area, "every candidate that was right", &x, &y, &marks)
    })
}

pub(super) fn parts<'a>(report: &'a Report, tuning: &'a Tuning) -> Vec<Part<'a>> {
    let names = varying(&report.results, &tuning.space);
    let ranked = ranked(report, tuning);
    let rows = |(title, rows): (String, Vec<Row>)| {
        part(panels::height_of(rows.len()), move |area| panels::rows(area, &title, TIME, &rows, None))
    };
    if report.winners.len() > 1 {
        let winners = Vec::from_iter(report.winners.iter().filter(|winner| winner.time_us.is_some()));
        return vec![rows(labelled("the winner at each point", &winners, &[swept(report, tuning), names].concat()))];
    }
    let Some(least) = ranked.first().and_then(|first| tuning.objective.cost(first)) else { return Vec::new() };
    let telling = if has_own_names(report, tuning) { &[] } else { &names[..] };
    let (title, mut leaders) = labelled("the leaders", &ranked[..ranked.len().min(LEADERS)], telling);
    leaders[0].is_winner = report.best.is_some();
    let ratios =
        Vec::from_iter(ranked.iter().filter_map(|&result| Some((result, tuning.objective.cost(result)? / least))));
    let all = (ranked.len() > LEADERS).then(|| by_rank(ranked));
    [rows((title, leaders))].into_iter().chain(effects(&names, &ratios)).chain(all).collect()
}
