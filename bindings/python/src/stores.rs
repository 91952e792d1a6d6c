//! Stores. A winner crosses as its JSON.

use crate::context::Context;
use crate::errors::OrRaise;
use crate::spaces::{Space, params_of};
use hiptime::{Report, Winner};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::path::PathBuf;

fn json(winner: &Winner) -> String {
    serde_json::to_string(winner).expect("a winner has only text for keys")
}

/// The file is open only within a call, so threads and forks may share this.
#[pyclass(frozen, module = "hiptime._native")]
pub struct Store(PathBuf);

#[pymethods]
impl Store {
    #[new]
    fn new(path: PathBuf) -> Self {
        Store(path)
    }

    fn entries(&self, py: Python, space: Option<&Space>) -> PyResult<Vec<String>> {
        let read = |store: hiptime::Store| space.map_or_else(|| store.entries(), |space| store.entries_of(&space.0));
        Ok(py.detach(|| hiptime::Store::open(&self.0).and_then(read)).or_raise()?.iter().map(json).collect())
    }

    fn winners(&self, py: Python, space: &Space, ctx: &Context) -> PyResult<Winners> {
        py.detach(|| hiptime::Store::open(&self.0)?.winners(&space.0, ctx.0.info())).map(Winners).or_raise()
    }

    fn winners_for_arch(&self, py: Python, space: &Space, arch: &str) -> PyResult<Winners> {
        py.detach(|| hiptime::Store::open(&self.0)?.winners_for_arch(&space.0, arch)).map(Winners).or_raise()
    }

    fn create(&self, py: Python) -> PyResult<()> {
        py.detach(|| hiptime::Store::create(&self.0).map(drop)).or_raise()
    }

    fn add(&self, py: Python, space: &Space, report: &str) -> PyResult<()> {
        py.detach(|| hiptime::Store::create(&self.0)?.add(&space.0, &Report::from_json(report)?)).or_raise()
    }

    fn merge(&self, py: Python, other: PathBuf) -> PyResult<usize> {
        py.detach(|| hiptime::Store::open(other).and_then(|other| hiptime::Store::create(&self.0)?.merge(&other)))
            .or_raise()
    }
}

#[pyclass(frozen, module = "hiptime._native")]
pub struct Winners(hiptime::Winners);

#[pymethods]
impl Winners {
    fn lookup(&self, problem: &Bound<PyDict>) -> PyResult<Option<String>> {
        Ok(self.0.lookup(&params_of(problem)?).or_raise()?.as_deref().map(json))
    }
}
