//! Plain host versions of the ops, and a way to hold the device's results against them. It needs only the library.
#![allow(dead_code)]

use hiptime::{BufferSpec, Context, DType, Device, Op, Options, Program, measure};
use std::path::Path;
use std::sync::LazyLock;

/// The device that HIPTIME_DEVICE names, else the default one.
pub static DEVICE: LazyLock<Context> = LazyLock::new(|| Context::open(Device::Auto).unwrap());

#[derive(Debug, Clone)]
pub struct Array {
    pub dims: Vec<usize>,
    pub values: Vec<f64>,
}

impl Array {
    pub fn load(path: &Path) -> Self {
        let bytes = std::fs::read(path).unwrap();
        let mut data = bytes.as_slice();
        let header = npyz::NpyHeader::from_reader(&mut data).unwrap();
        macro_rules! read {
            ($type:ty) => {
                data.chunks(size_of::<$type>())
                    .map(|bytes| <$type>::from_le_bytes(bytes.try_into().unwrap()) as f64)
                    .collect()
            };
        }
        let values = match &header.dtype().descr()[2..4] {
            "f8" => read!(f64),
            "f4" => read!(f32),
            "f2" => data.chunks(2).map(|bytes| half::f16::from_le_bytes([bytes[0], bytes[1]]).to_f64()).collect(),
            "i1" => read!(i8),
            "i2" => read!(i16),
            "i4" => read!(i32),
            "i8" => read!(i64),
            "u2" => read!(u16),
            "u4" => read!(u32),
            "u8" => read!(u64),
            _ => read!(u8),
        };
        Array { dims: header.shape().iter().map(|&dim| dim as usize).collect(), values }
    }

    /// The element at a row-major index of `dims`, to which this array broadcasts.
    pub fn at(&self, dims: &[usize], mut index: usize) -> f64 {
        let (mut offset, mut stride) = (0, 1);
        for (&own, &dim) in self.dims.iter().rev().zip(dims.iter().rev()) {
            (offset, stride, index) = (offset + index % dim % own * stride, stride * own, index / dim);
        }
        self.values[offset]
    }

    /// Replaces each line along `axis` with what `function` makes of it.
    fn along(&self, axis: usize, function: impl Fn(Vec<f64>) -> Vec<f64>) -> Vec<f64> {
        let (length, inner) = (self.dims[axis], self.dims[axis + 1..].iter().product::<usize>());
        let mut result = Vec::new();
        for slab in self.values.chunks(length * inner) {
            let lines: Vec<_> =
                (0..inner).map(|start| function(slab[start..].iter().step_by(inner).copied().collect())).collect();
            result.extend((0..lines[0].len()).flat_map(|place| lines.iter().map(move |line| line[place])));
        }
        result
    }
}

/// Runs a program, and gives the named buffers as it left them.
pub fn run(program: &Program, names: &[String]) -> Vec<Array> {
    let (folder, mut options) = (tempfile::tempdir().unwrap(), Options::default());
    (options.runs, options.dump) = (Some(1), Some(folder.path().into()));
    measure(&*DEVICE, program, &options).unwrap();
    names.iter().map(|name| Array::load(&folder.path().join(format!("{name}.npy")))).collect()
}

fn matmul(a: &Array, b: &Array, dims: &[usize]) -> Vec<f64> {
    let (batch, rows, columns, inner) =
        (&dims[..dims.len() - 2], dims[dims.len() - 2], dims[dims.len() - 1], a.dims[a.dims.len() - 1]);
    let (a_dims, b_dims) = ([batch, &[rows, inner]].concat(), [batch, &[inner, columns]].concat());
    let element = |index: usize| {
        let (matrix, row, column) = (index / columns / rows, index / columns % rows, index % columns);
        (0..inner)
            .map(|k| {
                a.at(&a_dims, (matrix * rows + row) * inner + k)
                    * b.at(&b_dims, (matrix * inner + k) * columns + column)
            })
            .sum()
    };
    (0..dims.iter().product()).map(element).collect()
}

fn softmax(line: Vec<f64>) -> Vec<f64> {
    let top = line.iter().copied().fold(f64::MIN, f64::max);
    let total: f64 = line.iter().map(|value| (value - top).exp()).sum();
    line.iter().map(|value| (value - top).exp() / total).collect()
}

fn median(mut line: Vec<f64>) -> Vec<f64> {
    line.sort_by(f64::total_cmp);
    vec![line[(line.len() - 1) / 2]]
}

/// Checks a named op.
pub fn check(op: &str, axis: Option<i64>, inputs: &[String]) {
    let formula: fn(&[f64]) -> f64 = match op {
        "add" => |x| x[0] + x[1],
        "square" => |x| x[0] * x[0],
        _ => |x| x[0],
    };
    check_with(op, axis, inputs, formula);
}

/// Checks any op. A pointwise one must compute `formula`.
pub fn check_with(name: &str, axis: Option<i64>, inputs: &[String], formula: fn(&[f64]) -> f64) {
    let specs: Vec<BufferSpec> = inputs.iter().map(|text| text.parse().unwrap()).collect();
    let (dtype, op) = (specs[0].shape().dtype(), axis.into_iter().fold(name.parse().unwrap(), Op::axis));
    let names: Vec<_> = (0..inputs.len()).map(|place| format!("arg{place}")).chain(["out".into()]).collect();
    let mut arrays = run(&Program::op(&op, specs).unwrap(), &names);
    let (out, first) = (arrays.pop().unwrap(), &arrays[0]);
    let axis = axis.unwrap_or(-1).rem_euclid(first.dims.len() as i64) as usize;
    let pointwise = |index| formula(&arrays.iter().map(|array| array.at(&out.dims, index)).collect::<Vec<_>>());
    // With the size of the terms that were added, which bounds the rounding error of a sum.
    let (expected, terms) = match name {
        "softmax" => (first.along(axis, softmax), 0.0),
        "median" => (first.along(axis, median), 0.0),
        "sum" => (first.along(axis, |line| vec![line.iter().sum()]), first.dims[axis] as f64),
        "matmul" => (matmul(first, &arrays[1], &out.dims), first.dims[first.dims.len() - 1] as f64),
        _ => ((0..out.values.len()).map(pointwise).collect(), 8.0),
    };
    let (rounding, accumulating, smallest) = match dtype {
        _ if matches!(name, "copy" | "median") => (0.0, 0.0, 0.0),
        DType::F64 => (1e-12, 1e-15, 0.0),
        DType::F32 => (1e-5, 2e-7, 0.0),
        DType::F16 => (1e-3, 2e-7, 6e-8),
        DType::Bf16 => (8e-3, 2e-7, 0.0),
        _ => (0.0, 0.0, 0.0),
    };
    let wraps_at = if rounding == 0.0 && terms > 0.0 && name != "copy" {
        2f64.powi(8 * dtype.size() as i32)
    } else {
        f64::INFINITY
    };
    assert_eq!(out.values.len(), expected.len(), "{name} {inputs:?}");
    for (index, (got, wanted)) in out.values.iter().zip(expected).enumerate() {
        let error = ((got - wanted) % wraps_at).abs();
        assert!(
            error <= rounding * wanted.abs() + accumulating * terms + smallest,
            "{name} axis {axis} {inputs:?}: element {index} is {got}, not {wanted}"
        );
    }
}
