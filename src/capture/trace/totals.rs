//! Each kernel's count and times at each launch shape, in memory that does not grow with the launches.

use super::origins::Origin;
use crate::code::{demangle, spellings};
use crate::key::{self, KeyBuilder};
use crate::results::{Benchmark, Clock, LaunchShape, Measurement, Method, Params, Traced};
use crate::stats::{Random, estimate, quantile, seeded};
use crate::text::join;
use hiptime_preload::protocol::Shape;
use indexmap::{IndexMap, IndexSet};
use rand::Rng;
use std::collections::HashMap;

/// The launches of a row that its median and percentiles come from.
const MOST_SAMPLES: usize = 256;
/// Further shapes share their kernel's row with no shape.
pub(super) const MOST_ROWS: usize = 50_000;

/// What tells the rows of one kernel's name apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub origin: Origin,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct RowKey {
    kernel: usize,
    variant: Option<Variant>,
}

/// A kernel's name, without spaces.
pub(super) struct Spellings {
    /// With its parameters.
    in_full: String,
    /// Without its namespaces, template arguments and parameters.
    identifier: String,
}

impl Spellings {
    pub fn identifier_is_in(&self, name: &str) -> bool {
        ["(", "<"].iter().any(|next| name.contains(&format!("{}{next}", self.identifier)))
    }

    pub fn full_name_ends(&self, name: &str) -> bool {
        !self.in_full.is_empty() && name.ends_with(&self.in_full)
    }
}

struct Row {
    first_launch: u64,
    launches: u64,
    timed: u64,
    total_ns: u64,
    shortest_ns: u64,
    longest_ns: u64,
    samples_us: Vec<f64>,
}

pub(super) struct Totals {
    /// Each symbol, with its launches so far.
    kernels: IndexMap<Box<[u8]>, u64>,
    rows: IndexMap<RowKey, Row>,
    spellings: HashMap<usize, Spellings>,
    random: Random,
}

pub(super) fn launch_shape(Shape { global, block, shared_bytes }: Shape) -> LaunchShape {
    let grid = [0, 1, 2].map(|axis| global[axis].div_ceil(block[axis].max(1).into()));
    LaunchShape { grid, block, shared_bytes }
}

/// `4x2`, without the last sizes that are 1.
fn sizes_text(sizes: [u64; 3]) -> String {
    let last = sizes.iter().rposition(|&size| size != 1).unwrap_or(0);
    join(&sizes[..=last], "x")
}

/// A record may name a kernel by its descriptor.
fn without_suffix(symbol: &[u8]) -> &[u8] {
    symbol.strip_suffix(b".kd").unwrap_or(symbol)
}

impl Totals {
    pub fn new() -> Self {
        Totals { kernels: IndexMap::new(), rows: IndexMap::new(), spellings: HashMap::new(), random: seeded(0) }
    }

    /// The index of the kernel with this symbol, which is added if it is new.
    pub fn kernel(&mut self, symbol: &[u8]) -> usize {
        if let Some(index) = self.find_kernel(symbol) {
            return index;
        }
        let (index, _) = self.kernels.insert_full(without_suffix(symbol).into(), 0);
        index
    }

    pub fn find_kernel(&self, symbol: &[u8]) -> Option<usize> {
        self.kernels.get_index_of(without_suffix(symbol))
    }

    pub fn spellings(&mut self, kernel: usize) -> &Spellings {
        self.spellings.entry(kernel).or_insert_with(|| {
            let [_, in_full, .., identifier] = spellings(&String::from_utf8_lossy(&self.kernels.keys()[kernel]));
            Spellings { in_full, identifier }
        })
    }

    pub fn symbol(&self, kernel: usize) -> String {
        String::from_utf8_lossy(&self.kernels.keys()[kernel]).into()
    }

    pub fn shape_of(&self, row: usize) -> Option<Shape> {
        self.rows.keys()[row].variant.map(|variant| variant.shape)
    }

    pub fn is_full(&self) -> bool {
        self.rows.len() >= MOST_ROWS
    }

    /// Counts a launch, and gives the index of its row.
    pub fn add_launch(&mut self, kernel: usize, variant: Option<Variant>) -> usize {
        let mut key = RowKey { kernel, variant };
        if self.is_full() && !self.rows.contains_key(&key) {
            key.variant = None;
        }
        let entry = self.rows.entry(key);
        let index = entry.index();
        let row = entry.or_insert(Row {
            first_launch: self.kernels[kernel],
            launches: 0,
            timed: 0,
            total_ns: 0,
            shortest_ns: u64::MAX,
            longest_ns: 0,
            samples_us: Vec::new(),
        });
        row.launches += 1;
        self.kernels[kernel] += 1;
        index
    }

