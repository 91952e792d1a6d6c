//! Descriptions of what to time.

use crate::context::{Context, without_gil};
use crate::errors::{OrRaise, bad_input, whole};
use crate::spaces::Space;
use crate::tolerances::Tolerances;
use hiptime::binding::{InputValues, ReferenceMaker};
use hiptime::{BufferSpec, KernelCall, Op, Param, Shape};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

/// A type's name, the dimensions, and the strides in elements.
pub type Layout = (String, Vec<u64>, Vec<u64>);

pub fn shape((dtype, dims, strides): Layout) -> hiptime::Result<Shape> {
    let element: Shape = format!("{dtype}:1").parse()?;
    match element.dims() {
        // A complex number is two parts.
        [_, 2] => {
            let strides: Vec<_> = strides.iter().map(|stride| stride.saturating_mul(2)).chain([1]).collect();
            Shape::new(element.dtype(), &[dims, vec![2]].concat())?.with_strides(&strides)
        }
        _ => Shape::new(element.dtype(), &dims)?.with_strides(&strides),
    }
}

pub fn op_named(name: &str, axis: Option<i64>) -> PyResult<Op> {
    let op: Op = name.parse().or_raise()?;
    Ok(if let Some(axis) = axis { op.axis(axis) } else { op })
}

#[pyclass(frozen, module = "hiptime._native")]
pub struct Argument(pub hiptime::Argument);

impl Argument {
    pub fn buffer(&self) -> PyResult<BufferSpec> {
        match &self.0 {
            hiptime::Argument::Buffer(spec) => Ok(spec.clone()),
            _ => Err(bad_input("a buffer is needed here, and not a scalar; give an array, or text like f32:1024")),
        }
    }
}

#[pymethods]
impl Argument {
    #[new]
    fn parse(text: &str) -> PyResult<Self> {
        text.parse().map(Argument).or_raise()
    }

    #[staticmethod]
    fn copy_of(layout: Layout, storage: &[u8]) -> PyResult<Self> {
        let spec = shape(layout).and_then(|shape| BufferSpec::from_bytes(shape, storage.into()));
        Ok(Argument(spec.or_raise()?.into()))
    }

    #[staticmethod]
    fn copy_at(layout: Layout, address: usize) -> PyResult<Self> {
        let length = shape(layout.clone()).or_raise()?.storage_bytes() as usize;
        // SAFETY: the package takes the address from a live tensor of this layout in the host's memory.
        Self::copy_of(layout, unsafe { std::slice::from_raw_parts(address as *const u8, length) })
    }

    /// Whether the memory that it was copied from still has the same bytes.
    fn is_copy_of(&self, address: usize) -> PyResult<bool> {
        let spec = self.buffer()?;
        // SAFETY: the package gives the address that it gave to `copy_at`, of a tensor that is still alive.
        Ok(spec.starts_as(unsafe {
            std::slice::from_raw_parts(address as *const u8, spec.shape().storage_bytes() as usize)
        }))
    }

    #[staticmethod]
    fn adopt(layout: Layout, address: u64) -> PyResult<Self> {
        // SAFETY: the package takes the address from a tensor on the run's device, and keeps that tensor alive.
        Ok(Argument(unsafe { BufferSpec::adopt(shape(layout).or_raise()?, address) }.into()))
    }

    #[staticmethod]
    fn structure(fields: Vec<PyRef<Argument>>) -> Self {
        Argument(hiptime::Argument::Struct(fields.iter().map(|field| field.0.clone()).collect()))
    }

    /// A buffer's type and the bytes that it spans. `None` for a value.
    fn storage(&self) -> Option<(String, u64)> {
        let hiptime::Argument::Buffer(spec) = &self.0 else { return None };
        Some((spec.shape().dtype().to_string(), spec.shape().storage_bytes()))
    }

    fn out(&self) -> PyResult<Self> {
        Ok(Argument(self.buffer()?.out().into()))
    }

    fn scratch(&self) -> PyResult<Self> {
        Ok(Argument(self.buffer()?.scratch().into()))
    }

    fn fixed(&self) -> PyResult<Self> {
        Ok(Argument(self.buffer()?.fixed().into()))
    }

    fn reset(&self) -> PyResult<Self> {
        Ok(Argument(self.buffer()?.reset().into()))
    }
}

#[pyclass(frozen, module = "hiptime._native")]
pub struct Code(pub hiptime::Code);

