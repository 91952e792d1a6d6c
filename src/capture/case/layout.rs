//! Which parts of a snapshot become buffers.

use super::memory::Addresses;
use super::snapshot::{ALIGNMENT, Snapshot};
use rangemap::RangeSet;
use std::collections::BTreeSet;

/// How much is kept of an allocation that may be a pool.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    /// So many bytes from each pointer on, with a new buffer at each argument's.
    Forward(u64),
    /// So many on both sides. Pointers that are near each other share a buffer.
    Around(u64),
    Whole,
    /// Allocations that touch are one buffer too, as a pointer past the end of one looks like the start of the next.
    Joined,
}

#[derive(Clone, PartialEq)]
pub(super) struct Layout {
    /// In order, and apart.
    pub pieces: Vec<Addresses>,
    /// Whether words inside them are taken for pointers. Two integers can look like one.
    pub has_pointers: bool,
    /// The variables that are set.
    pub variables: Vec<String>,
}

pub(super) fn align_down(address: u64) -> u64 {
    address / ALIGNMENT * ALIGNMENT
}

/// The place of the piece that an address is in, or is just past the end of.
pub(super) fn place_among(pieces: &[Addresses], address: u64) -> Option<usize> {
    pieces.partition_point(|piece| piece.start <= address).checked_sub(1).filter(|&place| address <= pieces[place].end)
}

impl Layout {
    /// The addresses that must be in some piece: the arguments', the variables', and each change's first and last.
    pub fn needed(&self, snapshot: &Snapshot) -> BTreeSet<u64> {
        let variables = snapshot
            .regions
            .iter()
            .filter(|region| region.variable.as_ref().is_some_and(|name| self.variables.contains(name)));
        let changed = snapshot.changed.iter().flat_map(|range| [range.start, range.end - 1]);
        snapshot.roots().chain(variables.map(|region| region.range.start)).chain(changed).collect()
    }

    pub fn new(snapshot: &Snapshot, extent: Extent, has_pointers: bool, variables: &[String]) -> Self {
        let mut layout = Layout { pieces: Vec::new(), has_pointers, variables: variables.into() };
        let window = |address: u64| {
            let region = snapshot.region_of(address)?;
            let (start, Addresses { start: least, end: most }) =
                (align_down(address.min(region.range.end - 1)), region.range.clone());
            Some(match extent {
                Extent::Forward(reach) if region.may_be_pool() => start.max(least)..(start + reach).min(most),
                Extent::Around(reach) if region.may_be_pool() => {
                    start.saturating_sub(reach).max(least)..(start + reach).min(most)
                }
                _ => least..most,
            })
        };
        let needed = layout.needed(snapshot).into_iter().filter(|address| !snapshot.changed.contains(address));
        let mut pending = Vec::from_iter(needed.chain(snapshot.roots()).filter_map(window));
        for (changed, region) in snapshot
            .regions
            .iter()
            .flat_map(|region| snapshot.changed.overlapping(&region.range).map(move |range| (range, region)))
        {
            let is_cut = region.may_be_pool() && matches!(extent, Extent::Forward(_) | Extent::Around(_));
            pending.push(if is_cut { changed.clone() } else { region.range.clone() });
        }
        let mut kept = RangeSet::new();
        while let Some(range) = pending.pop() {
            let new = Vec::from_iter(kept.gaps(&range).filter(|_| has_pointers));
            pending.extend(new.iter().flat_map(|part| snapshot.targets_in(part)).filter_map(window));
            kept.insert(range);
        }

        let is_apart = |region: &&super::snapshot::Region| extent != Extent::Joined || region.variable.is_some();
        let mut cuts = BTreeSet::from_iter(
            snapshot.regions.iter().filter(is_apart).flat_map(|region| [region.range.start, region.range.end]),
        );
        if let Extent::Forward(_) = extent {
            let in_pool = |root: &u64| snapshot.region_of(*root).is_some_and(|region| region.may_be_pool());
            cuts.extend(snapshot.roots().filter(|root| root.is_multiple_of(ALIGNMENT) && in_pool(root)));
        }
        for range in kept {
            let bounds = Vec::from_iter(
                [range.start].into_iter().chain(cuts.range(range.start + 1..range.end).copied()).chain([range.end]),
            );
            layout.pieces.extend(bounds.windows(2).map(|pair| pair[0]..pair[1]));
        }
        layout
    }

    /// The places of the pieces that the pointers in one lead to.
    pub fn targets_of(&self, snapshot: &Snapshot, place: usize) -> BTreeSet<usize> {
        let targets = snapshot.targets_in(&self.pieces[place]).take_while(|_| self.has_pointers);
        targets.filter_map(|target| place_among(&self.pieces, target)).collect()
    }

    /// Without the pieces that nothing leads to any more.
    pub fn pruned(mut self, snapshot: &Snapshot) -> Self {
        let mut pending =
            Vec::from_iter(self.needed(snapshot).into_iter().filter_map(|address| place_among(&self.pieces, address)));
        pending.extend((0..self.pieces.len()).filter(|&place| snapshot.changed.overlaps(&self.pieces[place])));
        let mut reached = BTreeSet::new();
        while let Some(place) = pending.pop() {
            if reached.insert(place) {
                pending.extend(self.targets_of(snapshot, place));
            }
        }
        self.pieces = reached.into_iter().map(|place| self.pieces[place].clone()).collect();
        self
    }
}
