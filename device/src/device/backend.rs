//! What a back end provides. Checks and policy live above this trait, once.

use super::LaunchConfig;
use super::observation::Observer;
use super::records::Sink;
use crate::code::{Signature, Toolchain};
use crate::error::{Error, Result};
use crate::results::DeviceInfo;
use serde::{Deserialize, Serialize};
use std::marker::PhantomData;

/// Something that a back end made, and how to release it. `K` says what it is.
pub struct Handle<K> {
    pub raw: usize,
    release: Option<Box<dyn FnOnce() + Send + Sync>>,
    kind: PhantomData<fn() -> K>,
}

/// Its `raw` is the device's address.
pub enum Memory {}
pub enum Module {}
/// Valid while its module lives.
pub enum Function {}
pub enum Stream {}
pub enum Event {}
pub enum Graph {}

impl<K> Handle<K> {
    pub fn new(raw: usize, release: impl FnOnce() + Send + Sync + 'static) -> Self {
        Handle { raw, release: Some(Box::new(release)), kind: PhantomData }
    }

    /// One that someone else releases.
    pub fn borrowed(raw: usize) -> Self {
        Handle { raw, release: None, kind: PhantomData }
    }

    /// One whose `raw` is the address of `value`.
    pub fn owning<T: Send + Sync + 'static>(value: T) -> Self {
        let value = std::sync::Arc::new(value);
        Handle::new(std::sync::Arc::as_ptr(&value) as usize, move || drop(value))
    }

    /// # Safety
    /// The handle was made by [`Handle::owning`], from a `T`.
    pub unsafe fn value<T>(&self) -> &T {
        unsafe { &*(self.raw as *const T) }
    }

    pub fn pointer<T>(&self) -> *mut T {
        self.raw as *mut T
    }
}

impl<K> Drop for Handle<K> {
    fn drop(&mut self) {
        if let Some(release) = self.release.take() {
            release();
        }
    }
}

/// How a back end differs from a GPU's, for the code above it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Capabilities {
    /// Whether kernels run on the cores that compilers, and other devices of this kind, would use.
    pub uses_host_cores: bool,
    /// Whether barriers cost so much, and threads are so few, that a block is best one thread with long loops.
    pub prefers_serial_blocks: bool,
    /// Whether a kernel can empty the instruction cache.
    pub invalidates_instructions: bool,
}

impl Capabilities {
    pub(super) const GPU: Self =
        Capabilities { uses_host_cores: false, prefers_serial_blocks: false, invalidates_instructions: false };
}

/// How many launches and copies there have been.
#[derive(Clone, Copy, PartialEq)]
pub struct Queued {
    pub on_stream: u64,
    /// On any stream.
    pub by_this_thread: u64,
}

/// Every handle passed to a back end is one that it made. Releasing memory or a module waits for the device.
pub trait Backend: Send + Sync {
    fn info(&self) -> &DeviceInfo;
    fn toolchain(&self) -> Toolchain;
    fn capabilities(&self) -> Capabilities {
        Capabilities::GPU
    }
    /// Equal for two back ends that can use each other's handles.
    fn identity(&self) -> usize;
    /// Runs `work` with this device as the thread's current one, for the sake of callers' own runtime calls.
    fn as_current(&self, work: &mut dyn FnMut()) -> Result<()>;

    /// Fails if a caller's own launches may go where this back end's events and waits do not see them.
    fn check_sees_callers_work(&self) -> Result<()> {
        Ok(())
    }

    fn free_memory(&self) -> Result<u64>;
    fn allocate(&self, bytes: u64) -> Result<Handle<Memory>>;
    /// A page that the host and the device both see at once. Returns the host's address too.
    fn allocate_shared(&self) -> Result<(Handle<Memory>, usize)>;
    /// Copies in stream order, and waits.
    ///
    /// # Safety
    /// The device range is allocated.
    unsafe fn upload(&self, stream: &Handle<Stream>, to: u64, from: &[u8]) -> Result<()>;
    /// # Safety
    /// As for `upload`.
    unsafe fn download(&self, stream: &Handle<Stream>, to: &mut [u8], from: u64) -> Result<()>;
    /// Copies within the device, and does not wait.
    ///
    /// # Safety
    /// Both ranges are allocated.
    unsafe fn copy(&self, stream: &Handle<Stream>, to: u64, from: u64, bytes: u64) -> Result<()>;

