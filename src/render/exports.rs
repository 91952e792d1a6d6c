//! Reports for other programs: CSV and T4.

use crate::text::join;
use crate::{KernelInfo, Measurement, Param, Report, Status};
use indexmap::IndexSet;
use serde_json::json;
use std::collections::HashMap;

type Resource = (&'static str, fn(&KernelInfo) -> u32);

const RESOURCES: [Resource; 7] = [
    ("vgprs", |kernel| kernel.vgprs),
    ("agprs", |kernel| kernel.agprs),
    ("sgprs", |kernel| kernel.sgprs),
    ("vgpr_spills", |kernel| kernel.vgpr_spills),
    ("sgpr_spills", |kernel| kernel.sgpr_spills),
    ("lds_bytes", |kernel| kernel.lds_bytes),
    ("scratch_bytes", |kernel| kernel.scratch_bytes),
];

/// A spreadsheet would run a cell that starts like a formula.
pub(super) fn inert(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.into() }
}

pub(super) fn param_cell(value: Option<&Param>) -> String {
    match value {
        Some(Param::Text(text)) => inert(text),
        other => other.map(Param::to_string).unwrap_or_default(),
    }
}

pub(crate) fn csv(report: &Report) -> anyhow::Result<String> {
    const COLUMNS: &str = "name,status,method,cache,time_us,ci95_low_us,ci95_high_us,launches,device_ms,gb_per_s,gflop_per_s,\
                           backend,device,warnings,error";
    let params: IndexSet<_> = report.results.iter().flat_map(|result| result.params.keys()).collect();
    let compared = !report.comparisons.is_empty();
    let mut header: Vec<_> = COLUMNS
        .split(',')
        .chain(["ratio", "ratio_low", "ratio_high", "verdict"].into_iter().filter(|_| compared))
        .map(String::from)
        .collect();
    let compile_only = report.tuning.as_ref().is_some_and(|tuning| tuning.compile_only);
    header.extend(RESOURCES.iter().filter(|_| compile_only).map(|(name, _)| name.to_string()));
    let own_columns = header.clone();
    header.extend(
        params.iter().map(|name| if own_columns.contains(name) { format!("param_{name}") } else { inert(name) }),
    );
    let by_new: HashMap<_, _> = report.comparisons.iter().map(|comparison| (comparison.new, comparison)).collect();
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header)?;

    let number = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
    let ends = |interval: Option<[f64; 2]>| [0, 1].map(|end| number(interval.map(|interval| interval[end])));
    for (place, result) in report.results.iter().enumerate() {
        let mut row = vec![
            inert(&result.name),
            result.status.to_string(),
            result.method.to_string(),
            result.cache.to_string(),
            number(result.time_us),
        ];
        row.extend(ends(result.ci95_us));
        row.extend([
            result.launches.to_string(),
            result.device_ms.to_string(),
            number(result.gb_per_s()),
            number(result.gflop_per_s()),
        ]);
        let codes = join(result.warnings.iter().map(|warning| &warning.code), " ");
        row.extend(
            [&report.device.backend, &report.device.name, &codes, result.error.as_deref().unwrap_or_default()]
                .map(inert),
        );
        if compared {
            // A comparison stands on the row of its new side.
            let comparison = by_new.get(&place);
            row.push(number(comparison.map(|comparison| comparison.ratio)));
            row.extend(ends(comparison.and_then(|comparison| comparison.ci95)));
            row.push(comparison.map(|comparison| comparison.verdict.to_string()).unwrap_or_default());
        }
        let most = |(_, figure): &Resource| result.kernels.iter().map(figure).max().map(f64::from);
        row.extend(RESOURCES.iter().filter(|_| compile_only).map(most).map(number));
        row.extend(params.iter().map(|name| param_cell(result.params.get(*name))));
        writer.write_record(row)?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// The T4 results format, version 1.0.0, in milliseconds.
pub(crate) fn t4(report: &Report) -> String {
    let space = report.tuning.as_ref().map(|tuning| tuning.space.as_slice()).unwrap_or_default();
    let entry = |result: &Measurement| {
        let invalidity = match result.status {
            Status::Ok | Status::Slower => "correct",
            Status::Wrong => "correctness",
            Status::CompileError => "compile",
            Status::Timeout => "timeout",
            Status::LaunchError | Status::Fault => "runtime",
        };
        json!({
            "configuration": result.params.iter().filter(|(name, _)| space.contains(name)).collect::<indexmap::IndexMap<_, _>>(),
            "times": {"runtimes": result.samples_us.iter().map(|micros| micros / 1e3).collect::<Vec<_>>()},
            "invalidity": invalidity,
            "correctness": u8::from(result.error.is_none()),
            "objectives": ["time"],
            "measurements": Vec::from_iter(result.time_us.map(|micros| json!({"name": "time", "value": micros / 1e3, "unit": "ms"}))),
        })
    };
    format!(
        "{:#}\n",
        json!({"schema_version": "1.0.0", "results": report.results.iter().map(entry).collect::<Vec<_>>()})
    )
}
