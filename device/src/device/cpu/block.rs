//! Runs a launch's blocks on one host thread.
//!
//! Blocks start as a plain loop over their threads, on one fiber. Only when a thread parks, at a barrier or a wave
//! operation, do the threads after it get fibers of their own. So nothing has to tell beforehand whether a kernel
//! synchronises, and one that does not never pays for it.

use super::abi::{Block, Description, Parked, SharedMemory};
use super::machine::MOST_THREADS;
use super::memory::Mapping;
use crate::device::LaunchConfig;
use crate::error::{Error, Result};
use crate::text::size;
use corosensei::stack::{Stack, StackPointer};
use corosensei::{Coroutine, Yielder};
use std::cell::RefCell;
use std::fmt::Display;
use std::ops::Range;

/// As much as a GPU gives a thread.
const KERNELS_STACK_BYTES: usize = 256 << 10;
/// The C library does not look at the limit, so it has room beyond. The odd part keeps the stacks' tops out of each
/// other's cache sets.
const STACK_BYTES: usize = KERNELS_STACK_BYTES + (20 << 10) + 192;
const BARRIER: u32 = 0;

#[derive(Clone, Copy)]
pub(super) struct Launch {
    /// The address of a [`Description`].
    pub kernel: usize,
    pub config: LaunchConfig,
    /// Whether blocks, waves and lanes take their turns from the last to the first.
    pub is_reversed: bool,
}

unsafe extern "C" fn park(block: *mut Block, thread: u32, site: u32, value: u64) {
    // SAFETY: the kernel runs on the fiber that `block.fiber` belongs to.
    unsafe {
        let fiber = (*block).fiber;
        (*block).parked = Some(Parked { thread, site, value });
        (*fiber).suspend(());
        (*block).fiber = fiber;
    }
}

struct Slice {
    top: usize,
}

// SAFETY: the range is mapped while the scheduler lives. There is no guard page between fibers, as a process may not
// have that many mappings; callers' kernels are compiled to check the limit themselves.
unsafe impl Stack for Slice {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.top).expect("mappings are not at address 0")
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.top - STACK_BYTES).expect("mappings are not at address 0")
    }
}

struct Scheduler {
    /// The first runs the loop over blocks; thread 0 never needs another, as no thread comes before it.
    fibers: Vec<Coroutine<(), (), (), Slice>>,
    block: *mut Block,
    stacks: Mapping,
    /// For each wave, the lanes that have not ended.
    living: Vec<u64>,
}

thread_local!(static SCHEDULER: RefCell<Option<Scheduler>> = const { RefCell::new(None) });

const ALL_STACKS_BYTES: usize = (MOST_THREADS + 1) * STACK_BYTES;

fn too_little_memory(cause: impl Display) -> Error {
    Error::OutOfMemory(format!(
        "not enough memory for the cpu back end, which reserves {} of addresses for each core and stream ({cause}); raise `ulimit -v`",
        size(ALL_STACKS_BYTES as u64)
    ))
}

/// Starts a thread that may call [`run`]. Its fibers' stacks are reserved first, while a failure can still be told.
pub(super) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let stacks = Mapping::for_stacks(ALL_STACKS_BYTES).map_err(too_little_memory)?;
    let thread = std::thread::Builder::new().name(name.into()).spawn(move || {
        SCHEDULER.set(Some(Scheduler::new(stacks)));
        work();
    });
    thread.map(drop).map_err(too_little_memory)
}

/// Lets the calling thread call [`run`].
pub(super) fn enlist() -> Result<()> {
    let stacks = Mapping::for_stacks(ALL_STACKS_BYTES).map_err(too_little_memory)?;
    SCHEDULER.set(Some(Scheduler::new(stacks)));
    Ok(())
}

/// The calling thread's block and the addresses of its fibers' stacks. It is enlisted if it was not.
pub(super) fn enlisted() -> Result<(*mut Block, Range<usize>)> {
    if SCHEDULER.with_borrow(Option::is_none) {
        enlist()?;
    }
    Ok(SCHEDULER.with_borrow(|scheduler| {
        let Scheduler { block, stacks, .. } = scheduler.as_ref().expect("it was just enlisted");
        (*block, stacks.start()..stacks.start() + ALL_STACKS_BYTES)
    }))
}

/// Ends the kernel's thread that calls it, wherever that is. Its fiber is lost, so [`dismiss`] must follow the run.
pub(super) unsafe fn abandon_thread(block: *mut Block) -> ! {
    // SAFETY: the kernel runs on the fiber that `block.fiber` belongs to.
    unsafe {
        let fiber = (*block).fiber;
        loop {
            (*block).parked = None;
            (*fiber).suspend(());
        }
    }
}

/// Undoes [`enlist`].
pub(super) fn dismiss() {
    SCHEDULER.set(None);
}

/// Runs these blocks, in order.
pub(super) fn run(launch: &Launch, arguments: &[u8], range: Range<u64>) {
    SCHEDULER.with_borrow_mut(|scheduler| {
        let scheduler = scheduler.as_mut().expect("`spawn` started this thread");
        let block = scheduler.block;
        // SAFETY: the block is this thread's own, and no fiber is running.
        unsafe {
            (*block).grid = launch.config.grid().0;
            (*block).block = launch.config.block;
            (*block).global = launch.config.global;
            (*block).next = range.start;
            (*block).end = range.end;
            (*block).kernel = launch.kernel as *const Description;
            (*block).arguments = arguments.as_ptr();
            (*block).is_reversed = launch.is_reversed;
            while (*block).next < (*block).end {
                (*block).task = None;
                if let Some(first) = scheduler.resume(0) {
                    scheduler.cooperate(first, launch.config.threads() as usize, (*(*block).kernel).wave_size as usize);
                }
            }
        }
    });
}

