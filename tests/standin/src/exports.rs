//! The library's symbols: HIP's, each held against hip-sys's type for it, and two for the tests.
#![allow(non_snake_case)]

use crate::api_calls::{self, Given, UNSET, is_only_counted, pair, reported, sizes};
use crate::devices::{error_name, write_text};
use crate::log::Launch;
use crate::memory::Owner;
use crate::runtime::{CURRENT_DEVICE, LAST_ERROR, Outcome, Refusal, demand, enter, runtime, stale, violation};
use hip_sys::*;
use std::ffi::{CStr, CString, c_char, c_void};

pub type Pointers = *mut *mut c_void;

pub unsafe fn put<T>(place: *mut T, value: T) -> Outcome {
    demand!(!place.is_null(), hipErrorInvalidValue, "a null pointer for a result");
    unsafe { place.write(value) };
    Ok(())
}

/// With null for the list, only the count.
pub unsafe fn put_all(list: *mut usize, count: *mut usize, items: impl Iterator<Item = usize>) -> Outcome {
    let items = Vec::from_iter(items);
    if !list.is_null() {
        unsafe { list.copy_from(items.as_ptr(), items.len().min(*count)) };
    }
    unsafe { put(count, items.len()) }
}

pub unsafe fn text(name: *const c_char) -> String {
    unsafe { CStr::from_ptr(name) }.to_string_lossy().into()
}

/// Compiles only if the function has the type of the bindings' field.
macro_rules! has_type_of {
    ($field:ident, $function:ident) => {
        const _: fn(&mut Hip) = |api| api.$field = Ok($function);
    };
}

/// The words in brackets are what the hook is told of the call.
macro_rules! export {
    ($runtime:ident; $($name:ident($($argument:ident: $type:ty),*) $([$($word:expr),*])? => $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, unused_variables)]
        unsafe extern "C" fn $name($($argument: $type),*) -> hipError_t {
            let call = || enter(stringify!($name), |$runtime| unsafe { $body });
            $(let call = || reported(stringify!($name), &[$($word as usize),*], call);)?
            call()
        }
        has_type_of!($name, $name);
    )*};
}

