//! A file's bytes, of which only those that are looked at are read. A library may have gigabytes of code.

use crate::error::{Error, Result, require};
use crate::text::{open_file, size};
use std::ops::Deref;
use std::os::fd::AsRawFd;
use std::path::Path;

pub struct MappedFile {
    start: *mut libc::c_void,
    length: usize,
}

impl MappedFile {
    /// The file may not be empty.
    pub fn open(path: &Path, limit: u64) -> Result<Self> {
        let (file, length) = open_file(path)?;
        require!(length <= limit, "{} has {}; the limit is {}", path.display(), size(length), size(limit));
        let length = length as usize;
        // SAFETY: a new mapping overlaps nothing.
        let start = unsafe {
            libc::mmap(std::ptr::null_mut(), length, libc::PROT_READ, libc::MAP_PRIVATE, file.as_raw_fd(), 0)
        };
        if start == libc::MAP_FAILED {
            return Err(Error::reading(path, std::io::Error::last_os_error()));
        }
        Ok(MappedFile { start, length })
    }
}

impl Deref for MappedFile {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: it is mapped until it is dropped.
        unsafe { std::slice::from_raw_parts(self.start.cast(), self.length) }
    }
}

impl Drop for MappedFile {
    fn drop(&mut self) {
        // SAFETY: nothing borrows from it any more.
        unsafe { libc::munmap(self.start, self.length) };
    }
}
