//! What tells why one kernel beats another: its accesses, and its instructions.

#[path = "../common/mod.rs"]
mod common;
#[path = "../rocm/mod.rs"]
mod rocm;

mod accesses;
mod flaws;
mod instructions;
