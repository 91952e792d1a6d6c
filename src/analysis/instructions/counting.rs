//! Counts a kernel's instructions, in all and in each innermost loop.

use super::classes::{Decoded, Next};
use crate::analysis::flow::Flow;
use crate::results::{InstructionClass, Instructions};
use std::collections::BTreeMap;
use std::rc::Rc;

/// An instruction of one kernel.
pub(super) struct Placed {
    pub offset: u64,
    pub decoded: Rc<Decoded>,
    pub target: Option<u64>,
    pub class: InstructionClass,
}

fn count<'a>(instructions: impl IntoIterator<Item = &'a Placed>) -> Instructions {
    let mut by_class = [0; InstructionClass::ALL.len()];
    let mut widths = BTreeMap::<_, u32>::new();
    let mut offset = u64::MAX;
    for Placed { offset: own_offset, decoded, class, .. } in instructions {
        offset = offset.min(*own_offset);
        by_class[*class as usize] += 1;
        if let Some(width) = decoded.width {
            *widths.entry((*class, width)).or_default() += 1;
        }
    }
    let mut counted = Instructions::default();
    counted.offset = offset;
    counted.total = by_class.iter().sum();
    counted.by_class = InstructionClass::ALL.iter().copied().zip(by_class).collect();
    for ((class, (is_store, bytes)), number) in widths {
        let name = match class {
            InstructionClass::Lds | InstructionClass::Scratch if is_store => format!("{class}_store"),
            InstructionClass::Lds | InstructionClass::Scratch => format!("{class}_load"),
            _ => class.to_string(),
        };
        counted.widths.entry(name).or_default().insert(bytes, number);
    }
    counted
}

/// The runs of instructions that control enters only at the start of, and leaves only at the end of.
fn basic_blocks(instructions: &[Placed]) -> Vec<&[Placed]> {
    let mut targets = Vec::from_iter(instructions.iter().filter_map(|instruction| instruction.target));
    targets.sort_unstable();
    let goes_on =
        |one: &Placed, next: &Placed| one.decoded.next == Next::Follows && targets.binary_search(&next.offset).is_err();
    instructions.chunk_by(goes_on).collect()
}

pub(super) fn count_kernel(instructions: &[Placed]) -> Instructions {
    let blocks = basic_blocks(instructions);
    let mut edges = Vec::new();
    for (index, last) in blocks.iter().filter_map(|block| block.last()).enumerate() {
        if matches!(last.decoded.next, Next::Follows | Next::MayJump) && index + 1 < blocks.len() {
            edges.push((index, index + 1));
        }
        let target = last.target.and_then(|offset| blocks.binary_search_by_key(&offset, |block| block[0].offset).ok());
        edges.extend(target.map(|target| (index, target)));
    }
    let mut counted = count(instructions);
    if edges.iter().any(|(from, to)| to <= from) {
        let innermost = Flow::new(blocks.len(), edges).loops.into_iter().filter(|each| each.is_innermost);
        counted.loops = innermost.map(|each| count(each.members.iter().flat_map(|&block| blocks[block]))).collect();
        counted.loops.sort_by_key(|each| each.offset);
    }
    counted
}
