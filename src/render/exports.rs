//! Reports for other programs: CSV and T4.

use crate::text::join;
use crate::{KernelInfo, Measurement, Param, Report, Status};
use indexmap::IndexSet;
use serde_json::{Value, json};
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

/// A spreadsheet would run a cell that starts like a formula, even after spaces, and a terminal would obey an escape.
pub(super) fn inert(text: &str) -> String {
    let text = super::printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with('\t') {
        format!("'{text}")
    } else {
        text
    }
}

pub(super) fn param_cell(value: Option<&Param>) -> String {
    match value {
        Some(Param::Text(text)) => inert(text),
        other => other.map(Param::to_string).unwrap_or_default(),
    }
}

/// The names of the columns, and a row for each result.
pub(super) fn records(report: &Report) -> (Vec<String>, Vec<Vec<Value>>) {
    const COLUMNS: &str = "name,status,method,cache,time_us,ci95_low_us,ci95_high_us,launches,device_ms,gb_per_s,gflop_per_s,\
                           backend,device,warnings,error";
    let params: IndexSet<_> = report.results.iter().flat_map(|result| result.params.keys()).collect();
    let compared = !report.comparisons.is_empty();
    let explained = report.results.iter().any(|result| result.explanation.is_some());
    let is_clocked = report.results.iter().any(|result| result.unusual_conditions().next().is_some());
    let compile_only = report.tuning.as_ref().is_some_and(|tuning| tuning.compile_only);
    let mut own = Vec::from_iter(COLUMNS.split(','));
    if compared {
        own.extend(["ratio", "ratio_low", "ratio_high", "verdict"]);
    }
    if compile_only {
        own.extend(RESOURCES.iter().map(|(name, _)| *name));
    }
    if explained {
        own.extend(["bound", "bandwidth_share", "flops_share"]);
    }
    if is_clocked {
        own.extend(["clock", "span_us", "burst_us"]);
    }
    let own = Vec::from_iter(own.into_iter().map(String::from));
    let apart = |name: &&String| if own.contains(name) { format!("param_{name}") } else { (*name).clone() };
    let by_new: HashMap<_, _> = report.comparisons.iter().map(|comparison| (comparison.new, comparison)).collect();
    let ends = |interval: Option<[f64; 2]>| [0, 1].map(|end| json!(interval.map(|interval| interval[end])));
    let row = |(place, result): (usize, &Measurement)| {
        let mut row = vec![
            json!(result.name),
            json!(result.status),
            json!(result.method),
            json!(result.cache),
            json!(result.time_us),
        ];
        row.extend(ends(result.ci95_us));
        row.extend([
            json!(result.launches),
            json!(result.device_ms),
            json!(result.gb_per_s()),
            json!(result.gflop_per_s()),
        ]);
        let codes = join(result.warnings.iter().map(|warning| &warning.code), " ");
        row.extend([json!(report.device.backend), json!(report.device.name), json!(codes), json!(result.error)]);
        if compared {
            // A comparison stands on the row of its new side.
            let comparison = by_new.get(&place);
            row.push(json!(comparison.map(|comparison| comparison.ratio)));
            row.extend(ends(comparison.and_then(|comparison| comparison.ci95)));
            row.push(json!(comparison.map(|comparison| comparison.verdict)));
        }
        if compile_only {
            row.extend(RESOURCES.iter().map(|(_, figure)| json!(result.kernels.iter().map(figure).max())));
        }
        if explained {
            let found = result.explanation.as_deref();
            row.push(json!(found.map(|found| found.bound)));
            row.extend(
                [found.and_then(|found| found.bandwidth_share), found.and_then(|found| found.flops_share)]
                    .map(Value::from),
            );
        }
        if is_clocked {
            let span_us = result.dispatches.as_ref().map(|found| found.span_us);
            row.extend([json!(result.clock), json!(span_us), json!(result.burst_us)]);
        }
        row.extend(params.iter().map(|name| json!(result.params.get(*name))));
        row
    };
    (
        own.iter().cloned().chain(params.iter().map(apart)).collect(),
        report.results.iter().enumerate().map(row).collect(),
    )
}

pub(crate) fn csv(report: &Report) -> anyhow::Result<String> {
    let (header, rows) = records(report);
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header.iter().map(|name| inert(name)))?;
    let cell = |value: Value| match value {
        Value::Null => String::new(),
        Value::String(text) => inert(&text),
        Value::Bool(value) => u8::from(value).to_string(),
        number => number.to_string(),
    };
    rows.into_iter().try_for_each(|row| writer.write_record(row.into_iter().map(cell)))?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// The T4 results format, version 1.0.0, in milliseconds.
pub(crate) fn t4(report: &Report) -> String {
    let space = report.tuning.as_ref().map(|tuning| tuning.space.as_slice()).unwrap_or_default();
    let entry = |result: &Measurement| {
        let invalidity = match result.status {
            Status::Ok | Status::Slower => "correct",
            Status::Wrong | Status::Inconclusive => "correctness",
            Status::CompileError => "compile",
            Status::Timeout => "timeout",
            Status::LaunchError | Status::Fault | Status::OutOfMemory => "runtime",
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
