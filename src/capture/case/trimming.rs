//! Finds out by replays how much of its snapshot a launch needs.

use super::assembly::Case;
use super::layout::{Extent, SnapshotLayout, index_among};
use super::memory::{Addresses, Pages, length};
use super::replay::Replayer;
use super::snapshot::{ALIGNMENT, Region, Snapshot, align_down};
use crate::device::GUARD_BYTES;
use crate::error::Result;
use std::collections::BTreeSet;
use std::time::Duration;

const LEAST_REACH: u64 = 1 << 14;
const GROWTH: u64 = 16;
/// A huge number in most types, and then -1 or NaN: one or the other shows in a maximum, a minimum or a sum.
const POISONS: [u8; 2] = [0x7b, 0xff];
/// After so long, a layout that works is not made any smaller.
const SHRINKING_TIME: Duration = Duration::from_secs(60);

pub(super) struct Trimmer<'a> {
    pub replayer: &'a mut Replayer,
    pub pages: &'a Pages,
    /// Whether floats may differ in their rounding.
    pub allows_rounding: bool,
    /// Those of all steps.
    pub all: &'a [Snapshot],
}

/// How far past the nearest argument's pointer any change in these pools ends.
fn reach_of_changes(snapshot: &Snapshot, pools: &[&Region]) -> u64 {
    let roots: BTreeSet<u64> = snapshot.roots().collect();
    let mut reach = 0;
    for pool in pools {
        for changed in snapshot.changed.overlapping(&pool.range) {
            if let Some(&root) = roots.range(pool.range.start..changed.end).next_back() {
                reach = reach.max(changed.end - align_down(root));
            }
        }
    }
    reach
}

/// A read that ends in the guard band does not fault, so an input keeps that much more.
fn pad_inputs(snapshot: &Snapshot, layout: &mut SnapshotLayout) {
    for index in 0..layout.pieces.len() {
        let next_start = layout.pieces.get(index + 1).map_or(u64::MAX, |next| next.start);
        let piece = &mut layout.pieces[index];
        if !snapshot.changed.overlaps(piece) {
            let saved_end = snapshot.region_of(piece.end - 1).map_or(piece.end, |region| region.range.end);
            piece.end = (piece.end + GUARD_BYTES).min(saved_end).min(next_start);
        }
    }
}

/// The aligned stretch of the piece at `index` that has all of its `needed` addresses.
fn needed_span(layout: &SnapshotLayout, index: usize, needed: &BTreeSet<u64>) -> Addresses {
    let piece = &layout.pieces[index];
    let mut inside = needed
        .range(piece.start..=piece.end)
        .copied()
        .filter(|&address| index_among(&layout.pieces, address) == Some(index));
    let first = inside.next().unwrap_or(piece.start);
    let last = inside.next_back().unwrap_or(first);
    align_down(first).max(piece.start)..align_down(last) + ALIGNMENT
}

fn doubling_lengths() -> impl Iterator<Item = u64> {
    (8..63).map(|power| 1 << power)
}

/// The piece with earlier ends that still cover `span`, the shortest first.
fn with_earlier_ends(piece: &Addresses, span: &Addresses) -> Vec<Addresses> {
    let further = doubling_lengths().map(|length| span.start + length).skip_while(|&end| end <= span.end);
    let ends = std::iter::once(span.end).chain(further);
    ends.take_while(|&end| end < piece.end).map(|end| piece.start..end).collect()
}

/// The piece with later starts that still cover `span`, the shortest first.
fn with_later_starts(piece: &Addresses, span: &Addresses) -> Vec<Addresses> {
    let further = doubling_lengths().map_while(|length| span.start.checked_sub(length));
    let starts = std::iter::once(span.start).chain(further);
    starts.take_while(|&start| start > piece.start).map(|start| start..piece.end).collect()
}

