//! Times Python functions. The GIL is kept from call to call, and released whenever the library waits.

use crate::context::Context;
use crate::errors::{OrRaise, whole};
use crate::options::{CompareOptions, Options, TuneOptions};
use crate::reports::report_of;
use crate::workloads::Program;
use hiptime::binding::keywords::json_in_keywords;
use hiptime::binding::waiting::{IsDone, Wait, Waiter, with_waiter};
use hiptime::{Candidate, Control, Error, Measurement, Method, Report};
use pyo3::prelude::*;
use std::cell::Cell;
use std::time::{Duration, Instant};

/// A function written in C never looks for Ctrl-C itself.
const CALLS_PER_SIGNAL_CHECK: u32 = 64;
const LONGEST_NAP: Duration = Duration::from_millis(20);

fn block(wait: Wait, _: Option<IsDone>) -> hiptime::Result<()> {
    Python::attach(|py| py.detach(wait).and_then(|()| py.check_signals().map_err(Error::call)))
}

/// For a plain loop, whose one wait is for all of its calls and so may be long.
fn poll(wait: Wait, is_done: Option<IsDone>) -> hiptime::Result<()> {
    let (Some(is_done), began) = (is_done, Instant::now()) else { return block(wait, None) };
    while !is_done()? {
        let nap = (began.elapsed() / 8).min(LONGEST_NAP);
        block(
            &|| {
                std::thread::sleep(nap);
                Ok(())
            },
            None,
        )?;
    }
    block(wait, None)
}

/// Leaves signals to the functions: one that was raised in a wait would count against a candidate.
pub fn block_quietly(wait: Wait, _: Option<IsDone>) -> hiptime::Result<()> {
    Python::attach(|py| py.detach(wait))
}

/// Keeps an exception that ends a run, which the library would otherwise take for one candidate's failure.
#[derive(Default)]
pub struct Caller {
    raised: Cell<Option<PyErr>>,
    control: Control,
    calls: Cell<u32>,
}

impl Caller {
    pub fn stopping(control: &Control) -> Self {
        Caller { control: control.clone(), ..Default::default() }
    }

    pub fn stop_with(&self, raised: PyErr) -> Error {
        self.raised.set(self.raised.take().or(Some(raised)));
        self.control.stop();
        Error::Interrupted
    }

    /// Ask before each call.
    #[inline]
    pub fn look_for_signals(&self, py: Python) -> PyResult<()> {
        self.calls.set(self.calls.get().wrapping_add(1));
        if self.calls.get().is_multiple_of(CALLS_PER_SIGNAL_CHECK) { py.check_signals() } else { Ok(()) }
    }

    fn closure<'a>(&'a self, function: &'a Bound<PyAny>) -> impl FnMut() -> hiptime::Result<()> + 'a {
        move || {
            let called = self.look_for_signals(function.py()).and_then(|()| function.call0());
            called.map(drop).map_err(|raised| self.stop_with(raised))
        }
    }

    pub fn run(&self, waiter: Waiter, work: impl FnOnce() -> hiptime::Result<Report>) -> PyResult<String> {
        self.finish(waiter, work).map(json_in_keywords)
    }

    pub fn finish<T>(&self, waiter: Waiter, work: impl FnOnce() -> hiptime::Result<T>) -> PyResult<T> {
        let outcome = with_waiter(Some(waiter), work);
        self.raised.take().map_or_else(|| outcome.or_raise(), Err)
    }
}

#[pyfunction]
pub fn time_loop(ctx: &Context, name: String, function: &Bound<PyAny>, n: i128) -> PyResult<String> {
    let caller = Caller::default();
    let n = whole("n", n)?;
    let began = Instant::now();
    caller.run(poll, || {
        let time = hiptime::time_loop(&ctx.0, n, caller.closure(function))?;
        let mut measured = Measurement::default();
        measured.name = name;
        measured.method = Method::Loop;
        measured.warnings = time.warnings().into();
        measured.clock = time.clock();
        measured.time_us = Some(time.as_micros());
        measured.samples_us = vec![time.as_micros()];
        measured.batch = n;
        measured.launches = n + 1;
        measured.device_ms = time.as_millis() * (n + 1) as f64;
        Ok(report_of(ctx.0.info(), vec![measured], began))
    })
}

#[pyfunction]
#[pyo3(signature = (ctx, name, function, options, work=(None, None, None)))]
pub fn measure_call(
    ctx: &Context,
    name: String,
    function: &Bound<PyAny>,
    options: &Options,
    work: (Option<f64>, Option<f64>, Option<String>),
) -> PyResult<String> {
    let caller = Caller::default();
    let options = options.fresh();
    let began = Instant::now();
    let flops = work.0;
    let bytes = work.1;
    let dtype = work.2.map(|name| name.parse()).transpose().or_raise()?;
    caller.run(if options.runs.is_some() && options.method == Method::Auto { poll } else { block }, || {
        let mut measured = hiptime::measure_fn(&ctx.0, caller.closure(function), &options)?;
        measured.name = name;
        measured.flops = flops;
        measured.bytes = bytes;
        if measured.explanation.is_some()
            && let Ok(peaks) = hiptime::peaks(&ctx.0, &options)
        {
            measured.explanation = Some(peaks.explain(&measured, dtype).into());
        }
        Ok(report_of(ctx.0.info(), vec![measured], began))
    })
}

type Named<'py> = (String, Bound<'py, PyAny>);

#[pyfunction]
pub fn tune_calls(ctx: &Context, functions: Vec<Named>, tune: &TuneOptions, options: &Options) -> PyResult<String> {
    let tune = tune.with(options);
    let caller = Caller::stopping(&tune.options.control);
    let candidates = functions.iter().map(|(name, function)| Candidate::closure(name, caller.closure(function)));
    caller.run(block_quietly, || hiptime::tune(&ctx.0, candidates, &tune))
}

#[pyfunction]
pub fn compare_with_function(
    ctx: &Context,
    function: Named,
    program: &Program,
    function_is_old: bool,
    compare: &CompareOptions,
    options: &Options,
) -> PyResult<String> {
    let settings = compare.with(options);
    let caller = Caller::stopping(&settings.options.control);
    let named = (function.0, caller.closure(&function.1));
    // SAFETY: a caller who compares a program with a function asks for it to run where that does.
    caller.run(block_quietly, || unsafe {
        hiptime::binding::compare_with_function(&ctx.0, named, &program.0, function_is_old, &settings)
    })
}
