//! Python's functions and tensors, as the library compares and sweeps them.

use crate::calls::{Caller, block_quietly};
use crate::context::Context;
use crate::options::{Axes, CompareOptions, Options, sweep_of};
use crate::workloads::{Layout, shape};
use hiptime::binding::{self, Functions, Mapping, Value, Values};
use hiptime::{Buffer, DType, Device, Error, Result};
use pyo3::exceptions::{PyException, PyKeyboardInterrupt, PyMemoryError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// An array's or a tensor's own memory.
#[pyclass(frozen, module = "hiptime._native")]
pub struct Tensor {
    ctx: hiptime::Context,
    layout: Layout,
    address: u64,
    _owner: Py<PyAny>,
}

#[pymethods]
impl Tensor {
    #[new]
    fn new(ctx: &Context, layout: Layout, address: u64, owner: Py<PyAny>) -> Self {
        Tensor { ctx: ctx.0.clone(), layout, address, _owner: owner }
    }
}

/// `item` is a [`Tensor`], or says what else it is.
fn value_of(item: &Bound<PyAny>) -> Value {
    let Ok(tensor) = item.cast::<Tensor>() else { return Value::Other(item.to_string()) };
    let Tensor { ctx, layout: layout @ (dtype, dims, _), address, .. } = tensor.get();
    let buffer = match shape(layout.clone()) {
        // SAFETY: the package takes the address from the tensor's owner, which is on that device.
        Ok(shape) => Some(unsafe { Buffer::adopt(ctx, *address, &shape) }),
        Err(_) if dims.contains(&0) => None,
        Err(_) => return Value::Other(format!("an array of {dtype}")),
    };
    let dtype = dtype.parse::<DType>().map_or_else(|_| dtype.clone(), |dtype| dtype.to_string());
    let owner = Rc::new(tensor.clone().unbind());
    Value::Tensor(binding::Tensor { form: format!("{dtype}{dims:?}"), ctx: ctx.clone(), buffer, owner })
}

pub fn values_of(by_name: &Bound<PyDict>) -> Values {
    by_name.iter().map(|(name, item)| (name.to_string(), value_of(&item))).collect()
}

fn describe(py: Python, raised: &PyErr) -> String {
    let value = raised.value(py);
    format!("{}: {value}", value.get_type().name().map_or("an exception".into(), |name| name.to_string()))
}

/// What a process that watches this one can see of it.
#[repr(C)]
pub struct Heartbeat {
    /// Of the old function, and of the new one.
    calls: [AtomicU64; 2],
    /// 1 while the old function runs, 2 while the new one does, and else 0.
    running: AtomicU64,
}

/// The functions at one point. `task` is the package's `Task`.
pub struct PythonFunctions<'c, 'py> {
    /// It may load a function only when that is asked for.
    functions: &'c Bound<'py, PyAny>,
    /// The old one, and the latest new one.
    loaded: RefCell<[Option<Numbered<'py>>; 2]>,
    task: Bound<'py, PyAny>,
    caller: &'c Caller,
    has_inputs: bool,
    /// Whether a new function's exception is its result, as it is among many or on given inputs.
    is_graded: bool,
    heartbeat: Option<&'c Heartbeat>,
}

type Numbered<'py> = (usize, Bound<'py, PyAny>);
type Arguments<'py> = (Bound<'py, PyTuple>, Option<Bound<'py, PyDict>>);

impl<'c, 'py> PythonFunctions<'c, 'py> {
    /// `task_at` gives the task at the index of a point of the sweep.
    pub fn at(
        point: usize,
        functions: &'c Bound<'py, PyAny>,
        task_at: &Bound<'py, PyAny>,
        caller: &'c Caller,
        is_graded: bool,
        heartbeat: Option<&'c Heartbeat>,
    ) -> Result<Self> {
        let task = task_at.call1((point,)).map_err(Error::call)?;
        let has_inputs = task.getattr("inputs").is_ok_and(|inputs| !inputs.is_none());
        let is_graded = is_graded || has_inputs;
        Ok(PythonFunctions { functions, loaded: RefCell::default(), task, caller, has_inputs, is_graded, heartbeat })
    }

    fn function(&self, candidate: usize) -> PyResult<Bound<'py, PyAny>> {
        let mut loaded = self.loaded.borrow_mut();
        match &mut loaded[usize::from(candidate > 0)] {
            Some((own, function)) if *own == candidate => Ok(function.clone()),
            other => Ok(other.insert((candidate, self.functions.get_item(candidate)?)).1.clone()),
        }
    }

    fn watched<T>(&self, candidate: usize, call: impl FnOnce() -> T) -> T {
        let Some(Heartbeat { calls, running }) = self.heartbeat else { return call() };
        let side = usize::from(candidate > 0);
        calls[side].fetch_add(1, Relaxed);
        running.store(side as u64 + 1, Relaxed);
        let returned = call();
        running.store(0, Relaxed);
        returned
    }

    fn arguments_in(&self, drawn: PyResult<Bound<'py, PyAny>>) -> Result<(Arguments<'py>, Values)> {
        let drawn = drawn.and_then(|drawn| drawn.extract());
        let (positional, by_name, tensors): (_, _, Bound<PyDict>) = drawn.map_err(|raised| self.failure(0, raised))?;
        Ok(((positional, by_name), values_of(&tensors)))
    }

    /// Only an exception that a graded new function raises is a result. Any other comes out as itself.
    fn failure(&self, candidate: usize, raised: PyErr) -> Error {
        let py = self.task.py();
        if raised.is_instance_of::<PyKeyboardInterrupt>(py) {
            self.caller.stop_with(raised)
        } else if candidate > 0 && self.is_graded {
            Error::Device(format!("it raised {}", describe(py, &raised)))
        } else {
            Error::call(raised)
        }
    }
}

