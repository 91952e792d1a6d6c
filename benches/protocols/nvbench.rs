//! nvbench's cold measurement: the mean of gated launches, taken until their noise is low or has settled.

use super::{Protocol, Subject};
use hiptime::{Method, Result, Time};
use std::time::Instant;

const FEWEST_SAMPLES: usize = 10;
const LEAST_US: f64 = 500_000.0;
const TIMEOUT_US: f64 = 15e6;
const LOW_NOISE: f64 = 0.005;

/// The noise has settled when its last values vary by less than this.
const SETTLED_NOISE: f64 = 0.05;
const NOISE_WINDOW: usize = 512;

pub const COLD: Protocol = Protocol { name: "nvbench", time };

fn time(subject: &mut Subject) -> Result<f64> {
    subject.launch_once()?;
    let (started, mut times, mut noises) = (Instant::now(), Moments::default(), Vec::new());
    loop {
        times.add(subject.sample(Method::Auto, 1, 1)?[0]);
        noises.extend((times.count > 1).then(|| times.variation()));
        let may_stop = times.count >= FEWEST_SAMPLES && times.sum > LEAST_US;
        // On a recording the device's time stands in for the wall's.
        let is_late = times.sum.max(Time::from(started.elapsed()).as_micros()) > TIMEOUT_US;
        if is_late || may_stop && (times.variation() < LOW_NOISE || has_settled(&noises, times.count)) {
            return Ok(times.mean());
        }
    }
}

fn has_settled(noises: &[f64], samples: usize) -> bool {
    if noises.len() <= 64 || !samples.is_multiple_of(16) {
        return false;
    }
    let mut window = Moments::default();
    noises.iter().rev().take(NOISE_WINDOW).for_each(|&noise| window.add(noise));
    window.variation() < SETTLED_NOISE
}

#[derive(Default)]
struct Moments {
    count: usize,
    sum: f64,
    sum_of_squares: f64,
}

impl Moments {
    fn add(&mut self, value: f64) {
        self.count += 1;
        self.sum += value;
        self.sum_of_squares += value * value;
    }

    fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }

    /// The standard deviation over the mean.
    fn variation(&self) -> f64 {
        let squares = (self.sum_of_squares - self.sum * self.mean()).max(0.0);
        (squares / (self.count - 1) as f64).sqrt() / self.mean()
    }
}
