//! Runs one block of an observed kernel on the calling thread, and passes on what it reports.

use super::abi::Block;
use super::block::{self, Launch};
use crate::device::observation::{Observation, Observer};
use crate::error::Result;
use crate::results::AccessKind;
use std::cell::Cell;
use std::ops::Range;

/// `hiptime_observer` of prelude/cpu/observer.h.
pub(super) type Report = unsafe extern "C" fn(u32, u64, u64, u64);

struct Watch<'a> {
    observer: &'a mut dyn Observer,
    block: *mut Block,
    /// What a GPU keeps in registers: the threads' stacks, the block's state and the arguments.
    private: [Range<usize>; 3],
    was_stopped: bool,
}

thread_local!(static WATCH: Cell<*mut Watch<'static>> = const { Cell::new(std::ptr::null_mut()) });

pub(super) fn run(launch: &Launch, arguments: &[u8], index: u64, observer: &mut dyn Observer) -> Result<()> {
    let (block, stacks) = block::enlisted()?;
    let span = |start: usize, bytes| start..start + bytes;
    let private = [stacks, span(block.addr(), size_of::<Block>()), span(arguments.as_ptr().addr(), arguments.len())];
    let mut watch = Watch { observer, block, private, was_stopped: false };
    WATCH.set((&raw mut watch).cast());
    block::run(launch, arguments, index..index + 1);
    WATCH.set(std::ptr::null_mut());
    if watch.was_stopped {
        block::dismiss();
    }
    Ok(())
}

/// The events are numbered as in prelude/cpu/observer.h.
pub(super) unsafe extern "C" fn report(event: u32, address: u64, number: u64, instruction: u64) {
    // SAFETY: `run` keeps the watch alive while it is set, and only one fiber runs at a time.
    let Some(watch) = (unsafe { WATCH.get().as_mut() }) else { return };
    let access = |kind| Observation::Access { kind, address, bytes: number, instruction };
    let thread = number as usize;
    let observation = match event {
        0..=2 if number == 0 || watch.private.iter().any(|range| range.contains(&(address as usize))) => return,
        0 => access(AccessKind::Load),
        1 => access(AccessKind::Store),
        2 => access(AccessKind::Atomic),
        3 => Observation::Branch { instruction },
        4 => Observation::Call { instruction: address },
        5 => Observation::Return,
        6 => Observation::Start { thread, image: instruction, thread_anchor: address },
        7 => Observation::Pause,
        _ => Observation::Resume { thread, is_after_barrier: event == 8 },
    };
    if watch.was_stopped || watch.observer.observe(observation).is_break() {
        watch.was_stopped = true;
        // SAFETY: the kernel called this, on one of the block's fibers.
        unsafe { block::abandon_thread(watch.block) }
    }
}
