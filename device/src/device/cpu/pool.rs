//! Spreads a launch's blocks over the cores. The stream's own thread works too.

use super::block::{self, Launch};
use crate::error::Result;
use crate::lock;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Waking a thread takes tens of microseconds, so an idle one first watches for work this long.
const WATCH: Duration = Duration::from_micros(200);
/// Enough pieces to even out the cores, and few enough that sharing them out costs nothing.
const PIECES_PER_CORE: u64 = 8;

struct Job<'a> {
    launch: &'a Launch,
    arguments: &'a [u8],
    next: AtomicU64,
    blocks: u64,
    piece: u64,
}

impl Job<'_> {
    fn work(&self) {
        loop {
            let start = self.next.fetch_add(self.piece, SeqCst);
            if start >= self.blocks {
                return;
            }
            block::run(self.launch, self.arguments, start..self.blocks.min(start + self.piece));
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
    let blocks = launch.config.grid().0.map(u64::from).iter().product();
    let helpers = HELPERS.load(SeqCst);
    // A block that finds its own values of an earlier launch in shared memory would hide a race.
    let may_meet_itself = launch.is_reversed && blocks <= (helpers + 1) * PIECES_PER_CORE;
    // The helpers serve one stream at a time.
    if blocks == 1 || may_meet_itself || helpers == 0 || TAKEN.swap(true, SeqCst) {
        return block::run(launch, arguments, 0..blocks);
    }
    let job = Job {
        launch,
        arguments,
        next: AtomicU64::new(0),
        blocks,
        piece: blocks.div_ceil((helpers + 1) * PIECES_PER_CORE),
    };
    JOB.store(std::ptr::from_ref(&job).cast_mut().cast(), SeqCst);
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
