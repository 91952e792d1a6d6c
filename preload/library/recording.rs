//! Whether this process is recorded, and where to.

use crate::protocol::{CAPTURE_VARIABLE, TRACE_VARIABLE};
use crate::system::*;
use core::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Off,
    Trace,
    Capture,
}

/// As long as a socket's may be, with its NUL.
pub type Path = [u8; 108];

static MODE: AtomicU8 = AtomicU8::new(Mode::Off as u8);
/// A copy, since an application may overwrite its environment.
static mut FOLDER: Path = [0; _];
static THREAD_KEY: AtomicU32 = AtomicU32::new(0);

/// The state of a thread that this library started.
pub const OWN_THREAD: usize = 1;

pub fn mode() -> Mode {
    match MODE.load(Relaxed) {
        1 => Mode::Trace,
        2 => Mode::Capture,
        _ => Mode::Off,
    }
}

pub fn stop() {
    MODE.store(Mode::Off as u8, Relaxed);
}

/// Only while the library is being loaded.
pub unsafe fn start() {
    for (variable, mode) in [(TRACE_VARIABLE, Mode::Trace), (CAPTURE_VARIABLE, Mode::Capture)] {
        let folder = unsafe { text(getenv(variable.as_ptr())) };
        if !folder.is_empty() && unsafe { pthread_key_create(THREAD_KEY.as_ptr(), 0) } == 0 {
            unsafe { FOLDER = joined(folder.iter()) };
            MODE.store(mode as u8, Relaxed);
        }
    }
}

fn joined<'a>(bytes: impl Iterator<Item = &'a u8>) -> Path {
    let mut path: Path = [0; _];
    path.iter_mut().zip(bytes).take(size_of::<Path>() - 1).for_each(|(slot, byte)| *slot = *byte);
    path
}

pub fn path_of(name: &[u8]) -> Path {
    // SAFETY: it is written only by `start`.
    let folder = unsafe { FOLDER };
    joined(folder.iter().take_while(|&&byte| byte != 0).chain(b"/").chain(name))
}

/// Calls `work` with a file of the folder. No descriptor is kept, since an application may close or reuse any.
pub fn with_file<T>(name: &[u8], flags: i32, work: impl FnOnce(i32) -> T) -> Option<T> {
    // SAFETY: the path ends in a NUL, and the descriptor is this function's.
    unsafe {
        let file = open(path_of(name).as_ptr(), O_RDWR_CLOEXEC | flags);
        (file >= 0).then(|| (work(file), close(file)).0)
    }
}

pub fn leave_note(name: &str) {
    with_file(name.as_bytes(), O_CREAT, drop);
}

/// 0, [`OWN_THREAD`], or the address of the launch call that the thread is in.
pub fn thread_state() -> usize {
    pthread_getspecific(THREAD_KEY.load(Relaxed))
}

pub fn set_thread_state(state: usize) {
    pthread_setspecific(THREAD_KEY.load(Relaxed), state);
}
