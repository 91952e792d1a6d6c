use crate::errors::bad_input;
use pyo3::prelude::*;

#[pyclass(frozen, module = "hiptime._native")]
pub struct Tolerances(pub hiptime::Tolerances);

#[pymethods]
impl Tolerances {
    /// Each value is for the buffer of that name, or for all.
    #[new]
    fn new(rtol: Vec<(Option<String>, f64)>, atol: Vec<(Option<String>, f64)>) -> PyResult<Self> {
        if let Some((_, value)) = rtol.iter().chain(&atol).find(|(_, value)| value.is_nan() || *value < 0.0) {
            return Err(bad_input(format!("rtol and atol cannot be negative, and one is {value}")));
        }
        let mut all = hiptime::Tolerances::default();
        for (name, value) in rtol {
            all = if let Some(name) = name { all.rtol_of(name, value) } else { all.rtol(value) };
        }
        for (name, value) in atol {
            all = if let Some(name) = name { all.atol_of(name, value) } else { all.atol(value) };
        }
        Ok(Tolerances(all))
    }
}
