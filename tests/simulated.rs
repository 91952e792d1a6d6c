//! `auto`, `compare` and the race, on seeded made-up times.

mod simulation;

use hiptime::sampling::{Request, Sampler, Samples, compare_with, measure_with, race_with};
use hiptime::{Error, Measurement, Options, Report, Result, Status, Time, Verdict};
use simulation::{Bursts, Kernel, Simulation, best_lost, coverage, ranked, seeded, share, verdict_share};
use std::time::Duration;

/// A simulation whose answers `edit` may change. It is given the candidate and how many requests that has had before.
struct Edited<F> {
    device: Simulation,
    edit: F,
    requests: Vec<(usize, Request)>,
}

fn edited<F: FnMut(usize, usize, &mut Samples) -> Result<()>>(kernels: impl Into<Vec<Kernel>>, edit: F) -> Edited<F> {
    Edited { device: Simulation::new(kernels, 0), edit, requests: Vec::new() }
}

impl<F: FnMut(usize, usize, &mut Samples) -> Result<()>> Sampler for Edited<F> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        let earlier = self.requests.iter().filter(|(other, _)| *other == candidate).count();
        self.requests.push((candidate, *request));
        let mut samples = self.device.sample(candidate, request)?;
        (self.edit)(candidate, earlier, &mut samples)?;
        Ok(samples)
    }

    fn event_cost(&mut self) -> Result<Time> {
        self.device.event_cost()
    }
}

/// An edit that makes the device slower by `step` with each sample, whoever takes it.
fn slowing(step: f64) -> impl FnMut(usize, usize, &mut Samples) -> Result<()> {
    let mut factor = 1.0;
    move |_, _, samples| {
        for time in &mut samples.times_us {
            factor += step;
            *time *= factor;
        }
        Ok(())
    }
}

fn measure(sampler: &mut dyn Sampler) -> Measurement {
    measure_with(sampler, 0, &Options::default()).unwrap()
}

fn codes(measurement: &Measurement) -> Vec<&str> {
    measurement.warnings.iter().map(|warning| warning.code.as_str()).collect()
}

fn is_near(measurement: &Measurement, truth_us: f64) -> bool {
    (measurement.time_us.unwrap() / truth_us - 1.0).abs() <= 0.01
}

mod auto {
    use super::*;

    #[test]
    fn the_interval_holds_the_truth_through_noise_spikes_correlation_and_a_ramp() {
        for kernel in Kernel::troubled() {
            let covered = coverage(kernel, 300).unwrap();
            assert!(covered >= 0.9, "{covered} for {kernel:?}");
        }
    }

    #[test]
    fn a_slow_kernel_gets_few_runs_and_an_honest_interval() {
        for (time_us, launches) in [(10e6, 3), (0.9e6, 4), (0.45e6, 5), (0.3e6, 7)] {
            let kernel = Kernel::noisy(time_us, 0.01);
            assert_eq!(measure(&mut Simulation::new([kernel], 0)).launches, launches);
            let covered = coverage(kernel, 300).unwrap();
            assert!(covered >= 0.9, "{covered} for {kernel:?}");
        }
    }

    #[test]
    fn one_percent_of_noise_needs_under_125_launches() {
        let is_frugal = |seed| {
            let measurement = measure(&mut Simulation::new([Kernel::noisy(100.0, 0.01)], seed));
            Ok(measurement.launches <= 125 && measurement.warnings.is_empty())
        };
        assert!(share(200, is_frugal).unwrap() >= 0.95);
    }

    #[test]
    fn a_long_ramp_is_waited_out() {
        let kernel = Kernel { ramp: 3.0, ramp_launches: 200, ..Kernel::noisy(100.0, 0.005) };
        let measurement = measure(&mut Simulation::new([kernel], 0));
        assert!(is_near(&measurement, 100.0) && measurement.warnings.is_empty(), "{measurement}");
    }

