//! Which device a name means.

use super::backend::Backend;
use super::sensors::sysfs;
use super::{cpu, cuda, hip};
use crate::error::{Error, Result};
use crate::results::{Device, DeviceInfo};
use crate::text::variable;
use std::path::Path;
use std::sync::OnceLock;

/// Whether the machine has a maker's GPU, as told without its runtime.
#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    /// The kernel's driver lists one.
    Certain,
    /// Only the runtime can tell: one is named, or loaded, or this is WSL.
    Possible,
    Absent,
}

pub fn presence(device: Device) -> Presence {
    let (listed, hinted) = match device {
        Device::Hip(_) => (driver_lists_amd_gpu(), hip::is_named_or_loaded()),
        Device::Cuda(_) => (has_nvidia_device_file(), has_nvidia_driver() || cuda::is_named_or_loaded()),
        _ => (false, false),
    };
    match (listed, hinted || Path::new("/dev/dxg").exists()) {
        (true, _) => Presence::Certain,
        (_, true) => Presence::Possible,
        _ => Presence::Absent,
    }
}

/// Whether an NVIDIA GPU's device file is here. A container sees the host's driver in /proc even when it was given no GPU.
fn has_nvidia_device_file() -> bool {
    let is_gpu = |name: &str| name.strip_prefix("nvidia").is_some_and(|number| number.parse::<u32>().is_ok());
    let files = || std::fs::read_dir("/dev").into_iter().flatten().flatten();
    Path::new("/dev/nvidiactl").exists() && files().any(|file| file.file_name().to_str().is_some_and(is_gpu))
}

/// Its driver makes its device files when it is first used, so there may be a GPU without them.
fn has_nvidia_driver() -> bool {
    Path::new("/proc/driver/nvidia/version").exists()
}

fn driver_lists_amd_gpu() -> bool {
    let nodes = std::fs::read_dir(sysfs().join("class/kfd/kfd/topology/nodes")).into_iter().flatten().flatten();
    // A CPU is a node too, with the id 0. A container may hide a GPU's id, and then it is not ours.
    nodes.filter_map(|node| std::fs::read_to_string(node.path().join("gpu_id")).ok()).any(|id| id.trim() != "0")
}

/// How many GPUs a maker has here. Zero only if none is known to be present.
fn count(first: Device, library: Option<&Path>) -> Result<u32> {
    let presence = if library.is_some() { Presence::Possible } else { presence(first) };
    if presence == Presence::Absent {
        return Ok(0);
    }
    let (counted, named) = match first {
        Device::Hip(_) => (hip::count(library), variable(hip::LIBRARY_VARIABLE).is_some()),
        // With no device named, a library is HIP's.
        Device::Cuda(_) if library.is_none() => (cuda::count(None), variable(cuda::LIBRARY_VARIABLE).is_some()),
        _ => (Ok(0), false),
    };
    match (counted, presence) {
        (Ok(0), Presence::Certain) => {
            Err(open(first, library).err().unwrap_or(Error::Unavailable(format!("{first} cannot be opened"))))
        }
        (Err(_), Presence::Possible) if !named && library.is_none() => Ok(0),
        (counted, _) => counted,
    }
    .map_err(|error| {
        error.within("a GPU may be present and cannot be opened (for CPU timings, ask for the device `cpu`)")
    })
}

/// A back end's threads stay behind in a fork, and a wait for them would never end.
pub(super) fn check_not_forked(opener: u32) -> Result<()> {
    let cure = "start the child with the method `spawn`, or fork before opening a device";
    match opener == std::process::id() {
        true => Ok(()),
        false => Err(Error::Unavailable(format!(
            "this process is a fork of the one that opened the device, which does not survive a fork; {cure}"
        ))),
    }
}

/// `opener` keeps the process that first opened a device of this kind.
fn open_unless_forked(
    opener: &OnceLock<u32>,
    open: impl FnOnce() -> Result<Box<dyn Backend>>,
) -> Result<Box<dyn Backend>> {
    opener.get().map_or(Ok(()), |&process| check_not_forked(process))?;
    let backend = open()?;
    opener.get_or_init(std::process::id);
    Ok(backend)
}

pub(super) fn open(device: Device, library: Option<&Path>) -> Result<Box<dyn Backend>> {
    static OPENERS: [OnceLock<u32>; 3] = [const { OnceLock::new() }; 3];
    match device {
        Device::Hip(index) => open_unless_forked(&OPENERS[0], || Ok(Box::new(hip::Hip::open(index, library)?))),
        Device::Cuda(index) => open_unless_forked(&OPENERS[1], || cuda::open(index, library)),
        Device::Cpu => open_unless_forked(&OPENERS[2], || Ok(Box::new(cpu::Cpu::open()?))),
        Device::Auto => {
            let named = variable("HIPTIME_DEVICE")
                .map(|name| name.parse())
                .transpose()
                .map_err(|error: Error| error.within("HIPTIME_DEVICE"))?;
            if let Some(device) = named.filter(|device| *device != Device::Auto) {
                return open(device, library);
            }
            match count(Device::Hip(0), library) {
                Ok(1..) => return open(Device::Hip(0), library),
                Ok(0) if count(Device::Cuda(0), library)? > 0 => return open(Device::Cuda(0), library),
                Ok(0) => {}
                // A processor's own graphics, with no ROCm for it, beside a card that works.
                Err(_)
                    if variable(hip::LIBRARY_VARIABLE).is_none()
                        && count(Device::Cuda(0), library).is_ok_and(|gpus| gpus > 0) =>
                {
                    return open(Device::Cuda(0), library);
                }
                Err(error) => return Err(error),
            }
            crate::log("no GPU was found, so this runs on the cpu back end");
            open(Device::Cpu, None)
        }
    }
}

/// Every device here, GPUs first. A GPU that is present and cannot be opened is an error in the list, with its cure.
pub fn devices() -> Vec<Result<DeviceInfo>> {
    let describe = |device| open(device, None).map(|backend| backend.info().clone());
    let makers: [fn(u32) -> Device; 2] = [Device::Hip, Device::Cuda];
    let gpus = makers.into_iter().flat_map(|nth| match count(nth(0), None) {
        Ok(count) => (0..count).map(nth).map(describe).collect(),
        Err(error) => vec![Err(error)],
    });
    gpus.chain([describe(Device::Cpu)]).collect()
}

/// The target that `arch` means, and the compilers that such a GPU would get, whether or not one is there.
pub fn toolchain_for(arch: &str) -> Result<(String, crate::code::Toolchain)> {
    let target = crate::code::parse_target(arch)?;
    Ok((target.clone(), crate::code::Toolchain::Amd { target, runtime: super::hip::runtime::installed_path()? }))
}
