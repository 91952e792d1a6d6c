//! The buffers and the steps of a case, from its launches' snapshots and layouts.

use super::layout::{Layout, place_among};
use super::memory::{Addresses, Memory, Pages, length};
use super::snapshot::{ALIGNMENT, Snapshot};
use crate::code::demangle;
use crate::device::GUARD_BYTES;
use crate::error::Result;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

const PAGE_BYTES: u64 = 4096;

#[derive(Clone)]
pub(super) struct CaseBuffer {
    pub name: String,
    /// Where it was in the application.
    pub range: Addresses,
    pub before: Arc<Memory>,
    /// What the application had, if it starts with something else.
    pub original: Option<Arc<Memory>>,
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

/// By piece, the outputs that start otherwise than in the application.
pub(super) type Starts = HashMap<usize, Arc<Memory>>;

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
        case.add_step(snapshot, layout.clone(), &Starts::new(), pages).map(|()| case)
    }

    /// A piece is an earlier step's buffer if that still holds what this launch found there. If anything else in the
    /// application has changed it since, it is a new one.
    pub fn add_step(&mut self, snapshot: &'a Snapshot, layout: Layout, starts: &Starts, pages: &Pages) -> Result<()> {
        let latest: HashMap<_, _> =
            self.buffers.iter().enumerate().map(|(place, buffer)| (&buffer.range, place)).collect();
        let mut shared = Vec::new();
        for (number, piece) in layout.pieces.iter().enumerate() {
            let agrees = |&place: &usize| {
                Ok(self.buffers[place].after.agrees_with(&snapshot.before, pages, piece)?.then_some(place))
            };
            shared.push(
                latest
                    .get(piece)
                    .filter(|_| !starts.contains_key(&number))
                    .map_or(Ok::<_, crate::Error>(None), agrees)?,
            );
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
                    before: starts.get(&piece).unwrap_or(&snapshot.before).clone(),
                    original: starts.get(&piece).map(|_| snapshot.before.clone()),
                    after: snapshot.after.clone(),
                    is_written: starts.contains_key(&piece),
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

    /// Each buffer of a one-step case, with how much of its allocation is cut off before it and after it.
    fn cuts(&mut self) -> impl Iterator<Item = (&mut CaseBuffer, [u64; 2])> {
        let snapshot = self.steps[0].snapshot;
        self.buffers.iter_mut().filter_map(|buffer| {
            let Addresses { start, end } = buffer.range;
            let (first, last) = snapshot.region_of(start).zip(snapshot.region_of(end - 1))?;
            Some((buffer, [start - first.allocation.start, last.allocation.end - end]))
        })
    }

    pub fn is_cut(&mut self) -> bool {
        self.cuts().any(|(_, cuts)| cuts != [0, 0])
    }

    /// With `poison` beside each cut, so that a kernel which uses what it reads there, or writes there, goes wrong.
    pub fn with_margins(mut self, poison: u8) -> Self {
        for (buffer, [before, after]) in self.cuts() {
            let back = after.min(length(&buffer.range).max(4 * PAGE_BYTES)).max(buffer.margins[1]);
            buffer.margins = [before.min(PAGE_BYTES).next_multiple_of(ALIGNMENT), back];
        }
        Case { poison, ..self }
    }

    /// With each cut end as near to the unmapped page after it as its guard band lets it be.
    pub fn against_guard_pages(mut self) -> Self {
        for (buffer, _) in self.cuts().filter(|(_, [_, after])| *after > 0) {
            let bytes = length(&buffer.range) + buffer.margins[1] + 2 * GUARD_BYTES;
            buffer.margins[0] = (bytes.next_multiple_of(PAGE_BYTES) - bytes) / ALIGNMENT * ALIGNMENT;
        }
        self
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
