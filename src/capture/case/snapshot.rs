//! One launch, with all the memory that it may reach, before and after.

use super::allocations::{Allocations, Mappings};
use super::arguments::{self, Given};
use super::memory::{Addresses, Memory, Pages, chunks, length, over_the_limit};
use super::modules::{CodeObject, KernelCode};
use crate::capture::paused::Arg::{At, Value};
use crate::capture::paused::Paused;
use crate::code::{amdgpu, demangle};
use crate::error::{Result, input};
use hiptime_preload::protocol::{Launch, Shape};
use rangemap::RangeSet;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

/// An allocation that is larger may be a framework's pool. PyTorch's least is 2 MiB.
const LARGEST_SMALL: u64 = 1 << 20;
/// What `hipMalloc` promises. A buffer starts at a multiple of it, so that every pointer keeps its alignment.
pub(super) const ALIGNMENT: u64 = 256;

/// Saved memory of one allocation.
pub(super) struct Region {
    pub range: Addresses,
    pub allocation: Addresses,
    pub is_on_host: bool,
    copies: Vec<Addresses>,
    /// The symbol of the variable that it is.
    pub variable: Option<String>,
}

impl Region {
    pub fn may_be_pool(&self) -> bool {
        length(&self.allocation) > LARGEST_SMALL && self.variable.is_none()
    }
}

pub(super) struct Snapshot {
    pub code: Arc<CodeObject>,
    pub symbol: String,
    pub shape: Shape,
    pub arguments: Vec<Given>,
    /// In the order of their addresses.
    pub regions: Vec<Region>,
    pub before: Arc<Memory>,
    pub after: Arc<Memory>,
    pub changed: RangeSet<u64>,
    /// By where each is, the words in the regions that point into an allocation.
    pub pointers: BTreeMap<u64, u64>,
    /// Those that the launch left where there was another value.
    pub new_pointers: BTreeMap<u64, u64>,
    /// The variables that are not as the code object has them, or that the launch changed.
    pub used_variables: Vec<String>,
    /// What is known to be left out.
    pub omissions: Vec<String>,
    /// As the host saw it.
    pub duration: Duration,
}

fn download(paused: &Paused, range: &Addresses) -> Result<Vec<u8>> {
    const BY_THE_ADDRESSES: u64 = 4;
    let arguments = [At(0), Value(range.start), Value(length(range)), Value(BY_THE_ADDRESSES)];
    paused.call("hipMemcpy", &arguments, &[], length(range) as usize)
}

/// Each aligned word, with its address.
fn words_in(address: u64, bytes: &[u8]) -> impl Iterator<Item = (u64, u64)> {
    let first = address.next_multiple_of(8);
    let words = bytes.get((first - address) as usize..).unwrap_or_default().as_chunks::<8>().0;
    (first..).step_by(8).zip(words.iter().map(|word| u64::from_le_bytes(*word)))
}

/// What to save for these pointers: their allocations, or else as much around each as there is room for.
fn within_room(
    pointers: &[(u64, Addresses)],
    saved: &RangeSet<u64>,
    room: u64,
    may_cut: bool,
) -> Result<RangeSet<u64>, u64> {
    let unsaved = |reach: u64| {
        let window = |(address, allocation): &(u64, Addresses)| {
            let start = address / ALIGNMENT * ALIGNMENT;
            let reach = if length(allocation) > LARGEST_SMALL { reach } else { u64::MAX };
            start.saturating_sub(reach / 4).max(allocation.start)..start.saturating_add(reach).min(allocation.end)
        };
        let wanted = RangeSet::from_iter(pointers.iter().map(window).filter(|window| !window.is_empty()));
        RangeSet::from_iter(wanted.iter().flat_map(|range| saved.gaps(range)))
    };
    let total = |ranges: &RangeSet<u64>| ranges.iter().map(length).sum::<u64>();
    let whole = unsaved(u64::MAX);
    if total(&whole) <= room {
        return Ok(whole);
    }
    // The other half is for what the pointers in it lead to, and for what the launch writes.
    let reaches = (16..64).rev().map(|power| 1 << power).filter(|&reach| may_cut && reach <= room);
    reaches.map(unsaved).find(|ranges| total(ranges) <= room / 2).ok_or(total(&whole))
}

