//! Spaces of params, and the search on its own.

use crate::errors::{OrRaise, bad_input, whole};
use hiptime::{Param, Params};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyString};

pub fn param_of(value: &Bound<PyAny>) -> PyResult<Param> {
    if let Ok(value) = value.cast::<PyBool>() {
        Ok(value.is_true().into())
    } else if let Ok(value) = value.cast::<PyFloat>() {
        Ok(value.value().into())
    } else if let Ok(text) = value.cast::<PyString>() {
        Ok(Param::Text(text.to_cow()?.into()))
    } else {
        value
            .extract()
            .map(Param::Whole)
            .map_err(|_| bad_input(format!("{value} is no int of 64 bits, float, bool or str")))
    }
}

pub fn params_of(values: &Bound<PyDict>) -> PyResult<Params> {
    values.iter().map(|(name, value)| Ok((name.extract()?, param_of(&value)?))).collect()
}

pub fn dict_of<'py>(py: Python<'py>, params: &Params) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    for (name, value) in params {
        let value = match value {
            Param::Whole(value) => value.into_bound_py_any(py),
            Param::Real(value) => value.into_bound_py_any(py),
            Param::Bool(value) => value.into_bound_py_any(py),
            other => other.to_string().into_bound_py_any(py),
        };
        dict.set_item(name, value?)?;
    }
    Ok(dict)
}

#[pyclass(frozen, module = "hiptime._native")]
pub struct Space(pub hiptime::SearchSpace);

#[pymethods]
impl Space {
    #[new]
    fn new(
        axes: Vec<(String, Vec<Bound<PyAny>>)>,
        problem: &Bound<PyDict>,
        rules: Vec<String>,
        sources: Vec<Vec<u8>>,
        details: Vec<Vec<u8>>,
        files: Vec<std::path::PathBuf>,
    ) -> PyResult<Self> {
        let mut space = hiptime::SearchSpace::default();
        for (name, value) in params_of(problem)? {
            space = space.param(name, value).or_raise()?;
        }
        for (name, values) in axes {
            space = space.axis(name, values.iter().map(param_of).collect::<PyResult<Vec<_>>>()?).or_raise()?;
        }
        space = rules.iter().try_fold(space, |space, rule| space.restrict(rule)).or_raise()?;
        space = details.iter().fold(space, |space, detail| space.detail(detail));
        for path in files {
            space = hiptime::Code::file(path).and_then(|code| space.headers_of(&code)).or_raise()?;
        }
        Ok(Space(sources.iter().fold(space, hiptime::SearchSpace::source)))
    }

    fn family(&self) -> PyResult<String> {
        self.0.family_text().or_raise()
    }
}

#[pyclass(module = "hiptime._native")]
pub struct Search(std::sync::Mutex<hiptime::Search>);

impl Search {
    fn inner(&mut self) -> &mut hiptime::Search {
        self.0.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

#[pymethods]
impl Search {
    #[new]
    fn new(space: &Space, seed: i128) -> PyResult<Self> {
        Ok(Search(hiptime::Search::new(&space.0, whole("seed", seed)?).or_raise()?.into()))
    }

    fn ask<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        self.inner().ask().or_raise()?.map(|params| dict_of(py, &params)).transpose()
    }

    fn tell(&mut self, params: &Bound<PyDict>, time: Option<f64>) -> PyResult<()> {
        self.inner().tell(&params_of(params)?, time).or_raise()
    }

    fn best<'py>(&mut self, py: Python<'py>) -> PyResult<Option<(Bound<'py, PyDict>, f64)>> {
        self.inner().best().map(|(params, time)| Ok((dict_of(py, &params)?, time))).transpose()
    }
}
