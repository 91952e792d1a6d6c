//! Where the application enters this library. Each function stands before the real one, and passes the call on.

use crate::protocol::{Pause, Plain, note, verdict};
use crate::recording::{self, Mode, leave_note, mode};
use crate::registry::{self, Item};
use crate::runtime::{RUNTIMES, symbol_of_any_runtime};
use crate::system::*;
use crate::{exit, hook, ring};
use core::ffi::{CStr, c_char};
use core::sync::atomic::Ordering::Relaxed;

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: unsafe extern "C" fn() = on_load;

unsafe extern "C" fn on_load() {
    extern "C" fn in_child() {
        ring::forget_after_fork();
        exit::forget_after_fork();
        registry::forget_after_fork();
    }
    let errno = unsafe { *__errno_location() };
    unsafe { recording::start() };
    if mode() != Mode::Off {
        leave_note(note::LOADED);
        unsafe { pthread_atfork(0, 0, in_child) };
        hook::install();
    }
    unsafe { *__errno_location() = errno };
}

/// A library that is opened later is soon followed by a `dlsym`, and that is when a new runtime is noticed. It ends
/// in a jump, because the real one tells by its return address who asks.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym(library: Pointer, name: *const c_char) -> usize {
    core::arch::naked_asm!(
        "push rdi", "push rsi", "push rax", "call {}", "pop rsi", "pop rsi", "pop rdi", "jmp rax",
        sym before_lookup
    )
}

/// Gives the function that is to do the lookup.
unsafe extern "C" fn before_lookup(library: Pointer, name: *const c_char) -> usize {
    // Allocators look up what follows them before they can allocate.
    if mode() != Mode::Off && library != RTLD_NEXT {
        hook::install();
        match unsafe { text(name) } {
            b"hipRegisterTracerCallback" => leave_note(note::PROFILER),
            b"hipGraphLaunch" | b"hipGraphLaunch_spt" if mode() == Mode::Capture => {
                return find_graph_launch as *const () as usize;
            }
            _ => {}
        }
    }
    next_dlsym()
}

unsafe extern "C" fn find_graph_launch(library: Pointer, name: *const c_char) -> usize {
    let name = unsafe { CStr::from_ptr(name) };
    match unsafe { symbol(library, name) } {
        0 => 0,
        _ if name.to_bytes().ends_with(b"_spt") => launch_graph_on_own_stream as *const () as usize,
        _ => launch_graph_on_shared_stream as *const () as usize,
    }
}

/// The functions for registering that the library at `caller` would have been bound to. Finding that library is slow.
unsafe fn real_functions(caller: usize) -> [usize; 3] {
    let names = [c"__hipRegisterFatBinary", c"__hipRegisterFunction", c"__hipRegisterVar"];
    let (global, mut found) = (names.map(|name| unsafe { symbol(RTLD_NEXT, name) }), [core::ptr::null(); 4]);
    if global[0] != 0 || unsafe { dladdr(caller, &mut found) } == 0 {
        return global;
    }
    unsafe { with_library(found[0], |library| names.map(|name| symbol(library, name))) }.unwrap_or(global)
}

unsafe fn reals_of(handle: usize, caller: usize) -> [usize; 2] {
    registry::reals_of(handle).unwrap_or_else(|| {
        let [_, for_functions, for_variables] = unsafe { real_functions(caller) };
        [for_functions, for_variables]
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __hipRegisterFatBinary(wrapper: *const [usize; 2]) -> usize {
    type Real = unsafe extern "C" fn(*const [usize; 2]) -> usize;
    if mode() != Mode::Off {
        hook::install();
    }
    let [real, for_functions, for_variables] = unsafe { real_functions(wrapper as usize) };
    let handle = unsafe { function::<Real>(real).map_or(0, |real| real(wrapper)) };
    let image = unsafe { wrapper.as_ref() }.map_or(0, |[_, image]| *image);
    registry::add(handle, [for_functions, for_variables], Item::Binary(image));
    handle
}

#[unsafe(no_mangle)]
#[rustfmt::skip]
unsafe extern "C" fn __hipRegisterFunction(
    handle: usize, host: usize, c: usize, name: usize, e: u32, f: usize, g: usize, h: usize, i: usize, j: usize,
) {
    type Real = unsafe extern "C" fn(usize, usize, usize, usize, u32, usize, usize, usize, usize, usize);
    let reals = unsafe { reals_of(handle, name) };
    unsafe { function::<Real>(reals[0]).map(|real| real(handle, host, c, name, e, f, g, h, i, j)) };
    registry::add(handle, reals, Item::Function(host));
}

#[unsafe(no_mangle)]
#[rustfmt::skip]
unsafe extern "C" fn __hipRegisterVar(
    handle: usize, address: usize, name: *const c_char, d: usize, e: i32, f: usize, g: i32, h: i32,
) {
    type Real = unsafe extern "C" fn(usize, usize, *const c_char, usize, i32, usize, i32, i32);
    let reals = unsafe { reals_of(handle, name as usize) };
    unsafe { function::<Real>(reals[1]).map(|real| real(handle, address, name, d, e, f, g, h)) };
    registry::add(handle, reals, Item::Variable { address, name });
}

/// To capture a kernel inside a graph, hiptime runs the graph in parts. The hook could not keep it from running again.
unsafe fn launch_graph(name: &CStr, graph: u64, stream: u64) -> u32 {
    const NOT_INITIALIZED: u32 = 3;
    let Some(runtime) = RUNTIMES.get(hook::GRAPH_RUNTIME.load(Relaxed)) else { return NOT_INITIALIZED };
    if mode() == Mode::Capture && runtime.is_loaded() {
        let (device, arguments) = (runtime.device_of(stream), [graph, stream, 0, 0, 0]);
        let pause = Pause { reason: Pause::GRAPH_LAUNCH, device, arguments, ..Pause::zeroed() };
        if hook::ask(runtime, pause, &[]) == verdict::SKIP {
            return 0;
        }
    }
    type Real = unsafe extern "C" fn(u64, u64) -> u32;
    unsafe {
        let real = function::<Real>(runtime.symbol(name)).or_else(|| function(symbol(RTLD_NEXT, name)));
        let real = real.or_else(|| function(symbol_of_any_runtime(name)));
        real.map_or(NOT_INITIALIZED, |real| real(graph, stream))
    }
}

#[unsafe(export_name = "hipGraphLaunch")]
unsafe extern "C" fn launch_graph_on_shared_stream(graph: u64, stream: u64) -> u32 {
    unsafe { launch_graph(c"hipGraphLaunch", graph, stream) }
}

#[unsafe(export_name = "hipGraphLaunch_spt")]
unsafe extern "C" fn launch_graph_on_own_stream(graph: u64, stream: u64) -> u32 {
    unsafe { launch_graph(c"hipGraphLaunch_spt", graph, stream) }
}