#[pymethods]
impl Code {
    #[staticmethod]
    fn file(path: PathBuf) -> PyResult<Self> {
        hiptime::Code::file(path).map(Code).or_raise()
    }

    /// `None` for a program file.
    #[staticmethod]
    fn in_file(path: PathBuf) -> Option<Self> {
        hiptime::Code::in_file(&path).map(Code)
    }

    #[staticmethod]
    fn source(text: String) -> Self {
        Code(hiptime::Code::source(text))
    }

    #[staticmethod]
    fn compiled(bytes: &[u8]) -> Self {
        Code(hiptime::Code::object(bytes))
    }

    /// Its kernels, as JSON.
    fn inspect(&self, py: Python, options: &str, block: Option<i128>, shared: i128) -> PyResult<String> {
        let options =
            serde_json::from_str(options).map_err(|error| hiptime::Error::Input(error.to_string())).or_raise()?;
        let mut kernels = py.detach(|| hiptime::inspect_with(&self.0, &options)).or_raise()?;
        let block = block.map(|block| whole("block", block)).transpose()?;
        if block.is_some() || shared != 0 {
            hiptime::binding::set_launch(&mut kernels, block, whole("shared", shared)?).or_raise()?;
        }
        Ok(serde_json::json!(kernels).to_string())
    }

    fn with_options(&self, defines: Vec<(String, String)>, include: Vec<PathBuf>, flags: Vec<String>) -> Self {
        let code = defines.into_iter().fold(self.0.clone(), |code, (name, value)| code.define(name, value));
        Code(flags.into_iter().fold(include.into_iter().fold(code, hiptime::Code::include), hiptime::Code::flag))
    }

    fn with_compile_commands(&self, database: PathBuf) -> PyResult<Self> {
        self.0.clone().with_compile_commands(database).map(Code).or_raise()
    }
}

#[pyclass(frozen, module = "hiptime._native")]
pub struct Program(pub hiptime::Program);

#[pymethods]
impl Program {
    /// Unpickles.
    #[new]
    fn decode(encoded: &[u8]) -> PyResult<Self> {
        rmp_serde::from_slice(encoded).map(Program).map_err(|error| bad_input(format!("not a program: {error}")))
    }

    fn __getnewargs__(&self) -> PyResult<(Vec<u8>,)> {
        Ok((rmp_serde::to_vec(&self.0).map_err(|error| bad_input(error.to_string()))?,))
    }

    #[staticmethod]
    fn op(name: &str, axis: Option<i64>, inputs: Vec<PyRef<Argument>>) -> PyResult<Self> {
        let inputs = inputs.iter().map(|input| input.buffer()).collect::<PyResult<Vec<_>>>()?;
        hiptime::Program::op(&op_named(name, axis)?, inputs).map(Program).or_raise()
    }

    #[staticmethod]
    #[allow(clippy::too_many_arguments)]
    fn kernel(
        code: &Code,
        entry: Option<String>,
        grid: Option<Vec<i128>>,
        global_size: Option<Vec<i128>>,
        block: Option<Vec<i128>>,
        shared: Option<i128>,
        args: Vec<PyRef<Argument>>,
        symbols: Vec<(String, PyRef<Argument>)>,
    ) -> PyResult<Self> {
        let mut call = KernelCall::new(code.0.clone()).args(args.iter().map(|argument| argument.0.clone()));
        if let Some(entry) = entry {
            call = call.entry(entry);
        }
        call = symbols.into_iter().fold(call, |call, (name, buffer)| call.symbol(name, buffer.0.clone()));
        let sized = |call, name, sizes: Option<Vec<i128>>, set: fn(KernelCall, &[u64]) -> KernelCall| match sizes {
            Some(sizes) => {
                let sizes = sizes.into_iter().map(|size| whole(name, size)).collect::<PyResult<Vec<_>>>();
                sizes.map(|sizes| set(call, &sizes))
            }
            None => Ok(call),
        };
        call = sized(call, "grid", grid, KernelCall::grid)?;
        call = sized(call, "global_size", global_size, KernelCall::global)?;
        call = sized(call, "block", block, KernelCall::block)?;
        if let Some(bytes) = shared {
            call = call.shared(whole("shared", bytes)?);
        }
        hiptime::Program::kernel(call).map(Program).or_raise()
    }

    fn labelled(&self, name: Option<String>, params: Vec<(String, String)>) -> Self {
        let program = if let Some(name) = name { self.0.clone().named(name) } else { self.0.clone() };
        if params.is_empty() {
            return Program(program);
        }
        Program(program.with_params(params.into_iter().map(|(name, text)| (name, Param::from(&*text))).collect()))
    }

