//! Reads buffers on the device, to tell what a workload did to them.

use crate::device::{Arg, Buffer, Context, LaunchConfig};
use crate::error::Result;
use crate::tensor::{DType, Encoding, Minifloat, as_bytes};
use crate::workload::{Dimensions, Slot};

/// As in kernels/scan.hip.
const THREADS: u32 = 256;
const PER_THREAD: u64 = 16;

/// A larger buffer is too slow to read whole after every request, on the cpu back end above all.
const MOST_READ_WHOLE: u64 = 1 << 20;
const MOST_SAMPLED: u64 = 1 << 16;

/// Runs a kernel over `count` items. Its last argument is two words, which start at zero and are returned.
fn scan(ctx: &Context, kernel: &str, count: u64, arguments: &[Arg]) -> Result<[u64; 2]> {
    let result = Buffer::from_words(ctx, &[0, 0])?;
    let config = LaunchConfig::covering(count, u64::from(THREADS) * PER_THREAD, THREADS);
    ctx.builtin("scan.hip", kernel)?.launch(ctx, &config, &[arguments, &[Arg::Buffer(&result)]].concat())?;
    let words: Vec<_> = DType::U64.elements(&result.to_bytes(ctx)?).collect();
    Ok([words[0], words[1]])
}

/// Runs the kernel of that name for the buffer's width over each of its distinct elements, or an even sample of `most`.
fn scan_elements(ctx: &Context, kernel: &str, buffer: &Buffer, most: u64, numbers: &[u64]) -> Result<[u64; 2]> {
    let shape = buffer.shape();
    let (mut dims, mut strides) = (shape.dims().to_vec(), shape.strides().to_vec());
    while dims.iter().product::<u64>() > most {
        let longest = (0..dims.len()).max_by_key(|&axis| dims[axis]).unwrap_or_default();
        // An odd step also reaches every lane of a wave.
        (dims[longest], strides[longest]) = (dims[longest].div_ceil(3), strides[longest].saturating_mul(3));
    }
    let dimensions = Dimensions::new(&dims, &[&strides]).fastest_first(0).without_repeats();
    let (indexer, count) = (dimensions.indexer(ctx)?, dimensions.elements());
    let words = as_bytes(&indexer.words);
    let numbers = [count].into_iter().chain(numbers.iter().copied()).map(Arg::from);
    let arguments: Vec<_> = [buffer.into(), Arg::Bytes(&words)].into_iter().chain(numbers).collect();
    scan(ctx, &format!("{kernel}_{}", shape.dtype().bits_type()), count, &arguments)
}

/// Whether a buffer differs from what it was when this was first asked, which must be before any run.
pub(crate) fn has_changed(ctx: &Context, slot: &Slot) -> Result<bool> {
    let [now, _] = if slot.is_adopted() {
        scan_elements(ctx, "checksum", &slot.buffer, u64::MAX, &[])?
    } else {
        // The last word may reach into the guard band.
        let words = slot.spec.shape.storage_bytes().div_ceil(8);
        scan(ctx, "checksum", words, &[(&slot.buffer).into(), words.into()])?
    };
    Ok(*slot.checksum.get_or_init(|| now) != now)
}

/// As [`has_changed`], in a time that does not grow with the buffer. In a large one it misses a change to few elements.
pub(crate) fn has_changed_widely(ctx: &Context, slot: &Slot) -> Result<bool> {
    if slot.spec.shape.elements() <= MOST_READ_WHOLE {
        return has_changed(ctx, slot);
    }
    let [now, _] = scan_elements(ctx, "checksum", &slot.buffer, MOST_SAMPLED, &[])?;
    Ok(*slot.sample_checksum.get_or_init(|| now) != now)
}

/// How many elements hold the first marker, and how many others are not finite.
pub(crate) fn count_invalid(ctx: &Context, buffer: &Buffer) -> Result<[u64; 2]> {
    let dtype = buffer.shape().dtype();
    let (mask, not_finite) = dtype.not_finite();
    scan_elements(ctx, "count_invalid", buffer, u64::MAX, &[dtype.markers()[0], mask, not_finite])
}

/// How many elements of `actual` are NaN or out of tolerance, and the row-major index of the first. The two buffers
/// have the same number of elements, and `expected` is row-major.
pub(super) fn mismatches(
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
