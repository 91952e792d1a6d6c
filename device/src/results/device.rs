use crate::error::{Error, Result, input};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

/// Which device to use. Parses from `auto`, `hip:0`, `cuda:0` or `cpu`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Device {
    /// `HIPTIME_DEVICE` if it is set; else the first AMD GPU, else the first NVIDIA GPU, else the CPU.
    #[default]
    Auto,
    /// An AMD GPU, by HIP's number.
    Hip(u32),
    /// An NVIDIA GPU, by CUDA's number.
    Cuda(u32),
    /// The host's cores, running the same HIP source.
    Cpu,
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Device::Auto => write!(formatter, "auto"),
            Device::Hip(index) => write!(formatter, "hip:{index}"),
            Device::Cuda(index) => write!(formatter, "cuda:{index}"),
            Device::Cpu => write!(formatter, "cpu"),
        }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_lowercase();
        let (backend, index) = lower.split_once(':').unwrap_or((&lower, "0"));
        match (backend, index.parse()) {
            ("auto", Ok(0)) => Ok(Device::Auto),
            ("cpu", Ok(0)) => Ok(Device::Cpu),
            ("hip", Ok(index)) => Ok(Device::Hip(index)),
            ("cuda", Ok(index)) => Ok(Device::Cuda(index)),
            _ => Err(input!("unknown device `{text}`; write hip:0, cuda:0 or cpu")),
        }
    }
}

/// What a figure was measured on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// `hip`, `cuda`, `cpu`, or `replay` for a recording.
    pub backend: String,
    /// The product's name.
    pub name: String,
    /// Such as `gfx942`, `sm_90` or `x86_64`.
    pub arch: String,
    /// The architecture with its features, such as `gfx942:sramecc+:xnack-`.
    pub target: String,
    /// The device's number within its back end.
    pub index: u32,
    /// Compute units, multiprocessors or cores.
    pub compute_units: u32,
    /// Threads in a wave.
    pub wave_size: u32,
    /// The most threads in a block.
    pub max_block: u32,
    /// The most shared memory (LDS) for a block.
    pub max_shared_bytes: u32,
    /// All of the device's memory.
    pub memory_bytes: u64,
    /// The size of the last cache level, which is the Infinity Cache where there is one.
    pub last_cache_bytes: u64,
    /// The memory's peak rate, where the runtime tells.
    pub peak_gb_per_s: Option<f64>,
    /// The rate of `wall_clock64()`, where the runtime tells.
    pub wall_clock_khz: Option<u32>,
    /// The address on the PCI bus.
    pub pci: Option<String>,
    /// The runtime and its version, such as `HIP 6.3.42134`.
    pub runtime: String,
    /// Where the runtime was loaded from.
    pub library: Option<PathBuf>,
}

impl DeviceInfo {
    /// A device of which nothing else is known.
    #[doc(hidden)]
    pub fn of_backend(backend: &str) -> Self {
        DeviceInfo { backend: backend.into(), ..Default::default() }
    }

    /// Without what changes from one run to the next, or tells of the machine.
    #[doc(hidden)]
    pub fn only_the_model(&self) -> Self {
        let DeviceInfo { backend, name, arch, target, compute_units, memory_bytes, runtime, .. } = self.clone();
        DeviceInfo { backend, name, arch, target, compute_units, memory_bytes, runtime, ..Default::default() }
    }

    /// Whether a kernel that wins on one would win on the other. A GPU's name comes from a table that differs between
    /// installations, and error correction takes some of its memory.
    #[doc(hidden)]
    pub fn is_same_model(&self, other: &DeviceInfo) -> bool {
        let has_like_memory = self.memory_bytes.abs_diff(other.memory_bytes) <= self.memory_bytes / 8;
        (&self.backend, &self.arch) == (&other.backend, &other.arch)
            && (self.device() == Device::Cpu || (self.compute_units == other.compute_units && has_like_memory))
    }

    /// The same for the device of a stored winner, which has no memory size if it is from a store of format 1.
    #[doc(hidden)]
    pub fn may_be_same_model(&self, other: &DeviceInfo) -> bool {
        if self.memory_bytes == 0 || other.memory_bytes == 0 {
            self.model() == other.model()
        } else {
            self.is_same_model(other)
        }
    }

    /// What a store finds a device's entries by. The cores that a process may use vary.
    #[doc(hidden)]
    pub fn model(&self) -> (&str, &str, u32) {
        (&self.backend, &self.arch, if self.backend == "cpu" { 0 } else { self.compute_units })
    }

    /// `arch` may have features after it, as a target has.
    #[doc(hidden)]
    pub fn has_arch(&self, arch: &str) -> bool {
        self.arch.eq_ignore_ascii_case(arch.split(':').next().unwrap_or_default().trim())
    }

    /// The name that opens this device again.
    pub fn device(&self) -> Device {
        format!("{}:{}", self.backend, self.index).parse().unwrap_or_default()
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let DeviceInfo { name, arch, runtime, compute_units, .. } = self;
        match self.device() {
            Device::Cpu => write!(formatter, "cpu, {name}, {compute_units} cores (CPU timings, not a GPU's)"),
            Device::Auto => write!(formatter, "{}, {name}", self.backend),
            device => write!(formatter, "{device}, {name}, {arch}, {runtime}"),
        }
    }
}
