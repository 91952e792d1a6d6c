//! Stream capture and graphs. A replay takes as long as the longest path through what was captured.

use crate::runtime::{CURRENT_DEVICE, Outcome, Refusal, Runtime, check_current, demand, stale, violation};
use crate::streams::Work;
use hip_sys::*;
use std::collections::HashMap;
use std::thread::{self, ThreadId};

/// What a stream's next node would come after.
#[derive(Clone, Default)]
pub struct Position {
    elapsed_ns: u64,
    /// So many nodes of each stream.
    nodes: HashMap<usize, usize>,
}

pub struct Capture {
    pub origin: usize,
    pub positions: HashMap<usize, Position>,
    thread: ThreadId,
    is_invalid: bool,
    whole: Work,
    parts: Vec<Work>,
}

#[derive(Clone)]
pub struct Graph {
    pub device: i32,
    pub whole: Work,
    pub nodes: Vec<Node>,
    pub edges: Vec<[usize; 2]>,
}

#[derive(Clone)]
pub struct Node {
    pub handle: usize,
    /// The same in every copy.
    pub id: usize,
    pub work: Work,
}

impl Work {
    /// Adds a node that starts so long after the whole does.
    pub fn include(&mut self, work: &Work, start_ns: u64) {
        self.dispatches.extend(work.dispatches.iter().map(|dispatch| dispatch.later_by(start_ns)));
        self.packets += 1;
        self.modules.extend(&work.modules);
        self.pointers.extend(&work.pointers);
        self.effects.extend(work.effects.iter().cloned());
    }
}

impl Capture {
    pub fn add(&mut self, stream: usize, work: Work) -> Outcome {
        if self.is_invalid {
            return Err(Refusal(hipErrorStreamCaptureInvalidated, None));
        }
        let position = self.positions.entry(stream).or_default();
        self.whole.include(&work, position.elapsed_ns);
        position.elapsed_ns += work.duration_ns;
        *position.nodes.entry(stream).or_default() += 1;
        self.parts.push(work);
        Ok(())
    }

    pub fn join(&mut self, stream: usize, after: &Position) {
        let position = self.positions.entry(stream).or_default();
        position.elapsed_ns = position.elapsed_ns.max(after.elapsed_ns);
        for (&other, &count) in &after.nodes {
            let known = position.nodes.entry(other).or_default();
            *known = count.max(*known);
        }
    }
}

impl Runtime {
    pub fn capture_of(&mut self, stream: usize) -> Option<&mut Capture> {
        self.captures.values_mut().find(|capture| capture.positions.contains_key(&stream))
    }

    pub fn check_not_capturing(&mut self, what: &str) -> Outcome {
        let Some(capture) = self.captures.values_mut().find(|capture| capture.thread == thread::current().id()) else {
            return Ok(());
        };
        capture.is_invalid = true;
        Err(violation(hipErrorStreamCaptureUnsupported, &format!("{what} during a capture")))
    }

    pub fn begin_capture(&mut self, stream: usize, mode: hipStreamCaptureMode) -> Outcome {
        let origin = self.use_stream(stream)?;
        if stream == 0 {
            return Err(Refusal(hipErrorStreamCaptureUnsupported, None));
        }
        demand!(mode == hipStreamCaptureModeThreadLocal, hipErrorInvalidValue, "capture mode {mode}");
        demand!(self.capture_of(origin).is_none(), hipErrorIllegalState, "the stream is already capturing");
        let (positions, thread) = ([(origin, Position::default())].into(), thread::current().id());
        self.captures.insert(
            origin,
            Capture { origin, positions, thread, is_invalid: false, whole: Work::default(), parts: Vec::new() },
        );
        Ok(())
    }

    pub fn end_capture(&mut self, stream: usize) -> Outcome<usize> {
        let origin = self.use_stream(stream)?;
        let capture = self.captures.remove(&origin);
        let capture = capture.ok_or_else(|| violation(hipErrorIllegalState, "the stream began no capture"))?;
        if self.call.injected {
            return Ok(0);
        }
        if capture.is_invalid {
            return Err(Refusal(hipErrorStreamCaptureInvalidated, None));
        }
        let end = &capture.positions[&origin];
        if end.nodes.values().sum::<usize>() != capture.whole.packets {
            // A caller that gives up half way has no other way to end the capture.
            return Err(Refusal(hipErrorStreamCaptureUnjoined, None));
        }
        let (handle, whole) = (self.new_handle(), Work { duration_ns: end.elapsed_ns, ..capture.whole });
        let node = |work| {
            let handle = self.new_handle();
            Node { handle, id: handle, work }
        };
        let nodes = Vec::from_iter(capture.parts.into_iter().map(node));
        // The edges between streams are not kept.
        let chain = nodes.windows(2).filter(|_| capture.positions.len() == 1);
        let edges = chain.map(|pair| [pair[0].handle, pair[1].handle]).collect();
        self.graphs.insert(handle, Graph { device: CURRENT_DEVICE.get(), whole, nodes, edges });
        Ok(handle)
    }

    pub fn instantiate(&mut self, graph: usize) -> Outcome<usize> {
        let (graph, handle) = (self.graphs.get(&graph).ok_or_else(|| stale("graph"))?.clone(), self.new_handle());
        check_current(graph.device, "graph")?;
        self.executables.insert(handle, graph);
        Ok(handle)
    }

    pub fn replay(&mut self, executable: usize, stream: usize) -> Outcome {
        let stream = self.use_stream(stream)?;
        let graph = self.executables.get(&executable).ok_or_else(|| stale("graph"))?;
        let (device, mut whole) = (graph.device, graph.whole.clone());
        // HIP 7 gives the hook a graph's kernels demangled.
        for name in
            whole.dispatches.iter_mut().flat_map(|dispatch| &mut dispatch.name).filter(|_| self.settings.version >= 7)
        {
            let symbol = cpp_demangle::Symbol::new(name.clone()).ok().filter(|_| name.starts_with("_Z"));
            *name = symbol.and_then(|symbol| symbol.demangle().ok()).unwrap_or_else(|| name.clone());
        }
        check_current(device, "graph")?;
        whole.modules.iter().try_for_each(|&module| self.module(module).map(drop))?;
        whole.pointers.iter().try_for_each(|&pointer| self.locate(pointer, 0).map(drop))?;
        self.now_ns += self.settings.host_ns;
        self.submit(stream, whole)
    }
}
