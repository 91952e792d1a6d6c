//! Estimates, intervals, when to stop and whom to drop from a race: functions of plain numbers.
//!
//! docs/statistics.md gives the rules in words.

mod batch;
mod correlation;
mod estimate;
mod field;
mod order;
mod ratio;
mod settling;

pub(crate) use batch::BatchRule;
pub(crate) use estimate::{Estimate, estimate};
pub(crate) use field::{Cut, LEAST_FIRST_OVERSTATEMENT, Runner, is_beaten, may_overtake, overstatement, promise};
pub(crate) use order::{median, quantile};
pub(crate) use ratio::{independent_ratio, paired_ratio};
pub(crate) use settling::{FEWEST_SAMPLES, drift, is_precise, next_count, settled, spread};
