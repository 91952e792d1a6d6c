//! The buffers and the steps of a case, from its launches' snapshots and layouts.

use super::layout::{SnapshotLayout, index_among};
use super::memory::{Addresses, Memory, Pages, length};
use super::snapshot::{ALIGNMENT, Snapshot, align_down};
use crate::code::demangle;
use crate::device::GUARD_BYTES;
use crate::error::Result;
use crate::tensor::DType;
use crate::text::is_identifier;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

const PAGE_BYTES: u64 = 4096;

/// A number of bytes on each side of a buffer.
#[derive(Clone, Copy, Default)]
pub(super) struct Sides {
    pub front: u64,
    pub back: u64,
}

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
    pub margins: Sides,
    /// The indices of the buffers that its pointers lead to.
    pub targets: Vec<usize>,
    pub is_variable: bool,
    /// For each argument that points into it, what that is declared to point to.
    pub pointees: Vec<Option<DType>>,
}

#[derive(Clone)]
pub(super) struct CaseStep<'a> {
    pub snapshot: &'a Snapshot,
    pub layout: SnapshotLayout,
    /// The index of each piece's buffer.
    pub buffers: Vec<usize>,
    /// The indices of the buffers that it writes to.
    pub written: BTreeSet<usize>,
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
        index_among(&self.layout.pieces, address).map(|piece| self.buffers[piece])
    }

    /// Each variable that is set, with its buffer's index.
    pub fn symbols(&self) -> impl Iterator<Item = (&String, usize)> {
        self.snapshot.regions.iter().filter_map(|region| {
            let symbol = region.variable.as_ref().filter(|symbol| self.layout.variables.contains(symbol))?;
            Some((symbol, self.buffer_at(region.range.start)?))
        })
    }
}

/// A variable's name as a buffer may have it.
fn plain_name(symbol: &str) -> String {
    let name = demangle(symbol).replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    name.chars().take(64).collect()
}

/// Whether a program file would take it for a buffer's name, and nothing else.
fn is_usable(name: &str) -> bool {
    is_identifier(name) && name.len() <= 64 && name.parse::<DType>().is_err() && !name.eq_ignore_ascii_case("null")
}

/// After the first argument that points into it: by its own name, or else as the `kernel` command names them.
fn names(snapshot: &Snapshot, layout: &SnapshotLayout) -> Vec<String> {
    let mut names = vec![None; layout.pieces.len()];
    let mut propose = |address, name: String| {
        if let Some(piece) = index_among(&layout.pieces, address) {
            names[piece].get_or_insert(name);
        }
    };
    for (index, given) in snapshot.arguments.iter().enumerate() {
        let pointers = given.words().filter(|&word| snapshot.region_of(word).is_some());
        for (field, address) in pointers.enumerate() {
            let name = match &given.declared.name {
                _ if given.bytes.len() != 8 => format!("arg{index}_{field}"),
                Some(name) if is_usable(name) => name.clone(),
                _ => format!("arg{index}"),
            };
            propose(address, name);
        }
    }
    for region in &snapshot.regions {
        if let Some(symbol) = &region.variable
            && layout.pieces.contains(&region.range)
        {
            let name = plain_name(symbol);
            if is_usable(&name) {
                propose(region.range.start, name);
            }
        }
    }
    for (number, unnamed) in names.iter_mut().filter(|name| name.is_none()).enumerate() {
        *unnamed = Some(format!("data{number}"));
    }
    names.into_iter().flatten().collect()
}

impl CaseBuffer {
    /// `start` is what it starts as, if not as in the application.
    fn new(
        name: String,
        range: &Addresses,
        snapshot: &Snapshot,
        start: Option<&Arc<Memory>>,
        targets: Vec<usize>,
    ) -> Self {
        let is_variable = snapshot.region_of(range.start).is_some_and(|region| region.variable.is_some());
        // A pointer keeps its alignment, which a kernel's speed and even its path may depend on.
        let front = if is_variable { 0 } else { range.start % ALIGNMENT };
        CaseBuffer {
            name,
            range: range.clone(),
            before: start.unwrap_or(&snapshot.before).clone(),
            original: if start.is_some() { Some(snapshot.before.clone()) } else { None },
            after: snapshot.after.clone(),
            is_written: start.is_some(),
            margins: Sides { front, back: 0 },
            targets,
            is_variable,
            pointees: Vec::new(),
        }
    }

