//! Launches the kernels of kernels/pointwise.h.

use super::indexer::Dimensions;
use crate::device::{Arg, Buffer, Context, Kernel, Launch, LaunchConfig};
use crate::error::Result;
use crate::tensor::as_bytes;

const THREADS: u32 = 256;
const STRIDED_PER_THREAD: u64 = 4;
pub(super) const PACK_BYTES: u64 = 16;

/// `kernel` gives the variant of that name.
pub(super) fn bind(
    ctx: &Context,
    inputs: &[&Buffer],
    out: &Buffer,
    kernel: impl Fn(&str) -> Result<Kernel>,
) -> Result<Vec<Launch>> {
    let operands: Vec<_> = inputs.iter().copied().chain([out]).collect();
    let dims = if out.shape().elements() == 1 { &[1; 16] } else { out.shape().dims() };
    let strides: Vec<_> = operands.iter().map(|buffer| buffer.shape().broadcast_strides(dims)).collect();
    let mut dimensions =
        Dimensions::new(dims, &strides.iter().map(Vec::as_slice).collect::<Vec<_>>()).fastest_first(inputs.len());

    let pack = PACK_BYTES / out.shape().dtype().size() as u64;
    let inner = &dimensions.0[0];
    let outer = &dimensions.0[1..];
    let moves_in_packs = |(place, buffer): (usize, &&Buffer)| match inner.strides[place] {
        0 => place < inputs.len(),
        1 => buffer.address() % PACK_BYTES == 0 && outer.iter().all(|dimension| dimension.strides[place] % pack == 0),
        _ => false,
    };
    let packed =
        (outer.is_empty() || inner.size.is_multiple_of(pack)) && operands.iter().enumerate().all(moves_in_packs);
    let tail = if packed { inner.size % pack } else { 0 };
    let repeated = inner.strides.iter().rev().fold(0, |bits, &stride| bits << 1 | u64::from(stride == 0));
    if packed {
        dimensions.0[0].size /= pack;
        dimensions.0[0].strides.iter_mut().for_each(|stride| *stride *= pack);
    }

    let count = dimensions.elements();
    let indexer = dimensions.indexer(ctx)?;
    let (variant, per_thread) = if packed { ("packed", 1) } else { ("strided", STRIDED_PER_THREAD) };
    let config = LaunchConfig::covering(count + tail.min(1), u64::from(THREADS) * per_thread, THREADS);
    let words: Vec<_> =
        operands.iter().map(|buffer| buffer.address()).chain([count, tail, repeated]).chain(indexer.words).collect();
    Ok(vec![
        kernel(variant)?.bind(ctx, config, &[Arg::Bytes(&as_bytes(&words))])?.keeping(operands).keeping(&indexer.table),
    ])
}
