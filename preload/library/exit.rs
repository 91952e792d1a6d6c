//! The runtime hands over its records only at a wait, and an application may end without one.

use crate::recording::{OWN_THREAD, set_thread_state};
use crate::runtime::{MOST_RUNTIMES, RUNTIMES};
use crate::system::*;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A kernel that never ends must not keep the process for ever.
const LONGEST_WAIT_SECONDS: i64 = 10;

/// For each runtime, a bit for each device that it has launched on.
static DEVICES: [AtomicU64; MOST_RUNTIMES] = [const { AtomicU64::new(0) }; _];
static LAUNCHES: AtomicU64 = AtomicU64::new(0);
static RECORDS: AtomicU64 = AtomicU64::new(0);

pub fn note_launch(runtime: usize, device: i32) {
    // Registered this late, it runs before the runtime's own destructors.
    if LAUNCHES.fetch_add(1, Relaxed) == 0 {
        atexit(wait_for_records);
    }
    let bit = 1 << (device & 63);
    if let Some(devices) = DEVICES.get(runtime).filter(|devices| devices.load(Relaxed) & bit == 0) {
        devices.fetch_or(bit, Relaxed);
    }
}

pub fn note_record() {
    RECORDS.fetch_add(1, Relaxed);
}

pub fn forget_after_fork() {
    DEVICES.iter().chain([&LAUNCHES, &RECORDS]).for_each(|count| count.store(0, Relaxed));
}

extern "C" fn wait_for_records() {
    if LAUNCHES.load(Relaxed) > 0 {
        // SAFETY: the thread is given nothing. This one's own state in the runtime has been destroyed by now.
        unsafe {
            let deadline = [time(core::ptr::null_mut()) + LONGEST_WAIT_SECONDS, 0];
            spawn(synchronize, core::ptr::null_mut()).map(|thread| pthread_timedjoin_np(thread, 0, &deadline));
        }
    }
}

unsafe extern "C" fn synchronize(_: Pointer) -> usize {
    set_thread_state(OWN_THREAD);
    for (runtime, devices) in RUNTIMES.iter().zip(&DEVICES) {
        for device in (0..64).filter(|device| devices.load(Relaxed) >> device & 1 == 1) {
            for name in [c"hipSetDevice", c"hipDeviceSynchronize"] {
                unsafe { function::<extern "C" fn(i32) -> u32>(runtime.symbol(name)) }.map(|call| call(device));
            }
        }
    }
    // The last ones may still be on their way, from the runtime's own thread.
    for _ in 0..20 {
        let before = RECORDS.load(Relaxed);
        usleep(5000);
        if RECORDS.load(Relaxed) == before && before >= LAUNCHES.load(Relaxed) {
            break;
        }
    }
    0
}
