//! One launch, with all the memory that it may reach, before and after.

use super::allocations::{Allocations, Mappings};
use super::arguments::{self, Given};
use super::memory::{Addresses, Memory, Pages, chunks, length, offsets_from, over_the_limit};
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
    pub stream: u64,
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

/// The aligned blocks of `part` whose bytes differ.
fn changed_blocks(part: &Addresses, old: &[u8], new: &[u8]) -> impl Iterator<Item = Addresses> {
    chunks(part.clone(), ALIGNMENT).filter(move |block| {
        let offsets = offsets_from(part.start, block);
        old[offsets.clone()] != new[offsets]
    })
}

/// Each aligned word of `new` that differs, with its address.
fn changed_words(address: u64, old: &[u8], new: &[u8]) -> impl Iterator<Item = (u64, u64)> {
    let pairs = words_in(address, new).zip(words_in(address, old));
    pairs.filter(|(new, old)| new != old).map(|(new, _)| new)
}

pub(super) fn align_down(address: u64) -> u64 {
    address / ALIGNMENT * ALIGNMENT
}

/// Where a pointer leads.
struct Target {
    address: u64,
    allocation: Addresses,
}

impl Target {
    /// All of a small allocation. Of a larger one, `reach` after the address and a quarter of that before it.
    fn window(&self, reach: u64) -> Addresses {
        let reach = if length(&self.allocation) > LARGEST_SMALL { reach } else { u64::MAX };
        let aligned = align_down(self.address);
        let start = aligned.saturating_sub(reach / 4).max(self.allocation.start);
        let end = aligned.saturating_add(reach).min(self.allocation.end);
        start..end
    }
}

/// What to save for these targets: their allocations, or else as much around each as there is room for. The error is
/// the room that their allocations would take.
fn within_room(targets: &[Target], saved: &RangeSet<u64>, room: u64, may_cut: bool) -> Result<RangeSet<u64>, u64> {
    let unsaved = |reach: u64| {
        let windows = targets.iter().map(|target| target.window(reach));
        let wanted = RangeSet::from_iter(windows.filter(|window| !window.is_empty()));
        RangeSet::from_iter(wanted.iter().flat_map(|range| saved.gaps(range)))
    };
    let total = |ranges: &RangeSet<u64>| ranges.iter().map(length).sum::<u64>();
    let whole = unsaved(u64::MAX);
    if total(&whole) <= room {
        return Ok(whole);
    }
    if may_cut {
        let reaches = (16..64).rev().map(|power| 1 << power);
        for reach in reaches.filter(|&reach| reach <= room) {
            let ranges = unsaved(reach);
            // The other half is for what the pointers in it lead to, and for what the launch writes.
            if total(&ranges) <= room / 2 {
                return Ok(ranges);
            }
        }
    }
    Err(total(&whole))
}

/// A module's variables, by their addresses.
type Variables = BTreeMap<u64, amdgpu::Variable>;

/// Past the bytes that the code object has for it, a variable starts as zeros.
fn has_initial_value(variable: &amdgpu::Variable, bytes: &[u8]) -> bool {
    let initial = variable.initial.iter().chain(std::iter::repeat(&0));
    bytes.iter().zip(initial).all(|(byte, initial)| byte == initial)
}

