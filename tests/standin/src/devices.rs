//! What the simulated GPUs say of themselves.

use crate::runtime::{CURRENT_DEVICE, Outcome, Refusal, Runtime, demand};
use hip_sys::*;
use std::ffi::{CStr, c_char};

pub const MAX_BLOCK: u32 = 1024;
pub const MAX_SHARED_BYTES: usize = 65536;
pub const WALL_CLOCK_TICK_NS: u64 = 40;

pub fn write_text(into: &mut [c_char], text: &str) {
    into.iter_mut().zip(text.bytes().chain([0])).for_each(|(slot, byte)| *slot = byte as c_char);
}

pub fn error_name(code: hipError_t) -> &'static CStr {
    match code {
        hipSuccess => c"hipSuccess",
        hipErrorInvalidValue => c"hipErrorInvalidValue",
        hipErrorOutOfMemory => c"hipErrorOutOfMemory",
        hipErrorInvalidHandle => c"hipErrorInvalidHandle",
        hipErrorNotFound => c"hipErrorNotFound",
        hipErrorIllegalAddress => c"hipErrorIllegalAddress",
        hipErrorLaunchFailure => c"hipErrorLaunchFailure",
        hipErrorStreamCaptureUnsupported => c"hipErrorStreamCaptureUnsupported",
        _ => c"hipErrorUnknown",
    }
}

impl Runtime {
    pub fn version_number(&self) -> i32 {
        match self.settings.version {
            5 => 50_221_153,
            6 => 60_342_134,
            major => major * 10_000_000 + 100_000,
        }
    }

    pub fn device_count(&self) -> Outcome<i32> {
        if self.settings.devices > 0 { Ok(self.settings.devices) } else { Err(Refusal(hipErrorNoDevice, None)) }
    }

    pub fn check_device(&self, device: i32) -> Outcome {
        demand!((0..self.settings.devices).contains(&device), hipErrorInvalidDevice, "there is no device {device}");
        Ok(())
    }

    pub fn set_device(&self, device: i32) -> Outcome {
        self.check_device(device).map(|()| CURRENT_DEVICE.set(device))
    }

    pub fn pci_address(&self, device: i32) -> Outcome<String> {
        self.check_device(device).map(|()| format!("0000:{:02X}:00.0", 0xc1 + device))
    }

    pub fn properties(&self, device: i32) -> Outcome<hipDeviceProp_t> {
        self.check_device(device)?;
        // SAFETY: the struct is plain numbers.
        let mut properties: hipDeviceProp_t = unsafe { std::mem::zeroed() };
        write_text(&mut properties.name, &format!("Stand-in {device}"));
        write_text(&mut properties.gcnArchName, &self.settings.target);
        properties.totalGlobalMem = self.settings.memory_bytes;
        Ok(properties)
    }

    /// By number, as every version's header has them, so that a wrong constant in the bindings shows.
    pub fn attribute(&self, attribute: hipDeviceAttribute_t, device: i32) -> Outcome<i32> {
        self.check_device(device)?;
        Ok(match attribute {
            19 => 8 << 20,
            56 => MAX_BLOCK as i32,
            59 => 4096,
            60 => 1_600_000,
            63 => 104,
            74 => MAX_SHARED_BYTES as i32,
            87 if self.settings.target.starts_with("gfx9") => 64,
            87 => 32,
            10017 if self.settings.version > 5 => (1_000_000 / WALL_CLOCK_TICK_NS) as i32,
            _ => return Err(Refusal(hipErrorInvalidValue, None)),
        })
    }
}
