//! What a kernel's code does, told with no GPU: its instructions, and its accesses to memory.

pub(crate) mod accesses;
mod flow;
pub(crate) mod instructions;
mod lines;
