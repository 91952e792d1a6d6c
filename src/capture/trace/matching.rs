//! A dispatch's record has no launch shape. This finds the launch that each one is of.

use super::origins::Origins;
use super::totals::{Totals, Variant};
use crate::capture::graphs::{Change, Graph, GraphKernel};
use hiptime_preload::protocol::Event;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

/// Far more than a runtime lets a process queue. Beyond it, the oldest launches' records are not coming.
const MOST_AWAITED: usize = 1 << 18;

/// A kernel that a call launches.
#[derive(Clone, Copy)]
struct Launched {
    kernel: usize,
    /// `None` if its record cannot be told from another variant's.
    variant: Option<Variant>,
}

/// A launch whose record has not come yet.
struct AwaitedLaunch {
    kernel: usize,
    row: usize,
}

struct AwaitedCall {
    launches: VecDeque<AwaitedLaunch>,
    /// Whether they may run side by side.
    may_overlap: bool,
}

/// The launch that a record is of.
struct Matched {
    row: usize,
    may_overlap: bool,
}

/// A dispatch with valid times. `kernel` and `row` are indices in the totals.
pub(super) struct TimedDispatch {
    pub kernel: usize,
    pub row: usize,
    pub begin_ns: u64,
    pub end_ns: u64,
}

struct TracedGraph {
    graph: Graph,
    /// Each kernel with its shape, once the graph has been launched as it is.
    kernels: Option<Arc<[Launched]>>,
}

/// For one process.
#[derive(Default)]
pub(super) struct Matcher {
    pub origins: Origins,
    graphs: HashMap<u64, TracedGraph>,
    /// By the call's number.
    awaited: BTreeMap<u64, AwaitedCall>,
    awaited_count: usize,
    /// By device and queue.
    last_ends_ns: HashMap<(u32, u32), u64>,
}

fn launches_in(graph: &Graph, origins: &Origins, totals: &mut Totals) -> Arc<[Launched]> {
    let mut launches = Vec::new();
    for (_, GraphKernel { symbol, launch }) in graph.kernels() {
        let kernel = totals.kernel(symbol.as_bytes());
        let variant = Variant { origin: origins.of(launch.function), shape: launch.shape };
        launches.push(Launched { kernel, variant: Some(variant) });
    }
    // Records tell the nodes of one kernel apart only by their order, which is open in a graph with branches.
    if !graph.is_chain {
        forget_mixed_variants(&mut launches);
    }
    launches.into()
}

/// Leaves a variant only to the kernels that have no other.
fn forget_mixed_variants(launches: &mut [Launched]) {
    let mut sole_variants = HashMap::new();
    for launch in launches.iter() {
        let sole_variant = sole_variants.entry(launch.kernel).or_insert(launch.variant);
        if *sole_variant != launch.variant {
            *sole_variant = None;
        }
    }
    for launch in launches {
        launch.variant = sole_variants[&launch.kernel];
    }
}

impl Matcher {
    pub fn new(process: u32) -> Self {
        Matcher { origins: Origins::new(process), ..Default::default() }
    }

    pub fn change_graph(&mut self, handle: u64, change: &Change) {
        let before = self.graphs.remove(&handle).map(|traced| traced.graph);
        if let Some(graph) = Graph::after(before, change) {
            self.graphs.insert(handle, TracedGraph { graph, kernels: None });
        }
    }

