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

    /// Gives `receive` each new event with its name.
    pub fn drain(&mut self, mut receive: impl FnMut(&Event, &[u8])) {
        // SAFETY: the writer leaves alone what is between the two counts.
        let bytes = unsafe {
            let (read, all) = (&(*self.ring).read, (&raw const (*self.ring).bytes).cast::<u8>());
            let (start, end) = (read.load(Relaxed), (*self.ring).written.load(Acquire));
            let (offset, length) = (start as usize % RING_BYTES, RING_BYTES.min(end.wrapping_sub(start) as usize));
            let before_wrap = length.min(RING_BYTES - offset);
            let parts = [(offset, before_wrap), (0, length - before_wrap)];
            let bytes = parts.map(|(offset, length)| std::slice::from_raw_parts(all.add(offset), length)).concat();
            read.store(end, Release);
            bytes
        };
        let (mut rest, mut event) = (&bytes[..], Event::zeroed());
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
        let unmapped = unsafe { munmap(self.ring.cast(), size_of::<Ring>()) };
        drop(unmapped.map_err(io::Error::from).and(std::fs::remove_file(&self.path)));
    }
}
