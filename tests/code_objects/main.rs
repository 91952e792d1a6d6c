//! What compilers really emit: read with no GPU, chosen for the stand-in's target, and checked before a launch.

#[path = "../common/mod.rs"]
mod common;
#[path = "../rocm/mod.rs"]
mod rocm;

mod checks;
mod corrupt;
mod inspecting;
mod objects;
mod occupancy;
mod selection;
mod triton;
