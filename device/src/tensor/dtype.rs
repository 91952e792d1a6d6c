use super::Minifloat;
use crate::error::{Error, Result, input};
use crate::text::suggest;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

/// The type of a buffer's elements, or of a scalar. Parses from `f32`, `float32`, `half` and the like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum DType {
    F64,
    F32,
    F16,
    Bf16,
    F8E4M3,
    F8E5M2,
    F8E4M3Fnuz,
    F8E5M2Fnuz,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    Bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Unsigned,
    Signed,
    /// f32 or f64.
    Ieee,
    Small(Minifloat),
}

/// Each type's size and names, its own name first. In the order of the enum.
const TYPES: [(DType, usize, &[&str]); 17] = [
    (DType::F64, 8, &["f64", "float64", "fp64", "double"]),
    (DType::F32, 4, &["f32", "float32", "fp32", "float"]),
    (DType::F16, 2, &["f16", "float16", "fp16", "half"]),
    (DType::Bf16, 2, &["bf16", "bfloat16"]),
    (DType::F8E4M3, 1, &["f8e4m3", "fp8e4m3", "f8e4m3fn", "fp8e4m3fn", "float8e4m3fn", "float8e4m3"]),
    (DType::F8E5M2, 1, &["f8e5m2", "fp8e5m2", "float8e5m2"]),
    (DType::F8E4M3Fnuz, 1, &["f8e4m3fnuz", "fp8e4m3fnuz", "float8e4m3fnuz"]),
    (DType::F8E5M2Fnuz, 1, &["f8e5m2fnuz", "fp8e5m2fnuz", "float8e5m2fnuz"]),
    (DType::I8, 1, &["i8", "int8", "char"]),
    (DType::I16, 2, &["i16", "int16", "short"]),
    (DType::I32, 4, &["i32", "int32", "int"]),
    (DType::I64, 8, &["i64", "int64", "long"]),
    (DType::U8, 1, &["u8", "uint8", "uchar"]),
    (DType::U16, 2, &["u16", "uint16", "ushort"]),
    (DType::U32, 4, &["u32", "uint32", "uint", "unsigned"]),
    (DType::U64, 8, &["u64", "uint64", "ulong", "size"]),
    (DType::Bool, 1, &["bool", "boolean"]),
];

impl DType {
    /// Bytes in one element.
    pub fn size(self) -> usize {
        TYPES[self as usize].1
    }

    /// The type of each part, if `name` is a complex type's. A complex number is a pair of them, as a `float2` is.
    #[doc(hidden)]
    pub fn part_of_complex(name: &str) -> Option<DType> {
        match name.trim().to_lowercase().as_str() {
            "c32" | "complex32" => Some(DType::F16),
            "c64" | "complex64" => Some(DType::F32),
            "c128" | "complex128" => Some(DType::F64),
            _ => None,
        }
    }

    #[doc(hidden)]
    pub fn encoding(self) -> Encoding {
        use DType::*;
        match self {
            F64 | F32 => Encoding::Ieee,
            F16 => Encoding::Small(Minifloat::F16),
            Bf16 => Encoding::Small(Minifloat::BF16),
            F8E4M3 => Encoding::Small(Minifloat::E4M3),
            F8E5M2 => Encoding::Small(Minifloat::E5M2),
            F8E4M3Fnuz => Encoding::Small(Minifloat::E4M3_FNUZ),
            F8E5M2Fnuz => Encoding::Small(Minifloat::E5M2_FNUZ),
            I8 | I16 | I32 | I64 => Encoding::Signed,
            U8 | U16 | U32 | U64 | Bool => Encoding::Unsigned,
        }
    }

    #[doc(hidden)]
    pub fn is_float(self) -> bool {
        self.whole_range().is_none()
    }

    /// The values of an integer type.
    #[doc(hidden)]
    pub fn whole_range(self) -> Option<Range<i128>> {
        let bits = if self == DType::Bool { 1 } else { 8 * self.size() };
        match self.encoding() {
            Encoding::Unsigned => Some(0..1 << bits),
            Encoding::Signed => Some(-(1 << (bits - 1))..1 << (bits - 1)),
            _ => None,
        }
    }

    /// Whether a kernel's pointer to this type may be meant for `given`. Integers often carry packed data, and narrow
    /// floats come as their bits from hosts that have no such type.
    #[doc(hidden)]
    pub fn may_read(self, given: DType) -> bool {
        let is_raw_bits = !given.is_float() && (given.size() == 1 || (given.size() == 2 && self.size() == 2));
        self == given || !self.is_float() || is_raw_bits
    }

    /// The unsigned type of the same width.
    #[doc(hidden)]
    pub fn bits_type(self) -> DType {
        [DType::U8, DType::U16, DType::U32, DType::U64][self.size().ilog2() as usize]
    }

