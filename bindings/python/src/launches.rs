//! Buffers, kernels and events in this process, for a tuner that drives the device itself.

use crate::context::{Context, without_gil};
use crate::errors::{OrRaise, bad_input};
use crate::workloads::{Argument, Code};
use hiptime::{Arg, DType, LaunchConfig, Shape};
use pyo3::prelude::*;

#[pyclass(frozen, module = "hiptime._native")]
pub struct Buffer(hiptime::Context, hiptime::Buffer);

#[pymethods]
impl Buffer {
    #[new]
    fn new(py: Python, ctx: &Context, bytes: &[u8]) -> PyResult<Self> {
        let upload = || hiptime::Buffer::from_bytes(&ctx.0, &Shape::new(DType::U8, &[bytes.len() as u64])?, bytes);
        Ok(Buffer(ctx.0.clone(), without_gil(py, upload)?))
    }

    #[getter]
    fn address(&self) -> u64 {
        self.1.address()
    }

    /// Replaces its first bytes.
    fn write(&self, py: Python, bytes: &[u8]) -> PyResult<()> {
        let Buffer(ctx, buffer) = self;
        let given = bytes.len() as u64;
        let room = buffer.shape().storage_bytes();
        if given > room {
            return Err(bad_input(format!("{given} bytes do not fit in a buffer of {room}")));
        }
        // SAFETY: the range is the start of a buffer that outlives this call.
        let start =
            unsafe { hiptime::Buffer::adopt(ctx, buffer.address(), &Shape::new(DType::U8, &[given]).or_raise()?) };
        without_gil(py, || start.write(ctx, bytes))
    }

    fn read(&self, py: Python) -> PyResult<Vec<u8>> {
        without_gil(py, || self.1.to_bytes(&self.0))
    }
}

#[pyclass(frozen, module = "hiptime._native")]
pub struct Kernel(hiptime::Context, hiptime::Kernel);

#[pymethods]
impl Kernel {
    #[new]
    fn load(py: Python, ctx: &Context, code: &Code, entry: &str) -> PyResult<Self> {
        // SAFETY: the caller asked for a tuner that runs its kernels in this process.
        let kernel = without_gil(py, || unsafe { hiptime::Kernel::load(&ctx.0, &code.0, Some(entry)) })?;
        Ok(Kernel(ctx.0.clone(), kernel))
    }

    fn variable(&self, name: &str) -> PyResult<Buffer> {
        Ok(Buffer(self.0.clone(), self.1.variable(&self.0, name).or_raise()?))
    }

    fn bind(&self, grid: [u32; 3], block: [u32; 3], shared: u32, arguments: Vec<Bound<PyAny>>) -> PyResult<Launch> {
        let value = |argument: &Bound<PyAny>| match argument.cast::<Buffer>() {
            Ok(buffer) => Ok(Value::Buffer(buffer.get().1.clone())),
            Err(_) => Ok(Value::Plain(match &argument.cast::<Argument>()?.get().0 {
                value @ (hiptime::Argument::Vector(_) | hiptime::Argument::Struct(_)) => {
                    value.to_bytes().map_or_else(|| value.clone(), hiptime::Argument::Bytes)
                }
                value => value.clone(),
            })),
        };
        let values = arguments.iter().map(value).collect::<PyResult<_>>()?;
        let config = LaunchConfig::blocks(grid, block).shared(shared);
        Ok(Launch { ctx: self.0.clone(), kernel: self.1.clone(), config, values })
    }
}

enum Value {
    Buffer(hiptime::Buffer),
    Plain(hiptime::Argument),
}

impl Value {
    fn as_arg(&self) -> PyResult<Arg<'_>> {
        match self {
            Value::Buffer(buffer) => Ok(Arg::Buffer(buffer)),
            Value::Plain(hiptime::Argument::Scalar(scalar)) => Ok(Arg::Scalar(*scalar)),
            Value::Plain(hiptime::Argument::Bytes(bytes)) => Ok(Arg::Bytes(bytes)),
            Value::Plain(hiptime::Argument::Null) => Ok(Arg::Null),
            Value::Plain(_) => Err(bad_input("a launch takes only buffers that are on the device")),
        }
    }
}

/// Calling it queues the kernel.
#[pyclass(frozen, module = "hiptime._native")]
pub struct Launch {
    ctx: hiptime::Context,
    kernel: hiptime::Kernel,
    config: LaunchConfig,
    values: Vec<Value>,
}

#[pymethods]
impl Launch {
    fn __call__(&self) -> PyResult<()> {
        let arguments = self.values.iter().map(Value::as_arg).collect::<PyResult<Vec<_>>>()?;
        self.kernel.launch(&self.ctx, &self.config, &arguments).or_raise()
    }
}

/// A mark in the stream, recorded when it is made.
#[pyclass(frozen, module = "hiptime._native")]
pub struct Event(hiptime::Event);

#[pymethods]
impl Event {
    #[new]
    fn record(ctx: &Context) -> PyResult<Self> {
        hiptime::Event::new(&ctx.0).and_then(|event| event.record(&ctx.0).map(|()| Event(event))).or_raise()
    }

    fn is_done(&self) -> PyResult<bool> {
        self.0.is_done().or_raise()
    }
}
