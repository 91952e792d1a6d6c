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

/// The RDNA processors that share the host's memory.
const APUS: [&str; 6] = ["gfx1033", "gfx1035", "gfx1036", "gfx1037", "gfx1103", "gfx115"];

/// The clock of LPDDR5 stays below this, and that of DDR4 and DDR5 above.
const FASTEST_LPDDR_KHZ: u32 = 1_250_000;

/// Transfers for each cycle of the clock that the runtime reports. `None` where the kind of memory is not known.
fn transfers_per_cycle(arch: &str, clock_khz: u32) -> Option<f64> {
    let is_any = |families: &[&str]| families.iter().any(|family| arch.starts_with(family));
    match () {
        _ if is_any(&APUS) => Some(if clock_khz < FASTEST_LPDDR_KHZ { 8.0 } else { 2.0 }),
        // HBM3, HBM2, then GDDR6.
        _ if is_any(&["gfx94", "gfx95"]) => Some(4.0),
        _ if is_any(&["gfx90", "gfx1011"]) => Some(2.0),
        _ => is_any(&["gfx10", "gfx11", "gfx120"]).then_some(16.0),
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
    let mut pci = [0; 64];
    // SAFETY: the length given is the array's.
    let has_pci =
        unsafe { call!(runtime, hipDeviceGetPCIBusId(pci.as_mut_ptr(), pci.len() as i32 - 1, index)) }.is_ok();
    let info = info_from(&properties, attribute, runtime.version)?;
    Ok(DeviceInfo {
        index: index as u32,
        pci: has_pci.then(|| text(&pci)),
        library: Some(runtime.path.clone()),
        ..info
    })
}

/// All but where the device and its runtime are.
pub fn info_from(
    properties: &hipDeviceProp_t,
    attribute: impl Fn(hipDeviceAttribute_t) -> Result<u32>,
    [major, minor, patch]: [i32; 3],
) -> Result<DeviceInfo> {
    let optional = |which| attribute(which).ok().filter(|&value| value > 0);
    let target = text(&properties.gcnArchName);
    let arch = target.split(':').next().unwrap_or_default().to_owned();
    let infinity_cache =
        INFINITY_CACHE.iter().find(|(start, _)| arch.starts_with(start)).map_or(0, |(_, mib)| mib << 20);
    let memory = optional(hipDeviceAttributeMemoryClockRate).zip(optional(hipDeviceAttributeMemoryBusWidth));
    Ok(DeviceInfo {
        backend: "hip".into(),
        name: Some(text(&properties.name)).filter(|name| !name.is_empty()).unwrap_or_else(|| "AMD GPU".into()),
        compute_units: attribute(hipDeviceAttributeMultiprocessorCount)?.max(1),
        wave_size: attribute(hipDeviceAttributeWarpSize)?,
        max_block: attribute(hipDeviceAttributeMaxThreadsPerBlock)?,
        max_shared_bytes: attribute(hipDeviceAttributeMaxSharedMemoryPerBlock)?,
        memory_bytes: properties.totalGlobalMem as u64,
        last_cache_bytes: infinity_cache.max(optional(hipDeviceAttributeL2CacheSize).unwrap_or(8 << 20).into()),
        peak_gb_per_s: memory
            .and_then(|(khz, bits)| Some(f64::from(khz) * f64::from(bits) / 8e6 * transfers_per_cycle(&arch, khz)?)),
        wall_clock_khz: optional(hipDeviceAttributeWallClockRate),
        runtime: format!("HIP {major}.{minor}.{patch}"),
        arch,
        target,
        ..Default::default()
    })
}

#[test]
fn peaks_are_those_of_the_data_sheets() {
    // A Ryzen AI Max with LPDDR5X-8000, a 780M with DDR5-5600, a 7900 XTX and an MI300X.
    for (arch, mhz, bits, gb_per_s) in [
        ("gfx1151", 1000, 256, 256.0),
        ("gfx1103", 2800, 128, 89.6),
        ("gfx1100", 1250, 384, 960.0),
        ("gfx942", 1300, 8192, 5324.8),
    ] {
        assert_eq!(f64::from(mhz * bits) * transfers_per_cycle(arch, mhz * 1000).unwrap() / 8e3, gb_per_s);
    }
}
