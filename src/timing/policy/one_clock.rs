//! Times from two clocks cannot be ranked together: events leave out the host's part of a call.

use crate::error::Result;
use crate::results::{Clock, Time};
use crate::timing::{Options, Request, Sampler, Samples};
use std::collections::HashMap;

/// Passes requests on, and notes which clock answered.
struct ClockWatch<'s> {
    sampler: &'s mut dyn Sampler,
    /// For each candidate, whether its latest times were by the host's clock.
    is_by_host: HashMap<usize, bool>,
}

impl ClockWatch<'_> {
    fn is_mixed(&self) -> bool {
        let some_by_host = self.is_by_host.values().any(|&is_by_host| is_by_host);
        let some_by_device = self.is_by_host.values().any(|&is_by_host| !is_by_host);
        some_by_host && some_by_device
    }
}

impl Sampler for ClockWatch<'_> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let samples = self.sampler.sample(candidate, request)?;
        self.is_by_host.insert(candidate, samples.clock == Clock::Host);
        Ok(samples)
    }

    fn event_cost(&mut self) -> Result<Time> {
        self.sampler.event_cost()
    }
}

/// If some candidates need the host's clock and others do not, `rank` gets that clock for all, in a second go if need
/// be. `is_by_host` is what earlier runs showed.
pub(crate) fn on_one_clock<T>(
    sampler: &mut dyn Sampler,
    is_by_host: HashMap<usize, bool>,
    options: &Options,
    rank: impl Fn(&mut dyn Sampler, &Options) -> Result<T>,
) -> Result<T> {
    let mut watch = ClockWatch { sampler, is_by_host };
    if !watch.is_mixed() {
        let ranked = rank(&mut watch, options)?;
        if !watch.is_mixed() || options.control.is_stopped() {
            return Ok(ranked);
        }
    }
    rank(watch.sampler, &Options { clock: Clock::Host, ..options.clone() })
}
