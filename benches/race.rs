//! The race beside other autotuners' protocols, which measure every candidate in full.
//!
//! `cargo bench --bench race -- [bursts] [whole] [subsets] [scale] [FOLDER OF RECORDINGS]`

#[allow(dead_code, reason = "the protocols for a single kernel are the peers benchmark's")]
mod protocols;
#[allow(dead_code, reason = "only the devices are needed here")]
#[path = "../tests/simulation/mod.rs"]
mod simulation;
#[allow(dead_code, reason = "the race makes no difference between makers")]
mod support;

use hiptime::sampling::{Recording, Request, Sampler, race_with};
use hiptime::{Error, Method, Result, Time};
use protocols::{PLAIN_LOOP, Protocol, kernel_tuner, migraphx, triton};
use rand::SeedableRng;
use rand::rngs::StdRng;
use simulation::{Bursts, Disturbed, Kernel, Simulation, best_lost, seeded, share};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;
use support::{Arguments, Recorded, geometric_mean, mean, percent, row, table, target, true_times_us};

const PEERS: [Protocol; 4] = [kernel_tuner::DEFAULT, triton::AUTOTUNE, migraphx::TUNING, PLAIN_LOOP];

const RACES: u64 = 1000;
const SUBSETS: u64 = 1000;
const SUBSET_SIZE: usize = 100;

fn main() -> Result<()> {
    let arguments = Arguments::read(&["bursts", "whole", "subsets", "scale"]);
    let needs_recordings = arguments.wants("whole") || arguments.wants("subsets");
    let recordings = if needs_recordings { arguments.recordings()? } else { Vec::new() };
    if arguments.wants("bursts") {
        bursts()?;
    }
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

fn bursts() -> Result<()> {
    let steps = [0.02, 0.1, 1.0];
    let title = format!("Races that lose the best, of {} in each cell", RACES as usize * steps.len());
    table(&title, ["delays", "4 candidates", "10", "30", "100"]);
    let mut worst: f64 = 0.0;
    for (label, bursts, has_target) in [
        ("a tenth 1 to 8 ms late, singly", Bursts::of(1.0), true),
        ("the same in bursts of 5", Bursts::of(5.0), true),
        ("in bursts of 20", Bursts::of(20.0), true),
        ("in bursts of 100", Bursts::of(100.0), true),
        ("in bursts of 30 that delay half", Bursts { density: 0.5, ..Bursts::of(30.0) }, true),
        ("a tenth 0.1 to 0.5 ms late, in bursts of 5", Bursts { delay_us: [100.0, 500.0], ..Bursts::of(5.0) }, false),
        ("a tenth 20 to 100 ms late, in bursts of 5", Bursts { delay_us: [2e4, 1e5], ..Bursts::of(5.0) }, false),
        ("three tenths 1 to 8 ms late, in bursts of 5", Bursts { share: 0.3, ..Bursts::of(5.0) }, false),
    ] {
        let mut cells = Vec::new();
        for candidates in [4, 10, 30, 100] {
            let shares = steps.map(|step| best_lost(candidates, step, bursts, RACES));
            let lost = mean(&shares.into_iter().collect::<Result<Vec<_>>>()?);
            worst = worst.max(if has_target { lost } else { 0.0 });
            cells.push(format!("{:.0}", lost * (RACES as usize * steps.len()) as f64));
        }
        row(label, cells);
    }
    target("at most 1 in 300 with a tenth of the launches 1 to 8 ms late", worst <= 1.0 / 300.0);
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
    let mut ours = Vec::new();
    for recorded in recordings {
        let picks = picks(&recorded.recording, 0)?;
        row(&recorded.name, picks.iter().map(|pick| format!("+{:.2}%, {:.2}×", 100.0 * pick.regret, pick.cost)));
        ours.push(picks[0]);
    }
    let cost = geometric_mean(&Vec::from_iter(ours.iter().map(|pick| pick.cost)));
    target("each pick within 1% of the best", ours.iter().all(|pick| pick.regret <= 0.01));
    target("at most 4× the floor on any", ours.iter().all(|pick| pick.cost <= 4.0));
    target(&format!("at most 2.5× the floor in geometric mean ({cost:.2}×)"), cost <= 2.5);
    Ok(())
}

/// A seeded subset of a recording.
fn subset(recording: &Recording, seed: u64) -> Recording {
    let size = SUBSET_SIZE.min(recording.len());
    recording.subset(&rand::seq::index::sample(&mut StdRng::seed_from_u64(seed), recording.len(), size).into_vec())
}

/// The share of subsets in which the pick is within 1% of the best, with a tenth of the launches 1 to 8 ms late.
fn near_when_disturbed(recording: &Recording) -> Result<f64> {
    share(SUBSETS, |seed| {
        let space = subset(recording, seed);
        let truths = true_times_us(&space);
        let report = race_with(&mut Disturbed::new(space, Bursts::of(5.0), seed), truths.len(), &seeded(seed))?;
        let winner = report.results.iter().position(|result| Some(result) == report.best.as_ref());
        Ok(winner.is_some_and(|winner| truths.iter().all(|truth| truths[winner] <= 1.01 * truth)))
    })
}

fn subsets(recordings: &[Recorded]) -> Result<()> {
    let title = format!("{SUBSETS} subsets of {SUBSET_SIZE}: picks within 1% of the best, device time over the floor");
    table(&title, columns().chain(["hiptime, disturbed"]));
    let mut shares = Vec::new();
    for Recorded { name, recording, .. } in recordings {
        let rounds = (0..SUBSETS).map(|seed| picks(&subset(recording, seed), seed)).collect::<Result<Vec<_>>>()?;
        let score = |tuner: usize| {
            let is_near = |picks: &Vec<Pick>| f64::from(picks[tuner].regret <= 0.01);
            let (near, costs): (Vec<_>, Vec<_>) =
                rounds.iter().map(|picks| (is_near(picks), picks[tuner].cost)).unzip();
            (mean(&near), geometric_mean(&costs))
        };
        let cells = (0..=PEERS.len()).map(score).map(|(near, cost)| format!("{}, {cost:.2}×", percent(near)));
        row(name, cells.chain([percent(near_when_disturbed(recording)?)]));
        shares.push(score(0).0);
    }
    target("within 1% in 99% of the subsets of each recording", shares.iter().all(|&near| near >= 0.99));
    Ok(())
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
