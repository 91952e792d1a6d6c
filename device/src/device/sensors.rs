//! A GPU's load and clock. AMD's driver tells them through sysfs.

use crate::lock;
use crate::results::{Device, DeviceInfo};
use crate::text::variable;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Above this, something is using the GPU. A desktop alone stays under it.
const BUSY_PERCENT: u32 = 20;
/// The load is an average, in which work that has ended lingers for up to this long.
const LINGERING: Duration = Duration::from_millis(300);
/// A clock that is an average tells of throttling only under this load.
const FULL_PERCENT: u32 = 90;

/// For each GPU: when this process last worked on it, and the load that others had put on it before.
static OWN_USE: Mutex<BTreeMap<String, (Instant, u32)>> = Mutex::new(BTreeMap::new());

pub(super) fn sysfs() -> PathBuf {
    variable("HIPTIME_SYSFS").unwrap_or_else(|| "/sys".into()).into()
}

fn read(device: &DeviceInfo, file: &str) -> Option<String> {
    read_under(&sysfs().join("bus/pci/devices"), device.pci.as_ref()?, file)
}

/// The runtime gives a partition's number as its PCI function. The files are under function 0.
fn read_under(devices: &Path, address: &str, file: &str) -> Option<String> {
    let whole_gpu = format!("{}.0", address.split('.').next()?);
    [address, &whole_gpu]
        .iter()
        .find_map(|name| std::fs::read_to_string(devices.join(name.to_lowercase()).join(file)).ok())
}

fn load_percent(device: &DeviceInfo) -> Option<u32> {
    read(device, "gpu_busy_percent")?.trim().parse().ok()
}

/// The load from other work, if there is any to speak of.
pub fn busy_percent(device: &DeviceInfo) -> Option<u32> {
    let mut percent = load_percent(device)?;
    let began = Instant::now();
    let address = device.pci.clone()?;
    let own = lock(&OWN_USE).get(&address).copied();
    match own.filter(|(when, _)| when.elapsed() < 10 * LINGERING) {
        Some((_, before)) => percent = percent.min(before),
        None => {
            while percent > BUSY_PERCENT && began.elapsed() < LINGERING {
                std::thread::sleep(LINGERING / 10);
                percent = load_percent(device)?;
            }
        }
    }
    lock(&OWN_USE).insert(address, (Instant::now(), percent));
    (percent > BUSY_PERCENT).then_some(percent)
}

/// The shader clock just after some work, unless it says more of the idle time around that.
pub fn clock_after_work_mhz(device: &DeviceInfo) -> Option<u32> {
    if let Some((when, _)) = lock(&OWN_USE).get_mut(device.pci.as_ref()?) {
        *when = Instant::now();
    }
    // From RDNA 3 on it is an average that includes deep sleep.
    let is_average = ["gfx11", "gfx12"].iter().any(|family| device.arch.starts_with(family));
    if is_average && load_percent(device)? < FULL_PERCENT {
        return None;
    }
    current_level(&read(device, "pp_dpm_sclk")?)
}

/// The shader clock of a GPU that is at work.
pub fn clock_under_load_mhz(device: &DeviceInfo) -> Option<u32> {
    match device.device() {
        Device::Cuda(_) => super::nvml::clock_mhz(device.library.as_ref()?, device.pci.as_ref()?),
        _ => clock_after_work_mhz(device),
    }
}

/// Of lines like `1: 1700Mhz *`, the starred one. Level `S` is deep sleep and level 0 is rest.
fn current_level(levels: &str) -> Option<u32> {
    let (level, rate) = levels.lines().find(|line| line.trim_end().ends_with('*'))?.split_once(':')?;
    rate.trim()
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
        .filter(|_| !["S", "0"].contains(&level.trim()))
}

#[test]
fn the_starred_level_is_the_clock() {
    assert_eq!(current_level("0: 500Mhz\n1: 1700Mhz *\n2: 2100Mhz\n"), Some(1700));
    assert_eq!(current_level("S: 95Mhz *\n0: 500Mhz\n"), None);
    assert_eq!(current_level("0: 500Mhz *\n1: 1700Mhz\n"), None);
}

#[test]
fn a_partition_has_its_gpus_files() {
    let devices = tempfile::tempdir().unwrap();
    std::fs::create_dir(devices.path().join("0000:c1:00.0")).unwrap();
    std::fs::write(devices.path().join("0000:c1:00.0/load"), "7").unwrap();
    assert_eq!(read_under(devices.path(), "0000:C1:00.3", "load").as_deref(), Some("7"));
}
