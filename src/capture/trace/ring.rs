//! The reading end of one process's events.

use hiptime_preload::protocol::{Event, Plain, RING_BYTES, Ring};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub(super) struct RingReader {
    path: PathBuf,
    file: File,
    ring: *mut Ring,
}

// SAFETY: the mapping is this one's own.
unsafe impl Send for RingReader {}

impl RingReader {
    pub fn create(path: &Path) -> io::Result<Self> {
        let mut file = File::create_new(path)?;
        // With holes in it, a full disk would end the application with SIGBUS.
        io::copy(&mut io::repeat(0).take(size_of::<Ring>() as u64), &mut file)?;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: it is a new mapping of a file that long.
        let ring = unsafe { mmap(std::ptr::null_mut(), size_of::<Ring>(), access, MapFlags::SHARED, &file, 0) }?;
        Ok(RingReader { path: path.into(), file, ring: ring.cast() })
    }

    /// Whether its process has ended, or become another program.
    pub fn is_closed(&self) -> bool {
        self.file.try_lock().is_ok()
    }

    /// Copies out what was written since the last time, and gives its room back to the writer.
    fn take_bytes(&mut self) -> Vec<u8> {
        // SAFETY: the writer leaves alone what is between the two counts.
        unsafe {
            let read = &(*self.ring).read;
            let storage = (&raw const (*self.ring).bytes).cast::<u8>();
            let start = read.load(Relaxed);
            let end = (*self.ring).written.load(Acquire);
            let offset = start as usize % RING_BYTES;
            let length = RING_BYTES.min(end.wrapping_sub(start) as usize);
            let before_wrap = std::slice::from_raw_parts(storage.add(offset), length.min(RING_BYTES - offset));
            let after_wrap = std::slice::from_raw_parts(storage, length - before_wrap.len());
            let bytes = [before_wrap, after_wrap].concat();
            read.store(end, Release);
            bytes
        }
    }

    /// Gives `receive` each new event with its name.
    pub fn drain(&mut self, mut receive: impl FnMut(&Event, &[u8])) {
        let bytes = self.take_bytes();
        let mut rest = &bytes[..];
        let mut event = Event::zeroed();
        while rest.read_exact(event.bytes_mut()).is_ok()
            && let Some(name) = rest.split_off(..event.name_bytes as usize)
        {
            receive(&event, name);
        }
    }
}

impl Drop for RingReader {
    fn drop(&mut self) {
        // SAFETY: nothing borrows from it.
        let _ = unsafe { munmap(self.ring.cast(), size_of::<Ring>()) };
        drop(std::fs::remove_file(&self.path));
    }
}
