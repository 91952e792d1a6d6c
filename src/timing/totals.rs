use super::sampler::least;
use super::{Breakdown, Options, Request, Sampler, Samples};
use crate::error::Result;
use crate::results::{Clock, Measurement, Method, Warning, WarningList};

/// A breakdown is chosen among those of so many of the latest requests.
const KEPT_BREAKDOWNS: usize = 9;

/// Adds up what one candidate's samples cost, and what the sampler said of them.
#[derive(Clone, Debug, Default)]
pub(crate) struct RunTotals {
    pub launches: u64,
    pub device_us: f64,
    /// The least seen: a first call may compile or load, and any call may be interrupted.
    pub host_us: Option<f64>,
    pub largest_batch: Option<u64>,
    /// Whether the latest times were read from the host's clock.
    pub is_by_host: bool,
    pub warnings: Vec<Warning>,
    pub breakdowns: Vec<Breakdown>,
}

impl From<&Measurement> for RunTotals {
    fn from(result: &Measurement) -> Self {
        let Measurement { launches, device_ms, host_us, .. } = *result;
        RunTotals { launches, device_us: device_ms * 1e3, host_us, ..Default::default() }
    }
}

impl RunTotals {
    /// Asks for samples, and gives their times: as many as were asked for, each finite and not negative.
    pub fn take(&mut self, sampler: &mut dyn Sampler, candidate: usize, request: &Request) -> Result<Vec<f64>> {
        let samples = sampler.sample(candidate, request)?.answering(request)?;
        Ok(self.add(samples))
    }

    pub fn add(&mut self, samples: Samples) -> Vec<f64> {
        self.launches += samples.launches;
        self.device_us += samples.device_us;
        self.host_us = least(self.host_us, samples.host_us);
        self.largest_batch = samples.largest_batch.or(self.largest_batch);
        if !samples.times_us.is_empty() {
            self.is_by_host = samples.clock == Clock::Host;
        }
        self.warnings.add_new_codes(samples.warnings);
        if let Some(breakdown) = samples.breakdown {
            self.breakdowns.push(*breakdown);
        }
        let excess = self.breakdowns.len().saturating_sub(KEPT_BREAKDOWNS);
        self.breakdowns.drain(..excess);
        samples.times_us
    }

    pub fn clock(&self, options: &Options) -> Clock {
        if self.is_by_host { Clock::Host } else { options.clock }
    }

    /// A measurement with these costs and warnings, and no time yet.
    pub fn into_measurement(self, method: Method, options: &Options) -> Measurement {
        let clock = self.clock(options);
        let RunTotals { launches, device_us, host_us, warnings, breakdowns, .. } = self;
        Measurement {
            method,
            cache: options.cache(),
            clock,
            dispatches: Breakdown::typical(breakdowns).map(|breakdown| breakdown.dispatches.into()),
            launches,
            device_ms: device_us / 1e3,
            host_us,
            warnings,
            ..Default::default()
        }
    }
}
