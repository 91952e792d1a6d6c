//! One result from those of several processes.

use crate::results::Measurement;
use crate::stats::across_processes;

/// Adds a later process's result to `all`. A failure in any process is the result.
pub(super) fn add(all: &mut Measurement, later: Measurement) {
    if all.error.is_some() {
        return;
    }
    let (launches, device_ms) = (all.launches + later.launches, all.device_ms + later.device_ms);
    let (Some(best_us), Some(time_us)) = (all.time_us, later.time_us) else {
        *all = Measurement { launches, device_ms, ..later };
        return;
    };
    let mut processes_us = std::mem::take(&mut all.processes_us);
    processes_us.extend(processes_us.is_empty().then_some(best_us));
    processes_us.push(time_us);
    if time_us < best_us {
        *all = later;
    }
    (all.launches, all.device_ms, all.processes_us) = (launches, device_ms, processes_us);
}

/// Widens the interval to what the processes showed.
pub(super) fn finish(all: &mut Measurement) {
    if all.processes_us.len() > 1 {
        all.ci95_us = Some(across_processes(&all.processes_us, all.ci95_us));
    }
}
