//! The symbols that hiptime's own back end never calls: an application's, and those for looking into one.
#![allow(non_snake_case)]

use crate::api_calls::{self, Given, NAMES, UNSET, pair, reported, sizes};
use crate::exports::{Pointers, put, put_all, text};
use crate::graph_nodes::KernelParams;
use crate::log::Launch;
use crate::memory::{Allocation, Owner};
use crate::runtime::{CURRENT_DEVICE, Outcome, Runtime, enter, runtime};
use crate::streams::Effect;
use hip_sys::*;
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

macro_rules! export {
    ($runtime:ident; $($name:ident($($argument:ident: $type:ty),*) => $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, unused_variables)]
        unsafe extern "C" fn $name($($argument: $type),*) -> hipError_t {
            enter(stringify!($name), |$runtime| unsafe { $body })
        }
    )*};
}

unsafe fn edges(from: *const usize, to: *const usize, count: usize) -> Vec<[usize; 2]> {
    (0..count).map(|place| unsafe { [*from.add(place), *to.add(place)] }).collect()
}

/// Waits for it. Kind 4 goes by the addresses.
unsafe fn copy(hip: &mut Runtime, to: *mut c_void, from: *const c_void, bytes: usize, kind: u32) -> Outcome {
    let kind = if kind == 4 && hip.address_range(from as usize).is_ok() { hipMemcpyDeviceToHost } else { kind };
    unsafe { hip.copy(to, from, bytes, kind, 0) }
}