    /// All of an element's bits set.
    pub(crate) fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.size())
    }

    /// The bits of the nearest value of this float type.
    #[doc(hidden)]
    pub fn round(self, value: f64) -> u64 {
        match self.encoding() {
            Encoding::Small(format) => format.encode(value),
            _ if self == DType::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    #[doc(hidden)]
    pub fn largest_float(self) -> f64 {
        match self.encoding() {
            Encoding::Small(format) => format.decode(format.largest),
            _ if self == DType::F32 => f32::MAX.into(),
            _ => f64::MAX,
        }
    }

    #[doc(hidden)]
    pub fn decode(self, bits: u64) -> f64 {
        let unused = 64 - 8 * self.size();
        match self.encoding() {
            Encoding::Unsigned => bits as f64,
            Encoding::Signed => (((bits << unused) as i64) >> unused) as f64,
            Encoding::Ieee if self == DType::F32 => f32::from_bits(bits as u32).into(),
            Encoding::Ieee => f64::from_bits(bits),
            Encoding::Small(format) => format.decode(bits),
        }
    }

    /// An element as text, with no digit lost and none made up.
    #[doc(hidden)]
    pub fn spell(self, bits: u64) -> String {
        let unused = 64 - 8 * self.size();
        match self.encoding() {
            Encoding::Unsigned => bits.to_string(),
            Encoding::Signed => (((bits << unused) as i64) >> unused).to_string(),
            _ if self == DType::F64 => format!("{:?}", self.decode(bits)),
            _ => format!("{:?}", self.decode(bits) as f32),
        }
    }

    /// The bits of each element in `bytes`.
    #[doc(hidden)]
    pub fn elements(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        bytes
            .chunks_exact(self.size())
            .map(|element| element.iter().rev().fold(0, |bits, &byte| bits << 8 | byte as u64))
    }

    /// `(mask, pattern)` such that `bits & mask == pattern` for infinities and NaNs alone.
    #[doc(hidden)]
    pub fn not_finite(self) -> (u64, u64) {
        let exponent = match self {
            DType::F64 => 0x7ff << 52,
            DType::F32 => 0xff << 23,
            DType::F16 => 0x7c00,
            DType::Bf16 => 0x7f80,
            DType::F8E4M3 => 0x7f,
            DType::F8E5M2 => 0x7c,
            DType::F8E4M3Fnuz | DType::F8E5M2Fnuz => return (0xff, 0x80),
            _ => return (0, 1),
        };
        (exponent, exponent)
    }

    /// Two different values for an output to start as. Floats get NaNs with payloads that arithmetic does not make.
    #[doc(hidden)]
    pub fn markers(self) -> [u64; 2] {
        match self {
            DType::F64 => [0x7ffd_a5a5_a5a5_a5a5, 0x7ffa_5a5a_5a5a_5a5a],
            DType::F32 => [0x7fe5_a5a5, 0x7fda_5a5a],
            DType::F16 => [0x7fa5, 0x7e5a],
            DType::Bf16 => [0x7fe5, 0x7fda],
            DType::F8E4M3 | DType::F8E5M2 => [0x7f, 0xff],
            DType::F8E4M3Fnuz | DType::F8E5M2Fnuz => [0x80, 0x5a],
            _ => [0xa5a5_a5a5_a5a5_a5a5 & self.mask(), 0x5a5a_5a5a_5a5a_5a5a & self.mask()],
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(TYPES[*self as usize].2[0])
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_lowercase();
        let name = lower.trim_end_matches("_t").replace('_', "");
        let found = TYPES.iter().find(|(_, _, names)| names.contains(&name.as_str()));
        found
            .map(|row| row.0)
            .ok_or_else(|| input!("unknown type `{text}`; {}", suggest(text, TYPES.map(|row| row.2[0]))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_parses_in_any_case() {
        for (dtype, _, names) in TYPES {
            assert_eq!(dtype.to_string(), names[0]);
            for name in names {
                assert_eq!(name.to_uppercase().parse::<DType>().unwrap(), dtype);
            }
        }
        assert_eq!("float8_e4m3fnuz".parse::<DType>().unwrap(), DType::F8E4M3Fnuz);
        assert_eq!("uint32_t".parse::<DType>().unwrap(), DType::U32);
    }

    #[test]
    fn the_not_finite_pattern_agrees_with_decoding() {
        for (dtype, ..) in TYPES.into_iter().filter(|row| row.1 <= 2) {
            let (mask, pattern) = dtype.not_finite();
            for bits in 0..=dtype.mask() {
                assert_eq!(bits & mask == pattern, !dtype.decode(bits).is_finite(), "{dtype} {bits:#x}");
            }
            assert_eq!(dtype.decode(dtype.markers()[0]).is_nan(), dtype.is_float());
        }
    }
}
