use super::Summary;
use crate::device::Context;
use crate::error::{Result, require};
use crate::lock;
use crate::results::Time;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::thread::ThreadId;
use std::time::Instant;

/// The latest uses that a counter keeps for a trace.
const TRACED_USES: usize = 10_000;

/// How a [`TimeCounter`] averages and logs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CounterOptions {
    /// How many first calls stay out of the mean. At least 1, which is the default.
    pub warmup_interval: u64,
    /// The count and the mean are logged after every so many calls. 1 by default.
    pub log_interval: u64,
    /// Whether to wait for the device before and after. True by default.
    pub with_sync: bool,
}

impl Default for CounterOptions {
    fn default() -> Self {
        CounterOptions { warmup_interval: 1, log_interval: 1, with_sync: true }
    }
}

/// Counts the uses of a function or a scope, and logs their running mean on the host's clock. Clones are the same
/// counter, and may be on any thread.
#[derive(Clone)]
pub struct TimeCounter(Arc<SharedCounter>);

struct SharedCounter {
    name: String,
    options: CounterOptions,
    /// `None` if there is no device to wait for.
    ctx: Option<Context>,
    state: Mutex<CounterState>,
}

struct CounterState {
    calls: u64,
    summary: Summary,
    latest: VecDeque<CountedUse>,
}

/// A use that has ended, as a trace shows it.
#[derive(Clone, Copy)]
pub(super) struct CountedUse {
    pub began: Instant,
    pub length: Time,
    pub thread: ThreadId,
}

/// One use of a counter. It ends when this is dropped, also by an error or a panic.
#[must_use = "the use ends when the scope is dropped"]
pub struct Scope {
    counter: TimeCounter,
    began: Instant,
    logs_itself: bool,
}

impl TimeCounter {
    pub(super) fn new(name: &str, options: CounterOptions, ctx: Option<Context>) -> Result<Self> {
        require!(
            options.warmup_interval >= 1 && options.log_interval >= 1,
            "the counter `{name}` needs a warmup_interval and a log_interval of at least 1"
        );
        let state =
            Mutex::new(CounterState { calls: 0, summary: Summary::new(name, "counter"), latest: VecDeque::new() });
        let ctx = if options.with_sync { ctx } else { None };
        Ok(TimeCounter(Arc::new(SharedCounter { name: name.into(), options, ctx, state })))
    }

    fn begin(&self, logs_itself: bool) -> Result<Scope> {
        if let Some(ctx) = &self.0.ctx {
            ctx.synchronize_device()?;
        }
        Ok(Scope { counter: self.clone(), began: Instant::now(), logs_itself })
    }

    /// Begins a use that also logs its own time.
    pub fn scope(&self) -> Result<Scope> {
        self.begin(true)
    }

    /// Begins a use that logs only the running mean, as a wrapped function's does.
    pub fn quiet_scope(&self) -> Result<Scope> {
        self.begin(false)
    }

    /// Counts one call of `function`.
    pub fn time<T>(&self, function: impl FnOnce() -> T) -> Result<T> {
        let _scope = self.quiet_scope()?;
        Ok(function())
    }

    /// Every use so far, the warm-up included.
    pub fn calls(&self) -> u64 {
        lock(&self.0.state).calls
    }

    /// The uses after the warm-up.
    pub fn summary(&self) -> Summary {
        lock(&self.0.state).summary.clone()
    }

    pub(super) fn latest(&self) -> Vec<CountedUse> {
        lock(&self.0.state).latest.iter().copied().collect()
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        let SharedCounter { name, options, ctx, state } = &*self.counter.0;
        if let Some(ctx) = ctx
            && let Err(error) = ctx.synchronize_device()
        {
            log::warn!("[{name}] this use is not counted: {error}");
            return;
        }
        let time = Time::from(self.began.elapsed());
        let mut state = lock(state);
        state.calls += 1;
        if state.calls > options.warmup_interval {
            state.summary.add(time);
        }
        if state.latest.len() == TRACED_USES {
            state.latest.pop_front();
        }
        state.latest.push_back(CountedUse { began: self.began, length: time, thread: std::thread::current().id() });
        let calls = state.calls;
        let mean_us = state.summary.mean_us;
        // A logger may itself use the counter.
        drop(state);
        if self.logs_itself {
            log::info!("[{name}] this use: {time}");
        }
        if let Some(mean_us) = mean_us
            && calls % options.log_interval == 0
        {
            log::info!("[{name}] count: {calls}, mean: {}", Time::from_micros(mean_us));
        }
    }
}
