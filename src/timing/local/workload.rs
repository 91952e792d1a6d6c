//! A workload in this process, and what has been learnt of it.

use super::gate::ClosedGate;
use crate::device::{Context, Event};
use crate::error::{Error, Result, input};
use crate::results::Clock;
use crate::verify::{has_changed, has_changed_widely};
use crate::workload::{Prepared, Role, Slot};
use std::collections::{HashMap, HashSet};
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

/// Whether a run on what earlier ones left takes as long as one on fresh buffers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeats {
    /// In a batch of so many runs.
    AlikeUpTo(u64),
    Unlike,
}

pub(super) struct LoadedWorkload<'a> {
    pub work: Work<'a>,
    /// See [`Executable::is_racing`](super::Executable::is_racing).
    pub is_racing: bool,
    pub runs: u64,
    /// The buffers and variables that a run changes, other than outputs that start as a marker.
    pub changed: Vec<Rc<Slot>>,
    pub repeats: Repeats,
    /// The clock that sees its work. For a closure, `None` until its first calls have shown that.
    pub clock: Option<Clock>,
    pub lanes_were_checked: bool,
    pub gating: Gating,
    /// The runs that fit behind the gate.
    pub gate_room: u64,
    /// The latest device and host times of one run.
    pub device_us: f64,
    pub host_us: f64,
    /// The least time of a run on inputs of its own.
    pub least_drawn_us: f64,
    /// The highest shader clock seen while it ran.
    pub top_clock_mhz: u32,
    /// How many records the dispatch clock last had of one run.
    pub records_per_run: Option<usize>,
}

/// The workloads of a sampler, by candidate.
#[derive(Default)]
pub(super) struct Workloads<'a>(HashMap<usize, LoadedWorkload<'a>>);

pub(super) fn no_such_candidate(candidate: usize) -> Error {
    input!("there is no candidate {candidate}")
}

impl<'a> Workloads<'a> {
    pub fn get(&self, candidate: usize) -> Result<&LoadedWorkload<'a>> {
        self.0.get(&candidate).ok_or_else(|| no_such_candidate(candidate))
    }

    pub fn get_mut(&mut self, candidate: usize) -> Result<&mut LoadedWorkload<'a>> {
        self.0.get_mut(&candidate).ok_or_else(|| no_such_candidate(candidate))
    }

    /// For a candidate that must be a program, and not a closure.
    pub fn program(&self, candidate: usize) -> Result<&Prepared> {
        self.get(candidate)?.program().ok_or_else(|| no_such_candidate(candidate))
    }

    pub fn insert(&mut self, candidate: usize, workload: LoadedWorkload<'a>) {
        self.0.insert(candidate, workload);
    }

    pub fn remove(&mut self, candidate: usize) {
        self.0.remove(&candidate);
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut LoadedWorkload<'a>> {
        self.0.values_mut()
    }
}

/// A closed gate that opens early, before more is queued than the runtime can hold.
pub(super) struct GateBudget<'a> {
    closed: Option<ClosedGate<'a>>,
    budget: usize,
}

