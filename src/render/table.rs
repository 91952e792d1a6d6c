//! Tables of text that fit a terminal.

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Table, presets};
use std::os::fd::AsFd;

const USUAL_WIDTH: usize = 80;
const LEAST_WIDTH: usize = 40;

/// That of the terminal on `stream`, unless COLUMNS gives one. A file or a pipe has none.
pub(super) fn terminal_width(stream: impl AsFd) -> Option<usize> {
    let given = crate::text::variable("COLUMNS").and_then(|columns| columns.parse::<u16>().ok());
    let columns = given.or_else(|| Some(terminal_size::terminal_size_of(stream)?.0.0))?;
    Some(usize::from(columns).max(LEAST_WIDTH))
}

pub(super) fn width() -> usize {
    terminal_width(std::io::stdout()).unwrap_or(USUAL_WIDTH)
}

/// Printable, and with its lines broken between words for the terminal on `stream`. A command stays whole, to be copied.
pub(crate) fn wrapped(text: &str, stream: impl AsFd) -> String {
    let text = printable(text);
    let Some(width) = terminal_width(stream) else { return text };
    let wrap = |line: &str| {
        if line.chars().count() <= width || line.trim_start().starts_with("hiptime ") {
            return line.to_owned();
        }
        // After a label, such as `warning:` or a table's first cell, the rest stands clear of it.
        let indent = line.len() - line.trim_start().len();
        let after_label = line[indent..].find("  ").map(|gap| line.len() - line[indent + gap..].trim_start().len());
        let indent = " ".repeat(after_label.filter(|&start| start < width / 3).unwrap_or(indent + 2));
        let options = textwrap::Options::new(width).subsequent_indent(&indent).break_words(false);
        textwrap::fill(line, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
    };
    crate::text::join(text.lines().map(wrap), "\n")
}

/// Keeps users' text from steering a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(
        |c: char| (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{fffe}' | '\u{ffff}'),
        "\u{fffd}",
    )
}

#[derive(Clone)]
pub(super) struct Column {
    pub heading: String,
    pub cells: Vec<String>,
    is_optional: bool,
}

pub(super) fn column(heading: impl Into<String>, cells: impl IntoIterator<Item = String>) -> Column {
    Column { heading: heading.into(), cells: cells.into_iter().collect(), is_optional: false }
}

impl Column {
    /// Gives way when the table is too wide, the last such column first.
    pub fn optional(self) -> Self {
        Column { is_optional: true, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.cells.iter().all(String::is_empty)
    }

    pub fn has_figures(&self) -> bool {
        let is_figure = |cell: &&String| {
            cell.starts_with(|c: char| c.is_ascii_digit() || "±+-".contains(c)) && !cell.contains(['x', ','])
        };
        let filled = self.cells.iter().filter(|cell| !cell.is_empty());
        // A word such as `slower` may stand among figures.
        filled.clone().any(|cell| is_figure(&cell)) && filled.clone().all(|cell| is_figure(&cell) || cell.len() <= 8)
    }
}

fn draw(columns: &[Column], arrangement: ContentArrangement) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_content_arrangement(arrangement).set_width(width() as u16);
    table.set_header(columns.iter().map(|column| &column.heading));
    let rows = columns.first().map_or(0, |column| column.cells.len());
    table.add_rows((0..rows).map(|row| Vec::from_iter(columns.iter().map(|column| &column.cells[row]))));
    for (drawn, column) in table.column_iter_mut().zip(columns) {
        drawn.set_padding((0, 2));
        if column.has_figures() {
            drawn.set_constraint(ColumnConstraint::ContentWidth).set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// The table with every column that is not empty, if it fits.
pub(super) fn whole(columns: &[Column]) -> Option<String> {
    let used = Vec::from_iter(columns.iter().filter(|column| !column.is_empty()).cloned());
    let width = width();
    Some(draw(&used, ContentArrangement::Disabled))
        .filter(|text| text.lines().all(|line| line.chars().count() <= width))
}

/// Breaks headings at underscores, and then drops optional columns, until the table fits.
pub(super) fn narrowed(columns: &mut Vec<Column>) -> Option<String> {
    columns.retain(|column| !column.is_empty());
    if let Some(text) = whole(columns) {
        return Some(text);
    }
    for column in columns.iter_mut() {
        column.heading = column.heading.replace('_', "_\n");
    }
    loop {
        if let Some(text) = whole(columns) {
            return Some(text);
        }
        columns.remove(columns.iter().rposition(|column| column.is_optional)?);
    }
}

/// As a last resort, text wraps within its cells.
pub(super) fn table(mut columns: Vec<Column>) -> String {
    narrowed(&mut columns).unwrap_or_else(|| draw(&columns, ContentArrangement::Dynamic))
}

pub(super) fn table_of_rows(header: &[&str], rows: Vec<Vec<String>>) -> String {
    let of = |(place, heading): (usize, &&str)| column(*heading, rows.iter().map(|row| row[place].clone()));
    table(header.iter().enumerate().map(of).collect())
}

/// Turns columns into rows, and keeps as many of the first entries as fit. Gives their number too.
pub(super) fn transposed(columns: &[Column]) -> (String, usize) {
    let (first, rest) = columns.split_first().expect("a table has a column");
    let headings = column(&first.heading, rest.iter().map(|column| column.heading.replace('\n', "")));
    let entry = |place: usize| column(&first.cells[place], rest.iter().map(|column| column.cells[place].clone()));
    let entries = (0..first.cells.len()).map(|place| if place == 0 { entry(0) } else { entry(place).optional() });
    let mut turned = Vec::from_iter([headings].into_iter().chain(entries));
    let text = narrowed(&mut turned).unwrap_or_else(|| draw(&turned, ContentArrangement::Dynamic));
    (text, turned.len() - 1)
}
