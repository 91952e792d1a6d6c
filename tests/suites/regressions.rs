//! Comparing saved suites, whose times are made up.

use crate::common::{Folder, json_with_code, warning_codes};
use crate::{assert_mentions, each, printed, read, run};
use hiptime::{Error, Measurement, Report, Verdict, compare_reports};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

/// Point n takes the n-th time, to ±0.5%. A time of 0 is a failure, and NaN a point that is left out.
fn suite(times_us: impl IntoIterator<Item = f64>) -> Report {
    let result = |(n, time_us): (i64, f64)| {
        let mut result = if time_us == 0.0 {
            Measurement::failed("", &Error::Fault("it crashed".into()))
        } else {
            Measurement::default()
        };
        (result.name, result.params) = ("k".into(), [("n".into(), n.into())].into());
        if time_us > 0.0 {
            (result.time_us, result.samples_us) = (Some(time_us), vec![time_us; 20]);
            result.ci95_us = Some([0.995 * time_us, 1.005 * time_us]);
        }
        result
    };
    let mut report =
        Report::new(Default::default(), (0..).zip(times_us).filter(|(_, time)| !time.is_nan()).map(result).collect());
    report.sweep = Some(vec!["n".into()]);
    report
}

/// Each of 100 figures has an error of about `noise` with a long tail, and all share another.
fn noisy_run(random: &mut StdRng, noise: f64, factor: impl Fn(usize) -> f64) -> Report {
    let mut error = || noise * (random.random::<f64>() / random.random::<f64>()).ln() / 2f64.sqrt();
    let shared = error() / 2.0;
    let mut report = suite(Vec::from_iter((0..100).map(|place| 100.0 * factor(place) * (shared + error()).exp())));
    // As on `cpu`, a machine that differs between runs is noisy within one too.
    for result in report.results.iter_mut().filter(|_| noise > 0.005) {
        result.ci95_us = result.time_us.map(|time| [time / noise.exp(), time * noise.exp()]);
    }
    report
}

/// Over 400 pairs of runs, how often the benchmarks that are found slower are as `holds` wants.
fn share(noise: f64, factor: fn(usize) -> f64, holds: fn(&[usize]) -> bool) -> f64 {
    let mut random = StdRng::seed_from_u64(16);
    let held = (0..400).filter(|_| {
        let report =
            compare_reports(&noisy_run(&mut random, noise, |_| 1.0), &noisy_run(&mut random, noise, factor), 1.0)
                .unwrap();
        holds(&Vec::from_iter((0..100).filter(|&place| report.comparisons[place].verdict == Verdict::Slower)))
    });
    held.count() as f64 / 400.0
}

#[test]
fn an_unchanged_suite_rarely_fails_however_noisy_the_machine() {
    for noise in [0.002, 0.01, 0.03, 0.2] {
        let failed = share(noise, |_| 1.0, |slower| !slower.is_empty());
        assert!(failed < 0.05, "{failed} at a noise of {noise}");
    }
}

#[test]
fn passes_that_disagree_show_the_noise_that_the_ratios_hide() {
    let slower_with = |gap: f64| {
        let [old, new] = [1.0, 1.15].map(|factor| {
            let mut report = suite((0..100).map(|place| if place == 7 { 100.0 * factor } else { 100.0 }));
            report.results[50..].iter_mut().for_each(|result| result.passes_us = vec![100.0, 100.0 + gap]);
            report
        });
        compare_reports(&old, &new, 1.0).unwrap().comparisons[7].verdict
    };
    assert_eq!([1.0, 20.0].map(slower_with), [Verdict::Slower, Verdict::Unsure]);
}

#[test]
fn a_tenth_slower_is_caught_in_one_benchmark_in_many_and_in_all() {
    let factors: [fn(usize) -> f64; 3] =
        [|place| if place == 7 { 1.1 } else { 1.0 }, |place| if place < 25 { 1.1 } else { 1.0 }, |_| 1.1];
    for (case, factor) in factors.into_iter().enumerate() {
        let caught = share(0.005, factor, |slower| !slower.is_empty());
        assert!(caught > 0.98, "{caught} in case {case}");
    }
}

#[test]
fn changes_of_many_sizes_and_both_ways_are_not_taken_for_a_quiet_machines_noise() {
    let cases: [fn(usize) -> f64; 3] = [
        |place| 1.2 + place as f64 / 100.0,
        |place| [1.5, 0.6].get(place / 10).copied().unwrap_or(1.0),
        |place| if place == 0 { 1.3 } else { [0.5, 1.0][place % 2] },
    ];
    for factor in cases {
        assert_eq!(share(0.003, factor, |slower| slower.first() == Some(&0)), 1.0);
    }
}

fn saved(old: &[f64], new: &[f64]) -> Folder {
    Folder::with(&[("old.json", &suite(old.to_vec()).to_json()), ("new.json", &suite(new.to_vec()).to_json())])
}

#[test]
fn what_newly_fails_or_has_gone_is_no_pass() {
    for (old, new, code, warnings) in [
        ([1.0, 2.0], [1.0, 2.0], 0, vec![]),
        ([1.0, 2.0], [1.0, 2.2], 3, vec![]),
        ([1.0, 2.0], [1.0, 0.0], 1, vec![]),
        ([1.0, 2.0], [1.0, f64::NAN], 3, vec!["unpaired"]),
        ([1.0, f64::NAN], [1.0, 9.0], 0, vec!["unpaired"]),
        ([1.0, 0.0], [1.0, 0.0], 0, vec!["still-failing"]),
    ] {
        let report = json_with_code(&mut run(&saved(&old, &new), "compare old.json new.json --fail-slower"), code);
        assert_eq!(warning_codes(&report), warnings, "{old:?} {new:?}");
        assert_eq!(report["missing"][0].as_str(), new[1].is_nan().then_some("k n=1"));
    }
}

#[test]
fn the_summary_has_the_geometric_mean_and_where_the_winner_changes() {
    let folder = saved(&[1.0, 2.0, 4.0, 8.0], &[2.0, 2.0, 2.0, 2.0]);
    let lines = ["1 slower, 2 faster, 1 same", "geometric mean of 4 ratios: 0.707×"];
    let text = printed(&folder, "compare old.json new.json --export-markdown m --export-gbench g", 0);
    assert_mentions(&text, &[lines[0], lines[1], "old wins at n=0, and new from n=2"]);
    assert_mentions(&read(&folder, "m"), &lines);
    assert_eq!(
        each(&serde_json::from_str::<serde_json::Value>(&read(&folder, "g")).unwrap()["benchmarks"], "/real_time"),
        ["2000.0"; 4]
    );
}

#[test]
fn a_machine_too_noisy_to_show_a_tenth_is_warned_of() {
    let mut random = StdRng::seed_from_u64(1);
    let codes = [0.005, 0.1].map(|noise| {
        let [old, new] = [(); 2].map(|()| noisy_run(&mut random, noise, |_| 1.0));
        Vec::from_iter(compare_reports(&old, &new, 1.0).unwrap().warnings.into_iter().map(|warning| warning.code))
    });
    assert_eq!(codes, [vec![], vec!["noisy-runs".to_owned()]]);
}
