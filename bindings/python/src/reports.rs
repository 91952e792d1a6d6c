//! Reports as JSON and as text.

use crate::errors::{OrRaise, bad_input};
use hiptime::{Comparison, DeviceInfo, Measurement, Report, Time};
use pyo3::prelude::*;
use std::path::PathBuf;
use std::time::Instant;

pub fn report_of(device: &DeviceInfo, results: Vec<Measurement>, began: Instant) -> Report {
    let mut report = Report::new(device.clone(), results);
    report.wall_ms = Time::from(began.elapsed()).as_millis();
    report
}

fn malformed(error: serde_json::Error) -> PyErr {
    bad_input(format!("this is not a hiptime result: {error}"))
}

#[pyfunction]
pub fn load_report(path: PathBuf) -> PyResult<String> {
    Ok(Report::load(path).or_raise()?.to_json())
}

#[pyfunction]
pub fn save_report(report: &str, path: PathBuf) -> PyResult<()> {
    Report::from_json(report).and_then(|report| report.save(path)).or_raise()
}

#[pyfunction]
pub fn compare_reports(old: &str, new: &str, precision: Option<f64>) -> PyResult<String> {
    let precision = precision.unwrap_or(hiptime::Options::default().precision);
    let compared = || hiptime::compare_reports(&Report::from_json(old)?, &Report::from_json(new)?, precision);
    Ok(compared().or_raise()?.to_json())
}

#[pyfunction]
pub fn report_text(report: &str) -> PyResult<String> {
    Ok(hiptime::cli::report_text(&Report::from_json(report).or_raise()?))
}

#[pyfunction]
pub fn measurement_text(measurement: &str, device: &str) -> PyResult<String> {
    let measurement: Measurement = serde_json::from_str(measurement).map_err(malformed)?;
    let device: DeviceInfo = serde_json::from_str(device).map_err(malformed)?;
    let explained = hiptime::cli::details_text(&measurement).map(|text| format!("\n{text}")).unwrap_or_default();
    Ok(format!("{measurement}\n  device: {device}{explained}"))
}

#[pyfunction]
pub fn comparison_text(comparison: &str) -> PyResult<String> {
    Ok(serde_json::from_str::<Comparison>(comparison).map_err(malformed)?.to_string())
}

#[pyfunction]
pub fn report_as(report: &str, form: &str) -> PyResult<String> {
    let report = Report::from_json(report).or_raise()?;
    match form {
        "gbench" => Ok(report.to_gbench()),
        "bencher" => Ok(report.to_bencher()),
        "markdown" => Ok(report.to_markdown()),
        "html" => Ok(report.to_html()),
        "svg" => report.to_svg().or_raise(),
        "records" => Ok(serde_json::json!(report.to_records()).to_string()),
        _ => Err(bad_input(format!("a report has no form `{form}`"))),
    }
}

#[pyfunction]
pub fn gate(report: &str, limit: Option<f64>) -> PyResult<(String, Vec<String>)> {
    if let Some(limit) = limit.filter(|limit| !(0.0..f64::INFINITY).contains(limit)) {
        return Err(bad_input(format!("the limit is {limit}; give a percentage, like 2.5")));
    }
    let gate = Report::from_json(report).or_raise()?.gate(limit);
    Ok((gate.outcome.to_string(), gate.reasons))
}
