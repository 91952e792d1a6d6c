//! Records from CUPTI's activity API. What is read of them lies at the same offsets in CUDA 12 and 13.

use super::timebase::Timebase;
use crate::code::library::{already_loaded, cuda_folders, load_failure, site_packages};
use crate::device::records::{COPY, FILL, Sink, refusal};
use crate::error::Result;
use crate::lock;
use crate::text::variable;
use hip_sys::libloading;
use std::ffi::{CStr, c_char, c_void};
use std::path::PathBuf;
use std::ptr::{null_mut, slice_from_raw_parts_mut};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock};

pub(super) static SINK: Sink = Sink::new();
static API: OnceLock<Api> = OnceLock::new();
static DROPPED: AtomicUsize = AtomicUsize::new(0);
/// That of the present recording.
static TIMEBASE: Mutex<Option<Timebase>> = Mutex::new(None);

const LIBRARY_VARIABLE: &str = "HIPTIME_CUPTI_LIBRARY";
const MEMCPY: u32 = 1;
const MEMSET: u32 = 2;
/// The kind that lets kernels overlap.
const KERNEL: u32 = 10;
const KINDS: [u32; 3] = [KERNEL, MEMCPY, MEMSET];
const FLUSH_FORCED: u32 = 1;
const BUFFER_WORDS: usize = 1 << 17;

type Lend = unsafe extern "C" fn(*mut *mut u8, *mut usize, *mut usize);
type Receive = unsafe extern "C" fn(*mut c_void, u32, *mut u8, usize, usize);

struct Api {
    path: PathBuf,
    register: unsafe extern "C" fn(Lend, Receive) -> u32,
    enable: unsafe extern "C" fn(u32) -> u32,
    disable: unsafe extern "C" fn(u32) -> u32,
    flush: unsafe extern "C" fn(u32) -> u32,
    next_record: unsafe extern "C" fn(*mut u8, usize, *mut *mut u8) -> u32,
    dropped: unsafe extern "C" fn(*mut c_void, u32, *mut usize) -> u32,
    timestamp: unsafe extern "C" fn(*mut u64) -> u32,
    describe: unsafe extern "C" fn(u32, *mut *const c_char) -> u32,
}

impl Api {
    fn load(path: PathBuf) -> Result<Self, libloading::Error> {
        // SAFETY: this is CUPTI, or what the user named as such, and these are its types. It is never unloaded.
        unsafe {
            let library = std::mem::ManuallyDrop::new(libloading::Library::new(&path)?);
            Ok(Api {
                register: *library.get(b"cuptiActivityRegisterCallbacks")?,
                enable: *library.get(b"cuptiActivityEnable")?,
                disable: *library.get(b"cuptiActivityDisable")?,
                flush: *library.get(b"cuptiActivityFlushAll")?,
                next_record: *library.get(b"cuptiActivityGetNextRecord")?,
                dropped: *library.get(b"cuptiActivityGetNumDroppedRecords")?,
                timestamp: *library.get(b"cuptiGetTimestamp")?,
                describe: *library.get(b"cuptiGetResultString")?,
                path,
            })
        }
    }

    /// A process can use only one copy, so a loaded one comes first.
    fn find(driver_major: u32) -> Result<Self> {
        if let Some(named) = variable(LIBRARY_VARIABLE) {
            return Self::load(named.into()).map_err(|error| refusal(load_failure(&error)).within(LIBRARY_VARIABLE));
        }
        let toolkits = cuda_folders().into_iter().flat_map(|folder| [folder.join("../extras/CUPTI/lib64"), folder]);
        let in_wheels =
            |root: PathBuf| ["nvidia/cuda_cupti/lib", "triton/backends/nvidia/lib/cupti"].map(|rest| root.join(rest));
        let folders = Vec::from_iter(toolkits.chain(site_packages().into_iter().flat_map(in_wheels)));
        let installed = (12..=driver_major).rev().flat_map(|major| {
            let name = PathBuf::from(format!("libcupti.so.{major}"));
            Vec::from_iter(folders.iter().map(|folder| folder.join(&name)).chain([name.clone()]))
        });
        already_loaded("libcupti.so").into_iter().chain(installed).find_map(|path| Self::load(path).ok()).ok_or_else(
            || {
                refusal(format_args!(
                    "no CUPTI (libcupti.so) was found; install it, or set CUDA_HOME or {LIBRARY_VARIABLE}"
                ))
            },
        )
    }