    #[test]
    fn a_first_launch_longer_than_max_time_does_not_end_the_measurement() {
        let kernel = Kernel { ramp: 1e5, ..Kernel::noisy(100.0, 0.01) };
        let measurement = measure(&mut Simulation::new([kernel], 0));
        assert!(is_near(&measurement, 100.0) && measurement.warnings.is_empty(), "{measurement}");
    }

    #[test]
    fn batches_hide_the_events_cost_after_two_single_runs() {
        let mut device = edited([Kernel::noisy(2.0, 0.01)], |_, _, _| Ok(()));
        device.device.event_cost_us = 5.0;
        let mut options = Options::default();
        options.cold = true;
        let measurement = measure_with(&mut device, 0, &options).unwrap();
        assert!(is_near(&measurement, 2.0), "{measurement}");
        assert!(device.requests[..2].iter().all(|(_, request)| request.count * request.batch == 1));
        assert!(device.requests.iter().all(|(_, request)| request.cold));
        assert_eq!(
            measurement.launches,
            device.requests.iter().map(|(_, asked)| asked.count * asked.batch).sum::<u64>()
        );
    }

    #[test]
    fn batches_follow_a_limit_that_shrinks() {
        let mut device = edited([Kernel::steady(2.0)], |_, earlier, samples| {
            samples.largest_batch = Some(if earlier < 3 { 64 } else { 8 });
            Ok(())
        });
        device.device.event_cost_us = 4.0;
        let measurement = measure(&mut device);
        assert_eq!(device.requests[2].1.batch, 64);
        assert_eq!((measurement.batch, measurement.time_us), (8, Some(2.5)));
    }

    #[test]
    fn zero_times_are_below_resolution_and_not_nan() {
        let measurement = measure(&mut Simulation::new([Kernel::steady(0.0)], 0));
        assert_eq!((measurement.time_us, measurement.ci95_us), (Some(0.0), Some([0.0, 0.0])));
        assert_eq!(codes(&measurement), ["below-resolution"]);
    }

    #[test]
    fn heavy_noise_spends_max_time_and_says_so() {
        let mut options = Options::default();
        options.max_time = Duration::from_secs(20);
        let measurement = measure_with(&mut Simulation::new([Kernel::noisy(1e5, 0.2)], 0), 0, &options).unwrap();
        assert_eq!(codes(&measurement), ["noisy", "precision-not-reached"]);
        assert!((19e3..21e3).contains(&measurement.device_ms), "{}", measurement.device_ms);
    }

    #[test]
    fn times_that_keep_rising_are_drifting() {
        let measurement = measure(&mut edited([Kernel::noisy(10_000.0, 0.002)], slowing(0.002)));
        assert!(codes(&measurement).contains(&"drifting"), "{measurement}");
    }

    #[test]
    fn a_host_slower_than_the_device_is_pointed_out() {
        let measurement = measure(&mut edited([Kernel::steady(20.0)], |_, _, samples| {
            samples.host_us = Some(200.0);
            Ok(())
        }));
        assert_eq!((codes(&measurement), measurement.time_us), (vec!["host-bound"], Some(20.0)));
    }

    #[test]
    fn a_stop_is_heeded_before_the_next_request() {
        let options = Options::default();
        let mut device = edited([Kernel::steady(20.0)], |_, _, _| {
            options.control.stop();
            Ok(())
        });
        assert!(matches!(measure_with(&mut device, 0, &options), Err(Error::Interrupted)));
        assert_eq!(device.requests.len(), 1);
    }
}

mod compare {
    use super::*;

    #[test]
    fn a_kernel_seldom_differs_from_itself() {
        for kernel in Kernel::troubled() {
            let wrong = verdict_share(kernel, 1.0, &[Verdict::Faster, Verdict::Slower], 60).unwrap();
            assert!(wrong <= 0.05, "{wrong} for {kernel:?}");
        }
    }

    #[test]
    fn three_percent_slower_is_found() {
        for kernel in Kernel::troubled() {
            let found = verdict_share(kernel, 1.03, &[Verdict::Slower], 60).unwrap();
            assert!(found >= 0.95, "{found} for {kernel:?}");
        }
    }

