//! The launches of Triton and Inductor, as the library checks and races them.

use crate::calls::{Caller, block_quietly};
use crate::context::Context;
use crate::functions::values_of;
use crate::options::{Options, TuneOptions};
use crate::spaces::params_of;
use hiptime::binding::{self, Calls, Choice};
use hiptime::{Error, Result, Time};
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// `launches` is the package's `Launches`.
struct PythonCalls<'c, 'py> {
    launches: &'c Bound<'py, PyAny>,
    calls: Vec<Bound<'py, PyAny>>,
    caller: &'c Caller,
}

impl PythonCalls<'_, '_> {
    fn or_stop<T>(&self, outcome: PyResult<T>) -> Result<T> {
        outcome.map_err(|raised| self.caller.stop_with(raised))
    }
}

impl Calls for PythonCalls<'_, '_> {
    fn compile(&self, candidates: &[usize]) -> Result<()> {
        self.or_stop(self.launches.call_method1("compile", (candidates,))).map(drop)
    }

    fn launch(&self, candidate: usize) -> Result<()> {
        let failure = self.launches.call_method1("launch", (candidate,)).and_then(|failure| failure.extract());
        self.or_stop::<Option<String>>(failure)?.map_or(Ok(()), |message| Err(Error::Compile(message)))
    }

    fn clean_up(&self) -> Result<()> {
        self.or_stop(self.launches.call_method0("clean_up")).map(drop)
    }

    fn call(&self, candidate: usize) -> Result<()> {
        let call = &self.calls[candidate];
        self.or_stop(self.caller.look_for_signals(call.py()).and_then(|()| call.call0())).map(drop)
    }
}

/// `allowance` is the time for each candidate in seconds, and the most calls.
#[pyfunction]
pub fn choose(
    ctx: &Context,
    launches: &Bound<PyAny>,
    labels: Vec<(String, Bound<PyDict>)>,
    tensors: Option<&Bound<PyDict>>,
    allowance: (f64, f64),
    tune: &TuneOptions,
    options: &Options,
) -> PyResult<String> {
    let tune = tune.with(options);
    let caller = Caller::stopping(&tune.options.control);
    let calls = PythonCalls { launches, calls: launches.getattr("calls")?.extract()?, caller: &caller };
    let choice = Choice {
        calls: &calls,
        labels: labels.into_iter().map(|(name, params)| Ok((name, params_of(&params)?))).collect::<PyResult<_>>()?,
        tensors: tensors.map(values_of),
        time_for_each: Time::from_micros(allowance.0 * 1e6),
        most_calls: allowance.1,
    };
    caller.run(block_quietly, || binding::choose(&ctx.0, choice, &tune))
}
