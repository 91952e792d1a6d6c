//! MIGraphX: one warm-up, then the mean of the middle half of a fixed number of bundles.

use super::{Protocol, Subject};
use crate::support::{mean, sorted};
use hiptime::{Method, Result};

pub const DEFAULT: Protocol = Protocol { name: "MIGraphX", time: |subject| time(subject, 100, 1) };
pub const TUNING: Protocol = Protocol { name: "MIGraphX tuning", time: |subject| time(subject, 20, 10) };

fn time(subject: &mut Subject, bundles: u64, bundle: u64) -> Result<f64> {
    subject.launch_once()?;
    let times = sorted(subject.sample(Method::EventList, bundles, bundle)?);
    let quarter = times.len() / 4;
    Ok(mean(&times[quarter..times.len() - quarter]))
}
