//! Reads buffers on the device, to tell what a workload did to them.

use crate::device::{Arg, Buffer, Context, Launch, LaunchConfig};
use crate::error::Result;
use crate::kernels;
use crate::tensor::{DType, as_bytes};
use crate::workload::{Dimensions, Slot};

/// As in kernels/scan.h.
const THREADS: u32 = 256;
const PER_THREAD: u64 = 16;

/// A larger buffer is too slow to read whole after every request, on the cpu back end above all.
const MOST_READ_WHOLE: u64 = 1 << 20;
const MOST_SAMPLED: u64 = 1 << 16;

fn bind(ctx: &Context, (file, kernel): (&str, &str), count: u64, arguments: &[Arg], result: &Buffer) -> Result<Launch> {
    let config = LaunchConfig::covering(count, u64::from(THREADS) * PER_THREAD, THREADS);
    kernels::builtin(ctx, file, kernel)?.bind(ctx, config, &[arguments, &[Arg::Buffer(result)]].concat())
}

/// Runs a launch whose last argument is some words, which start at zero and are returned.
fn run<const N: usize>(ctx: &Context, bind: impl FnOnce(&Buffer) -> Result<Launch>) -> Result<[u64; N]> {
    let result = Buffer::from_words(ctx, &[0; N])?;
    let launch = bind(&result)?;
    launch.queue(ctx)?;
    let words: Vec<_> = DType::U64.elements(&result.to_bytes(ctx)?).collect();
    Ok(std::array::from_fn(|place| words[place]))
}

/// Runs a kernel of a file over `count` items.
pub(super) fn scan<const N: usize>(
    ctx: &Context,
    kernel: (&str, &str),
    count: u64,
    arguments: &[Arg],
) -> Result<[u64; N]> {
    run(ctx, |result| bind(ctx, kernel, count, arguments, result))
}

/// The kernel of that name for the buffer's width, over each of its distinct elements or an even sample of `most`.
fn bind_elements(
    ctx: &Context,
    kernel: &str,
    buffer: &Buffer,
    most: u64,
    numbers: &[u64],
    result: &Buffer,
) -> Result<Launch> {
    let shape = buffer.shape();
    let mut dims = shape.dims().to_vec();
    let mut strides = shape.strides().to_vec();
    while dims.iter().product::<u64>() > most {
        let longest = (0..dims.len()).max_by_key(|&axis| dims[axis]).unwrap_or_default();
        // An odd step also reaches every lane of a wave.
        (dims[longest], strides[longest]) = (dims[longest].div_ceil(3), strides[longest].saturating_mul(3));
    }
    let dimensions = Dimensions::new(&dims, &[&strides]).fastest_first(0).without_repeats();
    let indexer = dimensions.indexer(ctx)?;
    let count = dimensions.elements();
    let words = as_bytes(&indexer.words);
    let numbers = [count].into_iter().chain(numbers.iter().copied()).map(Arg::from);
    let arguments: Vec<_> = [buffer.into(), Arg::Bytes(&words)].into_iter().chain(numbers).collect();
    let kernel = format!("{kernel}_{}", shape.dtype().bits_type());
    Ok(bind(ctx, ("scan.hip", &kernel), count, &arguments, result)?.keeping(&indexer.table))
}

/// A launch that adds to the word `sum` the checksum of a buffer, or of a sample of `most` elements.
pub(super) fn checksum(ctx: &Context, slot: &Slot, most: Option<u64>, sum: &Buffer) -> Result<Launch> {
    if slot.is_adopted() || most.is_some() {
        return bind_elements(ctx, "checksum", &slot.buffer, most.unwrap_or(u64::MAX), &[], sum);
    }
    // The last word may reach into the guard band.
    let words = slot.spec.shape.storage_bytes().div_ceil(8);
    bind(ctx, ("scan.hip", "checksum"), words, &[(&slot.buffer).into(), words.into()], sum)
}

/// Whether a buffer differs from what it was when this was first asked, which must be before any run.
pub(crate) fn has_changed(ctx: &Context, slot: &Slot) -> Result<bool> {
    if slot.is_surely_unchanged() {
        return Ok(false);
    }
    let [now] = run(ctx, |sum| checksum(ctx, slot, None, sum))?;
    let has_changed = *slot.checksum.get_or_init(|| now) != now;
    if !has_changed {
        slot.note_unchanged();
    }
    Ok(has_changed)
}

/// As [`has_changed`], in a time that does not grow with the buffer. In a large one it misses a change to few elements.
pub(crate) fn has_changed_widely(ctx: &Context, slot: &Slot) -> Result<bool> {
    if slot.spec.shape.elements() <= MOST_READ_WHOLE {
        return has_changed(ctx, slot);
    }
    let [now] = run(ctx, |sum| checksum(ctx, slot, Some(MOST_SAMPLED), sum))?;
    Ok(*slot.sample_checksum.get_or_init(|| now) != now)
}

/// How many elements hold the first marker, and how many others are not finite.
pub(crate) fn count_invalid(ctx: &Context, buffer: &Buffer) -> Result<[u64; 2]> {
    let dtype = buffer.shape().dtype();
    let (mask, not_finite) = dtype.not_finite();
    run(ctx, |counts| {
        bind_elements(ctx, "count_invalid", buffer, u64::MAX, &[dtype.markers()[0], mask, not_finite], counts)
    })
}

/// The checksum of an even sample of about `most` elements.
pub(crate) fn sample_checksum(ctx: &Context, buffer: &Buffer, most: u64) -> Result<u64> {
    run(ctx, |sum| bind_elements(ctx, "checksum", buffer, most, &[], sum)).map(|[sum]| sum)
}
