//! Keyword arguments as the library's options.

use crate::errors::{OrRaise, bad_input, whole};
use crate::spaces::params_of;
use crate::tolerances::Tolerances;
use crate::workloads::{Argument, Program};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::path::PathBuf;
use std::time::Duration;

pub fn duration(name: &str, seconds: f64) -> PyResult<Duration> {
    Duration::try_from_secs_f64(seconds)
        .map_err(|_| bad_input(format!("{name} is {seconds}; give a finite number of seconds above 0")))
}

pub type Axes = Vec<(String, Vec<String>)>;

pub fn sweep_of(axes: &Axes) -> PyResult<hiptime::Sweep> {
    let add = |sweep: hiptime::Sweep, (name, values): &(String, Vec<String>)| {
        sweep.axis(name, values.iter().map(String::as_str))
    };
    axes.iter().try_fold(Default::default(), add).or_raise()
}

#[pyclass(frozen, module = "hiptime._native")]
pub struct Options {
    options: hiptime::Options,
    has_max_time: bool,
}

impl Options {
    /// With a control of its own: stopping one run must not stop the next.
    pub fn fresh(&self) -> hiptime::Options {
        let mut options = self.options.clone();
        options.control = Default::default();
        options
    }

    /// For a study whose own default time differs from the usual one.
    pub fn fresh_or(&self, max_time: Duration) -> hiptime::Options {
        let mut options = self.fresh();
        if !self.has_max_time {
            options.max_time = max_time;
        }
        options
    }
}

#[pymethods]
impl Options {
    #[new]
    #[pyo3(signature = (worker, *, method=None, n=None, precision=None, max_time=None, cold=false, seed=0,
        timeout=None, compile_timeout=None, dump=None, explain=false, clock=None, sustain=None))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        worker: Vec<PathBuf>,
        method: Option<&str>,
        n: Option<i128>,
        precision: Option<f64>,
        max_time: Option<f64>,
        cold: bool,
        seed: i128,
        timeout: Option<f64>,
        compile_timeout: Option<f64>,
        dump: Option<PathBuf>,
        explain: bool,
        clock: Option<&str>,
        sustain: Option<f64>,
    ) -> PyResult<Self> {
        let mut options = hiptime::Options::default();
        let seconds = |name, given: Option<f64>, usual| given.map_or(Ok(usual), |given| duration(name, given));
        options.method = method.map_or(Ok(options.method), str::parse).or_raise()?;
        options.runs = n.map(|n| whole("n", n)).transpose()?;
        options.precision = precision.unwrap_or(options.precision);
        options.max_time = seconds("max_time", max_time, options.max_time)?;
        options.timeout = seconds("timeout", timeout, options.timeout)?;
        options.compile_timeout = seconds("compile_timeout", compile_timeout, options.compile_timeout)?;
        (options.cold, options.seed, options.dump, options.worker) = (cold, whole("seed", seed)?, dump, worker);
        options.explain = explain;
        options.clock = clock.map_or(Ok(options.clock), str::parse).or_raise()?;
        options.sustain = sustain.map(|seconds| duration("sustain", seconds)).transpose()?;
        Ok(Options { options, has_max_time: max_time.is_some() })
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
    #[pyo3(signature = (expect, reference, only, tolerances, *, jobs=None, devices=None, journal=None, budget=None,
        sample=None, strict=false, trials=None, strategy=None, store=None, sweep=None, first=None,
        objective=None, check=true, arch=None))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        expect: Vec<(String, PyRef<Argument>)>,
        reference: Option<&Program>,
        only: Option<Vec<usize>>,
        tolerances: &Tolerances,
        jobs: Option<i128>,
        devices: Option<Vec<String>>,
        journal: Option<PathBuf>,
        budget: Option<f64>,
        sample: Option<i128>,
        strict: bool,
        trials: Option<i128>,
        strategy: Option<&str>,
        store: Option<PathBuf>,
        sweep: Option<Axes>,
        first: Option<Vec<Bound<PyDict>>>,
        objective: Option<&str>,
        check: bool,
        arch: Option<String>,
    ) -> PyResult<Self> {
        let mut tune = hiptime::TuneOptions::default();
        tune.compile_only = arch;
        tune.trials = trials.map(|trials| whole("trials", trials)).transpose()?;
        tune.strategy = strategy.map(str::parse).transpose().or_raise()?;
        (tune.objective, tune.no_check) = (objective.map(str::parse).transpose().or_raise()?, !check);
        tune.first = first.iter().flatten().map(params_of).collect::<PyResult<_>>()?;
        (tune.store, tune.sweep) = (store, sweep_of(&sweep.unwrap_or_default())?);
        for (name, argument) in expect {
            tune.expect.push((name, argument.buffer()?));
        }
        tune.reference = reference.map(|reference| reference.0.clone());
        tune.devices = devices.iter().flatten().map(|name| name.parse().or_raise()).collect::<PyResult<_>>()?;
        tune.jobs = jobs.map(|jobs| whole("jobs", jobs)).transpose()?;
        tune.sample = sample.map(|sample| whole("sample", sample)).transpose()?;
        tune.budget = budget.map(|budget| duration("budget", budget)).transpose()?;
        (tune.only, tune.tolerances, tune.journal, tune.strict) = (only, tolerances.0.clone(), journal, strict);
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
    fn new(check: bool, strict: bool, tolerances: &Tolerances, jobs: Option<i128>, sweep: Axes) -> PyResult<Self> {
        let mut settings = hiptime::CompareOptions::default();
        (settings.check, settings.strict, settings.tolerances) = (check, strict, tolerances.0.clone());
        settings.jobs = jobs.map(|jobs| whole("jobs", jobs)).transpose()?;
        Ok(CompareOptions { settings, sweep: sweep_of(&sweep)? })
    }
}