impl Snapshot {
    /// Saves what the launch is about to see. The device is idle.
    pub fn begin(
        paused: &Paused,
        (symbol, launch, code): (&str, &Launch, &KernelCode),
        mappings: &Mappings,
        pages: &mut Pages,
    ) -> Result<Self> {
        let mut snapshot = Snapshot {
            code: code.object.clone(),
            symbol: symbol.into(),
            shape: launch.shape,
            arguments: arguments::read(paused, launch, &code.parameters)?,
            regions: Vec::new(),
            before: Arc::default(),
            after: Arc::default(),
            changed: RangeSet::new(),
            pointers: BTreeMap::new(),
            new_pointers: BTreeMap::new(),
            used_variables: Vec::new(),
            omissions: Vec::new(),
            duration: Duration::ZERO,
        };
        let (mut allocations, mut variables) = (Allocations::new(paused, mappings), BTreeMap::new());
        for variable in amdgpu::exported_variables(&code.object.bytes)? {
            if let Some(name) = variable.symbol.strip_suffix(".managed") {
                snapshot.omissions.push(format!(
                    "the __managed__ variable `{}` starts as the code has it, and is not checked",
                    demangle(name)
                ));
            } else if !variable.is_relocated
                && let Some(range) = code.variable(paused, &variable.symbol)?
            {
                allocations.add(range.clone());
                variables.insert(range.start, variable);
            }
        }
        let words = Vec::from_iter(snapshot.arguments.iter().flat_map(Given::words));
        allocations.look_up(words.iter().copied())?;
        allocations.look_up(Vec::from_iter(
            words.iter().filter(|&&word| allocations.get(word).is_none()).map(|word| word.wrapping_sub(1)),
        ))?;
        for (place, given) in snapshot.arguments.iter().enumerate().filter(|(_, given)| given.is_pointer) {
            if given.words().any(|address| address != 0 && allocations.get(address).is_none()) {
                snapshot
                    .omissions
                    .push(format!("argument {place} points outside all of HIP's allocations, and is null in the case"));
            }
        }

        let saved = snapshot.save_reachable(
            paused,
            words.into_iter().chain(variables.keys().copied()).collect(),
            &mut allocations,
            pages,
        )?;
        for (range, allocation) in saved.iter().flat_map(|range| allocations.parts_of(range)) {
            let variable = variables.remove(&allocation.start);
            if let Some(amdgpu::Variable { symbol, initial, .. }) = &variable {
                let now = snapshot.before.read(pages, &range)?;
                if !now.iter().zip(initial.iter().chain(std::iter::repeat(&0))).all(|(now, initial)| now == initial) {
                    snapshot.used_variables.push(symbol.clone());
                }
            }
            let is_on_host = variable.is_none() && allocations.is_on_host(range.start)?;
            snapshot.regions.push(Region {
                copies: allocations.copies_of(&range),
                range,
                allocation,
                is_on_host,
                variable: variable.map(|found| found.symbol),
            });
        }
        Ok(snapshot)
    }

    /// Saves what `roots` point to, then what the pointers in that point to, and so on.
    fn save_reachable(
        &mut self,
        paused: &Paused,
        roots: Vec<u64>,
        allocations: &mut Allocations,
        pages: &mut Pages,
    ) -> Result<RangeSet<u64>> {
        let (mut saved, mut before, mut pending, mut room) =
            (RangeSet::new(), Memory::default(), roots, pages.most_bytes);
        while !pending.is_empty() {
            let pointers =
                Vec::from_iter(pending.drain(..).filter_map(|address| Some((address, allocations.get(address)?))));
            let ranges = match within_room(&pointers, &saved, room, pages.cuts_pools) {
                Ok(ranges) => ranges,
                Err(bytes) if saved.is_empty() => {
                    return Err(input!("{}", over_the_limit("its buffers alone take", bytes, pages.most_bytes)));
                }
                Err(bytes) => {
                    self.omissions.push(over_the_limit(
                        "pointers inside its buffers lead to another",
                        bytes,
                        pages.most_bytes,
                    ));
                    break;
                }
            };
            for range in ranges {
                for part in allocations.copies_of(&range) {
                    let bytes = download(paused, &part)?;
                    before.add(pages, part.start, &bytes)?;
                    let near =
                        Vec::from_iter(words_in(part.start, &bytes).filter(|&(_, word)| allocations.is_near(word)));
                    allocations.look_up(near.iter().map(|(_, word)| *word))?;
                    let found = Vec::from_iter(near.into_iter().filter(|&(_, word)| allocations.get(word).is_some()));
                    pending.extend(found.iter().map(|(_, word)| word));
                    self.pointers.extend(found);
                }
                room -= length(&range);
                saved.insert(range);
            }
            pending.retain(|address| !saved.contains(address));
        }
        self.before = before.into();
        Ok(saved)
    }

    /// Once the launch has ended, saves what it left.
    pub fn end(&mut self, paused: &Paused, pages: &mut Pages) -> Result<()> {
        let mut after = Memory::default();
        for Region { range, variable, copies, .. } in &self.regions {
            for part in copies.iter().cloned() {
                let bytes = download(paused, &part)?;
                after.add(pages, part.start, &bytes)?;
                if after.agrees_with(&self.before, pages, &part)? {
                    continue;
                }
                let old = self.before.read(pages, &part)?;
                let inside = |block: &Addresses| (block.start - part.start) as usize..(block.end - part.start) as usize;
                self.changed
                    .extend(chunks(part.clone(), ALIGNMENT).filter(|block| old[inside(block)] != bytes[inside(block)]));
                let new = words_in(part.start, &bytes).zip(words_in(part.start, &old)).filter(|(new, old)| new != old);
                let pointers =
                    Vec::from_iter(new.map(|(new, _)| new).filter(|&(_, word)| self.region_of(word).is_some()));
                self.new_pointers.extend(pointers);
            }
            self.used_variables.extend(variable.iter().filter(|_| self.changed.overlaps(range)).cloned());
        }
        self.after = after.into();
        Ok(())
    }

    /// A pointer may be just past the end.
    pub fn region_of(&self, address: u64) -> Option<&Region> {
        let before = self.regions[..self.regions.partition_point(|region| region.range.start <= address)].last();
        before.filter(|region| address <= region.range.end)
    }

    /// The pointers among its arguments.
    pub fn roots(&self) -> impl Iterator<Item = u64> {
        self.arguments.iter().flat_map(Given::words).filter(|&word| self.region_of(word).is_some())
    }

    /// Where the pointers in `range` lead, before or after the launch.
    pub fn targets_in(&self, range: &Addresses) -> impl Iterator<Item = u64> {
        self.pointers.range(range.clone()).chain(self.new_pointers.range(range.clone())).map(|(_, target)| *target)
    }
}
