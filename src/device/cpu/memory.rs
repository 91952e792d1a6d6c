//! Memory straight from the kernel, away from the heap that a stray write could corrupt.

use crate::error::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;
/// Smaller buffers go without a fence: a program may have more of them than a process may have mappings.
const FENCED_FROM: usize = 64 << 10;

pub(super) struct Mapping {
    base: usize,
    length: usize,
    start: usize,
}

impl Mapping {
    /// Pages that cost nothing until they are touched.
    pub fn reserve(length: usize, protection: i32) -> Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping touches nothing else.
        let base = unsafe { libc::mmap(std::ptr::null_mut(), length, protection, flags, -1, 0) };
        if base == libc::MAP_FAILED {
            return Err(Error::OutOfMemory(std::io::Error::last_os_error().to_string()));
        }
        Ok(Mapping { base: base as usize, length, start: base as usize })
    }

    /// A large buffer lies between pages that fault, and starts on a huge page.
    pub fn for_buffer(bytes: u64) -> Result<Self> {
        let (bytes, usable) = (bytes as usize, libc::PROT_READ | libc::PROT_WRITE);
        if bytes < FENCED_FROM {
            return Self::reserve(bytes, usable);
        }
        // The kernel would promise the memory, and kill the process when it is used.
        if bytes >= HUGE_PAGE && bytes as u64 > super::machine::free_memory() {
            return Err(Error::OutOfMemory("the host's memory is short".into()));
        }
        let mut mapping = Self::reserve(bytes + 3 * HUGE_PAGE, libc::PROT_NONE)?;
        mapping.start = (mapping.base + HUGE_PAGE).next_multiple_of(HUGE_PAGE);
        // SAFETY: the range is inside the mapping.
        unsafe {
            if libc::mprotect(mapping.start as _, bytes, usable) != 0 {
                return Err(Error::OutOfMemory(std::io::Error::last_os_error().to_string()));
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