    pub fn is_argument(&self) -> bool {
        !self.pointees.is_empty()
    }

    /// With its margins.
    pub fn bytes(&self) -> u64 {
        self.margins.front + length(&self.range) + self.margins.back
    }

    /// The type that all pointers into it are declared with.
    pub fn dtype(&self) -> Option<DType> {
        let dtype = (*self.pointees.first()?)?;
        let is_agreed = self.pointees.iter().all(|pointee| *pointee == Some(dtype));
        let is_plain = self.targets.is_empty() && !self.is_variable && self.bytes() >= dtype.size() as u64;
        (is_agreed && is_plain).then_some(dtype)
    }
}

impl<'a> Case<'a> {
    pub fn of(snapshot: &'a Snapshot, layout: &SnapshotLayout, pages: &Pages) -> Result<Self> {
        let mut case = Case::default();
        case.add_step(snapshot, layout.clone(), &Starts::new(), pages)?;
        Ok(case)
    }

    pub fn writes_anything(&self) -> bool {
        self.buffers.iter().any(|buffer| buffer.is_written)
    }

    /// For each piece, the earlier step's buffer that still holds what this launch found there.
    fn reusable_buffers(
        &self,
        snapshot: &Snapshot,
        layout: &SnapshotLayout,
        starts: &Starts,
        pages: &Pages,
    ) -> Result<Vec<Option<usize>>> {
        let latest: HashMap<_, _> =
            self.buffers.iter().enumerate().map(|(index, buffer)| (&buffer.range, index)).collect();
        let mut reused = vec![None; layout.pieces.len()];
        for (piece, range) in layout.pieces.iter().enumerate() {
            if let Some(&index) = latest.get(range)
                && !starts.contains_key(&piece)
                && self.buffers[index].after.agrees_with(&snapshot.before, pages, range)?
            {
                reused[piece] = Some(index);
            }
        }
        Ok(reused)
    }

    /// A piece whose reused buffer has pointers that do not lead to this step's buffers. `targets` is by piece.
    fn find_stale_pointers(&self, reused: &[Option<usize>], targets: &[BTreeSet<usize>]) -> Option<usize> {
        (0..reused.len()).find(|&piece| {
            let Some(index) = reused[piece] else { return false };
            let old_targets = &self.buffers[index].targets;
            let is_led_to = |&target: &usize| reused[target].is_some_and(|buffer| old_targets.contains(&buffer));
            !targets[piece].iter().all(is_led_to)
        })
    }

    /// The index of each piece's buffer. New ones come after all that there are.
    fn buffer_indices(&self, reused: &[Option<usize>]) -> Vec<usize> {
        let mut indices = Vec::new();
        let mut next_new = self.buffers.len();
        for &buffer in reused {
            if let Some(index) = buffer {
                indices.push(index);
            } else {
                indices.push(next_new);
                next_new += 1;
            }
        }
        indices
    }

    /// A piece is an earlier step's buffer if that still holds what this launch found there. If anything else in the
    /// application has changed it since, it is a new one.
    pub fn add_step(
        &mut self,
        snapshot: &'a Snapshot,
        layout: SnapshotLayout,
        starts: &Starts,
        pages: &Pages,
    ) -> Result<()> {
        let mut reused = self.reusable_buffers(snapshot, &layout, starts, pages)?;
        let targets = Vec::from_iter((0..reused.len()).map(|piece| layout.targets_of(snapshot, piece)));
        while let Some(piece) = self.find_stale_pointers(&reused, &targets) {
            reused[piece] = None;
        }

        let buffers = self.buffer_indices(&reused);
        let mut taken_names: HashSet<String> = self.buffers.iter().map(|buffer| buffer.name.clone()).collect();
        let roots: HashSet<u64> = snapshot.roots().collect();
        let mut written = BTreeSet::new();
        for (piece, (range, mut name)) in layout.pieces.iter().zip(names(snapshot, &layout)).enumerate() {
            if reused[piece].is_none() {
                while !taken_names.insert(name.clone()) {
                    name = format!("{name}_step{}", self.steps.len() + 1);
                }
                let target_buffers = targets[piece].iter().map(|&target| buffers[target]).collect();
                self.buffers.push(CaseBuffer::new(name, range, snapshot, starts.get(&piece), target_buffers));
            }
            let buffer = &mut self.buffers[buffers[piece]];
            buffer.after = snapshot.after.clone();
            if snapshot.changed.overlaps(range) || starts.contains_key(&piece) {
                buffer.is_written = true;
                written.insert(buffers[piece]);
            }
            // A view cannot start at the end of its buffer, as an argument may.
            let has_root_at_end = roots.contains(&range.end) && index_among(&layout.pieces, range.end) == Some(piece);
            if has_root_at_end && !buffer.is_variable {
                buffer.margins.back = 8;
            }
        }
        let step = CaseStep { snapshot, layout, buffers, written };
        self.note_pointees(&step);
        self.steps.push(step);
        Ok(())
    }

