//! Memory straight from the kernel, away from the heap that a stray write could corrupt.

use crate::error::{Error, Result};
use rustix::io::Errno;
use rustix::mm::{self, Advice, MapFlags, MprotectFlags, ProtFlags};

const HUGE_PAGE: usize = 2 << 20;
/// Smaller buffers go without a fence: a program may have more of them than a process may have mappings.
const FENCED_FROM: usize = 64 << 10;

pub(super) struct Mapping {
    base: usize,
    length: usize,
    start: usize,
}

fn no_memory(cause: Errno) -> Error {
    Error::OutOfMemory(cause.to_string())
}

impl Mapping {
    /// Pages that cost nothing until they are touched.
    fn reserve(length: usize, protection: ProtFlags) -> Result<Self> {
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: a new anonymous mapping touches nothing else.
        let base = unsafe { mm::mmap_anonymous(std::ptr::null_mut(), length, protection, flags) }.map_err(no_memory)?;
        Ok(Mapping { base: base as usize, length, start: base as usize })
    }

    /// Huge pages would make all of the stacks resident.
    pub fn for_stacks(bytes: usize) -> Result<Self> {
        let mapping = Self::reserve(bytes, ProtFlags::READ | ProtFlags::WRITE)?;
        // SAFETY: the advice changes no contents.
        let _ = unsafe { mm::madvise(mapping.start as _, bytes, Advice::LinuxNoHugepage) };
        Ok(mapping)
    }

    /// A large buffer lies between pages that fault, and starts on a huge page.
    pub fn for_buffer(bytes: u64) -> Result<Self> {
        let bytes = bytes as usize;
        if bytes < FENCED_FROM {
            return Self::reserve(bytes, ProtFlags::READ | ProtFlags::WRITE);
        }
        // The kernel would promise the memory, and kill the process when it is used.
        if bytes >= HUGE_PAGE && bytes as u64 > super::machine::free_memory() {
            return Err(no_memory(Errno::NOMEM));
        }
        let mut mapping = Self::reserve(bytes + 3 * HUGE_PAGE, ProtFlags::empty())?;
        mapping.start = (mapping.base + HUGE_PAGE).next_multiple_of(HUGE_PAGE);
        // SAFETY: the range is inside the mapping.
        unsafe {
            mm::mprotect(mapping.start as _, bytes, MprotectFlags::READ | MprotectFlags::WRITE).map_err(no_memory)?;
            let _ = mm::madvise(mapping.start as _, bytes, Advice::LinuxHugepage);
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
        let _ = unsafe { mm::munmap(self.base as _, self.length) };
    }
}