impl<'py> Functions for PythonFunctions<'_, 'py> {
    type Arguments = Arguments<'py>;
    type Returned = Bound<'py, PyAny>;

    fn has_inputs(&self) -> bool {
        self.has_inputs
    }

    fn draw(&self, seed: u64) -> Result<(Self::Arguments, Values)> {
        self.arguments_in(self.task.call_method1("draw", (seed,)))
    }

    fn draw_mixed(&self, seed: u64, name: &str, other_seed: u64) -> Result<(Self::Arguments, Values)> {
        self.arguments_in(self.task.call_method1("draw_mixed", (seed, name, other_seed)))
    }

    fn draw_mapped(&self, seed: u64, Mapping { low, high, names }: &Mapping) -> Result<(Self::Arguments, Values)> {
        self.arguments_in(self.task.call_method1("draw_mapped", (seed, names, low, high)))
    }

    fn open_inputs(&self, seed: u64) -> Result<Vec<String>> {
        let names = self.task.call_method1("open_inputs", (seed,)).and_then(|names| names.extract());
        names.map_err(|raised| self.failure(0, raised))
    }

    fn call(&self, candidate: usize, (positional, by_name): &Self::Arguments) -> Result<Self::Returned> {
        let returned = self
            .caller
            .look_for_signals(self.task.py())
            .and_then(|()| self.watched(candidate, || self.function(candidate)?.call(positional, by_name.as_ref())));
        returned.map_err(|raised| self.failure(candidate, raised))
    }

    fn values_in(&self, candidate: usize, returned: &Self::Returned, arguments: &Values) -> Result<Values> {
        // A Python float does not say how precise it is, so it is taken for an f32 if there are tensors and none is f64.
        let is_double = |value: &Value| matches!(value, Value::Tensor(tensor) if tensor.form.starts_with("f64"));
        let floats_are_double = arguments.is_empty() || arguments.values().any(is_double);
        let values = self.task.call_method1("values_in", (returned, floats_are_double));
        values.and_then(|values| Ok(values_of(values.cast()?))).map_err(|raised| self.failure(candidate, raised))
    }

    fn context(&self, device: Option<Device>) -> Result<hiptime::Context> {
        let ctx = self.task.call_method1("context", (device.map(|device| device.to_string()),));
        ctx.and_then(|ctx| Ok(ctx.cast::<Context>()?.get().0.clone())).map_err(|raised| self.failure(0, raised))
    }
}

/// The first of `functions` is the old one. `task_at` gives the task at the index of a point of the sweep.
#[pyfunction]
pub fn compare_functions<'py>(
    names: Vec<String>,
    functions: &Bound<'py, PyAny>,
    task_at: &Bound<'py, PyAny>,
    compare: &CompareOptions,
    options: &Options,
) -> PyResult<String> {
    let settings = compare.with(options);
    let caller = Caller::stopping(&settings.options.control);
    let is_graded = names.len() > 2 || settings.check;
    let functions_at = |point| PythonFunctions::at(point, functions, task_at, &caller, is_graded, None);
    caller.run(block_quietly, || binding::compare_functions(&names, &compare.sweep, functions_at, &settings))
}

/// `result_at` gives the JSON of a measurement, at the index of a point. If it raises at every point, the first
/// exception comes out as itself.
#[pyfunction]
pub fn sweep_functions(
    ctx: &Context,
    name: &str,
    axes: Axes,
    result_at: &Bound<PyAny>,
    options: &Options,
) -> PyResult<String> {
    let py = result_at.py();
    let sweep = sweep_of(&axes)?;
    let options = options.fresh();
    let caller = Caller::stopping(&options.control);
    let mut first_raised = None;
    let measure = |index| match result_at.call1((index,)).and_then(|result| result.extract::<String>()) {
        Ok(result) => serde_json::from_str(&result).map_err(Error::call),
        Err(raised) if !raised.is_instance_of::<PyException>(py) => Err(caller.stop_with(raised)),
        Err(raised) => {
            let message = describe(py, &raised);
            let is_full = raised.is_instance_of::<PyMemoryError>(py)
                || message.split(':').next().is_some_and(|name| name.contains("OutOfMemory"));
            // Its frames may hold the very tensors that filled the device.
            raised.set_traceback(py, None);
            first_raised.get_or_insert(raised);
            Err(if is_full { Error::OutOfMemory(message) } else { Error::Device(message) })
        }
    };
    let swept = binding::sweep_with(name, &sweep, ctx.0.info(), &options, measure);
    caller.run(block_quietly, || swept.map_err(|error| first_raised.map_or(error, Error::call)))
}
