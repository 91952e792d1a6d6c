use super::{Clock, CounterOptions, TimeCounter, Timer, TimersReport};
use crate::device::{Context, Event};
use crate::error::{Result, input, require};
use crate::lock;
use crate::results::Time;
use crate::text::suggest;
use indexmap::{IndexMap, IndexSet};
use serde_json::json;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// Timers and counters by name. Clones are the same registry, and may be on any thread.
#[derive(Clone)]
pub struct Timers(Arc<Shared>);

struct Shared {
    /// With an event that was reached at `origin`.
    device: Option<(Context, Event)>,
    origin: Instant,
    entries: Mutex<IndexMap<String, Entry>>,
}

#[derive(Clone)]
enum Entry {
    Timer(Timer),
    Scope(TimeCounter),
    Function(TimeCounter),
}

impl Timers {
    /// A registry whose device timers record on the context's stream. It waits for that stream once.
    pub fn new(ctx: &Context) -> Result<Self> {
        let origin = Event::new(ctx)?;
        origin.record(ctx).and_then(|()| origin.wait())?;
        Ok(Self::with(Some((ctx.clone(), origin))))
    }

    /// A registry with no device: only the host's clock, and nothing to wait for.
    pub fn without_device() -> Self {
        Self::with(None)
    }

    fn with(device: Option<(Context, Event)>) -> Self {
        Timers(Arc::new(Shared { device, origin: Instant::now(), entries: Mutex::default() }))
    }

    fn ctx(&self) -> Option<Context> {
        self.0.device.as_ref().map(|(ctx, _)| ctx.clone())
    }

    fn entry(&self, name: &str, make: impl FnOnce() -> Result<Entry>) -> Result<Entry> {
        let mut entries = lock(&self.0.entries);
        match entries.get(name) {
            Some(entry) => Ok(entry.clone()),
            None => make().inspect(|entry| drop(entries.insert(name.into(), entry.clone()))),
        }
    }

    /// The timer of this name, made if it is new. Keep it: looking it up costs more than using it.
    pub fn timer(&self, name: &str, clock: Clock) -> Result<Timer> {
        require!(
            clock == Clock::Host || self.0.device.is_some(),
            "the timer `{name}` needs a device, and the registry has none"
        );
        match self.entry(name, || Ok(Entry::Timer(Timer::new(name, self.ctx().filter(|_| clock == Clock::Device)))))? {
            Entry::Timer(timer) if timer.clock() == clock => Ok(timer),
            _ => Err(input!("`{name}` is a counter already, or a timer on the other clock; take another name")),
        }
    }

    /// The counter for scopes of this name, made if it is new. Its uses add up, under the options it was made with.
    pub fn counter(&self, name: &str, options: CounterOptions) -> Result<TimeCounter> {
        match self.entry(name, || TimeCounter::new(name, options, self.ctx()).map(Entry::Scope))? {
            Entry::Scope(counter) => Ok(counter),
            _ => Err(input!("`{name}` is a timer or a wrapped function already; take another name")),
        }
    }

    /// A new counter for one function. A name that is taken is refused.
    pub fn function_counter(&self, name: &str, options: CounterOptions) -> Result<TimeCounter> {
        let (counter, mut entries) = (TimeCounter::new(name, options, self.ctx())?, lock(&self.0.entries));
        require!(
            !entries.contains_key(name),
            "the name `{name}` is taken, and two functions cannot share one; take another"
        );
        entries.insert(name.into(), Entry::Function(counter.clone()));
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
            Some(Entry::Timer(timer)) => Ok(timer),
            _ => Err(input!("there is no timer `{name}`; {}", suggest(name, entries.keys()))),
        };
        let (timers, mut line) = (names.iter().map(find).collect::<Result<Vec<_>>>()?, String::from("time (ms)"));
        for timer in &timers {
            line += &format!(" | {}: {:.3}", timer.name(), timer.elapsed(false)?.as_millis() / normalizer);
        }
        // Only now, so that an error loses no timer's intervals.
        timers.iter().filter(|_| reset).for_each(|timer| timer.reset());
        log::info!("{line}");
        Ok(line)
    }

    /// Sums up every timer and counter, and resets none.
    pub fn report(&self) -> Result<TimersReport> {
        let summary = |entry: &Entry| match entry {
            Entry::Timer(timer) => timer.summary(),
            Entry::Scope(counter) | Entry::Function(counter) => Ok(counter.summary()),
        };
        let entries = lock(&self.0.entries).clone();
        Ok(TimersReport { schema: 1, timers: entries.values().map(summary).collect::<Result<_>>()? })
    }

    /// The intervals in the timers' lists and the counters' latest 10,000 uses, as a Chrome trace for Perfetto.
    pub fn chrome_trace(&self) -> Result<String> {
        let (mut events, mut tracks) = (Vec::new(), IndexSet::new());
        // Spans on one track must nest, so each name has its own, and a counter one for each thread.
        let mut add = |name: &str, thread, kind, [start, length]: [f64; 2]| {
            let (track, is_new) = tracks.insert_full((name.to_owned(), thread));
            events.extend(is_new.then(
                || json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": track + 1, "args": {"name": name}}),
            ));
            events.push(
                json!({"ph": "X", "name": name, "cat": kind, "pid": 1, "tid": track + 1, "ts": start, "dur": length}),
            );
        };
        let entries = lock(&self.0.entries).clone();
        for (name, entry) in &entries {
            match entry {
                Entry::Timer(timer) => {
                    let kind = if timer.clock() == Clock::Device { "device" } else { "host" };
                    timer
                        .spans(self.0.origin, self.0.device.as_ref().map(|(_, origin)| origin))?
                        .into_iter()
                        .for_each(|span| add(name, None, kind, span));
                }
                Entry::Scope(counter) | Entry::Function(counter) => {
                    for (began, length, thread) in counter.latest() {
                        add(
                            name,
                            Some(thread),
                            "counter",
                            [Time::from(began - self.0.origin).as_micros(), length.as_micros()],
                        );
                    }
                }
            }
        }
        Ok(json!({"traceEvents": events, "displayTimeUnit": "ns"}).to_string())
    }
}
