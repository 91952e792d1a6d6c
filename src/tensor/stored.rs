//! An array as a file holds it, and its values as a buffer needs them.

use super::{DType, Number, Shape};
use crate::error::{Error, Result, input, require};
use crate::text::size;
use std::io::Read;

pub(crate) struct StoredArray {
    /// With the strides of the file's own order.
    pub(super) stored: Shape,
    /// Whether its elements are bits of a type that the format has no name for.
    pub(super) is_opaque: bool,
    pub(super) big_endian: bool,
}

impl StoredArray {
    /// Row-major and little-endian.
    pub(super) fn plain(stored: Shape) -> Self {
        StoredArray { stored, is_opaque: false, big_endian: false }
    }

    pub(super) fn check_length(self, held: u64) -> Result<Self> {
        let needed = self.stored.storage_bytes();
        require!(
            held >= needed,
            "the file is cut short: its header claims {} of data, and it has {}",
            size(needed),
            size(held)
        );
        Ok(self)
    }

    /// NumPy lacks some types, which people save as opaque bytes or as integers of the same width.
    fn holds_bits_of(&self, wanted: DType) -> bool {
        let own = self.stored.dtype();
        let numpy_lacks = wanted.is_float() && wanted.size() <= 2 && wanted != DType::F16;
        own == wanted
            || (own.size() == wanted.size()
                && (self.is_opaque || (numpy_lacks && !own.is_float() && own != DType::Bool)))
    }

    /// The row-major buffer that it fills, of its own type or of the one `wanted`.
    pub fn shape(&self, wanted: Option<DType>) -> Result<Shape> {
        let own = self.stored.dtype();
        if self.is_opaque && !wanted.is_some_and(|wanted| self.holds_bits_of(wanted)) {
            let example = if own.size() == 1 { "f8e4m3, or another 8-bit float" } else { "bf16" };
            return Err(input!(
                "its elements are {} of no named type; give the type after the name, as in x.npy:{example}",
                size(own.size() as u64)
            ));
        }
        Shape::new(wanted.unwrap_or(own), self.stored.dims())
    }

    /// The values as `wanted`, row-major and little-endian.
    pub(super) fn read(&self, data: &mut dyn Read, wanted: DType) -> Result<Vec<u8>> {
        let own = self.stored.dtype();
        let length = self.stored.storage_bytes();
        let mut bytes = Vec::new();
        let no_room = |_| Error::OutOfMemory(format!("the host has too little memory for {}", self.stored));
        bytes.try_reserve_exact(length as usize).map_err(no_room)?;
        data.take(length).read_to_end(&mut bytes).map_err(|error| input!("the data is corrupt ({error})"))?;
        // An archive holds its data against a checksum at the end.
        data.read(&mut [0]).map_err(|error| input!("the data is corrupt ({error})"))?;
        require!(bytes.len() as u64 == length, "the data is cut short");
        if self.big_endian {
            bytes.chunks_exact_mut(own.size()).for_each(<[u8]>::reverse);
        }
        let bytes = self.stored.gather(bytes)?;
        if self.holds_bits_of(wanted) {
            return Ok(bytes);
        }
        let mut converted = Vec::with_capacity(self.stored.elements() as usize * wanted.size());
        for bits in own.elements(&bytes) {
            converted.extend(&Number::from_bits(own, bits).bits(wanted)?.to_le_bytes()[..wanted.size()]);
        }
        Ok(converted)
    }
}
