//! Lays out a struct's fields as a C++ compiler does.

use super::Argument;
use crate::tensor::Scalar;

fn bytes_of(scalar: &Scalar) -> impl Iterator<Item = u8> + use<> {
    scalar.bits.to_le_bytes().into_iter().take(scalar.dtype.size())
}

impl Argument {
    /// What a kernel is passed for it. `None` if it is or has a buffer.
    #[doc(hidden)]
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        self.pack(&|_| None).map(|(bytes, _)| bytes)
    }

    /// Its bytes and its alignment.
    pub(super) fn pack(&self, address_of: &dyn Fn(&str) -> Option<u64>) -> Option<(Vec<u8>, usize)> {
        Some(match self {
            Argument::Buffer(_) => return None,
            Argument::Named(name) => (address_of(name)?.to_le_bytes().into(), 8),
            Argument::Null => (vec![0; 8], 8),
            Argument::Scalar(scalar) => (bytes_of(scalar).collect(), scalar.dtype.size()),
            Argument::Bytes(bytes) => (bytes.clone(), 1),
            Argument::Vector(lanes) => {
                let bytes = Vec::from_iter(lanes.iter().flat_map(bytes_of));
                // One of three lanes is aligned as a lane is.
                let alignment = if bytes.len().is_power_of_two() { bytes.len() } else { lanes.first()?.dtype.size() };
                (bytes, alignment)
            }
            Argument::Struct(fields) => {
                let mut all = Vec::new();
                let mut strictest = 1;
                for field in fields {
                    let (bytes, alignment) = field.pack(address_of)?;
                    all.resize(all.len().next_multiple_of(alignment), 0);
                    all.extend(bytes);
                    strictest = strictest.max(alignment);
                }
                // An empty struct has one byte.
                all.resize(all.len().max(1).next_multiple_of(strictest), 0);
                (all, strictest)
            }
        })
    }
}
