//! Tracing and capturing another program.

use crate::errors::{bad_input, whole};
use crate::interrupting::{interruptibly, wait_for};
use hiptime::{CaptureOptions, TraceOptions};
use pyo3::prelude::*;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

/// Its words, its working folder, and all of its environment.
type Application = (Vec<OsString>, Option<PathBuf>, Option<Vec<(OsString, OsString)>>);

fn command_of((words, folder, environment): Application) -> PyResult<Command> {
    let (program, arguments) = words.split_first().ok_or_else(|| bad_input("the command is empty"))?;
    let mut command = Command::new(program);
    command.args(arguments);
    if let Some(folder) = folder {
        command.current_dir(folder);
    }
    if let Some(environment) = environment {
        // It is named so that the library does not put this process's own in its place.
        command.env_clear().env("LD_PRELOAD", "").envs(environment);
    }
    Ok(command)
}

#[pyfunction]
pub fn trace(py: Python, application: Application, chrome: Option<PathBuf>) -> PyResult<String> {
    let command = command_of(application)?;
    let mut options = TraceOptions::default();
    options.chrome = chrome;
    interruptibly(py.None().into_bound(py), options.control.clone(), move || hiptime::trace(command, &options))
}

#[pyfunction]
pub fn capture(
    py: Python,
    application: Application,
    folder: PathBuf,
    launches: (String, i128, i128),
    limits: (Option<i128>, bool, Option<f64>),
    worker: Vec<PathBuf>,
) -> PyResult<String> {
    let command = command_of(application)?;
    let mut options = CaptureOptions::default();
    options.kernel = launches.0;
    options.launch = whole("launch", launches.1)?;
    options.count = whole("count", launches.2)?;
    options.max_bytes = limits.0.map_or(Ok(options.max_bytes), |bytes| whole("max_bytes", bytes))?;
    options.whole = limits.1;
    options.worker = worker;
    options.timeout = limits.2.map_or(Ok(options.timeout), |seconds| duration("timeout", seconds))?;
    let control = options.control.clone();
    let made =
        wait_for(py.None().into_bound(py), control, move || hiptime::capture(command, folder, &options), || Ok(()))?;
    serde_json::to_string(&made).map_err(|error| bad_input(error.to_string()))
}

fn duration(name: &str, seconds: f64) -> PyResult<std::time::Duration> {
    let refusal = |_| crate::errors::bad_input(format!("{name} is {seconds}; give a finite number of seconds above 0"));
    std::time::Duration::try_from_secs_f64(seconds).map_err(refusal)
}
