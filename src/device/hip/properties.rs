//! What an AMD GPU is, from the runtime and from what the runtime leaves out.

use super::runtime::{Runtime, call};
use crate::error::Result;
use crate::results::DeviceInfo;
use hip_sys::*;
use std::ffi::c_char;

/// The largest Infinity Cache of each processor, in MiB. The runtime reports only L2.
const INFINITY_CACHE: [(&str, u64); 13] = [
    ("gfx94", 256),
    ("gfx95", 256),
    ("gfx1030", 128),
    ("gfx1031", 96),
    ("gfx1032", 32),
    ("gfx1034", 16),
    ("gfx1100", 96),
    ("gfx1101", 64),
    ("gfx1102", 32),
    ("gfx1151", 32),
    ("gfx1200", 32),
    ("gfx1201", 64),
    // A guess that errs on the large side, for processors newer than this table.
    ("gfx125", 256),
];

fn text(characters: &[c_char]) -> String {
    let bytes: Vec<_> = characters.iter().take_while(|&&c| c != 0).map(|&c| c as u8).collect();
    String::from_utf8_lossy(&bytes).into()
}

/// Transfers for each cycle of the clock that the runtime reports: GDDR6, HBM3, or plain double data rate.
fn transfers_per_cycle(arch: &str) -> f64 {
    match arch {
        _ if arch.starts_with("gfx1") => 16.0,
        _ if arch.starts_with("gfx94") || arch.starts_with("gfx95") => 4.0,
        _ => 2.0,
    }
}

pub(super) fn describe(runtime: &Runtime, index: i32) -> Result<DeviceInfo> {
    // SAFETY: the struct is plain numbers.
    let mut properties: hipDeviceProp_t = unsafe { std::mem::zeroed() };
    // SAFETY: the struct is the one that this symbol fills.
    unsafe { call!(runtime, hipGetDeviceProperties(&mut properties, index)) }?;
    let attribute = |which| {
        let mut value = 0;
        // SAFETY: it writes only to locals.
        unsafe { call!(runtime, hipDeviceGetAttribute(&mut value, which, index)) }.map(|()| value.max(0) as u32)
    };
    let optional = |which| attribute(which).ok().filter(|&value| value > 0);
    let mut pci = [0; 64];
    // SAFETY: the length given is the array's.
    let has_pci =
        unsafe { call!(runtime, hipDeviceGetPCIBusId(pci.as_mut_ptr(), pci.len() as i32 - 1, index)) }.is_ok();

    let target = text(&properties.gcnArchName);
    let arch = target.split(':').next().unwrap_or_default().to_owned();
    let infinity_cache =
        INFINITY_CACHE.iter().find(|(start, _)| arch.starts_with(start)).map_or(0, |(_, mib)| mib << 20);
    let memory = optional(hipDeviceAttributeMemoryClockRate).zip(optional(hipDeviceAttributeMemoryBusWidth));
    let [major, minor, patch] = runtime.version;
    Ok(DeviceInfo {
        backend: "hip".into(),
        name: Some(text(&properties.name)).filter(|name| !name.is_empty()).unwrap_or_else(|| "AMD GPU".into()),
        index: index as u32,
        compute_units: attribute(hipDeviceAttributeMultiprocessorCount)?.max(1),
        wave_size: attribute(hipDeviceAttributeWarpSize)?,
        max_block: attribute(hipDeviceAttributeMaxThreadsPerBlock)?,
        max_shared_bytes: attribute(hipDeviceAttributeMaxSharedMemoryPerBlock)?,
        memory_bytes: properties.totalGlobalMem as u64,
        last_cache_bytes: infinity_cache.max(optional(hipDeviceAttributeL2CacheSize).unwrap_or(8 << 20).into()),
        peak_gb_per_s: memory.map(|(khz, bits)| f64::from(khz) * f64::from(bits) / 8e6 * transfers_per_cycle(&arch)),
        wall_clock_khz: optional(hipDeviceAttributeWallClockRate),
        pci: has_pci.then(|| text(&pci)),
        runtime: format!("HIP {major}.{minor}.{patch}"),
        library: Some(runtime.path.clone()),
        arch,
        target,
    })
}
