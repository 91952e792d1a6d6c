//! Memory straight from the kernel, away from the heap that a stray write could corrupt.

use crate::error::{Error, Result};
use libc::{MAP_ANONYMOUS, MAP_NORESERVE, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE, c_int};
use std::io;

const HUGE_PAGE: usize = 2 << 20;
/// Smaller buffers go without a fence: a program may have more of them than a process may have mappings.
const FENCED_FROM: usize = 64 << 10;

pub(super) struct Mapping {
    base: usize,
    length: usize,
    start: usize,
}

fn no_memory(cause: io::Error) -> Error {
    Error::OutOfMemory(cause.to_string())
}

impl Mapping {
    /// Pages that cost nothing until they are touched.
    fn reserve(length: usize, protection: c_int) -> Result<Self> {
        let flags = MAP_ANONYMOUS | MAP_PRIVATE | MAP_NORESERVE;
        // SAFETY: a new anonymous mapping touches nothing else.
        let base = unsafe { libc::mmap(std::ptr::null_mut(), length, protection, flags, -1, 0) };
        if base == libc::MAP_FAILED {
            return Err(no_memory(io::Error::last_os_error()));
        }
        Ok(Mapping { base: base as usize, length, start: base as usize })
    }

    /// Huge pages would make all of the stacks resident.
    pub fn for_stacks(bytes: usize) -> Result<Self> {
        let mapping = Self::reserve(bytes, PROT_READ | PROT_WRITE)?;
        // SAFETY: the advice changes no contents.
        unsafe { libc::madvise(mapping.start as _, bytes, libc::MADV_NOHUGEPAGE) };
        Ok(mapping)
    }

    /// A large buffer lies between pages that fault, and starts on a huge page.
    pub fn for_buffer(bytes: u64) -> Result<Self> {
        let bytes = bytes as usize;
        if bytes < FENCED_FROM {
            return Self::reserve(bytes, PROT_READ | PROT_WRITE);
        }
        // The kernel would promise the memory, and kill the process when it is used.
        if bytes >= HUGE_PAGE && bytes as u64 > super::machine::free_memory() {
            return Err(no_memory(io::Error::from_raw_os_error(libc::ENOMEM)));
        }
        let mut mapping = Self::reserve(bytes + 3 * HUGE_PAGE, PROT_NONE)?;
        mapping.start = (mapping.base + HUGE_PAGE).next_multiple_of(HUGE_PAGE);
        // SAFETY: the range is inside the mapping.
        unsafe {
            if libc::mprotect(mapping.start as _, bytes, PROT_READ | PROT_WRITE) != 0 {
                return Err(no_memory(io::Error::last_os_error()));
            }
            libc::madvise(mapping.start as _, bytes, libc::MADV_HUGEPAGE);
        }
        Ok(mapping)
    }

    pub fn start(&self) -> usize {
        self.start
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the whole of a mapping that `reserve` made.
        unsafe { libc::munmap(self.base as _, self.length) };
    }
}