    fn with_work(&self, flops: Option<f64>, bytes: Option<f64>) -> Self {
        Program(self.0.clone().with_work(flops, bytes))
    }

    /// `rewrite` is JSON.
    fn with_code(&self, code: &Code, rewrite: &str) -> PyResult<Self> {
        let rewrite = serde_json::from_str(rewrite).map_err(|error| bad_input(error.to_string()))?;
        self.0.with_rewrite(code.0.clone(), &rewrite).map(Program).or_raise()
    }

    fn renamed(&self, names: HashMap<String, String>) -> Self {
        Program(self.0.renamed(&names))
    }

    fn named_by_role(&self, model: &Program) -> Self {
        Program(self.0.named_by_role(&model.0))
    }

    fn named_by_index(&self, model: &Program) -> Self {
        Program(self.0.named_by_index(&model.0))
    }

    fn result_names(&self) -> Vec<String> {
        self.0.result_names()
    }

    /// For each input its type, its dimensions and its bytes, or else the address of the caller's own memory.
    fn input_values<'py>(&self, py: Python<'py>, ctx: &Context, seed: u64) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let to_python = |values| match values {
            InputValues::Copied(shape, bytes) => {
                (shape.dtype().to_string(), shape.dims(), PyByteArray::new(py, &bytes)).into_bound_py_any(py)
            }
            InputValues::Adopted(address) => address.into_bound_py_any(py),
        };
        without_gil(py, || self.0.input_values(&ctx.0, seed))?.into_iter().map(to_python).collect()
    }

    fn as_op(&self, name: &str) -> PyResult<Self> {
        self.0.as_op(&op_named(name, None)?).map(Program).or_raise()
    }

    fn checked(
        &self,
        expect: Vec<(String, PyRef<Argument>)>,
        reference: Option<&Program>,
        tolerances: &Tolerances,
    ) -> PyResult<Self> {
        let mut program = self.0.clone().tolerances(&tolerances.0);
        if let Some(reference) = reference {
            program = program.reference(reference.0.clone());
        }
        expect
            .into_iter()
            .try_fold(program, |program, (name, values)| Ok(program.expect(name, values.buffer()?)))
            .map(Program)
    }

    fn trusted(&self) -> Self {
        // SAFETY: the package does this only for a caller who passes its own memory, or asks for it.
        Program(unsafe { self.0.clone().trust() })
    }
}

#[pyclass(frozen, module = "hiptime._native")]
pub struct ProgramFile(pub hiptime::ProgramFile);

#[pymethods]
impl ProgramFile {
    /// With `text`, the file is not read, and `path` is only what the text's own paths are relative to.
    #[new]
    fn open(path: PathBuf, text: Option<&str>, params: Vec<(String, String)>) -> PyResult<Self> {
        let file = match text {
            Some(text) => hiptime::ProgramFile::parse(text, path),
            None => hiptime::ProgramFile::open(path),
        };
        let set = |file| params.iter().try_fold(file, |file: hiptime::ProgramFile, (name, to)| file.set(name, &**to));
        file.and_then(set).map(ProgramFile).or_raise()
    }

    fn program(&self) -> PyResult<Program> {
        self.0.program().map(Program).or_raise()
    }

    fn reference(&self, path: PathBuf) -> PyResult<Program> {
        self.0.reference(path).map(Program).or_raise()
    }

    fn with_reference(&self, path: PathBuf) -> Self {
        ProgramFile(self.0.clone().with_reference(path))
    }

    #[staticmethod]
    fn convert(path: PathBuf, folder: PathBuf) -> PyResult<PathBuf> {
        hiptime::ProgramFile::convert(path, folder).or_raise()
    }

    fn space(&self) -> PyResult<Space> {
        self.0.search_space().map(Space).or_raise()
    }

    fn has_expectation(&self) -> bool {
        self.0.has_expectation()
    }
}

/// `check` gives a program back with what its outputs are held against.
pub fn reference_maker(check: Py<PyAny>) -> ReferenceMaker {
    ReferenceMaker(Arc::new(move |model| {
        let checked =
            Python::attach(|py| Ok(check.bind(py).call1((Program(model),))?.cast::<Program>()?.get().0.clone()));
        checked.map_err(|raised: PyErr| hiptime::Error::call(raised))
    }))
}
