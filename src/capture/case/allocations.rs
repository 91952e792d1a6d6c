//! Which of the application's allocations an address is in. Only the runtime knows, so it is asked.

use super::memory::{Addresses, chunks, length, range_from, split_at};
use crate::capture::paused::Arg::{At, Value};
use crate::capture::paused::{Paused, half_word, word};
use crate::error::Result;
use rangemap::{RangeMap, RangeSet};
use std::collections::BTreeSet;

/// Nothing is mapped below this.
const LEAST_ADDRESS: u64 = 1 << 16;
/// A process's allocations lie close together, and that keeps nearly all plain data from being asked about.
const NEIGHBOURHOOD_BITS: u32 = 40;
/// Each round of questions may settle many of the addresses after it.
const QUESTIONS_AT_ONCE: usize = 256;
const BYTES_AT_ONCE: u64 = 4 << 20;

/// What the application did with HIP's calls for virtual and for registered memory.
#[derive(Clone, Default)]
pub(super) struct Mappings {
    reserved: RangeSet<u64>,
    /// Those that adjoin count as one allocation.
    mapped: RangeSet<u64>,
    /// Where any mapping has started. A copy may not cross into the next.
    starts: BTreeSet<u64>,
    /// What `hipHostRegister` was given, and where the device sees that. The runtime gives no range for either.
    registered: RangeMap<u64, u64>,
    seen_by_device: RangeMap<u64, u64>,
}

fn range_around(map: &RangeMap<u64, u64>, address: u64) -> Option<Addresses> {
    map.get_key_value(&address).map(|(range, _)| range.clone())
}

impl Mappings {
    /// Learns from the function that has just returned.
    pub fn learn(&mut self, paused: &Paused) -> Result<()> {
        let [first, second, third, ..] = paused.pause.arguments;
        let name = paused.name.as_str();
        let range = match name {
            "hipMemAddressReserve" => range_from(paused.read_word(first)?, third),
            "hipMemAddressFree" | "hipMemMap" | "hipMemUnmap" => range_from(first, second),
            _ => return self.learn_of_host(paused),
        };
        self.starts.insert(range.start);
        if range.is_empty() {
            return Ok(());
        }
        match name {
            "hipMemAddressReserve" => self.reserved.insert(range),
            "hipMemAddressFree" => self.reserved.remove(range),
            "hipMemMap" => self.mapped.insert(range),
            "hipMemUnmap" => self.mapped.remove(range),
            _ => {}
        }
        Ok(())
    }

