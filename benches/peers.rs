//! `auto` and `compare` beside other tools' protocols, on the same workloads in the same run.
//!
//! `cargo bench --bench peers -- [cpu] [simulation] [replay] [FOLDER OF RECORDINGS]`

#[allow(dead_code, reason = "the tuning protocols are the race benchmark's")]
mod protocols;
#[allow(dead_code, reason = "bursts are the race benchmark's")]
#[path = "../tests/simulation/mod.rs"]
mod simulation;
#[allow(dead_code, reason = "only candidates that did not fail are measured")]
mod support;

use hiptime::sampling::{closure_sampler, measure_with};
use hiptime::{Clock, Context, Device, Options, Result, Time, Verdict, spin};
use protocols::{AUTO, Figure, PLAIN_LOOP, Protocol, migraphx, nvbench, triton};
use simulation::{Kernel, Simulation, coverage, share, verdict_share};
use std::time::Instant;
use support::{Arguments, Recorded, geometric_mean, mean, percent, row, sorted, table, target, true_times_us};

/// hiptime comes first, and MIGraphX, whose cost is the yardstick on recordings, second.
const PROTOCOLS: [Protocol; 5] = [AUTO, migraphx::DEFAULT, triton::DO_BENCH, nvbench::COLD, PLAIN_LOOP];

const SEEDS: u64 = 1000;

fn main() -> Result<()> {
    let arguments = Arguments::read(&["cpu", "simulation", "replay"]);
    if arguments.wants("cpu") {
        known_durations()?;
    }
    if arguments.wants("simulation") {
        cost_of_one_percent()?;
        the_two_clocks()?;
        intervals_and_verdicts()?;
    }
    if arguments.wants("replay") {
        replays(&arguments.recordings()?)?;
    }
    Ok(())
}

fn columns(first: &str) -> impl Iterator<Item = &str> {
    [first].into_iter().chain(PROTOCOLS.map(|protocol| protocol.name))
}

fn known_durations() -> Result<()> {
    let ctx = Context::open(Device::Cpu)?;
    table(&format!("Spin kernels on {}: error, device time", ctx.info()), columns("kernel"));
    let error_of_auto = |kernel_us: f64, host_us: f64| -> Result<f64> {
        let call = || {
            let began = Instant::now();
            while Time::from(began.elapsed()).as_micros() < host_us {}
            spin(&ctx, Time::from_micros(kernel_us))
        };
        let figures = PROTOCOLS.iter().map(|protocol| protocol.run(&mut closure_sampler(&ctx, call)?, 0));
        let figures = figures.collect::<Result<Vec<_>>>()?;
        let error = |figure: &Figure| figure.time_us / kernel_us - 1.0;
        let cell = |figure| format!("{:+.2}%, {}", 100.0 * error(figure), Time::from_micros(figure.device_us));
        let host = if host_us > 0.0 { format!(", {host_us} µs on the host") } else { String::new() };
        row(&format!("{}{host}", Time::from_micros(kernel_us)), figures.iter().map(cell));
        Ok(error(&figures[0]).abs())
    };
    let errors = [error_of_auto(100.0, 0.0)?, error_of_auto(1000.0, 0.0)?, error_of_auto(10_000.0, 0.0)?];
    let behind_slow_host = error_of_auto(20.0, 200.0)?;
    target("within 1% of each known duration", errors.iter().all(|&error| error <= 0.01));
    target("within 10% behind a slow host", behind_slow_host <= 0.1);
    Ok(())
}

fn cost_of_one_percent() -> Result<()> {
    let kernel = Kernel::noisy(100.0, 0.01);
    let title = "Simulated 100 µs kernel, 1% independent noise: runs within 1%, 95th percentile of device time";
    table(title, columns("a pair of events costs"));
    let mut frugal_shares = Vec::new();
    for event_cost_us in [0.0, 1.0, 2.0, 5.0] {
        let device = |seed| {
            let mut device = Simulation::new([kernel], seed);
            device.event_cost_us = event_cost_us;
            device
        };
        let cells = PROTOCOLS.iter().map(|protocol| {
            let figures = (0..SEEDS).map(|seed| protocol.run(&mut device(seed), 0)).collect::<Result<Vec<_>>>()?;
            let costs = sorted(figures.iter().map(|figure| figure.device_us).collect());
            let near = share_within_one_percent(&figures, std::iter::repeat(kernel.time_us));
            Ok(format!("{}, {}", percent(near), Time::from_micros(costs[costs.len() * 95 / 100])))
        });
        row(&format!("{event_cost_us} µs"), cells.collect::<Result<Vec<_>>>()?);
        let frugal = share(SEEDS, |seed| {
            let ours = measure_with(&mut device(seed), 0, &Options::default())?;
            let is_precise = ours.warnings.iter().all(|warning| warning.code != "precision-not-reached");
            Ok(is_precise && ours.device_ms * 1e3 <= triton::DO_BENCH.run(&mut device(seed), 0)?.device_us / 10.0)
        })?;
        frugal_shares.push((event_cost_us, frugal));
    }
    for (event_cost_us, frugal) in frugal_shares {
        let what = "±1% in a tenth of do_bench's device time in 95% of runs";
        target(&format!("{what}, with events of {event_cost_us} µs ({})", percent(frugal)), frugal >= 0.95);
    }
    Ok(())
}

