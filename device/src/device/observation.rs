//! What a kernel reports as it runs, if [`Toolchain::Observed`](crate::code::Toolchain::Observed) compiled it.

use crate::results::AccessKind;
use std::ops::ControlFlow;

/// The thread-local variable whose address [`Observation::Start`] gives.
pub const THREAD_ANCHOR: &str = "hiptime_thread_anchor";

/// Threads run one at a time. Each `instruction` is the address after a call in the kernel's code.
#[derive(Clone, Copy)]
pub enum Observation {
    /// `image` is where the kernel's library was loaded.
    Start {
        thread: usize,
        image: u64,
        thread_anchor: u64,
    },
    /// The thread ends, or waits for others. Until the next one starts or resumes, nothing is the kernel's.
    Pause,
    /// It has waited at a barrier, or else at an operation of its wave.
    Resume {
        thread: usize,
        is_after_barrier: bool,
    },
    Branch {
        instruction: u64,
    },
    Call {
        instruction: u64,
    },
    Return,
    /// It is about to be made. Accesses to a thread's own variables are left out.
    Access {
        kind: AccessKind,
        address: u64,
        bytes: u64,
        instruction: u64,
    },
}

pub trait Observer {
    /// Breaking ends the block there.
    fn observe(&mut self, observation: Observation) -> ControlFlow<()>;
}