    /// Gives the dispatch, if the event is one and has valid times.
    pub fn add(&mut self, event: &Event, name: &[u8], totals: &mut Totals) -> Option<TimedDispatch> {
        match event.kind {
            Event::LAUNCH => {
                let variant = Variant { origin: self.origins.of(event.handle), shape: event.shape };
                let launched = Launched { kernel: totals.kernel(name), variant: Some(variant) };
                self.expect(event.call, &[launched], false, totals);
                None
            }
            Event::GRAPH_LAUNCH => {
                let TracedGraph { graph, kernels } = self.graphs.get_mut(&event.handle)?;
                let kernels = kernels.get_or_insert_with(|| launches_in(graph, &self.origins, totals)).clone();
                let has_branches = !graph.is_chain;
                self.expect(event.call, &kernels, has_branches, totals);
                None
            }
            // Some runtimes record a wait on a stream as a dispatch with no name.
            _ if name.is_empty() => None,
            _ => {
                let kernel = totals
                    .find_kernel(name)
                    .or_else(|| self.demangled_kernel(event.call, name, totals))
                    .unwrap_or_else(|| totals.kernel(name));
                self.add_dispatch(event, kernel, totals)
            }
        }
    }

    fn expect(&mut self, call: u64, kernels: &[Launched], may_overlap: bool, totals: &mut Totals) {
        if !kernels.is_empty() {
            let awaited = self.awaited.entry(call).or_insert(AwaitedCall { launches: VecDeque::new(), may_overlap });
            awaited.launches.reserve(kernels.len());
            for &Launched { kernel, variant } in kernels {
                let row = totals.add_launch(kernel, variant);
                awaited.launches.push_back(AwaitedLaunch { kernel, row });
            }
            self.awaited_count += kernels.len();
        }
        while self.awaited_count > MOST_AWAITED
            && let Some((_, oldest)) = self.awaited.pop_first()
        {
            self.awaited_count -= oldest.launches.len();
        }
    }

    /// HIP 7 names a graph's kernels demangled, and its demangler spells types in its own way.
    fn demangled_kernel(&self, call: u64, name: &[u8], totals: &mut Totals) -> Option<usize> {
        let awaited = self.awaited.get(&call)?;
        let name = String::from_utf8_lossy(name).replace(' ', "");
        let candidates = || awaited.launches.iter().map(|launch| launch.kernel);
        // In a chain it can only be the next of its name.
        if !awaited.may_overlap {
            return candidates().find(|&kernel| totals.spellings(kernel).identifier_is_in(&name));
        }
        if let Some(kernel) = candidates().find(|&kernel| totals.spellings(kernel).full_name_ends(&name)) {
            return Some(kernel);
        }
        let mut of_that_name = candidates().filter(|&kernel| totals.spellings(kernel).identifier_is_in(&name));
        let first = of_that_name.next()?;
        let is_unique = of_that_name.all(|other| other == first);
        is_unique.then_some(first)
    }

    fn take_awaited(&mut self, call: u64, kernel: usize) -> Option<Matched> {
        let awaited = self.awaited.get_mut(&call)?;
        let index = awaited.launches.iter().position(|launch| launch.kernel == kernel)?;
        let launch = awaited.launches.remove(index)?;
        let matched = Matched { row: launch.row, may_overlap: awaited.may_overlap };
        if awaited.launches.is_empty() {
            self.awaited.remove(&call);
        }
        self.awaited_count -= 1;
        Some(matched)
    }

    fn add_dispatch(&mut self, event: &Event, kernel: usize, totals: &mut Totals) -> Option<TimedDispatch> {
        let Matched { row, may_overlap } = match self.take_awaited(event.call, kernel) {
            Some(matched) => matched,
            None => Matched { row: totals.add_launch(kernel, None), may_overlap: false },
        };
        let [mut begin_ns, end_ns] = event.times_ns;
        if begin_ns == 0 || begin_ns > end_ns {
            return None;
        }
        // A begin may be stamped when the packet is read, while the kernel before it still runs.
        let last_end_ns = self.last_ends_ns.insert((event.device, event.queue), end_ns);
        if let Some(last_end_ns) = last_end_ns
            && last_end_ns <= end_ns
            && !may_overlap
        {
            begin_ns = begin_ns.max(last_end_ns);
        }
        totals.add_time(row, end_ns - begin_ns);
        Some(TimedDispatch { kernel, row, begin_ns, end_ns })
    }
}
