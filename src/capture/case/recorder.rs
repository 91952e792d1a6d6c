//! Chooses the launches to take as the application pauses, and takes their snapshots.

use super::allocations::Mappings;
use super::arguments::check_is_plain;
use super::graph_parts::KeptGraph;
use super::memory::Pages;
use super::modules::Modules;
use super::snapshot::Snapshot;
use crate::capture::graphs::Graph;
use crate::capture::pattern::Pattern;
use crate::capture::paused::Paused;
use crate::code::demangle;
use crate::error::{Error, Result, require};
use crate::lock;
use crate::results::DeviceInfo;
use crate::timing::Control;
use hiptime_preload::protocol::{Launch, Pause, verdict};
use indexmap::IndexMap;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

#[derive(Default)]
struct Process {
    modules: Modules,
    graphs: HashMap<u64, KeptGraph>,
    mappings: Mappings,
    /// Those that the application began to record a graph from.
    recorded_streams: HashSet<u64>,
}

impl Process {
    /// A wait for the device would spoil any graph that is being recorded.
    fn wait_for_device(&self, paused: &Paused, limit: Duration) -> Result<()> {
        for &stream in &self.recorded_streams {
            require!(
                !paused.is_recording(stream)?,
                "the application was recording a graph meanwhile; take another launch"
            );
        }
        paused.wait_for_device(limit)
    }
}

#[derive(Default)]
pub(super) struct Counts {
    /// Each symbol that was seen, and whether it matches.
    pub symbols: IndexMap<String, bool>,
    pub matched: u64,
    /// The process and the device of the first launch that was taken. The rest are theirs too.
    owner: Option<(u32, i32)>,
    is_done: bool,
}

pub(super) struct Taken {
    pub pages: Pages,
    pub snapshots: Vec<Snapshot>,
    pub device: Option<DeviceInfo>,
    pub failure: Option<Error>,
}

/// Other processes never wait for a snapshot, as the device may be waiting for them.
pub(super) struct Recorder<'a> {
    pattern: Pattern,
    wanted: Range<u64>,
    timeout: Duration,
    control: &'a Control,
    processes: Mutex<HashMap<u32, Arc<Mutex<Process>>>>,
    pub counts: Mutex<Counts>,
    pub taken: Mutex<Taken>,
}

impl<'a> Recorder<'a> {
    pub fn new(pattern: Pattern, wanted: Range<u64>, timeout: Duration, pages: Pages, control: &'a Control) -> Self {
        let taken = Mutex::new(Taken { pages, snapshots: Vec::new(), device: None, failure: None });
        Recorder { pattern, wanted, timeout, control, processes: Mutex::default(), counts: Mutex::default(), taken }
    }

    pub fn answer(&self, paused: &Paused) -> Result<()> {
        let given = match paused.pause.reason {
            _ if self.is_done_with(paused) => Ok(verdict::DONE),
            Pause::LAUNCH if !self.matches(&paused.name) => Ok(verdict::IGNORE),
            Pause::LAUNCH => Ok(self.launch(paused)),
            Pause::GRAPH_LAUNCH => self.graph_launch(paused),
            _ => self.learn(paused).map(|()| verdict::GO),
        };
        paused.resume(given?)
    }

    fn is_done_with(&self, paused: &Paused) -> bool {
        let counts = lock(&self.counts);
        counts.is_done || counts.owner.is_some_and(|(process, _)| process != paused.pause.process)
    }

    fn matches(&self, symbol: &str) -> bool {
        let symbols = &mut lock(&self.counts).symbols;
        symbols
            .get(symbol)
            .copied()
            .unwrap_or_else(|| *symbols.entry(symbol.into()).or_insert(self.pattern.matches(symbol)))
    }

    fn process(&self, paused: &Paused) -> Arc<Mutex<Process>> {
        lock(&self.processes).entry(paused.pause.process).or_default().clone()
    }

    /// Counts a matching launch, and tells whether to take it.
    fn claim(&self, paused: &Paused) -> bool {
        let (counts, place) = (&mut *lock(&self.counts), (paused.pause.process, paused.pause.device));
        if counts.owner.is_some_and(|owner| owner != place) {
            return false;
        }
        counts.matched += 1;
        self.wanted.contains(&(counts.matched - 1)).then(|| counts.owner = Some(place)).is_some()
    }

