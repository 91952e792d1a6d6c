//! Shares out the lines along an axis among threads, and builds `Lines` of kernels/lines.h.

use super::indexer::{Dimension, Dimensions, Indexer};
use super::operands::without;
use super::pointwise::PACK_BYTES;
use crate::device::{Buffer, Context, LaunchConfig};
use crate::error::Result;
use crate::tensor::as_bytes;

/// Fewer neighbours than this would leave most of each memory transaction unused.
const COALESCED: u64 = 16;
/// Blocks for each compute unit at which the device counts as full.
const BLOCKS_PER_UNIT: u64 = 16;
/// A line is split until a thread reads about this many packs of it.
const PACKS_PER_THREAD: u64 = 32;
pub(super) const MOST_SPLITS: u64 = 1024;

pub(super) struct Lines {
    pub count: u64,
    /// In packs.
    pub length: u64,
    /// Elements in a pack.
    pub pack: u64,
    pub group: u64,
    pub block: u64,
    pub splits: u64,
    strides: [u64; 2],
    pub across: bool,
    /// Of the other axes, the one with the shortest steps in the input.
    pub nearest: Dimension,
    /// The number of blocks, if each is one thread.
    serial_blocks: Option<u64>,
    pub indexer: Indexer,
}

impl Lines {
    /// `out` has the axis too, or is the result of reducing it. A thread has a line to itself until that is changed.
    pub fn new(ctx: &Context, input: &Buffer, out: &Buffer, axis: usize, may_pack: bool) -> Result<Self> {
        let shape = input.shape();
        let rank = input.shape().dims().len();
        let keeps_axis = out.shape().dims() == shape.dims();
        let (out_stride, out_strides) = match out.shape().strides() {
            strides if keeps_axis => (strides[axis], without(strides, axis)),
            strides => (0, strides[..rank - 1].to_vec()),
        };
        let others = Dimensions::new(&without(shape.dims(), axis), &[&without(shape.strides(), axis), &out_strides])
            .fastest_first(0);
        let length = shape.dims()[axis];
        let in_stride = shape.strides()[axis];
        let nearest = others.0[0].strides[0];

        let full = PACK_BYTES / shape.dtype().size() as u64;
        let in_packs = |operand: usize, buffer: &Buffer, stride: u64| {
            stride == 1
                && buffer.address().is_multiple_of(PACK_BYTES)
                && others.0.iter().all(|other| other.strides[operand] % full == 0)
        };
        let packed = may_pack
            && length.is_multiple_of(full)
            && in_packs(0, input, in_stride)
            && (!keeps_axis || in_packs(1, out, out_stride));
        let pack = if packed { full } else { 1 };
        Ok(Lines {
            count: others.elements(),
            length: length / pack,
            pack,
            group: 1,
            block: 256,
            splits: 1,
            strides: [in_stride * pack, out_stride * pack],
            across: nearest != 0 && nearest < in_stride,
            nearest: others.0[0].clone(),
            serial_blocks: None,
            indexer: others.indexer(ctx)?,
        })
    }

    /// Gives each line enough threads that each takes at most `per_thread` packs, as far as a block of `most` allows.
    pub fn spread(mut self, per_thread: u64, most: u64) -> Self {
        let wanted = self.length.div_ceil(per_thread).next_power_of_two();
        let (group, neighbours) = match self.across {
            true => (wanted, self.count.next_power_of_two().min(2 * COALESCED)),
            false => (wanted.max(self.length.next_power_of_two().min(COALESCED)), 1),
        };
        self.group = group.min(most / neighbours);
        self.block = (self.group * neighbours).max(256);
        self
    }

    /// Cuts long lines into pieces when there are too few of them to fill the device.
    pub fn split(mut self, ctx: &Context) -> Self {
        if self.blocks() < BLOCKS_PER_UNIT * u64::from(ctx.info().compute_units) {
            self.splits = (self.length / (self.group * PACKS_PER_THREAD)).clamp(1, MOST_SPLITS);
        }
        self
    }

    /// So many blocks of one thread, for each piece.
    pub fn serial(self, blocks: u64, splits: u64) -> Self {
        Lines { block: 1, splits, serial_blocks: Some(blocks), ..self }
    }

    fn blocks(&self) -> u64 {
        self.serial_blocks.unwrap_or(self.count.div_ceil(self.block / self.group))
    }

    /// A block for each piece, or one for each line's pieces together.
    pub fn config(&self, for_each_piece: bool) -> LaunchConfig {
        LaunchConfig::work_items(
            [self.blocks() * self.block, if for_each_piece { self.splits } else { 1 }],
            [self.block as u32],
        )
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let [in_stride, out_stride] = self.strides;
        let own = [
            self.count,
            self.length,
            in_stride,
            out_stride,
            self.group,
            self.across.into(),
            self.length.div_ceil(self.splits),
            self.splits,
        ];
        as_bytes(&[&own[..], &self.indexer.words].concat())
    }
}
