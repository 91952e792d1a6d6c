//! Functions that are each graded in a process of their own.

use crate::calls::{Caller, block_quietly};
use crate::errors::{OrRaise, bad_input};
use crate::functions::{Heartbeat, PythonFunctions};
use crate::options::{CompareOptions, Options};
use hiptime::Error;
use hiptime::binding::keywords::json_in_keywords;
use hiptime::binding::{self, Graded};
use pyo3::prelude::*;
use std::time::Instant;

#[pyclass(frozen, module = "hiptime._native")]
pub struct Grading {
    names: Vec<String>,
    sweep: hiptime::Sweep,
    settings: hiptime::CompareOptions,
    #[pyo3(get)]
    seed: u64,
    began: Instant,
}

/// What a process found, or the status and the message of its end.
#[derive(FromPyObject)]
enum Outcome {
    Ended(String, String),
    Found(Vec<u8>),
}

fn decode(bytes: &[u8]) -> hiptime::Result<Graded> {
    rmp_serde::from_slice(bytes).map_err(|error| Error::Fault(format!("its process gave no valid result: {error}")))
}

impl Outcome {
    fn graded(self) -> hiptime::Result<Graded> {
        match self {
            Outcome::Found(bytes) => decode(&bytes),
            Outcome::Ended(status, message) if status == "timeout" => Err(Error::Timeout(message)),
            Outcome::Ended(status, message) if status == "fault" => Err(Error::Fault(message)),
            Outcome::Ended(_, message) => Err(Error::Device(message)),
        }
    }
}

impl Grading {
    fn shared(&self) -> binding::Grading<'_> {
        binding::Grading { names: &self.names, sweep: &self.sweep, seed: self.seed, settings: &self.settings }
    }
}

#[pymethods]
impl Grading {
    #[new]
    fn new(names: Vec<String>, compare: &CompareOptions, options: &Options, seed: Option<u64>) -> Self {
        let settings = compare.with(options);
        let seed = seed.unwrap_or_else(|| binding::seed_for_functions(&settings));
        Grading { names, sweep: compare.sweep.clone(), settings, seed, began: Instant::now() }
    }

    /// The limits on a call and on a compile, in seconds.
    #[getter]
    fn timeouts(&self) -> (f64, f64) {
        (self.settings.options.timeout.as_secs_f64(), self.settings.options.compile_timeout.as_secs_f64())
    }

    /// `functions` has the old one, and the new one of this index once it has been called. `heartbeat` is an address.
    fn grade<'py>(
        &self,
        index: usize,
        functions: &Bound<'py, PyAny>,
        task_at: &Bound<'py, PyAny>,
        heartbeat: usize,
    ) -> PyResult<Vec<u8>> {
        let caller = Caller::stopping(&self.settings.options.control);
        // SAFETY: the package gives the address of a shared page that it keeps.
        let heartbeat = Some(unsafe { &*(heartbeat as *const Heartbeat) });
        let functions_at = |point| PythonFunctions::at(point, functions, task_at, &caller, true, heartbeat);
        let graded = caller.finish(block_quietly, || self.shared().grade(index, functions_at))?;
        rmp_serde::to_vec_named(&graded).map_err(|error| bad_input(error.to_string()))
    }

    fn report(&self, outcomes: Vec<Outcome>, old_alone: Option<Vec<u8>>) -> PyResult<String> {
        let old_alone = old_alone.as_deref().map(decode).transpose().or_raise()?;
        let outcomes = outcomes.into_iter().map(Outcome::graded).collect();
        self.shared().report(outcomes, old_alone, self.began).map(json_in_keywords).or_raise()
    }
}
