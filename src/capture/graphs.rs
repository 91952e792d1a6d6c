//! The application's executable graphs. The runtime tells nothing of what one holds, so each is read as it is made.

use super::paused::Arg::{At, Value};
use super::paused::{Paused, half_word, word};
use crate::error::Result;
use hiptime_preload::protocol::{Launch, Shape};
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
    let shape = Shape::of_blocks(sizes(32), sizes(0), half_word(params, 56));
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

impl Paused {
    pub fn nodes_of(&self, graph: u64) -> Result<Vec<u64>> {
        let count = word(&self.call("hipGraphGetNodes", &[Value(graph), Value(0), At(0)], &[0; 8], 8)?, 0);
        let bytes = 8 + 8 * self.fitting(count)?;
        Ok(words(&self.call("hipGraphGetNodes", &[Value(graph), At(8), At(0)], &count.to_le_bytes(), bytes)?[8..]))
    }

    /// The nodes that each edge leads from, and then those that it leads to.
    pub fn edges_of(&self, graph: u64) -> Result<Vec<u64>> {
        let count = word(&self.call("hipGraphGetEdges", &[Value(graph), Value(0), Value(0), At(0)], &[0; 8], 8)?, 0);
        let (arguments, bytes) = ([Value(graph), At(8), At(8 + 8 * count), At(0)], 8 + 16 * self.fitting(count)?);
        Ok(words(&self.call("hipGraphGetEdges", &arguments, &count.to_le_bytes(), bytes)?[8..]))
    }

    fn fitting(&self, count: u64) -> Result<usize> {
        const MOST: u64 = hiptime_preload::protocol::SCRATCH_BYTES as u64 / 16 - 1;
        crate::error::require!(count <= MOST, "a graph has more than {MOST} nodes or edges");
        Ok(count as usize)
    }

    pub fn kernel_node(&self, node: u64) -> Result<Launch> {
        Ok(launch_of(&self.call("hipGraphKernelNodeGetParams", &[Value(node), At(0)], &[], PARAMS_BYTES)?))
    }

    fn read_graph(&self, graph: u64, symbols: &mut HashMap<u64, String>) -> Result<Graph> {
        let (handles, edges) = (self.nodes_of(graph)?, self.edges_of(graph)?);
        let (from, to) = edges.split_at(edges.len() / 2);
        let edges = HashSet::<_>::from_iter(from.iter().zip(to));
        let mut is_chain = handles.windows(2).all(|pair| edges.contains(&(&pair[0], &pair[1])));
        let of_node = |node: &u64| [Value(*node), At(0)];
        let kinds = self.call_each("hipGraphNodeGetType", &handles, of_node, 4)?;
        let kinds = Vec::from_iter(
            handles.into_iter().zip(kinds.iter().map(|kind| kind.as_ref().map(|kind| half_word(kind, 0)))),
        );
        let kernel_nodes =
            Vec::from_iter(kinds.iter().filter(|(_, kind)| *kind == Some(KERNEL_NODE)).map(|(node, _)| *node));
        let mut params =
            self.call_each("hipGraphKernelNodeGetParams", &kernel_nodes, of_node, PARAMS_BYTES)?.into_iter();
        let mut nodes = Vec::new();
        for (handle, kind) in kinds {
            let mut kernels = Vec::new();
            if kind == Some(GRAPH_NODE) {
                let child = word(&self.call("hipGraphChildGraphNodeGetGraph", &of_node(&handle), &[], 8)?, 0);
                let child = self.read_graph(child, symbols)?;
                is_chain &= child.is_chain;
                kernels.extend(child.kernels().map(|(_, kernel)| kernel.clone()));
            } else if kind == Some(KERNEL_NODE)
                && let Some(launch) = params.next().flatten().as_deref().map(launch_of)
            {
                let symbol =
                    symbols.get(&launch.function).cloned().map_or_else(|| self.kernel_symbol(launch.function), Ok)?;
                symbols.insert(launch.function, symbol.clone());
                kernels.push(GraphKernel { symbol, launch });
            }
            nodes.push(Node { handle, kernels, kind, is_enabled: true });
        }
        Ok(Graph { nodes, is_chain })
    }

    /// The executable graph that the function which has just returned changed, and how.
    pub fn graph_change(&self) -> Result<Option<(u64, Change)>> {
        let ([first, second, third, _, fifth], name) = (self.pause.arguments, self.name.as_str());
        let whole = |source, is_update| {
            Ok(Change::Whole { source, graph: self.read_graph(source, &mut HashMap::new())?, is_update })
        };
        let change = match name {
            _ if name.starts_with("hipGraphInstantiate") => {
                return Ok(Some((self.read_word(first)?, whole(third, false)?)));
            }
            "hipGraphExecUpdate" if half_word(&self.read(fifth, 4)?, 0) == 0 => whole(second, true),
            "hipGraphExecKernelNodeSetParams" => {
                let launch = launch_of(&self.read(third, PARAMS_BYTES as u64)?);
                let kernel = GraphKernel { symbol: self.kernel_symbol(launch.function)?, launch };
                Ok(Change::Kernel { node: second, params: third, kernel })
            }
            "hipGraphNodeSetEnabled" => Ok(Change::Enabled { node: second, is_enabled: third as u32 != 0 }),
            "hipGraphExecDestroy" => Ok(Change::Destroyed),
            _ if name.contains("GraphExec") && name.contains("Set") => {
                Ok(Change::Other { may_change_kernels: name.contains("ChildGraph") || name.contains("ExecNode") })
            }
            _ => return Ok(None),
        };
        change.map(|change| Some((first, change)))
    }
}

impl Graph {
    /// Those that a launch runs, each with its node's place.
    pub fn kernels(&self) -> impl Iterator<Item = (usize, &GraphKernel)> {
        let enabled = self.nodes.iter().enumerate().filter(|(_, node)| node.is_enabled);
        enabled.flat_map(|(place, node)| node.kernels.iter().map(move |kernel| (place, kernel)))
    }

    pub fn place_of(&self, node: u64) -> Option<usize> {
        self.nodes.iter().position(|known| known.handle == node)
    }

    /// `None` if it is gone, or no longer known.
    pub fn after(known: Option<Graph>, change: &Change) -> Option<Graph> {
        match (change, known) {
            (Change::Whole { graph, is_update: true, .. }, Some(old)) => {
                // The application goes on naming the nodes as it did.
                let mut graph = graph.clone();
                for (node, old) in graph.nodes.iter_mut().zip(old.nodes) {
                    (node.handle, node.is_enabled) = (old.handle, old.is_enabled);
                }
                Some(graph)
            }
            (Change::Whole { graph, .. }, _) => Some(graph.clone()),
            (Change::Kernel { node, kernel, .. }, Some(mut graph)) => {
                let place = graph.place_of(*node)?;
                graph.nodes[place].kernels = vec![kernel.clone()];
                Some(graph)
            }
            (Change::Enabled { node, is_enabled }, Some(mut graph)) => {
                let place = graph.place_of(*node)?;
                graph.nodes[place].is_enabled = *is_enabled;
                Some(graph)
            }
            (Change::Other { may_change_kernels: false }, known) => known,
            _ => None,
        }
    }
}
