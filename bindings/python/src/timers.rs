//! Timers and counters. Times are in seconds.

use crate::context::{Context, without_gil};
use crate::errors::{OrRaise, whole};
use hiptime::Time;
use hiptime::timers::{self, Clock, CounterOptions};
use pyo3::prelude::*;
use std::cell::RefCell;

thread_local! {
    static LOGGED: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

/// Collects lines for the package to print. Calling Python from inside the library could deadlock on the GIL.
struct Collector;

impl log::Log for Collector {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        LOGGED.with_borrow_mut(|logged| logged.iter_mut().for_each(|lines| lines.push(record.args().to_string())));
    }

    fn flush(&self) {}
}

fn logged_by(work: impl FnOnce()) -> Vec<String> {
    if log::set_logger(&Collector).is_ok() {
        log::set_max_level(log::LevelFilter::Info);
    }
    LOGGED.set(Some(Vec::new()));
    work();
    LOGGED.take().unwrap_or_default()
}

#[pyclass(frozen, module = "hiptime._native")]
pub struct Timers(timers::Timers);

#[pymethods]
impl Timers {
    #[new]
    fn new(py: Python, ctx: Option<&Context>) -> PyResult<Self> {
        let open = || ctx.map_or_else(|| Ok(timers::Timers::without_device()), |ctx| timers::Timers::new(&ctx.0));
        without_gil(py, open).map(Timers)
    }

    fn timer(&self, name: &str, use_event: bool) -> PyResult<Timer> {
        self.0.timer(name, if use_event { Clock::Device } else { Clock::Host }).map(Timer).or_raise()
    }

    fn counter(&self, name: &str, is_function: bool, log_interval: i128, warmup_interval: i128) -> PyResult<Counter> {
        let mut options = CounterOptions::default();
        options.log_interval = whole("log_interval", log_interval)?;
        options.warmup_interval = whole("warmup_interval", warmup_interval)?;
        let counter = if is_function { self.0.function_counter(name, options) } else { self.0.counter(name, options) };
        Ok(Counter { counter: counter.or_raise()?, is_function })
    }

    fn log(&self, py: Python, names: Vec<String>, normalizer: f64, reset: bool) -> PyResult<String> {
        without_gil(py, || self.0.log(&Vec::from_iter(names.iter().map(String::as_str)), normalizer, reset))
    }

    /// As JSON, and as a table.
    fn report(&self, py: Python) -> PyResult<(String, String)> {
        without_gil(py, || self.0.report()).map(|report| (report.to_json(), report.to_string()))
    }

    fn chrome_trace(&self, py: Python) -> PyResult<String> {
        without_gil(py, || self.0.chrome_trace())
    }
}

#[pyclass(frozen, module = "hiptime._native")]
pub struct Timer(timers::Timer);

#[pymethods]
impl Timer {
    fn start(&self, ctx: &Context) -> PyResult<()> {
        self.0.start_on(&ctx.0).or_raise()
    }

    fn stop(&self, ctx: &Context) -> PyResult<()> {
        self.0.stop_on(&ctx.0).or_raise()
    }

    fn elapsed(&self, py: Python, reset: bool) -> PyResult<f64> {
        without_gil(py, || self.0.elapsed(reset).map(Time::as_secs))
    }

    fn elapsed_list(&self, py: Python, reset: bool) -> PyResult<Vec<f64>> {
        without_gil(py, || Ok(self.0.elapsed_list(reset)?.into_iter().map(Time::as_secs).collect()))
    }

    fn reset(&self) {
        self.0.reset();
    }

    fn pre_alloc(&self, n: i128) -> PyResult<()> {
        self.0.pre_alloc(whole("n", n)?).or_raise()
    }

    fn shrink_to_fit(&self) {
        self.0.shrink_to_fit();
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn capacity(&self) -> usize {
        self.0.capacity()
    }
}

#[pyclass(frozen, module = "hiptime._native")]
pub struct Counter {
    counter: timers::TimeCounter,
    is_function: bool,
}

#[pymethods]
impl Counter {
    fn begin(&self) -> PyResult<Scope> {
        let scope = if self.is_function { self.counter.quiet_scope() } else { self.counter.scope() };
        Ok(Scope(Some(scope.or_raise()?)))
    }
}

#[pyclass(module = "hiptime._native")]
pub struct Scope(Option<timers::Scope>);

#[pymethods]
impl Scope {
    /// Gives the lines to log.
    fn end(&mut self) -> Vec<String> {
        logged_by(|| drop(self.0.take()))
    }
}
