//! What the host is.

use crate::code::HOST_SHARED_BYTES;
use crate::error::{Result, input};
use crate::results::DeviceInfo;
use crate::text::variable;
use std::io::BufRead;

/// In a block.
pub(super) const MOST_THREADS: usize = 1024;

pub(super) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The value after `key` in a file of `key: value` lines.
fn field(file: &str, key: &str) -> Option<String> {
    let lines = std::io::BufReader::new(std::fs::File::open(file).ok()?).lines();
    let line = lines.map_while(Result::ok).find(|line| line.starts_with(key))?;
    Some(line[key.len()..].trim_start_matches([' ', '\t', ':']).trim().into())
}

fn meminfo(key: &str) -> Option<u64> {
    field("/proc/meminfo", key)?.trim_end_matches(" kB").parse::<u64>().ok().map(|kib| kib << 10)
}

/// The host's available memory, or what a container's limit leaves of it.
pub(super) fn free_memory() -> u64 {
    let in_container = || {
        let limit: u64 = field("/sys/fs/cgroup/memory.max", "")?.parse().ok()?;
        Some(limit.saturating_sub(field("/sys/fs/cgroup/memory.stat", "anon ")?.parse().ok()?))
    };
    meminfo("MemAvailable").into_iter().chain(in_container()).min().unwrap_or(u64::MAX)
}

fn last_cache_bytes() -> Option<u64> {
    let size = |index| field(&format!("/sys/devices/system/cpu/cpu0/cache/index{index}/size"), "");
    (0..8).map_while(size).filter_map(|size| size.trim_end_matches('K').parse::<u64>().ok()).max().map(|kib| kib << 10)
}

pub(super) fn describe() -> Result<DeviceInfo> {
    let wave_size = match variable("HIPTIME_CPU_WAVE_SIZE").as_deref() {
        None | Some("64") => 64,
        Some("32") => 32,
        Some(other) => return Err(input!("HIPTIME_CPU_WAVE_SIZE is `{other}`; set it to 32 or 64")),
    };
    Ok(DeviceInfo {
        backend: "cpu".into(),
        name: field("/proc/cpuinfo", "model name").unwrap_or_else(|| "CPU".into()),
        arch: std::env::consts::ARCH.into(),
        target: std::env::consts::ARCH.into(),
        compute_units: cores() as u32,
        wave_size,
        max_block: MOST_THREADS as u32,
        max_shared_bytes: HOST_SHARED_BYTES,
        memory_bytes: meminfo("MemTotal").unwrap_or(0),
        last_cache_bytes: last_cache_bytes().unwrap_or(32 << 20),
        wall_clock_khz: Some(100_000),
        runtime: format!("hiptime {}", env!("CARGO_PKG_VERSION")),
        ..Default::default()
    })
}
