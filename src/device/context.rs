use super::backend::{self, Backend, Handle};
use super::kernel::Module;
use super::{Event, Kernel, select};
use crate::code::{Code, Toolchain, builtin};
use crate::error::{Error, Result};
use crate::lock;
use crate::results::{Device, DeviceInfo};
use std::collections::HashMap;
use std::ffi::c_void;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

/// A device, and the stream on it that work is queued on. Clones share both.
///
/// ```
/// let ctx = hiptime::Context::open(hiptime::Device::Auto)?;
/// println!("{}", ctx.info());
/// # Ok::<(), hiptime::Error>(())
/// ```
#[derive(Clone)]
pub struct Context {
    pub(super) stream: Arc<Handle<backend::Stream>>,
    shared: Arc<Shared>,
}

struct Shared {
    backend: Box<dyn Backend>,
    identity: usize,
    /// hiptime's own modules, by file name or generated source.
    modules: Mutex<HashMap<String, Arc<Module>>>,
}

/// Captured work. What it launches must outlive it.
pub(crate) struct Graph(Handle<backend::Graph>);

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
            shared: Arc::new(Shared { identity: backend.identity(), backend, modules: Mutex::default() }),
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
        super::waiting::wait(&|| self.backend().wait_for_stream(&self.stream), None)
    }

    /// Waits for the work on all of the device's streams.
    pub fn synchronize_device(&self) -> Result<()> {
        super::waiting::wait(&|| self.backend().wait_for_device(), None)
    }

    /// Makes later work on this stream wait for `event`. The host does not wait.
    pub fn order_after(&self, event: &Event) -> Result<()> {
        self.backend().order_after(&self.stream, event.handle_on(self)?)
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

    pub(crate) fn toolchain(&self) -> Toolchain {
        self.backend().toolchain()
    }

    pub(crate) fn free_memory(&self) -> Result<u64> {
        self.backend().free_memory()
    }

    pub(crate) fn serialising_setting(&self) -> Option<&'static str> {
        self.backend().serialising_setting()
    }

    /// Runs `work` with this device as the thread's current one, then puts the previous one back.
    pub(crate) fn as_current<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (mut work, mut result) = (Some(work), None);
        self.backend().as_current(&mut || result = work.take().map(|work| work()))?;
        result.expect("a back end runs the work or fails")
    }

    /// A kernel of a file in kernels/.
    pub(crate) fn builtin(&self, file: &str, name: &str) -> Result<Kernel> {
        self.own_kernel(file, name, || match self.backend().linked(file) {
            Some(handle) => Ok(Module::new(self, handle)),
            None => self.load_own(&self.toolchain().embedded(file).unwrap_or_else(|| builtin::source(file))),
        })
    }

    /// A kernel of source that hiptime wrote.
    pub(crate) fn generated(&self, source: &str, name: &str) -> Result<Kernel> {
        self.own_kernel(source, name, || self.load_own(&Code::source(source)))
    }

    fn load_own(&self, code: &Code) -> Result<Module> {
        let image = self.toolchain().build(code, &[])?.images.swap_remove(0);
        // SAFETY: the code is hiptime's own.
        Ok(Module::new(self, unsafe { self.backend().load(image) }?))
    }

    fn own_kernel(&self, key: &str, name: &str, load: impl FnOnce() -> Result<Module>) -> Result<Kernel> {
        let mut modules = lock(&self.shared.modules);
        if !modules.contains_key(key) {
            modules.insert(key.into(), Arc::new(load()?));
        }
        Kernel::in_module(self, modules[key].clone(), name, name)
    }

    /// Captures what `queue` puts on this stream, and runs none of it. `None` if it queued nothing.
    pub(crate) fn capture(&self, queue: impl FnOnce() -> Result<()>) -> Result<Option<Graph>> {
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

    pub(crate) fn replay(&self, graph: &Graph) -> Result<()> {
        self.backend().replay(&graph.0, &self.stream)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Context({})", self.info())
    }
}
