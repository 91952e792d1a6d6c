//! What is amiss with a kernel's resources, and with its grid.

use crate::results::{KernelUsage, Warning, WarningKind};
use crate::text::count;

/// A last wave is worth a warning if the room that it leaves is this fraction of the whole launch's.
const WASTED: f64 = 0.1;

pub(crate) fn resource_warnings(name: &str, spills: u32, scratch_bytes: u32) -> Option<Warning> {
    if spills > 0 {
        let seen = format!("{name} spills {}", count(spills, "register"));
        let cure = "give it smaller __launch_bounds__, or hold fewer values at once";
        Some(Warning::new(WarningKind::Spills, format!("{seen}; {cure}")))
    } else if scratch_bytes > 0 {
        let seen = format!("{name} keeps {scratch_bytes} bytes for each thread in scratch memory");
        let cure = "index local arrays by constants, or hold fewer values at once";
        Some(Warning::new(WarningKind::Scratch, format!("{seen}; {cure}")))
    } else {
        None
    }
}

fn grid_warning(KernelUsage { name, blocks, occupancy, .. }: &KernelUsage, units: u64) -> Option<Warning> {
    if *blocks < units {
        let seen = format!("{name} has {} for {}", count(blocks, "block"), count(units, "compute unit"));
        return Some(Warning::new(WarningKind::SmallGrid, format!("{seen}; split its work among more blocks")));
    }
    let room = units * u64::from(occupancy.as_ref()?.blocks_per_unit);
    let last = blocks.checked_rem(room)?;
    let waves = blocks.div_ceil(room);
    let ends_under_half_full = waves > 1 && last > 0 && 2 * last < room;
    if !ends_under_half_full || ((room - last) as f64) < WASTED * (waves * room) as f64 {
        return None;
    }
    let seen = format!("{name} runs in {waves} waves of {room} blocks, and the last has only {last}");
    let cure = format!("aim for a multiple of {room} blocks, or for many more");
    Some(Warning::new(WarningKind::PartialWave, format!("{seen}; {cure}")))
}

pub(super) fn warnings(kernel: &KernelUsage, units: u32) -> impl Iterator<Item = Warning> {
    let resources = resource_warnings(&kernel.name, kernel.spills.unwrap_or(0), kernel.scratch_bytes.unwrap_or(0));
    // The units are this device's, and say nothing of another.
    resources.into_iter().chain(grid_warning(kernel, units.into()).filter(|_| kernel.arch.is_none()))
}

#[test]
fn a_grid_is_warned_of_only_where_it_leaves_much_of_the_device_idle() {
    let occupancy =
        r#"{"waves_per_simd": 8, "max_waves_per_simd": 8, "limited_by": "none", "block": 1024, "blocks_per_unit": 2}"#;
    let mut kernel = KernelUsage::default();
    kernel.occupancy = serde_json::from_str(occupancy).unwrap();
    for (blocks, expected) in [
        (99, "small-grid"),
        (100, ""),
        (200, ""),
        (201, "partial-wave"),
        (350, ""),
        (810, "partial-wave"),
        (20_001, ""),
    ] {
        kernel.blocks = blocks;
        assert_eq!(grid_warning(&kernel, 100).map(|warning| warning.code).unwrap_or_default(), expected, "{blocks}");
    }
}
