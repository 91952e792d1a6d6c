//! Estimates, intervals, when to stop and whom to drop from a race: functions of plain numbers.
//!
//! docs/concepts/measuring.md gives the rules in words.

mod alike;
mod batch;
mod correlation;
mod delays;
mod elimination;
mod estimate;
mod order;
mod random;
mod ratio;
mod runs;
mod settling;

pub use alike::difference;
pub(crate) use batch::BatchRule;
pub(crate) use delays::{Delays, Noise};
pub(crate) use elimination::{
    Contender, Cut, LEAST_FIRST_OVERSTATEMENT, early_time, is_beaten, may_overtake, overstatement,
};
pub(crate) use estimate::{Estimate, FEWEST_SAMPLES, estimate};
pub(crate) use order::{median, quantile};
pub(crate) use random::{Random, seeded};
pub(crate) use ratio::{among, independent_ratio, paired_ratio};
pub(crate) use runs::{Replicates, across_passes, gap_to_best, ratios_of_runs};
pub(crate) use settling::{drift, is_precise, next_count, settled, spread};
