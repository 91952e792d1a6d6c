//! Writes events where hiptime reads them. What is written is not lost if the process dies.

use crate::pause::Connection;
use crate::protocol::{Event, Pause, Plain, READER, RING_BYTES, Ring, ring_name};
use crate::recording::{self, Mode, mode, with_file};
use crate::runtime::Runtime;
use crate::system::*;
use core::ptr::{copy_nonoverlapping, null_mut};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

static mut LOCK: [u64; 5] = [0; _];
static mut RING: *mut Ring = null_mut();

/// A child gets a ring of its own.
pub fn forget_after_fork() {
    // SAFETY: a new child has one thread.
    unsafe { (LOCK, RING) = ([0; _], null_mut()) };
}

pub fn write(runtime: &'static Runtime, event: Event, name: &[u8]) {
    // SAFETY: the lock guards the ring.
    unsafe {
        pthread_mutex_lock(&raw mut LOCK);
        if RING.is_null() && mode() == Mode::Trace {
            RING = open_ring(runtime).unwrap_or_default();
        }
        if append(RING, Event { name_bytes: name.len() as u32, ..event }.bytes(), name).is_none() {
            recording::stop();
        }
        pthread_mutex_unlock(&raw mut LOCK);
    }
}

fn open_ring(runtime: &'static Runtime) -> Option<*mut Ring> {
    let pause = Pause { reason: Pause::STARTED, device: runtime.device_of(0), ..Pause::zeroed() };
    // hiptime waits for this to close before it looks at the lock, which lasts as long as the mapping.
    let connection = Connection::open(pause, &[])?;
    let map = |file| {
        flock(file, LOCK_SH);
        // SAFETY: hiptime made the file that long.
        unsafe { mmap(null_mut(), size_of::<Ring>(), PROT_READ_WRITE, MAP_SHARED, file, 0) }
    };
    let ring = with_file(&ring_name(connection.serve(runtime)), 0, map).filter(|&ring| ring != MAP_FAILED)?;
    // SAFETY: it was just mapped.
    unsafe { madvise(ring, size_of::<Ring>(), MADV_DONTFORK) };
    Some(ring.cast())
}

unsafe fn append(ring: *mut Ring, event: &[u8], name: &[u8]) -> Option<()> {
    if ring.is_null() {
        return None;
    }
    let (written, read, bytes) = unsafe { (&(*ring).written, &(*ring).read, (&raw mut (*ring).bytes).cast::<u8>()) };
    let mut end = written.load(Relaxed) as usize;
    while end + event.len() + name.len() - read.load(Acquire) as usize > RING_BYTES {
        with_file(READER.as_bytes(), 0, |file| flock(file, LOCK_SH | LOCK_NB)).filter(|&locked| locked != 0)?;
        usleep(200);
    }
    for part in [event, name] {
        let before_wrap = part.len().min(RING_BYTES - end % RING_BYTES);
        unsafe { copy_nonoverlapping(part.as_ptr(), bytes.add(end % RING_BYTES), before_wrap) };
        unsafe { copy_nonoverlapping(part.as_ptr().add(before_wrap), bytes, part.len() - before_wrap) };
        end += part.len();
    }
    written.store(end as u64, Release);
    Some(())
}
