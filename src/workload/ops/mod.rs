//! The built-in ops: their shapes, and their launches.

mod fused;
pub(super) mod gemm;
pub(crate) mod indexer;
mod lines;
mod matmul;
mod operands;
mod pointwise;
mod reductions;
mod strips;

use super::KernelCall;
use crate::device::{Buffer, Context, Launch};
use crate::error::{Error, Result, input, require};
use crate::kernels;
use crate::tensor::{DType, Shape};
use crate::text::{count, is_identifier, list, suggest};
use fused::Fused;
use gemm::{GemmSettings, Problem};
use operands::{broadcast, kernel_type, without};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::Path;
use std::str::FromStr;

/// An operation whose output follows from its inputs.
///
/// Parses from `softmax`, `sum`, `median`, `matmul`, `gemm`, `copy`, `add`, `square`, or a pointwise expression over `a`,
/// `b`, `c`…, which becomes one fused kernel. Settings follow a name: `sum axis=0`, `gemm library=rocblas beta=1`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Op {
    kind: Kind,
    axis: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Kind {
    Softmax,
    Sum,
    Median,
    Matmul,
    Gemm(GemmSettings),
    Copy,
    Add,
    Square,
    Fused(Fused),
    Kernel(Box<KernelCall>),
}

const NAMED: [(&str, Kind); 8] = [
    ("softmax", Kind::Softmax),
    ("sum", Kind::Sum),
    ("median", Kind::Median),
    ("matmul", Kind::Matmul),
    ("gemm", Kind::Gemm(GemmSettings::PLAIN)),
    ("copy", Kind::Copy),
    ("add", Kind::Add),
    ("square", Kind::Square),
];

impl Op {
    /// A kernel as an op. If it carries its arguments, [`time_op`](crate::time_op) needs no shapes.
    pub fn kernel(call: KernelCall) -> Self {
        Op { kind: Kind::Kernel(Box::new(call)), axis: None }
    }

    /// The axis of `softmax`, `sum` or `median`. The last by default; a negative one counts from the end.
    pub fn axis(self, axis: i64) -> Self {
        Op { axis: Some(axis), ..self }
    }

    pub(super) const COPY: Op = Op { kind: Kind::Copy, axis: None };

    pub(crate) fn as_kernel(&self) -> Option<&KernelCall> {
        if let Kind::Kernel(call) = &self.kind { Some(call) } else { None }
    }

    pub(crate) fn given_axis(&self) -> Option<i64> {
        self.axis
    }

    pub(super) fn as_gemm(&self) -> Option<&GemmSettings> {
        if let Kind::Gemm(settings) = &self.kind { Some(settings) } else { None }
    }

    /// What `op:NAME` means, where a program file's path may stand. `None` for any other path.
    pub(crate) fn in_place_of_file(path: &Path) -> Option<Result<Self>> {
        path.to_str()?.strip_prefix("op:").map(str::parse)
    }

    /// Its name, with the settings that it was given.
    pub(crate) fn label(&self) -> String {
        match (self.as_gemm(), self.axis) {
            (Some(settings), _) => format!("{self}{settings}"),
            (_, Some(axis)) => format!("{self} axis={axis}"),
            _ => self.to_string(),
        }
    }

    fn with_setting(mut self, setting: &str) -> Result<Self> {
        let (name, value) = setting.split_once('=').ok_or_else(|| input!("write `{setting}` as NAME=VALUE"))?;
        match &mut self.kind {
            Kind::Gemm(settings) => settings.set(name, value)?,
            _ if name == "axis" => {
                self.axis = Some(value.parse().map_err(|_| input!("the axis `{value}` is no whole number"))?)
            }
            _ => return Err(input!("{self} has no setting `{name}`")),
        }
        Ok(self)
    }

    pub(crate) fn input_count(&self) -> usize {
        match &self.kind {
            Kind::Gemm(settings) if settings.beta != 0.0 => 3,
            Kind::Matmul | Kind::Gemm(_) | Kind::Add => 2,
            Kind::Fused(fused) => fused.inputs,
            _ => 1,
        }
    }

