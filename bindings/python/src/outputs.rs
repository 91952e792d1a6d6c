//! Compares what functions return, where it is and by the rules that hold for programs.

use crate::context::{Context, without_gil};
use crate::errors::OrRaise;
use crate::tolerances::Tolerances;
use crate::workloads::{Layout, shape};
use hiptime::grading::{Pair, TypicalSizes, Verification, compare, sample_checksum};
use hiptime::{Buffer, Device};
use pyo3::prelude::*;
use std::hash::{DefaultHasher, Hasher};

const SAMPLED: u64 = 64;

/// A type's name as hiptime spells it.
#[pyfunction]
pub fn type_name(name: &str) -> String {
    name.parse::<hiptime::DType>().map_or_else(|_| name.into(), |dtype| dtype.to_string())
}

/// An array's or a tensor's own memory.
#[pyclass(frozen, module = "hiptime._native")]
pub struct Tensor {
    ctx: hiptime::Context,
    buffer: Buffer,
    _owner: Py<PyAny>,
}

impl Tensor {
    fn is_on_host(&self) -> bool {
        self.ctx.info().device() == Device::Cpu
    }

    fn on(&self, ctx: &hiptime::Context) -> hiptime::Result<Buffer> {
        if self.ctx.info().device() == ctx.info().device() {
            return Ok(self.buffer.clone());
        }
        let shape = hiptime::Shape::new(self.buffer.shape().dtype(), self.buffer.shape().dims())?;
        Buffer::from_bytes(ctx, &shape, &self.buffer.to_bytes(&self.ctx)?)
    }
}

#[pymethods]
impl Tensor {
    #[new]
    fn new(ctx: &Context, layout: Layout, address: u64, owner: Py<PyAny>) -> PyResult<Self> {
        // SAFETY: the package takes the address from `owner`, which is on that device.
        let buffer = unsafe { Buffer::adopt(&ctx.0, address, &shape(layout).or_raise()?) };
        Ok(Tensor { ctx: ctx.0.clone(), buffer, _owner: owner })
    }

    /// A checksum of some elements, from the last to the first. It keeps the GIL, so no other thread can begin work.
    fn sample(&self) -> PyResult<u64> {
        if !self.is_on_host() {
            return hiptime::waiting::with_waiter(None, || sample_checksum(&self.ctx, &self.buffer, SAMPLED))
                .or_raise();
        }
        let (shape, mut hasher) = (self.buffer.shape(), DefaultHasher::new());
        let (last, size) = (u128::from(shape.elements() - 1), shape.dtype().size() as u64);
        for step in (0..SAMPLED).rev() {
            let (mut index, mut offset) = ((last * u128::from(step) / u128::from(SAMPLED - 1)) as u64, 0);
            for (dim, stride) in shape.dims().iter().zip(shape.strides()).rev() {
                (offset, index) = (offset + index % dim * stride, index / dim);
            }
            let first = (self.buffer.address() + offset * size) as *const u8;
            // SAFETY: every coordinate is inside its dimension. Another thread may be writing there.
            (0..size as usize).for_each(|byte| hasher.write_u8(unsafe { first.add(byte).read_volatile() }));
        }
        Ok(hasher.finish())
    }
}

/// Sums up the runs that it has compared.
#[pyclass(module = "hiptime._native")]
pub struct Comparer {
    tolerances: hiptime::Tolerances,
    typical: TypicalSizes,
    summary: Option<Verification>,
}

#[pymethods]
impl Comparer {
    #[new]
    fn new(tolerances: &Tolerances) -> Self {
        Comparer { tolerances: tolerances.0.clone(), typical: TypicalSizes::default(), summary: None }
    }

    /// How many draws of the inputs `learn` needs for this output.
    #[staticmethod]
    fn draws_for(output: &Tensor) -> u64 {
        if TypicalSizes::is_needed_for(output.buffer.shape()) { TypicalSizes::DRAWS } else { 0 }
    }

    fn learn(&mut self, name: &str, output: &Tensor) -> PyResult<()> {
        self.typical.add(&output.ctx, name, &output.buffer).or_raise()
    }

    /// Gives what is wrong, if anything, and whether zeros would have been. Each pair is a name, an output and the right one.
    fn compare(
        &mut self,
        py: Python,
        pairs: Vec<(String, Py<Tensor>, Py<Tensor>)>,
    ) -> PyResult<(Option<String>, bool)> {
        let Some(widest) = pairs.iter().map(|(_, _, expected)| expected.get()).min_by_key(|tensor| tensor.is_on_host())
        else {
            return Ok((None, false));
        };
        let found = without_gil(py, || {
            let ctx = &widest.ctx;
            let buffers =
                pairs.iter().map(|(_, actual, expected)| Ok([actual.get().on(ctx)?, expected.get().on(ctx)?]));
            let buffers = buffers.collect::<hiptime::Result<Vec<_>>>()?;
            let named =
                pairs.iter().zip(&buffers).map(|((name, ..), [actual, expected])| Pair { name, actual, expected });
            compare(ctx, &Vec::from_iter(named), &self.tolerances, &self.typical)
        })?;
        let answer = (found.flaw.clone(), found.is_significant);
        found.add_to(&mut self.summary);
        Ok(answer)
    }

    /// The JSON of a result's `check`, for the runs since this was last asked.
    fn take_check(&mut self) -> Option<String> {
        self.summary.take().map(|found| serde_json::json!(found.check).to_string())
    }
}
