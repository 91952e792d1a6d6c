//! Checking what is timed: the tolerances, the commands that check, and strict mode.

mod commands;
#[path = "../common/mod.rs"]
mod common;
mod rankings;
mod strict;
mod task;
mod tolerances;
mod values;
