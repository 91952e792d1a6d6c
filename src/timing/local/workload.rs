//! A workload in this process, and what has been learnt of it.

use super::gate::Closed;
use crate::device::{Context, Event};
use crate::error::Result;
use crate::workload::{Prepared, Slot};
use std::rc::Rc;

/// Half of the 1 MiB pool for arguments, which blocks the host when it wraps behind a closed gate.
const GATE_BUDGET: usize = 512 << 10;
/// Charging each launch at least this keeps to 512 of them, well inside the queues of HIP and CUDA.
const LEAST_CHARGE: usize = 1024;
/// A closure's launches are unknown, so each call is charged for one with the largest arguments.
const CLOSURE_CHARGE: usize = 4096;

pub(super) enum Work<'a> {
    Program(Box<Prepared>),
    Closure(Box<dyn FnMut() -> Result<()> + 'a>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gating {
    Untried,
    Works,
    Dropped,
}

pub(super) struct LoadedWorkload<'a> {
    pub work: Work<'a>,
    pub runs: u64,
    /// The buffers that a run changes, other than outputs that start as a marker.
    pub in_place: Vec<Rc<Slot>>,
    /// Whether a run on what the last one left takes as long as one on fresh buffers. `None` until it matters.
    pub repeats_alike: Option<bool>,
    pub gating: Gating,
    /// The runs that fit behind the gate.
    pub gate_room: u64,
    /// The latest device and host times of one run.
    pub device_us: f64,
    pub host_us: f64,
    /// The highest shader clock seen while it ran.
    pub top_clock_mhz: u32,
}

/// A closed gate that opens early, before more is queued than the runtime can hold.
pub(super) struct GateBudget<'a> {
    closed: Option<Closed<'a>>,
    budget: usize,
}

impl<'a> GateBudget<'a> {
    pub fn new(closed: Option<Closed<'a>>) -> Self {
        GateBudget { closed, budget: GATE_BUDGET }
    }

    #[inline]
    fn charge(&mut self, bytes: usize) {
        if self.closed.is_some() {
            match self.budget.checked_sub(bytes) {
                Some(left) => self.budget = left,
                None => self.closed = None,
            }
        }
    }
}

fn launch_charge(argument_bytes: usize) -> usize {
    argument_bytes.next_multiple_of(128).max(LEAST_CHARGE)
}

impl<'a> LoadedWorkload<'a> {
    pub fn new(work: Work<'a>) -> Self {
        let charge = match &work {
            Work::Program(prepared) => prepared.launches().map(|launch| launch_charge(launch.argument_bytes())).sum(),
            Work::Closure(_) => CLOSURE_CHARGE,
        };
        let gate_room = (GATE_BUDGET / charge).max(1) as u64;
        LoadedWorkload {
            work,
            runs: 0,
            in_place: Vec::new(),
            repeats_alike: None,
            gating: Gating::Untried,
            gate_room,
            device_us: 0.0,
            host_us: 0.0,
            top_clock_mhz: 0,
        }
    }

    pub fn program(&self) -> Option<&Prepared> {
        if let Work::Program(prepared) = &self.work { Some(prepared) } else { None }
    }

    pub fn resets(&self) -> bool {
        self.program().is_some_and(Prepared::resets)
    }

    /// Queues what puts the buffers back as they started.
    pub fn restore(&self, ctx: &Context) -> Result<()> {
        let Some(prepared) = self.program() else { return Ok(()) };
        prepared.restore_changed(ctx)?;
        self.in_place.iter().for_each(|slot| slot.dirty.set(true));
        Ok(())
    }

    pub fn reset(&self, ctx: &Context) -> Result<()> {
        self.program().map_or(Ok(()), |prepared| prepared.reset(ctx))
    }

    #[inline]
    pub fn run(&mut self, ctx: &Context, marks: &[[Event; 2]], held: &mut GateBudget) -> Result<()> {
        self.runs += 1;
        match &mut self.work {
            Work::Program(prepared) => {
                prepared.run(ctx, marks, |launch| held.charge(launch_charge(launch.argument_bytes())))
            }
            Work::Closure(call) => {
                held.charge(CLOSURE_CHARGE);
                call()
            }
        }
    }
}
