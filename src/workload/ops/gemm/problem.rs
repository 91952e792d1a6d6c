//! A product of buffers, as BLAS describes one: column-major matrices, at even distances through a batch.

use super::settings::GemmSettings;
use crate::device::Buffer;
use crate::error::{Result, input, require};
use crate::tensor::{DType, Shape};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Matrix {
    pub address: u64,
    pub dtype: DType,
    /// These three are of the matrix as it is stored.
    pub rows: i64,
    pub columns: i64,
    pub leading: i64,
    /// Whether the product takes its transpose.
    pub is_transposed: bool,
    pub batch_stride: i64,
}

/// `d = alpha · a b + beta · c`, where `d` has `m` rows and `n` columns.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Problem {
    pub a: Matrix,
    pub b: Matrix,
    pub c: Matrix,
    pub d: Matrix,
    pub m: i64,
    pub n: i64,
    pub k: i64,
    pub batch: i64,
    pub accumulate: DType,
    /// These two are the bits of numbers of that type.
    pub alpha: u64,
    pub beta: u64,
    pub solution: i32,
}

/// An operand's rows or its columns.
#[derive(Clone, Copy)]
struct Axis {
    size: u64,
    stride: u64,
}

const ABSENT: Axis = Axis { size: 1, stride: 1 };

struct Operand<'a> {
    address: u64,
    shape: &'a Shape,
    rows: Axis,
    columns: Axis,
    batch_rank: usize,
}

impl<'a> Operand<'a> {
    /// A vector lacks its rows or its columns, and so does the product with it.
    fn new((address, shape): (u64, &'a Shape), has_rows: bool, has_columns: bool) -> Self {
        let mut axes = shape.dims().iter().zip(shape.strides()).map(|(&size, &stride)| Axis { size, stride });
        let columns = if has_columns { axes.next_back().unwrap_or(ABSENT) } else { ABSENT };
        let rows = if has_rows { axes.next_back().unwrap_or(ABSENT) } else { ABSENT };
        Operand { address, shape, rows, columns, batch_rank: axes.len() }
    }

    fn transposed(self) -> Self {
        Operand { rows: self.columns, columns: self.rows, ..self }
    }

    /// The distance between its columns, if the elements of each follow each other.
    fn leading(along: Axis, across: Axis) -> Option<u64> {
        let leading = if across.size == 1 { along.size } else { across.stride };
        ((along.size == 1 || along.stride == 1) && leading >= along.size).then_some(leading)
    }

    fn is_row_major(&self) -> bool {
        Self::leading(self.columns, self.rows).is_some()
    }

    fn batch_stride(&self, batch: &[u64]) -> Result<u64> {
        let own = Shape::new(self.shape.dtype(), &self.shape.dims()[..self.batch_rank])?;
        let strides = own.with_strides(&self.shape.strides()[..self.batch_rank])?.broadcast_strides(batch);
        let axes = Vec::from_iter(batch.iter().zip(strides).filter(|(size, _)| **size > 1));
        require!(
            axes.windows(2).all(|pair| pair[0].1 == pair[1].0 * pair[1].1),
            "gemm takes matrices at even distances, and those of {} are not; copy it first, or use matmul",
            self.shape
        );
        Ok(axes.last().map_or(0, |(_, stride)| *stride))
    }

    fn matrix(&self, batch: &[u64]) -> Result<Matrix> {
        let Operand { rows, columns, shape, .. } = *self;
        let as_it_is = Self::leading(rows, columns).map(|leading| (rows, columns, leading, false));
        let as_transpose = Self::leading(columns, rows).map(|leading| (columns, rows, leading, true));
        let (rows, columns, leading, is_transposed) = as_it_is.or(as_transpose).ok_or_else(|| {
            input!("gemm takes matrices whose rows or columns are contiguous and apart, and {shape} is none; copy it first, or use matmul")
        })?;
        require!(
            [rows.size, columns.size, leading].iter().all(|&size| i32::try_from(size).is_ok()),
            "{shape} is too large for gemm, whose sizes have 32 bits"
        );
        Ok(Matrix {
            address: self.address,
            dtype: shape.dtype(),
            rows: rows.size as i64,
            columns: columns.size as i64,
            leading: leading as i64,
            is_transposed,
            batch_stride: self.batch_stride(batch)? as i64,
        })
    }
}

impl Problem {
    pub fn of_buffers(settings: &GemmSettings, inputs: &[&Buffer], out: &Buffer) -> Result<Self> {
        let inputs = Vec::from_iter(inputs.iter().map(|buffer| (buffer.address(), buffer.shape())));
        Self::new(settings, &inputs, (out.address(), out.shape()))
    }

