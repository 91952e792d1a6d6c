//! A part of a buffer, written like a buffer with a name in place of the type: `qkv:128x64:strides=192x1:offset=64`.

use crate::error::{Result, input, require};
use crate::tensor::{Number, Shape};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct View {
    /// In elements.
    pub offset: u64,
    pub shape: Shape,
}

/// The buffer that a name or a view means, and the rest of the text.
pub(crate) fn split_view(text: &str) -> (&str, &str) {
    text.split_at(text.find(':').unwrap_or(text.len()))
}

impl View {
    /// `modifiers` is what follows the name. With no dimensions, it is all of the storage from the offset on.
    pub fn parse(modifiers: &str, whole: &Shape) -> Result<Self> {
        if modifiers.is_empty() {
            return Ok(View { offset: 0, shape: whole.clone() });
        }
        let mut dims = None;
        let mut strides = None;
        let mut offset = None;
        for part in modifiers.to_lowercase().split(':').skip(1).map(str::trim) {
            let is_new = match part.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
                Some(("strides", value)) => strides.replace(Shape::parse_sizes(value)?).is_none(),
                Some(("offset", value)) => {
                    let number = Number::parse_whole::<u64>(value);
                    offset
                        .replace(number.ok_or_else(|| input!("the offset `{value}` is not a count of elements"))?)
                        .is_none()
                }
                Some(("byte_offset", value)) => {
                    let dtype = whole.dtype();
                    let number = Number::parse_whole::<u64>(value);
                    let bytes = number.ok_or_else(|| input!("the offset `{value}` is not a count of bytes"))?;
                    require!(bytes.is_multiple_of(dtype.size() as u64), "byte {bytes} is inside an element of {dtype}");
                    offset.replace(bytes / dtype.size() as u64).is_none()
                }
                None if part.starts_with(|c: char| c.is_ascii_digit()) => {
                    dims.replace(Shape::parse_sizes(part)?).is_none()
                }
                _ => {
                    return Err(input!(
                        "a view takes sizes, `strides=`, and `offset=` or `byte_offset=`, and not `{part}`; its buffer has the type, values and role"
                    ));
                }
            };
            require!(is_new, "`{part}` says a second time what the view is; give one");
        }
        require!(dims.is_some() || strides.is_none(), "strides need the view's sizes too, like x:64x32:strides=96x1");
        let offset = offset.unwrap_or(0);
        let room = whole.storage_elements();
        require!(offset < room, "the offset {offset} is past the end of the buffer, {whole}; it counts elements");
        let shape = Shape::new(whole.dtype(), &dims.unwrap_or_else(|| vec![room - offset]))?;
        let view =
            View { offset, shape: if let Some(strides) = strides { shape.with_strides(&strides)? } else { shape } };
        require!(
            view.span().end <= room,
            "it reaches element {}, and the buffer, {whole}, has {room}",
            view.span().end - 1
        );
        Ok(view)
    }

    fn span(&self) -> Range<u64> {
        self.offset..self.offset + self.shape.storage_elements()
    }

    /// Of two views of one buffer. False only if they surely have no element in common.
    pub fn may_overlap(&self, other: &View) -> bool {
        let own = self.span();
        let others = other.span();
        let are_apart_within = |&row: &u64| {
            // Where each lies within a row of that length, as neighbouring columns of a matrix do.
            let columns = |view: &View| {
                let axes = view.shape.dims().iter().zip(view.shape.strides());
                view.offset % row
                    ..view.offset % row + 1 + axes.map(|(dim, stride)| (dim - 1) * (stride % row)).sum::<u64>()
            };
            let own = columns(self);
            let others = columns(other);
            own.end.max(others.end) <= row && (own.end <= others.start || others.end <= own.start)
        };
        let mut rows = self.shape.strides().iter().filter(|&&stride| stride > 1);
        own.start < others.end && others.start < own.end && !rows.any(are_apart_within)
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