    /// Kernels that are linked into this program, if this back end can run them.
    ///
    /// # Safety
    /// They were compiled with the prelude, for waves of this size.
    unsafe fn linked(&self, _list: ListKernels, _wave_size: u32) -> Option<Handle<Module>> {
        None
    }
    /// # Safety
    /// Loading may run the image's code.
    unsafe fn load(&self, image: Vec<u8>) -> Result<Handle<Module>>;
    fn function(&self, module: &Handle<Module>, symbol: &str) -> Result<(Handle<Function>, Signature)>;
    /// The address and size of a `__device__` or `__constant__` variable.
    fn variable(&self, module: &Handle<Module>, symbol: &str) -> Result<(u64, u64)>;
    /// # Safety
    /// `arguments` is laid out for the function, and is followed by [`ARGUMENT_SLACK`] readable bytes.
    unsafe fn launch(
        &self,
        stream: &Handle<Stream>,
        function: &Handle<Function>,
        config: &LaunchConfig,
        arguments: &[u8],
    ) -> Result<()>;

    /// Runs one block of a launch now, on the calling thread.
    ///
    /// # Safety
    /// As for `launch`.
    unsafe fn observe(
        &self,
        _function: &Handle<Function>,
        _config: &LaunchConfig,
        _arguments: &[u8],
        _block: u64,
        _observer: &mut dyn Observer,
    ) -> Result<()> {
        Err(Error::Unavailable("only the cpu back end can observe a kernel's accesses".into()))
    }

    /// Where threads and blocks take turns, has them do so from the last to the first in this thread's later launches.
    fn reverse_threads(&self, _is_reversed: bool) {}

    fn create_stream(&self) -> Result<Handle<Stream>>;
    /// # Safety
    /// `raw` is a stream of this device, and outlives the handle.
    unsafe fn adopt_stream(&self, raw: usize) -> Result<Handle<Stream>>;
    /// The runtime's own name for the stream, if it has a runtime.
    fn native_stream(&self, stream: &Handle<Stream>) -> usize {
        stream.raw
    }
    /// `None` where callers queue their work through a runtime, which keeps no such count.
    fn queued(&self, _stream: &Handle<Stream>) -> Option<Queued> {
        None
    }
    fn wait_for_stream(&self, stream: &Handle<Stream>) -> Result<()>;
    fn wait_for_device(&self) -> Result<()>;
    /// Whether the runtime is set to wait after each launch. Returns the setting's name.
    fn serialising_setting(&self) -> Option<&'static str> {
        None
    }

    fn create_event(&self) -> Result<Handle<Event>>;
    fn record(&self, event: &Handle<Event>, stream: &Handle<Stream>) -> Result<()>;
    fn is_done(&self, event: &Handle<Event>) -> Result<bool>;
    fn wait_for_event(&self, event: &Handle<Event>) -> Result<()>;
    /// Makes later work on `stream` wait, and not the host.
    fn order_after(&self, stream: &Handle<Stream>, event: &Handle<Event>) -> Result<()>;
    /// As the runtime gives it, however implausible.
    fn elapsed_micros(&self, start: &Handle<Event>, stop: &Handle<Event>) -> Result<f64>;

    /// Where records go, between `start_recording` and `stop_recording`.
    fn sink(&self) -> &Sink;
    fn start_recording(&self) -> Result<()> {
        Ok(())
    }
    /// Has the runtime hand over the records that it holds.
    fn flush_records(&self) -> Result<()> {
        Ok(())
    }
    fn stop_recording(&self) {}

    fn begin_capture(&self, stream: &Handle<Stream>) -> Result<()>;
    /// Returns `None` if nothing was captured.
    fn end_capture(&self, stream: &Handle<Stream>) -> Result<Option<Handle<Graph>>>;
    fn replay(&self, graph: &Handle<Graph>, stream: &Handle<Stream>) -> Result<()>;
}

/// HIP 6 ignores the size of an argument block, and may read as far as the hidden arguments reach.
pub const ARGUMENT_SLACK: usize = 264;

/// Gives the first of the descriptions of kernels that the prelude chains together.
pub type ListKernels = unsafe extern "C" fn() -> *const std::ffi::c_void;
