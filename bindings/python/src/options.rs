//! Keyword arguments as the library's options.

use crate::errors::{OrRaise, bad_input, whole};
use crate::spaces::params_of;
use crate::tolerances::Tolerances;
use crate::workloads::{Argument, Program, reference_maker};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::path::PathBuf;

/// The library's own type says which options there are, and what each takes.
fn from_json<T: serde::de::DeserializeOwned>(keywords: &str) -> PyResult<T> {
    let value: serde_json::Value = serde_json::from_str(keywords).map_err(|error| bad_input(error.to_string()))?;
    serde_path_to_error::deserialize(value).map_err(|error| bad_input(error.to_string()))
}

pub type Axes = Vec<(String, Vec<String>)>;

pub fn sweep_of(axes: &Axes) -> PyResult<hiptime::Sweep> {
    let add = |sweep: hiptime::Sweep, (name, values): &(String, Vec<String>)| {
        sweep.axis(name, values.iter().map(String::as_str))
    };
    axes.iter().try_fold(Default::default(), add).or_raise()
}

#[pyclass(frozen, module = "hiptime._native")]
pub struct Options(hiptime::Options);

impl Options {
    /// With a control of its own: stopping one run must not stop the next.
    pub fn fresh(&self) -> hiptime::Options {
        let mut options = self.0.clone();
        options.control = Default::default();
        options
    }
}

#[pymethods]
impl Options {
    #[new]
    fn new(worker: Vec<PathBuf>, keywords: &str) -> PyResult<Self> {
        let mut options: hiptime::Options = from_json(keywords)?;
        options.worker = worker;
        Ok(Options(options))
    }
}

#[pyclass(frozen, module = "hiptime._native")]
pub struct TuneOptions(hiptime::TuneOptions);

impl TuneOptions {
    pub fn with(&self, options: &Options) -> hiptime::TuneOptions {
        let mut tune = self.0.clone();
        tune.options = options.fresh();
        tune
    }
}

#[pymethods]
impl TuneOptions {
    #[new]
    fn new(
        expect: Vec<(String, PyRef<Argument>)>,
        reference: Option<Bound<PyAny>>,
        only: Option<Vec<usize>>,
        tolerances: &Tolerances,
        sweep: Axes,
        first: Vec<Bound<PyDict>>,
        keywords: &str,
    ) -> PyResult<Self> {
        let mut tune: hiptime::TuneOptions = from_json(keywords)?;
        for (name, argument) in expect {
            tune.expect.push((name, argument.buffer()?));
        }
        if let Some(reference) = reference {
            match reference.cast::<Program>() {
                Ok(program) => tune.reference = Some(program.get().0.clone()),
                Err(_) => tune.reference_maker = Some(reference_maker(reference.unbind())),
            }
        }
        tune.only = only;
        tune.tolerances = tolerances.0.clone();
        tune.sweep = sweep_of(&sweep)?;
        tune.first = first.iter().map(params_of).collect::<PyResult<_>>()?;
        Ok(TuneOptions(tune))
    }
}

#[pyclass(frozen, module = "hiptime._native")]
pub struct CompareOptions {
    settings: hiptime::CompareOptions,
    pub sweep: hiptime::Sweep,
}

impl CompareOptions {
    pub fn with(&self, options: &Options) -> hiptime::CompareOptions {
        let mut settings = self.settings.clone();
        settings.options = options.fresh();
        settings
    }
}

#[pymethods]
impl CompareOptions {
    #[new]
    fn new(
        check: Option<bool>,
        strict: bool,
        tolerances: &Tolerances,
        jobs: Option<i128>,
        sweep: Axes,
    ) -> PyResult<Self> {
        let mut settings = hiptime::CompareOptions::default();
        settings.check = check == Some(true);
        settings.no_check = check == Some(false) && !strict;
        settings.strict = strict;
        settings.tolerances = tolerances.0.clone();
        settings.jobs = jobs.map(|jobs| whole("jobs", jobs)).transpose()?;
        Ok(CompareOptions { settings, sweep: sweep_of(&sweep)? })
    }
}
