//! Tables of text.

use crate::text::significant;
use crate::{Measurement, Method, Status, Time};
use comfy_table::{CellAlignment, Table, presets};

/// Keeps users' text from steering a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(
        |c: char| (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{fffe}' | '\u{ffff}'),
        "\u{fffd}",
    )
}

/// Columns that are empty in every row are left out, and those that hold figures are aligned right.
pub(super) fn table(header: &[&str], rows: Vec<Vec<String>>) -> String {
    let used: Vec<_> = (0..header.len()).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
    let is_figure = |cell: &str| {
        cell.is_empty()
            || (cell.starts_with(|c: char| c.is_ascii_digit() || "±+-".contains(c)) && !cell.contains(['x', ',']))
    };
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(used.iter().map(|&column| header[column]));
    table.add_rows(rows.iter().map(|row| used.iter().map(|&column| &row[column]).collect::<Vec<_>>()));
    for (column, &place) in table.column_iter_mut().zip(&used) {
        column.set_padding((0, 2));
        if rows.iter().all(|row| is_figure(&row[place])) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

pub(super) fn time(micros: Option<f64>) -> String {
    micros.map(|micros| Time::from_micros(micros).to_string()).unwrap_or_default()
}

pub(super) fn uncertainty(result: &Measurement) -> String {
    result
        .uncertainty()
        .map(|fraction| format!("±{:.*}%", if fraction < 0.1 { 2 } else { 0 }, 100.0 * fraction))
        .unwrap_or_default()
}

fn flop_rate(giga: f64) -> String {
    let (unit, value) = if giga >= 1e3 {
        ("T", giga / 1e3)
    } else if giga >= 1.0 {
        ("G", giga)
    } else {
        ("M", giga * 1e3)
    };
    format!("{} {unit}", significant(value))
}

pub(super) fn measurements<'a>(results: impl IntoIterator<Item = &'a Measurement>) -> String {
    let row = |result: &Measurement| {
        let label = if result.method == Method::HostNosync { " (launch only)" } else { "" };
        let timed = |text: String| if result.time_us.is_some() { text } else { String::new() };
        vec![
            result.name.clone(),
            if result.status == Status::Ok { String::new() } else { result.status.to_string() },
            time(result.time_us),
            uncertainty(result),
            result.gb_per_s().map(significant).unwrap_or_default(),
            result.gflop_per_s().map(flop_rate).unwrap_or_default(),
            time(result.host_us),
            timed(result.launches.to_string()),
            timed(format!("{}{label}", result.method)),
            timed(result.cache.to_string()),
        ]
    };
    table(
        &["name", "status", "time", "95%", "GB/s", "FLOP/s", "host", "runs", "method", "cache"],
        results.into_iter().map(row).collect(),
    )
}
