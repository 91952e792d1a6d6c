//! Checking what is timed: the tolerances, the commands that check, and strict mode.

mod alike;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod rankings;
mod strict;
mod table;
mod task;
mod tolerances;
mod values;
mod verdicts;
