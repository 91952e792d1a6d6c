//! A store's entries as text and as CSV.

use super::exports::{inert, param_cell};
use super::table::{table, time};
use crate::results::settings_text;
use crate::text::{join, shell_word};
use crate::{DeviceInfo, Param, Winner};
use indexmap::IndexSet;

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

pub(crate) fn winner(winner: &Winner) -> String {
    let problem = if winner.exact {
        "this problem".into()
    } else {
        format!("the nearest problem, {}", settings_text(&winner.point))
    };
    format!(
        "{}\nwon in {} on {}, at {problem}",
        flags(&winner.params),
        time(Some(winner.time_us)),
        model(&winner.device)
    )
}

pub(crate) fn winners(entries: &[Winner]) -> String {
    let row = |entry: &Winner| {
        let [problem, params] = [&entry.point, &entry.params].map(settings_text);
        let family = entry.family.chars().take(8).collect();
        vec![
            entry.program.clone(),
            family,
            model(&entry.device),
            problem,
            params,
            time(Some(entry.time_us)),
            entry.date.clone(),
        ]
    };
    match entries {
        [] => "no entries".into(),
        _ => table(
            &["program", "family", "device", "problem", "winner", "time", "date"],
            entries.iter().map(row).collect(),
        ),
    }
}

pub(crate) fn winners_csv(entries: &[Winner]) -> anyhow::Result<String> {
    const COLUMNS: [&str; 9] =
        ["program", "family", "backend", "arch", "compute_units", "device", "date", "time_us", "exact"];
    let names: IndexSet<_> = entries.iter().flat_map(|entry| entry.point.keys().chain(entry.params.keys())).collect();
    let heading = |name: &&String| if COLUMNS.contains(&name.as_str()) { format!("param_{name}") } else { inert(name) };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS.map(String::from).into_iter().chain(names.iter().map(heading)))?;
    for Winner { params, time_us, exact, point, program, family, device, date, .. } in entries {
        let own =
            [program, family, &device.backend, &device.arch, &device.compute_units.to_string(), &device.name, date];
        let values = names.iter().map(|&name| param_cell(point.get(name).or(params.get(name))));
        writer.write_record(
            own.map(|text| inert(text)).into_iter().chain([time_us.to_string(), exact.to_string()]).chain(values),
        )?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
