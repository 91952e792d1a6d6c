//! The application's executable graphs. The runtime tells nothing of what one holds, so each is read as it is made.

use super::paused::Arg::{self, At, Value};
use super::paused::{Paused, half_word, word};
use crate::error::{Result, require};
use hiptime_preload::protocol::{Launch, SCRATCH_BYTES, Shape};
use std::collections::{HashMap, HashSet};

pub(super) const KERNEL_NODE: u32 = 0;
const GRAPH_NODE: u32 = 4;
/// The size of `hipKernelNodeParams`.
const PARAMS_BYTES: usize = 64;

#[derive(Clone)]
pub(super) struct GraphKernel {
    pub symbol: String,
    /// Its arguments last only as long as the node that it was read from.
    pub launch: Launch,
}

#[derive(Clone)]
pub(super) struct Node {
    pub handle: u64,
    /// Its own, or those of its child graph.
    pub kernels: Vec<GraphKernel>,
    /// Its `hipGraphNodeType`.
    pub kind: Option<u32>,
    pub is_enabled: bool,
}

#[derive(Clone)]
pub(super) struct Graph {
    /// Each after those that it depends on.
    pub nodes: Vec<Node>,
    /// Whether its nodes can run in only that order.
    pub is_chain: bool,
}

/// What a call did to an executable graph.
pub(super) enum Change {
    /// It was made or updated from the graph at this handle.
    Whole {
        source: u64,
        graph: Graph,
        is_update: bool,
    },
    /// With the address of the `hipKernelNodeParams`.
    Kernel {
        node: u64,
        params: u64,
        kernel: GraphKernel,
    },
    Enabled {
        node: u64,
        is_enabled: bool,
    },
    Destroyed,
    /// Only parameters of other nodes than kernels, unless the function is one for any node.
    Other {
        may_change_kernels: bool,
    },
}

fn launch_of(params: &[u8]) -> Launch {
    let sizes = |offset: usize| [0, 4, 8].map(|axis| half_word(params, offset + axis));
    let block = sizes(0);
    let grid = sizes(32);
    let shared_bytes = half_word(params, 56);
    let shape = Shape::of_blocks(grid, block, shared_bytes);
    Launch {
        function: word(params, 24),
        parameters: word(params, 48),
        extra: word(params, 16),
        shape,
        ..Default::default()
    }
}

fn words(bytes: &[u8]) -> Vec<u64> {
    crate::DType::U64.elements(bytes).collect()
}

/// The handles of a graph's nodes or edges come back in one reply, whose size is limited.
fn checked_count(count: u64) -> Result<usize> {
    const MOST: u64 = SCRATCH_BYTES as u64 / 16 - 1;
    require!(count <= MOST, "a graph has more than {MOST} nodes or edges");
    Ok(count as usize)
}

/// The arguments of a function that tells one thing about a node.
fn query_of(node: &u64) -> [Arg; 2] {
    [Value(*node), At(0)]
}

/// Whether an edge leads from each node to the next. `edges` is as [`Paused::edges_of`] gives it.
fn is_linked_in_order(nodes: &[u64], edges: &[u64]) -> bool {
    let (from, to) = edges.split_at(edges.len() / 2);
    let edges: HashSet<_> = from.iter().zip(to).collect();
    nodes.windows(2).all(|pair| edges.contains(&(&pair[0], &pair[1])))
}

impl Paused {
    pub fn nodes_of(&self, graph: u64) -> Result<Vec<u64>> {
        let count = word(&self.call("hipGraphGetNodes", &[Value(graph), Value(0), At(0)], &[0; 8], 8)?, 0);
        let output_bytes = 8 + 8 * checked_count(count)?;
        let arguments = [Value(graph), At(8), At(0)];
        let output = self.call("hipGraphGetNodes", &arguments, &count.to_le_bytes(), output_bytes)?;
        Ok(words(&output[8..]))
    }

    /// The nodes that each edge leads from, and then those that it leads to.
    pub fn edges_of(&self, graph: u64) -> Result<Vec<u64>> {
        let count = word(&self.call("hipGraphGetEdges", &[Value(graph), Value(0), Value(0), At(0)], &[0; 8], 8)?, 0);
        let arguments = [Value(graph), At(8), At(8 + 8 * count), At(0)];
        let output_bytes = 8 + 16 * checked_count(count)?;
        let output = self.call("hipGraphGetEdges", &arguments, &count.to_le_bytes(), output_bytes)?;
        Ok(words(&output[8..]))
    }

    pub fn kernel_node(&self, node: u64) -> Result<Launch> {
        Ok(launch_of(&self.call("hipGraphKernelNodeGetParams", &[Value(node), At(0)], &[], PARAMS_BYTES)?))
    }

    /// The nodes with their kinds, and no kernels yet.
    fn bare_nodes(&self, handles: &[u64]) -> Result<Vec<Node>> {
        let outputs = self.call_each("hipGraphNodeGetType", handles, query_of, 4)?;
        let mut nodes = Vec::new();
        for (&handle, output) in handles.iter().zip(outputs) {
            let kind = output.map(|output| half_word(&output, 0));
            nodes.push(Node { handle, kernels: Vec::new(), kind, is_enabled: true });
        }
        Ok(nodes)
    }

