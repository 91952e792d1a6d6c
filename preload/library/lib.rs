//! What runs inside a traced or captured application. It takes the runtime's hook for profilers, writes down
//! launches, and leaves all that needs judgement to hiptime.
//!
//! It needs only libc, so it brings no library that the application has another version of. The compiled code has no
//! path to a panic and no function that prints; a test reads its imports to be sure.
#![cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
#![no_std]

mod calls;
mod exit;
mod exports;
mod hook;
mod launches;
mod pause;
#[path = "../src/protocol.rs"]
#[allow(dead_code)]
mod protocol;
mod recording;
mod registry;
mod ring;
mod runtime;
mod system;

#[cfg(standalone)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}
