//! `trace` and `capture`, on applications that hipcc built, with the stand-in as their runtime.

#[path = "../common/mod.rs"]
mod common;
#[path = "../rocm/mod.rs"]
mod rocm;

mod behaviour;
mod capturing;
mod cases;
mod rig;
mod tracing;
