//! What an NVIDIA GPU is. None of this needs a context.

use super::driver::call;
use super::gpu::Gpu;
use crate::code::UnitLimits;
use crate::error::Result;
use crate::results::DeviceInfo;
use cudarc::driver::sys::CUdevice_attribute::{self, *};

/// `%globaltimer` counts nanoseconds, whatever its step.
const WALL_CLOCK_KHZ: u32 = 1_000_000;

/// The limits of a launch in each dimension, and of a multiprocessor.
pub(super) struct Limits {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub unit: Option<UnitLimits>,
}

impl Gpu {
    fn attribute(self, which: CUdevice_attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: it writes only to locals.
        unsafe { call!(self.driver, cuDeviceGetAttribute(&mut value, which, self.device)) }
            .map(|()| value.max(0) as u32)
    }

    /// Such as 90, for sm_90.
    pub fn capability(self) -> Result<u32> {
        let major = self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Ok(10 * major + self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?)
    }

    /// From Volta on, a multiprocessor has four parts that share out its warps and its registers.
    fn unit_limits(self) -> Option<UnitLimits> {
        let attribute = |which| self.attribute(which).ok().filter(|&value| value > 0);
        let capability = self.capability().ok()?;
        (capability >= 70).then_some(UnitLimits {
            simds: 4,
            wave_size: 32,
            most_waves: attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)? / 128,
            vgprs: attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)? / 128,
            vgpr_granule: 8,
            has_sgpr_limit: false,
            lds_bytes: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
            lds_granule: if capability < 80 { 256 } else { 128 },
            reserved_lds_bytes: attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK).unwrap_or(0),
            most_blocks: attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?,
            frees_single_waves: false,
            per_reported_unit: 1,
        })
    }

    pub fn limits(self) -> Result<Limits> {
        let three = |x, y, z| Result::<_>::Ok([self.attribute(x)?, self.attribute(y)?, self.attribute(z)?]);
        Ok(Limits {
            unit: self.unit_limits(),
            grid: three(
                CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
                CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
                CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z,
            )?,
            block: three(
                CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
                CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
                CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
            )?,
        })
    }

    pub fn describe(self, index: u32) -> Result<DeviceInfo> {
        let mut name = [0u8; 256];
        let mut pci = [0u8; 64];
        let mut memory_bytes = 0;
        // SAFETY: the length given is the array's.
        unsafe { call!(self.driver, cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, self.device)) }?;
        // SAFETY: it writes only to locals.
        unsafe { call!(self.driver, cuDeviceTotalMem_v2(&mut memory_bytes, self.device)) }?;
        // SAFETY: the length given is the array's.
        let has_pci =
            unsafe { call!(self.driver, cuDeviceGetPCIBusId(pci.as_mut_ptr().cast(), pci.len() as i32, self.device)) }
                .is_ok();
        let optional = |which| self.attribute(which).ok().filter(|&value| value > 0);
        let memory =
            optional(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE).zip(optional(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH));
        let usual_shared = self.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?;
        let arch = format!("sm_{}", self.capability()?);
        let [major, minor] = self.driver.version;
        Ok(DeviceInfo {
            backend: "cuda".into(),
            name: text(&name),
            index,
            compute_units: self.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?.max(1),
            wave_size: self.attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
            max_block: self.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            max_shared_bytes: optional(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN).unwrap_or(usual_shared),
            memory_bytes: memory_bytes as u64,
            last_cache_bytes: self.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?.into(),
            // For every kind of memory, the driver gives a clock that has two transfers in a cycle.
            peak_gb_per_s: memory.map(|(khz, bits)| 2.0 * f64::from(khz) * f64::from(bits) / 8e6),
            wall_clock_khz: Some(WALL_CLOCK_KHZ),
            pci: has_pci.then(|| text(&pci)),
            runtime: format!("CUDA {major}.{minor}"),
            library: Some(self.driver.path.clone()),
            target: arch.clone(),
            arch,
        })
    }
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into()
}
