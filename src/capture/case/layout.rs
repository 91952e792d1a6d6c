//! Which parts of a snapshot become buffers.

use super::memory::{Addresses, split_at};
use super::snapshot::{ALIGNMENT, Snapshot, align_down};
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
pub(super) struct SnapshotLayout {
    /// In order, and apart.
    pub pieces: Vec<Addresses>,
    /// Whether words inside them are taken for pointers. Two integers can look like one.
    pub has_pointers: bool,
    /// The variables that are set.
    pub variables: Vec<String>,
}

/// The index of the piece that an address is in, or is just past the end of.
pub(super) fn index_among(pieces: &[Addresses], address: u64) -> Option<usize> {
    let started = pieces.partition_point(|piece| piece.start <= address);
    let index = started.checked_sub(1)?;
    if address <= pieces[index].end { Some(index) } else { None }
}

impl Extent {
    /// What is kept for a pointer to this address.
    fn window(self, snapshot: &Snapshot, address: u64) -> Option<Addresses> {
        let region = snapshot.region_of(address)?;
        let saved = &region.range;
        let aligned = align_down(address.min(saved.end - 1));
        let wanted = match self {
            Extent::Forward(reach) if region.may_be_pool() => aligned..aligned + reach,
            Extent::Around(reach) if region.may_be_pool() => aligned.saturating_sub(reach)..aligned + reach,
            _ => saved.clone(),
        };
        Some(wanted.start.max(saved.start)..wanted.end.min(saved.end))
    }

    /// What is kept for the launch's changes.
    fn around_changes(self, snapshot: &Snapshot) -> Vec<Addresses> {
        let mut ranges = Vec::new();
        for region in &snapshot.regions {
            let is_cut = region.may_be_pool() && matches!(self, Extent::Forward(_) | Extent::Around(_));
            for changed in snapshot.changed.overlapping(&region.range) {
                ranges.push(if is_cut { changed.clone() } else { region.range.clone() });
            }
        }
        ranges
    }

    /// The addresses that no piece may reach across.
    fn boundaries(self, snapshot: &Snapshot) -> BTreeSet<u64> {
        let mut boundaries = BTreeSet::new();
        for region in &snapshot.regions {
            if self != Extent::Joined || region.variable.is_some() {
                boundaries.extend([region.range.start, region.range.end]);
            }
        }
        if let Extent::Forward(_) = self {
            let aligned_roots = snapshot.roots().filter(|root| root.is_multiple_of(ALIGNMENT));
            boundaries.extend(aligned_roots.filter(|&root| snapshot.may_be_in_pool(root)));
        }
        boundaries
    }
}

impl SnapshotLayout {
    pub fn new(snapshot: &Snapshot, extent: Extent, has_pointers: bool, variables: &[String]) -> Self {
        let mut layout = SnapshotLayout { pieces: Vec::new(), has_pointers, variables: variables.into() };
        let boundaries = extent.boundaries(snapshot);
        for range in layout.reachable(snapshot, extent) {
            let cuts = boundaries.range(range.start + 1..range.end).copied();
            layout.pieces.extend(split_at(&range, cuts));
        }
        layout
    }

    /// The addresses that must be in some piece: the arguments', the variables', and each change's first and last.
    pub fn needed(&self, snapshot: &Snapshot) -> BTreeSet<u64> {
        let variables = snapshot
            .regions
            .iter()
            .filter(|region| region.variable.as_ref().is_some_and(|name| self.variables.contains(name)));
        let changed = snapshot.changed.iter().flat_map(|range| [range.start, range.end - 1]);
        snapshot.roots().chain(variables.map(|region| region.range.start)).chain(changed).collect()
    }

    /// The memory around what is needed, and around what the pointers in that lead to.
    fn reachable(&self, snapshot: &Snapshot, extent: Extent) -> RangeSet<u64> {
        let window = |address| extent.window(snapshot, address);
        let unchanged = self.needed(snapshot).into_iter().filter(|address| !snapshot.changed.contains(address));
        let mut pending: Vec<Addresses> = unchanged.chain(snapshot.roots()).filter_map(window).collect();
        pending.extend(extent.around_changes(snapshot));
        let mut kept = RangeSet::new();
        while let Some(range) = pending.pop() {
            if self.has_pointers {
                for new in kept.gaps(&range) {
                    pending.extend(snapshot.targets_in(&new).filter_map(window));
                }
            }
            kept.insert(range);
        }
        kept
    }

    /// The indices of the pieces that the pointers in one lead to.
    pub fn targets_of(&self, snapshot: &Snapshot, index: usize) -> BTreeSet<usize> {
        if !self.has_pointers {
            return BTreeSet::new();
        }
        snapshot.targets_in(&self.pieces[index]).filter_map(|target| index_among(&self.pieces, target)).collect()
    }

    /// Without the pieces that nothing leads to any more.
    pub fn pruned(mut self, snapshot: &Snapshot) -> Self {
        let mut pending =
            Vec::from_iter(self.needed(snapshot).into_iter().filter_map(|address| index_among(&self.pieces, address)));
        pending.extend((0..self.pieces.len()).filter(|&index| snapshot.changed.overlaps(&self.pieces[index])));
        let mut reached = BTreeSet::new();
        while let Some(index) = pending.pop() {
            if reached.insert(index) {
                pending.extend(self.targets_of(snapshot, index));
            }
        }
        self.pieces = reached.into_iter().map(|index| self.pieces[index].clone()).collect();
        self
    }
}
