//! Copies of an application's memory, kept on disk. Equal pages are stored once.

use crate::error::{Error, Result, require};
use crate::text::size;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub(super) type Addresses = Range<u64>;

const PAGE_BYTES: u64 = 1 << 16;

pub(super) struct Pages {
    folder: PathBuf,
    file: File,
    offsets: HashMap<blake3::Hash, u64>,
    bytes: u64,
    /// The limit of the case.
    pub most_bytes: u64,
    /// Whether a part of an allocation may stand for it.
    pub cuts_pools: bool,
}

/// By address, where each page is stored. What it lacks reads as zeros.
#[derive(Default)]
pub(super) struct Memory(BTreeMap<u64, Range<u64>>);

pub(super) fn range_from(start: u64, bytes: u64) -> Addresses {
    start..start.saturating_add(bytes)
}

pub(super) fn length(range: &Addresses) -> u64 {
    range.end - range.start
}

/// Its parts between the multiples of `bytes`.
pub(super) fn chunks(range: Addresses, bytes: u64) -> impl Iterator<Item = Addresses> {
    let starts = (range.start / bytes..range.end.div_ceil(bytes)).map(move |chunk| chunk * bytes);
    starts.map(move |start| start.max(range.start)..(start + bytes).min(range.end))
}

/// Its parts between `cuts`, which are in order and inside it.
pub(super) fn split_at(range: &Addresses, cuts: impl IntoIterator<Item = u64>) -> Vec<Addresses> {
    let mut parts = Vec::new();
    let mut start = range.start;
    for cut in cuts {
        parts.push(start..cut);
        start = cut;
    }
    parts.push(start..range.end);
    parts
}

/// Where `range` is among bytes that start at the address `base`.
pub(super) fn offsets_from(base: u64, range: &Addresses) -> Range<usize> {
    (range.start - base) as usize..(range.end - base) as usize
}

pub(super) fn over_the_limit(what: &str, bytes: u64, most: u64) -> String {
    format!("{what} {}, and the limit is {}; raise it with --max-bytes", size(bytes), size(most))
}

impl Pages {
    pub fn new(folder: &Path, most_bytes: u64, cuts_pools: bool) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).map_err(|error| Error::writing(folder, error))?;
        Ok(Pages { folder: folder.into(), file, offsets: HashMap::new(), bytes: 0, most_bytes, cuts_pools })
    }

    fn failed(&self, error: std::io::Error) -> Error {
        Error::Machine(format!("cannot keep the application's memory in {}: {error}", self.folder.display()))
    }

    fn store(&mut self, page: &[u8]) -> Result<Range<u64>> {
        let offset = *self.offsets.entry(blake3::hash(page)).or_insert(self.bytes);
        if offset == self.bytes {
            self.bytes += page.len() as u64;
            // Pools are not cut yet, so there is room for all of it both before and after.
            require!(
                self.bytes / 2 <= self.most_bytes,
                "{}",
                over_the_limit("the launches reach over", self.bytes, self.most_bytes)
            );
            self.file.write_all_at(page, offset).map_err(|error| self.failed(error))?;
        }
        Ok(offset..offset + page.len() as u64)
    }
}

impl Memory {
    pub fn add(&mut self, pages: &mut Pages, address: u64, bytes: &[u8]) -> Result<()> {
        for page in chunks(address..address + bytes.len() as u64, PAGE_BYTES) {
            let stored = pages.store(&bytes[offsets_from(address, &page)])?;
            self.0.insert(page.start, stored);
        }
        Ok(())
    }

    fn pages_in(&self, range: &Addresses) -> impl Iterator<Item = (&u64, &Range<u64>)> {
        self.0.range(range.start / PAGE_BYTES * PAGE_BYTES..range.end)
    }

    pub fn read(&self, pages: &Pages, range: &Addresses) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length(range) as usize];
        for (&address, stored) in self.pages_in(range) {
            let start = address.max(range.start);
            let end = (address + length(stored)).min(range.end);
            if start < end {
                let into = &mut bytes[offsets_from(range.start, &(start..end))];
                pages.file.read_exact_at(into, stored.start + start - address).map_err(|error| pages.failed(error))?;
            }
        }
        Ok(bytes)
    }

    /// Whether the two have the same bytes there.
    pub fn agrees_with(&self, other: &Memory, pages: &Pages, range: &Addresses) -> Result<bool> {
        for page in chunks(range.clone(), PAGE_BYTES) {
            let is_stored_once = self.pages_in(&page).eq(other.pages_in(&page));
            if !is_stored_once && self.read(pages, &page)? != other.read(pages, &page)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
