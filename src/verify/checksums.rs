use super::scan::checksum;
use crate::device::{Buffer, Context, Launch};
use crate::error::Result;
use crate::tensor::DType;
use crate::workload::Slot;

/// Checksums of some buffers that are queued among other work, to tell later whether any has changed since.
pub(crate) struct Checksums {
    launches: Vec<Launch>,
    sums: Buffer,
}

impl Checksums {
    /// Each reads at most `most` elements, if that is given.
    pub fn new(ctx: &Context, slots: &[&Slot], most: Option<u64>) -> Result<Self> {
        let sums = Buffer::from_words(ctx, &vec![0; slots.len().max(1)])?;
        let bind = |(slot, place): (&&Slot, u64)| checksum(ctx, slot, most, &sums.part(place, 1)?);
        Ok(Checksums { launches: slots.iter().zip(0..).map(bind).collect::<Result<_>>()?, sums })
    }

    /// Does not wait. Call it once.
    pub fn queue(&self, ctx: &Context) -> Result<()> {
        self.launches.iter().try_for_each(|launch| launch.queue(ctx))
    }

    /// The place of the first buffer that differs from what it was at [`Checksums::queue`].
    pub fn first_changed(&self, ctx: &Context) -> Result<Option<usize>> {
        let once = self.sums.to_bytes(ctx)?;
        self.queue(ctx)?;
        let twice = self.sums.to_bytes(ctx)?;
        let mut pairs = DType::U64.elements(&once).zip(DType::U64.elements(&twice));
        Ok(pairs.position(|(once, twice)| twice != once.wrapping_mul(2)))
    }
}
