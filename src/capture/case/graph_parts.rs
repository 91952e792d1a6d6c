//! Runs a copy of an application's graph in parts, so that memory can be read around one of its kernels.

use crate::capture::graphs::{Change, Graph, KERNEL_NODE};
use crate::capture::paused::Arg::{At, Value};
use crate::capture::paused::{Paused, word};
use crate::error::{Result, input, require};
use crate::tensor::as_bytes;
use hiptime_preload::protocol::Launch;
use std::ops::Range;

/// `hipGraphNodeTypeMemAlloc` and `hipGraphNodeTypeMemFree`.
const MEMORY_NODES: [u32; 2] = [10, 11];

/// The application may destroy its graph once that is instantiated.
#[derive(Clone)]
struct Copy {
    handle: u64,
    /// In the order of the graph's own.
    nodes: Vec<u64>,
}

pub(super) struct KeptGraph {
    pub graph: Graph,
    /// Or why there is none.
    copy: Result<Copy, String>,
}

impl Copy {
    fn new(paused: &Paused, source: u64, nodes: &[u64]) -> Result<Self> {
        let handle = paused.get("hipGraphClone", &[source])?;
        let found =
            paused.call_each("hipGraphNodeFindInClone", nodes, |&node| [At(0), Value(node), Value(handle)], 8)?;
        let nodes = found.into_iter().map(|node| Some(word(&node?, 0))).collect::<Option<_>>();
        Ok(Copy { handle, nodes: nodes.ok_or_else(|| input!("hipGraphNodeFindInClone failed in the application"))? })
    }
}

/// `edges` has the nodes that they lead from, and then those that they lead to.
fn change_edges(paused: &Paused, function: &str, graph: u64, edges: &[u64]) -> Result<()> {
    let count = edges.len() as u64 / 2;
    let arguments = [Value(graph), At(0), At(8 * count), Value(count)];
    if count == 0 { Ok(()) } else { paused.call(function, &arguments, &as_bytes(edges), 0).map(drop) }
}

impl KeptGraph {
    /// Only a graph that `is_wanted` is copied.
    pub fn after(
        known: Option<Self>,
        change: &Change,
        paused: &Paused,
        is_wanted: impl Fn(&Graph) -> bool,
    ) -> Option<Self> {
        let (old_graph, old_copy) = known.map(|known| (known.graph, known.copy)).unzip();
        let copy = match (change, old_copy.clone()) {
            (Change::Whole { source, graph, .. }, _) if is_wanted(graph) => {
                let copy = || {
                    let allocates =
                        graph.nodes.iter().any(|node| node.kind.is_some_and(|kind| MEMORY_NODES.contains(&kind)));
                    require!(!allocates, "its graph allocates memory, and so cannot be copied");
                    Copy::new(paused, *source, &Vec::from_iter(graph.nodes.iter().map(|node| node.handle)))
                };
                copy().map_err(|error| error.to_string())
            }
            (Change::Whole { .. }, _) => Err("it was put into its graph after that was instantiated".into()),
            (Change::Kernel { node, params, .. }, Some(Ok(copy))) => {
                let node =
                    old_graph.as_ref().and_then(|graph| graph.place_of(*node)).map_or(0, |place| copy.nodes[place]);
                paused
                    .run("hipGraphKernelNodeSetParams", &[node, *params])
                    .map(|()| copy)
                    .map_err(|error| error.to_string())
            }
            (Change::Enabled { .. } | Change::Kernel { .. }, Some(copy)) => copy,
            _ => Err(format!("its graph was changed by {}, which cannot be done to a copy", paused.name)),
        };
        if let Some(Ok(old)) =
            old_copy.filter(|old| old.as_ref().ok().map(|old| old.handle) != copy.as_ref().ok().map(|new| new.handle))
        {
            drop(paused.run("hipGraphDestroy", &[old.handle]));
        }
        // Its launches still count, though none can be taken.
        let graph = if matches!(change, Change::Other { .. }) { old_graph } else { Graph::after(old_graph, change) };
        Some(KeptGraph { graph: graph?, copy })
    }