    fn learn_of_host(&mut self, paused: &Paused) -> Result<()> {
        let [first, second, third, ..] = paused.pause.arguments;
        match paused.name.as_str() {
            "hipHostRegister" if second > 0 => self.registered.insert(range_from(first, second), first),
            "hipHostUnregister" => self.unregister(first),
            "hipHostGetDevicePointer" => {
                if let Some(on_host) = range_around(&self.registered, third) {
                    let start = paused.read_word(first)?.saturating_sub(third - on_host.start);
                    self.seen_by_device.insert(range_from(start, length(&on_host)), on_host.start);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn unregister(&mut self, address: u64) {
        let Some(on_host) = range_around(&self.registered, address) else { return };
        let views = self.seen_by_device.iter().filter(|(_, host_start)| **host_start == on_host.start);
        let views: Vec<Addresses> = views.map(|(view, _)| view.clone()).collect();
        for view in views {
            self.seen_by_device.remove(view);
        }
        self.registered.remove(on_host);
    }
}

pub(super) struct Allocations<'a> {
    paused: &'a Paused,
    mappings: &'a Mappings,
    /// Each one's value is its start, which keeps neighbours apart.
    known: RangeMap<u64, u64>,
    neighbourhoods: BTreeSet<u64>,
}

impl<'a> Allocations<'a> {
    pub fn new(paused: &'a Paused, mappings: &'a Mappings) -> Self {
        Allocations { paused, mappings, known: RangeMap::new(), neighbourhoods: BTreeSet::new() }
    }

    pub fn add(&mut self, range: Addresses) {
        let first = (range.start >> NEIGHBOURHOOD_BITS).saturating_sub(1);
        let last = (range.end >> NEIGHBOURHOOD_BITS) + 1;
        self.neighbourhoods.extend(first..=last);
        // A variable is known first, and stays apart from its module's memory.
        for gap in Vec::from_iter(self.known.gaps(&range)) {
            self.known.insert(gap.clone(), gap.start);
        }
    }

    /// A pointer may be just past the end.
    pub fn get(&self, address: u64) -> Option<Addresses> {
        range_around(&self.known, address).or_else(|| range_around(&self.known, address.checked_sub(1)?))
    }

    /// The parts of `range` that can each be copied at once.
    pub fn copies_of(&self, range: &Addresses) -> Vec<Addresses> {
        let mut copies = Vec::new();
        for (part, _) in self.parts_of(range) {
            let cuts = self.mappings.starts.range(part.start + 1..part.end).copied();
            for mapping in split_at(&part, cuts) {
                copies.extend(chunks(mapping, BYTES_AT_ONCE));
            }
        }
        copies
    }

    /// Each part of `range`, with its allocation.
    pub fn parts_of(&self, range: &Addresses) -> Vec<(Addresses, Addresses)> {
        let part = |whole: &Addresses| (whole.start.max(range.start)..whole.end.min(range.end), whole.clone());
        self.known.overlapping(range).map(|(whole, _)| part(whole)).collect()
    }

    pub fn is_near(&self, address: u64) -> bool {
        // Less is an index, or a number with zeros beside it.
        address >> 32 > 0 && self.neighbourhoods.contains(&(address >> NEIGHBOURHOOD_BITS))
    }

    fn ask(&self, addresses: &[u64]) -> Result<Vec<Addresses>> {
        let answers =
            self.paused.call_each("hipMemGetAddressRange", addresses, |&address| [At(0), At(8), Value(address)], 16)?;
        let pairs = addresses.iter().zip(answers);
        Ok(pairs.filter_map(|(&address, answer)| self.allocation_of(address, answer)).collect())
    }

    /// `answer` is the output of `hipMemGetAddressRange`.
    fn allocation_of(&self, address: u64, answer: Option<Vec<u8>>) -> Option<Addresses> {
        if self.mappings.reserved.contains(&address) {
            return self.mappings.mapped.get(&address).cloned();
        }
        if let Some(range) = range_around(&self.mappings.seen_by_device, address) {
            return Some(range);
        }
        let answer = answer?;
        let start = word(&answer, 0);
        let range = start..start.checked_add(word(&answer, 8))?;
        // For an address that only the driver knows, HIP gives one range of all memory.
        if start < LEAST_ADDRESS || !range.contains(&address) {
            return None;
        }
        Some(range)
    }

    /// Learns the allocations of those that are in one.
    pub fn look_up(&mut self, addresses: impl IntoIterator<Item = u64>) -> Result<()> {
        let in_order: BTreeSet<u64> = addresses.into_iter().filter(|&address| address >= LEAST_ADDRESS).collect();
        let mut left = in_order.into_iter().peekable();
        while left.peek().is_some() {
            let unknown = left.by_ref().filter(|address| !self.known.contains_key(address));
            let questions: Vec<u64> = unknown.take(QUESTIONS_AT_ONCE).collect();
            for range in self.ask(&questions)? {
                self.add(range);
            }
        }
        Ok(())
    }

    fn pointer_attribute(&self, address: u64, attribute: u64) -> Result<Option<u32>> {
        let arguments = [At(0), Value(attribute), Value(address)];
        let answer = self.paused.try_call("hipPointerGetAttribute", &arguments, &[0; 8], 4)?;
        Ok(answer.map(|answer| half_word(&answer, 0)))
    }

    /// Whether it is pinned or managed, and so not simply in the device's memory.
    pub fn is_on_host(&self, address: u64) -> Result<bool> {
        const MEMORY_TYPE: u64 = 2;
        const IS_MANAGED: u64 = 8;
        let [major, ..] = self.paused.hip_version()?;
        // HIP 6 gave the types new numbers.
        let host_type = if major >= 6 { 1 } else { 0 };
        Ok(self.mappings.seen_by_device.contains_key(&address)
            || self.pointer_attribute(address, MEMORY_TYPE)? == Some(host_type)
            || self.pointer_attribute(address, IS_MANAGED)? == Some(1))
    }
}
