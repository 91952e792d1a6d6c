//! A part of a buffer, written like a buffer after its name: `qkv:128x64:strides=192x1:offset=64`, `arena:f16:64`.

use crate::device::Buffer;
use crate::error::{Result, input, require};
use crate::tensor::{DType, Number, Shape};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct View {
    pub byte_offset: u64,
    pub shape: Shape,
}

/// The buffer that a name or a view means, and the rest of the text.
pub(crate) fn split_view(text: &str) -> (&str, &str) {
    text.split_at(text.find(':').unwrap_or(text.len()))
}

/// In bytes, from the text of `offset=` or of `byte_offset=`.
fn parse_offset(name: &str, value: &str, dtype: DType) -> Result<u64> {
    let size = dtype.size() as u64;
    let number = Number::parse_whole::<u64>(value);
    if name == "offset" {
        let elements = number.ok_or_else(|| input!("the offset `{value}` is not a count of elements"))?;
        return Ok(elements.saturating_mul(size));
    }
    let bytes = number.ok_or_else(|| input!("the offset `{value}` is not a count of bytes"))?;
    require!(bytes.is_multiple_of(size), "byte {bytes} is inside an element of {dtype}");
    Ok(bytes)
}

impl View {
    /// `modifiers` is what follows the name. With no dimensions, it is all of the storage from the offset on.
    pub fn parse(modifiers: &str, whole: &Shape) -> Result<Self> {
        if modifiers.is_empty() {
            return Ok(View { byte_offset: 0, shape: whole.clone() });
        }
        let lower = modifiers.to_lowercase();
        let mut parts = lower.split(':').skip(1).map(str::trim).peekable();
        let own_type = parts.next_if(|part| part.parse::<DType>().is_ok());
        let dtype = own_type.map_or(Ok(whole.dtype()), str::parse)?;
        let mut dims = None;
        let mut strides = None;
        let mut byte_offset = None;
        for part in parts {
            let is_new = match part.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
                Some(("strides", value)) => strides.replace(Shape::parse_sizes(value)?).is_none(),
                Some((name @ ("offset" | "byte_offset"), value)) => {
                    byte_offset.replace(parse_offset(name, value, dtype)?).is_none()
                }
                None if part.starts_with(|c: char| c.is_ascii_digit()) => {
                    dims.replace(Shape::parse_sizes(part)?).is_none()
                }
                _ => {
                    return Err(input!(
                        "a view takes a type first, sizes, `strides=`, and `offset=` or `byte_offset=`, and not `{part}`; its buffer has the values and the role"
                    ));
                }
            };
            require!(is_new, "`{part}` says a second time what the view is; give one");
        }
        require!(dims.is_some() || strides.is_none(), "strides need the view's sizes too, like x:64x32:strides=96x1");
        let byte_offset = byte_offset.unwrap_or(0);
        let [offset, room] = [byte_offset, whole.storage_bytes()].map(|bytes| bytes / dtype.size() as u64);
        require!(offset < room, "the offset {offset} is past the end of the buffer, {whole}; it counts elements");
        let shape = Shape::new(dtype, &dims.unwrap_or_else(|| vec![room - offset]))?;
        let shape = if let Some(strides) = strides { shape.with_strides(&strides)? } else { shape };
        let end = offset + shape.storage_elements();
        require!(end <= room, "it reaches element {}, and the buffer, {whole}, has {room}", end - 1);
        Ok(View { byte_offset, shape })
    }

    /// This part of the buffer whose shape it was parsed against.
    pub fn of(&self, whole: &Buffer) -> Result<Buffer> {
        let bytes = whole.retyped(&Shape::new(DType::U8, &[whole.shape().storage_bytes()])?);
        Ok(bytes.part(self.byte_offset, self.shape.storage_bytes())?.retyped(&self.shape))
    }

    pub fn bytes(&self) -> Range<u64> {
        self.byte_offset..self.byte_offset + self.shape.storage_bytes()
    }

    fn element_size(&self) -> u64 {
        self.shape.dtype().size() as u64
    }

    /// Where it lies within rows of so many bytes, as neighbouring columns of a matrix do.
    fn columns(&self, row: u64) -> Range<u64> {
        let axes = self.shape.dims().iter().zip(self.shape.strides());
        let reach = axes.map(|(dim, stride)| (dim - 1) * (stride.saturating_mul(self.element_size()) % row));
        let start = self.byte_offset % row;
        start..start + self.element_size() + reach.sum::<u64>()
    }

    /// Of two views of one buffer. False only if they surely have no byte in common.
    pub fn may_overlap(&self, other: &View) -> bool {
        let are_apart = |own: Range<u64>, others: Range<u64>| own.end <= others.start || others.end <= own.start;
        let are_apart_within = |row: u64| {
            let [own, others] = [self, other].map(|view| view.columns(row));
            own.end.max(others.end) <= row && are_apart(own, others)
        };
        let strides = self.shape.strides().iter().filter(|&&stride| stride > 1);
        let mut rows = strides.map(|stride| stride.saturating_mul(self.element_size()));
        !are_apart(self.bytes(), other.bytes()) && !rows.any(are_apart_within)
    }
}

#[test]
fn columns_of_one_matrix_do_not_overlap() {
    let view = |text: &str| View::parse(text, &"f32:4x12".parse().unwrap()).unwrap();
    let columns = |offset: u64| view(&format!(":3x4:strides=12x1:offset={offset}"));
    assert_eq!(
        [0, 3, 4, 8, 10, 12].map(|offset| columns(0).may_overlap(&columns(offset))),
        [true, true, false, false, true, true]
    );
    assert!(!view(":24").may_overlap(&view(":offset=24")) && view(":25").may_overlap(&view(":offset=24")));
}

#[test]
fn a_view_with_a_type_counts_in_that_type() {
    let view = |text: &str| View::parse(text, &"u8:33".parse().unwrap());
    assert_eq!(view(":f32:2x2:offset=4").unwrap().bytes(), 16..32);
    assert_eq!(view(":f16:byte_offset=2").unwrap().shape.to_string(), "f16:15");
    assert!(view(":f32:9").is_err() && view(":f32:1:byte_offset=2").is_err());
    assert!(view(":f64:1").unwrap().may_overlap(&view(":f16:1:offset=3").unwrap()));
    assert!(!view(":f64:1").unwrap().may_overlap(&view(":f16:1:offset=4").unwrap()));
}