    fn copy(&self) -> Result<&Copy> {
        self.copy.as_ref().map_err(|cause| input!("{cause}"))
    }

    /// Around the kernel nodes at `places`. All that can be refused is refused here, before any part has run.
    pub fn split<'a>(&self, paused: &'a Paused, places: &[usize]) -> Result<Parts<'a>> {
        let (mut steps, mut start) = (Vec::new(), 0);
        for &place in places {
            require!(
                self.graph.nodes[place].kind == Some(KERNEL_NODE),
                "it is in a child graph, which cannot be run in parts"
            );
            let launch = paused.kernel_node(self.copy()?.nodes[place])?;
            steps.push((self.part(paused, start..place)?, launch, self.part(paused, place..place + 1)?));
            start = place + 1;
        }
        Ok(Parts { steps, rest: self.part(paused, start..self.graph.nodes.len())? })
    }

    /// The nodes at these places, one after another, ready to run.
    fn part<'a>(&self, paused: &'a Paused, places: Range<usize>) -> Result<Part<'a>> {
        let mut part = Part { paused, graph: 0, executable: 0 };
        let is_kept = |place: &usize| places.contains(place) && self.graph.nodes[*place].is_enabled;
        let (kept, others): (Vec<_>, Vec<_>) = (0..self.graph.nodes.len()).partition(is_kept);
        if kept.is_empty() {
            return Ok(part);
        }
        let Copy { handle, nodes } = Copy::new(paused, self.copy()?.handle, &self.copy()?.nodes)?;
        part.graph = handle;
        // HIP 6 goes wrong in destroying a node that has several edges.
        change_edges(paused, "hipGraphRemoveDependencies", handle, &paused.edges_of(handle)?)?;
        let destroyed = paused.call_each("hipGraphDestroyNode", &others, |&place| [Value(nodes[place])], 0)?;
        require!(destroyed.iter().all(Option::is_some), "hipGraphDestroyNode failed in the application");
        let chain = kept[..kept.len() - 1].iter().chain(&kept[1..]).map(|&place| nodes[place]);
        change_edges(paused, "hipGraphAddDependencies", handle, &Vec::from_iter(chain))?;
        part.executable = paused.get("hipGraphInstantiateWithFlags", &[handle, 0])?;
        Ok(part)
    }
}

pub(super) struct Parts<'a> {
    /// What comes before each kernel, its launch, and the kernel alone.
    steps: Vec<(Part<'a>, Launch, Part<'a>)>,
    rest: Part<'a>,
}

impl Parts<'_> {
    /// Runs every part once. `around` is given each kernel's number and launch, and may run the kernel itself.
    pub fn run(&self, mut around: impl FnMut(usize, &Launch, &mut dyn FnMut() -> Result<()>)) -> Result<()> {
        for (step, (before, launch, kernel)) in self.steps.iter().enumerate() {
            before.run()?;
            let mut waiting = Some(kernel);
            around(step, launch, &mut || waiting.take().map_or(Ok(()), Part::run));
            waiting.map_or(Ok(()), Part::run)?;
        }
        self.rest.run()
    }
}

struct Part<'a> {
    paused: &'a Paused,
    /// Both are 0 if it has no nodes.
    graph: u64,
    executable: u64,
}

impl Part<'_> {
    /// Runs it with the device to itself.
    fn run(&self) -> Result<()> {
        self.paused.run("hipDeviceSynchronize", &[])?;
        if self.executable != 0 {
            self.paused.run("hipGraphLaunch", &[self.executable, 0])?;
        }
        self.paused.run("hipDeviceSynchronize", &[])
    }
}

impl Drop for Part<'_> {
    fn drop(&mut self) {
        for (function, handle) in [("hipGraphExecDestroy", self.executable), ("hipGraphDestroy", self.graph)] {
            if handle != 0 {
                drop(self.paused.run(function, &[handle]));
            }
        }
    }
}
