//! Threads run one after another. This puts the paths of a wave's lanes side by side again, to find its requests.

use super::model::{Cost, LaneAccess, MemoryModel};
use super::regions::Regions;
use super::sites::{START, Sites};
use crate::results::Space;
use indexmap::IndexMap;

/// Of a longer path between two barriers, only the first visit to each further site is kept.
const LONGEST_PATH: usize = 1 << 16;

/// One step of a lane. A branch has no bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Visit {
    pub site: u32,
    pub region: u32,
    pub offset: u64,
    pub bytes: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub requests: f64,
    pub taken: f64,
    pub least: f64,
}

impl Totals {
    pub fn add(&mut self, other: Totals, weight: f64) {
        self.requests += weight * other.requests;
        self.taken += weight * other.taken;
        self.least += weight * other.least;
    }
}

/// What one site asked of one region.
#[derive(Default)]
pub(super) struct Tally {
    /// Of the first and the last block, which stand only for themselves.
    pub at_ends: Totals,
    pub in_middle: Totals,
    pub worst: Vec<LaneAccess>,
    worst_waste: u64,
}

/// How often lanes were at a site, and how many of those visits were kept.
#[derive(Clone, Default)]
pub(super) struct Visits {
    pub made: u64,
    pub kept: u64,
    /// The wave, by its number among those counted, and its lanes that have been here.
    lanes: (u64, u64),
}

#[derive(Clone, Default)]
struct Path {
    from: usize,
    visits: Vec<Visit>,
}

pub(super) struct Waves {
    paths: Vec<Path>,
    counted: u64,
    pub visits: Vec<Visits>,
    /// By site and region.
    pub tallies: IndexMap<(usize, usize), Tally>,
    pub is_in_middle: bool,
}

impl Waves {
    pub fn new(wave_size: usize) -> Self {
        let paths = vec![Path { from: START, visits: Vec::new() }; wave_size];
        Waves { paths, counted: 0, visits: Vec::new(), tallies: IndexMap::new(), is_in_middle: false }
    }

    #[inline]
    pub fn record(&mut self, lane: usize, from: usize, visit: Visit) {
        let site = visit.site as usize;
        if site >= self.visits.len() {
            self.visits.resize(site + 1, Visits::default());
        }
        let visits = &mut self.visits[site];
        let earlier_lanes = if visits.lanes.0 == self.counted { visits.lanes.1 } else { 0 };
        visits.lanes = (self.counted, earlier_lanes | 1 << lane);
        visits.made += 1;
        let path = &mut self.paths[lane];
        if path.visits.is_empty() {
            path.from = from;
        }
        if path.visits.len() < LONGEST_PATH || earlier_lanes >> lane & 1 == 0 {
            visits.kept += 1;
            path.visits.push(visit);
        }
    }

    /// Counts the requests of the wave whose lanes were recorded last, and forgets their paths.
    pub fn count(&mut self, sites: &mut Sites, regions: &Regions, model: &MemoryModel) {
        sites.rank();
        let mut paths = std::mem::take(&mut self.paths);
        let mut left = Vec::from_iter(paths.iter().map(|path| &path.visits[..]));
        let priority = |from: usize, rest: &[Visit]| rest.first().map(|next| sites.priority(from, next.site as usize));
        let mut priorities = Vec::from_iter(paths.iter().map(|path| priority(path.from, &path.visits)));
        let mut together = Vec::new();
        while let Some(lowest) = priorities.iter().flatten().copied().min() {
            together.clear();
            for (lane, rest) in left.iter_mut().enumerate() {
                if priorities[lane] == Some(lowest)
                    && let Some(visit) = rest.split_off_first()
                {
                    priorities[lane] = priority(visit.site as usize, rest);
                    together.extend((visit.bytes > 0).then_some((lane, *visit)));
                }
            }
            together.sort_by_key(|(_, visit)| visit.region);
            for request in together.chunk_by(|a, b| a.1.region == b.1.region) {
                self.tally(request, sites, regions, model);
            }
        }
        paths.iter_mut().for_each(|path| path.visits.clear());
        self.paths = paths;
        self.counted += 1;
    }

    fn tally(&mut self, lanes: &[(usize, Visit)], sites: &Sites, regions: &Regions, model: &MemoryModel) {
        let site = lanes[0].1.site as usize;
        let region = lanes[0].1.region as usize;
        let access =
            |&(lane, visit): &(usize, Visit)| LaneAccess { lane, offset: visit.offset, bytes: visit.bytes.into() };
        let request = Vec::from_iter(lanes.iter().map(access));
        let Cost { taken, least } = match regions.all[region].space {
            Some(Space::Lds) => model.lds_cost(sites.all[site].key.kind.unwrap_or_default(), &request),
            _ => model.global_cost(&request),
        };
        let tally = self.tallies.entry((site, region)).or_default();
        let totals = if self.is_in_middle { &mut tally.in_middle } else { &mut tally.at_ends };
        totals.add(Totals { requests: 1.0, taken: taken as f64, least: least as f64 }, 1.0);
        if (taken - least, request.len()) > (tally.worst_waste, tally.worst.len()) {
            tally.worst_waste = taken - least;
            tally.worst = request;
        }
    }
}
