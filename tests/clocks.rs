//! The dispatch clock and sustained loads: on the device of the tests, and in the simulation.

mod common;
#[allow(dead_code, reason = "the rest is for other tests")]
mod simulation;

use common::{Folder, complaint, device, json, quick};
use hiptime::sampling::{Request, Sampler, Samples, measure_with, race_with};
use hiptime::{Clock, Options, Result, Status, Time, measure_fn, spin};
use simulation::{Kernel, Simulation, seeded, share};
use std::time::Duration;

const PROGRAM: &str = "[buffers]\nx = 'f32:4096'\n[[step]]\nop = 'a + a'\nargs = ['x']\nout = 'y'
[[step]]\nop = 'softmax'\nargs = ['y']\nout = 'z'";

fn with(clock: Clock, sustain: Option<f64>, seed: u64) -> Options {
    let mut options = seeded(seed);
    (options.clock, options.sustain) = (clock, sustain.map(Duration::from_secs_f64));
    options
}

#[test]
fn kernels_on_two_streams_are_counted_by_name_and_hiptimes_own_are_not() {
    let (ctx, mut options) = (device(), quick());
    let other = ctx.new_stream().unwrap();
    (options.clock, options.cold) = (Clock::Dispatch, true);
    let call = || [&ctx, &other, &ctx].into_iter().try_for_each(|stream| spin(stream, Time::from_micros(50.0)));
    let measured = measure_fn(&ctx, call, &options).unwrap();
    let found = measured.dispatches.unwrap();
    assert_eq!(Vec::from_iter(found.kernels.iter().map(|kernel| (&*kernel.name, kernel.launches))), [("spin", 3.0)]);
    // A spin lasts at least as long as it is told to, on any machine.
    assert!(found.kernels_us > 145.0 && measured.time_us.unwrap() > 95.0 && found.gaps_us < found.span_us, "{found:?}");
}

#[test]
fn a_program_shows_its_kernels_and_strict_checks_are_not_among_them() {
    let folder = Folder::with(&[("p.toml", PROGRAM)]);
    let names = |words: &str| {
        let report = json(&mut folder.run(&format!("{words} --clock dispatch --max-time 0.05")));
        let kernels = report["results"][0]["dispatches"]["kernels"].as_array().unwrap().iter();
        std::collections::BTreeSet::from_iter(
            kernels.map(|kernel| format!("{} {}", kernel["name"], kernel["launches"])),
        )
    };
    let plain = names("run p.toml");
    assert!(plain.len() >= 2, "{plain:?}");
    for words in ["run p.toml -n 3", "run p.toml --cold", "run p.toml --sustain 0.02", "compare p.toml p.toml --strict"]
    {
        assert_eq!(names(words), plain, "{words}");
    }
    let text = folder.run("run p.toml --clock dispatch --sustain 0.02 --max-time 0.05").output().unwrap().stdout;
    let text = String::from_utf8(text).unwrap();
    assert!(
        ["(dispatch clock, sustained)", "of gaps", "× the burst"].iter().all(|words| text.contains(words)),
        "{text}"
    );
}

#[test]
fn what_cannot_be_done_is_refused_by_name() {
    let folder = Folder::with(&[("p.toml", PROGRAM)]);
    for (words, cause) in [
        ("run p.toml --clock dispach", "dispatch"),
        ("run p.toml --clock dispatch --method host-sync", "take auto, loop, graph or events"),
        ("run p.toml --clock dispatch -n 2000000", "the limit for this clock is 1000000"),
        ("run p.toml --sustain 1 -n 5", "leave out the method and n"),
        ("run p.toml --sustain 4000", "up to 3600"),
        ("compare p.toml p.toml --sustain 1 --strict", "leave out sustain or strict"),
    ] {
        let said = complaint(&mut folder.run(words), 2);
        assert!(said.contains(cause), "{words}: {said}");
    }
}

#[test]
fn a_sampler_that_knows_neither_is_never_taken_to_have_heeded_them() {
    struct Plain;
    impl Sampler for Plain {
        fn sample(&mut self, _: usize, request: &Request) -> Result<Samples> {
            Ok(Samples::new(vec![100.0; request.count as usize], request.batch))
        }
    }
    let refusal = |options| race_with(&mut Plain, 2, &options).unwrap_err().to_string();
    assert!(refusal(with(Clock::Dispatch, None, 0)).contains("has no dispatch clock"));
    assert!(refusal(with(Clock::Events, Some(1.0), 0)).contains("cannot sustain"));
}

