//! Threads run one after another. This puts the paths of a wave's lanes side by side again, to find its requests.

use super::long_waves::LongWave;
use super::model::{Cost, LaneAccess, MemoryModel};
use super::regions::Regions;
use super::sites::{START, Sites, Visit};
use crate::results::Space;
use indexmap::IndexMap;

/// A wave that makes more visits between two barriers is only sampled.
const MOST_VISITS: usize = 1 << 22;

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
    pub is_sampled: bool,
}

#[derive(Clone, Default)]
struct Path {
    from: usize,
    visits: Vec<Visit>,
}

pub(super) struct Waves {
    paths: Vec<Path>,
    visits: usize,
    /// It takes the place of the paths once they are too long.
    long: Option<LongWave>,
    /// By site and region.
    pub tallies: IndexMap<(usize, usize), Tally>,
    pub is_in_middle: bool,
}

impl Waves {
    pub fn new(wave_size: usize) -> Self {
        let paths = vec![Path { from: START, visits: Vec::new() }; wave_size];
        Waves { paths, visits: 0, long: None, tallies: IndexMap::new(), is_in_middle: false }
    }

    #[inline]
    pub fn record(&mut self, lane: usize, from: usize, visit: Visit) {
        if let Some(long) = &mut self.long {
            return long.record(lane, visit);
        }
        let path = &mut self.paths[lane];
        if path.visits.is_empty() {
            path.from = from;
        }
        path.visits.push(visit);
        self.visits += 1;
        if self.visits == MOST_VISITS {
            let long = self.long.insert(LongWave::default());
            for (lane, path) in self.paths.iter_mut().enumerate() {
                std::mem::take(&mut path.visits).into_iter().for_each(|visit| long.record(lane, visit));
            }
        }
    }

    /// The lane's last access, if its path is kept.
    pub fn last_visit(&mut self, lane: usize) -> Option<&mut Visit> {
        self.paths[lane].visits.last_mut()
    }

    /// Counts the requests of the wave whose lanes were recorded last, and forgets their paths.
    pub fn count(&mut self, sites: &mut Sites, regions: &Regions, model: &MemoryModel) {
        for (mut lanes, weight) in self.long.take().into_iter().flat_map(LongWave::requests) {
            lanes.sort_by_key(|(lane, visit)| (visit.region, *lane));
            for request in lanes.chunk_by(|a, b| a.1.region == b.1.region) {
                self.tally(request, weight, sites, regions, model).is_sampled = true;
            }
        }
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
                self.tally(request, 1.0, sites, regions, model);
            }
        }
        paths.iter_mut().for_each(|path| path.visits.clear());
        self.paths = paths;
        self.visits = 0;
    }

    fn tally(
        &mut self,
        lanes: &[(usize, Visit)],
        weight: f64,
        sites: &Sites,
        regions: &Regions,
        model: &MemoryModel,
    ) -> &mut Tally {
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
        totals.add(Totals { requests: 1.0, taken: taken as f64, least: least as f64 }, weight);
        if (taken - least, request.len()) > (tally.worst_waste, tally.worst.len()) {
            tally.worst_waste = taken - least;
            tally.worst = request;
        }
        tally
    }
}
