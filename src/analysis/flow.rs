//! The loops of a graph of control flow, and an order in which each loop's nodes stand together.

use petgraph::Direction::Incoming;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

pub(super) struct Loop {
    /// Its header is the first.
    pub members: Vec<usize>,
    pub is_innermost: bool,
}

/// Every edge leads to a higher rank, or back to the header of a loop that it is in.
#[derive(Default)]
pub(super) struct Flow {
    pub ranks: Vec<usize>,
    /// Each comes before those inside it.
    pub loops: Vec<Loop>,
}

type Graph = DiGraphMap<usize, ()>;

impl Flow {
    /// The nodes are `0..nodes`. Of the ways into a loop, the lowest is its header.
    pub fn new(nodes: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut graph = Graph::new();
        for node in 0..nodes {
            graph.add_node(node);
        }
        graph.extend(edges);
        let mut flow = Flow { ranks: vec![0; nodes], loops: Vec::new() };
        let mut next_rank = 0;
        let mut pending = kosaraju_scc(&graph);
        while let Some(mut members) = pending.pop() {
            members.sort_unstable();
            let is_member = |node: &usize| members.binary_search(node).is_ok();
            let is_way_in = |node: &usize| !graph.neighbors_directed(*node, Incoming).all(|from| is_member(&from));
            let header = members.iter().position(is_way_in).unwrap_or(0);
            members[..=header].rotate_right(1);
            flow.ranks[members[0]] = next_rank;
            next_rank += 1;
            if is_loop(&graph, &members) {
                let inside = kosaraju_scc(&subgraph(&graph, &members[1..]));
                let is_innermost = !inside.iter().any(|part| is_loop(&graph, part));
                pending.extend(inside);
                flow.loops.push(Loop { members, is_innermost });
            }
        }
        flow
    }
}

fn is_loop(graph: &Graph, component: &[usize]) -> bool {
    component.len() > 1 || graph.contains_edge(component[0], component[0])
}

fn subgraph(graph: &Graph, sorted_nodes: &[usize]) -> Graph {
    let mut part = Graph::new();
    for &node in sorted_nodes {
        part.add_node(node);
        part.extend(graph.neighbors(node).filter(|to| sorted_nodes.binary_search(to).is_ok()).map(|to| (node, to)));
    }
    part
}

#[test]
fn a_loop_stands_together_and_what_leaves_it_comes_after() {
    // 1 to 4 are a loop around the loop of 2 and 3, and 5 is a way out from the middle.
    let flow = Flow::new(7, [(0, 1), (1, 2), (2, 5), (2, 3), (3, 2), (3, 4), (4, 1), (1, 6), (5, 6)]);
    assert_eq!(flow.ranks, [0, 1, 2, 3, 4, 5, 6]);
    let loops = Vec::from_iter(flow.loops.iter().map(|each| (each.members.clone(), each.is_innermost)));
    assert_eq!(loops, [(vec![1, 2, 3, 4], false), (vec![2, 3], true)]);
}
