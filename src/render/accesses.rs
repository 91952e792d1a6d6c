//! A result's accesses to memory, as text.

use super::table::{column, table};
use crate::text::distinct;
use crate::{Access, Measurement, Space};
use std::path::Path;

const MOST_SHOWN: usize = 12;

fn figure(access: &Access) -> String {
    match (access.efficiency, access.conflict_ways) {
        (Some(efficiency), _) => format!("{:.*}% used", usize::from(efficiency < 0.1), 100.0 * efficiency),
        (_, ways) => format!("{}-way", (10.0 * ways.unwrap_or(1.0)).round() / 10.0),
    }
}

/// With its column, if another row would read the same.
fn place(access: &Access, all: &[Access]) -> String {
    let is_alike =
        |other: &&Access| (&other.file, other.line, what(other)) == (&access.file, access.line, what(access));
    let needs_column = all.iter().filter(is_alike).any(|other| other.column != access.column);
    let column = if needs_column { format!(":{}", access.column) } else { String::new() };
    format!("{}:{}{column}", Path::new(&access.file).file_name().unwrap_or_default().display(), access.line)
}

fn what(Access { kind, buffer, space, .. }: &Access) -> String {
    format!("{kind} {buffer}{}", if *space == Space::Lds { " (LDS)" } else { "" })
}

pub(super) fn accesses(result: &Measurement, whose: &str) -> Option<String> {
    let all = &result.accesses;
    let arch = &all.first()?.arch;
    let shown = &all[..all.len().min(MOST_SHOWN)];
    let of = |heading, cell: fn(&Access) -> String| column(heading, shown.iter().map(cell));
    let has_several_kernels = distinct(all.iter().map(|access| &access.kernel)).len() > 1;
    let mut columns = Vec::from_iter(has_several_kernels.then(|| of("kernel", |access| access.kernel.clone())));
    columns.extend([
        column("place", shown.iter().map(|access| place(access, all))),
        of("access", what),
        of("requests", |access| access.requests.to_string()),
        of("served", figure),
    ]);
    // Each sentence goes under its row, where there is room for it.
    let rows = table(columns);
    let mut rows = rows.lines();
    let mut lines = vec![format!("accesses{whose}, as {arch} would serve them, the worst first:")];
    if rows.clone().count() == shown.len() + 1 {
        lines.extend(rows.next().map(String::from));
        lines.extend(rows.zip(shown).map(|(row, access)| format!("{row}\n    {}", access.pattern)));
    } else {
        lines.extend(rows.map(String::from));
        lines
            .extend(shown.iter().map(|access| format!("{}, {}: {}", place(access, all), what(access), access.pattern)));
    }
    lines.extend((all.len() > shown.len()).then(|| format!("and {} more; --json lists all", all.len() - shown.len())));
    let sample = if all.iter().all(|access| access.is_exact) { "" } else { ", scaled up from a sample" };
    lines
        .push(format!("This is a model of the source{sample}.\nThe GPU's compiler may merge or remove some accesses."));
    Some(lines.join("\n"))
}