    /// Each operand has its address. Their dimensions fit each other.
    pub fn new(settings: &GemmSettings, inputs: &[(u64, &Shape)], out: (u64, &Shape)) -> Result<Self> {
        let has_rows = inputs[0].1.dims().len() > 1;
        let has_columns = inputs[1].1.dims().len() > 1;
        let mut a = Operand::new(inputs[0], has_rows, true);
        let mut b = Operand::new(inputs[1], true, has_columns);
        let [mut c, mut d] =
            [*inputs.get(2).unwrap_or(&out), out].map(|term| Operand::new(term, has_rows, has_columns));
        let batch = &out.1.dims()[..d.batch_rank];
        // A row-major product is the column-major one of the transposes, the other way round.
        if d.is_row_major() {
            (a, b) = (b.transposed(), a.transposed());
            (c, d) = (c.transposed(), d.transposed());
        }
        let [m, n, k] = [d.rows.size, d.columns.size, a.columns.size].map(|size| size as i64);
        let (a, b, c, d) = (a.matrix(batch)?, b.matrix(batch)?, c.matrix(batch)?, d.matrix(batch)?);
        require!(!c.is_transposed && !d.is_transposed, "the term that gemm adds must be laid out as its result is");
        let count = batch.iter().product::<u64>();
        let batch =
            i32::try_from(count).map_err(|_| input!("gemm takes at most {} matrices at once", i32::MAX))?.into();

        let usual = if d.dtype.is_float() && d.dtype.size() < 4 { DType::F32 } else { d.dtype };
        let accumulate = settings.accumulate.unwrap_or(usual);
        require!([usual, d.dtype].contains(&accumulate), "gemm cannot sum in {accumulate} for a result of {}", d.dtype);
        let bits = |value: f64| {
            if accumulate.is_float() { accumulate.round(value) } else { u64::from((value as i32).cast_unsigned()) }
        };
        Ok(Problem {
            a,
            b,
            c,
            d,
            m,
            n,
            k,
            batch,
            accumulate,
            alpha: bits(settings.alpha),
            beta: bits(settings.beta),
            solution: settings.solution,
        })
    }

    /// As one product with more columns, if one `a` serves all and the other matrices lie end to end.
    pub fn without_batch(&self) -> Option<Self> {
        let n = self.n * self.batch;
        let joined = |matrix: Matrix| {
            (!matrix.is_transposed && matrix.batch_stride == matrix.leading * self.n)
                .then_some(Matrix { columns: n, ..matrix })
        };
        (self.a.batch_stride == 0 && i32::try_from(n).is_ok()).then_some(())?;
        Some(Problem { b: joined(self.b)?, c: joined(self.c)?, d: joined(self.d)?, n, batch: 1, ..self.clone() })
    }
}

#[test]
fn row_major_transposed_and_batched_operands_become_what_blas_takes() {
    let problem = |texts: [&str; 3]| {
        let [a, b, out] = texts.map(|text| text.parse::<Shape>().unwrap());
        Problem::new(&GemmSettings::PLAIN, &[(1, &a), (2, &b)], (3, &out)).unwrap()
    };
    let plain = problem(["f16:2x3", "f16:3x5", "f16:2x5"]);
    assert_eq!((plain.m, plain.n, plain.k, plain.accumulate), (5, 2, 3, DType::F32));
    assert_eq!((plain.a.address, plain.a.leading, plain.b.leading, plain.a.is_transposed), (2, 5, 3, false));
    let turned = problem(["f32:2x3", "f32:3x5:strides=1x8", "f32:2x5"]);
    assert_eq!((turned.a.is_transposed, turned.a.leading, turned.a.rows, turned.a.columns), (true, 8, 3, 5));
    let batched = problem(["f32:7x2x3", "f32:3x5", "f32:7x2x5"]);
    assert_eq!((batched.batch, batched.a.batch_stride, batched.b.batch_stride), (7, 0, 6));
    assert_eq!(batched.without_batch().map(|joined| (joined.n, joined.batch)), Some((14, 1)));
}
