use super::chrome_trace::{ChromeTrace, TraceSpan};
use super::counter::CountedUse;
use super::{Clock, CounterOptions, TimeCounter, Timer, TimersReport};
use crate::device::{Context, Event};
use crate::error::{Result, input, require};
use crate::lock;
use crate::results::Time;
use crate::text::suggest;
use indexmap::IndexMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// Timers and counters by name. Clones are the same registry, and may be on any thread.
#[derive(Clone)]
pub struct Timers(Arc<SharedRegistry>);

struct SharedRegistry {
    /// With an event that was reached at `origin`.
    device: Option<(Context, Event)>,
    origin: Instant,
    entries: Mutex<IndexMap<String, TimerOrCounter>>,
}

#[derive(Clone)]
enum TimerOrCounter {
    Timer(Timer),
    Scope(TimeCounter),
    Function(TimeCounter),
}

impl Timers {
    /// A registry whose device timers record on the context's stream. It waits for that stream once.
    pub fn new(ctx: &Context) -> Result<Self> {
        let origin = Event::new(ctx)?;
        origin.record(ctx)?;
        origin.wait()?;
        Ok(Self::with(Some((ctx.clone(), origin))))
    }

    /// A registry with no device: only the host's clock, and nothing to wait for.
    pub fn without_device() -> Self {
        Self::with(None)
    }

    fn with(device: Option<(Context, Event)>) -> Self {
        Timers(Arc::new(SharedRegistry { device, origin: Instant::now(), entries: Mutex::default() }))
    }

    fn ctx(&self) -> Option<Context> {
        self.0.device.as_ref().map(|(ctx, _)| ctx.clone())
    }

    fn find_or_make(&self, name: &str, make: impl FnOnce() -> Result<TimerOrCounter>) -> Result<TimerOrCounter> {
        let mut entries = lock(&self.0.entries);
        if let Some(entry) = entries.get(name) {
            return Ok(entry.clone());
        }
        let entry = make()?;
        entries.insert(name.into(), entry.clone());
        Ok(entry)
    }

    /// The timer of this name, made if it is new. Keep it: looking it up costs more than using it.
    pub fn timer(&self, name: &str, clock: Clock) -> Result<Timer> {
        require!(
            clock == Clock::Host || self.0.device.is_some(),
            "the timer `{name}` needs a device, and the registry has none"
        );
        let make = || {
            let ctx = if clock == Clock::Device { self.ctx() } else { None };
            Ok(TimerOrCounter::Timer(Timer::new(name, ctx)))
        };
        match self.find_or_make(name, make)? {
            TimerOrCounter::Timer(timer) if timer.clock() == clock => Ok(timer),
            _ => Err(input!("`{name}` is a counter already, or a timer on the other clock; take another name")),
        }
    }

    /// The counter for scopes of this name, made if it is new. Its uses add up, under the options it was made with.
    pub fn counter(&self, name: &str, options: CounterOptions) -> Result<TimeCounter> {
        match self.find_or_make(name, || TimeCounter::new(name, options, self.ctx()).map(TimerOrCounter::Scope))? {
            TimerOrCounter::Scope(counter) => Ok(counter),
            _ => Err(input!("`{name}` is a timer or a wrapped function already; take another name")),
        }
    }

    /// A new counter for one function. A name that is taken is refused.
    pub fn function_counter(&self, name: &str, options: CounterOptions) -> Result<TimeCounter> {
        let counter = TimeCounter::new(name, options, self.ctx())?;
        let mut entries = lock(&self.0.entries);
        require!(
            !entries.contains_key(name),
            "the name `{name}` is taken, and two functions cannot share one; take another"
        );
        entries.insert(name.into(), TimerOrCounter::Function(counter.clone()));
        Ok(counter)
    }

    /// Wraps a function under a name, so that each call is counted. For several arguments, take a tuple.
    pub fn wrap<A, T, F: Fn(A) -> T>(
        &self,
        name: &str,
        options: CounterOptions,
        function: F,
    ) -> Result<impl Fn(A) -> Result<T> + use<A, T, F>> {
        let counter = self.function_counter(name, options)?;
        Ok(move |argument| counter.time(|| function(argument)))
    }

    /// Logs one line with the named timers' totals in milliseconds, each divided by `normalizer`, and returns it.
    pub fn log(&self, names: &[&str], normalizer: f64, reset: bool) -> Result<String> {
        require!(normalizer > 0.0, "the normalizer is {normalizer}; it must be above 0");
        let entries = lock(&self.0.entries).clone();
        let find = |name: &&str| match entries.get(*name) {
            Some(TimerOrCounter::Timer(timer)) => Ok(timer),
            _ => Err(input!("there is no timer `{name}`; {}", suggest(name, entries.keys()))),
        };
        let timers = names.iter().map(find).collect::<Result<Vec<_>>>()?;
        let mut line = String::from("time (ms)");
        for timer in &timers {
            line += &format!(" | {}: {:.3}", timer.name(), timer.elapsed(false)?.as_millis() / normalizer);
        }
        // Timers are reset only now, so that an error loses no intervals.
        if reset {
            for timer in &timers {
                timer.reset();
            }
        }
        log::info!("{line}");
        Ok(line)
    }

    /// Sums up every timer and counter, and resets none.
    pub fn report(&self) -> Result<TimersReport> {
        let summary = |entry: &TimerOrCounter| match entry {
            TimerOrCounter::Timer(timer) => timer.summary(),
            TimerOrCounter::Scope(counter) | TimerOrCounter::Function(counter) => Ok(counter.summary()),
        };
        let entries = lock(&self.0.entries).clone();
        Ok(TimersReport { schema: 1, timers: entries.values().map(summary).collect::<Result<_>>()? })
    }

    /// The intervals in the timers' lists and the counters' latest 10,000 uses, as a Chrome trace for Perfetto.
    pub fn chrome_trace(&self) -> Result<String> {
        let host_origin = self.0.origin;
        let device_origin = self.0.device.as_ref().map(|(_, origin)| origin);
        let mut trace = ChromeTrace::default();
        let entries = lock(&self.0.entries).clone();
        for (name, entry) in &entries {
            match entry {
                TimerOrCounter::Timer(timer) => {
                    let kind = if timer.clock() == Clock::Device { "device" } else { "host" };
                    for span in timer.spans(host_origin, device_origin)? {
                        trace.add(name, None, kind, span);
                    }
                }
                TimerOrCounter::Scope(counter) | TimerOrCounter::Function(counter) => {
                    for CountedUse { began, length, thread } in counter.latest() {
                        let start_us = Time::from(began - host_origin).as_micros();
                        trace.add(name, Some(thread), "counter", TraceSpan { start_us, length_us: length.as_micros() });
                    }
                }
            }
        }
        Ok(trace.to_json())
    }
}
