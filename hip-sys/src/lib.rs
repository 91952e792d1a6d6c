//! Raw bindings to the parts of HIP and hiprtc that hiptime uses.
//!
//! Nothing is linked: [`Hip`] and [`Hiprtc`] load a library at run time. Their methods panic on a missing symbol, so
//! call through the fields, each of which holds a `Result`.
//!
//! The bindings come from ROCm 5.2's headers, whose layouts and numbers HIP 6 and 7 keep under the same symbol names.
//! To regenerate them: `cargo run -p hiptime-sys --features regenerate --example regenerate`.
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

#[allow(clippy::all)]
mod generated {
    include!("generated/hip.rs");
    include!("generated/hiprtc.rs");
}
pub use generated::*;
/// Its `Library` and `Error` are part of the bindings.
pub use libloading;

/// The rate of `wall_clock64()` in kHz. HIP 5.2 refuses it.
pub const hipDeviceAttributeWallClockRate: hipDeviceAttribute_t = 10017;
/// Records an event without the system-scope cache flush. HIP 5.2 refuses it.
pub const hipEventDisableSystemFence: u32 = 0x2000_0000;
/// In a launch's `extra` list, precedes the address of the packed arguments.
pub const HIP_LAUNCH_PARAM_BUFFER_POINTER: usize = 1;
/// In a launch's `extra` list, precedes the address of their size.
pub const HIP_LAUNCH_PARAM_BUFFER_SIZE: usize = 2;
/// Ends a launch's `extra` list, which is not null-terminated.
pub const HIP_LAUNCH_PARAM_END: usize = 3;
/// The only name under which HIP 5 exports `hipExtModuleLaunchKernel`.
pub const EXT_LAUNCH_IN_HIP_5: &str =
    "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j";

// The symbol `hipGetDeviceProperties` keeps this layout in every version; newer headers describe another.
const _: () = assert!(size_of::<hipDeviceProp_t>() == 792 && std::mem::offset_of!(hipDeviceProp_t, gcnArchName) == 396);