    fn note_pointees(&mut self, step: &CaseStep) {
        for given in &step.snapshot.arguments {
            for address in given.words() {
                let fits = |dtype: &DType| given.is_pointer && address.is_multiple_of(dtype.size() as u64);
                if let Some(index) = step.buffer_at(address) {
                    self.buffers[index].pointees.push(given.declared.dtype.filter(fits));
                }
            }
        }
    }

    /// Each buffer of a one-step case, with how much of its allocation is cut off before it and after it.
    fn cuts(&mut self) -> impl Iterator<Item = (&mut CaseBuffer, Sides)> {
        let snapshot = self.steps[0].snapshot;
        self.buffers.iter_mut().filter_map(|buffer| {
            let Addresses { start, end } = buffer.range;
            let first = snapshot.region_of(start)?;
            let last = snapshot.region_of(end - 1)?;
            Some((buffer, Sides { front: start - first.allocation.start, back: last.allocation.end - end }))
        })
    }

    pub fn is_cut(&mut self) -> bool {
        self.cuts().any(|(_, cut)| cut.front > 0 || cut.back > 0)
    }

    /// With `poison` beside each cut, so that a kernel which uses what it reads there, or writes there, goes wrong.
    pub fn with_margins(mut self, poison: u8) -> Self {
        for (buffer, cut) in self.cuts() {
            let longest_back = length(&buffer.range).max(4 * PAGE_BYTES);
            buffer.margins.front += cut.front.min(PAGE_BYTES).next_multiple_of(ALIGNMENT);
            buffer.margins.back = cut.back.min(longest_back).max(buffer.margins.back);
        }
        Case { poison, ..self }
    }

    /// With each cut end as near to the unmapped page after it as its guard band lets it be.
    pub fn against_guard_pages(mut self) -> Self {
        for (buffer, cut) in self.cuts() {
            if cut.back > 0 {
                let bytes = buffer.bytes() + 2 * GUARD_BYTES;
                buffer.margins.front += align_down(bytes.next_multiple_of(PAGE_BYTES) - bytes);
            }
        }
        self
    }

    /// A variable that several buffers fill in turn cannot be read back into them. Gives those that were written.
    pub fn leave_shared_variables_unchecked(&mut self) -> Vec<String> {
        let mut fillers = indexmap::IndexMap::<_, HashSet<_>>::new();
        for step in &self.steps {
            for (symbol, index) in step.symbols() {
                fillers.entry((step.snapshot.code.hash, symbol)).or_default().insert(index);
            }
        }
        fillers.retain(|_, indices| indices.len() > 1 && indices.iter().any(|&index| self.buffers[index].is_written));
        for &index in fillers.values().flatten() {
            let buffer = &mut self.buffers[index];
            buffer.after = buffer.before.clone();
            buffer.is_written = false;
        }
        fillers.keys().map(|(_, symbol)| demangle(symbol)).collect()
    }

    /// A buffer's bytes, before or after, with its margins.
    pub fn contents(&self, buffer: &CaseBuffer, memory: &Memory, pages: &Pages) -> Result<Vec<u8>> {
        self.part_of(buffer, memory, &(0..buffer.bytes()), pages)
    }

    /// The same from one offset to another.
    pub fn part_of(&self, buffer: &CaseBuffer, memory: &Memory, part: &Range<u64>, pages: &Pages) -> Result<Vec<u8>> {
        let front = buffer.margins.front;
        let address_at = |offset: u64| buffer.range.start + offset.saturating_sub(front).min(length(&buffer.range));
        let mut bytes = memory.read(pages, &(address_at(part.start)..address_at(part.end)))?;
        let poison_in_front = front.min(part.end).saturating_sub(part.start);
        bytes.splice(0..0, std::iter::repeat_n(self.poison, poison_in_front as usize));
        bytes.resize(length(part) as usize, self.poison);
        Ok(bytes)
    }
}
