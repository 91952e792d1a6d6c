//! A device's peaks, measured once and kept with the compiled code.

use crate::code::cache;
use crate::error::Result;
use crate::isolate::{Description, Runner, Site};
use crate::key::{Compile, Key};
use crate::results::Peaks;
use crate::text::variable;
use crate::timing::Options;

/// The device's peaks. Measuring them takes a few seconds and a compiler, so they are kept in the cache folder.
pub fn peaks(site: impl Into<Site>, options: &Options) -> Result<Peaks> {
    cached_peaks(&mut Runner::open(&site.into(), true, options)?)
}

pub(super) fn cached_peaks(runner: &mut Runner) -> Result<Peaks> {
    let cached = cache::CODE.get(key(&runner.device)).and_then(|bytes| serde_json::from_slice(&bytes).ok());
    match cached {
        Some(peaks) => Ok(peaks),
        None => measure_peaks(runner),
    }
}

/// Replaces those in the cache.
pub(crate) fn measure_peaks(runner: &mut Runner) -> Result<Peaks> {
    runner.options.control.report("peaks", 0.0, || "measuring this device's peaks, once".into());
    let peaks = runner.measure_peaks()?;
    if peaks.memory_gb_per_s.is_some() {
        cache::CODE.put(key(&runner.device), &serde_json::to_vec(&peaks).unwrap_or_default());
    }
    Ok(peaks)
}

fn key(Description { info, toolchain, .. }: &Description) -> Key<Compile> {
    let model = (&info.backend, &info.name, &info.target, info.compute_units, info.memory_bytes, info.last_cache_bytes);
    toolchain.identity().add(("peaks", model, &info.pci, &info.runtime, variable("HIPTIME_LAST_CACHE_BYTES"))).finish()
}
