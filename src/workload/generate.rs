//! Fills buffers on the device.

use crate::device::{Arg, Buffer, Context, Launch, LaunchConfig};
use crate::error::Result;
use crate::kernels;
use crate::tensor::{DType, Encoding, Fill, Minifloat, Shape, as_bytes};

/// As in kernels/fill.hip.
const THREADS: u32 = 256;
const PER_THREAD: u64 = 4;

/// Makes a buffer for each shape and fills it on the device, buffer i from the seed `seed + i`.
///
/// ```
/// use hiptime::{Context, Device, Fill, generate_arguments};
/// let ctx = Context::open(Device::Auto)?;
/// let args = generate_arguments(&ctx, &["f32:2x3".parse()?], 0, Fill::Iota)?;
/// assert_eq!(args[0].to_f64(&ctx)?, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
/// # Ok::<(), hiptime::Error>(())
/// ```
pub fn generate_arguments(ctx: &Context, shapes: &[Shape], seed: u64, fill: Fill) -> Result<Vec<Buffer>> {
    shapes.iter().try_for_each(|shape| fill.check(shape.dtype()))?;
    check_room(ctx, shapes)?;
    let generate = |(place, shape): (usize, &Shape)| {
        let buffer = Buffer::new(ctx, shape)?;
        filling(ctx, &buffer, fill, seed.wrapping_add(place as u64))?.queue(ctx)?;
        Ok(buffer)
    };
    let buffers = shapes.iter().enumerate().map(generate).collect::<Result<_>>()?;
    ctx.synchronize()?;
    Ok(buffers)
}

/// Fills a buffer where it is, and waits for that.
pub(crate) fn refill(ctx: &Context, buffer: &Buffer, fill: Fill) -> Result<()> {
    filling(ctx, buffer, fill, 0)?.queue(ctx)?;
    ctx.synchronize()
}

/// Refuses buffers that cannot all fit, before any is allocated.
pub(super) fn check_room<'a>(ctx: &Context, shapes: impl IntoIterator<Item = &'a Shape>) -> Result<()> {
    let needed = shapes.into_iter().map(Buffer::footprint).fold(0, u64::saturating_add);
    if needed > ctx.free_memory()? { Err(Buffer::no_room(ctx, "the buffers", needed)) } else { Ok(()) }
}

/// `Recipe` of kernels/fill.hip, less its count.
#[derive(Default)]
struct Recipe {
    key: u64,
    base: u64,
    range: u64,
    real_bounds: [f64; 4],
    format: Minifloat,
}

impl Recipe {
    fn launch(&self, ctx: &Context, kernel: &str, buffer: &Buffer) -> Result<Launch> {
        let count = buffer.shape().storage_elements();
        let words =
            [&[count, self.key, self.base, self.range][..], &self.real_bounds.map(f64::to_bits), &self.format.words()]
                .concat();
        let config = LaunchConfig::covering(count, u64::from(THREADS) * PER_THREAD, THREADS);
        kernels::builtin(ctx, "fill.hip", &format!("fill_{kernel}"))?.bind(
            ctx,
            config,
            &[buffer.into(), Arg::Bytes(&as_bytes(&words))],
        )
    }
}

/// Gives every element the same bits.
pub(super) fn setting(ctx: &Context, buffer: &Buffer, bits: u64) -> Result<Launch> {
    Recipe { base: bits, ..Default::default() }.launch(
        ctx,
        &format!("constant_{}", buffer.shape().dtype().bits_type()),
        buffer,
    )
}

pub(super) fn filling(ctx: &Context, buffer: &Buffer, fill: Fill, seed: u64) -> Result<Launch> {
    let dtype = buffer.shape().dtype();
    // Hashing keeps neighbouring seeds from giving shifted copies of one sequence.
    let key = DType::U64.elements(blake3::hash(&seed.to_le_bytes()).as_bytes()).next().unwrap_or_default();
    let mut recipe = Recipe { key, ..Default::default() };
    let kind = match fill {
        Fill::Zeros => return setting(ctx, buffer, 0),
        Fill::Constant(value) => return setting(ctx, buffer, value.bits(dtype)?),
        Fill::Normal => "normal",
        Fill::Iota => {
            recipe.range = if dtype == DType::Bool { 2 } else { 0 };
            "iota"
        }
        Fill::Random | Fill::Uniform(..) if dtype.is_float() => {
            recipe.real_bounds = fill.real_bounds(dtype)?;
            "uniform"
        }
        Fill::Random | Fill::Uniform(..) => {
            let bounds = fill.whole_bounds(dtype)?;
            recipe.base = bounds.start as u64;
            recipe.range = (bounds.end - bounds.start) as u64;
            "uniform"
        }
    };
    let storage = match dtype.encoding() {
        Encoding::Ieee => dtype.to_string(),
        Encoding::Small(format) => {
            recipe.format = format;
            format!("mini_{}", dtype.bits_type())
        }
        Encoding::Signed | Encoding::Unsigned => dtype.bits_type().to_string(),
    };
    recipe.launch(ctx, &format!("{kind}_{storage}"), buffer)
}

/// Queues what shrinks each float of a buffer by a random factor of up to two.
pub(super) fn vary(ctx: &Context, buffer: &Buffer, seed: u64) -> Result<()> {
    // As in kernels/scan.h.
    const PER_THREAD: u64 = 16;
    let dtype = buffer.shape().dtype();
    let count = buffer.shape().storage_elements();
    let binade = dtype.round(2.0) - dtype.round(1.0);
    let (mask, not_finite) = dtype.not_finite();
    let config = LaunchConfig::covering(count, u64::from(THREADS) * PER_THREAD, THREADS);
    let arguments = [buffer.into(), count.into(), seed.into(), binade.into(), mask.into(), not_finite.into()];
    let kernel = kernels::builtin(ctx, "scan.hip", &format!("vary_{}", dtype.bits_type()))?;
    kernel.bind(ctx, config, &arguments)?.queue(ctx)
}
