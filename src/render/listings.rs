//! The text of `devices` and `doctor`.

use super::columns::time;
use super::table::table_of_rows;
use crate::study::doctor::{Finding, error_of};
use crate::text::{join, size};
use crate::{DeviceInfo, Measurement, Method, Report};

pub(crate) fn devices(devices: &[&DeviceInfo]) -> String {
    let row = |info: &&DeviceInfo| {
        let figures = [
            info.compute_units.to_string(),
            info.wave_size.to_string(),
            size(info.memory_bytes),
            size(info.last_cache_bytes),
        ];
        [
            &[info.device().to_string(), info.name.clone(), info.target.clone()][..],
            &figures,
            std::slice::from_ref(&info.runtime),
        ]
        .concat()
    };
    table_of_rows(
        &["device", "name", "target", "units", "wave", "memory", "last cache", "runtime"],
        devices.iter().map(row).collect(),
    )
}

pub(crate) fn findings(findings: &[Finding]) -> String {
    let line = |finding: &Finding| {
        format!("{:12}{}{}", finding.topic, if finding.found { "" } else { "missing: " }, finding.detail)
    };
    join(findings.iter().map(line), "\n")
}

pub(crate) fn timer_errors(report: &Report) -> String {
    let of = |method: Method| report.results.iter().filter(move |result| result.method == method);
    let cells = |result: &Measurement| {
        [
            time(result.time_us),
            error_of(result).map_or(result.status.to_string(), |error| format!("{:+.2}%", 100.0 * error)),
        ]
    };
    let label = |method: Method| {
        if method == Method::HostNosync { format!("{method}\n(launch only)") } else { method.to_string() }
    };
    let rows =
        Method::ALL.iter().map(|&method| [label(method)].into_iter().chain(of(method).flat_map(cells)).collect());
    let header: Vec<_> = ["method"]
        .into_iter()
        .chain(of(Method::Auto).flat_map(|result| [result.name.trim_start_matches("spin "), "error"]))
        .collect();
    let verdict = match report.warnings.as_slice() {
        [] => "auto agrees with the known durations, so its figures can be trusted here".into(),
        warnings => format!("warning: {}", join(warnings, "\n")),
    };
    format!("\nkernels of known duration on {}\n{}\n\n{verdict}", report.device, table_of_rows(&header, rows.collect()))
}
