//! The time that a model is told.

use crate::error::Result;
use crate::results::Method;
use crate::timing::{Options, Request, Samples};

/// A compile costs far more than these, and a first launch alone is often late.
const MOST_LAUNCHES: u64 = 7;
const AFFORDED_US: f64 = 50_000.0;

/// The least of a candidate's first launch and a few more, whose cost is added to `first`.
pub(super) fn rough_time(
    first: &mut Samples,
    options: &Options,
    sample: impl FnOnce(&Request) -> Result<Samples>,
) -> Result<f64> {
    let first_us = first.times_us[0];
    let count = ((AFFORDED_US / first_us) as u64).clamp(1, MOST_LAUNCHES);
    let more = sample(&Request::new(Method::Auto, count, 1).under(options))?;
    first.add_cost_of(&more);
    Ok(more.times_us.into_iter().fold(first_us, f64::min))
}
