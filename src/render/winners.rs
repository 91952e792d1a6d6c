//! A store's entries as text and as CSV.

use super::columns::{time, times};
use super::exports::{inert, param_cell};
use super::table::{column, table};
use crate::results::settings_text;
use crate::text::{join, shell_word};
use crate::{DeviceInfo, Param, Winner};
use indexmap::{IndexMap, IndexSet};

/// As `hiptime run` takes them.
pub(super) fn flags<'a>(params: impl IntoIterator<Item = (&'a String, &'a Param)>) -> String {
    join(params.into_iter().map(|(name, value)| format!("-D {}", shell_word(&format!("{name}={value}")))), " ")
}

pub(crate) fn model(device: &DeviceInfo) -> String {
    match device.model() {
        (backend, arch, 0) => format!("{backend} {arch}"),
        (_, arch, compute_units) => format!("{arch} with {compute_units} CUs"),
    }
}

fn is_unchecked(winner: &Winner) -> bool {
    winner.checked_against == "nothing"
}

pub(crate) fn winner(winner: &Winner) -> String {
    let problem = if winner.exact {
        "this problem".into()
    } else {
        format!("the nearest problem, {}", settings_text(&winner.point))
    };
    let doubt = if is_unchecked(winner) { "; its outputs were not checked" } else { "" };
    format!(
        "{}\nwon in {} on {}, at {problem}{doubt}",
        flags(&winner.params),
        time(Some(winner.time_us)),
        model(&winner.device)
    )
}

pub(crate) fn winners(entries: &[Winner]) -> String {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for entry in entries {
        groups.entry((&entry.program, &entry.family, model(&entry.device))).or_default().push(entry);
    }
    let describe = |((program, family, model), entries): ((&String, &String, String), Vec<&Winner>)| {
        let names: IndexSet<_> =
            entries.iter().flat_map(|entry| entry.point.keys().chain(entry.params.keys())).collect();
        let value =
            |entry: &Winner, name: &String| entry.point.get(name).or(entry.params.get(name)).map(Param::to_string);
        let of = |name: &String| column(name, entries.iter().map(|entry| value(entry, name).unwrap_or_default()));
        let mut columns = Vec::from_iter(names.into_iter().map(of));
        columns.push(times("time", entries.iter().map(|entry| Some(entry.time_us))));
        let doubt = |entry: &&Winner| if is_unchecked(entry) { "unchecked".into() } else { String::new() };
        columns.push(column("outputs", entries.iter().map(doubt)));
        columns.push(column("date", entries.iter().map(|entry| entry.date.chars().take(10).collect())).optional());
        format!("{program}, family {family:.8}, on {model}\n{}", table(columns))
    };
    if entries.is_empty() { "no entries".into() } else { join(groups.into_iter().map(describe), "\n\n") }
}

pub(crate) fn winners_csv(entries: &[Winner]) -> anyhow::Result<String> {
    const COLUMNS: [&str; 10] = [
        "program",
        "family",
        "backend",
        "arch",
        "compute_units",
        "device",
        "date",
        "time_us",
        "exact",
        "checked_against",
    ];
    let names: IndexSet<_> = entries.iter().flat_map(|entry| entry.point.keys().chain(entry.params.keys())).collect();
    let heading = |name: &&String| if COLUMNS.contains(&name.as_str()) { format!("param_{name}") } else { inert(name) };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS.map(String::from).into_iter().chain(names.iter().map(heading)))?;
    for Winner { params, time_us, exact, point, program, family, device, date, checked_against, .. } in entries {
        let own =
            [program, family, &device.backend, &device.arch, &device.compute_units.to_string(), &device.name, date];
        let values = names.iter().map(|&name| param_cell(point.get(name).or(params.get(name))));
        writer.write_record(
            own.map(|text| inert(text))
                .into_iter()
                .chain([time_us.to_string(), exact.to_string(), inert(checked_against)])
                .chain(values),
        )?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