export! { hip;
    hipInit(flags: u32) => hip.device_count().map(drop);
    hipRuntimeGetVersion(version: *mut i32) => put(version, hip.version_number());
    hipGetDeviceCount(count: *mut i32) => put(count, hip.device_count()?);
    hipGetDevice(device: *mut i32) => put(device, CURRENT_DEVICE.get());
    hipSetDevice(device: i32) => hip.set_device(device);
    hipGetDeviceProperties(into: *mut hipDeviceProp_t, device: i32) => put(into, hip.properties(device)?);
    hipDeviceGetAttribute(value: *mut i32, which: u32, device: i32) => put(value, hip.attribute(which, device)?);
    hipDeviceGetPCIBusId(into: *mut c_char, length: i32, device: i32) =>
        hip.pci_address(device).map(|id| write_text(std::slice::from_raw_parts_mut(into, length as usize), &id));
    hipDeviceSynchronize() => hip.wait_for_device(CURRENT_DEVICE.get());

    hipMemGetInfo(free: *mut usize, total: *mut usize) =>
        put(free, hip.free_bytes()).and(put(total, hip.settings.memory_bytes));
    hipMalloc(address: Pointers, bytes: usize) => put(address, hip.allocate(bytes, Owner::Device)? as _);
    hipFree(address: *mut c_void) => hip.free(address as usize, Owner::Device);
    hipHostMalloc(host: Pointers, bytes: usize, flags: u32) => put(host, hip.allocate_on_host(bytes, flags)? as _);
    hipHostGetDevicePointer(address: Pointers, host: *mut c_void, flags: u32) =>
        put(address, hip.device_address_of(host as usize)? as _);
    hipHostFree(host: *mut c_void) => hip.free(hip.device_address_of(host as usize)?, Owner::Host);
    hipMemcpyAsync(to: *mut c_void, from: *const c_void, bytes: usize, kind: u32, stream: hipStream_t) =>
        hip.copy(to, from, bytes, kind, stream as usize);

    hipModuleLoadData(module: *mut hipModule_t, image: *const c_void) [module, UNSET, image] =>
        put(module, hip.load_module(image.cast())? as _);
    hipModuleUnload(module: hipModule_t) => hip.unload_module(module as usize);
    hipModuleGetFunction(function: *mut hipFunction_t, module: hipModule_t, name: *const c_char)
        [function, UNSET, module, name] => put(function, hip.function(module as usize, &text(name))? as _);
    hipModuleGetGlobal(address: Pointers, bytes: *mut usize, module: hipModule_t, name: *const c_char) =>
        hip.variable(module as usize, &text(name)).and_then(|(at, size)| put(address, at as _).and(put(bytes, size)));

    hipStreamCreateWithFlags(stream: *mut hipStream_t, flags: u32) => put(stream, hip.create_stream(flags)? as _);
    hipStreamDestroy(stream: hipStream_t) => hip.destroy_stream(stream as usize);
    hipStreamSynchronize(stream: hipStream_t) =>
        hip.use_stream(stream as usize).and_then(|stream| hip.wait_for_stream(stream));
    hipStreamWaitEvent(stream: hipStream_t, event: hipEvent_t, flags: u32) =>
        hip.order_after(stream as usize, event as usize);

    hipEventCreateWithFlags(event: *mut hipEvent_t, flags: u32) => put(event, hip.create_event(flags)? as _);
    hipEventDestroy(event: hipEvent_t) => hip.destroy_event(event as usize);
    hipEventRecord(event: hipEvent_t, stream: hipStream_t) => hip.record(event as usize, stream as usize);
    hipEventQuery(event: hipEvent_t) => hip.query(event as usize);
    hipEventSynchronize(event: hipEvent_t) => hip.wait_for_event(event as usize);
    hipEventElapsedTime(millis: *mut f32, start: hipEvent_t, stop: hipEvent_t) =>
        put(millis, hip.elapsed_millis(start as usize, stop as usize)?);

    hipStreamBeginCapture(stream: hipStream_t, mode: u32) [stream] => hip.begin_capture(stream as usize, mode);
    hipStreamEndCapture(stream: hipStream_t, graph: *mut hipGraph_t) [stream] =>
        put(graph, hip.end_capture(stream as usize)? as _);
    hipGraphGetNodes(graph: hipGraph_t, nodes: *mut hipGraphNode_t, count: *mut usize) =>
        put_all(nodes.cast(), count, hip.graph(graph as usize)?.nodes.iter().map(|node| node.handle));
    hipGraphInstantiateWithFlags(executable: *mut hipGraphExec_t, graph: hipGraph_t, flags: u64)
        [executable, UNSET, graph] => put(executable, hip.instantiate(graph as usize)? as _);
    hipGraphLaunch(executable: hipGraphExec_t, stream: hipStream_t) [executable, stream] =>
        hip.replay(executable as usize, stream as usize);
    hipGraphDestroy(graph: hipGraph_t) => hip.graphs.remove(&(graph as usize)).map(drop).ok_or_else(|| stale("graph"));
    hipGraphExecDestroy(executable: hipGraphExec_t) [executable] =>
        hip.executables.remove(&(executable as usize)).map(drop).ok_or_else(|| stale("graph"));
}

#[unsafe(no_mangle)]
extern "C" fn hipGetLastError() -> hipError_t {
    LAST_ERROR.replace(hipSuccess)
}
has_type_of!(hipGetLastError, hipGetLastError);

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorName(code: hipError_t) -> *const c_char {
    error_name(code).as_ptr()
}
has_type_of!(hipGetErrorName, hipGetErrorName);

