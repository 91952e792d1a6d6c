//! Chooses the launches to take as the application pauses, and takes their snapshots.

use super::allocations::Mappings;
use super::arguments::check_is_plain;
use super::graph_parts::{KeptGraph, Parts};
use super::memory::Pages;
use super::modules::Modules;
use super::snapshot::Snapshot;
use crate::capture::graphs::Graph;
use crate::capture::paused::Paused;
use crate::code::demangle;
use crate::error::{Error, Result, require};
use crate::lock;
use crate::pattern::Pattern;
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

    /// Splits a graph around the kernel nodes at `indices`, once the device is idle.
    fn split_graph<'a>(
        &self,
        paused: &'a Paused,
        kept: &KeptGraph,
        indices: &[usize],
        limit: Duration,
    ) -> Result<Parts<'a>> {
        paused.select_device()?;
        self.wait_for_device(paused, limit)?;
        kept.split(paused, indices)
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Owner {
    process: u32,
    device: i32,
}

#[derive(Default)]
pub(super) struct Counts {
    /// Each symbol that was seen, and whether it matches.
    pub symbols: IndexMap<String, bool>,
    pub matched: u64,
    /// The process and the device of the first launch that was taken. The rest are theirs too.
    owner: Option<Owner>,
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
        let verdict = self.verdict_on(paused)?;
        paused.resume(verdict)
    }

    fn verdict_on(&self, paused: &Paused) -> Result<u64> {
        if self.is_done_with(paused) {
            return Ok(verdict::DONE);
        }
        match paused.pause.reason {
            Pause::LAUNCH if !self.matches(&paused.name) => Ok(verdict::IGNORE),
            Pause::LAUNCH => Ok(self.launch(paused)),
            Pause::GRAPH_LAUNCH => self.graph_launch(paused),
            _ => {
                self.learn(paused)?;
                Ok(verdict::GO)
            }
        }
    }

    fn is_done_with(&self, paused: &Paused) -> bool {
        let counts = lock(&self.counts);
        counts.is_done || counts.owner.is_some_and(|owner| owner.process != paused.pause.process)
    }

    fn matches(&self, symbol: &str) -> bool {
        let mut counts = lock(&self.counts);
        if let Some(&matches) = counts.symbols.get(symbol) {
            return matches;
        }
        let matches = self.pattern.matches(symbol);
        counts.symbols.insert(symbol.into(), matches);
        matches
    }

    fn process(&self, paused: &Paused) -> Arc<Mutex<Process>> {
        lock(&self.processes).entry(paused.pause.process).or_default().clone()
    }

    /// Counts a matching launch, and tells whether to take it.
    fn claim(&self, paused: &Paused) -> bool {
        let mut counts = lock(&self.counts);
        let caller = Owner { process: paused.pause.process, device: paused.pause.device };
        if counts.owner.is_some_and(|owner| owner != caller) {
            return false;
        }
        let is_wanted = self.wanted.contains(&counts.matched);
        counts.matched += 1;
        if is_wanted {
            counts.owner = Some(caller);
        }
        is_wanted
    }

    fn learn(&self, paused: &Paused) -> Result<()> {
        let [stream, ..] = paused.pause.arguments;
        let process = self.process(paused);
        let process = &mut *lock(&process);
        paused.select_device()?;
        if let Some((handle, change)) = paused.graph_change()? {
            let is_wanted = |graph: &Graph| {
                graph.nodes.iter().flat_map(|node| &node.kernels).any(|kernel| self.matches(&kernel.symbol))
            };
            let before = process.graphs.remove(&handle);
            if let Some(graph) = KeptGraph::after(before, &change, paused, is_wanted) {
                process.graphs.insert(handle, graph);
            }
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
        let process = self.process(paused);
        let taken = &mut *lock(&self.taken);
        paused.select_device()?;
        check_is_plain(paused, launch)?;
        let device = match taken.device.take() {
            Some(device) => device,
            None => paused.device_info()?,
        };
        let target = &taken.device.insert(device).target;
        let code = lock(&process).modules.code_of(paused, launch.function, symbol, &self.pattern, target)?;
        lock(&process).wait_for_device(paused, self.timeout)?;
        let mappings = lock(&process).mappings.clone();
        let mut snapshot = Snapshot::begin(paused, symbol, launch, &code, &mappings, &mut taken.pages)?;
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
        if let Err(error) = outcome
            && taken.failure.is_none()
        {
            taken.failure = Some(error.within(format_args!("cannot capture `{}`", demangle(symbol))));
        }
        let has_all = taken.snapshots.len() as u64 == self.wanted.end - self.wanted.start;
        if taken.failure.is_none() && !has_all {
            return;
        }
        let was_done = std::mem::replace(&mut lock(&self.counts).is_done, true);
        if was_done {
            return;
        }
        match &taken.failure {
            None => self.control.report("captured", 1.0, || demangle(symbol)),
            // The application has ended.
            Some(Error::Fault(_)) => {}
            Some(_) => self.control.report("refused", 1.0, || demangle(symbol)),
        }
    }

    fn launch(&self, paused: &Paused) -> u64 {
        if self.claim(paused) {
            let mut run = || {
                paused.resume(verdict::WATCH)?;
                paused.select_device()?;
                paused.wait_for_device(self.timeout)
            };
            let outcome = self.take(paused, &paused.name, &paused.pause.launch, &mut run);
            self.finish(&paused.name, outcome);
        }
        if self.is_done_with(paused) { verdict::DONE } else { verdict::GO }
    }

    fn graph_launch(&self, paused: &Paused) -> Result<u64> {
        let [handle, stream, ..] = paused.pause.arguments;
        let process = self.process(paused);
        let process = lock(&process);
        let Some(kept) = process.graphs.get(&handle) else { return Ok(verdict::GO) };
        let matching = Vec::from_iter(kept.graph.kernels().filter(|(_, kernel)| self.matches(&kernel.symbol)));
        if matching.is_empty() || paused.is_recording(stream)? {
            return Ok(verdict::GO);
        }
        let mut indices = Vec::new();
        let mut symbols = Vec::new();
        for (index, kernel) in matching {
            if self.claim(paused) {
                indices.push(index);
                symbols.push(kernel.symbol.clone());
            }
        }
        let Some(first_symbol) = symbols.first() else { return Ok(verdict::GO) };
        let parts = process.split_graph(paused, kept, &indices, self.timeout);
        drop(process);
        let parts = match parts {
            Ok(parts) => parts,
            Err(error) => {
                self.finish(first_symbol, Err(error));
                return Ok(verdict::DONE);
            }
        };
        let outcome = parts.run(|step, launch, run| {
            let outcome = self.take(paused, &symbols[step], launch, run);
            self.finish(&symbols[step], outcome);
        });
        self.finish(first_symbol, outcome);
        Ok(verdict::SKIP)
    }
}
