//! The buffers and the steps of a case, from its launches' snapshots and layouts.

use super::layout::{Layout, place_among};
use super::memory::{Addresses, Memory, Pages, length};
use super::snapshot::{ALIGNMENT, Snapshot};
use crate::code::demangle;
use crate::error::Result;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct CaseBuffer {
    pub name: String,
    /// Where it was in the application.
    pub range: Addresses,
    pub before: Arc<Memory>,
    pub after: Arc<Memory>,
    pub is_written: bool,
    /// How many bytes of [`Case::poison`] come before it and after it.
    pub margins: [u64; 2],
    /// The places of the buffers that its pointers lead to.
    pub targets: Vec<usize>,
    pub is_variable: bool,
}

#[derive(Clone)]
pub(super) struct CaseStep<'a> {
    pub snapshot: &'a Snapshot,
    pub layout: Layout,
    /// The place of each piece's buffer.
    pub buffers: Vec<usize>,
}

#[derive(Clone, Default)]
pub(super) struct Case<'a> {
    pub buffers: Vec<CaseBuffer>,
    pub steps: Vec<CaseStep<'a>>,
    pub poison: u8,
    /// Whether a run on what the last one left would do something else.
    pub resets: bool,
}

impl CaseStep<'_> {
    pub fn buffer_at(&self, address: u64) -> Option<usize> {
        place_among(&self.layout.pieces, address).map(|piece| self.buffers[piece])
    }

    /// Each variable that is set, with its buffer's place.
    pub fn symbols(&self) -> impl Iterator<Item = (&String, usize)> {
        self.snapshot.regions.iter().filter_map(|region| {
            let symbol = region.variable.as_ref().filter(|symbol| self.layout.variables.contains(symbol))?;
            Some((symbol, self.buffer_at(region.range.start)?))
        })
    }
}

/// After the first argument that points into it, as the `kernel` command names them.
fn names(snapshot: &Snapshot, layout: &Layout) -> Vec<String> {
    let mut names = vec![None; layout.pieces.len()];
    let mut name = |address, text: String| {
        if let Some(place) = place_among(&layout.pieces, address) {
            names[place].get_or_insert(text);
        }
    };
    for (place, given) in snapshot.arguments.iter().enumerate() {
        for (field, address) in given.words().filter(|&word| snapshot.region_of(word).is_some()).enumerate() {
            name(address, if given.bytes.len() == 8 { format!("arg{place}") } else { format!("arg{place}_{field}") });
        }
    }
    for region in snapshot.regions.iter().filter(|region| layout.pieces.contains(&region.range)) {
        let plain = |symbol: &String| {
            demangle(symbol).replace(|c: char| !c.is_ascii_alphanumeric(), "_").chars().take(64).collect()
        };
        region
            .variable
            .iter()
            .map(plain)
            .filter(|plain: &String| plain != "null")
            .for_each(|plain| name(region.range.start, plain));
    }
    let mut others = 0..;
    names.into_iter().map(|name| name.unwrap_or_else(|| format!("data{}", others.next().unwrap_or_default()))).collect()
}

impl<'a> Case<'a> {
    pub fn of(snapshot: &'a Snapshot, layout: &Layout, pages: &Pages) -> Result<Self> {
        let mut case = Case::default();
        case.add_step(snapshot, layout.clone(), pages).map(|()| case)
    }

