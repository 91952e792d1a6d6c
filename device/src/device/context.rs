use super::backend::{self, Backend, Capabilities, Handle, Queued};
use super::module::Module;
use super::select;
use crate::code::Toolchain;
use crate::error::{Error, Result};
use crate::results::{Device, DeviceInfo};
use std::collections::HashMap;
use std::ffi::c_void;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

/// A device, and the stream on it that work is queued on. Clones share both.
///
/// ```
/// let ctx = hiptime_device::Context::open(hiptime_device::Device::Auto)?;
/// println!("{}", ctx.info());
/// # Ok::<(), hiptime_device::Error>(())
/// ```
#[derive(Clone)]
pub struct Context {
    pub(super) stream: Arc<Handle<backend::Stream>>,
    shared: Arc<Shared>,
}

struct Shared {
    backend: Box<dyn Backend>,
    identity: usize,
    process: u32,
    /// hiptime's own modules, by file name or generated source.
    modules: Mutex<HashMap<String, Arc<Module>>>,
}

/// Captured work. What it launches must outlive it.
pub struct Graph(Handle<backend::Graph>);

impl Context {
    /// Opens a device with a stream of its own. A device that is asked for by name never falls back to another.
    pub fn open(device: Device) -> Result<Self> {
        Self::on(select::open(device, None)?)
    }

    /// Like [`Context::open`], on the runtime library at `library` and no other.
    ///
    /// # Safety
    /// The library is loaded into this process, and must be the runtime that `device` needs.
    pub unsafe fn open_with_library(device: Device, library: impl AsRef<Path>) -> Result<Self> {
        Self::on(select::open(device, Some(library.as_ref()))?)
    }

    fn on(backend: Box<dyn Backend>) -> Result<Self> {
        let stream = Arc::new(backend.create_stream()?);
        Ok(Context {
            stream,
            shared: Arc::new(Shared {
                identity: backend.identity(),
                process: std::process::id(),
                backend,
                modules: Mutex::default(),
            }),
        })
    }

    /// The same device, on the caller's `hipStream_t` or `cudaStream_t`. Null is the default stream.
    ///
    /// # Safety
    /// `stream` belongs to this device and runtime, and outlives the new context and its clones.
    pub unsafe fn adopt_stream(&self, stream: *mut c_void) -> Result<Self> {
        let stream = unsafe { self.backend().adopt_stream(stream as usize) }?;
        Ok(Context { stream: Arc::new(stream), shared: self.shared.clone() })
    }

    /// The same device, on a new stream. Buffers and kernels serve both contexts.
    pub fn new_stream(&self) -> Result<Self> {
        Ok(Context { stream: Arc::new(self.backend().create_stream()?), shared: self.shared.clone() })
    }

    /// The `hipStream_t` or `cudaStream_t`, for queueing your own work. Null on the cpu back end.
    pub fn raw_stream(&self) -> *mut c_void {
        self.backend().native_stream(&self.stream) as *mut c_void
    }

    /// What the device is.
    pub fn info(&self) -> &DeviceInfo {
        self.backend().info()
    }

    /// Waits for the work queued on this stream.
    pub fn synchronize(&self) -> Result<()> {
        self.check_not_forked()?;
        super::waiting::wait(&|| self.backend().wait_for_stream(&self.stream), None)
    }

    /// Waits for the work on all of the device's streams.
    pub fn synchronize_device(&self) -> Result<()> {
        self.check_not_forked()?;
        super::waiting::wait(&|| self.backend().wait_for_device(), None)
    }

    pub(super) fn own_modules(&self) -> &Mutex<HashMap<String, Arc<Module>>> {
        &self.shared.modules
    }

    pub(super) fn backend(&self) -> &dyn Backend {
        &*self.shared.backend
    }

    pub(super) fn identity(&self) -> usize {
        self.shared.identity
    }

    /// Refuses something that was made on another device.
    #[inline]
    pub(super) fn check_owns(&self, identity: usize, what: &str) -> Result<()> {
        if identity == self.shared.identity {
            Ok(())
        } else {
            Err(Error::Mismatch(format!("the {what} belongs to another device")))
        }
    }

    #[doc(hidden)]
    pub fn check_not_forked(&self) -> Result<()> {
        select::check_not_forked(self.shared.process)
    }

    #[doc(hidden)]
    pub fn toolchain(&self) -> Toolchain {
        self.backend().toolchain()
    }

    #[doc(hidden)]
    pub fn capabilities(&self) -> Capabilities {
        self.backend().capabilities()
    }

    #[doc(hidden)]
    pub fn free_memory(&self) -> Result<u64> {
        self.backend().free_memory()
    }

    #[doc(hidden)]
    pub fn check_sees_callers_work(&self) -> Result<()> {
        self.backend().check_sees_callers_work()
    }

    #[inline]
    pub(crate) fn queued(&self) -> Option<Queued> {
        self.backend().queued(&self.stream)
    }

    #[doc(hidden)]
    pub fn reverse_threads(&self, is_reversed: bool) {
        self.backend().reverse_threads(is_reversed);
    }

    #[doc(hidden)]
    pub fn serialising_setting(&self) -> Option<&'static str> {
        self.backend().serialising_setting()
    }

    /// Runs `work` with this device as the thread's current one, then puts the previous one back.
    #[doc(hidden)]
    pub fn as_current<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check_not_forked()?;
        let mut work = Some(work);
        let mut result = None;
        self.backend().as_current(&mut || result = work.take().map(|work| work()))?;
        result.expect("a back end runs the work or fails")
    }

    /// Captures what `queue` puts on this stream, and runs none of it. `None` if it queued nothing.
    #[doc(hidden)]
    pub fn capture(&self, queue: impl FnOnce() -> Result<()>) -> Result<Option<Graph>> {
        /// Ends the capture when `queue` fails or panics.
        struct Capturing<'a>(&'a Context);
        impl Drop for Capturing<'_> {
            fn drop(&mut self) {
                drop(self.0.backend().end_capture(&self.0.stream));
            }
        }
        self.backend().begin_capture(&self.stream)?;
        let capturing = Capturing(self);
        queue()?;
        std::mem::forget(capturing);
        Ok(self.backend().end_capture(&self.stream)?.map(Graph))
    }

    #[doc(hidden)]
    pub fn replay(&self, graph: &Graph) -> Result<()> {
        self.backend().replay(&graph.0, &self.stream)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Context({})", self.info())
    }
}
