//! The forms that an argument takes on the command line and in a program file.

use super::buffer_spec::{BufferSpec, split_file};
use crate::error::{Error, Result, input};
use crate::tensor::{DType, Number, Scalar, Shape};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::str::FromStr;

/// One argument of a step. Parses from a buffer's form, `u32=5`, `null` or `bytes=HEX`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Argument {
    /// A new buffer.
    Buffer(BufferSpec),
    /// A buffer that the program has already.
    Named(String),
    /// A number.
    Scalar(Scalar),
    /// A null pointer.
    Null,
    /// A struct by value.
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
}

impl Argument {
    pub(crate) fn parse_in(text: &str, folder: &Path) -> Result<Self> {
        let lower = text.trim().to_lowercase();
        let parsed = if lower == "null" {
            Ok(Argument::Null)
        } else if lower.contains(':') || split_file(&lower).is_some() {
            BufferSpec::parse_in(text, folder).map(Argument::Buffer)
        } else if let Some(digits) = lower.strip_prefix("bytes=") {
            parse_hex(digits).map(Argument::Bytes)
        } else if let Some((part, value)) =
            lower.split_once('=').and_then(|(name, value)| Some((DType::part_of_complex(name)?, value)))
        {
            parse_complex(part, value).map(Argument::Bytes)
        } else if lower.contains('=') {
            lower.parse().map(Argument::Scalar)
        } else {
            Err(input!("write a buffer (f32:1024 or x.npy), a scalar with its type (u32=5), null, or bytes=HEX"))
        };
        parsed.map_err(|error| error.within(format_args!("argument `{text}`")))
    }
}

/// Reads `1.5-2j`, as Python writes it.
fn parse_complex(part: DType, text: &str) -> Result<Vec<u8>> {
    let text = text.replace([' ', '(', ')'], "");
    let parts = match text.strip_suffix(['j', 'i']) {
        Some(both) => {
            let sign = both.rmatch_indices(['+', '-']).find(|&(at, _)| at > 0 && !both[..at].ends_with('e'));
            sign.map_or(["0", both], |(at, _)| both.split_at(at).into())
        }
        None => [text.as_str(), "0"],
    };
    let bits = parts.into_iter().map(|value| value.parse::<Number>()?.bits(part)).collect::<Result<Vec<_>>>()?;
    Ok(bits.into_iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(part.size())).collect())
}

fn parse_hex(text: &str) -> Result<Vec<u8>> {
    let digits = text.trim_start_matches("0x").chars().filter(|c| !matches!(c, '_' | ' ')).map(|c| c.to_digit(16));
    let digits = digits.collect::<Option<Vec<_>>>().filter(|digits| !digits.is_empty() && digits.len() % 2 == 0);
    let digits = digits
        .ok_or_else(|| input!("write two hexadecimal digits for each byte, in memory order, like bytes=0000803f"))?;
    Ok(digits.chunks(2).map(|pair| (pair[0] << 4 | pair[1]) as u8).collect())
}

impl FromStr for Argument {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse_in(text, Path::new(""))
    }
}

impl From<BufferSpec> for Argument {
    fn from(spec: BufferSpec) -> Self {
        Argument::Buffer(spec)
    }
}

impl From<Shape> for Argument {
    fn from(shape: Shape) -> Self {
        Argument::Buffer(shape.into())
    }
}

impl<T: Into<Scalar>> From<T> for Argument {
    fn from(value: T) -> Self {
        Argument::Scalar(value.into())
    }
}
