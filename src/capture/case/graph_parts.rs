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
struct GraphCopy {
    handle: u64,
    /// In the order of the graph's own.
    nodes: Vec<u64>,
}

pub(super) struct KeptGraph {
    pub graph: Graph,
    /// Or why there is none.
    copy: Result<GraphCopy, String>,
}

impl GraphCopy {
    fn new(paused: &Paused, source: u64, nodes: &[u64]) -> Result<Self> {
        let handle = paused.get("hipGraphClone", &[source])?;
        let found =
            paused.call_each("hipGraphNodeFindInClone", nodes, |&node| [At(0), Value(node), Value(handle)], 8)?;
        let mut nodes = Vec::new();
        for output in found {
            let output = output.ok_or_else(|| input!("hipGraphNodeFindInClone failed in the application"))?;
            nodes.push(word(&output, 0));
        }
        Ok(GraphCopy { handle, nodes })
    }

    /// `graph` is what was read from `source`.
    fn of_graph(paused: &Paused, source: u64, graph: &Graph) -> Result<Self> {
        let allocates = graph.nodes.iter().any(|node| node.kind.is_some_and(|kind| MEMORY_NODES.contains(&kind)));
        require!(!allocates, "its graph allocates memory, and so cannot be copied");
        let nodes: Vec<u64> = graph.nodes.iter().map(|node| node.handle).collect();
        GraphCopy::new(paused, source, &nodes)
    }
}

/// `edges` has the nodes that they lead from, and then those that they lead to.
fn change_edges(paused: &Paused, function: &str, graph: u64, edges: &[u64]) -> Result<()> {
    let count = edges.len() as u64 / 2;
    if count > 0 {
        paused.call(function, &[Value(graph), At(0), At(8 * count), Value(count)], &as_bytes(edges), 0)?;
    }
    Ok(())
}

/// Makes the change to the graph's copy, or makes a new copy. The error is why there is none.
fn copy_after(
    before: Option<&KeptGraph>,
    change: &Change,
    paused: &Paused,
    is_wanted: impl Fn(&Graph) -> bool,
) -> Result<GraphCopy, String> {
    match (change, before) {
        (Change::Whole { source, graph, .. }, _) if is_wanted(graph) => {
            GraphCopy::of_graph(paused, *source, graph).map_err(|error| error.to_string())
        }
        (Change::Whole { .. }, _) => Err("it was put into its graph after that was instantiated".into()),
        (Change::Kernel { node, params, .. }, Some(before)) => {
            let copy = before.copy.clone()?;
            let node = before.graph.index_of(*node).map_or(0, |index| copy.nodes[index]);
            paused.run("hipGraphKernelNodeSetParams", &[node, *params]).map_err(|error| error.to_string())?;
            Ok(copy)
        }
        (Change::Enabled { .. }, Some(before)) => before.copy.clone(),
        _ => Err(format!("its graph was changed by {}, which cannot be done to a copy", paused.name)),
    }
}

impl KeptGraph {
    /// Only a graph that `is_wanted` is copied.
    pub fn after(
        before: Option<Self>,
        change: &Change,
        paused: &Paused,
        is_wanted: impl Fn(&Graph) -> bool,
    ) -> Option<Self> {
        let copy = copy_after(before.as_ref(), change, paused, is_wanted);
        if let Some(KeptGraph { copy: Ok(old), .. }) = &before {
            let is_still_used = copy.as_ref().is_ok_and(|new| new.handle == old.handle);
            if !is_still_used {
                drop(paused.run("hipGraphDestroy", &[old.handle]));
            }
        }
        let old_graph = before.map(|before| before.graph);
        let graph = match change {
            // Its launches still count, though none can be taken.
            Change::Other { .. } => old_graph?,
            _ => Graph::after(old_graph, change)?,
        };
        Some(KeptGraph { graph, copy })
    }

    fn copy(&self) -> Result<&GraphCopy> {
        self.copy.as_ref().map_err(|cause| input!("{cause}"))
    }

    /// Around the kernel nodes at `indices`. All that can be refused is refused here, before any part has run.
    pub fn split<'a>(&self, paused: &'a Paused, indices: &[usize]) -> Result<Parts<'a>> {
        let mut steps = Vec::new();
        let mut start = 0;
        for &index in indices {
            require!(
                self.graph.nodes[index].kind == Some(KERNEL_NODE),
                "it is in a child graph, which cannot be run in parts"
            );
            let launch = paused.kernel_node(self.copy()?.nodes[index])?;
            let before = self.part(paused, start..index)?;
            let kernel = self.part(paused, index..index + 1)?;
            steps.push(KernelStep { before, launch, kernel });
            start = index + 1;
        }
        Ok(Parts { steps, rest: self.part(paused, start..self.graph.nodes.len())? })
    }

    /// The nodes at these indices, one after another, ready to run.
    fn part<'a>(&self, paused: &'a Paused, indices: Range<usize>) -> Result<Part<'a>> {
        let mut part = Part { paused, graph: 0, executable: 0 };
        let is_kept = |index: &usize| indices.contains(index) && self.graph.nodes[*index].is_enabled;
        let (kept, others): (Vec<_>, Vec<_>) = (0..self.graph.nodes.len()).partition(is_kept);
        if kept.is_empty() {
            return Ok(part);
        }
        let whole = self.copy()?;
        let GraphCopy { handle, nodes } = GraphCopy::new(paused, whole.handle, &whole.nodes)?;
        part.graph = handle;
        // HIP 6 goes wrong in destroying a node that has several edges.
        change_edges(paused, "hipGraphRemoveDependencies", handle, &paused.edges_of(handle)?)?;
        let destroyed = paused.call_each("hipGraphDestroyNode", &others, |&index| [Value(nodes[index])], 0)?;
        require!(destroyed.iter().all(Option::is_some), "hipGraphDestroyNode failed in the application");
        let from = &kept[..kept.len() - 1];
        let to = &kept[1..];
        let chain: Vec<u64> = from.iter().chain(to).map(|&index| nodes[index]).collect();
        change_edges(paused, "hipGraphAddDependencies", handle, &chain)?;
        part.executable = paused.get("hipGraphInstantiateWithFlags", &[handle, 0])?;
        Ok(part)
    }
}

struct KernelStep<'a> {
    /// The nodes since the last step's kernel.
    before: Part<'a>,
    launch: Launch,
    /// The kernel alone.
    kernel: Part<'a>,
}

pub(super) struct Parts<'a> {
    steps: Vec<KernelStep<'a>>,
    rest: Part<'a>,
}

impl Parts<'_> {
    /// Runs every part once. `around` is given each kernel's index and launch, and may run the kernel itself.
    pub fn run(&self, mut around: impl FnMut(usize, &Launch, &mut dyn FnMut() -> Result<()>)) -> Result<()> {
        for (index, step) in self.steps.iter().enumerate() {
            step.before.run()?;
            let mut has_run = false;
            let mut run_once = || {
                if has_run {
                    return Ok(());
                }
                has_run = true;
                step.kernel.run()
            };
            around(index, &step.launch, &mut run_once);
            run_once()?;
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
