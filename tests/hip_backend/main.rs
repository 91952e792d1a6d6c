//! The `hip` back end against the stand-in runtime. Dropping a `StandIn` asserts that no rule was broken and that
//! nothing leaked, so every test here checks that too.

#[path = "../common/mod.rs"]
mod common;
#[path = "../rocm/mod.rs"]
mod rocm;

mod clocks;
mod devices;
mod discovery;
mod failures;
mod gate;
mod graphs;
mod launches;
mod plain_loop;
mod rig;
mod sensors;
mod streams;
mod strictness;
mod sustained;
mod tuning;