export! { hip;
    hipMemcpy(to: *mut c_void, from: *const c_void, bytes: usize, kind: u32) => copy(hip, to, from, bytes, kind);
    hipMemGetAddressRange(start: *mut usize, bytes: *mut usize, address: usize) =>
        hip.address_range(address).and_then(|(at, size)| put(start, at).and(put(bytes, size)));
    hipStreamIsCapturing(stream: usize, status: *mut u32) => put(status, hip.capture_of(stream).is_some().into());

    __hipRegisterFunction(module: usize, on_host: usize, unused: usize, name: *const c_char) =>
        hip.function(module, &text(name)).map(|function| hip.registered.functions.extend([(on_host, function)]));
    __hipRegisterVar(module: usize, on_host: usize, name: *const c_char) =>
        hip.variable(module, &text(name)).map(|variable| hip.registered.variables.extend([(on_host, variable)]));
    __hipUnregisterFatBinary(module: usize) => Ok(());
    hipGetSymbolAddress(address: *mut usize, on_host: usize) => put(address, hip.registered_variable(on_host)?.0);
    hipGetSymbolSize(bytes: *mut usize, on_host: usize) => put(bytes, hip.registered_variable(on_host)?.1);
    hipMemcpyToSymbol(on_host: usize, from: *const c_void, bytes: usize, offset: usize, kind: u32) =>
        hip.registered_variable(on_host).and_then(|(at, _)| copy(hip, (at + offset) as _, from, bytes, kind));

    hipGraphGetEdges(graph: usize, from: *mut usize, to: *mut usize, count: *mut usize) => {
        let edges = &hip.graph(graph)?.edges;
        put_all(from, count, edges.iter().map(|edge| edge[0])).and(put_all(to, count, edges.iter().map(|edge| edge[1])))
    };
    hipGraphNodeGetType(node: usize, kind: *mut u32) =>
        put(kind, matches!(hip.node(node)?.1.work.effects[..], [Effect::Copy(_)]).into());
    hipGraphKernelNodeGetParams(node: usize, params: *mut KernelParams) => put(params, hip.kernel_params(node)?);
    hipGraphKernelNodeSetParams(node: usize, params: &KernelParams) => hip.set_kernel_params(None, node, params);
    hipGraphClone(copy: *mut usize, graph: usize) => put(copy, hip.clone_graph(graph)?);
    hipGraphNodeFindInClone(found: *mut usize, node: usize, copy: usize) => put(found, hip.find_in_clone(node, copy)?);
    hipGraphDestroyNode(node: usize) => hip.destroy_node(node);
    hipGraphAddDependencies(graph: usize, from: *const usize, to: *const usize, count: usize) =>
        hip.graph(graph).map(|graph| graph.edges.extend(edges(from, to, count)));
    hipGraphRemoveDependencies(graph: usize, from: *const usize, to: *const usize, count: usize) =>
        hip.graph(graph).map(|graph| graph.edges.retain(|edge| !edges(from, to, count).contains(edge)));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipGraphExecKernelNodeSetParams(
    executable: usize,
    node: usize,
    params: &KernelParams,
) -> hipError_t {
    let name = "hipGraphExecKernelNodeSetParams";
    let call = || enter(name, |hip| unsafe { hip.set_kernel_params(Some(executable), node, params) });
    reported(name, &[executable, node, std::ptr::from_ref(params) as usize], call)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipMemAddressReserve(address: *mut usize, bytes: usize) -> hipError_t {
    let call = || enter("hipMemAddressReserve", |hip| unsafe { put(address, hip.new_address(bytes)) });
    reported("hipMemAddressReserve", &[address as usize, UNSET, bytes], call)
}

/// It needs no handle: each mapping is new memory.
#[unsafe(no_mangle)]
extern "C" fn hipMemMap(address: usize, bytes: usize) -> hipError_t {
    let memory = Allocation { device: CURRENT_DEVICE.get(), owner: Owner::Device, bytes: vec![0; bytes] };
    reported("hipMemMap", &[address, bytes], || {
        runtime().allocations.insert(address, memory).map_or(hipSuccess, |_| hipErrorInvalidValue)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __hipRegisterFatBinary(wrapper: &[*const u8; 2]) -> usize {
    unsafe { runtime().register_bundle(wrapper[1]) }.unwrap_or(0)
}

/// As the runtime does, it looks in its own library.
#[unsafe(no_mangle)]
unsafe extern "C" fn hipGetProcAddress(name: *const c_char, function: *mut *mut c_void) -> hipError_t {
    unsafe {
        let mut own: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(NAMES[0].as_ptr().cast(), &mut own);
        function.write(libc::dlsym(libc::dlopen(own.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD), name));
    }
    hipSuccess
}

#[unsafe(no_mangle)]
extern "C" fn hipApiName(operation: u32) -> *const c_char {
    NAMES.get(operation as usize).unwrap_or(&NAMES[0]).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hipKernelNameRef(function: usize) -> *const c_char {
    runtime().functions[&function].name.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hipKernelNameRefByPtr(on_host: usize) -> *const c_char {
    let hip = runtime();
    hip.registered.functions.get(&on_host).map_or(null(), |function| CStr::as_ptr(&hip.functions[function].name))
}

#[unsafe(no_mangle)]
extern "C" fn hipGetStreamDeviceId(stream: usize) -> i32 {
    if stream == 0 { CURRENT_DEVICE.get() } else { runtime().streams.get(&stream).map_or(-1, |stream| stream.device) }
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Dim3([u32; 3]);

thread_local! {
    static CONFIGURATION: Cell<Option<(Dim3, Dim3, usize, usize)>> = const { Cell::new(None) };
}

#[unsafe(no_mangle)]
extern "C" fn __hipPushCallConfiguration(grid: Dim3, block: Dim3, shared_bytes: usize, stream: usize) -> hipError_t {
    CONFIGURATION.set(Some((grid, block, shared_bytes, stream)));
    hipSuccess
}

#[unsafe(no_mangle)]
extern "C" fn __hipPopCallConfiguration(
    grid: &mut Dim3,
    block: &mut Dim3,
    shared: &mut usize,
    stream: &mut usize,
) -> hipError_t {
    (*grid, *block, *shared, *stream) = CONFIGURATION.take().expect("one was pushed");
    hipSuccess
}

/// `$shared` is the type of the size of shared memory. The arguments after the stream are not looked at.
macro_rules! export_launch {
    ($($symbol:ident as $name:literal with $shared:ty;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $symbol(function: usize, grid: Dim3, block: Dim3, separate: Pointers, shared: $shared, stream: usize) -> hipError_t {
            let ([a, b, c], launch) = (sizes(grid.0, block.0), Launch::of_blocks(grid.0, block.0, shared as usize));
            let words = [function, a, b, c, separate as usize, UNSET, shared as usize, stream];
            unsafe { api_calls::launch($name, &words, Given { function, stream, separate, extra: null_mut(), launch }) }
        }
    )*};
}

export_launch! {
    hipLaunchKernel as "hipLaunchKernel" with usize;
    hipLaunchKernel_spt as "hipLaunchKernel" with usize;
    hipExtLaunchKernel as "hipExtLaunchKernel" with usize;
    hipLaunchCooperativeKernel as "hipLaunchCooperativeKernel" with u32;
}

#[unsafe(no_mangle)]
#[rustfmt::skip]
unsafe extern "C" fn hipModuleLaunchCooperativeKernel(
    function: usize, x: u32, y: u32, z: u32, block_x: u32, block_y: u32, block_z: u32, shared_bytes: u32,
    stream: usize, separate: Pointers,
) -> hipError_t {
    let (grid, block) = ([x, y, z], [block_x, block_y, block_z]);
    let ([a, b, c], launch) = (sizes(grid, block), Launch::of_blocks(grid, block, shared_bytes as usize));
    let words = [function, a, b, c, pair(shared_bytes, 7), stream, separate as usize];
    let given = Given { function, stream, separate, extra: null_mut(), launch };
    unsafe { api_calls::launch("hipModuleLaunchCooperativeKernel", &words, given) }
}

/// The start of `hipLaunchConfig_t` and of `HIP_LAUNCH_CONFIG`, which have 7 words.
#[repr(C)]
struct Config {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: usize,
}

unsafe fn launch_configured(
    name: &str,
    config: &Config,
    function: usize,
    separate: Pointers,
    extra: Pointers,
) -> hipError_t {
    let rest = [function, separate as usize, UNSET, extra as usize];
    let words = [&[std::ptr::from_ref(config) as usize][..], &[UNSET; 7], &rest].concat();
    let launch = Launch::of_blocks(config.grid, config.block, config.shared_bytes as usize);
    unsafe { api_calls::launch(name, &words, Given { function, stream: config.stream, separate, extra, launch }) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipLaunchKernelExC(config: &Config, function: usize, separate: Pointers) -> hipError_t {
    unsafe { launch_configured("hipLaunchKernelExC", config, function, separate, null_mut()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipDrvLaunchKernelEx(
    config: &Config,
    function: usize,
    separate: Pointers,
    extra: Pointers,
) -> hipError_t {
    unsafe { launch_configured("hipDrvLaunchKernelEx", config, function, separate, extra) }
}
