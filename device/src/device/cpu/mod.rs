//! The `cpu` back end: the same HIP source on the host's cores, with asynchronous streams.

mod abi;
mod block;
mod machine;
mod memory;
mod module;
mod observing;
mod pool;
mod queue;

use super::LaunchConfig;
use super::backend::{
    Backend, Capabilities, Event, Function, Graph, Handle, ListKernels, Memory, Module, Queued, Stream,
};
use super::observation::Observer;
use super::records::Sink;
use crate::code::{Signature, Toolchain};
use crate::error::{Error, Result, input, require};
use crate::results::DeviceInfo;
use crate::text::variable;
use memory::Mapping;
use module::Library;
pub use queue::completed_commands;
use queue::{Batch, Command, Queue, Running, Stamp};
use std::cell::Cell;
use std::sync::Arc;

pub(super) struct Cpu {
    info: DeviceInfo,
    prefers_serial_blocks: bool,
    sink: Arc<Sink>,
}

impl Cpu {
    pub fn open() -> Result<Self> {
        let prefers_serial_blocks = match variable("HIPTIME_CPU_OPS").as_deref() {
            None | Some("cpu") => true,
            Some("gpu") => false,
            Some(other) => return Err(input!("HIPTIME_CPU_OPS is `{other}`; set it to cpu or gpu")),
        };
        Ok(Cpu { info: machine::describe()?, prefers_serial_blocks, sink: Arc::new(Sink::new()) })
    }
}

thread_local!(static IS_REVERSED: Cell<bool> = const { Cell::new(false) });

fn queue(stream: &Handle<Stream>) -> &Arc<Queue> {
    // SAFETY: `create_stream` made it.
    &unsafe { stream.value::<Running>() }.queue
}

fn stamp(event: &Handle<Event>) -> &Arc<Stamp> {
    // SAFETY: `create_event` made it.
    unsafe { event.value() }
}

fn library(module: &Handle<Module>) -> &Library {
    // SAFETY: `load` or `linked` made it.
    unsafe { module.value() }
}