    pub fn add_time(&mut self, row: usize, nanos: u64) {
        let row = &mut self.rows[row];
        row.timed += 1;
        row.total_ns = row.total_ns.saturating_add(nanos);
        row.shortest_ns = row.shortest_ns.min(nanos);
        row.longest_ns = row.longest_ns.max(nanos);
        // Every launch has the same chance to stay. Every k-th one would fall in step with a model's layers.
        if row.samples_us.len() < MOST_SAMPLES {
            row.samples_us.push(nanos as f64 / 1e3);
        } else if let Some(kept) = row.samples_us.get_mut(self.random.random_range(0..row.timed) as usize) {
            *kept = nanos as f64 / 1e3;
        }
    }

    /// For each kernel, the origins of its code in the order that they were seen.
    fn origins_by_kernel(&self) -> Vec<IndexSet<Origin>> {
        let mut origins = vec![IndexSet::new(); self.kernels.len()];
        for key in self.rows.keys() {
            if let Some(variant) = key.variant {
                origins[key.kernel].insert(variant.origin);
            }
        }
        origins
    }

    /// The largest total first.
    pub fn results(&self) -> Vec<Measurement> {
        let all_ns: f64 = self.rows.values().map(|row| row.total_ns as f64).sum();
        let names = Vec::from_iter((0..self.kernels.len()).map(|kernel| demangle(&self.symbol(kernel))));
        let origins = self.origins_by_kernel();
        let mut results = Vec::new();
        for (&RowKey { kernel, variant }, row) in &self.rows {
            let module = match variant {
                Some(Variant { origin, .. }) if origins[kernel].len() > 1 => origins[kernel].get_index_of(&origin),
                _ => None,
            };
            let traced = Traced {
                symbol: self.symbol(kernel),
                shape: variant.map(|variant| launch_shape(variant.shape)),
                module: module.map(|index| index as u64 + 1),
                share: row.total_ns as f64 / all_ns.max(1.0),
                timed: row.timed,
                spread_us: row.spread_us(),
                first_launch: row.first_launch,
            };
            results.push(row.result(names[kernel].clone(), traced));
        }
        results
            .sort_by(|left, right| right.device_ms.total_cmp(&left.device_ms).then(right.launches.cmp(&left.launches)));
        results
    }
}

impl Row {
    fn spread_us(&self) -> Option<[f64; 4]> {
        if self.timed == 0 {
            return None;
        }
        let shortest_us = self.shortest_ns as f64 / 1e3;
        let longest_us = self.longest_ns as f64 / 1e3;
        Some([shortest_us, quantile(&self.samples_us, 0.1), quantile(&self.samples_us, 0.9), longest_us])
    }

    fn result(&self, name: String, traced: Traced) -> Measurement {
        let mut params = Params::new();
        if let Some(LaunchShape { grid, block, shared_bytes }) = traced.shape {
            params.insert("grid".into(), crate::Param::Text(sizes_text(grid)));
            params.insert("block".into(), crate::Param::Text(sizes_text(block.map(u64::from))));
            params.insert("shared".into(), i64::from(shared_bytes).into());
        }
        // Two traces pair such kernels by their order, since their code is what may have changed.
        if let Some(module) = traced.module {
            params.insert("module".into(), (module as i64).into());
        }
        let key = KeyBuilder::<key::Benchmark>::new().add((&traced.symbol, Vec::from_iter(params.values()))).finish();
        let figure = if self.timed > 0 { Some(estimate(&self.samples_us)) } else { None };
        Measurement {
            name,
            method: Method::Trace,
            clock: Clock::Dispatch,
            time_us: figure.map(|figure| figure.median),
            ci95_us: figure.and_then(|figure| figure.interval),
            samples_us: self.samples_us.clone(),
            batch: 1,
            launches: self.launches,
            device_ms: self.total_ns as f64 / 1e6,
            benchmark: Some(Benchmark { key: key.to_string(), params: params.clone(), ..Default::default() }),
            params,
            traced: Some(Box::new(traced)),
            ..Default::default()
        }
    }
}
