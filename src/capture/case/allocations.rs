//! Which of the application's allocations an address is in. Only the runtime knows, so it is asked.

use super::memory::Addresses;
use crate::capture::paused::Arg::{At, Value};
use crate::capture::paused::{Paused, half_word, word};
use crate::error::Result;
use rangemap::RangeMap;
use std::collections::BTreeSet;

/// Nothing is mapped below this.
const LEAST_ADDRESS: u64 = 1 << 16;
/// A process's allocations lie close together, and that keeps nearly all plain data from being asked about.
const NEIGHBOURHOOD_BITS: u32 = 40;
/// Each round of questions may settle many of the addresses after it.
const QUESTIONS_AT_ONCE: usize = 256;

pub(super) struct Allocations<'a> {
    paused: &'a Paused,
    /// What `hipMemAddressReserve` gave. The mappings in one count as one allocation.
    reservations: &'a [Addresses],
    /// Each one's value is its start, which keeps neighbours apart.
    known: RangeMap<u64, u64>,
    neighbourhoods: BTreeSet<u64>,
}

impl<'a> Allocations<'a> {
    pub fn new(paused: &'a Paused, reservations: &'a [Addresses]) -> Self {
        Allocations { paused, reservations, known: RangeMap::new(), neighbourhoods: BTreeSet::new() }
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

    /// Each part of `range`, with its allocation.
    pub fn parts_of(&self, range: &Addresses) -> Vec<(Addresses, Addresses)> {
        let part = |whole: &Addresses| (whole.start.max(range.start)..whole.end.min(range.end), whole.clone());
        self.known.overlapping(range).map(|(whole, _)| part(whole)).collect()
    }

    pub fn is_near(&self, address: u64) -> bool {
        // Less is an index, or a number with zeros beside it.
        address >> 32 > 0 && self.neighbourhoods.contains(&(address >> NEIGHBOURHOOD_BITS))
    }

    fn ask(&self, addresses: &[u64]) -> Result<Vec<Option<Addresses>>> {
        let answers =
            self.paused.call_each("hipMemGetAddressRange", addresses, |&address| [At(0), At(8), Value(address)], 16)?;
        let range = |(answer, address): (Option<Vec<u8>>, &u64)| {
            answer
                .map(|answer| word(&answer, 0)..word(&answer, 0).saturating_add(word(&answer, 8)))
                .filter(|range| range.contains(address))
        };
        Ok(answers.into_iter().zip(addresses).map(range).collect())
    }

    /// With the mappings that adjoin it, if it is in a reservation. `None` for a part of one that has no memory.
    fn with_adjoining(&self, mut range: Addresses) -> Result<Option<Addresses>> {
        let Some(reserved) = self.reservations.iter().find(|reserved| reserved.contains(&range.start)) else {
            return Ok(Some(range));
        };
        let mapping_at = |address| -> Result<Option<Addresses>> {
            let is_mapped = reserved.contains(&address) && self.paused.is_mapped(address)?;
            Ok(if is_mapped { self.ask(&[address])?.pop().flatten() } else { None })
        };
        if mapping_at(range.start)?.is_none() {
            return Ok(None);
        }
        while let Some(before) = mapping_at(range.start - 1)? {
            range.start = before.start;
        }
        while let Some(after) = mapping_at(range.end)? {
            range.end = after.end;
        }
        Ok(Some(range))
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
            for range in self.ask(&unknown)?.into_iter().flatten() {
                if self.known.gaps(&range).next().is_some() {
                    self.with_adjoining(range)?.into_iter().for_each(|range| self.add(range));
                }
            }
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
        Ok(is(attribute(MEMORY_TYPE)?, host) || is(attribute(IS_MANAGED)?, 1))
    }
}

impl Paused {
    /// Of an address in a reservation.
    fn is_mapped(&self, address: u64) -> Result<bool> {
        // This takes a reference, which is given back.
        let handle = self.try_call("hipMemRetainAllocationHandle", &[At(0), Value(address)], &[0; 8], 8)?;
        handle.map_or(Ok(false), |handle| self.run("hipMemRelease", &[word(&handle, 0)]).map(|()| true))
    }
}
