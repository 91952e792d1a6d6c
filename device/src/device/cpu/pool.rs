//! Spreads a launch's blocks over the cores. The stream's own thread works too.

use super::block::{self, Launch};
use crate::error::Result;
use crate::lock;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Waking a thread takes tens of microseconds, so an idle one first watches for work this long.
const WATCH: Duration = Duration::from_micros(200);
/// Enough pieces to even out the cores, and few enough that sharing them out costs nothing.
const PIECES_PER_CORE: u64 = 8;
/// When blocks in reverse order have not moved for so long, they may be waiting for earlier ones.
const STALL: Duration = Duration::from_millis(50);

struct Job<'a> {
    launch: &'a Launch,
    arguments: &'a [u8],
    blocks: u64,
    piece: u64,
    /// The blocks that have been given out.
    taken: AtomicU64,
    /// Those of them that were taken from the end.
    taken_from_end: AtomicU64,
}

impl Job<'_> {
    fn work(&self) {
        loop {
            let start = self.taken.fetch_add(self.piece, SeqCst);
            if start >= self.blocks {
                return;
            }
            if self.launch.is_reversed {
                let end = self.blocks - self.taken_from_end.fetch_add(1, SeqCst);
                block::run(self.launch, self.arguments, end - 1..end);
            } else {
                block::run(self.launch, self.arguments, start..self.blocks.min(start + self.piece));
            }
        }
    }

    /// A block may wait for an earlier one, as in a chained scan. If the reverse order stalls before `finished` is
    /// closed, this runs the rest from the start.
    fn end_a_stall(&self, finished: Receiver<()>) {
        let mut seen = None;
        while finished.recv_timeout(STALL) == Err(RecvTimeoutError::Timeout) {
            let taken = self.taken.load(SeqCst);
            if seen.replace(taken) == Some(taken) && block::enlist().is_ok() {
                let rest = (0..).take_while(|_| self.taken.fetch_add(1, SeqCst) < self.blocks);
                return rest.for_each(|index| block::run(self.launch, self.arguments, index..index + 1));
            }
        }
    }
}

static JOB: AtomicPtr<Job<'static>> = AtomicPtr::new(std::ptr::null_mut());
static HELPERS: AtomicU64 = AtomicU64::new(0);
static TAKEN: AtomicBool = AtomicBool::new(false);
static GENERATION: AtomicU64 = AtomicU64::new(0);
/// The helpers that may be looking at `JOB`.
static INSIDE: AtomicUsize = AtomicUsize::new(0);
static SLEEPING: Mutex<usize> = Mutex::new(0);
static WAKE: Condvar = Condvar::new();

/// Whether `condition` came true while watching.
pub(super) fn watch(condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > WATCH {
            return false;
        }
        std::thread::yield_now();
    }
    true
}

fn help() {
    let mut seen = 0;
    loop {
        if !watch(|| GENERATION.load(SeqCst) != seen) {
            let mut sleeping = lock(&SLEEPING);
            *sleeping += 1;
            *WAKE.wait_while(sleeping, |_| GENERATION.load(SeqCst) == seen).unwrap_or_else(PoisonError::into_inner) -=
                1;
        }
        seen = GENERATION.load(SeqCst);
        INSIDE.fetch_add(1, SeqCst);
        // SAFETY: the job's owner waits for `INSIDE` to reach 0 after taking the job down.
        if let Some(job) = unsafe { JOB.load(SeqCst).as_ref() } {
            job.work();
        }
        INSIDE.fetch_sub(1, SeqCst);
    }
}

/// Starts a helper for each core but one, unless they are running.
pub(super) fn start_helpers() -> Result<()> {
    static STARTING: Mutex<()> = Mutex::new(());
    let _starting = lock(&STARTING);
    for _ in HELPERS.load(SeqCst) + 1..super::machine::cores() as u64 {
        block::spawn("hiptime-core", help)?;
        HELPERS.fetch_add(1, SeqCst);
    }
    Ok(())
}

/// Returns when every block has run.
pub(super) fn run(launch: &Launch, arguments: &[u8]) {
    let blocks = launch.config.block_count();
    let pieces = (HELPERS.load(SeqCst) + 1) * PIECES_PER_CORE;
    let piece = if launch.is_reversed { 1 } else { blocks.div_ceil(pieces) };
    let job = Job { launch, arguments, blocks, piece, taken: 0.into(), taken_from_end: 0.into() };
    if blocks == 1 {
        return block::run(launch, arguments, 0..1);
    }
    if !launch.is_reversed {
        return share_out(&job);
    }
    std::thread::scope(|scope| {
        let (_running, finished) = channel();
        drop(std::thread::Builder::new().spawn_scoped(scope, || job.end_a_stall(finished)));
        // A block that finds its own values of an earlier launch in shared memory would hide a race.
        if blocks <= pieces { job.work() } else { share_out(&job) }
    });
}

fn share_out(job: &Job) {
    // The helpers serve one stream at a time.
    if HELPERS.load(SeqCst) == 0 || TAKEN.swap(true, SeqCst) {
        return job.work();
    }
    JOB.store(std::ptr::from_ref(job).cast_mut().cast(), SeqCst);
    GENERATION.fetch_add(1, SeqCst);
    if *lock(&SLEEPING) > 0 {
        WAKE.notify_all();
    }
    job.work();
    JOB.store(std::ptr::null_mut(), SeqCst);
    while INSIDE.load(SeqCst) != 0 {
        std::thread::yield_now();
    }
    TAKEN.store(false, SeqCst);
}