fn the_two_clocks() -> Result<()> {
    let title = "Simulated kernels, 1% noise, events of 5 µs: median error, 95th percentile of device time";
    table(title, ["kernel", "events", "dispatch"]);
    let device = |time_us, seed| {
        let mut device = Simulation::new([Kernel::noisy(time_us, 0.01)], seed);
        device.event_cost_us = 5.0;
        device
    };
    let measured = |time_us, clock, seed| {
        let mut options = Options::default();
        options.clock = clock;
        measure_with(&mut device(time_us, seed), 0, &options)
    };
    let error = |time_us: f64, found: &hiptime::Measurement| found.time_us.unwrap_or_default() / time_us - 1.0;
    for time_us in [2.0, 100.0] {
        let cell = |clock| {
            let all = (0..SEEDS).map(|seed| measured(time_us, clock, seed)).collect::<Result<Vec<_>>>()?;
            let errors = sorted(all.iter().map(|found| error(time_us, found)).collect());
            let costs = sorted(all.iter().map(|found| 1e3 * found.device_ms).collect());
            Ok::<_, hiptime::Error>(format!(
                "{:+.2}%, {}",
                100.0 * errors[errors.len() / 2],
                Time::from_micros(costs[costs.len() * 95 / 100])
            ))
        };
        row(&format!("{time_us} µs"), [cell(Clock::Events)?, cell(Clock::Dispatch)?]);
    }
    let near = share(SEEDS, |seed| Ok(error(2.0, &measured(2.0, Clock::Dispatch, seed)?).abs() <= 0.02))?;
    target(&format!("dispatch: 2 µs within 2% ({})", percent(near)), near >= 0.95);
    let frugal = share(SEEDS, |seed| {
        let (ours, theirs) =
            (measured(100.0, Clock::Dispatch, seed)?, triton::DO_BENCH.run(&mut device(100.0, seed), 0)?);
        let is_precise = ours.warnings.iter().all(|warning| warning.code != "precision-not-reached");
        Ok(is_precise && error(100.0, &ours).abs() <= 0.01 && ours.device_ms * 1e3 <= theirs.device_us / 10.0)
    })?;
    target(
        &format!("dispatch: ±1% on 100 µs in a tenth of do_bench's device time ({})", percent(frugal)),
        frugal >= 0.95,
    );
    Ok(())
}

fn intervals_and_verdicts() -> Result<()> {
    let columns =
        ["correlation, noise, spikes", "interval holds the truth", "differs from itself", "3% slower is `slower`"];
    table(&format!("Simulated kernels with a 30% ramp over 5 launches, {SEEDS} seeds each"), columns);
    let (mut covers, mut is_fair, mut is_keen) = (true, true, true);
    for kernel in Kernel::troubled() {
        let covered = coverage(kernel, SEEDS)?;
        let wrong = verdict_share(kernel, 1.0, &[Verdict::Faster, Verdict::Slower], SEEDS)?;
        let found = verdict_share(kernel, 1.03, &[Verdict::Slower], SEEDS)?;
        let label = format!("{}, {}, {}", kernel.correlation, percent(kernel.noise), percent(kernel.spikes));
        row(&label, [covered, wrong, found].map(percent));
        covers &= covered >= 0.9;
        is_fair &= wrong <= 0.05;
        is_keen &= found >= 0.95;
    }
    target("the interval holds the truth at least 90% of the time in each", covers);
    target("a kernel differs from itself at most 5% of the time in each", is_fair);
    target("3% slower is found at least 95% of the time in each", is_keen);
    Ok(())
}

fn replays(recordings: &[Recorded]) -> Result<()> {
    if recordings.is_empty() {
        return Ok(());
    }
    table("Every recorded candidate: within 1% of its true time, device time over MIGraphX's", columns("recording"));
    let cell = |&(near, cost): &(f64, f64)| format!("{}, {cost:.3}×", percent(near));
    let mut on_amd = Vec::new();
    for recorded in recordings {
        let truths = true_times_us(&recorded.recording);
        let mut scores = Vec::new();
        for protocol in PROTOCOLS {
            let mut recording = recorded.recording.clone();
            let figures = (0..truths.len()).map(|candidate| protocol.run(&mut recording, candidate));
            let figures = figures.collect::<Result<Vec<_>>>()?;
            let device_us: f64 = figures.iter().map(|figure| figure.device_us).sum();
            scores.push((share_within_one_percent(&figures, truths.iter().copied()), device_us));
        }
        let scores: Vec<_> = scores.iter().map(|&(near, device_us)| (near, device_us / scores[1].1)).collect();
        row(&recorded.name, scores.iter().map(cell));
        on_amd.extend(recorded.is_amd.then_some(scores));
    }
    if on_amd.is_empty() {
        return Ok(());
    }
    let average = |protocol: usize| {
        let (near, costs): (Vec<_>, Vec<_>) = on_amd.iter().map(|scores| scores[protocol]).unzip();
        (mean(&near), geometric_mean(&costs))
    };
    let averages: Vec<_> = (0..PROTOCOLS.len()).map(average).collect();
    row("AMD: mean, geometric mean", averages.iter().map(cell));
    let (near, cost) = averages[0];
    target("within 1% more often than every peer", averages[1..].iter().all(|peer| near > peer.0));
    target("a third of MIGraphX's device time", cost <= 1.0 / 3.0);
    Ok(())
}

fn share_within_one_percent(figures: &[Figure], truths_us: impl Iterator<Item = f64>) -> f64 {
    let near = figures.iter().zip(truths_us).filter(|(figure, truth)| (figure.time_us / truth - 1.0).abs() <= 0.01);
    near.count() as f64 / figures.len() as f64
}
