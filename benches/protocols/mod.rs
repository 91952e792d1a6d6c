//! Other tools' default ways to time a kernel, written on hiptime's `Sampler` so that all run on the same workloads.
//!
//! Their cache flushes are left out, which only makes them cheaper. Where one queues many pairs of events and waits
//! once, it gets `Method::EventList`, whose delay on the device hides a slow host better than the tool itself would.

pub mod kernel_tuner;
pub mod migraphx;
pub mod nvbench;
pub mod triton;

use hiptime::sampling::{Request, Sampler, measure_with};
use hiptime::{Method, Options, Result};

/// One candidate of a sampler, and the device time that it has been given.
pub struct Subject<'a> {
    sampler: &'a mut dyn Sampler,
    candidate: usize,
    device_us: f64,
}

impl Subject<'_> {
    /// `count` times per run, each from `batch` runs.
    fn sample(&mut self, method: Method, count: u64, batch: u64) -> Result<Vec<f64>> {
        let samples = self.sampler.sample(self.candidate, &Request::new(method, count, batch))?;
        self.device_us += samples.device_us;
        Ok(samples.times_us)
    }

    fn launch_once(&mut self) -> Result<()> {
        self.sample(Method::Events, 1, 1).map(drop)
    }
}

/// A way to get one time, in microseconds.
#[derive(Clone, Copy)]
pub struct Protocol {
    pub name: &'static str,
    time: fn(&mut Subject) -> Result<f64>,
}

/// What a protocol reported, and what that cost.
#[derive(Clone, Copy)]
pub struct Figure {
    pub time_us: f64,
    pub device_us: f64,
}

impl Protocol {
    pub fn run(&self, sampler: &mut dyn Sampler, candidate: usize) -> Result<Figure> {
        let mut subject = Subject { sampler, candidate, device_us: 0.0 };
        Ok(Figure { time_us: (self.time)(&mut subject)?, device_us: subject.device_us })
    }
}

/// hiptime's default.
pub const AUTO: Protocol = Protocol {
    name: "hiptime",
    time: |subject| {
        let measurement = measure_with(subject.sampler, subject.candidate, &Options::default())?;
        subject.device_us += measurement.device_ms * 1e3;
        Ok(measurement.time_us.unwrap_or(f64::NAN))
    },
};

/// One warm-up, then one pair of events around 100 runs.
pub const PLAIN_LOOP: Protocol = Protocol {
    name: "plain loop",
    time: |subject| {
        subject.launch_once()?;
        Ok(subject.sample(Method::Loop, 1, 100)?[0])
    },
};
