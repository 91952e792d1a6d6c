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
    Ok(format!("{measurement}\n  device: {device}"))
}

#[pyfunction]
pub fn comparison_text(comparison: &str) -> PyResult<String> {
    Ok(serde_json::from_str::<Comparison>(comparison).map_err(malformed)?.to_string())
}
