//! A report for people to read elsewhere: Markdown for a pull request, and HTML for a notebook.

use super::ranking::ranking;
use super::report::{errors, passes, warnings};
use super::suites::{pairs, results, summary};
use super::table::{Column, printable};
use super::tuning::overview;
use super::view::View;
use crate::text::join;
use crate::{Measurement, Report};
use indexmap::IndexSet;

/// GitHub takes 65,536 characters in a comment.
const MOST_CHARACTERS: usize = 40_000;
const MOST_NOTES: usize = 20;
const MOST_IN_A_NOTE: usize = 500;

fn columns(report: &Report) -> Vec<Column> {
    let mut columns = match (View::of(report), &report.tuning) {
        (_, Some(tuning)) => overview(report, tuning),
        (View::Trace, _) => super::applications::columns(&report.results, usize::MAX),
        (View::Ranking, _) => ranking(report),
        (View::Pairs | View::Fuzz, _) => pairs(report),
        _ => results(report, &report.results),
    };
    columns.retain(|column| !column.is_empty());
    columns
}

/// Each row with `line`. Where not all fit, those with bad news come first, and the rest are counted.
fn rows(columns: &[Column], line: impl Fn(Vec<&String>) -> String) -> (String, Option<String>) {
    let count = columns.first().map_or(0, |column| column.cells.len());
    let mut all =
        Vec::from_iter((0..count).map(|row| (row, line(columns.iter().map(|column| &column.cells[row]).collect()))));
    if all.iter().map(|(_, line)| line.len()).sum::<usize>() > MOST_CHARACTERS {
        let outcomes = columns.iter().rfind(|column| ["verdict", "status"].contains(&&*column.heading));
        all.sort_by_key(|(row, _)| {
            outcomes.map(|column| ["faster", "same", "unsure", ""].iter().position(|fine| *fine == column.cells[*row]))
        });
    }
    let mut room = MOST_CHARACTERS;
    let take = |(_, line): (usize, String)| {
        room = room.checked_sub(line.len())?;
        Some(line)
    };
    let shown = Vec::from_iter(all.into_iter().map_while(take));
    (shown.concat(), (shown.len() < count).then(|| format!("and {} more rows", count - shown.len())))
}

/// What was timed and where, the errors and the warnings, a line each.
fn notes(report: &Report) -> Vec<String> {
    let is_a_sweep = report.sweep.is_some() && report.tuning.is_none();
    let name = if is_a_sweep { report.results.first().map(|first| &first.name) } else { None };
    let name = name.filter(|name| report.results.iter().all(|result| result.name == **name));
    let heading =
        name.map(|name| format!("workload: {name}")).into_iter().chain([format!("device: {}", report.device)]);
    let unusual = IndexSet::<_>::from_iter(report.main_results().iter().flat_map(Measurement::unusual_conditions));
    let heading = heading.chain((!unusual.is_empty()).then(|| format!("timed: {}", join(unusual, ", "))));
    let all = [heading.chain(passes(report)).collect(), errors(report), warnings(report)].concat();
    let first_line = |note: &String| note.lines().next().unwrap_or_default().chars().take(MOST_IN_A_NOTE).collect();
    let more = (all.len() > MOST_NOTES).then(|| format!("and {} more", all.len() - MOST_NOTES));
    all.iter().take(MOST_NOTES).map(first_line).chain(more).collect()
}

/// Only a code span keeps text from becoming a link, a mention or an emoji.
fn code_span(text: &str) -> String {
    let text = printable(text).replace(['\n', '\t'], " ");
    let fence = "`".repeat(1 + text.split(|c| c != '`').map(str::len).max().unwrap_or(0));
    let pad = if text.contains('`') || text.is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn markdown_cell(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " .%±×µ/-".contains(c);
    if text.chars().all(is_plain) && !text.to_lowercase().contains("www.") {
        text.into()
    } else {
        code_span(text).replace('|', "\\|")
    }
}

pub(crate) fn markdown(report: &Report) -> String {
    let columns = columns(report);
    let line =
        |cells: Vec<&String>| format!("| {} |\n", join(cells.into_iter().map(|cell| markdown_cell(cell)), " | "));
    let rule = join(columns.iter().map(|column| if column.has_figures() { "--:" } else { "---" }), "|");
    let (body, more) = rows(&columns, line);
    let table = format!("{}|{rule}|\n{body}", line(columns.iter().map(|column| &column.heading).collect()));
    let bullets = |lines: Vec<String>| join(lines.iter().map(|line| format!("- {line}\n")), "");
    let notes = more.into_iter().chain(notes(report).iter().map(|note| code_span(note))).collect();
    let parts =
        [bullets(summary(report, &code_span)), if columns.is_empty() { String::new() } else { table }, bullets(notes)];
    join(parts.iter().filter(|part| !part.is_empty()), "\n")
}

fn escaped(text: &str) -> String {
    // A notebook would take a pair of dollar signs for mathematics.
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('$', "<span>$</span>")
}

pub(crate) fn html(report: &Report) -> String {
    let line = |tag: &str, cells: Vec<&String>| {
        format!("<tr>{}</tr>\n", join(cells.into_iter().map(|cell| format!("<{tag}>{}</{tag}>", escaped(cell))), ""))
    };
    let columns = columns(report);
    let (body, more) = rows(&columns, |cells| line("td", cells));
    let notes = more
        .into_iter()
        .chain(summary(report, &escaped))
        .chain(notes(report).iter().map(|note| escaped(note)))
        .collect::<Vec<_>>();
    let head = line("th", columns.iter().map(|column| &column.heading).collect());
    format!("<table>\n<thead>{head}</thead>\n<tbody>\n{body}</tbody>\n</table>\n<p>{}</p>", notes.join("<br>\n"))
}
