//! Devices and streams.

use crate::errors::OrRaise;
use hiptime::binding::waiting::with_waiter;
use hiptime::{Device, Time};
use pyo3::prelude::*;
use std::sync::{Mutex, PoisonError};

/// Runs library code with the GIL released, also from inside a timed function, whose waiter expects to hold it.
pub fn without_gil<T: Send>(py: Python, work: impl FnOnce() -> hiptime::Result<T> + Send) -> PyResult<T> {
    py.detach(|| with_waiter(None, work)).or_raise()
}

#[pyclass(frozen, module = "hiptime._native")]
pub struct Context(pub hiptime::Context);

#[pymethods]
impl Context {
    /// Each device is opened once and never closed, so that leaving the interpreter waits for no stream.
    #[new]
    fn open(py: Python, device: &str) -> PyResult<Self> {
        static OPENED: Mutex<Vec<hiptime::Context>> = Mutex::new(Vec::new());
        without_gil(py, || {
            let fresh = hiptime::Context::open(device.parse::<Device>()?)?;
            let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
            let known = opened.iter().find(|known| known.info().device() == fresh.info().device()).cloned();
            Ok(Context(known.unwrap_or_else(|| {
                opened.push(fresh.clone());
                fresh
            })))
        })
    }

    #[getter]
    fn device(&self) -> String {
        self.0.info().device().to_string()
    }

    #[getter]
    fn info(&self) -> String {
        serde_json::json!(self.0.info()).to_string()
    }

    fn on_stream(&self, stream: usize) -> PyResult<Self> {
        // SAFETY: the Python caller vouches for the stream, as it would to any runtime call.
        unsafe { self.0.adopt_stream(stream as *mut _) }.map(Context).or_raise()
    }

    fn spin(&self, seconds: f64) -> PyResult<()> {
        hiptime::spin(&self.0, Time::from_micros(seconds * 1e6)).or_raise()
    }

    fn synchronize(&self, py: Python) -> PyResult<()> {
        without_gil(py, || self.0.synchronize_device())
    }
}

#[pyfunction]
pub fn devices(py: Python) -> PyResult<String> {
    let found = without_gil(py, || hiptime::devices().into_iter().collect::<hiptime::Result<Vec<_>>>())?;
    Ok(serde_json::json!(found).to_string())
}
