//! MIGraphX's compiled programs, written here as it writes them, and the op `gemm`.

#[path = "../common/mod.rs"]
mod common;
#[path = "../rocm/mod.rs"]
mod rocm;

mod files;
mod gemm;
mod running;
mod tuning;
