//! Reads buffers on the device, to tell what a workload did to them.

use super::ops::indexer::Dimensions;
use crate::device::{Arg, Buffer, Context, LaunchConfig};
use crate::error::Result;
use crate::tensor::{DType, Encoding, Minifloat, as_bytes};

/// As in kernels/scan.hip.
const THREADS: u32 = 256;
const PER_THREAD: u64 = 16;

/// Runs a kernel over `count` items. Its last argument is two words, which start at zero and are returned.
fn scan(ctx: &Context, kernel: &str, count: u64, arguments: &[Arg]) -> Result<[u64; 2]> {
    let result = Buffer::from_words(ctx, &[0, 0])?;
    let config = LaunchConfig::covering(count, u64::from(THREADS) * PER_THREAD, THREADS);
    ctx.builtin("scan.hip", kernel)?.launch(ctx, &config, &[arguments, &[Arg::Buffer(&result)]].concat())?;
    let words: Vec<_> = DType::U64.elements(&result.to_bytes(ctx)?).collect();
    Ok([words[0], words[1]])
}

/// For a buffer that hiptime allocated: the last word may reach into its guard band.
pub(super) fn checksum(ctx: &Context, buffer: &Buffer) -> Result<u64> {
    let words = buffer.shape().storage_bytes().div_ceil(8);
    Ok(scan(ctx, "checksum", words, &[buffer.into(), words.into()])?[0])
}

/// How many elements hold the first marker, and how many others are not finite.
pub(crate) fn count_invalid(ctx: &Context, buffer: &Buffer) -> Result<[u64; 2]> {
    let (shape, dtype) = (buffer.shape(), buffer.shape().dtype());
    let dimensions = Dimensions::new(shape.dims(), &[shape.strides()]).fastest_first(0).without_repeats();
    let (indexer, count, (mask, not_finite)) = (dimensions.indexer(ctx)?, dimensions.elements(), dtype.not_finite());
    let numbers = [count, dtype.markers()[0], mask, not_finite].map(Arg::from);
    scan(
        ctx,
        &format!("count_invalid_{}", dtype.bits_type()),
        count,
        &[&[buffer.into(), Arg::Bytes(&as_bytes(&indexer.words))], &numbers[..]].concat(),
    )
}

/// How many elements of `actual` are NaN or out of tolerance, and the row-major index of the first. The two buffers
/// have the same number of elements, and `expected` is row-major.
pub(crate) fn mismatches(
    ctx: &Context,
    actual: &Buffer,
    expected: &Buffer,
    rtol: f64,
    atol: f64,
) -> Result<Option<(u64, u64)>> {
    let values = |buffer: &Buffer| {
        let dtype = buffer.shape().dtype();
        let (kind, format) = match dtype.encoding() {
            Encoding::Unsigned => (0, Minifloat::default()),
            Encoding::Signed => (1, Minifloat::default()),
            Encoding::Ieee => (2, Minifloat::default()),
            Encoding::Small(format) => (3, format),
        };
        as_bytes(&[&[buffer.address(), dtype.size() as u64, kind][..], &format.words()].concat())
    };
    let shape = actual.shape();
    let row_major = shape.clone().dense_in_order((0..shape.dims().len()).rev());
    let indexer =
        Dimensions::new(shape.dims(), &[shape.strides(), row_major.strides()]).fastest_first(1).indexer(ctx)?;
    let structs = [values(actual), values(expected), as_bytes(&indexer.words)];
    let arguments =
        [&structs.each_ref().map(|bytes| Arg::Bytes(bytes))[..], &[shape.elements().into(), rtol.into(), atol.into()]]
            .concat();
    let [wrong, first] = scan(ctx, "compare", shape.elements(), &arguments)?;
    Ok((wrong > 0).then_some((wrong, !first)))
}
