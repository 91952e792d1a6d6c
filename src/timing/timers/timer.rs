use super::Summary;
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
pub struct Timer(Arc<Shared>);

struct Shared {
    name: String,
    /// `None` on the host's clock.
    ctx: Option<Context>,
    state: Mutex<State>,
}

enum Interval {
    Device([Event; 2]),
    Host([Instant; 2]),
}

struct State {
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

impl State {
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

    fn clear(&mut self) {
        (self.stopped, self.summed, self.running, self.folded) = (0, 0, false, self.folded.and(Some(0)));
        self.summary.clear();
    }
}

impl Timer {
    pub(super) fn new(name: &str, ctx: Option<Context>) -> Self {
        let summary = Summary::new(name, if ctx.is_some() { "device" } else { "host" });
        Timer(Arc::new(Shared {
            name: name.into(),
            ctx,
            state: Mutex::new(State {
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
            match (state.folded, state.intervals.front()) {
                (Some(folded), Some(oldest)) if oldest.is_done()? => {
                    state.sum_first(1)?;
                    state.intervals.rotate_left(1);
                    (state.stopped, state.summed, state.folded) =
                        (state.stopped - 1, state.summed - 1, Some(folded + 1));
                }
                _ => state.intervals.push_back(Interval::new(self.0.ctx.as_ref())?),
            }
        }
        state.intervals[state.stopped].mark(0, ctx)?;
        state.running = true;
        Ok(())
    }

    fn end(&self, ctx: Option<&Context>) -> Result<()> {
        let state = &mut *lock(&self.0.state);
        require!(state.running, "the timer `{}` was stopped, and had not been started", self.name());
        state.intervals[state.stopped].mark(1, ctx)?;
        (state.stopped, state.running) = (state.stopped + 1, false);
        Ok(())
    }

    fn read<T>(&self, reset: bool, read: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let state = &mut *lock(&self.0.state);
        require!(!state.running, "the timer `{}` is running; stop it before reading it", self.name());
        read(state).inspect(|_| {
            if reset {
                state.clear()
            }
        })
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
        (held.len()..intervals)
            .try_for_each(|_| Interval::new(self.0.ctx.as_ref()).map(|interval| held.push_back(interval)))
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
    pub(super) fn spans(&self, host_origin: Instant, device_origin: Option<&Event>) -> Result<Vec<[f64; 2]>> {
        let state = lock(&self.0.state);
        // Event times are f32, so each start is measured from the one before, and not from a distant origin.
        let mut previous = device_origin.map(|origin| (origin, 0.0));
        let span = |interval| {
            let length = Interval::length(interval)?.as_micros();
            let start = match (interval, previous) {
                (Interval::Device([start, _]), Some((earlier, at))) => {
                    let at = at
                        + start
                            .since(earlier)
                            .map(Time::as_micros)
                            .or_else(|_| earlier.since(start).map(|time| -time.as_micros()))?;
                    previous.insert((start, at)).1
                }
                (Interval::Host([start, _]), _) => Time::from(*start - host_origin).as_micros(),
                _ => 0.0,
            };
            Ok([start, length])
        };
        state.intervals.iter().take(state.stopped).map(span).collect()
    }
}
