//! The `hip` back end: AMD GPUs through `libamdhip64` 5, 6 or 7.
#![allow(non_upper_case_globals)]

mod hook;
mod properties;
pub(super) mod runtime;

use super::LaunchConfig;
use super::backend::{Backend, Capabilities, Event, Function, Graph, Handle, Memory, Module, Stream};
use super::records::Sink;
use crate::code::{Signature, Toolchain, amdgpu};
use crate::error::{Error, Result, input};
use crate::results::DeviceInfo;
use crate::text::{count as plural, variable};
use hip_sys::*;
pub use properties::info_from as amd_info_from;
pub use runtime::version_parts as hip_version_parts;
pub(super) use runtime::{LIBRARY_VARIABLE, is_named_or_loaded};
use runtime::{Runtime, call, try_call};
use std::collections::HashMap;
use std::ffi::CString;
use std::path::Path;
use std::ptr::null_mut;

/// ROCm 7.0.2 mended it, and its HIP cannot be told from 7.0.0's.
const GRAPHS_KEEP_PARTIAL_BLOCKS: [i32; 2] = [7, 1];

thread_local!(static CAPTURING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });

pub(super) struct Hip {
    gpu: Gpu,
    info: DeviceInfo,
}

/// One device of a runtime.
#[derive(Clone, Copy)]
struct Gpu {
    runtime: &'static Runtime,
    index: i32,
    /// With one device there is nothing to select, and launches save a call.
    has_siblings: bool,
}

