//! A dispatch's record has no launch shape. This finds the launch that each one is of.

use super::origins::Origins;
use super::totals::{Totals, Variant};
use crate::capture::graphs::{Change, Graph, GraphKernel};
use hiptime_preload::protocol::Event;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

/// Far more than a runtime lets a process queue. Beyond it, the oldest launches' records are not coming.
const MOST_AWAITED: usize = 1 << 18;

/// A launch's kernel, and its row in the totals.
type Awaited = (usize, usize);
/// A kernel's name, and which of its variants is launched if that is known.
type Launched = (usize, Option<Variant>);

struct KnownGraph {
    graph: Graph,
    /// Each kernel with its shape, once the graph has been launched as it is.
    kernels: Option<Arc<[Launched]>>,
}

/// For one process.
#[derive(Default)]
pub(super) struct Matcher {
    pub origins: Origins,
    graphs: HashMap<u64, KnownGraph>,
    /// By call: its launches, and whether they may run side by side.
    awaited: BTreeMap<u64, (VecDeque<Awaited>, bool)>,
    awaited_count: usize,
    /// By device and queue.
    last_ends_ns: HashMap<(u32, u32), u64>,
}

/// Records tell the nodes of one kernel apart only by their order, which is open in a graph with branches.
fn launches_in(graph: &Graph, origins: &Origins, totals: &mut Totals) -> Arc<[Launched]> {
    let mut launched = |GraphKernel { symbol, launch }: &GraphKernel| {
        (totals.kernel(symbol.as_bytes()), Variant { origin: origins.of(launch.function), shape: launch.shape })
    };
    let all = Vec::from_iter(graph.kernels().map(|(_, kernel)| launched(kernel)));
    let mut only = HashMap::new();
    for &(kernel, variant) in &all {
        only.entry(kernel).or_insert(Some(variant)).take_if(|known| *known != variant);
    }
    let known = |(kernel, variant)| (kernel, if graph.is_chain { Some(variant) } else { only[&kernel] });
    all.into_iter().map(known).collect()
}

impl Matcher {
    pub fn new(process: u32) -> Self {
        Matcher { origins: Origins::new(process), ..Default::default() }
    }

    pub fn change_graph(&mut self, handle: u64, change: &Change) {
        let graph = Graph::after(self.graphs.remove(&handle).map(|known| known.graph), change);
        self.graphs.extend(graph.map(|graph| (handle, KnownGraph { graph, kernels: None })));
    }

    /// For a dispatch with valid times, gives its kernel, its row and those times.
    pub fn add(&mut self, event: &Event, name: &[u8], totals: &mut Totals) -> Option<(Awaited, [u64; 2])> {
        match event.kind {
            Event::LAUNCH => {
                let variant = Variant { origin: self.origins.of(event.handle), shape: event.shape };
                self.expect(event.call, &[(totals.kernel(name), Some(variant))], false, totals);
            }
            Event::GRAPH_LAUNCH => {
                let KnownGraph { graph, kernels } = self.graphs.get_mut(&event.handle)?;
                let kernels = kernels.get_or_insert_with(|| launches_in(graph, &self.origins, totals)).clone();
                let has_branches = !graph.is_chain;
                self.expect(event.call, &kernels, has_branches, totals);
            }
            // Some runtimes record a wait on a stream as a dispatch with no name.
            _ if name.is_empty() => {}
            _ => {
                let kernel = totals.known_kernel(name).or_else(|| self.demangled_kernel(event.call, name, totals));
                return self.add_dispatch(event, kernel.unwrap_or_else(|| totals.kernel(name)), totals);
            }
        }
        None
    }

    fn expect(&mut self, call: u64, kernels: &[Launched], may_overlap: bool, totals: &mut Totals) {
        if !kernels.is_empty() {
            let (awaited, _) = self.awaited.entry(call).or_insert((VecDeque::new(), may_overlap));
            awaited.extend(kernels.iter().map(|&(kernel, variant)| (kernel, totals.add_launch(kernel, variant))));
            self.awaited_count += kernels.len();
        }
        while self.awaited_count > MOST_AWAITED
            && let Some((_, (oldest, _))) = self.awaited.pop_first()
        {
            self.awaited_count -= oldest.len();
        }
    }

    /// HIP 7 names a graph's kernels demangled, and its demangler spells types in its own way.
    fn demangled_kernel(&self, call: u64, name: &[u8], totals: &mut Totals) -> Option<usize> {
        let ((awaited, may_overlap), name) = (self.awaited.get(&call)?, String::from_utf8_lossy(name).replace(' ', ""));
        let kernels = || awaited.iter().map(|(kernel, _)| *kernel);
        let has_identifier =
            |[_, identifier]: &[String; 2]| ["(", "<"].iter().any(|next| name.contains(&format!("{identifier}{next}")));
        let is_in_full = |[in_full, _]: &[String; 2]| !in_full.is_empty() && name.ends_with(in_full);
        // In a chain it can only be the next of its name.
        if !may_overlap {
            return kernels().find(|&kernel| has_identifier(totals.spellings(kernel)));
        }
        kernels().find(|&kernel| is_in_full(totals.spellings(kernel))).or_else(|| {
            let mut of_that_name = kernels().filter(|&kernel| has_identifier(totals.spellings(kernel)));
            of_that_name.next().filter(|first| of_that_name.all(|other| other == *first))
        })
    }

    fn take_row(&mut self, call: u64, kernel: usize) -> Option<(usize, bool)> {
        let (awaited, may_overlap) = self.awaited.get_mut(&call)?;
        let (_, row) = awaited.remove(awaited.iter().position(|(known, _)| *known == kernel)?)?;
        let found = (row, *may_overlap);
        if awaited.is_empty() {
            self.awaited.remove(&call);
        }
        self.awaited_count -= 1;
        Some(found)
    }

    fn add_dispatch(&mut self, event: &Event, kernel: usize, totals: &mut Totals) -> Option<(Awaited, [u64; 2])> {
        let (row, may_overlap) =
            self.take_row(event.call, kernel).unwrap_or_else(|| (totals.add_launch(kernel, None), false));
        let [mut begin, end] = Some(event.times_ns).filter(|&[begin, end]| 0 < begin && begin <= end)?;
        // A begin may be stamped when the packet is read, while the kernel before it still runs.
        let before = self.last_ends_ns.insert((event.device, event.queue), end);
        begin = begin.max(before.filter(|&before| before <= end && !may_overlap).unwrap_or(0));
        totals.add_time(row, end - begin);
        Some(((kernel, row), [begin, end]))
    }
}
