//! Where a kernel's sites stand in its source.

use super::sites::{SiteKey, Sites};
use crate::analysis::lines::{Lines, SourcePlace};
use crate::code::Code;
use std::collections::HashMap;

pub(super) struct SourceMap<'a> {
    code: &'a Code,
    lines: Option<Lines<'a>>,
    /// Where the kernel's library was loaded.
    pub image_start: u64,
    are_one_place: HashMap<[SiteKey; 2], bool>,
}

impl<'a> SourceMap<'a> {
    pub fn new(image: &'a [u8], code: &'a Code) -> Self {
        SourceMap { code, lines: Lines::new(image, code), image_start: 0, are_one_place: HashMap::new() }
    }

    pub fn place(&self, sites: &Sites, key: SiteKey) -> SourcePlace {
        // Each address is the one after a call.
        let at = |address: u64| self.lines.as_ref()?.at(address.checked_sub(self.image_start + 1)?);
        let unknown = || SourcePlace { file: self.code.name().into(), ..Default::default() };
        sites.instructions(key).find_map(at).unwrap_or_else(unknown)
    }

    pub fn are_one_place(&mut self, sites: &Sites, keys: [SiteKey; 2]) -> bool {
        if let Some(&known) = self.are_one_place.get(&keys) {
            return known;
        }
        let are_one = self.place(sites, keys[0]) == self.place(sites, keys[1]);
        self.are_one_place.insert(keys, are_one);
        are_one
    }
}
