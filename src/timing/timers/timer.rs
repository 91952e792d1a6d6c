use super::Summary;
use super::chrome_trace::TraceSpan;
use crate::device::{Context, Event};
use crate::error::{Result, input, require};
use crate::lock;
use crate::results::Time;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// What a [`Timer`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clock {
    /// Events on the stream: the time of the work queued between `start` and `stop`.
    Device,
    /// The host's clock: the time between the two calls.
    Host,
}

/// A named list of intervals. `start` and `stop` never wait; reading does. Clones are the same timer.
#[derive(Clone)]
pub struct Timer(Arc<SharedTimer>);

struct SharedTimer {
    name: String,
    /// `None` on the host's clock.
    ctx: Option<Context>,
    state: Mutex<TimerState>,
}

/// The indices of an [`Interval`]'s two ends.
const START: usize = 0;
const STOP: usize = 1;

enum Interval {
    Device([Event; 2]),
    Host([Instant; 2]),
}

struct TimerState {
    /// Those that were stopped, then the running one, then spare ones.
    intervals: VecDeque<Interval>,
    stopped: usize,
    running: bool,
    /// How many intervals are no longer in the list, if the timer keeps a summary.
    folded: Option<usize>,
    /// Of those, and of the first `summed` in the list. So no reading goes over an interval twice.
    summary: Summary,
    summed: usize,
}

impl Interval {
    fn new(ctx: Option<&Context>) -> Result<Self> {
        Ok(match ctx {
            Some(ctx) => Interval::Device([Event::new(ctx)?, Event::new(ctx)?]),
            None => Interval::Host([Instant::now(); 2]),
        })
    }

    #[inline]
    fn mark(&mut self, end: usize, ctx: Option<&Context>) -> Result<()> {
        match (self, ctx) {
            (Interval::Device(events), Some(ctx)) => events[end].record(ctx)?,
            (Interval::Host(instants), _) => instants[end] = Instant::now(),
            (Interval::Device(_), None) => unreachable!("a timer with events has a context"),
        }
        Ok(())
    }

    fn is_done(&self) -> Result<bool> {
        if let Interval::Device([_, stop]) = self { stop.is_done() } else { Ok(true) }
    }

    fn length(&self) -> Result<Time> {
        match self {
            Interval::Device([start, stop]) => stop.since(start),
            Interval::Host([start, stop]) => Ok((*stop - *start).into()),
        }
    }
}

impl TimerState {
    fn lengths(&self) -> Result<Vec<Time>> {
        self.intervals.iter().take(self.stopped).map(Interval::length).collect()
    }

    fn sum_first(&mut self, count: usize) -> Result<&Summary> {
        while self.summed < count {
            self.summary.add(self.intervals[self.summed].length()?);
            self.summed += 1;
        }
        Ok(&self.summary)
    }

    /// Adds a spare interval. A timer that keeps a summary reuses its oldest, if the device is done with that.
    fn add_spare(&mut self, ctx: Option<&Context>) -> Result<()> {
        if let Some(folded) = self.folded
            && let Some(oldest) = self.intervals.front()
            && oldest.is_done()?
        {
            self.sum_first(1)?;
            self.intervals.rotate_left(1);
            self.stopped -= 1;
            self.summed -= 1;
            self.folded = Some(folded + 1);
        } else {
            self.intervals.push_back(Interval::new(ctx)?);
        }
        Ok(())
    }

    fn clear(&mut self) {
        self.stopped = 0;
        self.summed = 0;
        self.running = false;
        if let Some(folded) = &mut self.folded {
            *folded = 0;
        }
        self.summary.clear();
    }
}