/// This and the next are for Python's ctypes.
#[unsafe(no_mangle)]
unsafe extern "C" fn hipPointerGetAttribute(device: *mut i32, attribute: u32, address: usize) -> hipError_t {
    enter("hipPointerGetAttribute", |hip| {
        // Memory is the device's, and not managed.
        if let Some((_, value)) = [(2, 2), (8, 0)].into_iter().find(|(which, _)| *which == attribute) {
            return unsafe { put(device, value) };
        }
        demand!(attribute == 9, hipErrorInvalidValue, "the attribute {attribute} of a pointer");
        let found = hip.locate_anywhere(address, 1).map_err(|_| Refusal(hipErrorInvalidValue, None));
        unsafe { put(device, found?.0) }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipMemcpyDtoDAsync(
    to: *mut c_void,
    from: *const c_void,
    bytes: usize,
    stream: usize,
) -> hipError_t {
    enter("hipMemcpyDtoDAsync", |hip| unsafe { hip.copy(to, from, bytes, hipMemcpyDeviceToDevice, stream) })
}

#[unsafe(no_mangle)]
extern "C" fn hipRegisterTracerCallback(callback: Option<crate::hook::Callback>) {
    enter("hipRegisterTracerCallback", |hip| {
        (hip.hook, hip.finished) = (callback, Vec::new());
        Ok(())
    });
}

#[unsafe(no_mangle)]
#[rustfmt::skip]
unsafe extern "C" fn hipModuleLaunchKernel(
    function: hipFunction_t, x: u32, y: u32, z: u32, block_x: u32, block_y: u32, block_z: u32, shared_bytes: u32,
    stream: hipStream_t, separate: Pointers, extra: Pointers,
) -> hipError_t {
    if is_only_counted() {
        return hipSuccess;
    }
    let (function, stream, grid, block) = (function as usize, stream as usize, [x, y, z], [block_x, block_y, block_z]);
    let [a, b, c] = sizes(grid, block);
    let words = [function, a, b, c, pair(shared_bytes, 7), stream, separate as usize, UNSET, extra as usize];
    let launch = Launch::of_blocks(grid, block, shared_bytes as usize);
    unsafe { api_calls::launch("hipModuleLaunchKernel", &words, Given { function, stream, separate, extra, launch }) }
}
has_type_of!(hipModuleLaunchKernel, hipModuleLaunchKernel);

/// Exports the launch in work-items under a name that only these versions have.
macro_rules! export_ext_launch {
    ($name:ident, $symbol:literal, $versions:expr) => {
        #[unsafe(export_name = $symbol)]
        #[rustfmt::skip]
        unsafe extern "C" fn $name(
            function: hipFunction_t, x: u32, y: u32, z: u32, block_x: u32, block_y: u32, block_z: u32,
            shared_bytes: usize, stream: hipStream_t, separate: Pointers, extra: Pointers,
            start: hipEvent_t, stop: hipEvent_t, flags: u32,
        ) -> hipError_t {
            if is_only_counted() {
                return hipSuccess;
            }
            let (version, is_plain) = (runtime().settings.version, start.is_null() && stop.is_null() && flags == 0);
            if !$versions.contains(&version) || !is_plain {
                return enter("hipExtModuleLaunchKernel", |_| {
                    demand!(is_plain, hipErrorInvalidValue, "a launch's own events mean something else in each version");
                    Err(violation(hipErrorSharedObjectSymbolNotFound, &format!("HIP {version} has no {}", $symbol)))
                });
            }
            let (function, stream, block) = (function as usize, stream as usize, [block_x, block_y, block_z]);
            let [a, b, c] = sizes([x, y, z], block);
            let words = [function, a, b, c, shared_bytes, stream, separate as usize, UNSET, extra as usize];
            let launch = Launch { global: [x, y, z].map(u64::from), block, shared_bytes, ..Default::default() };
            let given = Given { function, stream, separate, extra, launch };
            unsafe { api_calls::launch("hipExtModuleLaunchKernel", &words, given) }
        }
        has_type_of!(hipExtModuleLaunchKernel, $name);
    };
}
export_ext_launch!(plain_ext_launch, "hipExtModuleLaunchKernel", 6..);
export_ext_launch!(
    mangled_ext_launch,
    "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j",
    5..7
);

#[unsafe(no_mangle)]
unsafe extern "C" fn standin_set(name: *const c_char, value: *const c_char) -> bool {
    unsafe { runtime().settings.set(&text(name), &text(value)) }.is_some()
}

/// Hands `receive` the calls since the last report, and what is live, as JSON.
#[unsafe(no_mangle)]
extern "C" fn standin_report(receive: crate::client::Receive, into: *mut c_void) {
    let runtime = &mut *runtime();
    let json = serde_json::to_vec(&(std::mem::take(&mut runtime.log), runtime.live())).expect("it is plain data");
    // SAFETY: the string outlives the call.
    unsafe { receive(CString::new(json).expect("JSON has no NUL").as_ptr(), into) };
}
