//! What a run found, as it is saved in JSON: plain data.

mod application;
mod benchmark;
mod check;
mod clock;
mod comparison;
mod device;
mod explanation;
mod failure;
mod kernel;
pub mod keywords;
mod measurement;
mod objective;
mod occupancy;
mod params;
mod peaks;
mod report;
mod time;
mod warning;
mod winner;

pub use application::{Application, Capture, LaunchShape, Traced};
pub use benchmark::Benchmark;
pub use check::{Check, WrongElement};
pub use clock::{Clock, Dispatches, KernelTime, Reading};
pub use comparison::{Comparison, GeometricMean, Verdict, WinnerChange};
pub use device::{Device, DeviceInfo};
pub use explanation::{Bound, Explanation, KernelUsage};
pub(crate) use failure::Failure;
pub use kernel::{ArgumentInfo, ArgumentKind, KernelInfo};
pub use measurement::{Cache, Measurement, Method, Status, StepTime};
pub use objective::Objective;
pub use occupancy::{LimitedBy, NextOccupancy, Occupancy};
pub(crate) use params::settings_text;
pub use params::{Param, Params};
pub use peaks::{ArithmeticPeak, Peaks};
pub use report::{Report, Settings, Tuning};
pub use time::Time;
pub use warning::Warning;
pub(crate) use warning::WarningKind;
pub use winner::Winner;

/// Implements `Display` with the names that an enum has in JSON.
macro_rules! display_as_in_json {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                serde::Serialize::serialize(self, formatter)
            }
        }
    )*};
}
display_as_in_json!(Bound, Cache, Clock, LimitedBy, Method, Objective, Status, Verdict, WarningKind);
