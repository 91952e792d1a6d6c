//! What a run found, as it is saved in JSON: plain data.

mod application;
mod benchmark;
mod check;
mod comparison;
mod dispatches;
mod explanation;
mod failure;
pub mod keywords;
mod measurement;
mod objective;
mod params;
mod peaks;
mod report;
mod winner;

pub use application::{Application, Capture, LaunchShape, Traced};
pub use benchmark::Benchmark;
pub use check::{Check, WrongElement};
pub use comparison::{Comparison, GeometricMean, Verdict, WinnerChange};
pub use dispatches::{Dispatches, KernelTime, Reading};
pub use explanation::{Bound, Explanation};
pub(crate) use failure::Failure;
pub(crate) use hiptime_device::results::WarningKind;
pub use hiptime_device::results::{
    ArgumentInfo, ArgumentKind, Clock, Device, DeviceInfo, KernelInfo, KernelUsage, LimitedBy, NextOccupancy,
    Occupancy, Time, Warning,
};
pub use measurement::{Cache, Measurement, Method, Status, StepTime};
pub use objective::Objective;
pub(crate) use params::settings_text;
pub use params::{Param, Params};
pub use peaks::{ArithmeticPeak, Peaks};
pub use report::{Report, Settings, Tuning};
pub use winner::Winner;

hiptime_device::display_as_in_json!(Bound, Cache, Method, Objective, Status, Verdict);
