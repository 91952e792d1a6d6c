//! Which of the application's allocations an address is in. Only the runtime knows, so it is asked.

use super::memory::{Addresses, chunks, length};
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

impl Mappings {
    /// Learns from the function that has just returned.
    pub fn learn(&mut self, paused: &Paused) -> Result<()> {
        let ([first, second, third, ..], range) =
            (paused.pause.arguments, |start: u64, bytes: u64| start..start.saturating_add(bytes));
        let (set, range, is_added) = match paused.name.as_str() {
            "hipMemAddressReserve" => (&mut self.reserved, range(paused.read_word(first)?, third), true),
            "hipMemAddressFree" => (&mut self.reserved, range(first, second), false),
            "hipMemMap" => (&mut self.mapped, range(first, second), true),
            "hipMemUnmap" => (&mut self.mapped, range(first, second), false),
            _ => return self.learn_of_host(paused),
        };
        self.starts.insert(range.start);
        match is_added {
            _ if range.is_empty() => {}
            true => set.insert(range),
            false => set.remove(range),
        }
        Ok(())
    }

    fn learn_of_host(&mut self, paused: &Paused) -> Result<()> {
        let [first, second, third, ..] = paused.pause.arguments;
        let registered = |address| self.registered.get_key_value(&address).map(|(range, _)| range.clone());
        match (paused.name.as_str(), registered(first), registered(third)) {
            ("hipHostRegister", ..) if second > 0 => self.registered.insert(first..first.saturating_add(second), first),
            ("hipHostUnregister", Some(range), _) => {
                let seen = Vec::from_iter(
                    self.seen_by_device.iter().filter(|(_, host)| **host == range.start).map(|(seen, _)| seen.clone()),
                );
                seen.into_iter().for_each(|seen| self.seen_by_device.remove(seen));
                self.registered.remove(range);
            }
            ("hipHostGetDevicePointer", _, Some(range)) => {
                let start = paused.read_word(first)?.saturating_sub(third - range.start);
                self.seen_by_device.insert(start..start.saturating_add(length(&range)), range.start);
            }
            _ => {}
        }
        Ok(())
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
        self.neighbourhoods
            .extend((range.start >> NEIGHBOURHOOD_BITS).saturating_sub(1)..=(range.end >> NEIGHBOURHOOD_BITS) + 1);
        // A variable is known first, and stays apart from its module's memory.
        for gap in Vec::from_iter(self.known.gaps(&range)) {
            self.known.insert(gap.clone(), gap.start);
        }
    }

    /// A pointer may be just past the end.
    pub fn get(&self, address: u64) -> Option<Addresses> {
        let at = |address| self.known.get_key_value(&address).map(|(range, _)| range.clone());
        at(address).or_else(|| at(address.checked_sub(1)?))
    }

    /// The parts of `range` that can each be copied at once.
    pub fn copies_of(&self, range: &Addresses) -> Vec<Addresses> {
        let cut = |(part, _): (Addresses, Addresses)| {
            let cuts = self.mappings.starts.range(part.start + 1..part.end).copied();
            let bounds = Vec::from_iter([part.start].into_iter().chain(cuts).chain([part.end]));
            Vec::from_iter(bounds.windows(2).flat_map(|pair| chunks(pair[0]..pair[1], BYTES_AT_ONCE)))
        };
        self.parts_of(range).into_iter().flat_map(cut).collect()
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
        let range = |(answer, address): (Option<Vec<u8>>, &u64)| {
            if self.mappings.reserved.contains(address) {
                return self.mappings.mapped.get(address).cloned();
            }
            if let Some((range, _)) = self.mappings.seen_by_device.get_key_value(address) {
                return Some(range.clone());
            }
            let (start, bytes) = answer.map(|answer| (word(&answer, 0), word(&answer, 8)))?;
            // For an address that only the driver knows, HIP gives one range of all memory.
            Some(start..start.checked_add(bytes)?).filter(|range| start >= LEAST_ADDRESS && range.contains(address))
        };
        Ok(answers.into_iter().zip(addresses).filter_map(range).collect())
    }

    /// Learns the allocations of those that are in one.
    pub fn look_up(&mut self, addresses: impl IntoIterator<Item = u64>) -> Result<()> {
        let mut left = BTreeSet::from_iter(addresses.into_iter().filter(|&address| address >= LEAST_ADDRESS))
            .into_iter()
            .peekable();
        while left.peek().is_some() {
            let unknown = Vec::from_iter(
                left.by_ref().filter(|address| !self.known.contains_key(address)).take(QUESTIONS_AT_ONCE),
            );
            self.ask(&unknown)?.into_iter().for_each(|range| self.add(range));
        }
        Ok(())
    }

    /// Whether it is pinned or managed, and so not simply in the device's memory.
    pub fn is_on_host(&self, address: u64) -> Result<bool> {
        const MEMORY_TYPE: u64 = 2;
        const IS_MANAGED: u64 = 8;
        let attribute =
            |which| self.paused.try_call("hipPointerGetAttribute", &[At(0), Value(which), Value(address)], &[0; 8], 4);
        let is = |answer: Option<Vec<u8>>, value| answer.is_some_and(|answer| half_word(&answer, 0) == value);
        // HIP 6 gave the types new numbers.
        let host = u32::from(self.paused.hip_version()?[0] >= 6);
        Ok(self.mappings.seen_by_device.contains_key(&address)
            || is(attribute(MEMORY_TYPE)?, host)
            || is(attribute(IS_MANAGED)?, 1))
    }
}