impl Snapshot {
    /// Saves what the launch is about to see. The device is idle.
    pub fn begin(
        paused: &Paused,
        symbol: &str,
        launch: &Launch,
        code: &KernelCode,
        mappings: &Mappings,
        pages: &mut Pages,
    ) -> Result<Self> {
        let mut snapshot = Snapshot {
            code: code.object.clone(),
            symbol: symbol.into(),
            shape: launch.shape,
            stream: launch.stream,
            arguments: arguments::read(paused, launch, code)?,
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
        let mut allocations = Allocations::new(paused, mappings);
        let variables = snapshot.find_variables(paused, code, &mut allocations)?;
        let mut roots = snapshot.look_up_arguments(&mut allocations)?;
        roots.extend(variables.keys());
        let saved = snapshot.save_reachable(paused, roots, &mut allocations, pages)?;
        snapshot.add_regions(&saved, variables, &allocations, pages)?;
        Ok(snapshot)
    }

    /// Each one that is found becomes an allocation of its own.
    fn find_variables(
        &mut self,
        paused: &Paused,
        code: &KernelCode,
        allocations: &mut Allocations,
    ) -> Result<Variables> {
        let mut variables = Variables::new();
        for variable in amdgpu::exported_variables(&code.object.bytes)? {
            if let Some(name) = variable.symbol.strip_suffix(".managed") {
                self.omissions.push(format!(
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
        Ok(variables)
    }

    /// Learns the allocations that the arguments point into. Gives all of the arguments' words.
    fn look_up_arguments(&mut self, allocations: &mut Allocations) -> Result<Vec<u64>> {
        let words: Vec<u64> = self.arguments.iter().flat_map(Given::words).collect();
        allocations.look_up(words.iter().copied())?;
        // A pointer may be just past the end of its allocation.
        let unplaced = words.iter().filter(|&&word| allocations.get(word).is_none());
        let last_bytes: Vec<u64> = unplaced.map(|word| word.wrapping_sub(1)).collect();
        allocations.look_up(last_bytes)?;
        for (index, given) in self.arguments.iter().enumerate() {
            if given.is_pointer && given.words().any(|address| address != 0 && allocations.get(address).is_none()) {
                self.omissions
                    .push(format!("argument {index} points outside all of HIP's allocations, and is null in the case"));
            }
        }
        Ok(words)
    }

    /// One for each allocation's part of each saved range.
    fn add_regions(
        &mut self,
        saved: &RangeSet<u64>,
        mut variables: Variables,
        allocations: &Allocations,
        pages: &Pages,
    ) -> Result<()> {
        for (range, allocation) in saved.iter().flat_map(|range| allocations.parts_of(range)) {
            let variable = variables.remove(&allocation.start);
            if let Some(variable) = &variable
                && !has_initial_value(variable, &self.before.read(pages, &range)?)
            {
                self.used_variables.push(variable.symbol.clone());
            }
            let is_on_host = variable.is_none() && allocations.is_on_host(range.start)?;
            self.regions.push(Region {
                copies: allocations.copies_of(&range),
                range,
                allocation,
                is_on_host,
                variable: variable.map(|variable| variable.symbol),
            });
        }
        Ok(())
    }

    /// Saves what `roots` point to, then what the pointers in that point to, and so on.
    fn save_reachable(
        &mut self,
        paused: &Paused,
        roots: Vec<u64>,
        allocations: &mut Allocations,
        pages: &mut Pages,
    ) -> Result<RangeSet<u64>> {
        let mut saved = RangeSet::new();
        let mut before = Memory::default();
        let mut pending = roots;
        let mut room = pages.most_bytes;
        while !pending.is_empty() {
            let target_at = |address| Some(Target { address, allocation: allocations.get(address)? });
            let targets: Vec<Target> = pending.drain(..).filter_map(target_at).collect();
            let ranges = match within_room(&targets, &saved, room, pages.cuts_pools) {
                Ok(ranges) => ranges,
                Err(bytes) if saved.is_empty() => {
                    return Err(input!("{}", over_the_limit("its buffers alone take", bytes, pages.most_bytes)));
                }
                Err(bytes) => {
                    let what = "pointers inside its buffers lead to another";
                    self.omissions.push(over_the_limit(what, bytes, pages.most_bytes));
                    break;
                }
            };
            for range in ranges {
                for part in allocations.copies_of(&range) {
                    let bytes = download(paused, &part)?;
                    before.add(pages, part.start, &bytes)?;
                    pending.extend(self.find_pointers(part.start, &bytes, allocations)?);
                }
                room -= length(&range);
                saved.insert(range);
            }
            pending.retain(|address| !saved.contains(address));
        }
        self.before = before.into();
        Ok(saved)
    }

    /// Notes the pointers in the bytes from `start` on, and gives the addresses that they lead to.
    fn find_pointers(&mut self, start: u64, bytes: &[u8], allocations: &mut Allocations) -> Result<Vec<u64>> {
        let candidates = Vec::from_iter(words_in(start, bytes).filter(|&(_, word)| allocations.is_near(word)));
        allocations.look_up(candidates.iter().map(|(_, word)| *word))?;
        let mut targets = Vec::new();
        for (address, word) in candidates {
            if allocations.get(word).is_some() {
                self.pointers.insert(address, word);
                targets.push(word);
            }
        }
        Ok(targets)
    }

    /// Once the launch has ended, saves what it left.
    pub fn end(&mut self, paused: &Paused, pages: &mut Pages) -> Result<()> {
        let mut after = Memory::default();
        for region in &self.regions {
            for part in &region.copies {
                let new = download(paused, part)?;
                after.add(pages, part.start, &new)?;
                if after.agrees_with(&self.before, pages, part)? {
                    continue;
                }
                let old = self.before.read(pages, part)?;
                self.changed.extend(changed_blocks(part, &old, &new));
                for (address, word) in changed_words(part.start, &old, &new) {
                    if self.region_of(word).is_some() {
                        self.new_pointers.insert(address, word);
                    }
                }
            }
            if let Some(symbol) = &region.variable
                && self.changed.overlaps(&region.range)
            {
                self.used_variables.push(symbol.clone());
            }
        }
        self.after = after.into();
        Ok(())
    }

    /// A pointer may be just past the end.
    pub fn region_of(&self, address: u64) -> Option<&Region> {
        let started = self.regions.partition_point(|region| region.range.start <= address);
        self.regions[..started].last().filter(|region| address <= region.range.end)
    }

    pub fn may_be_in_pool(&self, address: u64) -> bool {
        self.region_of(address).is_some_and(Region::may_be_pool)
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