    fn learn(&self, paused: &Paused) -> Result<()> {
        let (process, [stream, ..]) = (self.process(paused), paused.pause.arguments);
        let process = &mut *lock(&process);
        paused.select_device()?;
        if let Some((handle, change)) = paused.graph_change()? {
            let is_wanted = |graph: &Graph| {
                graph.nodes.iter().flat_map(|node| &node.kernels).any(|kernel| self.matches(&kernel.symbol))
            };
            let graph = KeptGraph::after(process.graphs.remove(&handle), &change, paused, is_wanted);
            process.graphs.extend(graph.map(|graph| (handle, graph)));
        } else if paused.name.starts_with("hipStreamBeginCapture") {
            process.recorded_streams.insert(stream);
        } else if paused.name == "hipStreamEndCapture" {
            process.recorded_streams.remove(&stream);
        }
        process.mappings.learn(paused)?;
        process.modules.learn(paused, &self.pattern)
    }

    /// `run` has the launch made. It is called unless there is an error before it.
    fn take(&self, paused: &Paused, symbol: &str, launch: &Launch, run: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let (process, taken) = (self.process(paused), &mut *lock(&self.taken));
        paused.select_device()?;
        check_is_plain(paused, launch)?;
        let device = taken.device.take().map_or_else(|| paused.device_info(), Ok)?;
        let target = &taken.device.insert(device).target;
        let code = lock(&process).modules.code_of(paused, launch.function, (symbol, &self.pattern), target)?;
        lock(&process).wait_for_device(paused, self.timeout)?;
        let mappings = lock(&process).mappings.clone();
        let mut snapshot = Snapshot::begin(paused, (symbol, launch, &code), &mappings, &mut taken.pages)?;
        let began = Instant::now();
        run()?;
        snapshot.duration = began.elapsed();
        snapshot.end(paused, &mut taken.pages)?;
        taken.snapshots.push(snapshot);
        Ok(())
    }

    /// Notes how taking a launch went.
    fn finish(&self, symbol: &str, outcome: Result<()>) {
        let mut taken = lock(&self.taken);
        let failure = outcome.err().map(|error| error.within(format_args!("cannot capture `{}`", demangle(symbol))));
        taken.failure = taken.failure.take().or(failure);
        let is_done = taken.failure.is_some() || taken.snapshots.len() as u64 == self.wanted.end - self.wanted.start;
        if is_done && !std::mem::replace(&mut lock(&self.counts).is_done, true) {
            match &taken.failure {
                None => self.control.report("captured", 1.0, || demangle(symbol)),
                // It has ended.
                Some(Error::Fault(_)) => {}
                Some(_) => self.control.report("refused", 1.0, || demangle(symbol)),
            }
        }
    }

    fn launch(&self, paused: &Paused) -> u64 {
        if self.claim(paused) {
            let mut run = || {
                paused.resume(verdict::WATCH)?;
                paused.select_device().and_then(|()| paused.wait_for_device(self.timeout))
            };
            self.finish(&paused.name, self.take(paused, &paused.name, &paused.pause.launch, &mut run));
        }
        if self.is_done_with(paused) { verdict::DONE } else { verdict::GO }
    }

    fn graph_launch(&self, paused: &Paused) -> Result<u64> {
        let (process, [handle, stream, ..]) = (self.process(paused), paused.pause.arguments);
        let process = lock(&process);
        let Some(kept) = process.graphs.get(&handle) else { return Ok(verdict::GO) };
        let matching = Vec::from_iter(kept.graph.kernels().filter(|(_, kernel)| self.matches(&kernel.symbol)));
        if matching.is_empty() || paused.is_recording(stream)? {
            return Ok(verdict::GO);
        }
        let claimed = matching.into_iter().filter(|_| self.claim(paused));
        let (places, symbols): (Vec<_>, Vec<_>) = claimed.map(|(place, kernel)| (place, kernel.symbol.clone())).unzip();
        let Some(first) = symbols.first() else { return Ok(verdict::GO) };
        let parts = paused
            .select_device()
            .and_then(|()| process.wait_for_device(paused, self.timeout))
            .and_then(|()| kept.split(paused, &places));
        drop(process);
        let Ok(parts) = parts else {
            self.finish(first, parts.map(drop));
            return Ok(verdict::DONE);
        };
        let outcome =
            parts.run(|step, launch, run| self.finish(&symbols[step], self.take(paused, &symbols[step], launch, run)));
        self.finish(first, outcome);
        Ok(verdict::SKIP)
    }
}
