//! Samples the requests of a wave whose paths are too long to keep.
//!
//! Every lane's k-th visit to a site is taken to be one request, as it is in a plain loop.

use super::sites::Visit;
use std::collections::BTreeMap;

/// So many requests of a site are kept, and so many more each time that their number doubles.
const KEPT: u64 = 1024;

#[derive(Default)]
struct SiteSample {
    visits_by_lane: Vec<u64>,
    /// By k.
    requests: BTreeMap<u64, Vec<(usize, Visit)>>,
}

#[derive(Default)]
pub(super) struct LongWave(Vec<SiteSample>);

/// The k-th request is among so many neighbours, of which one is kept.
fn window_of(ordinal: u64) -> u64 {
    1 << (ordinal / KEPT).max(1).ilog2()
}

/// It lies anywhere in its window, so that no period of the loop is missed.
fn is_kept(ordinal: u64) -> bool {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let window = window_of(ordinal);
    ordinal % window == ((ordinal / window).wrapping_mul(GOLDEN) >> 32) % window
}

impl LongWave {
    pub fn record(&mut self, lane: usize, visit: Visit) {
        if visit.bytes == 0 {
            return;
        }
        self.0.resize_with(self.0.len().max(visit.site as usize + 1), SiteSample::default);
        let SiteSample { visits_by_lane, requests } = &mut self.0[visit.site as usize];
        visits_by_lane.resize(visits_by_lane.len().max(lane + 1), 0);
        if is_kept(visits_by_lane[lane]) {
            requests.entry(visits_by_lane[lane]).or_default().push((lane, visit));
        }
        visits_by_lane[lane] += 1;
    }

    /// Each request that was kept, with how many it stands for.
    pub fn requests(self) -> impl Iterator<Item = (Vec<(usize, Visit)>, f64)> {
        self.0.into_iter().flat_map(|SiteSample { visits_by_lane, requests }| {
            let made = visits_by_lane.into_iter().max().unwrap_or(0);
            let scale = made as f64 / requests.keys().map(|&ordinal| window_of(ordinal)).sum::<u64>() as f64;
            requests.into_iter().map(move |(ordinal, lanes)| (lanes, scale * window_of(ordinal) as f64))
        })
    }
}