/// Puts back the thread's previous device. HIP keeps one for each thread, and the host's framework relies on it.
struct Selected(&'static Runtime, Option<i32>);

impl Drop for Selected {
    #[inline]
    fn drop(&mut self) {
        if let Some(previous) = self.1 {
            // SAFETY: it takes no pointer.
            drop(unsafe { call!(self.0, hipSetDevice(previous)) });
        }
    }
}

impl Gpu {
    #[inline]
    fn select(self) -> Result<Selected> {
        let mut current = self.index;
        if self.has_siblings {
            // SAFETY: it writes only to locals.
            unsafe { call!(self.runtime, hipGetDevice(&mut current)) }?;
        }
        if current != self.index {
            // SAFETY: it takes no pointer.
            unsafe { call!(self.runtime, hipSetDevice(self.index)) }?;
        }
        Ok(Selected(self.runtime, Some(current).filter(|&current| current != self.index)))
    }
}

/// Calls the runtime with this device selected.
macro_rules! on {
    ($gpu:expr, $($call:tt)*) => { $gpu.select().and_then(|_selected| call!($gpu.runtime, $($call)*)) };
}

/// A handle that `$destroy` releases, even if its device cannot be selected. A failure has nowhere to go but the log.
macro_rules! handle {
    ($gpu:expr, $raw:expr, $destroy:ident) => {{
        let gpu = $gpu;
        let raw = $raw as usize;
        Handle::new(raw, move || {
            let _selected = gpu.select();
            call!(gpu.runtime, $destroy(raw as _)).unwrap_or_else(crate::log)
        })
    }};
}

struct LoadedModule {
    gpu: Gpu,
    module: Handle<Module>,
    signatures: HashMap<String, Signature>,
    /// The runtime may read it until the module is unloaded.
    _image: Vec<u8>,
}

impl Drop for LoadedModule {
    fn drop(&mut self) {
        // SAFETY: it takes no pointer.
        drop(unsafe { on!(self.gpu, hipDeviceSynchronize()) });
    }
}

pub(super) fn count(library: Option<&Path>) -> Result<u32> {
    Runtime::find(library)?.device_count()
}

fn why_no_gpu() -> String {
    let filters = ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"];
    if let Some(name) = filters.into_iter().find(|name| std::env::var_os(name).is_some()) {
        return format!("{name} is set, and may hide it");
    }
    match std::fs::File::options().read(true).write(true).open("/dev/kfd").map_err(|error| error.kind()) {
        Err(std::io::ErrorKind::PermissionDenied) => "you may not open /dev/kfd: join the groups render and video, and log in again",
        Err(_) => "there is no /dev/kfd: load the amdgpu driver, or start the container with --device /dev/kfd --device /dev/dri",
        Ok(_) => "check that this ROCm supports the GPU, and that you may open /dev/dri/renderD*",
    }
    .into()
}

impl Hip {
    pub fn open(index: u32, library: Option<&Path>) -> Result<Self> {
        let runtime = Runtime::find(library).map_err(|error| error.within(format_args!("hip:{index}")))?;
        let count = runtime.device_count()?;
        if index >= count {
            let why = if count == 0 { why_no_gpu() } else { "`hiptime devices` lists them".into() };
            return Err(Error::Unavailable(format!(
                "there is no hip:{index}: {} sees {}; {why}",
                runtime.path.display(),
                plural(count, "GPU")
            )));
        }
        // SAFETY: it takes no pointer.
        unsafe { call!(runtime, hipInit(0)) }?;
        let gpu = Gpu { runtime, index: index as i32, has_siblings: count > 1 };
        Ok(Hip { gpu, info: properties::describe(runtime, gpu.index)? })
    }
}

fn c_name(symbol: &str) -> Result<CString> {
    CString::new(symbol).map_err(|_| input!("a name holds a NUL character"))
}

impl Backend for Hip {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn toolchain(&self) -> Toolchain {
        Toolchain::Amd { target: self.info.target.clone(), runtime: Some(self.gpu.runtime.path.clone()) }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { invalidates_instructions: true, ..Capabilities::GPU }
    }

    fn identity(&self) -> usize {
        std::ptr::from_ref(self.gpu.runtime) as usize + self.gpu.index as usize
    }

    fn as_current(&self, work: &mut dyn FnMut()) -> Result<()> {
        self.gpu.select().map(|_selected| work())
    }

    fn check_sees_callers_work(&self) -> Result<()> {
        self.gpu.runtime.check_is_alone()
    }

    fn free_memory(&self) -> Result<u64> {
        let mut free = 0;
        let mut total = 0;
        // SAFETY: it writes only to locals.
        unsafe { on!(self.gpu, hipMemGetInfo(&mut free, &mut total)) }.map(|()| free as u64)
    }

    fn allocate(&self, bytes: u64) -> Result<Handle<Memory>> {
        let mut address = null_mut();
        // SAFETY: it writes only to locals.
        unsafe { on!(self.gpu, hipMalloc(&mut address, bytes as usize)) }?;
        // SAFETY: it was just made, and only this handle releases it.
        Ok(unsafe { handle!(self.gpu, address, hipFree) })
    }

    fn allocate_shared(&self) -> Result<(Handle<Memory>, usize)> {
        let mut host = null_mut();
        let mut device = null_mut();
        // SAFETY: it writes only to locals.
        unsafe { on!(self.gpu, hipHostMalloc(&mut host, 4096, hipHostMallocCoherent | hipHostMallocMapped)) }?;
        // SAFETY: it was just made, and only this handle releases it.
        let page: Handle<Memory> = unsafe { handle!(self.gpu, host, hipHostFree) };
        // SAFETY: `host` is the page just allocated.
        unsafe { on!(self.gpu, hipHostGetDevicePointer(&mut device, host, 0)) }?;
        Ok((Handle::new(device as usize, move || drop(page)), host as usize))
    }

    unsafe fn upload(&self, stream: &Handle<Stream>, to: u64, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the device's range, and the host's is borrowed until the wait.
        unsafe {
            on!(
                self.gpu,
                hipMemcpyAsync(to as _, from.as_ptr().cast(), from.len(), hipMemcpyHostToDevice, stream.pointer())
            )
        }?;
        self.wait_for_stream(stream)
    }

    unsafe fn download(&self, stream: &Handle<Stream>, to: &mut [u8], from: u64) -> Result<()> {
        // SAFETY: the caller vouches for the device's range, and the host's is borrowed until the wait.
        unsafe {
            on!(
                self.gpu,
                hipMemcpyAsync(to.as_mut_ptr().cast(), from as _, to.len(), hipMemcpyDeviceToHost, stream.pointer())
            )
        }?;
        self.wait_for_stream(stream)
    }

    unsafe fn copy(&self, stream: &Handle<Stream>, to: u64, from: u64, bytes: u64) -> Result<()> {
        // SAFETY: the caller vouches for both ranges.
        unsafe {
            on!(self.gpu, hipMemcpyAsync(to as _, from as _, bytes as usize, hipMemcpyDeviceToDevice, stream.pointer()))
        }
    }

    unsafe fn load(&self, image: Vec<u8>) -> Result<Handle<Module>> {
        let amdgpu::Metadata { target, kernels } = amdgpu::read(&image)?;
        let signatures = kernels.iter().map(|kernel| (kernel.name.clone(), kernel.signature(&target))).collect();
        let mut module = null_mut();
        // SAFETY: the image was just parsed, and is kept as long as the module.
        unsafe { on!(self.gpu, hipModuleLoadData(&mut module, image.as_ptr().cast())) }?;
        Ok(Handle::owning(LoadedModule {
            gpu: self.gpu,
            // SAFETY: it was just made, and only this handle releases it.
            module: unsafe { handle!(self.gpu, module, hipModuleUnload) },
            signatures,
            _image: image,
        }))
    }

    fn function(&self, module: &Handle<Module>, symbol: &str) -> Result<(Handle<Function>, Signature)> {
        // SAFETY: `load` made it.
        let loaded: &LoadedModule = unsafe { module.value() };
        let signature =
            loaded.signatures.get(symbol).ok_or_else(|| input!("the code object has no kernel {symbol}"))?;
        let mut function = null_mut();
        let name = c_name(symbol)?;
        // SAFETY: the module is loaded, and the name is a C string.
        unsafe { on!(self.gpu, hipModuleGetFunction(&mut function, loaded.module.pointer(), name.as_ptr())) }?;
        Ok((Handle::borrowed(function as usize), signature.clone()))
    }

    fn variable(&self, module: &Handle<Module>, symbol: &str) -> Result<(u64, u64)> {
        // SAFETY: `load` made it.
        let loaded: &LoadedModule = unsafe { module.value() };
        let mut address = null_mut();
        let mut bytes = 0;
        let name = c_name(symbol)?;
        let runtime = self.gpu.runtime;
        let _selected = self.gpu.select()?;
        // SAFETY: the module is loaded, and the name is a C string.
        match unsafe {
            try_call!(runtime, hipModuleGetGlobal(&mut address, &mut bytes, loaded.module.pointer(), name.as_ptr()))
        } {
            hipSuccess => Ok((address as u64, bytes as u64)),
            hipErrorNotFound => {
                runtime.forget_error();
                Err(input!("it has no __constant__ or __device__ variable `{symbol}`"))
            }
            code => Err(runtime.failure("hipModuleGetGlobal", code)),
        }
    }

    unsafe fn launch(
        &self,
        stream: &Handle<Stream>,
        function: &Handle<Function>,
        config: &LaunchConfig,
        arguments: &[u8],
    ) -> Result<()> {
        let length = arguments.len();
        let block = arguments.as_ptr() as usize;
        let size = &raw const length as usize;
        let mut extra =
            [HIP_LAUNCH_PARAM_BUFFER_POINTER, block, HIP_LAUNCH_PARAM_BUFFER_SIZE, size, HIP_LAUNCH_PARAM_END];
        let extra = if arguments.is_empty() { null_mut() } else { extra.as_mut_ptr().cast() };
        let function = function.pointer();
        let stream = stream.pointer();
        let [bx, by, bz] = config.block;
        let shared = config.shared_bytes;
        if let ([x, y, z], true) = config.grid() {
            // SAFETY: the caller vouches for the arguments, and `extra` outlives the call.
            return unsafe {
                on!(self.gpu, hipModuleLaunchKernel(function, x, y, z, bx, by, bz, shared, stream, null_mut(), extra))
            };
        }
        if CAPTURING.get() && self.gpu.runtime.version[..2] < GRAPHS_KEEP_PARTIAL_BLOCKS[..] {
            return Err(Error::Device(
                "a graph of this HIP version would drop the last, partial block; round the global size up to whole blocks, or take another method".into(),
            ));
        }
        let [x, y, z] = config.global.map(|items| items as u32);
        let shared = shared as usize;
        let no_event = null_mut();
        // SAFETY: the caller vouches for the arguments, and `extra` outlives the call.
        unsafe {
            on!(
                self.gpu,
                hipExtModuleLaunchKernel(
                    function,
                    x,
                    y,
                    z,
                    bx,
                    by,
                    bz,
                    shared,
                    stream,
                    null_mut(),
                    extra,
                    no_event,
                    no_event,
                    0
                )
            )
        }
    }

    fn create_stream(&self) -> Result<Handle<Stream>> {
        let mut stream = null_mut();
        // SAFETY: it writes only to locals.
        unsafe { on!(self.gpu, hipStreamCreateWithFlags(&mut stream, hipStreamNonBlocking)) }?;
        // SAFETY: it was just made, and only this handle releases it.
        Ok(unsafe { handle!(self.gpu, stream, hipStreamDestroy) })
    }

    unsafe fn adopt_stream(&self, raw: usize) -> Result<Handle<Stream>> {
        Ok(Handle::borrowed(raw))
    }

    fn wait_for_stream(&self, stream: &Handle<Stream>) -> Result<()> {
        // SAFETY: this back end made the handle.
        unsafe { on!(self.gpu, hipStreamSynchronize(stream.pointer())) }
    }

    fn wait_for_device(&self) -> Result<()> {
        // SAFETY: it takes no pointer.
        unsafe { on!(self.gpu, hipDeviceSynchronize()) }
    }

    fn serialising_setting(&self) -> Option<&'static str> {
        let names = [
            "HIP_LAUNCH_BLOCKING",
            "AMD_SERIALIZE_KERNEL",
            "AMD_SERIALIZE_COPY",
            "AMD_OCL_WAIT_COMMAND",
            "GPU_FLUSH_ON_EXECUTION",
        ];
        names.into_iter().find(|name| variable(name).is_some_and(|value| value != "0" && value != "false"))
    }

    fn create_event(&self) -> Result<Handle<Event>> {
        // A default event writes the caches back, inside the interval that it ends. HIP 5.2 has no other kind.
        let runtime = self.gpu.runtime;
        let _selected = self.gpu.select()?;
        let mut event = null_mut();
        // SAFETY: it writes only to locals.
        match unsafe { try_call!(runtime, hipEventCreateWithFlags(&mut event, hipEventDisableSystemFence)) } {
            hipSuccess => {}
            hipErrorInvalidValue => {
                runtime.forget_error();
                // SAFETY: it writes only to locals.
                unsafe { call!(runtime, hipEventCreateWithFlags(&mut event, hipEventDefault)) }?;
            }
            code => return Err(runtime.failure("hipEventCreateWithFlags", code)),
        }
        // SAFETY: it was just made, and only this handle releases it.
        Ok(unsafe { handle!(self.gpu, event, hipEventDestroy) })
    }

    fn record(&self, event: &Handle<Event>, stream: &Handle<Stream>) -> Result<()> {
        // SAFETY: this back end made the handles.
        unsafe { on!(self.gpu, hipEventRecord(event.pointer(), stream.pointer())) }
    }

    fn is_done(&self, event: &Handle<Event>) -> Result<bool> {
        // SAFETY: this back end made the handle.
        match unsafe { try_call!(self.gpu.runtime, hipEventQuery(event.pointer())) } {
            hipSuccess => Ok(true),
            hipErrorNotReady => Ok(false),
            code => Err(self.gpu.runtime.failure("hipEventQuery", code)),
        }
    }

    fn wait_for_event(&self, event: &Handle<Event>) -> Result<()> {
        // SAFETY: this back end made the handle.
        unsafe { call!(self.gpu.runtime, hipEventSynchronize(event.pointer())) }
    }

    fn order_after(&self, stream: &Handle<Stream>, event: &Handle<Event>) -> Result<()> {
        // SAFETY: this back end made the handles.
        unsafe { on!(self.gpu, hipStreamWaitEvent(stream.pointer(), event.pointer(), 0)) }
    }

    fn elapsed_micros(&self, start: &Handle<Event>, stop: &Handle<Event>) -> Result<f64> {
        let mut millis = f32::NAN;
        // SAFETY: this back end made the handles.
        unsafe { call!(self.gpu.runtime, hipEventElapsedTime(&mut millis, start.pointer(), stop.pointer())) }
            .map(|()| f64::from(millis) * 1e3)
    }

    fn sink(&self) -> &Sink {
        &hook::SINK
    }

    fn start_recording(&self) -> Result<()> {
        hook::start(self.gpu.runtime)
    }

    fn stop_recording(&self) {
        hook::stop(self.gpu.runtime);
    }

    fn begin_capture(&self, stream: &Handle<Stream>) -> Result<()> {
        // SAFETY: this back end made the handle.
        unsafe { on!(self.gpu, hipStreamBeginCapture(stream.pointer(), hipStreamCaptureModeThreadLocal)) }?;
        CAPTURING.set(true);
        Ok(())
    }

    fn end_capture(&self, stream: &Handle<Stream>) -> Result<Option<Handle<Graph>>> {
        CAPTURING.set(false);
        let mut captured = null_mut();
        let mut executable = null_mut();
        let mut nodes = 0;
        // SAFETY: this back end made the handle.
        unsafe { on!(self.gpu, hipStreamEndCapture(stream.pointer(), &mut captured)) }?;
        // SAFETY: it was just made, and only this handle releases it.
        let captured: Handle<Graph> = unsafe { handle!(self.gpu, captured, hipGraphDestroy) };
        // SAFETY: the graph was just captured.
        unsafe { on!(self.gpu, hipGraphGetNodes(captured.pointer(), null_mut(), &mut nodes)) }?;
        if nodes == 0 {
            return Ok(None);
        }
        // SAFETY: the graph was just captured.
        unsafe { on!(self.gpu, hipGraphInstantiateWithFlags(&mut executable, captured.pointer(), 0)) }?;
        // SAFETY: it was just made, and only this handle releases it.
        let executable: Handle<Graph> = unsafe { handle!(self.gpu, executable, hipGraphExecDestroy) };
        Ok(Some(Handle::new(executable.raw, move || drop((executable, captured)))))
    }

    fn replay(&self, graph: &Handle<Graph>, stream: &Handle<Stream>) -> Result<()> {
        // SAFETY: this back end made the handles.
        unsafe { on!(self.gpu, hipGraphLaunch(graph.pointer(), stream.pointer())) }
    }
}
