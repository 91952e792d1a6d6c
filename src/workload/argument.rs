//! The forms that an argument takes on the command line and in a program file.

use super::buffer_spec::{BufferSpec, split_file};
use super::vectors::parse_vector;
use crate::error::{Error, Result, input, require};
use crate::tensor::{Number, Scalar, Shape};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::str::FromStr;

/// One argument of a step. Parses from a buffer's form, `u32=5`, `float2=1,2`, `(f32:64, u32=64)`, `null` or `bytes=HEX`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Argument {
    /// A new buffer.
    Buffer(BufferSpec),
    /// A buffer that the program has already, or a view of one such as `qkv:offset=768`.
    Named(String),
    /// A number.
    Scalar(Scalar),
    /// A null pointer.
    Null,
    /// A struct by value, as its bytes.
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
    /// One of HIP's vectors, such as `float4`. Its lanes are of one type.
    Vector(Vec<Scalar>),
    /// A struct or an array by value, as its fields in order. A buffer among them is a pointer.
    Struct(Vec<Argument>),
}

const DEEPEST_STRUCT: usize = 16;

/// Gives the argument for a text that is a buffer's name or a view of one.
pub(crate) type FindName<'a> = &'a dyn Fn(&str) -> Option<Result<Argument>>;

impl Argument {
    pub(crate) fn parse_in(text: &str, folder: &Path, named: FindName) -> Result<Self> {
        if let Some(argument) = named(text) {
            return argument;
        }
        let lower = text.trim().to_lowercase();
        let parsed = if lower == "null" {
            Ok(Argument::Null)
        } else if lower.starts_with(['(', '{']) && (lower.ends_with([')', '}']) || split_file(&lower).is_none()) {
            let field = |field: &&str| Self::parse_in(field, folder, named);
            return fields_of(text.trim())?.iter().map(field).collect::<Result<_>>().map(Argument::Struct);
        } else if lower.contains(':') || split_file(&lower).is_some() {
            BufferSpec::parse_in(text, folder).map(Argument::Buffer)
        } else if let Some(digits) = lower.strip_prefix("bytes=") {
            parse_hex(digits).map(Argument::Bytes)
        } else if let Some(lanes) = lower.split_once('=').and_then(|(name, values)| parse_vector(name, values)) {
            lanes.map(Argument::Vector)
        } else if lower.contains('=') {
            lower.parse().map(Argument::Scalar)
        } else {
            Err(input!(
                "write a buffer (f32:1024 or x.npy), a scalar with its type (u32=5), a struct like '(f32:64, u32=64)', or null"
            ))
        };
        parsed.map_err(|error| error.within(format_args!("argument `{text}`")))
    }

    /// Itself, or what is not a struct among its fields.
    pub(super) fn leaves(&self) -> Vec<&Argument> {
        if let Argument::Struct(fields) = self {
            fields.iter().flat_map(Argument::leaves).collect()
        } else {
            vec![self]
        }
    }

    pub(super) fn leaves_mut(&mut self) -> Vec<&mut Argument> {
        if let Argument::Struct(fields) = self {
            fields.iter_mut().flat_map(Argument::leaves_mut).collect()
        } else {
            vec![self]
        }
    }
}

/// What is between the commas of a bracketed list. A bare number goes on the vector before it.
fn fields_of(text: &str) -> Result<Vec<&str>> {
    let mut fields = Vec::new();
    let mut depth = 0;
    let mut start = 1;
    let is_lane =
        |rest: &str| rest.split([',', ')', '}']).next().is_some_and(|word| word.trim().parse::<Number>().is_ok());
    for (at, c) in text.char_indices() {
        require!(depth > 0 || at == 0, "argument `{text}`: something follows the struct's last bracket");
        depth = depth + usize::from("({[".contains(c)) - usize::from(")}]".contains(c));
        require!(depth <= DEEPEST_STRUCT, "a struct is nested more than {DEEPEST_STRUCT} deep");
        if depth == 0 || (depth == 1 && c == ',' && !is_lane(&text[at + 1..])) {
            fields.extend(Some(text[start..at].trim()).filter(|field| depth > 0 || !field.is_empty()));
            start = at + 1;
        }
    }
    require!(depth == 0, "argument `{text}`: the struct has no closing bracket; in a shell, put all of it in quotes");
    Ok(fields)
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
        Self::parse_in(text, Path::new(""), &|_| None)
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

macro_rules! from_scalars {
    ($($type:ty),*) => {$(
        impl From<$type> for Argument {
            fn from(value: $type) -> Self {
                Argument::Scalar(value.into())
            }
        }
    )*};
}
from_scalars!(Scalar, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64);
