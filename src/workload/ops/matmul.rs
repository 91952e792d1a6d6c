//! Launches kernels/matmul.hip, with NumPy's rules for vectors and batches.

use super::indexer::Dimensions;
use super::operands::{broadcast, kernel_type};
use crate::device::{Arg, Buffer, Context, Launch, LaunchConfig};
use crate::error::{Result, require};
use crate::kernels;
use crate::tensor::{Shape, as_bytes};

const THREADS: u32 = 256;
const TILE: u64 = 64;

/// Splits a left operand's sizes or strides into batch, row and inner. A vector has `absent` for its row.
fn left(values: &[u64], absent: u64) -> (&[u64], u64, u64) {
    match values {
        [batch @ .., row, inner] => (batch, *row, *inner),
        _ => (&[], absent, values[0]),
    }
}

/// Splits a right operand's into batch, column and inner.
fn right(values: &[u64], absent: u64) -> (&[u64], u64, u64) {
    match values {
        [batch @ .., inner, column] => (batch, *column, *inner),
        _ => (&[], absent, values[0]),
    }
}

pub(super) fn output_dims(a: &Shape, b: &Shape) -> Result<Vec<u64>> {
    require!(!a.dims().is_empty() && !b.dims().is_empty(), "matmul needs inputs with at least one dimension");
    let (a_batch, rows, a_inner) = left(a.dims(), 1);
    let (b_batch, columns, b_inner) = right(b.dims(), 1);
    require!(
        a_inner == b_inner,
        "matmul cannot multiply {a} by {b}: the first has {a_inner} columns, and the second {b_inner} rows"
    );
    let mut dims = broadcast(&[a_batch, b_batch])?;
    dims.extend((a.dims().len() > 1).then_some(rows));
    dims.extend((b.dims().len() > 1).then_some(columns));
    Ok(dims)
}

pub(super) fn bind(ctx: &Context, a: &Buffer, b: &Buffer, out: &Buffer) -> Result<Vec<Launch>> {
    let a_shape = a.shape();
    let b_shape = b.shape();
    let (a_batch, rows, inner) = left(a_shape.dims(), 1);
    let (b_batch, columns, _) = right(b_shape.dims(), 1);
    let (a_steps, a_row, a_inner) = left(a_shape.strides(), 0);
    let (b_steps, b_column, b_inner) = right(b_shape.strides(), 0);
    let batch = broadcast(&[a_batch, b_batch])?;
    let steps = |dims, strides| {
        Shape::new(a_shape.dtype(), dims)?.with_strides(strides).map(|shape| shape.broadcast_strides(&batch))
    };
    let (out_steps, out_matrix) = out.shape().strides().split_at(batch.len());
    let out_row = out_matrix.first().copied().unwrap_or(0);
    let out_column = out_matrix.last().copied().unwrap_or(0);

    let batches =
        Dimensions::new(&batch, &[&steps(a_batch, a_steps)?, &steps(b_batch, b_steps)?, out_steps]).fastest_first(2);
    let indexer = batches.indexer(ctx)?;
    let product = as_bytes(
        &[&[rows, columns, inner, a_row, a_inner, b_column, b_inner, out_row, out_column][..], &indexer.words].concat(),
    );
    let (name, threads) =
        if ctx.capabilities().prefers_serial_blocks { ("matmul_serial", 1) } else { ("matmul", THREADS) };
    let config = LaunchConfig::covering(batches.elements() * rows.div_ceil(TILE) * columns.div_ceil(TILE), 1, threads);
    let kernel = kernels::builtin(ctx, "matmul.hip", &format!("{name}_{}", kernel_type(a_shape.dtype())))?;
    Ok(vec![kernel.bind(ctx, config, &[a.into(), b.into(), out.into(), Arg::Bytes(&product)])?.keeping(&indexer.table)])
}
