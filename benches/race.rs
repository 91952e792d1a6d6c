//! The race beside other autotuners' protocols, which measure every candidate in full.
//!
//! `cargo bench --bench race -- [whole] [subsets] [scale] [FOLDER OF RECORDINGS]`

#[allow(dead_code, reason = "the protocols for a single kernel are the peers benchmark's")]
mod protocols;
#[allow(dead_code, reason = "only the device is needed here")]
#[path = "../tests/simulation/mod.rs"]
mod simulation;
mod support;

use hiptime::sampling::{Recording, Request, Sampler, race_with};
use hiptime::{Error, Method, Result, Time};
use protocols::{PLAIN_LOOP, Protocol, kernel_tuner, migraphx, triton};
use rand::SeedableRng;
use rand::rngs::StdRng;
use simulation::{Kernel, Simulation, seeded};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;
use support::{Arguments, Recorded, geometric_mean, mean, percent, row, table, target, true_times_us};

const PEERS: [Protocol; 4] = [kernel_tuner::DEFAULT, triton::AUTOTUNE, migraphx::TUNING, PLAIN_LOOP];

const SUBSETS: u64 = 1000;
const SUBSET_SIZE: usize = 100;

fn main() -> Result<()> {
    let arguments = Arguments::read(&["whole", "subsets", "scale"]);
    let needs_recordings = arguments.wants("whole") || arguments.wants("subsets");
    let recordings = if needs_recordings { arguments.recordings()? } else { Vec::new() };
    if arguments.wants("whole") && !recordings.is_empty() {
        whole(&recordings)?;
    }
    if arguments.wants("subsets") && !recordings.is_empty() {
        subsets(&recordings)?;
    }
    if arguments.wants("scale") {
        scale()?;
    }
    Ok(())
}

/// How a tuner did on one space.
#[derive(Clone, Copy)]
struct Pick {
    /// How much slower than the best the pick truly is, as a fraction.
    regret: f64,
    /// Device time over the floor, which is one launch of each candidate.
    cost: f64,
}

/// The race's pick, then each peer's.
fn picks(space: &Recording, seed: u64) -> Result<Vec<Pick>> {
    let truths = true_times_us(space);
    let best_us = truths.iter().copied().fold(f64::INFINITY, f64::min);
    let mut fresh = space.clone();
    let first_launch = |candidate| Ok(fresh.sample(candidate, &Request::new(Method::Events, 1, 1))?.device_us);
    let floor_us = (0..space.len()).map(first_launch).sum::<Result<f64>>()?;
    let pick =
        |winner: usize, device_us: f64| Pick { regret: truths[winner] / best_us - 1.0, cost: device_us / floor_us };

    let report = race_with(&mut space.clone(), space.len(), &seeded(seed))?;
    let winner = report.results.iter().position(|result| Some(result) == report.best.as_ref());
    let winner = winner.ok_or_else(|| Error::Input("the race has no winner".into()))?;
    let mut picks = vec![pick(winner, report.results.iter().map(|result| result.device_ms * 1e3).sum())];
    for peer in PEERS {
        let mut fresh = space.clone();
        let figures = (0..space.len()).map(|candidate| peer.run(&mut fresh, candidate)).collect::<Result<Vec<_>>>()?;
        let winner = (0..space.len()).min_by(|&a, &b| figures[a].time_us.total_cmp(&figures[b].time_us));
        picks.push(pick(winner.unwrap_or_default(), figures.iter().map(|figure| figure.device_us).sum()));
    }
    Ok(picks)
}

fn columns() -> impl Iterator<Item = &'static str> {
    ["recording", "hiptime"].into_iter().chain(PEERS.map(|peer| peer.name))
}

fn whole(recordings: &[Recorded]) -> Result<()> {
    table("Whole recordings: the pick over the best, device time over the floor", columns());
    let (mut ours, mut amd_costs) = (Vec::new(), Vec::new());
    for recorded in recordings {
        let picks = picks(&recorded.recording, 0)?;
        row(&recorded.name, picks.iter().map(|pick| format!("+{:.2}%, {:.2}×", 100.0 * pick.regret, pick.cost)));
        ours.push(picks[0]);
        amd_costs.extend(recorded.is_amd.then_some(picks[0].cost));
    }
    target("each pick within 1% of the best", ours.iter().all(|pick| pick.regret <= 0.01));
    target("at most 3× the floor on any", ours.iter().all(|pick| pick.cost <= 3.0));
    cost_target(&amd_costs, 1.5);
    Ok(())
}

