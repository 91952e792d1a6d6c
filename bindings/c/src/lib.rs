//! hiptime's C interface. The comments here become those of include/hiptime.h, which states the rules for pointers.
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod arguments;
mod checking;
mod context;
mod gate;
mod kernel;
mod options;
mod pointers;
mod program;
mod race;
mod results;
mod status;
mod timers;
mod timing;
mod winners;
