//! How good a candidate each strategy finds in so many trials, and what choosing costs.
//!
//! `cargo bench --bench search -- [quality] [batches] [starts] [peer] [cost] [FOLDER OF RECORDINGS]`
//!
//! `peer` needs a `python3` that has Kernel Tuner.

#[allow(dead_code, reason = "a search makes no difference between makers")]
mod support;

use anyhow::{Context as _, Result, ensure};
use hiptime::{Params, Search, SearchSpace, Strategy, TuneOptions};
use indexmap::IndexMap;
use std::collections::HashMap;
use std::time::Instant;
use support::{Arguments, Recorded, mean, row, table, target, true_times_us};

const SEEDS: u64 = 20;
const TRIALS: [usize; 3] = [50, 100, 200];

/// The share of the best speed after each number of trials.
type Shares = [f64; 3];

fn main() -> Result<()> {
    let arguments = Arguments::read(&["quality", "batches", "starts", "peer", "cost"]);
    if arguments.wants("cost") {
        cost()?;
    }
    let needs_recordings = ["quality", "batches", "starts", "peer"].iter().any(|section| arguments.wants(section));
    let recordings = if needs_recordings { arguments.recordings()? } else { Vec::new() };
    if recordings.is_empty() {
        return Ok(());
    }
    let model = (arguments.wants("quality") || arguments.wants("peer")).then(|| quality(&recordings)).transpose()?;
    if let Some(model) = model.filter(|_| arguments.wants("peer")) {
        peer(&recordings, model)?;
    }
    if arguments.wants("batches") {
        batches(&recordings)?;
    }
    if arguments.wants("starts") {
        starts(&recordings)?;
    }
    Ok(())
}

fn mean_of(all: &[Shares]) -> Shares {
    [0, 1, 2].map(|column| mean(&Vec::from_iter(all.iter().map(|shares| shares[column]))))
}

fn cells(shares: Shares) -> [String; 3] {
    shares.map(|share| format!("{share:.3}"))
}

/// The mean over the seeds, by the true time of the candidate that the race crowns. A search does not know how many
/// trials it has, so a shorter one is the start of the longest.
fn shares(space: &Recorded, trials: [usize; 3], change: impl Fn(&mut TuneOptions)) -> Result<Shares> {
    let (whole, key) = (&space.whole, |params: &Params| Vec::from_iter(params.values().cloned()));
    let places: HashMap<_, _> = (0..whole.len()).map(|place| (key(&whole.params(place)), place)).collect();
    let best_us = true_times_us(whole).into_iter().fold(f64::INFINITY, f64::min);
    let mut all = Vec::new();
    for seed in 0..SEEDS {
        let mut options = TuneOptions::default();
        (options.trials, options.options.seed) = (Some(trials[2]), seed);
        change(&mut options);
        let tried = Vec::from_iter(whole.tune(&options)?.results.iter().map(|result| places[&key(&result.params)]));
        let share = |count: usize| {
            let raced = whole.subset(&tried[..count.min(tried.len())]).tune(&TuneOptions::default()).ok()?;
            Some(best_us / whole.true_time(places[&key(&raced.best?.params)])?.as_micros())
        };
        all.push(trials.map(|count| share(count).unwrap_or(0.0)));
    }
    Ok(mean_of(&all))
}

fn quality(recordings: &[Recorded]) -> Result<Shares> {
    table("Share of the best speed", ["space", "candidates", "model, 50", "100", "200", "random, 50", "100", "200"]);
    let (mut model, mut random) = (Vec::new(), Vec::new());
    for space in recordings {
        let [own, blind] = [Strategy::Model, Strategy::Random]
            .map(|strategy| shares(space, TRIALS, |options| options.strategy = Some(strategy)));
        let (own, blind) = (own?, blind?);
        row(&space.name, [space.whole.len().to_string()].into_iter().chain(cells(own)).chain(cells(blind)));
        model.push(own);
        random.push(blind);
    }
    let all = mean_of(&model);
    row("mean", [String::new()].into_iter().chain(cells(all)).chain(cells(mean_of(&random))));
    target("0.95 after 100 trials", all[1] >= 0.95);
    target("0.985 after 200, and no space under 0.95", all[2] >= 0.985 && model.iter().all(|shares| shares[2] >= 0.95));
    Ok(all)
}