    #[test]
    fn of_a_hundred_copies_none_is_faster_and_a_real_gain_among_them_is_found() {
        let troubled = Kernel::troubled();
        for (seed, kernel) in
            [troubled[0], troubled[9], troubled[17], Kernel::noisy(50_000.0, 0.1)].into_iter().enumerate()
        {
            let mut kernels = vec![kernel; 102];
            kernels[40].time_us *= 0.7;
            let comparisons = ranked(&kernels, seed as u64).unwrap();
            let differing =
                comparisons.iter().filter(|found| matches!(found.verdict, Verdict::Faster | Verdict::Slower));
            assert_eq!(Vec::from_iter(differing.map(|found| (found.new, found.rank))), [(40, Some(1))], "{kernel:?}");
        }
    }

    #[test]
    fn drift_favours_neither_side() {
        let mut device = edited([Kernel::noisy(5000.0, 0.005); 2], slowing(0.001));
        let (_, _, comparison) = compare_with(&mut device, 0, 1, &Options::default()).unwrap();
        assert_eq!(comparison.verdict, Verdict::Same, "{comparison}");
        let leads = |side| device.requests[4..].chunks(2).filter(|pair| pair[0].0 == side).count();
        assert!(leads(0) > 10 && leads(1) > 10, "the order within pairs is shuffled");
    }

    #[test]
    fn sides_with_different_batches_are_compared_per_run() {
        let mut device = Simulation::new([Kernel::noisy(1000.0, 0.01), Kernel::noisy(10.0, 0.01)], 0);
        device.event_cost_us = 3.0;
        let (old, new, comparison) = compare_with(&mut device, 0, 1, &Options::default()).unwrap();
        assert!(old.batch < new.batch && is_near(&old, 1000.0) && is_near(&new, 10.0), "{old}, {new}");
        assert!(comparison.verdict == Verdict::Faster && (comparison.ratio / 0.01 - 1.0).abs() < 0.01, "{comparison}");
    }

    #[test]
    fn zero_times_are_the_same() {
        let mut device = Simulation::new([Kernel::steady(0.0); 2], 0);
        let (_, _, comparison) = compare_with(&mut device, 0, 1, &Options::default()).unwrap();
        assert_eq!((comparison.ratio, comparison.verdict), (1.0, Verdict::Same));
    }
}

mod race {
    use super::*;

    /// Kernels from 1 ms up, each `step` slower than the one before.
    fn ladder(count: usize, step: f64, noise: f64) -> Vec<Kernel> {
        (0..count).map(|rung| Kernel::noisy(1000.0 * (1.0 + step * rung as f64), noise)).collect()
    }

    fn run(kernels: &[Kernel], seed: u64) -> Report {
        race_with(&mut Simulation::new(kernels, seed), kernels.len(), &seeded(seed)).unwrap()
    }

    fn winner(report: &Report) -> usize {
        report.results.iter().position(|result| Some(result) == report.best.as_ref()).unwrap()
    }

    fn launches(report: &Report) -> u64 {
        report.results.iter().map(|result| result.launches).sum()
    }

    #[test]
    fn the_hopeless_get_a_few_launches_and_the_winner_an_interval() {
        let report = run(&ladder(200, 0.5, 0.005), 0);
        let best = report.best.as_ref().unwrap();
        assert!(winner(&report) == 0 && is_near(best, 1000.0) && best.ci95_us.is_some(), "{best}");
        assert!(report.results[1..].iter().all(|result| result.status == Status::Slower && result.time_us.is_some()));
        assert!(report.results[20..].iter().all(|result| (2..=4).contains(&result.launches)));
    }

    #[test]
    fn a_winner_survives_being_the_only_one_with_a_slow_first_launch() {
        let mut kernels = ladder(1000, 0.0005, 0.005);
        kernels[500] = Kernel { ramp: 0.55, ..Kernel::noisy(970.0, 0.005) };
        assert_eq!(winner(&run(&kernels, 0)), 500);
    }

