//! What AMD's driver tells of a GPU through sysfs.

use crate::results::DeviceInfo;
use crate::text::variable;
use std::path::PathBuf;

pub(super) fn sysfs() -> PathBuf {
    variable("HIPTIME_SYSFS").unwrap_or_else(|| "/sys".into()).into()
}

fn read(device: &DeviceInfo, file: &str) -> Option<String> {
    std::fs::read_to_string(sysfs().join("bus/pci/devices").join(device.pci.as_ref()?.to_lowercase()).join(file)).ok()
}

/// How much of the last moment the GPU spent working.
pub(crate) fn busy_percent(device: &DeviceInfo) -> Option<u32> {
    read(device, "gpu_busy_percent")?.trim().parse().ok()
}

/// The shader clock now.
pub(crate) fn clock_mhz(device: &DeviceInfo) -> Option<u32> {
    current_level(&read(device, "pp_dpm_sclk")?)
}

/// Of lines like `1: 1700Mhz *`, the starred one. Level `S` is deep sleep, which says nothing of a busy GPU.
fn current_level(levels: &str) -> Option<u32> {
    let (level, rate) = levels.lines().find(|line| line.trim_end().ends_with('*'))?.split_once(':')?;
    rate.trim().split(|c: char| !c.is_ascii_digit()).next()?.parse().ok().filter(|_| level.trim() != "S")
}

#[test]
fn the_starred_level_is_the_clock() {
    assert_eq!(current_level("0: 500Mhz\n1: 1700Mhz *\n2: 2100Mhz\n"), Some(1700));
    assert_eq!(current_level("S: 95Mhz *\n0: 500Mhz\n"), None);
}
