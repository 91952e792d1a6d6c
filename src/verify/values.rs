use crate::device::{Buffer, Context};
use crate::error::Result;
use crate::tensor::{Encoding, Minifloat, as_bytes};
use crate::workload::Dimensions;

/// `Values` of kernels/compare.hip: a buffer that is read in row-major order.
pub(super) struct Values {
    pub bytes: Vec<u8>,
    _table: Option<Buffer>,
}

impl Values {
    pub fn new(ctx: &Context, buffer: &Buffer) -> Result<Self> {
        let shape = buffer.shape();
        let dtype = buffer.shape().dtype();
        let (kind, format) = match dtype.encoding() {
            Encoding::Unsigned => (0, Minifloat::default()),
            Encoding::Signed => (1, Minifloat::default()),
            Encoding::Ieee => (2, Minifloat::default()),
            Encoding::Small(format) => (3, format),
        };
        let indexer = Dimensions::new(shape.dims(), &[shape.strides()]).merged().indexer(ctx)?;
        let words =
            [&[buffer.address_on(ctx)?, dtype.size() as u64, kind][..], &format.words(), &indexer.words].concat();
        Ok(Values { bytes: as_bytes(&words), _table: indexer.table })
    }
}