    pub(crate) fn has_axis(&self) -> bool {
        matches!(self.kind, Kind::Softmax | Kind::Sum | Kind::Median)
    }

    pub(crate) fn is_pointwise(&self) -> bool {
        matches!(self.kind, Kind::Copy | Kind::Add | Kind::Square | Kind::Fused(_))
    }

    pub(super) fn may_work_in_place(&self) -> bool {
        self.is_pointwise() || self.kind == Kind::Softmax
    }

    /// Whether its result may go where this input is.
    pub(super) fn may_overwrite(&self, input: usize) -> bool {
        self.may_work_in_place() || (self.as_gemm().is_some() && input == 2)
    }

    /// Whether it can write a result that is usually `usual` as `wanted`.
    pub(super) fn may_give(&self, usual: DType, wanted: DType, input: DType) -> bool {
        usual == wanted || (self.as_gemm().is_some() && GemmSettings::may_give(input, wanted))
    }

    /// Refuses a layout that it cannot take.
    pub(super) fn check_layout(&self, inputs: &[&Shape], out: &Shape) -> Result<()> {
        let placed = Vec::from_iter(inputs.iter().map(|&shape| (0, shape)));
        self.as_gemm().map_or(Ok(()), |settings| Problem::new(settings, &placed, (0, out)).map(drop))
    }

    fn axis_in(&self, shape: &Shape) -> Result<usize> {
        let axis = self.axis.unwrap_or(-1);
        let rank = shape.dims().len() as i64;
        require!(rank > 0, "{self} needs an input with at least one dimension");
        require!((-rank..rank).contains(&axis), "{shape} has no axis {axis}; use {} to {}", -rank, rank - 1);
        Ok(axis.rem_euclid(rank) as usize)
    }

    fn check_type(&self, dtype: DType) -> Result<()> {
        let has_arithmetic = dtype != DType::Bool && !(dtype.is_float() && dtype.size() == 1);
        match &self.kind {
            Kind::Copy => Ok(()),
            _ if !has_arithmetic => {
                Err(input!("{self} does not take {dtype}; use f64, f32, f16, bf16 or an integer type"))
            }
            Kind::Softmax if !dtype.is_float() => {
                Err(input!("softmax needs a float type (f64, f32, f16 or bf16), not {dtype}"))
            }
            Kind::Fused(fused) => fused.source(dtype).map(drop),
            _ => Ok(()),
        }
    }

    /// The shape of the result, row-major. Fails if the op does not take such inputs.
    pub fn output(&self, inputs: &[&Shape]) -> Result<Shape> {
        require!(
            self.as_kernel().is_none(),
            "a kernel's output is among its arguments; add it to a program with Step::kernel"
        );
        require!(
            inputs.len() == self.input_count(),
            "{self} takes {}, and was given {}",
            count(self.input_count(), "input"),
            inputs.len()
        );
        require!(self.axis.is_none() || self.has_axis(), "{self} has no axis; only softmax, sum and median do");
        let first = inputs[0];
        let dtype = inputs[0].dtype();
        if self.as_gemm().is_some() {
            return gemm::output(inputs, &matmul::output_dims(first, inputs[1])?);
        }
        require!(
            inputs.iter().all(|shape| shape.dtype() == dtype),
            "the inputs of {self} must have one type, not {}",
            list(inputs.iter().map(|shape| shape.dtype()))
        );
        self.check_type(dtype)?;
        let dims = match self.kind {
            Kind::Softmax => self.axis_in(first).map(|_| first.dims().to_vec())?,
            Kind::Sum | Kind::Median => without(first.dims(), self.axis_in(first)?),
            Kind::Matmul => matmul::output_dims(first, inputs[1])?,
            _ => broadcast(&inputs.iter().map(|shape| shape.dims()).collect::<Vec<_>>())?,
        };
        Shape::new(dtype, &dims)
    }