    /// A piece is an earlier step's buffer if that still holds what this launch found there. If anything else in the
    /// application has changed it since, it is a new one.
    pub fn add_step(&mut self, snapshot: &'a Snapshot, layout: Layout, pages: &Pages) -> Result<()> {
        let latest: HashMap<_, _> =
            self.buffers.iter().enumerate().map(|(place, buffer)| (&buffer.range, place)).collect();
        let mut shared = Vec::new();
        for piece in &layout.pieces {
            let agrees = |&place: &usize| {
                Ok(self.buffers[place].after.agrees_with(&snapshot.before, pages, piece)?.then_some(place))
            };
            shared.push(latest.get(piece).map_or(Ok::<_, crate::Error>(None), agrees)?);
        }
        let targets = Vec::from_iter((0..shared.len()).map(|piece| layout.targets_of(snapshot, piece)));
        // Its pointers must lead to this step's buffers.
        while let Some(piece) = (0..shared.len()).find(|&piece| {
            let leads_to = |place: usize, target: &usize| {
                shared[*target].is_some_and(|target| self.buffers[place].targets.contains(&target))
            };
            shared[piece].is_some_and(|place| !targets[piece].iter().all(|target| leads_to(place, target)))
        }) {
            shared[piece] = None;
        }

        let mut new_places = self.buffers.len()..;
        let buffers =
            Vec::from_iter(shared.iter().map(|place| place.or_else(|| new_places.next()).unwrap_or_default()));
        let mut taken = HashSet::<_>::from_iter(self.buffers.iter().map(|buffer| buffer.name.clone()));
        let roots = HashSet::<_>::from_iter(snapshot.roots());
        for (piece, (range, mut name)) in layout.pieces.iter().zip(names(snapshot, &layout)).enumerate() {
            if shared[piece].is_none() {
                while !taken.insert(name.clone()) {
                    name = format!("{name}_step{}", self.steps.len() + 1);
                }
                self.buffers.push(CaseBuffer {
                    name,
                    range: range.clone(),
                    before: snapshot.before.clone(),
                    after: snapshot.after.clone(),
                    is_written: false,
                    margins: [0, 0],
                    targets: targets[piece].iter().map(|&target| buffers[target]).collect(),
                    is_variable: snapshot.region_of(range.start).is_some_and(|region| region.variable.is_some()),
                });
            }
            let buffer = &mut self.buffers[buffers[piece]];
            (buffer.after, buffer.is_written) =
                (snapshot.after.clone(), buffer.is_written || snapshot.changed.overlaps(range));
            // A view cannot start at the end of its buffer, as an argument may.
            if roots.contains(&range.end)
                && place_among(&layout.pieces, range.end) == Some(piece)
                && !buffer.is_variable
            {
                buffer.margins[1] = 8;
            }
        }
        self.steps.push(CaseStep { snapshot, layout, buffers });
        Ok(())
    }

    /// Of one step: with `poison` beside each cut, so that a kernel which reads or writes there goes wrong.
    pub fn with_margins(mut self, poison: u8) -> Self {
        const ALL_MARGINS: u64 = 16 << 20;
        let (snapshot, least) = (self.steps[0].snapshot, (ALL_MARGINS / self.buffers.len().max(1) as u64).min(1 << 18));
        for buffer in &mut self.buffers {
            let ends = snapshot.region_of(buffer.range.start).zip(snapshot.region_of(buffer.range.end - 1));
            let Some((first, last)) = ends else { continue };
            let (before, after) = (buffer.range.start - first.allocation.start, last.allocation.end - buffer.range.end);
            let front = before.min(least / 16).next_multiple_of(ALIGNMENT);
            buffer.margins = [front, after.min(least.max(length(&buffer.range))).max(buffer.margins[1])];
        }
        Case { poison, ..self }
    }

    /// A variable that several buffers fill in turn cannot be read back into them. Gives those that were written.
    pub fn leave_shared_variables_unchecked(&mut self) -> Vec<String> {
        let mut fillers = indexmap::IndexMap::<_, HashSet<_>>::new();
        for step in &self.steps {
            for (symbol, place) in step.symbols() {
                fillers.entry((step.snapshot.code.hash, symbol)).or_default().insert(place);
            }
        }
        fillers.retain(|_, places| places.len() > 1 && places.iter().any(|&place| self.buffers[place].is_written));
        for &place in fillers.values().flatten() {
            let buffer = &mut self.buffers[place];
            (buffer.after, buffer.is_written) = (buffer.before.clone(), false);
        }
        fillers.keys().map(|(_, symbol)| demangle(symbol)).collect()
    }

    /// A buffer's bytes, before or after, with its margins.
    pub fn contents(&self, buffer: &CaseBuffer, memory: &Memory, pages: &Pages) -> Result<Vec<u8>> {
        self.part_of(buffer, memory, &(0..length(&buffer.range) + buffer.margins.iter().sum::<u64>()), pages)
    }

    /// The same from one offset to another.
    pub fn part_of(&self, buffer: &CaseBuffer, memory: &Memory, part: &Range<u64>, pages: &Pages) -> Result<Vec<u8>> {
        let (front, own) = (buffer.margins[0], length(&buffer.range));
        let [start, end] =
            [part.start, part.end].map(|offset| buffer.range.start + offset.saturating_sub(front).min(own));
        let mut bytes = memory.read(pages, &(start..end))?;
        bytes.splice(0..0, std::iter::repeat_n(self.poison, front.min(part.end).saturating_sub(part.start) as usize));
        bytes.resize(length(part) as usize, self.poison);
        Ok(bytes)
    }
}
