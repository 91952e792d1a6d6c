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

struct Row {
    first_launch: u64,
    launches: u64,
    timed: u64,
    total_ns: u64,
    range_ns: [u64; 2],
    samples_us: Vec<f64>,
}

pub(super) struct Totals {
    /// Each symbol, with its launches so far.
    kernels: IndexMap<Box<[u8]>, u64>,
    rows: IndexMap<(usize, Option<Variant>), Row>,
    spellings: HashMap<usize, [String; 2]>,
    random: Random,
}

pub(super) fn launch_shape(Shape { global, block, shared_bytes }: Shape) -> LaunchShape {
    LaunchShape { grid: [0, 1, 2].map(|axis| global[axis].div_ceil(block[axis].max(1).into())), block, shared_bytes }
}

/// `4x2`, without the last sizes that are 1.
fn sizes_text(sizes: [u64; 3]) -> String {
    join(&sizes[..1 + sizes.iter().rposition(|&size| size != 1).unwrap_or(0)], "x")
}

/// A record may name a kernel by its descriptor.
fn without_suffix(symbol: &[u8]) -> &[u8] {
    symbol.strip_suffix(b".kd").unwrap_or(symbol)
}

impl Totals {
    pub fn new() -> Self {
        Totals { kernels: IndexMap::new(), rows: IndexMap::new(), spellings: HashMap::new(), random: seeded(0) }
    }

    /// The number of the kernel with this symbol.
    pub fn kernel(&mut self, symbol: &[u8]) -> usize {
        self.known_kernel(symbol).unwrap_or_else(|| self.kernels.insert_full(without_suffix(symbol).into(), 0).0)
    }

    pub fn known_kernel(&self, symbol: &[u8]) -> Option<usize> {
        self.kernels.get_index_of(without_suffix(symbol))
    }

    /// Its name without spaces: with its parameters, and then without all but its own identifier.
    pub fn spellings(&mut self, kernel: usize) -> &[String; 2] {
        self.spellings.entry(kernel).or_insert_with(|| {
            let [_, in_full, .., identifier] = spellings(&String::from_utf8_lossy(&self.kernels.keys()[kernel]));
            [in_full, identifier]
        })
    }

    pub fn symbol(&self, kernel: usize) -> String {
        String::from_utf8_lossy(&self.kernels.keys()[kernel]).into()
    }

    pub fn shape_of(&self, row: usize) -> Option<Shape> {
        self.rows.keys()[row].1.map(|variant| variant.shape)
    }

    pub fn is_full(&self) -> bool {
        self.rows.len() >= MOST_ROWS
    }

    /// Counts a launch, and gives the number of its row.
    pub fn add_launch(&mut self, kernel: usize, variant: Option<Variant>) -> usize {
        let has_room = !self.is_full() || self.rows.contains_key(&(kernel, variant));
        let entry = self.rows.entry((kernel, if has_room { variant } else { None }));
        let index = entry.index();
        let row = entry.or_insert(Row {
            first_launch: self.kernels[kernel],
            launches: 0,
            timed: 0,
            total_ns: 0,
            range_ns: [u64::MAX, 0],
            samples_us: Vec::new(),
        });
        row.launches += 1;
        self.kernels[kernel] += 1;
        index
    }

    pub fn add_time(&mut self, row: usize, nanos: u64) {
        let row = &mut self.rows[row];
        (row.timed, row.total_ns) = (row.timed + 1, row.total_ns.saturating_add(nanos));
        row.range_ns = [row.range_ns[0].min(nanos), row.range_ns[1].max(nanos)];
        // Every launch has the same chance to stay. Every k-th one would fall in step with a model's layers.
        if row.samples_us.len() < MOST_SAMPLES {
            row.samples_us.push(nanos as f64 / 1e3);
        } else if let Some(kept) = row.samples_us.get_mut(self.random.random_range(0..row.timed) as usize) {
            *kept = nanos as f64 / 1e3;
        }
    }

    /// The largest total first.
    pub fn results(&self) -> Vec<Measurement> {
        let all_ns: f64 = self.rows.values().map(|row| row.total_ns as f64).sum();
        let names = Vec::from_iter((0..self.kernels.len()).map(|kernel| demangle(&self.symbol(kernel))));
        let mut origins = vec![IndexSet::new(); self.kernels.len()];
        for (kernel, variant) in self.rows.keys() {
            origins[*kernel].extend(variant.map(|variant| variant.origin));
        }
        let result = |(&(kernel, variant), row): (&(usize, Option<Variant>), &Row)| {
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
            row.result(names[kernel].clone(), traced)
        };
        let mut results = Vec::from_iter(self.rows.iter().map(result));
        results.sort_by(|a, b| b.device_ms.total_cmp(&a.device_ms).then(b.launches.cmp(&a.launches)));
        results
    }
}

impl Row {
    fn spread_us(&self) -> Option<[f64; 4]> {
        let [least, most] = self.range_ns.map(|nanos| nanos as f64 / 1e3);
        (self.timed > 0).then(|| [least, quantile(&self.samples_us, 0.1), quantile(&self.samples_us, 0.9), most])
    }

    fn result(&self, name: String, traced: Traced) -> Measurement {
        let mut params = Params::new();
        if let Some(LaunchShape { grid, block, shared_bytes }) = traced.shape {
            params.insert("grid".into(), crate::Param::Text(sizes_text(grid)));
            params.insert("block".into(), crate::Param::Text(sizes_text(block.map(u64::from))));
            params.insert("shared".into(), i64::from(shared_bytes).into());
        }
        // Two traces pair such kernels by their order, since their code is what may have changed.
        params.extend(traced.module.map(|module| ("module".into(), (module as i64).into())));
        let key = KeyBuilder::<key::Benchmark>::new().add((&traced.symbol, Vec::from_iter(params.values()))).finish();
        let figure = (self.timed > 0).then(|| estimate(&self.samples_us));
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
