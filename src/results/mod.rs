//! What a run found, as it is saved in JSON: plain data.

mod application;
mod benchmark;
mod check;
mod comparison;
mod dispatches;
mod explanation;
mod failure;
mod gate;
pub mod keywords;
mod kind;
mod measurement;
mod objective;
mod params;
mod peaks;
mod report;
mod warnings;
mod winner;

pub use application::{Application, Capture, LaunchShape, Traced};
pub use benchmark::Benchmark;
pub use check::{Check, WrongElement};
pub use comparison::{Comparison, GeometricMean, Verdict, WinnerChange};
pub use dispatches::{Dispatches, KernelTime, Reading};
pub use explanation::{Bound, Explanation};
pub(crate) use failure::Failure;
pub(crate) use gate::MUST_SEE_PERCENT;
pub use gate::{Gate, GateOutcome};
pub(crate) use hiptime_device::results::WarningKind;
pub use hiptime_device::results::{
    Access, AccessKind, ArgumentInfo, ArgumentKind, Clock, Device, DeviceInfo, Instruction, InstructionClass,
    Instructions, KernelInfo, KernelUsage, LimitedBy, NextOccupancy, Occupancy, Space, Time, Warning,
};
pub use kind::ReportKind;
pub use measurement::{Cache, Measurement, Method, Status, StepTime};
pub use objective::Objective;
pub(crate) use params::settings_text;
pub use params::{Param, Params};
pub use peaks::{ArithmeticPeak, Peaks};
pub use report::{Report, Settings, Tuning};
pub(crate) use warnings::WarningList;
pub use winner::Winner;

hiptime_device::display_as_in_json!(Bound, Cache, GateOutcome, Method, Objective, Status, Verdict);
