//! The parts of libc that are used.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub type Pointer = *mut c_void;

pub const RTLD_NEXT: Pointer = -1isize as Pointer;
pub const RTLD_LAZY_NOLOAD: c_int = 1 | 4;
pub const O_RDWR_CLOEXEC: c_int = 2 | 0x80000;
pub const O_CREAT: c_int = 0x40;
pub const PROT_READ_WRITE: c_int = 3;
pub const MAP_SHARED: c_int = 1;
pub const MAP_PRIVATE_ANONYMOUS: c_int = 2 | 0x20;
pub const MAP_FAILED: Pointer = -1isize as Pointer;
pub const MADV_DONTFORK: c_int = 10;
pub const LOCK_SH: c_int = 1;
pub const LOCK_NB: c_int = 4;
pub const AF_UNIX: c_int = 1;
pub const SOCK_STREAM_CLOEXEC: c_int = 1 | 0x80000;
pub const MSG_NOSIGNAL: c_int = 0x4000;
pub const EINTR: c_int = 4;
const SIG_SETMASK: c_int = 2;

#[repr(C)]
pub struct LoadedObject {
    base: usize,
    pub path: *const c_char,
    headers: [usize; 2],
    /// How many objects the process has ever loaded.
    pub loads: u64,
}

#[repr(C)]
pub struct SocketAddress {
    pub family: u16,
    pub path: [u8; 108],
}

#[link(name = "c")]
#[link(name = "dl")]
#[link(name = "pthread")]
unsafe extern "C" {
    pub safe fn __errno_location() -> *mut c_int;
    pub fn getenv(name: *const c_char) -> *const c_char;
    pub safe fn getpid() -> c_int;
    pub safe fn usleep(micros: u32) -> c_int;
    pub fn time(into: *mut i64) -> i64;
    pub safe fn atexit(function: extern "C" fn()) -> c_int;
    pub safe fn malloc(bytes: usize) -> Pointer;
    pub fn strstr(text: *const c_char, part: *const c_char) -> *const c_char;

    fn poll(files: &mut [c_int; 2], count: u64, millis: c_int) -> c_int;
    fn fcntl(file: c_int, command: c_int, ...) -> c_int;
    fn syscall(number: i64, ...) -> i64;
    pub safe fn flock(file: c_int, operation: c_int) -> c_int;
    pub fn mmap(at: Pointer, bytes: usize, protection: c_int, flags: c_int, file: c_int, offset: i64) -> Pointer;
    pub fn munmap(at: Pointer, bytes: usize) -> c_int;
    pub fn madvise(at: Pointer, bytes: usize, advice: c_int) -> c_int;
    pub safe fn socket(family: c_int, kind: c_int, protocol: c_int) -> c_int;
    pub safe fn connect(socket: c_int, address: &SocketAddress, bytes: u32) -> c_int;
    pub fn send(socket: c_int, from: usize, bytes: usize, flags: c_int) -> isize;
    pub fn recv(socket: c_int, into: usize, bytes: usize, flags: c_int) -> isize;

    pub fn dlopen(path: *const c_char, flags: c_int) -> Pointer;
    fn dlclose(library: Pointer) -> c_int;
    pub safe fn dlerror() -> *const c_char;
    pub fn dladdr(address: usize, found: &mut [*const c_char; 4]) -> c_int;
    fn dlvsym(library: Pointer, name: *const c_char, version: *const c_char) -> usize;
    pub fn dl_iterate_phdr(each: unsafe extern "C" fn(&LoadedObject, usize, Pointer) -> c_int, data: Pointer) -> c_int;

    pub fn pthread_key_create(key: *mut u32, destructor: usize) -> c_int;
    pub safe fn pthread_getspecific(key: u32) -> usize;
    pub safe fn pthread_setspecific(key: u32, value: usize) -> c_int;
    pub fn pthread_mutex_lock(mutex: *mut [u64; 5]) -> c_int;
    pub fn pthread_mutex_unlock(mutex: *mut [u64; 5]) -> c_int;
    pub fn pthread_atfork(before: usize, in_parent: usize, in_child: extern "C" fn()) -> c_int;
    fn pthread_create(thread: &mut usize, attributes: usize, body: ThreadBody, data: Pointer) -> c_int;
    pub fn pthread_timedjoin_np(thread: usize, result: usize, deadline: &[i64; 2]) -> c_int;
    safe fn pthread_sigmask(how: c_int, new: &[u64; 16], old: &mut [u64; 16]) -> c_int;
}

/// These two are needed at once, when another preloaded library's `open` may not be ready.
pub unsafe fn open(path: *const u8, flags: c_int) -> c_int {
    unsafe { syscall(2, path, flags, 0o600) as c_int }
}

pub unsafe fn close(file: c_int) {
    unsafe { syscall(3, file) };
}

/// Another descriptor of it, which no child inherits.
pub fn duplicate(file: c_int) -> c_int {
    const F_DUPFD_CLOEXEC: c_int = 1030;
    // SAFETY: it takes no pointer.
    unsafe { fcntl(file, F_DUPFD_CLOEXEC, 0) }
}

pub fn is_hung_up(socket: c_int) -> bool {
    // SAFETY: that is a `pollfd` which asks for no event, and so is told only of the end.
    unsafe { poll(&mut [socket, 0], 1, 0) > 0 }
}

type ThreadBody = unsafe extern "C" fn(Pointer) -> usize;

/// A thread that takes none of the application's signals.
pub unsafe fn spawn(body: ThreadBody, data: Pointer) -> Option<usize> {
    let (mut thread, mut old) = (0, [0; 16]);
    pthread_sigmask(SIG_SETMASK, &[u64::MAX; 16], &mut old);
    let failure = unsafe { pthread_create(&mut thread, 0, body, data) };
    pthread_sigmask(SIG_SETMASK, &old, &mut [0; 16]);
    (failure == 0).then_some(thread)
}

/// The address of the `dlsym` that this library's own stands before.
pub fn next_dlsym() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    if NEXT.load(Relaxed) == 0 {
        // SAFETY: both are C strings. Every glibc for x86-64 has that version.
        NEXT.store(unsafe { dlvsym(RTLD_NEXT, c"dlsym".as_ptr(), c"GLIBC_2.2.5".as_ptr()) }, Relaxed);
    }
    NEXT.load(Relaxed)
}

/// 0 if there is none.
pub unsafe fn symbol(library: Pointer, name: &CStr) -> usize {
    type Lookup = unsafe extern "C" fn(Pointer, *const c_char) -> usize;
    unsafe { function::<Lookup>(next_dlsym()).map_or(0, |lookup| lookup(library, name.as_ptr())) }
}

/// `None` if the library at `path` is not loaded.
pub unsafe fn with_library<T>(path: *const c_char, work: impl FnOnce(Pointer) -> T) -> Option<T> {
    let library = unsafe { dlopen(path, RTLD_LAZY_NOLOAD) };
    (!library.is_null()).then(|| (work(library), unsafe { dlclose(library) }).0)
}

/// `F` is the type of the function at `address`.
pub unsafe fn function<F: Copy>(address: usize) -> Option<F> {
    (address != 0).then(|| unsafe { (&raw const address).cast::<F>().read() })
}

/// Null is an empty text.
pub unsafe fn text<'a>(start: *const c_char) -> &'a [u8] {
    if start.is_null() { &[] } else { unsafe { CStr::from_ptr(start) }.to_bytes() }
}
