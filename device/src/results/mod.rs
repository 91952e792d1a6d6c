//! The part of a report that a device or a code object gives: plain data.

mod access;
mod clock;
mod device;
mod instructions;
mod kernel;
mod occupancy;
mod time;
mod usage;
mod warning;

pub use access::{Access, AccessKind, Space};
pub use clock::Clock;
pub use device::{Device, DeviceInfo};
pub use instructions::{Instruction, InstructionClass, Instructions};
pub use kernel::{ArgumentInfo, ArgumentKind, KernelInfo};
pub use occupancy::{LimitedBy, NextOccupancy, Occupancy};
pub use time::Time;
pub use usage::KernelUsage;
pub use warning::{Warning, WarningKind};

/// Implements `Display` with the names that an enum has in JSON.
#[doc(hidden)]
#[macro_export]
macro_rules! display_as_in_json {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                serde::Serialize::serialize(self, formatter)
            }
        }
    )*};
}
display_as_in_json!(AccessKind, Clock, InstructionClass, LimitedBy, Space, WarningKind);