impl Timer {
    pub(super) fn new(name: &str, ctx: Option<Context>) -> Self {
        let summary = Summary::new(name, if ctx.is_some() { "device" } else { "host" });
        Timer(Arc::new(SharedTimer {
            name: name.into(),
            ctx,
            state: Mutex::new(TimerState {
                intervals: VecDeque::new(),
                stopped: 0,
                running: false,
                folded: None,
                summary,
                summed: 0,
            }),
        }))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What it reads.
    pub fn clock(&self) -> Clock {
        if self.0.ctx.is_some() { Clock::Device } else { Clock::Host }
    }

    /// Begins an interval on the registry's stream.
    pub fn start(&self) -> Result<()> {
        self.begin(self.0.ctx.as_ref())
    }

    /// Ends it.
    pub fn stop(&self) -> Result<()> {
        self.end(self.0.ctx.as_ref())
    }

    /// Begins an interval on another stream of the same device.
    pub fn start_on(&self, ctx: &Context) -> Result<()> {
        self.begin(Some(ctx))
    }

    /// Ends it there.
    pub fn stop_on(&self, ctx: &Context) -> Result<()> {
        self.end(Some(ctx))
    }

    fn begin(&self, ctx: Option<&Context>) -> Result<()> {
        let state = &mut *lock(&self.0.state);
        require!(!state.running, "the timer `{}` was started twice; stop it first", self.name());
        if state.stopped == state.intervals.len() {
            state.add_spare(self.0.ctx.as_ref())?;
        }
        state.intervals[state.stopped].mark(START, ctx)?;
        state.running = true;
        Ok(())
    }

    fn end(&self, ctx: Option<&Context>) -> Result<()> {
        let state = &mut *lock(&self.0.state);
        require!(state.running, "the timer `{}` was stopped, and had not been started", self.name());
        state.intervals[state.stopped].mark(STOP, ctx)?;
        state.stopped += 1;
        state.running = false;
        Ok(())
    }

    fn read<T>(&self, reset: bool, read: impl FnOnce(&mut TimerState) -> Result<T>) -> Result<T> {
        let state = &mut *lock(&self.0.state);
        require!(!state.running, "the timer `{}` is running; stop it before reading it", self.name());
        let reading = read(state)?;
        if reset {
            state.clear();
        }
        Ok(reading)
    }

    /// Waits for the intervals, and gives each.
    pub fn elapsed_list(&self, reset: bool) -> Result<Vec<Time>> {
        self.read(reset, |state| match state.folded {
            Some(_) => Err(input!("the timer `{}` keeps a summary and no list", self.name())),
            None => state.lengths(),
        })
    }

    /// Waits for the intervals, and gives their sum.
    pub fn elapsed(&self, reset: bool) -> Result<Time> {
        self.read(reset, |state| Ok(Time::from_micros(state.sum_first(state.stopped)?.total_us)))
    }

    /// Waits for the intervals that have ended, and sums them up. The timer may be running.
    pub fn summary(&self) -> Result<Summary> {
        let state = &mut *lock(&self.0.state);
        state.sum_first(state.stopped).cloned()
    }

    /// From now on keeps a summary in place of a list: only as many intervals as the device is behind the host.
    pub fn keep_summary(&self) {
        lock(&self.0.state).folded.get_or_insert(0);
    }

    /// Forgets every interval, a running one too. The capacity stays.
    pub fn reset(&self) {
        lock(&self.0.state).clear();
    }

    /// Makes room for `intervals` in all, so that `start` and `stop` allocate nothing up to there.
    pub fn pre_alloc(&self, intervals: usize) -> Result<()> {
        let held = &mut lock(&self.0.state).intervals;
        held.try_reserve(intervals.saturating_sub(held.len()))
            .map_err(|_| input!("there is no room for {intervals} intervals in the timer `{}`", self.name()))?;
        while held.len() < intervals {
            held.push_back(Interval::new(self.0.ctx.as_ref())?);
        }
        Ok(())
    }

    /// Frees the room that is not in use.
    pub fn shrink_to_fit(&self) {
        let state = &mut *lock(&self.0.state);
        state.intervals.truncate(state.stopped + usize::from(state.running));
        state.intervals.shrink_to_fit();
    }

    /// The intervals since the last reset, a running one included.
    pub fn size(&self) -> usize {
        let state = lock(&self.0.state);
        state.stopped + usize::from(state.running) + state.folded.unwrap_or(0)
    }

    /// The intervals that there is room for.
    pub fn capacity(&self) -> usize {
        lock(&self.0.state).intervals.len()
    }

    /// The start and length of each interval in the list, in microseconds from the two origins, which coincide.
    pub(super) fn spans(&self, host_origin: Instant, device_origin: Option<&Event>) -> Result<Vec<TraceSpan>> {
        let state = lock(&self.0.state);
        // Event times are f32, so each start is measured from the one before, and not from a distant origin.
        let mut previous_start = device_origin;
        let mut previous_start_us = 0.0;
        let mut spans = Vec::new();
        for interval in state.intervals.iter().take(state.stopped) {
            let length_us = interval.length()?.as_micros();
            let start_us = match (interval, previous_start) {
                (Interval::Device([start, _]), Some(previous)) => {
                    previous_start_us += signed_micros_between(previous, start)?;
                    previous_start = Some(start);
                    previous_start_us
                }
                (Interval::Device(_), None) => 0.0,
                (Interval::Host([start, _]), _) => Time::from(*start - host_origin).as_micros(),
            };
            spans.push(TraceSpan { start_us, length_us });
        }
        Ok(spans)
    }
}

/// Negative if `to` was reached first, as it may be on another stream.
fn signed_micros_between(from: &Event, to: &Event) -> Result<f64> {
    match to.since(from) {
        Ok(forward) => Ok(forward.as_micros()),
        Err(_) => Ok(-from.since(to)?.as_micros()),
    }
}
