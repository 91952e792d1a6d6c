//! The `cuda` back end: NVIDIA GPUs through the driver of CUDA 12 or 13.

mod api;
mod cupti;
mod driver;
mod gpu;
mod kernels;
mod properties;
mod timebase;

use super::LaunchConfig;
use super::backend::{Backend, Event, Function, Graph, Handle, Memory, Module, Stream};
use super::records::Sink;
use crate::code::{Signature, Toolchain};
use crate::error::{Error, Result};
use crate::results::DeviceInfo;
use crate::text::{count as plural, variable};
use cudarc::driver::sys::{CU_MEMHOSTALLOC_DEVICEMAP, CUevent_flags, CUresult, CUstream_flags, CUstreamCaptureMode};
use driver::{Driver, call, try_call};
pub(super) use driver::{LIBRARY_VARIABLE, is_named_or_loaded};
use gpu::{Gpu, handle, on};
use kernels::Cuda;
use std::path::Path;
use std::ptr::null_mut;

pub(super) fn count(library: Option<&Path>) -> Result<u32> {
    Ok(Driver::find(library)?.contexts.len() as u32)
}

pub(super) fn open(index: u32, library: Option<&Path>) -> Result<Box<dyn Backend>> {
    Ok(Box::new(Cuda::open(index, library)?))
}

fn why_no_gpu() -> &'static str {
    match std::env::var_os("CUDA_VISIBLE_DEVICES") {
        Some(_) => "CUDA_VISIBLE_DEVICES is set, and may hide it",
        None => "check that nvidia-smi lists it, and that you may open /dev/nvidia*",
    }
}

impl Cuda {
    pub fn open(index: u32, library: Option<&Path>) -> Result<Self> {
        let driver = Driver::find(library).map_err(|error| error.within(format_args!("cuda:{index}")))?;
        let context = driver.contexts.get(index as usize).ok_or_else(|| {
            let path = driver.path.display();
            let count = driver.contexts.len();
            let why = if count == 0 { why_no_gpu() } else { "`hiptime devices` lists them" };
            Error::Unavailable(format!("there is no cuda:{index}: {path} sees {}; {why}", plural(count, "GPU")))
        })?;
        let mut device = 0;
        // SAFETY: it writes only to locals.
        unsafe { call!(driver, cuDeviceGet(&mut device, index as i32)) }?;
        let gpu = Gpu { driver, device, context };
        Ok(Cuda { gpu, info: gpu.describe(index)?, capability: gpu.capability()?, limits: gpu.limits()? })
    }
}

impl Backend for Cuda {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn toolchain(&self) -> Toolchain {
        Toolchain::Nvidia { capability: self.capability, driver_major: self.gpu.driver.version[0] }
    }

    fn identity(&self) -> usize {
        std::ptr::from_ref(self.gpu.context) as usize
    }

    fn as_current(&self, work: &mut dyn FnMut()) -> Result<()> {
        self.gpu.select().map(|_selected| work())
    }

    fn free_memory(&self) -> Result<u64> {
        let mut free = 0;
        let mut total = 0;
        // SAFETY: it writes only to locals.
        unsafe { on!(self.gpu, cuMemGetInfo_v2(&mut free, &mut total)) }.map(|()| free as u64)
    }

    fn allocate(&self, bytes: u64) -> Result<Handle<Memory>> {
        let mut address = 0;
        // SAFETY: it writes only to locals.
        unsafe { on!(self.gpu, cuMemAlloc_v2(&mut address, bytes as usize)) }?;
        // SAFETY: it was just made, and only this handle releases it.
        Ok(unsafe { handle!(self.gpu, address, [cuCtxSynchronize] cuMemFree_v2) })
    }

    fn allocate_shared(&self) -> Result<(Handle<Memory>, usize)> {
        let mut host = null_mut();
        let mut device = 0;
        // SAFETY: it writes only to locals.
        unsafe { on!(self.gpu, cuMemHostAlloc(&mut host, 4096, CU_MEMHOSTALLOC_DEVICEMAP)) }?;
        // SAFETY: it was just made, and only this handle releases it.
        let page: Handle<Memory> = unsafe { handle!(self.gpu, host, [cuCtxSynchronize] cuMemFreeHost) };
        // SAFETY: `host` is the page just allocated.
        unsafe { on!(self.gpu, cuMemHostGetDevicePointer_v2(&mut device, host, 0)) }?;
        Ok((Handle::new(device as usize, move || drop(page)), host as usize))
    }

    unsafe fn upload(&self, stream: &Handle<Stream>, to: u64, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the device's range, and the host's is borrowed until the wait.
        unsafe { on!(self.gpu, cuMemcpyHtoDAsync_v2(to, from.as_ptr().cast(), from.len(), stream.pointer())) }?;
        self.wait_for_stream(stream)
    }