impl<'a> GateBudget<'a> {
    pub fn new(closed: Option<ClosedGate<'a>>) -> Self {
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
            Work::Program(prepared) => prepared.argument_sizes().map(launch_charge).sum(),
            Work::Closure(_) => CLOSURE_CHARGE,
        };
        let gate_room = (GATE_BUDGET / charge).max(1) as u64;
        let clock = match work {
            Work::Program(_) => Some(Clock::Events),
            Work::Closure(_) => None,
        };
        LoadedWorkload {
            clock,
            work,
            is_racing: false,
            runs: 0,
            changed: Vec::new(),
            repeats: Repeats::AlikeUpTo(1),
            lanes_were_checked: false,
            gating: Gating::Untried,
            gate_room,
            device_us: 0.0,
            host_us: 0.0,
            least_drawn_us: f64::INFINITY,
            top_clock_mhz: 0,
            records_per_run: None,
        }
    }

    pub fn program(&self) -> Option<&Prepared> {
        if let Work::Program(prepared) = &self.work { Some(prepared) } else { None }
    }

    pub fn is_closure(&self) -> bool {
        matches!(self.work, Work::Closure(_))
    }

    /// A closure counts as one.
    pub fn launches_per_run(&self) -> u64 {
        self.program().map_or(1, |prepared| prepared.argument_sizes().count() as u64)
    }

    pub fn resets(&self) -> bool {
        self.program().is_some_and(Prepared::resets)
    }

    pub fn slots(&self) -> impl Iterator<Item = (&String, &Rc<Slot>)> {
        self.program().into_iter().flat_map(Prepared::named_slots)
    }

    pub fn slot(&self, name: &str) -> Option<&Rc<Slot>> {
        let prepared = self.program()?;
        Some(&prepared.slots()[prepared.program.buffers.get_index_of(name)?])
    }

    /// Each buffer with its role, as the first run showed it.
    pub fn roles(&self) -> impl Iterator<Item = (&String, &Rc<Slot>, Role)> {
        let is_changed = self.is_changed();
        self.slots().map(move |(name, slot)| (name, slot, slot.spec.role(is_changed(slot))))
    }

    /// Its outputs, and the buffers that it updates in place.
    pub fn results(&self) -> impl Iterator<Item = (&String, &Slot)> {
        self.roles()
            .filter(|(.., role)| matches!(role, Role::Output | Role::InPlace))
            .map(|(name, slot, _)| (name, &**slot))
    }

    /// The buffers and variables in which a checksum can show a change.
    pub fn watched(&self) -> impl Iterator<Item = (&String, &Rc<Slot>)> {
        self.slots().filter(|(_, slot)| slot.can_restore() && !slot.starts_as_marker()).chain(self.variables())
    }

    pub fn variables(&self) -> impl Iterator<Item = (&String, &Rc<Slot>)> {
        self.program().into_iter().flat_map(Prepared::variables)
    }

    /// A test of whether a slot is among `changed`, which is quick however many there are.
    pub fn is_changed(&self) -> impl Fn(&Rc<Slot>) -> bool + use<> {
        let changed: HashSet<_> = self.changed.iter().map(Rc::as_ptr).collect();
        move |slot| changed.contains(&Rc::as_ptr(slot))
    }

    /// Takes the checksums that later ones are held against.
    pub fn note_first_contents(&self, ctx: &Context) -> Result<()> {
        for (_, slot) in self.watched().filter(|(_, slot)| slot.checksum.get().is_none()) {
            has_changed(ctx, slot)?;
            has_changed_widely(ctx, slot)?;
        }
        Ok(())
    }

    /// Gives every buffer its first contents. If others share them, no record of what those changed is trusted.
    pub fn refresh(&self, ctx: &Context, is_shared: bool) -> Result<()> {
        self.restore(ctx)?;
        self.note_first_contents(ctx)?;
        self.restore_markers(ctx)?;
        if !is_shared {
            return Ok(());
        }
        for (_, slot) in self.watched() {
            if has_changed(ctx, slot)? {
                slot.restore(ctx)?;
            }
        }
        Ok(())
    }

    pub fn restore_markers(&self, ctx: &Context) -> Result<()> {
        self.slots().filter(|(_, slot)| slot.starts_as_marker()).try_for_each(|(_, slot)| slot.restore(ctx))
    }

    /// Adds the buffers that `differs` picks to `changed`, and gives the name of the first.
    pub fn note_changes(&mut self, ctx: &Context, differs: impl Fn(&Slot) -> Result<bool>) -> Result<Option<String>> {
        let is_already_noted = self.is_changed();
        let mut found = Vec::new();
        for (name, slot) in self.watched().filter(|(_, slot)| !is_already_noted(slot)) {
            if differs(slot)? {
                slot.dirty.set(true);
                slot.prepare_to_restore(ctx)?;
                found.push((name.clone(), slot.clone()));
            }
        }
        self.changed.extend(found.iter().map(|(_, slot)| slot.clone()));
        Ok(found.into_iter().next().map(|(name, _)| name))
    }

    /// After a run that failed, anything may have changed.
    pub fn after_failure(&self, error: Error) -> Error {
        for (_, slot) in self.watched() {
            slot.dirty.set(true);
        }
        error
    }

    /// Queues what puts the buffers back as they started.
    pub fn restore(&self, ctx: &Context) -> Result<()> {
        let Some(prepared) = self.program() else { return Ok(()) };
        prepared.restore_changed(ctx)?;
        self.mark_changed_as_dirty();
        Ok(())
    }

    /// The coming run will change them again.
    pub fn mark_changed_as_dirty(&self) {
        for slot in &self.changed {
            slot.dirty.set(true);
        }
    }

    pub fn reset(&self, ctx: &Context) -> Result<()> {
        let Some(prepared) = self.program() else { return Ok(()) };
        prepared.reset(ctx)
    }

    #[inline]
    pub fn run(&mut self, ctx: &Context, marks: &[[Event; 2]], held: &mut GateBudget) -> Result<()> {
        self.runs += 1;
        match &mut self.work {
            Work::Program(prepared) => {
                prepared.run(ctx, marks, |argument_bytes| held.charge(launch_charge(argument_bytes)))
            }
            Work::Closure(call) => {
                held.charge(CLOSURE_CHARGE);
                call()
            }
        }
    }
}