#[test]
fn simulated_events_of_five_microseconds_neither_show_nor_cost() {
    let measured = |time_us, seed| {
        let mut device = Simulation::new([Kernel::noisy(time_us, 0.01)], seed);
        device.event_cost_us = 5.0;
        measure_with(&mut device, 0, &with(Clock::Dispatch, None, seed))
    };
    assert_eq!(share(300, |seed| Ok((measured(2.0, seed)?.time_us.unwrap() / 2.0 - 1.0).abs() < 0.02)).unwrap(), 1.0);
    // `do_bench` warms up for 25 ms and samples for 100.
    let is_frugal = |seed| {
        let measured = measured(100.0, seed)?;
        Ok(measured.warnings.is_empty() && measured.device_ms < 12.5 && (measured.time_us.unwrap() - 100.0).abs() < 1.0)
    };
    assert!(share(300, is_frugal).unwrap() >= 0.95);
}

#[test]
fn simulated_devices_that_ramp_up_and_that_throttle_give_both_figures() {
    for settled in [0.5, 0.8, 1.3] {
        let measured = |seconds| {
            let mut device = Simulation::new([Kernel { settled, ..Kernel::noisy(100.0, 0.01) }], 1);
            measure_with(&mut device, 0, &with(Clock::Events, Some(seconds), 1)).unwrap()
        };
        let (long, short) = (measured(1.0), measured(0.15));
        assert!((long.burst_us.unwrap() - 100.0).abs() < 1.0 && (long.time_us.unwrap() / settled - 100.0).abs() < 1.0);
        assert_eq!(long.warnings, []);
        assert!(short.warnings.iter().any(|warning| warning.code == "drifting"), "{settled}: {short}");
    }
}

#[test]
fn simulated_finalists_are_ranked_under_load_and_the_rest_are_not_loaded() {
    let kernel = |(time_us, settled)| Kernel { settled, ..Kernel::noisy(time_us, 0.01) };
    let kernels = [(100.0, 1.4), (110.0, 1.2), (120.0, 1.0), (120.0, 1.0), (300.0, 1.0)].map(kernel);
    for seed in 0..10 {
        let report = race_with(&mut Simulation::new(kernels, seed), 5, &with(Clock::Events, Some(1.0), seed)).unwrap();
        let seen = Vec::from_iter(
            report.results.iter().map(|result| (result.status == Status::Ok, result.burst_us.is_some())),
        );
        assert_eq!(seen, [(false, true), (false, true), (true, true), (true, true), (false, false)], "{seed}");
        assert_eq!(report.tuning.unwrap().ties.len(), 1);
    }
}

#[test]
fn one_far_behind_in_a_burst_still_wins_if_the_leaders_throttle_below_it() {
    let kernel = |(time_us, settled)| Kernel { settled, ..Kernel::steady(time_us) };
    let race = |kernels: Vec<(f64, f64)>| {
        let mut device = Simulation::new(Vec::from_iter(kernels.iter().copied().map(kernel)), 0);
        race_with(&mut device, kernels.len(), &with(Clock::Events, Some(1.0), 0)).unwrap()
    };
    assert_eq!(race(vec![(100.0, 3.0), (200.0, 1.0)]).best.unwrap().name, "1");
    let crowded = race((100..112).map(|time_us| (f64::from(time_us), 2.0)).collect());
    assert!(crowded.warnings[0].message.starts_with("2 candidates that may be faster"), "{:?}", crowded.warnings);
}

#[test]
fn a_slow_change_that_the_samples_alone_do_not_show_is_warned_of() {
    let (kernel, mut options) = (Kernel { settled: 1.5, ..Kernel::steady(100.0) }, with(Clock::Events, Some(0.3), 0));
    options.max_time = Duration::from_millis(30);
    let measured = measure_with(&mut Simulation::new([kernel], 0), 0, &options).unwrap();
    assert!(measured.samples_us.iter().all(|sample| (sample / measured.samples_us[0] - 1.0).abs() < 0.005));
    assert!(measured.warnings[0].message.contains("sustain for longer"), "{measured}");
}