fn peer(recordings: &[Recorded], model: Shares) -> Result<()> {
    let mut by_strategy = IndexMap::<String, Vec<Shares>>::new();
    for space in recordings {
        let mut command = std::process::Command::new("python3");
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/kernel_tuner_search.py")).arg(&space.path);
        let output = command.arg(SEEDS.to_string()).args(TRIALS.map(|count| count.to_string())).output()?;
        ensure!(output.status.success(), "Kernel Tuner failed: {}", String::from_utf8_lossy(&output.stderr));
        let found: IndexMap<String, Shares> = serde_json::from_slice(&output.stdout)?;
        found.into_iter().for_each(|(strategy, shares)| by_strategy.entry(strategy).or_default().push(shares));
    }
    table("Beside Kernel Tuner: the mean over the spaces", ["strategy", "50", "100", "200"]);
    row("hiptime", cells(model));
    by_strategy.iter().for_each(|(strategy, all)| row(strategy, cells(mean_of(all))));
    let is_behind = |all: &Vec<Shares>| mean_of(all).iter().zip(model).all(|(theirs, own)| *theirs < own);
    target("ahead of each at 50, 100 and 200", by_strategy.values().all(is_behind));
    Ok(())
}

fn batches(recordings: &[Recorded]) -> Result<()> {
    table("With several candidates in flight: the mean over the spaces", ["in flight", "50", "100", "200"]);
    for jobs in [4, 16] {
        let all = recordings.iter().map(|space| shares(space, TRIALS, |options| options.jobs = Some(jobs)));
        row(&jobs.to_string(), cells(mean_of(&all.collect::<Result<Vec<_>>>()?)));
    }
    Ok(())
}

/// Each space starts from what 200 trials found on the other GPUs that have the same params.
fn starts(recordings: &[Recorded]) -> Result<()> {
    const FEW: [usize; 3] = [10, 25, 50];
    let mut options = TuneOptions::default();
    options.trials = Some(200);
    let winner = |space: &Recorded| Ok(space.whole.tune(&options)?.best.context("every candidate failed")?.params);
    let winners = recordings.iter().map(winner).collect::<Result<Vec<_>>>()?;
    table(
        "Starting from other GPUs' winners",
        ["space", "winners", "with them, 10", "25", "50", "without, 10", "25", "50"],
    );
    let (mut warm, mut cold) = (Vec::new(), Vec::new());
    for space in recordings {
        let is_kin = |other: &Recorded| other.name != space.name && other.whole.space() == space.whole.space();
        let others = recordings.iter().zip(&winners).filter(|(other, _)| is_kin(other));
        let first = Vec::from_iter(others.map(|(_, winner)| winner.clone()).take(6));
        if !first.is_empty() {
            let (with, without) =
                (shares(space, FEW, |options| options.first.clone_from(&first))?, shares(space, FEW, |_| ())?);
            row(&space.name, [first.len().to_string()].into_iter().chain(cells(with)).chain(cells(without)));
            warm.push(with);
            cold.push(without);
        }
    }
    row("mean", [String::new()].into_iter().chain(cells(mean_of(&warm))).chain(cells(mean_of(&cold))));
    Ok(())
}

fn cost() -> Result<()> {
    let began = Instant::now();
    let space = (0..12).try_fold(SearchSpace::default(), |space, axis| space.axis(format!("P{axis}"), 1..=10))?;
    let space = space.restrict("P0 * P1 * P2 <= 200")?.restrict("P3 % P4 == 0")?.restrict("P10 + P11 != P0")?;
    let (mut search, mut spent) = (Search::new(&space, 0)?, Vec::new());
    table("A space of 10¹² points, with three rules", ["proposal", "ms"]);
    for trial in 0..5000 {
        let asked = Instant::now();
        let params = search.ask()?.context("the space is used up")?;
        spent.push(if trial == 0 { began } else { asked }.elapsed().as_secs_f64() * 1e3);
        let off = |(axis, value): (usize, f64)| (value - (axis % 7 + 2) as f64).abs();
        let time = params.values().filter_map(|value| value.as_real()).enumerate().map(off).sum::<f64>();
        search.tell(&params, Some(10.0 + time))?;
    }
    // The model is fitted again only now and then, so a mean says more than any one proposal.
    let (first, early, late) = (spent[0], mean(&spent[300..500]), mean(&spent[4500..]));
    for (label, millis) in
        [("the first, with reading the space", first), ("300 to 500", early), ("4,500 to 5,000", late)]
    {
        row(label, [format!("{millis:.1}")]);
    }
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default();
    let peak_mb = peak.trim_end_matches("kB").trim().parse::<f64>()? / 1e3;
    target(&format!("the first within 2 s, and all in 200 MB ({peak_mb:.0} MB)"), first < 2e3 && peak_mb < 200.0);
    target("20 ms at 400 trials, and 100 ms at 5,000", early <= 20.0 && late <= 100.0);
    Ok(())
}
