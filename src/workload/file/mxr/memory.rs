//! The memory of a compiled program: its allocations, and the tensors that lie in them.

use super::format::StoredShape;
use crate::error::{Result, input, require};
use crate::tensor::Shape;
use std::ops::Range;

/// What an allocation is to the program.
pub(super) enum Source {
    Parameter(String),
    /// With the ranges of the file that hold it.
    Literal(Vec<Range<u64>>),
    /// An arena for temporaries.
    Arena,
    /// A temporary, so many bytes into the allocation of this index.
    InArena {
        arena: usize,
        offset: u64,
    },
    /// A temporary with memory of its own.
    Temporary,
}

pub(super) struct Allocation {
    pub source: Source,
    pub shape: Shape,
    /// Whether any step is given a part of it.
    pub is_used: bool,
    pub is_written: bool,
}

#[derive(Clone)]
pub(super) struct Tensor {
    /// Its index among the program's.
    pub allocation: usize,
    /// In bytes.
    pub offset: u64,
    pub shape: Shape,
}

/// What an instruction gives.
#[derive(Clone)]
pub(super) enum Value {
    /// It has no elements.
    Empty,
    Tensor(Tensor),
    Tuple(Vec<Value>),
}

impl Value {
    pub fn tensor(&self) -> Result<&Tensor> {
        match self {
            Value::Tensor(tensor) => Ok(tensor),
            Value::Empty => Err(input!("it is given a tensor with no elements")),
            Value::Tuple(_) => Err(input!("it is given a tuple where it takes a tensor")),
        }
    }

    /// With tuples taken apart. `None` stands for one with no elements.
    pub fn leaves(&self) -> Vec<Option<&Tensor>> {
        match self {
            Value::Empty => vec![None],
            Value::Tensor(tensor) => vec![Some(tensor)],
            Value::Tuple(members) => members.iter().flat_map(Value::leaves).collect(),
        }
    }

    /// Has the structure of `shape`. `place` gives each of its tensors, by its index among the leaves.
    pub fn shaped_like(shape: &StoredShape, mut place: impl FnMut(usize, Shape) -> Result<Tensor>) -> Result<Value> {
        Self::from_leaves(shape, &mut 0, &mut place)
    }

    fn from_leaves(
        shape: &StoredShape,
        next: &mut usize,
        place: &mut dyn FnMut(usize, Shape) -> Result<Tensor>,
    ) -> Result<Value> {
        if let Some(members) = shape.members() {
            return members
                .iter()
                .map(|member| Self::from_leaves(member, next, place))
                .collect::<Result<_>>()
                .map(Value::Tuple);
        }
        *next += 1;
        shape.shape()?.map_or(Ok(Value::Empty), |shape| place(*next - 1, shape).map(Value::Tensor))
    }
}

#[derive(Default)]
pub(super) struct Memory {
    pub allocations: Vec<Allocation>,
}

impl Memory {
    pub fn allocate(&mut self, source: Source, shape: Shape) -> Tensor {
        self.allocations.push(Allocation { source, shape: shape.clone(), is_used: false, is_written: false });
        Tensor { allocation: self.allocations.len() - 1, offset: 0, shape }
    }

    /// The memory so many bytes on from a tensor's start, in another shape.
    pub fn view(&self, of: &Tensor, skipped_bytes: u64, shape: Shape) -> Result<Tensor> {
        let offset = of.offset.saturating_add(skipped_bytes);
        let room = self.allocations[of.allocation].shape.storage_bytes();
        require!(
            offset.saturating_add(shape.storage_bytes()) <= room,
            "{shape} at byte {offset} lies outside its buffer of {room} bytes"
        );
        Ok(Tensor { allocation: of.allocation, offset, shape })
    }

    /// What a `load` takes from a buffer. A tuple's tensors follow each other, those with the widest elements first.
    pub fn load(&mut self, from: &Tensor, skipped_bytes: u64, stored: &StoredShape) -> Result<Value> {
        let shapes = stored.leaves().into_iter().map(StoredShape::shape).collect::<Result<Vec<_>>>()?;
        let mut in_order =
            Vec::from_iter(shapes.iter().enumerate().filter_map(|(index, shape)| Some((index, shape.as_ref()?))));
        in_order.sort_by_key(|(_, shape)| std::cmp::Reverse(shape.dtype().size()));
        let mut offsets = vec![0; shapes.len()];
        let mut end = skipped_bytes;
        for (index, shape) in in_order {
            offsets[index] = end;
            end = end.saturating_add(shape.storage_bytes());
        }
        Value::shaped_like(stored, |index, shape| {
            let part = self.view(from, offsets[index], shape)?;
            Ok(match self.allocations[from.allocation].source {
                Source::Arena => {
                    self.allocate(Source::InArena { arena: from.allocation, offset: part.offset }, part.shape)
                }
                _ => part,
            })
        })
    }
}