    /// Like [`Op::output`], with the axes in the order of the largest input, so that both are walked in memory order.
    pub(super) fn output_like_inputs(&self, inputs: &[&Shape]) -> Result<Shape> {
        let out = self.output(inputs)?;
        if !self.may_work_in_place() {
            return Ok(out);
        }
        let model = inputs.iter().rev().max_by_key(|shape| shape.distinct_bytes());
        let Some(strides) = model.map(|shape| shape.broadcast_strides(out.dims())) else { return Ok(out) };
        // An axis that the model repeats along keeps its row-major place.
        let mut order: Vec<_> = (0..strides.len()).rev().collect();
        let mut moving: Vec<_> = order.iter().copied().filter(|&axis| strides[axis] != 0).collect();
        moving.sort_by_key(|&axis| strides[axis]);
        order.iter_mut().filter(|axis| strides[**axis] != 0).zip(moving).for_each(|(place, axis)| *place = axis);
        Ok(out.dense_in_order(order))
    }

    /// A function counts as one operation. Integers and selection count none.
    pub(super) fn flops(&self, inputs: &[&Shape], out: &Shape) -> f64 {
        let (each, over) = match &self.kind {
            _ if !out.dtype().is_float() => (0, out),
            Kind::Softmax => (5, out),
            Kind::Sum => (1, inputs[0]),
            Kind::Matmul | Kind::Gemm(_) => (2 * inputs[0].dims().last().unwrap_or(&1), out),
            Kind::Add | Kind::Square => (1, out),
            Kind::Fused(fused) => (fused.operations, out),
            Kind::Median | Kind::Copy | Kind::Kernel(_) => (0, out),
        };
        each as f64 * over.elements() as f64
    }

    /// The launches of one run, on buffers that [`Op::output`] accepted. `gemm` has a library's call in their place.
    pub(super) fn bind(&self, ctx: &Context, inputs: &[&Buffer], out: &Buffer) -> Result<Vec<Launch>> {
        let dtype = out.shape().dtype();
        let axis = || self.axis_in(inputs[0].shape());
        let stored = if self.kind == Kind::Copy { dtype.bits_type() } else { kernel_type(dtype) };
        match &self.kind {
            Kind::Softmax => reductions::softmax(ctx, inputs[0], out, axis()?),
            Kind::Sum => reductions::sum(ctx, inputs[0], out, axis()?),
            Kind::Median => reductions::median(ctx, inputs[0], out, axis()?),
            Kind::Matmul => matmul::bind(ctx, inputs[0], inputs[1], out),
            Kind::Fused(fused) => pointwise::bind(ctx, inputs, out, |variant| {
                kernels::generated(ctx, &fused.source(dtype)?, &format!("fused_{variant}_{dtype}"))
            }),
            _ => pointwise::bind(ctx, inputs, out, |variant| {
                kernels::builtin(ctx, "pointwise.hip", &format!("{self}_{variant}_{stored}"))
            }),
        }
    }
}

impl FromStr for Op {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let mut words = text.split_whitespace();
        let first = words.next().unwrap_or_default();
        let kind = match NAMED.iter().find(|(name, _)| name.eq_ignore_ascii_case(first)) {
            Some((_, kind)) => {
                let op = words.try_fold(Op { kind: kind.clone(), axis: None }, Op::with_setting)?;
                return op.as_gemm().map_or(Ok(()), GemmSettings::check).map(|()| op);
            }
            None if fused::is_function(text) => {
                return Err(input!("`{text}` is a function of expressions; write it with its input, like '{text}(a)'"));
            }
            None if text.len() > 1 && is_identifier(text) => {
                return Err(input!(
                    "unknown op `{text}`; {} (or write an expression over a, b, c…)",
                    suggest(text, NAMED.iter().map(|(name, _)| name))
                ));
            }
            None => {
                Kind::Fused(Fused::parse(text).map_err(|error| {
                    error.within(format_args!("in `{}`", text.chars().take(60).collect::<String>()))
                })?)
            }
        };
        Ok(Op { kind, axis: None })
    }
}

impl fmt::Display for Op {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.kind {
            Kind::Fused(fused) => formatter.write_str(&fused.text),
            Kind::Gemm(_) => formatter.write_str("gemm"),
            Kind::Kernel(call) => formatter.write_str(&call.default_name()),
            kind => NAMED.iter().filter(|(_, known)| known == kind).try_for_each(|(name, _)| formatter.write_str(name)),
        }
    }
}