impl Scheduler {
    fn new(stacks: Mapping) -> Self {
        let block = Block {
            grid: [0; 3],
            block: [0; 3],
            global: [0; 3],
            next: 0,
            end: 0,
            park,
            fiber: std::ptr::null(),
            active: 0,
            lanes: [0; 64],
            arrived: 0,
            votes: 0,
            shared: Box::new(SharedMemory([0; _])),
            is_reversed: false,
            kernel: std::ptr::null(),
            arguments: std::ptr::null(),
            task: None,
            parked: None,
        };
        let mut scheduler =
            Scheduler { fibers: Vec::new(), block: Box::into_raw(Box::new(block)), stacks, living: Vec::new() };
        scheduler.grow(1);
        scheduler
    }

    fn stack_top(&self, fiber: usize) -> usize {
        self.stacks.start() + (MOST_THREADS + 1 - fiber) * STACK_BYTES
    }

    fn grow(&mut self, fibers: usize) {
        let block = self.block;
        for index in self.fibers.len()..fibers {
            let stack = Slice { top: self.stack_top(index) };
            self.fibers.push(Coroutine::with_stack(stack, move |yielder: &Yielder<(), ()>, ()| {
                loop {
                    // SAFETY: `run` filled in the block, and the module outlives the launch.
                    unsafe {
                        (*block).fiber = yielder;
                        let kernel = &*(*block).kernel;
                        match (*block).task {
                            Some(thread) => (kernel.run_thread)(block, (*block).arguments, thread),
                            None => (kernel.run_blocks)(block, (*block).arguments),
                        }
                        (*block).parked = None;
                    }
                    yielder.suspend(());
                }
            }));
        }
    }

    /// Runs a fiber until it parks, or until its task is done.
    #[inline(always)]
    unsafe fn resume(&mut self, fiber: usize) -> Option<Parked> {
        set_stack_limit(self.stack_top(fiber) - KERNELS_STACK_BYTES);
        self.fibers[fiber].resume(());
        unsafe { (*self.block).parked }
    }

    /// Finishes a block whose thread `first.thread` parked. The threads before it have ended.
    unsafe fn cooperate(&mut self, first: Parked, threads: usize, wave_size: usize) {
        self.grow(threads);
        let mut living = std::mem::take(&mut self.living);
        living.clear();
        living.resize(threads.div_ceil(wave_size), 0);
        (first.thread as usize..threads).for_each(|thread| living[thread / wave_size] |= 1 << (thread % wave_size));
        let mut already_parked = Some(first);
        while living.iter().any(|&lanes| lanes != 0) {
            let mut votes = 0;
            // The wave of the thread that has parked already is the first.
            let is_reversed = unsafe { (*self.block).is_reversed } && already_parked.is_none();
            for turn in 0..living.len() {
                let wave = if is_reversed { living.len() - 1 - turn } else { turn };
                let lanes = &mut living[wave];
                if *lanes != 0 {
                    votes += unsafe {
                        self.run_wave_to_barrier(wave * wave_size, lanes, first.thread as usize, already_parked.take())
                    };
                }
            }
            // As on AMD's hardware, threads that have ended do not hold a barrier up.
            let arrived = living.iter().map(|lanes| u64::from(lanes.count_ones())).sum();
            unsafe { ((*self.block).arrived, (*self.block).votes) = (arrived, votes) };
        }
        self.living = living;
    }

    /// Returns the sum of what the lanes brought to the barrier, and clears those that ended from `living`.
    unsafe fn run_wave_to_barrier(
        &mut self,
        base: usize,
        living: &mut u64,
        in_loop: usize,
        mut already_parked: Option<Parked>,
    ) -> u64 {
        let mut sites = [0; 64];
        let mut values = [0; 64];
        let mut ready = *living;
        let mut in_wave_operation = 0u64;
        let mut votes = 0;
        while ready != 0 {
            // The thread that has parked already is the first.
            let is_reversed = unsafe { (*self.block).is_reversed } && already_parked.is_none();
            for turn in lanes_of(if is_reversed { ready.reverse_bits() } else { ready }) {
                let lane = if is_reversed { 63 - turn } else { turn };
                let thread = base + lane;
                unsafe { (*self.block).task = Some(thread as u32) };
                match already_parked
                    .take()
                    .or_else(|| unsafe { self.resume(if thread == in_loop { 0 } else { thread }) })
                {
                    None => *living &= !(1 << lane),
                    Some(Parked { site: BARRIER, value, .. }) => votes += value,
                    Some(Parked { site, value, .. }) => {
                        (sites[lane], values[lane]) = (site, value);
                        in_wave_operation |= 1 << lane;
                    }
                }
            }
            // Where lanes have diverged, those at the earliest line go first, and so catch up with the others.
            let earliest = lanes_of(in_wave_operation).map(|lane| sites[lane]).min();
            ready = lanes_of(in_wave_operation)
                .fold(0, |ready, lane| ready | u64::from(Some(sites[lane]) == earliest) << lane);
            in_wave_operation &= !ready;
            unsafe { ((*self.block).active, (*self.block).lanes) = (ready, values) };
        }
        votes
    }
}

/// Tells code that was compiled with `-fsplit-stack` where its stack ends.
#[inline(always)]
fn set_stack_limit(_limit: usize) {
    // SAFETY: the C library keeps this word of each thread for that limit, and only such code reads it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("mov fs:0x70, {}", in(reg) _limit, options(nostack, preserves_flags))
    };
}

fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        // SAFETY: every fiber is at rest or abandoned, with nothing on its stack to drop.
        unsafe {
            self.fibers.iter_mut().for_each(|fiber| fiber.force_reset());
            drop(Box::from_raw(self.block));
        }
    }
}