    #[test]
    fn long_ramps_are_learned_from_the_field() {
        let ramped = |kernel| Kernel { ramp: 2.5, ramp_launches: 6, ..kernel };
        let mut kernels: Vec<_> = ladder(300, 0.02, 0.005).into_iter().map(ramped).collect();
        kernels[150] = Kernel { ramp: 3.5, ramp_launches: 6, ..Kernel::noisy(950.0, 0.005) };
        assert_eq!(winner(&run(&kernels, 0)), 150);
    }

    #[test]
    fn time_spent_loading_does_not_keep_the_hopeless_in_the_race() {
        let loading = |time_us: f64| Kernel { ramp: 1e5 / time_us, ..Kernel::steady(time_us) };
        let report = run(&[5000.0, 100.0, 50_000.0].map(loading), 0);
        assert_eq!(winner(&report), 1);
        assert!(report.results[0].launches <= 8 && report.results[2].launches <= 8);
    }

    #[test]
    fn noise_and_spikes_seldom_cost_a_percent() {
        let troubled = |kernel| Kernel { spikes: 0.05, correlation: 0.4, ..kernel };
        let kernels: Vec<_> = ladder(100, 0.004, 0.03).into_iter().map(troubled).collect();
        let near = share(200, |seed| Ok(kernels[winner(&run(&kernels, seed))].time_us <= 1010.0)).unwrap();
        assert!(near >= 0.97, "{near}");
    }

    #[test]
    fn bursts_of_delays_seldom_lose_the_best() {
        for (candidates, step) in [(4, 1.0), (10, 0.02), (100, 0.1)] {
            for bursts in [1.0, 5.0, 20.0].map(Bursts::of) {
                let lost = best_lost(candidates, step, bursts, 300).unwrap();
                assert!(lost <= 1.0 / 300.0, "{lost} of {candidates} in {bursts:?}");
            }
        }
    }

    #[test]
    fn the_best_survives_a_slow_start_that_no_other_shows() {
        for slow_requests in 1..=3 {
            let mut device = edited(ladder(4, 1.0, 0.0), |candidate, earlier, samples| {
                samples
                    .times_us
                    .iter_mut()
                    .filter(|_| candidate == 0 && earlier < slow_requests)
                    .for_each(|time| *time *= 9.0);
                Ok(())
            });
            assert_eq!(winner(&race_with(&mut device, 4, &Options::default()).unwrap()), 0, "{slow_requests}");
        }
    }

    /// The first of two kernels takes 1 ms, or 3 ms where `is_slow` says so of its launch's number. The second takes 2.
    fn throttled(is_slow: impl Fn(u64) -> bool) -> Report {
        let mut launches = 0;
        let mut device = edited([1000.0, 2000.0].map(Kernel::steady), |candidate, _, samples| {
            for time in samples.times_us.iter_mut().filter(|_| candidate == 0) {
                launches += 1;
                *time *= if is_slow(launches) { 3.0 } else { 1.0 };
            }
            Ok(())
        });
        race_with(&mut device, 2, &Options::default()).unwrap()
    }

    #[test]
    fn a_winner_whose_figure_is_behind_a_rivals_races_again() {
        for onset in (10..300).step_by(10) {
            let report = throttled(|launch| launch > onset);
            let best_us = report.best.as_ref().unwrap().time_us.unwrap();
            assert!(best_us <= 2000.0 && (onset > 100 || winner(&report) == 1), "{best_us} from launch {onset}");
        }
    }

    #[test]
    fn a_winner_that_is_only_quick_beside_its_rival_is_warned_of() {
        let mut device = edited([1000.0, 2000.0].map(Kernel::steady), |candidate, earlier, samples| {
            let is_alone = candidate == 0 && earlier > 2 && samples.times_us.len() > 4;
            samples.times_us.iter_mut().filter(|_| is_alone).for_each(|time| *time *= 3.0);
            Ok(())
        });
        let report = race_with(&mut device, 2, &Options::default()).unwrap();
        assert_eq!(report.warnings.iter().map(|warning| &warning.code).collect::<Vec<_>>(), ["contradicted"]);
    }