fn subsets(recordings: &[Recorded]) -> Result<()> {
    let title = format!("{SUBSETS} subsets of {SUBSET_SIZE}: picks within 1% of the best, device time over the floor");
    table(&title, columns());
    let (mut amd_shares, mut amd_costs) = (Vec::new(), Vec::new());
    for Recorded { name, is_amd, recording } in recordings {
        let on_subset = |seed| {
            let size = SUBSET_SIZE.min(recording.len());
            let chosen = rand::seq::index::sample(&mut StdRng::seed_from_u64(seed), recording.len(), size);
            picks(&recording.subset(&chosen.into_vec()), seed)
        };
        let rounds = (0..SUBSETS).map(on_subset).collect::<Result<Vec<_>>>()?;
        let score = |tuner: usize| {
            let is_near = |picks: &Vec<Pick>| f64::from(picks[tuner].regret <= 0.01);
            let (near, costs): (Vec<_>, Vec<_>) =
                rounds.iter().map(|picks| (is_near(picks), picks[tuner].cost)).unzip();
            (mean(&near), geometric_mean(&costs))
        };
        row(name, (0..=PEERS.len()).map(score).map(|(near, cost)| format!("{}, {cost:.2}×", percent(near))));
        if *is_amd {
            let (near, cost) = score(0);
            amd_shares.push(near);
            amd_costs.push(cost);
        }
    }
    if !amd_shares.is_empty() {
        target("within 1% in 99% of the subsets of each AMD recording", amd_shares.iter().all(|&near| near >= 0.99));
    }
    cost_target(&amd_costs, 3.0);
    Ok(())
}

fn cost_target(amd_costs: &[f64], most: f64) {
    if !amd_costs.is_empty() {
        let cost = geometric_mean(amd_costs);
        target(&format!("at most {most}× the floor in geometric mean on AMD GPUs ({cost:.2}×)"), cost <= most);
    }
}

/// A flat space is the most work, as nobody can be ruled out early.
fn scale() -> Result<()> {
    let columns = ["candidates", "wall time", "for each", "peak memory", "for each", "launches for each"];
    table("The race's own cost, on a simulated flat space with 1% noise", columns);
    let mut for_each = Vec::new();
    for candidates in [10_000, 100_000] {
        let mut device = Simulation::new(vec![Kernel::noisy(1000.0, 0.01); candidates], 0);
        let (before, started) = (HEAP.now.load(Relaxed), Instant::now());
        HEAP.peak.store(before, Relaxed);
        let report = race_with(&mut device, candidates, &seeded(0))?;
        let (wall, bytes) = (Time::from(started.elapsed()), (HEAP.peak.load(Relaxed) - before) as f64);
        let launches: u64 = report.results.iter().map(|result| result.launches).sum();
        let [micros_each, bytes_each, launches_each] =
            [wall.as_micros(), bytes, launches as f64].map(|total| total / candidates as f64);
        let cells = [
            wall.to_string(),
            Time::from_micros(micros_each).to_string(),
            format!("{:.1} MB", bytes / 1e6),
            format!("{bytes_each:.0} bytes"),
            format!("{launches_each:.2}"),
        ];
        row(&candidates.to_string(), cells);
        for_each.push([micros_each, bytes_each]);
    }
    let is_linear = for_each[0].iter().zip(for_each[1]).all(|(small, large)| large <= 2.0 * small);
    target("ten times the candidates take at most twice the time and memory for each", is_linear);
    Ok(())
}

/// The system's allocator, keeping count of the bytes in use.
struct CountedHeap {
    now: AtomicUsize,
    peak: AtomicUsize,
}

#[global_allocator]
static HEAP: CountedHeap = CountedHeap { now: AtomicUsize::new(0), peak: AtomicUsize::new(0) };

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for CountedHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.peak.fetch_max(self.now.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        self.now.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}