    /// The present time, on the clock that records are stamped by.
    fn now(&self) -> Result<u64> {
        let mut stamp = 0;
        // SAFETY: it writes only to a local.
        self.check(unsafe { (self.timestamp)(&mut stamp) })?;
        Ok(stamp)
    }

    fn check(&self, code: u32) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        let mut name = c"an unknown error".as_ptr();
        // SAFETY: it gives a static string, or fails.
        let name = if unsafe { (self.describe)(code, &mut name) } == 0 {
            unsafe { CStr::from_ptr(name) }
        } else {
            c"an error"
        };
        let path = self.path.display();
        let name = name.to_string_lossy();
        Err(refusal(format_args!(
            "{path} gave {name} ({code}); no profiler may be running, and it must suit the driver"
        )))
    }
}

unsafe extern "C" fn lend(buffer: *mut *mut u8, bytes: *mut usize, most_records: *mut usize) {
    let words = Box::into_raw(Box::<[u64]>::new_uninit_slice(BUFFER_WORDS));
    // SAFETY: CUPTI gives places for the three.
    unsafe { (*buffer, *bytes, *most_records) = (words.cast(), 8 * BUFFER_WORDS, 0) };
}

unsafe extern "C" fn receive(context: *mut c_void, stream: u32, buffer: *mut u8, _: usize, filled: usize) {
    let Some(api) = API.get() else { return };
    let Some(timebase) = *lock(&TIMEBASE) else { return };
    let mut record = null_mut();
    let mut dropped = 0;
    // SAFETY: the buffer is one of `lend`'s, and each record has the fields of its kind.
    unsafe {
        while (api.next_record)(buffer, filled, &mut record) == 0 {
            let word = |at| record.add(at).cast::<u32>().read();
            let times_ns = || record.add(16).cast::<[u64; 2]>().read().map(|stamp| timebase.nanos(stamp));
            match word(0) {
                KERNEL => {
                    if let Some(name) = record.add(104).cast::<*const c_char>().read().as_ref() {
                        SINK.add(&CStr::from_ptr(name).to_string_lossy(), word(40), times_ns());
                    }
                }
                MEMCPY => SINK.add(COPY, word(32), times_ns()),
                MEMSET => SINK.add(FILL, word(32), times_ns()),
                _ => {}
            }
        }
        (api.dropped)(context, stream, &mut dropped);
        drop(Box::from_raw(slice_from_raw_parts_mut(buffer.cast::<std::mem::MaybeUninit<u64>>(), BUFFER_WORDS)));
    }
    DROPPED.fetch_add(dropped, SeqCst);
}

pub(super) fn start(driver_major: u32) -> Result<()> {
    let api = match API.get() {
        Some(api) => api,
        None => Api::find(driver_major).map(|api| API.get_or_init(|| api))?,
    };
    DROPPED.store(0, SeqCst);
    // A profiler may have changed the clock since the last recording.
    let timebase = Timebase::measure(|| api.now())?;
    *lock(&TIMEBASE) = Some(timebase);
    // SAFETY: the callbacks have the types that it takes.
    api.check(unsafe { (api.register)(lend, receive) })?;
    // SAFETY: it takes no pointer.
    KINDS.into_iter().try_for_each(|kind| api.check(unsafe { (api.enable)(kind) })).inspect_err(|_| stop())
}

pub(super) fn flush() -> Result<()> {
    // SAFETY: it takes no pointer.
    API.get().map_or(Ok(()), |api| api.check(unsafe { (api.flush)(FLUSH_FORCED) }))?;
    match DROPPED.swap(0, SeqCst) {
        0 => Ok(()),
        dropped => Err(refusal(format_args!("CUPTI dropped {dropped} records; time fewer launches at once"))),
    }
}

/// CUPTI stays attached, since PyTorch may be using the same copy.
pub(super) fn stop() {
    let Some(api) = API.get() else { return };
    // SAFETY: it takes no pointer.
    let disabled = KINDS.map(|kind| api.check(unsafe { (api.disable)(kind) }));
    // Its buffers must come back before another reader, such as PyTorch's profiler, takes them for its own.
    disabled.into_iter().chain([flush()]).filter_map(Result::err).for_each(crate::log);
}