    unsafe fn download(&self, stream: &Handle<Stream>, to: &mut [u8], from: u64) -> Result<()> {
        // SAFETY: the caller vouches for the device's range, and the host's is borrowed until the wait.
        unsafe { on!(self.gpu, cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), from, to.len(), stream.pointer())) }?;
        self.wait_for_stream(stream)
    }

    unsafe fn copy(&self, stream: &Handle<Stream>, to: u64, from: u64, bytes: u64) -> Result<()> {
        // SAFETY: the caller vouches for both ranges.
        unsafe { on!(self.gpu, cuMemcpyDtoDAsync_v2(to, from, bytes as usize, stream.pointer())) }
    }

    unsafe fn load(&self, image: Vec<u8>) -> Result<Handle<Module>> {
        self.load_module(image)
    }

    fn function(&self, module: &Handle<Module>, symbol: &str) -> Result<(Handle<Function>, Signature)> {
        self.find_function(module, symbol)
    }

    fn variable(&self, module: &Handle<Module>, symbol: &str) -> Result<(u64, u64)> {
        self.find_variable(module, symbol)
    }

    unsafe fn launch(
        &self,
        stream: &Handle<Stream>,
        function: &Handle<Function>,
        config: &LaunchConfig,
        arguments: &[u8],
    ) -> Result<()> {
        unsafe { self.launch_function(stream, function, config, arguments) }
    }

    fn create_stream(&self) -> Result<Handle<Stream>> {
        let mut stream = null_mut();
        // SAFETY: it writes only to locals.
        unsafe { on!(self.gpu, cuStreamCreate(&mut stream, CUstream_flags::CU_STREAM_NON_BLOCKING as u32)) }?;
        // SAFETY: it was just made, and only this handle releases it.
        Ok(unsafe { handle!(self.gpu, stream, cuStreamDestroy_v2) })
    }

    unsafe fn adopt_stream(&self, raw: usize) -> Result<Handle<Stream>> {
        Ok(Handle::borrowed(raw))
    }

    fn wait_for_stream(&self, stream: &Handle<Stream>) -> Result<()> {
        // SAFETY: this back end made the handle.
        unsafe { on!(self.gpu, cuStreamSynchronize(stream.pointer())) }
    }

    fn wait_for_device(&self) -> Result<()> {
        // SAFETY: it takes no pointer.
        unsafe { on!(self.gpu, cuCtxSynchronize()) }
    }

    fn serialising_setting(&self) -> Option<&'static str> {
        Some("CUDA_LAUNCH_BLOCKING").filter(|name| variable(name).is_some_and(|value| value != "0"))
    }

    fn create_event(&self) -> Result<Handle<Event>> {
        let mut event = null_mut();
        // SAFETY: it writes only to locals.
        unsafe { on!(self.gpu, cuEventCreate(&mut event, CUevent_flags::CU_EVENT_DEFAULT as u32)) }?;
        // SAFETY: it was just made, and only this handle releases it.
        Ok(unsafe { handle!(self.gpu, event, cuEventDestroy_v2) })
    }

    fn record(&self, event: &Handle<Event>, stream: &Handle<Stream>) -> Result<()> {
        // SAFETY: this back end made the handles.
        unsafe { on!(self.gpu, cuEventRecord(event.pointer(), stream.pointer())) }
    }

    fn is_done(&self, event: &Handle<Event>) -> Result<bool> {
        let driver = self.gpu.driver;
        let _selected = self.gpu.select()?;
        // SAFETY: this back end made the handle.
        match unsafe { try_call!(driver, cuEventQuery(event.pointer())) } {
            status if status.is(CUresult::CUDA_ERROR_NOT_READY) => Ok(false),
            status => driver.check("cuEventQuery", status).map(|()| true),
        }
    }

    fn wait_for_event(&self, event: &Handle<Event>) -> Result<()> {
        // SAFETY: this back end made the handle.
        unsafe { on!(self.gpu, cuEventSynchronize(event.pointer())) }
    }

    fn order_after(&self, stream: &Handle<Stream>, event: &Handle<Event>) -> Result<()> {
        // SAFETY: this back end made the handles.
        unsafe { on!(self.gpu, cuStreamWaitEvent(stream.pointer(), event.pointer(), 0)) }
    }

    fn elapsed_micros(&self, start: &Handle<Event>, stop: &Handle<Event>) -> Result<f64> {
        let mut millis = f32::NAN;
        // SAFETY: this back end made the handles.
        unsafe { on!(self.gpu, cuEventElapsedTime(&mut millis, start.pointer(), stop.pointer())) }
            .map(|()| f64::from(millis) * 1e3)
    }

    fn sink(&self) -> &Sink {
        &cupti::SINK
    }

    fn start_recording(&self) -> Result<()> {
        cupti::start(self.gpu.driver.version[0])
    }

    fn flush_records(&self) -> Result<()> {
        cupti::flush()
    }

    fn stop_recording(&self) {
        cupti::stop();
    }

    fn begin_capture(&self, stream: &Handle<Stream>) -> Result<()> {
        // SAFETY: this back end made the handle.
        unsafe {
            on!(
                self.gpu,
                cuStreamBeginCapture_v2(stream.pointer(), CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
            )
        }
    }

    fn end_capture(&self, stream: &Handle<Stream>) -> Result<Option<Handle<Graph>>> {
        let mut captured = null_mut();
        let mut executable = null_mut();
        let mut nodes = 0;
        // SAFETY: this back end made the handle.
        unsafe { on!(self.gpu, cuStreamEndCapture(stream.pointer(), &mut captured)) }?;
        // SAFETY: it was just made, and only this handle releases it.
        let captured: Handle<Graph> = unsafe { handle!(self.gpu, captured, cuGraphDestroy) };
        // SAFETY: the graph was just captured.
        unsafe { on!(self.gpu, cuGraphGetNodes(captured.pointer(), null_mut(), &mut nodes)) }?;
        if nodes == 0 {
            return Ok(None);
        }
        // SAFETY: the graph was just captured.
        unsafe { on!(self.gpu, cuGraphInstantiateWithFlags(&mut executable, captured.pointer(), 0)) }?;
        // SAFETY: it was just made, and only this handle releases it.
        Ok(Some(unsafe { handle!(self.gpu, executable, cuGraphExecDestroy) }))
    }

    fn replay(&self, graph: &Handle<Graph>, stream: &Handle<Stream>) -> Result<()> {
        // SAFETY: this back end made the handles.
        unsafe { on!(self.gpu, cuGraphLaunch(graph.pointer(), stream.pointer())) }
    }
}