impl Backend for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn toolchain(&self) -> Toolchain {
        Toolchain::Host { wave_size: self.info.wave_size }
    }

    fn capabilities(&self) -> Capabilities {
        let prefers_serial_blocks = self.prefers_serial_blocks;
        Capabilities { uses_host_cores: true, prefers_serial_blocks, ..Capabilities::GPU }
    }

    fn identity(&self) -> usize {
        0
    }

    fn as_current(&self, work: &mut dyn FnMut()) -> Result<()> {
        work();
        Ok(())
    }

    fn free_memory(&self) -> Result<u64> {
        Ok(machine::free_memory())
    }

    fn allocate(&self, bytes: u64) -> Result<Handle<Memory>> {
        let mapping = Mapping::for_buffer(bytes)?;
        Ok(Handle::new(mapping.start(), move || {
            queue::before_release();
            drop(mapping);
        }))
    }

    fn allocate_shared(&self) -> Result<(Handle<Memory>, usize)> {
        let page = self.allocate(4096)?;
        let host = page.raw;
        Ok((page, host))
    }

    unsafe fn upload(&self, stream: &Handle<Stream>, to: u64, from: &[u8]) -> Result<()> {
        queue(stream).drain()?;
        unsafe { std::ptr::copy(from.as_ptr(), to as *mut u8, from.len()) };
        Ok(())
    }

    unsafe fn download(&self, stream: &Handle<Stream>, to: &mut [u8], from: u64) -> Result<()> {
        queue(stream).drain()?;
        unsafe { std::ptr::copy(from as *const u8, to.as_mut_ptr(), to.len()) };
        Ok(())
    }

    unsafe fn copy(&self, stream: &Handle<Stream>, to: u64, from: u64, bytes: u64) -> Result<()> {
        queue(stream).push(Command::Copy { to: to as usize, from: from as usize, bytes: bytes as usize }, &[]);
        Ok(())
    }

    unsafe fn linked(&self, list: ListKernels, wave_size: u32) -> Option<Handle<Module>> {
        (wave_size == self.info.wave_size).then(|| Handle::owning(unsafe { Library::linked(list) }))
    }

    unsafe fn load(&self, image: Vec<u8>) -> Result<Handle<Module>> {
        unsafe { Library::load(&image) }.map(Handle::owning)
    }

    fn function(&self, module: &Handle<Module>, symbol: &str) -> Result<(Handle<Function>, Signature)> {
        let kernel = library(module).kernel(symbol).ok_or_else(|| input!("the module has no kernel {symbol}"))?;
        Ok((Handle::borrowed(std::ptr::from_ref(kernel) as usize), kernel.signature()))
    }

    fn variable(&self, module: &Handle<Module>, symbol: &str) -> Result<(u64, u64)> {
        library(module).variable(symbol)
    }

    unsafe fn launch(
        &self,
        stream: &Handle<Stream>,
        function: &Handle<Function>,
        config: &LaunchConfig,
        arguments: &[u8],
    ) -> Result<()> {
        let launch = block::Launch { kernel: function.raw, config: *config, is_reversed: IS_REVERSED.get() };
        queue(stream).push(Command::Launch(launch), arguments);
        Ok(())
    }

    unsafe fn observe(
        &self,
        function: &Handle<Function>,
        config: &LaunchConfig,
        arguments: &[u8],
        block: u64,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let launch = block::Launch { kernel: function.raw, config: *config, is_reversed: false };
        observing::run(&launch, arguments, block, observer)
    }

    fn reverse_threads(&self, is_reversed: bool) {
        IS_REVERSED.set(is_reversed);
    }

    fn create_stream(&self) -> Result<Handle<Stream>> {
        Running::start(self.sink.clone()).map(Handle::owning)
    }

    unsafe fn adopt_stream(&self, raw: usize) -> Result<Handle<Stream>> {
        require!(raw == 0, "the cpu back end cannot adopt a GPU's stream; open that GPU");
        self.create_stream()
    }

    fn native_stream(&self, _: &Handle<Stream>) -> usize {
        0
    }

    fn queued(&self, stream: &Handle<Stream>) -> Option<Queued> {
        Some(queue(stream).queued_work())
    }

    fn wait_for_stream(&self, stream: &Handle<Stream>) -> Result<()> {
        queue(stream).drain()
    }

    fn wait_for_device(&self) -> Result<()> {
        queue::drain_all();
        Ok(())
    }

    fn create_event(&self) -> Result<Handle<Event>> {
        Ok(Handle::owning(Arc::new(Stamp::default())))
    }

    fn record(&self, event: &Handle<Event>, stream: &Handle<Stream>) -> Result<()> {
        queue(stream).record(stamp(event));
        Ok(())
    }

    fn is_done(&self, event: &Handle<Event>) -> Result<bool> {
        Ok(stamp(event).place().is_none_or(|place| place.is_reached()))
    }

    fn wait_for_event(&self, event: &Handle<Event>) -> Result<()> {
        stamp(event).place().inspect(|place| place.wait());
        Ok(())
    }

    fn order_after(&self, stream: &Handle<Stream>, event: &Handle<Event>) -> Result<()> {
        queue(stream).order_after(stamp(event));
        Ok(())
    }

    fn elapsed_micros(&self, start: &Handle<Event>, stop: &Handle<Event>) -> Result<f64> {
        let nanos = |event| {
            stamp(event).nanos().ok_or_else(|| Error::Device("an event was not recorded, or is not done".into()))
        };
        Ok((nanos(stop)? - nanos(start)?) as f64 / 1e3)
    }

    fn sink(&self) -> &Sink {
        &self.sink
    }

    fn begin_capture(&self, stream: &Handle<Stream>) -> Result<()> {
        queue(stream).begin_capture()
    }

    fn end_capture(&self, stream: &Handle<Stream>) -> Result<Option<Handle<Graph>>> {
        let batch = queue(stream).end_capture()?;
        Ok((!batch.is_empty()).then(|| Handle::owning(Arc::new(batch))))
    }

    fn replay(&self, graph: &Handle<Graph>, stream: &Handle<Stream>) -> Result<()> {
        // SAFETY: `end_capture` made it.
        queue(stream).push(Command::Replay(unsafe { graph.value::<Arc<Batch>>() }.clone()), &[]);
        Ok(())
    }
}
