//! Lets another thread tell a long series of launches from one that hangs.

use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

#[derive(Default)]
pub(crate) struct Heartbeat {
    running: AtomicBool,
    ticks: AtomicU64,
    queued_us: AtomicU64,
}

/// A reading of a [`Heartbeat`].
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Activity {
    /// Whether the workload is on the device, as against being compiled or prepared.
    pub running: bool,
    /// Changes with any progress.
    pub ticks: u64,
    /// How long the work now being waited for should take.
    pub queued_us: u64,
}

pub(super) struct Running<'a>(&'a Heartbeat);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.running.store(false, Relaxed);
    }
}

impl Heartbeat {
    pub(super) fn running(&self) -> Running<'_> {
        self.expect(0.0);
        self.running.store(true, Relaxed);
        Running(self)
    }

    /// Only one thread ticks, so this needs no locked instruction.
    #[inline]
    pub(super) fn tick(&self) {
        self.ticks.store(self.ticks.load(Relaxed) + 1, Relaxed);
    }

    pub(super) fn expect(&self, micros: f64) {
        self.queued_us.store(micros as u64, Relaxed);
        self.tick();
    }

    pub fn read(&self) -> Activity {
        let ticks = self.ticks.load(Relaxed) + crate::device::completed_commands();
        Activity { running: self.running.load(Relaxed), ticks, queued_us: self.queued_us.load(Relaxed) }
    }
}