    #[test]
    fn a_device_that_slows_down_does_not_favour_the_early() {
        let mut kernels = ladder(100, 0.001, 0.002);
        kernels[99].time_us = 985.0;
        let report = race_with(&mut edited(kernels, slowing(0.0003)), 100, &Options::default()).unwrap();
        assert_eq!(winner(&report), 99);
    }

    #[test]
    fn a_flat_space_costs_under_three_launches_each_and_ends_in_ties() {
        let report = run(&ladder(5000, 0.0, 0.01), 0);
        assert!(launches(&report) < 3 * 5000, "{}", launches(&report));
        assert!(report.results.iter().filter(|result| result.status == Status::Ok).count() > 1);
    }

    #[test]
    fn short_kernels_are_raced_in_batches() {
        let mut device = Simulation::new([5.3, 5.0, 5.15].map(|time_us| Kernel::noisy(time_us, 0.05)), 0);
        device.event_cost_us = 4.0;
        let report = race_with(&mut device, 3, &Options::default()).unwrap();
        assert!(winner(&report) == 1 && is_near(&report.results[1], 5.0), "{}", report.results[1]);
    }

    #[test]
    fn a_leader_that_fails_at_any_point_gives_way_to_the_next() {
        let kernels = [1000.0, 9000.0, 20_000.0].map(Kernel::steady);
        let mut unharmed = edited(kernels, |_, _, _| Ok(()));
        race_with(&mut unharmed, 3, &Options::default()).unwrap();
        for last in 1..unharmed.requests.iter().filter(|(candidate, _)| *candidate == 0).count() {
            let mut device = edited(kernels, |candidate, earlier, _| {
                if candidate == 0 && earlier == last { Err(Error::Fault("crashed".into())) } else { Ok(()) }
            });
            let report = race_with(&mut device, 3, &Options::default()).unwrap();
            let failed = &report.results[0];
            assert_eq!((winner(&report), failed.status, failed.time_us), (1, Status::Fault, None), "request {last}");
            assert!(failed.launches >= last as u64);
        }
    }

    #[test]
    fn nobody_wins_if_all_fail() {
        let fail_later = |_, earlier, _: &mut _| if earlier > 0 { Err(Error::Timeout("hung".into())) } else { Ok(()) };
        let report = race_with(&mut edited(ladder(50, 1.0, 0.0), fail_later), 50, &Options::default()).unwrap();
        assert!(report.best.is_none() && report.results.iter().all(|result| result.status == Status::Timeout));
    }

    #[test]
    fn a_lost_device_is_an_error() {
        let lose = |_, earlier, _: &mut _| if earlier > 1 { Err(Error::Unavailable("gone".into())) } else { Ok(()) };
        let raced = race_with(&mut edited(ladder(5, 0.1, 0.0), lose), 5, &Options::default());
        assert!(matches!(raced, Err(Error::Unavailable(_))));
    }

    #[test]
    fn an_interrupted_race_gives_what_it_has_and_asks_for_no_more() {
        let mut requests = 0;
        let mut device = edited(ladder(20, 0.05, 0.0), |_, _, _| {
            requests += 1;
            if requests >= 30 { Err(Error::Interrupted) } else { Ok(()) }
        });
        let report = race_with(&mut device, 20, &Options::default()).unwrap();
        assert_eq!((winner(&report), device.requests.len()), (0, 30));
        assert!(report.results.iter().all(|result| result.time_us.is_some()));
    }

    #[test]
    fn the_seed_and_the_times_decide_every_request() {
        let requests = |seed| {
            let mut device = edited(ladder(60, 0.002, 0.02), |_, _, _| Ok(()));
            race_with(&mut device, 60, &seeded(seed)).unwrap();
            device.requests
        };
        assert_eq!(requests(1), requests(1));
        assert_ne!(requests(1), requests(2));
    }

    #[test]
    fn one_candidate_or_zero_times_still_give_a_winner() {
        assert_eq!(run(&ladder(1, 0.0, 0.0), 0).best.unwrap().time_us, Some(1000.0));
        assert_eq!(run(&[Kernel::steady(0.0); 3], 0).best.unwrap().time_us, Some(0.0));
    }
}
