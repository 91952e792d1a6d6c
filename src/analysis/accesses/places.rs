//! What was counted for a launch's sites, told by places in its source.

use super::model::{LaneAccess, MemoryModel};
use super::patterns::pattern;
use super::races::{Race, Touch};
use super::watcher::{Stray, Watcher};
use super::waves::Totals;
use crate::analysis::lines::SourcePlace;
use crate::results::{Access, AccessKind, Space};
use crate::text::count;
use indexmap::IndexMap;

/// Further from any buffer than this, an address has nothing to do with the nearest.
const NEAR_BYTES: u64 = 1 << 20;

/// A launch that has been watched.
pub(super) struct Watched<'a> {
    pub kernel: &'a str,
    pub watcher: &'a Watcher<'a>,
}

impl Watched<'_> {
    fn place(&self, site: usize) -> SourcePlace {
        let Watcher { source_map, sites, .. } = self.watcher;
        source_map.place(sites, sites.all[site].key)
    }

    pub fn line(&self, site: usize) -> String {
        let SourcePlace { file, line, .. } = self.place(site);
        format!("{file}:{line}")
    }

    fn kind(&self, site: usize) -> AccessKind {
        self.watcher.sites.all[site].key.kind.unwrap_or_default()
    }

    pub fn stray_in_words(&self, Stray { site, block, thread, address, bytes, nearest }: Stray) -> String {
        let region = &self.watcher.regions.all[nearest];
        let offset = i128::from(address) - i128::from(region.start);
        let place = if region.bytes == 0 {
            "in dynamic shared memory, of which the launch has none".into()
        } else if offset > -i128::from(NEAR_BYTES) && offset < i128::from(region.bytes + NEAR_BYTES) {
            format!("at byte {offset} of `{}`, which has {}", region.name, count(region.bytes, "byte"))
        } else {
            "far from every buffer".into()
        };
        let access = format!("{} {}", verb(self.kind(site)), count(bytes, "byte"));
        format!("at {}, thread {thread} of block {block} {access} {place}", self.line(site))
    }

    pub fn race_in_words(&self, Race { region, first, second }: Race) -> String {
        let act = |touch: Touch| format!("thread {} {} at {}", touch.thread, verb(touch.kind), self.line(touch.site));
        let name = &self.watcher.regions.all[region].name;
        format!("in `{name}`, {} what {}, with no barrier between", act(first), act(second))
    }
}

fn verb(kind: AccessKind) -> &'static str {
    match kind {
        AccessKind::Load => "loads",
        AccessKind::Store => "stores",
        _ => "updates",
    }
}

#[derive(PartialEq, Eq, Hash)]
struct PlaceKey {
    kernel: String,
    place: SourcePlace,
    buffer: String,
    space: Space,
    kind: AccessKind,
}

#[derive(Default)]
struct PlaceTotals {
    totals: Totals,
    is_scaled: bool,
    /// The worst request of the site that wastes the most, and that waste.
    worst: (f64, Vec<LaneAccess>),
}

/// The accesses of a program's launches.
#[derive(Default)]
pub(super) struct Places(IndexMap<PlaceKey, PlaceTotals>);

/// How many of a launch's blocks each sampled one in the middle stands for, and how many launches that one does.
pub(super) struct Weights {
    pub of_middle: f64,
    pub launches: f64,
}

impl Places {
    pub fn add(&mut self, watched: &Watched, weights: &Weights) {
        let Watcher { waves, regions, .. } = watched.watcher;
        for (&(site, region), tally) in &waves.tallies {
            let region = &regions.all[region];
            let key = PlaceKey {
                kernel: watched.kernel.into(),
                place: watched.place(site),
                buffer: region.name.clone(),
                space: region.space.unwrap_or_default(),
                kind: watched.kind(site),
            };
            let weight = weights.launches;
            let mut totals = tally.at_ends;
            totals.add(tally.in_middle, weights.of_middle);
            let place = self.0.entry(key).or_default();
            place.totals.add(totals, weight);
            place.is_scaled |= tally.is_sampled || weight != 1.0 || weights.of_middle != 1.0;
            let waste = weight * (totals.taken - totals.least);
            if waste > place.worst.0 || place.worst.1.is_empty() {
                place.worst = (waste, tally.worst.clone());
            }
        }
    }

    /// The worst first: by the cache lines, or the turns of LDS, that could be saved.
    pub fn finish(mut self, model: &MemoryModel) -> Vec<Access> {
        let waste = |key: &PlaceKey, PlaceTotals { totals, .. }: &PlaceTotals| {
            (totals.taken - totals.least) / if key.space == Space::Global { model.line_bytes as f64 } else { 1.0 }
        };
        self.0.sort_by(|key, totals, other, others| waste(other, others).total_cmp(&waste(key, totals)));
        self.0.into_iter().map(|(key, totals)| access(key, &totals, model)).collect()
    }
}

fn access(key: PlaceKey, PlaceTotals { totals, is_scaled, worst }: &PlaceTotals, model: &MemoryModel) -> Access {
    let PlaceKey { kernel, place, buffer, space, kind } = key;
    let mut access = Access::default();
    access.kernel = kernel;
    access.file = place.file;
    access.line = place.line;
    access.column = place.column;
    access.buffer = buffer;
    access.space = space;
    access.kind = kind;
    access.requests = totals.requests.round() as u64;
    access.efficiency = (space == Space::Global).then(|| totals.least / totals.taken);
    access.conflict_ways = (space == Space::Lds).then(|| totals.taken / totals.least);
    access.pattern = pattern(model, space, kind, &worst.1);
    access.is_exact = !is_scaled;
    access.arch = model.arch.clone();
    access
}
