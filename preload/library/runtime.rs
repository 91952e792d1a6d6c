//! The copies of the HIP runtime in this process.

use crate::protocol::{LONGEST_NAME, note};
use crate::recording::{OWN_THREAD, leave_note, set_thread_state};
use crate::system::*;
use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::SeqCst};

pub const MOST_RUNTIMES: usize = 4;
/// The layout of a later one's records is unknown, and a wrong guess would crash the application.
const LAST_KNOWN_MAJOR: u32 = 7;

pub struct Runtime {
    library: AtomicUsize,
    /// 0 until it has been asked.
    major_version: AtomicU32,
    name_of_function: AtomicUsize,
    name_of_host_function: AtomicUsize,
    name_of_call: AtomicUsize,
    device_of_stream: AtomicUsize,
}

pub static RUNTIMES: [Runtime; MOST_RUNTIMES] = unsafe { core::mem::zeroed() };

type Name = unsafe extern "C" fn(u64, u64) -> *const c_char;

impl Runtime {
    pub fn is_loaded(&self) -> bool {
        self.library.load(SeqCst) != 0
    }

    /// Whether the layout of its records is known. Until it is, nothing is read from them or written to them.
    pub fn is_known(&self) -> bool {
        (1..=LAST_KNOWN_MAJOR).contains(&self.major_version.load(SeqCst))
    }

    /// Asking starts the runtime and clears the thread's last error, so it waits for a call of the application's
    /// that does both anyway.
    pub fn ask_version(&self) {
        if self.major_version.load(SeqCst) != 0 {
            return;
        }
        let mut version = 0;
        // SAFETY: that is its type.
        let ask = unsafe { function::<extern "C" fn(&mut u32) -> u32>(self.symbol(c"hipRuntimeGetVersion")) };
        set_thread_state(OWN_THREAD);
        let has_answered = ask.is_some_and(|ask| ask(&mut version) == 0);
        set_thread_state(0);
        self.major_version.store(if has_answered { version / 10_000_000 } else { u32::MAX }, SeqCst);
        if !self.is_known() {
            leave_note(note::TOO_NEW);
        }
    }

    /// The size of its `hip_api_data_t`. The largest call has a device's properties in it, and those grew with HIP 6.
    pub fn call_bytes(&self) -> usize {
        if self.major_version.load(SeqCst) < 6 { 840 } else { 1520 }
    }

    pub fn symbol(&self, name: &CStr) -> usize {
        // SAFETY: the library is never closed.
        if self.is_loaded() { unsafe { symbol(self.library.load(SeqCst) as Pointer, name) } } else { 0 }
    }

    unsafe fn name<'a>(lookup: &AtomicUsize, of: u64) -> &'a [u8] {
        let name = unsafe { function::<Name>(lookup.load(SeqCst)).map_or(&[][..], |lookup| text(lookup(of, 0))) };
        name.get(..LONGEST_NAME).unwrap_or(name)
    }

    /// `kernel` is a host function or a `hipFunction_t` that the runtime has accepted.
    pub unsafe fn kernel_name<'a>(&self, kernel: u64) -> &'a [u8] {
        match unsafe { Self::name(&self.name_of_host_function, kernel) } {
            [] => unsafe { Self::name(&self.name_of_function, kernel) },
            name => name,
        }
    }

    pub fn call_name<'a>(&self, operation: u32) -> &'a [u8] {
        // SAFETY: it takes any number.
        unsafe { Self::name(&self.name_of_call, operation.into()) }
    }

    /// Of a default stream, the thread's current one. Unlike `hipGetDevice`, this leaves the last error as it is.
    pub fn device_of(&self, stream: u64) -> c_int {
        const LAST_DEFAULT_STREAM: u64 = 2;
        // SAFETY: it checks the stream.
        let device_of = unsafe { function::<extern "C" fn(u64) -> c_int>(self.device_of_stream.load(SeqCst)) };
        device_of.map_or(0, |device_of| device_of(if stream <= LAST_DEFAULT_STREAM { 0 } else { stream }))
    }

    pub fn path(&self) -> *const c_char {
        let mut found = [core::ptr::null(); 4];
        // SAFETY: the path lasts as long as the library.
        unsafe { dladdr(self.name_of_call.load(SeqCst), &mut found) };
        found[0]
    }
}

#[derive(Default)]
struct Search {
    paths: [*const c_char; MOST_RUNTIMES],
    is_under_way: bool,
}

unsafe extern "C" fn look_at(object: &LoadedObject, _: usize, search: Pointer) -> c_int {
    static LOADS_SEEN: AtomicU64 = AtomicU64::new(0);
    let search = unsafe { &mut *search.cast::<Search>() };
    if !core::mem::replace(&mut search.is_under_way, true) && LOADS_SEEN.swap(object.loads, SeqCst) == object.loads {
        return 1;
    }
    if !object.path.is_null() && !unsafe { strstr(object.path, c"libamdhip64".as_ptr()) }.is_null() {
        search.paths.iter_mut().filter(|path| path.is_null()).take(1).for_each(|path| *path = object.path);
    }
    0
}

/// For a runtime that is not hooked, and not in the global scope. 0 if there is none.
pub fn symbol_of_any_runtime(name: &CStr) -> usize {
    let mut search = Search { is_under_way: true, ..Default::default() };
    // SAFETY: `look_at` is given the search that it expects, and gives a loaded library's path.
    unsafe {
        dl_iterate_phdr(look_at, (&raw mut search).cast());
        let path = Some(search.paths[0]).filter(|path| !path.is_null());
        path.and_then(|path| with_library(path, |library| symbol(library, name))).unwrap_or(0)
    }
}

/// Gives its callback to each runtime that was loaded since the last time. Nothing here starts one.
pub fn hook_new_runtimes(callbacks: [usize; MOST_RUNTIMES]) {
    let mut search = Search::default();
    // SAFETY: `look_at` is given the search that it expects.
    unsafe { dl_iterate_phdr(look_at, (&raw mut search).cast()) };
    for path in search.paths.into_iter().filter(|path| !path.is_null()) {
        // SAFETY: it is a loaded library's path.
        unsafe { hook(path, callbacks) };
        dlerror();
    }
}

unsafe fn hook(path: *const c_char, callbacks: [usize; MOST_RUNTIMES]) {
    let library = unsafe { dlopen(path, RTLD_LAZY_NOLOAD) } as usize;
    for (runtime, callback) in RUNTIMES.iter().zip(callbacks).filter(|_| library != 0) {
        match runtime.library.compare_exchange(0, library, SeqCst, SeqCst) {
            Err(known) if known == library => return,
            Err(_) => continue,
            Ok(_) => {}
        }
        runtime.name_of_function.store(runtime.symbol(c"hipKernelNameRef"), SeqCst);
        runtime.name_of_host_function.store(runtime.symbol(c"hipKernelNameRefByPtr"), SeqCst);
        runtime.name_of_call.store(runtime.symbol(c"hipApiName"), SeqCst);
        runtime.device_of_stream.store(runtime.symbol(c"hipGetStreamDeviceId"), SeqCst);
        let register = unsafe { function::<extern "C" fn(usize)>(runtime.symbol(c"hipRegisterTracerCallback")) };
        return leave_note(register.map(|register| register(callback)).map_or(note::NO_HOOK, |()| note::HOOKED));
    }
}