impl Trimmer<'_> {
    /// Poison comes first, as it shows most layouts to be wrong without a fault.
    fn works(&mut self, snapshot: &Snapshot, layout: &SnapshotLayout) -> Result<bool> {
        let mut plain = Case::of(snapshot, layout, self.pages)?;
        let poisons = if plain.is_cut() { &POISONS[..] } else { &[] };
        let poisoned = poisons.iter().map(|&poison| plain.clone().with_margins(poison));
        for case in poisoned.chain([plain.clone().against_guard_pages()]) {
            if !self.replayer.run(&case, self.pages)?.is_right(self.allows_rounding, None) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// From the smallest up. None is so short that it leaves out a change after its pointer.
    fn extents(&self, snapshot: &Snapshot) -> Vec<Extent> {
        let mut pools = Vec::new();
        if self.pages.cuts_pools {
            pools.extend(snapshot.regions.iter().filter(|region| region.may_be_pool()));
        }
        let largest = pools.iter().map(|pool| length(&pool.range)).max().unwrap_or(0);
        let mut extents = Vec::new();
        let mut reach = reach_of_changes(snapshot, &pools).max(LEAST_REACH).next_multiple_of(ALIGNMENT);
        while reach < largest {
            extents.extend([Extent::Forward(reach), Extent::Around(reach)]);
            reach = reach.saturating_mul(GROWTH);
        }
        if largest > 0 {
            extents.push(Extent::Forward(largest));
        }
        extents.extend([Extent::Whole, Extent::Joined]);
        extents
    }

    /// A small layout with which the launch does as it did in the application, if there is any.
    pub fn layout(
        &mut self,
        snapshot: &Snapshot,
        variables: &[String],
        may_drop_variables: bool,
    ) -> Result<Option<SnapshotLayout>> {
        let mut tried = Vec::new();
        let may_have_pointers = !snapshot.pointers.is_empty() || !snapshot.new_pointers.is_empty();
        let pointer_choices: &[bool] = if may_have_pointers { &[true, false] } else { &[false] };
        for &has_pointers in pointer_choices {
            for extent in self.extents(snapshot) {
                let layout = SnapshotLayout::new(snapshot, extent, has_pointers, variables);
                if !tried.contains(&layout) && self.works(snapshot, &layout)? {
                    return self.shrink(snapshot, layout, may_drop_variables).map(Some);
                }
                tried.push(layout);
            }
        }
        Ok(None)
    }

    fn may_go_on(&self) -> bool {
        self.replayer.began.elapsed() < SHRINKING_TIME
    }

    fn shrink(
        &mut self,
        snapshot: &Snapshot,
        mut layout: SnapshotLayout,
        may_drop_variables: bool,
    ) -> Result<SnapshotLayout> {
        if may_drop_variables {
            self.drop_variables(snapshot, &mut layout)?;
        }
        if self.pages.cuts_pools {
            self.split_at_arguments(snapshot, &mut layout)?;
            layout = self.shorten(snapshot, layout)?;
            pad_inputs(snapshot, &mut layout);
        }
        Ok(layout)
    }

    /// Other kernels of the module may be the ones that use a variable, and a rewritten kernel would have to have it.
    fn drop_variables(&mut self, snapshot: &Snapshot, layout: &mut SnapshotLayout) -> Result<()> {
        for symbol in layout.variables.clone() {
            let mut regions = snapshot.regions.iter().filter(|region| region.variable.as_ref() == Some(&symbol));
            let is_written = regions.any(|region| snapshot.changed.overlaps(&region.range));
            let mut smaller = layout.clone();
            smaller.variables.retain(|other| *other != symbol);
            let smaller = smaller.pruned(snapshot);
            if !is_written && self.may_go_on() && self.works(snapshot, &smaller)? {
                *layout = smaller;
            }
        }
        Ok(())
    }

    /// Where its arguments point, and after each the next place that any step's do. So a tensor that one step hands to
    /// another has the same bounds in both.
    fn tensor_bounds(&self, snapshot: &Snapshot) -> BTreeSet<u64> {
        let next_after = |root| self.all.iter().flat_map(Snapshot::roots).filter(|&other| other > root).min();
        snapshot.roots().chain(snapshot.roots().filter_map(next_after)).collect()
    }

    /// Each tensor in a buffer of its own can be given its type.
    fn split_at_arguments(&mut self, snapshot: &Snapshot, layout: &mut SnapshotLayout) -> Result<()> {
        for root in self.tensor_bounds(snapshot) {
            let is_in_variable = snapshot.region_of(root).is_some_and(|region| region.variable.is_some());
            let is_around_root = |piece: &Addresses| piece.start < root && root < piece.end && !is_in_variable;
            let Some(index) = layout.pieces.iter().position(is_around_root) else { continue };
            let Addresses { start, end } = layout.pieces[index];
            let mut split = layout.clone();
            split.pieces.splice(index..=index, [start..root, root..end]);
            let split = split.pruned(snapshot);
            if self.may_go_on() && self.works(snapshot, &split)? {
                *layout = split;
            }
        }
        Ok(())
    }

    /// Cuts both ends off each piece of a pool, the longest piece first.
    fn shorten(&mut self, snapshot: &Snapshot, mut layout: SnapshotLayout) -> Result<SnapshotLayout> {
        let mut pieces = layout.pieces.clone();
        pieces.retain(|piece| snapshot.may_be_in_pool(piece.start));
        pieces.sort_by_key(|piece| std::cmp::Reverse(length(piece)));
        let needed = layout.needed(snapshot);
        for piece in pieces {
            let Some(index) = layout.pieces.iter().position(|other| *other == piece) else { continue };
            let span = needed_span(&layout, index, &needed);
            let choices = with_earlier_ends(&piece, &span);
            self.take_shortest(snapshot, &mut layout, index, choices)?;
            let choices = with_later_starts(&layout.pieces[index], &span);
            self.take_shortest(snapshot, &mut layout, index, choices)?;
            layout = layout.pruned(snapshot);
        }
        Ok(layout)
    }

    /// Gives the piece at `index` the first of `choices` that works, if any does. Each has those before it inside it.
    fn take_shortest(
        &mut self,
        snapshot: &Snapshot,
        layout: &mut SnapshotLayout,
        index: usize,
        choices: Vec<Addresses>,
    ) -> Result<()> {
        let mut open = &choices[..];
        // A tensor most often ends where the changes in it do, or else is about as long as the others.
        let mut guess = if snapshot.changed.overlaps(&layout.pieces[index]) { 0 } else { open.len().saturating_sub(1) };
        while !open.is_empty() && self.may_go_on() {
            let mut smaller = layout.clone();
            smaller.pieces[index] = open[guess].clone();
            if self.works(snapshot, &smaller.clone().pruned(snapshot))? {
                *layout = smaller;
                open = &open[..guess];
            } else {
                open = &open[guess + 1..];
            }
            guess = open.len() / 2;
        }
        Ok(())
    }
}
