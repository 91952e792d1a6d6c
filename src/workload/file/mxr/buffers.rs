//! The buffers that a compiled program's allocations become.

use super::memory::{Allocation, Memory, Source, Tensor};
use crate::error::Result;
use crate::tensor::{DType, Shape};
use crate::text::join;
use crate::workload::buffer_spec::split_file;
use indexmap::IndexMap;
use rangemap::RangeSet;
use std::collections::HashMap;
use std::ops::Range;

/// Unused parts of an arena are left out in pieces of this size, so that what remains keeps its alignment.
const GRANULE: u64 = 4096;

pub(super) enum Buffer {
    Input(Shape),
    Output(Shape),
    /// With the ranges of the file that hold it.
    Literal(Shape, Vec<Range<u64>>),
    Scratch(Shape),
}

impl Buffer {
    fn shape(&self) -> &Shape {
        let (Buffer::Input(shape) | Buffer::Output(shape) | Buffer::Literal(shape, _) | Buffer::Scratch(shape)) = self;
        shape
    }
}

#[derive(Default)]
pub(super) struct Buffers {
    pub by_name: IndexMap<String, Buffer>,
    /// For each allocation that has one: its buffer's index, and how many bytes into that it starts.
    places: HashMap<usize, (usize, u64)>,
}

/// A parameter's name, with `_` for what would mean something else in a program file.
fn usable_name(parameter: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "_.-".contains(character);
    let name = parameter.replace(|character| !is_plain(character), "_");
    let means_more = name.parse::<DType>().is_ok() || name.eq_ignore_ascii_case("null") || split_file(&name).is_some();
    if name.is_empty() || name.starts_with('.') || means_more { format!("_{}", name.replace('.', "_")) } else { name }
}

impl Buffers {
    /// Inputs come first and in the order of their names, so that each has the same values in any compile of a model.
    pub fn new(memory: &Memory, outputs: &[Option<Tensor>]) -> Result<Self> {
        let mut returned = IndexMap::new();
        for (number, tensor) in outputs.iter().enumerate() {
            if let Some(tensor) = tensor.as_ref().filter(|tensor| memory.allocations[tensor.allocation].is_written) {
                returned.entry(tensor.allocation).or_insert((number, tensor));
            }
        }
        let others =
            memory.allocations.iter().enumerate().filter(|(index, each)| each.is_used && !returned.contains_key(index));
        let others = Vec::from_iter(others);

        let mut buffers = Buffers::default();
        let mut inputs = Vec::from_iter(others.iter().filter_map(|&(index, each)| match &each.source {
            Source::Parameter(name) => Some((name, index, &each.shape)),
            _ => None,
        }));
        inputs.sort_by_key(|(name, ..)| *name);
        for (name, index, shape) in inputs {
            buffers.add(index, usable_name(name), Buffer::Input(shape.clone()));
        }
        for (&index, (number, tensor)) in &returned {
            let whole = &memory.allocations[index].shape;
            let is_whole =
                tensor.shape.storage_bytes() == whole.storage_bytes() && tensor.shape.dtype() == whole.dtype();
            let shape = if is_whole && tensor.shape.elements() == whole.elements() { &tensor.shape } else { whole };
            buffers.add(index, format!("output_{number}"), Buffer::Output(shape.clone()));
        }
        buffers.add_literals_and_temporaries(&others)?;
        Ok(buffers)
    }

    fn add_literals_and_temporaries(&mut self, allocations: &[(usize, &Allocation)]) -> Result<()> {
        let mut literals = 0..;
        let mut arenas = IndexMap::<usize, Vec<(usize, Range<u64>)>>::new();
        for &(index, Allocation { source, shape, .. }) in allocations {
            match source {
                Source::Parameter(_) => {}
                Source::Literal(ranges) => {
                    let flat = Shape::new(shape.dtype(), &[shape.storage_elements()])?;
                    let shape = if shape.is_row_major() { shape.clone() } else { flat };
                    let name = format!("literal_{}", literals.next().unwrap_or_default());
                    self.add(index, name, Buffer::Literal(shape, ranges.clone()));
                }
                Source::InArena { arena, offset } => {
                    arenas.entry(*arena).or_default().push((index, *offset..offset + shape.storage_bytes()))
                }
                Source::Arena => arenas.entry(index).or_default().push((index, 0..shape.storage_bytes())),
                Source::Temporary => self.add(index, "temporary".into(), Buffer::Scratch(shape.clone())),
            }
        }
        arenas.values().try_for_each(|parts| self.add_arena(parts))
    }

    /// Most of an arena may be a workspace for hipBLASLt, which `gemm` has no use for.
    fn add_arena(&mut self, parts: &[(usize, Range<u64>)]) -> Result<()> {
        let granules = |bytes: &Range<u64>| bytes.start / GRANULE..bytes.end.div_ceil(GRANULE);
        let used = RangeSet::from_iter(parts.iter().map(|(_, bytes)| granules(bytes)));
        let mut new_starts = HashMap::new();
        let mut kept = 0;
        for stretch in used.iter() {
            new_starts.insert(stretch.start, kept);
            kept += stretch.end - stretch.start;
        }
        let mut length = 0;
        for (index, bytes) in parts {
            let stretch = used.get(&(bytes.start / GRANULE)).map_or(0, |stretch| stretch.start);
            let offset = bytes.start - (stretch - new_starts[&stretch]) * GRANULE;
            self.places.insert(*index, (self.by_name.len(), offset));
            length = length.max(offset + bytes.end - bytes.start);
        }
        let name = self.unused_name("scratch".into());
        self.by_name.insert(name, Buffer::Scratch(Shape::new(DType::U8, &[length])?));
        Ok(())
    }

    fn add(&mut self, allocation: usize, name: String, buffer: Buffer) {
        self.places.insert(allocation, (self.by_name.len(), 0));
        self.by_name.insert(self.unused_name(name), buffer);
    }

    pub fn unused_name(&self, wanted: String) -> String {
        let mut name = wanted;
        while self.by_name.contains_key(&name) {
            name += &format!("_{}", self.by_name.len());
        }
        name
    }

    /// A tensor as a program file writes it: a buffer's name, or a view.
    pub fn view(&self, tensor: &Tensor) -> String {
        let (index, start) = self.places[&tensor.allocation];
        let Tensor { shape, offset, .. } = tensor;
        let whole = self.by_name[index].shape();
        let mut text = self.by_name.keys()[index].clone();
        if shape == whole {
            return text;
        }
        if shape.dtype() != whole.dtype() {
            text += &format!(":{}", shape.dtype());
        }
        text += &format!(":{}", sizes_and_strides(shape));
        if start + offset > 0 {
            text += &format!(":byte_offset={}", start + offset);
        }
        text
    }
}

pub(super) fn sizes_and_strides(shape: &Shape) -> String {
    let sizes = join(shape.dims(), "x");
    if shape.is_row_major() { sizes } else { format!("{sizes}:strides={}", join(shape.strides(), "x")) }
}
