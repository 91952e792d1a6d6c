//! Launches the ops that work along an axis: softmax, sum and median.

use super::lines::Lines;
use super::operands::kernel_type;
use super::strips::in_strips;
use crate::device::{Arg, Buffer, Context, Kernel, Launch};
use crate::error::{Result, require};
use crate::kernels;
use crate::tensor::{DType, Encoding, Shape};
use crate::workload::generate::setting;

/// As in the kernels.
const RESIDENT_VALUES: u64 = 32;
const SHORT_LINE: u64 = 32;
const MEDIAN_BAND: u64 = 16;
const MEDIAN_BINS: u64 = 256;
const WHOLE_LINE: u32 = 0;
const WRITE_PARTIALS: u32 = 1;
const COMBINE_PARTIALS: u32 = 2;

struct AlongAxis<'a> {
    ctx: &'a Context,
    input: &'a Buffer,
    out: &'a Buffer,
    lines: Lines,
}

impl AlongAxis<'_> {
    fn kernel(&self, file: &str, name: &str) -> Result<Kernel> {
        let packed = if self.lines.pack > 1 { "_packed" } else { "" };
        kernels::builtin(self.ctx, file, &format!("{name}{packed}_{}", kernel_type(self.out.shape().dtype())))
    }

    /// The kernel's arguments are the input, the output, `before`, the lines and `after`.
    fn launch(&self, kernel: &Kernel, for_each_piece: bool, before: &[Arg], after: &[Arg]) -> Result<Launch> {
        let lines = self.lines.to_bytes();
        let arguments = [&[self.input.into(), self.out.into()], before, &[Arg::Bytes(&lines)], after].concat();
        Ok(kernel.bind(self.ctx, self.lines.config(for_each_piece), &arguments)?.keeping(&self.lines.indexer.table))
    }

    /// One launch, or for split lines two, with `words` of scratch for each piece between them. The phase comes last.
    fn in_phases(&self, kernel: &Kernel, words: u64, writes_each_piece: bool, after: &[Arg]) -> Result<Vec<Launch>> {
        let launch = |phase: u32, for_each_piece, scratch: Arg| {
            self.launch(kernel, for_each_piece, &[scratch], &[after, &[phase.into()]].concat())
        };
        if self.lines.splits == 1 {
            return Ok(vec![launch(WHOLE_LINE, false, Arg::Null)?]);
        }
        let scratch = Buffer::new(self.ctx, &Shape::new(DType::U64, &[self.lines.count, self.lines.splits, words])?)?;
        let phases = [(WRITE_PARTIALS, true), (COMBINE_PARTIALS, writes_each_piece)];
        phases.into_iter().map(|(phase, for_each_piece)| launch(phase, for_each_piece, Arg::Buffer(&scratch))).collect()
    }
}

pub(super) fn softmax(ctx: &Context, input: &Buffer, out: &Buffer, axis: usize) -> Result<Vec<Launch>> {
    if ctx.capabilities().prefers_serial_blocks {
        let (lines, neighbours) = in_strips(ctx, Lines::new(ctx, input, out, axis, false)?);
        let op = AlongAxis { ctx, input, out, lines };
        return op.in_phases(&op.kernel("softmax.hip", "softmax_serial")?, 2, true, &[Arg::Bytes(&neighbours)]);
    }
    let lines = Lines::new(ctx, input, out, axis, true)?;
    let resident_packs = RESIDENT_VALUES / lines.pack;
    let lines = lines.spread(resident_packs, 1024);
    if lines.length <= lines.group * resident_packs {
        let op = AlongAxis { ctx, input, out, lines };
        return Ok(vec![op.launch(&op.kernel("softmax.hip", "softmax_resident")?, false, &[], &[])?]);
    }
    let op = AlongAxis { ctx, input, out, lines: lines.spread(resident_packs, 256).split(ctx) };
    op.in_phases(&op.kernel("softmax.hip", "softmax_streaming")?, 2, true, &[])
}

pub(super) fn sum(ctx: &Context, input: &Buffer, out: &Buffer, axis: usize) -> Result<Vec<Launch>> {
    if ctx.capabilities().prefers_serial_blocks {
        let (lines, neighbours) = in_strips(ctx, Lines::new(ctx, input, out, axis, false)?);
        let op = AlongAxis { ctx, input, out, lines };
        return op.in_phases(&op.kernel("sum.hip", "sum_serial")?, 1, false, &[Arg::Bytes(&neighbours)]);
    }
    let op = AlongAxis { ctx, input, out, lines: Lines::new(ctx, input, out, axis, true)?.spread(16, 256).split(ctx) };
    op.in_phases(&op.kernel("sum.hip", "sum")?, 1, false, &[])
}

pub(super) fn median(ctx: &Context, input: &Buffer, out: &Buffer, axis: usize) -> Result<Vec<Launch>> {
    let dtype = input.shape().dtype();
    let lines = Lines::new(ctx, input, out, axis, false)?;
    require!(lines.length <= u32::MAX.into(), "median takes an axis of fewer than 2^32 elements");
    let ordering = Arg::from(match dtype.encoding() {
        Encoding::Unsigned => 0u32,
        Encoding::Signed => 1,
        Encoding::Ieee | Encoding::Small(_) => 2,
    });
    let kernel = |name: &str| kernels::builtin(ctx, "median.hip", &format!("median_{name}_{}", dtype.bits_type()));
    if lines.length <= SHORT_LINE {
        return Ok(vec![AlongAxis { ctx, input, out, lines }.launch(&kernel("short")?, false, &[], &[ordering])?]);
    }
    if ctx.capabilities().prefers_serial_blocks {
        let count = lines.count;
        let op = AlongAxis { ctx, input, out, lines: lines.serial(count, 1) };
        return Ok(vec![op.launch(&kernel("serial")?, false, &[], &[ordering])?]);
    }
    let mut lines = lines.spread(16, 256);
    lines.group = lines.group.max(MEDIAN_BAND);
    let op = AlongAxis { ctx, input, out, lines: lines.split(ctx) };
    let kernel = kernel("radix")?;
    let passes = dtype.size() as u32;
    if op.lines.splits == 1 {
        return Ok(vec![op.launch(&kernel, false, &[Arg::Null], &[ordering, 0u32.into()])?]);
    }
    let totals = Buffer::new(ctx, &Shape::new(DType::U32, &[op.lines.count, passes.into(), MEDIAN_BINS])?)?;
    setting(ctx, &totals, 0)?.queue(ctx)?;
    (0..=passes)
        .map(|launch| op.launch(&kernel, launch < passes, &[Arg::Buffer(&totals)], &[ordering, launch.into()]))
        .collect()
}