    fn cached_symbol(&self, function: u64, symbols: &mut HashMap<u64, String>) -> Result<String> {
        if let Some(symbol) = symbols.get(&function) {
            return Ok(symbol.clone());
        }
        let symbol = self.kernel_symbol(function)?;
        symbols.insert(function, symbol.clone());
        Ok(symbol)
    }

    fn read_graph(&self, graph: u64, symbols: &mut HashMap<u64, String>) -> Result<Graph> {
        let handles = self.nodes_of(graph)?;
        let mut is_chain = is_linked_in_order(&handles, &self.edges_of(graph)?);
        let mut nodes = self.bare_nodes(&handles)?;
        let kernel_nodes: Vec<u64> =
            nodes.iter().filter(|node| node.kind == Some(KERNEL_NODE)).map(|node| node.handle).collect();
        let mut kernel_params =
            self.call_each("hipGraphKernelNodeGetParams", &kernel_nodes, query_of, PARAMS_BYTES)?.into_iter();
        for node in &mut nodes {
            if node.kind == Some(GRAPH_NODE) {
                let output = self.call("hipGraphChildGraphNodeGetGraph", &query_of(&node.handle), &[], 8)?;
                let child = self.read_graph(word(&output, 0), symbols)?;
                is_chain &= child.is_chain;
                node.kernels.extend(child.kernels().map(|(_, kernel)| kernel.clone()));
            } else if node.kind == Some(KERNEL_NODE)
                && let Some(params) = kernel_params.next().flatten()
            {
                let launch = launch_of(&params);
                let symbol = self.cached_symbol(launch.function, symbols)?;
                node.kernels.push(GraphKernel { symbol, launch });
            }
        }
        Ok(Graph { nodes, is_chain })
    }

    /// The executable graph that the function which has just returned changed, and how.
    pub fn graph_change(&self) -> Result<Option<(u64, Change)>> {
        let [first, second, third, _, fifth] = self.pause.arguments;
        let name = self.name.as_str();
        if name.starts_with("hipGraphInstantiate") {
            let executable = self.read_word(first)?;
            let graph = self.read_graph(third, &mut HashMap::new())?;
            return Ok(Some((executable, Change::Whole { source: third, graph, is_update: false })));
        }
        let change = match name {
            "hipGraphExecUpdate" => {
                let has_failed = half_word(&self.read(fifth, 4)?, 0) != 0;
                if has_failed {
                    return Ok(None);
                }
                let graph = self.read_graph(second, &mut HashMap::new())?;
                Change::Whole { source: second, graph, is_update: true }
            }
            "hipGraphExecKernelNodeSetParams" => {
                let launch = launch_of(&self.read(third, PARAMS_BYTES as u64)?);
                let kernel = GraphKernel { symbol: self.kernel_symbol(launch.function)?, launch };
                Change::Kernel { node: second, params: third, kernel }
            }
            "hipGraphNodeSetEnabled" => Change::Enabled { node: second, is_enabled: third as u32 != 0 },
            "hipGraphExecDestroy" => Change::Destroyed,
            _ if name.contains("GraphExec") && name.contains("Set") => {
                Change::Other { may_change_kernels: name.contains("ChildGraph") || name.contains("ExecNode") }
            }
            _ => return Ok(None),
        };
        Ok(Some((first, change)))
    }
}

impl Graph {
    /// Those that a launch runs, each with its node's index.
    pub fn kernels(&self) -> impl Iterator<Item = (usize, &GraphKernel)> {
        let enabled = self.nodes.iter().enumerate().filter(|(_, node)| node.is_enabled);
        enabled.flat_map(|(index, node)| node.kernels.iter().map(move |kernel| (index, kernel)))
    }

    pub fn index_of(&self, handle: u64) -> Option<usize> {
        self.nodes.iter().position(|node| node.handle == handle)
    }

    /// `None` if it is gone, or no longer known.
    pub fn after(before: Option<Graph>, change: &Change) -> Option<Graph> {
        match change {
            Change::Whole { graph, is_update, .. } => {
                let mut graph = graph.clone();
                if *is_update && let Some(before) = before {
                    // The application goes on naming the nodes as it did.
                    for (node, old) in graph.nodes.iter_mut().zip(before.nodes) {
                        node.handle = old.handle;
                        node.is_enabled = old.is_enabled;
                    }
                }
                Some(graph)
            }
            Change::Kernel { node, kernel, .. } => {
                let mut graph = before?;
                let index = graph.index_of(*node)?;
                graph.nodes[index].kernels = vec![kernel.clone()];
                Some(graph)
            }
            Change::Enabled { node, is_enabled } => {
                let mut graph = before?;
                let index = graph.index_of(*node)?;
                graph.nodes[index].is_enabled = *is_enabled;
                Some(graph)
            }
            Change::Other { may_change_kernels: false } => before,
            Change::Other { may_change_kernels: true } | Change::Destroyed => None,
        }
    }
}
