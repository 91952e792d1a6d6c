//! Warnings from the driver's sysfs files.

use crate::common::Folder;
use crate::rig::{Rig, by};
use crate::rocm::{assert_mentions, is_own_process, need, rerun_with};
use hiptime::{Method, measure_fn};
use std::path::Path;

#[test]
fn a_busy_gpu_and_a_clock_that_falls_are_told() {
    if !is_own_process() {
        let sysfs = Folder::with(&[]);
        return rerun_with(&[("HIPTIME_SYSFS", sysfs.path("").to_str().unwrap())]);
    }
    let rig = need!(Rig::new(&[]));
    let folder = Path::new(&std::env::var("HIPTIME_SYSFS").unwrap()).join("bus/pci/devices/0000:c1:00.0");
    std::fs::create_dir_all(&folder).unwrap();
    let warning = |code: &str, busy: &str, [first_mhz, later_mhz]: [u32; 2]| {
        std::fs::write(folder.join("gpu_busy_percent"), busy).unwrap();
        let mut calls = 0;
        let call = || {
            calls += 1;
            let mhz = if calls == 1 { first_mhz } else { later_mhz };
            std::fs::write(folder.join("pp_dpm_sclk"), format!("0: 500Mhz\n1: {mhz}Mhz *\n")).unwrap();
            rig.launch()
        };
        let warnings = measure_fn(&rig.ctx, call, &by(Method::Auto)).unwrap().warnings;
        warnings.into_iter().find(|warning| warning.code == code)
    };
    assert_mentions(warning("busy-gpu", "87\n", [1700, 1700]).unwrap(), &["87%"]);
    assert_mentions(warning("clocks-fell", "0\n", [1700, 1200]).unwrap(), &["from 1700 to 1200 MHz"]);
    assert_eq!(warning("busy-gpu", "3\n", [1700, 1700]), None);
    assert_eq!(warning("clocks-fell", "0\n", [800, 1700]), None);
    assert_eq!(warning("clocks-fell", "0\n", [1700, 1650]), None);
}

#[test]
fn averages_that_hold_our_own_work_or_idle_time_are_no_alarm() {
    if !is_own_process() {
        let sysfs = Folder::with(&[]);
        return rerun_with(&[("HIPTIME_SYSFS", sysfs.path("").to_str().unwrap())]);
    }
    let ctx = |standin| crate::rocm::open(standin, 0).unwrap();
    let standin = hiptime_standin::StandIn::new(&[("ARCH", "gfx1100")]);
    let folder = Path::new(&std::env::var("HIPTIME_SYSFS").unwrap()).join("bus/pci/devices/0000:c1:00.0");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("gpu_busy_percent"), "0").unwrap();
    let codes = |load: &str| {
        let mut calls = 0;
        let call = || {
            calls += 1;
            std::fs::write(folder.join("gpu_busy_percent"), load).unwrap();
            std::fs::write(folder.join("pp_dpm_sclk"), format!("1: {}Mhz *", 2400 / calls.min(2))).unwrap();
            Ok(())
        };
        let mut options = by(Method::Events);
        options.runs = Some(2);
        crate::rig::codes(&measure_fn(&ctx(&standin), call, &options).unwrap()).join(" ")
    };
    assert_eq!(codes("60"), "");
    assert_eq!(codes("99"), "clocks-fell");
}
