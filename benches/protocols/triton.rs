//! Triton's `do_bench`: an estimate from 5 launches, 25 ms of warm-up, then 100 ms of launches.

use super::{Protocol, Subject};
use crate::support::{mean, sorted};
use hiptime::{Method, Result};

const WARM_UP_US: f64 = 25_000.0;
const MEASURED_US: f64 = 100_000.0;

pub const DO_BENCH: Protocol = Protocol { name: "do_bench", time: |subject| Ok(mean(&times(subject)?)) };

/// The autotuner takes the median.
pub const AUTOTUNE: Protocol = Protocol {
    name: "Triton autotune",
    time: |subject| {
        let times = sorted(times(subject)?);
        Ok(mean(&times[(times.len() - 1) / 2..=times.len() / 2]))
    },
};

fn times(subject: &mut Subject) -> Result<Vec<f64>> {
    subject.launch_once()?;
    let estimate_us = subject.sample(Method::Loop, 1, 5)?[0];
    let launches_in = |span_us: f64| ((span_us / estimate_us) as u64).max(1);
    subject.sample(Method::Loop, 1, launches_in(WARM_UP_US))?;
    subject.sample(Method::EventList, launches_in(MEASURED_US), 1)
}
