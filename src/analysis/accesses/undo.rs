//! Takes back what the sampled blocks wrote, so that the whole launch can then run as if they had not.

use super::regions::Region;
use std::collections::HashMap;

const CHUNK_BYTES: u64 = 256;

/// What each chunk held before it was first written, by its address.
#[derive(Default)]
pub(super) struct Undo(HashMap<u64, Vec<u8>>);

impl Undo {
    /// # Safety
    /// `region` is memory of this process, and has `offset..offset + bytes` in it.
    pub unsafe fn save(&mut self, region: &Region, offset: u64, bytes: u64) {
        for chunk in (offset - offset % CHUNK_BYTES..offset + bytes).step_by(CHUNK_BYTES as usize) {
            let address = region.start + chunk;
            let length = CHUNK_BYTES.min(region.bytes - chunk) as usize;
            self.0.entry(address).or_insert_with(|| unsafe { std::slice::from_raw_parts(address as _, length) }.into());
        }
    }

    /// # Safety
    /// The regions are still there, and nothing else is using them.
    pub unsafe fn restore(self) {
        for (address, contents) in self.0 {
            unsafe { std::ptr::copy_nonoverlapping(contents.as_ptr(), address as *mut u8, contents.len()) };
        }
    }
}
