//! The library that hiptime preloads into an application, and what the two say to each other. Only for hiptime.

pub mod protocol;

/// The shared library. It is empty where ROCm does not run.
pub static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));
