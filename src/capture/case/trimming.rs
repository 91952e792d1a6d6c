//! Finds out by replays how much of its snapshot a launch needs.

use super::assembly::Case;
use super::layout::{Extent, Layout, align_down, place_among};
use super::memory::{Addresses, Pages, length};
use super::replay::Replayer;
use super::snapshot::{ALIGNMENT, Snapshot};
use crate::device::GUARD_BYTES;
use crate::error::Result;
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
}

impl Trimmer<'_> {
    /// Poison comes first, as it shows most layouts to be wrong without a fault.
    fn works(&mut self, snapshot: &Snapshot, layout: &Layout) -> Result<bool> {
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
        let pools = snapshot.regions.iter().filter(|region| region.may_be_pool() && self.pages.cuts_pools);
        let largest = pools.clone().map(|pool| length(&pool.range)).max().unwrap_or(0);
        let roots = std::collections::BTreeSet::from_iter(snapshot.roots());
        let reaches = pools.flat_map(|pool| {
            let root_before = |changed: &Addresses| roots.range(pool.range.start..changed.end).next_back();
            snapshot
                .changed
                .overlapping(&pool.range)
                .filter_map(move |changed| Some(changed.end - align_down(*root_before(changed)?)))
        });
        let least = reaches.max().unwrap_or(0).max(LEAST_REACH).next_multiple_of(ALIGNMENT);
        let reaches =
            std::iter::successors(Some(least), |reach| reach.checked_mul(GROWTH)).take_while(|&reach| reach < largest);
        let cut = reaches.flat_map(|reach| [Extent::Forward(reach), Extent::Around(reach)]);
        cut.chain((largest > 0).then_some(Extent::Forward(largest))).chain([Extent::Whole, Extent::Joined]).collect()
    }

    /// A small layout with which the launch does as it did in the application, if there is any.
    pub fn layout(
        &mut self,
        snapshot: &Snapshot,
        variables: &[String],
        may_drop_variables: bool,
    ) -> Result<Option<Layout>> {
        let mut tried = Vec::new();
        let has_any = !snapshot.pointers.is_empty() || !snapshot.new_pointers.is_empty();
        for has_pointers in [true, false].into_iter().filter(|&has_pointers| has_any || !has_pointers) {
            for extent in self.extents(snapshot) {
                let layout = Layout::new(snapshot, extent, has_pointers, variables);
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

    fn shrink(&mut self, snapshot: &Snapshot, mut layout: Layout, may_drop_variables: bool) -> Result<Layout> {
        // Other kernels of the module may be the ones that use a variable, and a rewritten kernel would have to have it.
        for symbol in layout.variables.clone().iter().filter(|_| may_drop_variables) {
            let mut regions = snapshot.regions.iter().filter(|region| region.variable.as_ref() == Some(symbol));
            let variables = layout.variables.iter().filter(|other| *other != symbol).cloned().collect();
            let smaller = Layout { variables, ..layout.clone() }.pruned(snapshot);
            if !regions.any(|region| snapshot.changed.overlaps(&region.range))
                && self.may_go_on()
                && self.works(snapshot, &smaller)?
            {
                layout = smaller;
            }
        }
        if !self.pages.cuts_pools {
            return Ok(layout);
        }
        // A read that ends in the guard band does not fault, so an input keeps that much more.
        let mut layout = self.shorten(snapshot, layout)?;
        let limits = Vec::from_iter(layout.pieces.iter().skip(1).map(|piece| piece.start));
        for (place, piece) in
            layout.pieces.iter_mut().enumerate().filter(|(_, piece)| !snapshot.changed.overlaps(piece))
        {
            let saved = snapshot.region_of(piece.end - 1).map_or(piece.end, |region| region.range.end);
            piece.end = (piece.end + GUARD_BYTES).min(saved).min(limits.get(place).copied().unwrap_or(u64::MAX));
        }
        Ok(layout)
    }

    fn shorten(&mut self, snapshot: &Snapshot, mut layout: Layout) -> Result<Layout> {
        let is_in_pool = |piece: &Addresses| snapshot.region_of(piece.start).is_some_and(|region| region.may_be_pool());
        // Each tensor in a buffer of its own can be given its type.
        for root in snapshot.roots().filter(|root| root.is_multiple_of(ALIGNMENT)) {
            let Some(place) =
                layout.pieces.iter().position(|piece| piece.start < root && root < piece.end && is_in_pool(piece))
            else {
                continue;
            };
            let (mut cut, Addresses { start, end }) = (layout.clone(), layout.pieces[place].clone());
            cut.pieces.splice(place..=place, [start..root, root..end]);
            if self.may_go_on() && self.works(snapshot, &cut)? {
                layout = cut.pruned(snapshot);
            }
        }
        let mut pieces = Vec::from_iter(layout.pieces.iter().filter(|piece| is_in_pool(piece)).cloned());
        pieces.sort_by_key(|piece| std::cmp::Reverse(length(piece)));
        let needed = layout.needed(snapshot);
        for piece in pieces {
            let Some(place) = layout.pieces.iter().position(|known| *known == piece) else { continue };
            let inside = needed
                .range(piece.start..=piece.end)
                .filter(|&&address| place_among(&layout.pieces, address) == Some(place));
            let (first, last) =
                (inside.clone().min().copied().unwrap_or(piece.start), inside.max().copied().unwrap_or(piece.start));
            let (start, end) = (align_down(first).max(piece.start), align_down(last) + ALIGNMENT);
            let lengths = || (8..63).map(|power| 1u64 << power);
            let ends = lengths().map(|length| start + length).skip_while(|&later| later <= end);
            let ends = [end].into_iter().chain(ends).take_while(|&end| end < piece.end);
            self.take_shortest(snapshot, &mut layout, place, ends.map(|end| piece.start..end).collect())?;
            let starts = [start].into_iter().chain(lengths().map_while(|length| start.checked_sub(length)));
            let starts =
                starts.take_while(|&start| start > piece.start).map(|start| start..layout.pieces[place].end).collect();
            self.take_shortest(snapshot, &mut layout, place, starts)?;
            layout = layout.pruned(snapshot);
        }
        Ok(layout)
    }

    /// Gives the piece at `place` the first of `choices` that works, if any does. Each has those before it inside it.
    fn take_shortest(
        &mut self,
        snapshot: &Snapshot,
        layout: &mut Layout,
        place: usize,
        choices: Vec<Addresses>,
    ) -> Result<()> {
        let mut open = &choices[..];
        // A tensor most often ends where the changes in it do, or else is about as long as the others.
        let mut guess = if snapshot.changed.overlaps(&layout.pieces[place]) { 0 } else { open.len().saturating_sub(1) };
        while !open.is_empty() && self.may_go_on() {
            let mut smaller = layout.clone();
            smaller.pieces[place] = open[guess].clone();
            if self.works(snapshot, &smaller.clone().pruned(snapshot))? {
                (*layout, open) = (smaller, &open[..guess]);
            } else {
                open = &open[guess + 1..];
            }
            guess = open.len() / 2;
        }
        Ok(())
    }
}
