use super::DType;
use crate::error::{Error, Result, input, require};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// A number as a user wrote it. Whole numbers stay exact, which an `f64` could not promise for 64-bit types.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Number(Written);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Written {
    Whole(i128),
    Real(f64),
}

impl Number {
    #[doc(hidden)]
    pub fn real(self) -> f64 {
        match self.0 {
            Written::Whole(value) => value as f64,
            Written::Real(value) => value,
        }
    }

    #[doc(hidden)]
    pub fn whole(self) -> Option<i128> {
        match self.0 {
            Written::Whole(value) => Some(value),
            Written::Real(value) => (value.fract() == 0.0).then_some(value as i128),
        }
    }

    /// A whole number in any spelling, if it fits in `T`.
    #[doc(hidden)]
    pub fn parse_whole<T: TryFrom<i128>>(text: &str) -> Option<T> {
        // `_1` is a name.
        if text.trim().starts_with('_') {
            return None;
        }
        text.parse::<Number>().ok()?.whole()?.try_into().ok()
    }

    #[doc(hidden)]
    pub fn from_bits(dtype: DType, bits: u64) -> Self {
        match dtype {
            DType::U64 => Number(Written::Whole(bits.into())),
            DType::I64 => (bits as i64).into(),
            _ => dtype.decode(bits).into(),
        }
    }

    /// This number as an element of `dtype`, if it fits.
    #[doc(hidden)]
    pub fn bits(self, dtype: DType) -> Result<u64> {
        let Some(range) = dtype.whole_range() else {
            let value = self.real();
            let largest = dtype.largest_float();
            let bits = dtype.round(value);
            let fits = value.is_nan() || value.abs() <= largest || dtype.decode(bits) == value;
            // f32's largest value, written to eight digits, lies just above it.
            let rounds_to_largest = dtype == DType::F32 && dtype.decode(bits).is_finite();
            require!(fits || rounds_to_largest, "{self} does not fit in {dtype}, whose largest value is {largest:e}");
            return Ok(bits);
        };
        let value = self.whole().ok_or_else(|| input!("{dtype} takes whole numbers, not {self}"))?;
        require!(range.contains(&value), "{self} does not fit in {dtype}: use {} to {}", range.start, range.end - 1);
        Ok(value as u64 & dtype.mask())
    }
}

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        Number(Written::Real(value))
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Number(Written::Whole(value.into()))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            Written::Whole(value) => write!(formatter, "{value}"),
            Written::Real(value) => write!(formatter, "{value:?}"),
        }
    }
}

impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let plain = text.trim().replace('_', "").to_lowercase();
        let whole = match (plain.as_str(), plain.strip_prefix("0x")) {
            ("true", _) => Some(1),
            ("false", _) => Some(0),
            // An integer has no negative zero.
            ("-0", _) => None,
            (_, Some(digits)) => i128::from_str_radix(digits, 16).ok(),
            _ => plain.parse().ok(),
        };
        let real = plain.parse::<f64>().ok().filter(|value| !value.is_infinite() || plain.contains("inf"));
        let written = whole.map(Written::Whole).or(real.map(Written::Real));
        written.map(Number).ok_or_else(|| input!("`{text}` is not a number; write one like 5, -0.25 or 1e-3"))
    }
}

/// A typed value that a kernel takes by value. Parses from `u32=5`, and converts from Rust's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedScalar")]
pub struct Scalar {
    #[doc(hidden)]
    pub dtype: DType,
    #[doc(hidden)]
    pub bits: u64,
}

#[derive(Deserialize)]
struct UncheckedScalar {
    dtype: DType,
    bits: u64,
}

impl TryFrom<UncheckedScalar> for Scalar {
    type Error = Error;

    fn try_from(UncheckedScalar { dtype, bits }: UncheckedScalar) -> Result<Self> {
        let width = if dtype == DType::Bool { 1 } else { 8 * dtype.size() };
        require!(u128::from(bits) >> width == 0, "the bits {bits:#x} do not fit in {dtype}");
        Ok(Scalar { dtype, bits })
    }
}

impl Scalar {
    /// Fails if `value` does not fit in `dtype`.
    pub fn new(dtype: DType, value: impl Into<Number>) -> Result<Self> {
        Ok(Scalar { dtype, bits: value.into().bits(dtype)? })
    }

    /// As it is parsed.
    #[doc(hidden)]
    pub fn form(self) -> String {
        match self.dtype {
            DType::U64 => format!("u64={}", self.bits),
            DType::I64 => format!("i64={}", self.bits as i64),
            DType::F32 => format!("f32={}", f32::from_bits(self.bits as u32)),
            dtype => format!("{dtype}={}", dtype.decode(self.bits)),
        }
    }
}

impl FromStr for Scalar {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (dtype, value) = text.split_once('=').ok_or_else(|| input!("write a scalar as TYPE=VALUE, like u32=5"))?;
        Scalar::new(dtype.parse()?, value.parse::<Number>()?)
    }
}

macro_rules! scalar_from {
    ($($rust:ty => $dtype:ident),*) => {$(
        impl From<$rust> for Scalar {
            fn from(value: $rust) -> Self {
                let mut bytes = [0; 8];
                bytes[..size_of::<$rust>()].copy_from_slice(&value.to_le_bytes());
                Scalar { dtype: DType::$dtype, bits: u64::from_le_bytes(bytes) }
            }
        }
    )*};
}
scalar_from!(f64 => F64, f32 => F32, i8 => I8, i16 => I16, i32 => I32, i64 => I64, u8 => U8, u16 => U16, u32 => U32, u64 => U64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_keep_their_exact_bits() {
        for (text, expected) in [
            ("u64=18446744073709551615", Scalar::from(u64::MAX)),
            ("i8=-128", i8::MIN.into()),
            ("u32=1e6", 1_000_000u32.into()),
            ("u32=0xff", 255u32.into()),
            ("f32=3.4028235e38", f32::MAX.into()),
            ("f32=-inf", f32::NEG_INFINITY.into()),
        ] {
            assert_eq!(text.parse::<Scalar>().unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn a_value_that_does_not_fit_is_refused() {
        for text in
            ["u8=256", "u32=-1", "i32=0.5", "f16=70000", "f32=1e39", "f64=1e999", "bool=2", "f8e4m3=inf", "i32=nan"]
        {
            assert!(text.parse::<Scalar>().is_err(), "{text}");
        }
    }
}
