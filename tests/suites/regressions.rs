//! Comparing saved suites, whose times are made up.

use crate::common::{Folder, complaint, json_with_code, warning_codes};
use crate::{assert_mentions, each, printed, read, run};
use hiptime::{Error, GateOutcome, Measurement, Report, Verdict, compare_reports};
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

/// A made-up machine. All of its noise has long tails, and a result's own interval tells nothing of any of it.
#[derive(Clone, Copy, Debug)]
struct Machine {
    /// Of each pass.
    noise: f64,
    /// Of all passes of one benchmark in one run, as where its memory lies. The passes do not show it.
    placement: f64,
    /// How often a pass is delayed by up to a half.
    delays: f64,
}

/// The factor on each benchmark's time.
type Slowdown = fn(usize) -> f64;

const QUIET: Machine = Machine { noise: 0.003, placement: 0.0, delays: 0.0 };
const BENCHMARKS: usize = 50;
const TRIES: usize = 300;

impl Machine {
    fn run(self, random: &mut StdRng, factor: impl Fn(usize) -> f64) -> Report {
        let error = |random: &mut StdRng| (random.random::<f64>() / random.random::<f64>()).ln() / 2f64.sqrt();
        let mut report = suite([1.0; BENCHMARKS]);
        for (index, result) in report.results.iter_mut().enumerate() {
            let time_us = 100.0 * factor(index) * (self.placement * error(random)).exp();
            for _ in 0..4 {
                let delay = if random.random_bool(self.delays) { random.random_range(1.0..1.5) } else { 1.0 };
                result.passes_us.push(time_us * delay * (self.noise * error(random)).exp());
            }
            let least = result.passes_us.iter().copied().fold(f64::INFINITY, f64::min);
            result.time_us = Some(least);
            result.ci95_us = Some([least * 0.999, least * 1.001]);
        }
        report
    }

    /// The fraction of pairs of runs whose comparison is as `holds` wants.
    fn how_often(self, factor: Slowdown, holds: impl Fn(&Report) -> bool) -> f64 {
        let mut random = StdRng::seed_from_u64(16);
        let mut compare =
            || compare_reports(&self.run(&mut random, |_| 1.0), &self.run(&mut random, factor), 1.0).unwrap();
        (0..TRIES).filter(|_| holds(&compare())).count() as f64 / TRIES as f64
    }
}

fn slower(report: &Report) -> Vec<usize> {
    (0..BENCHMARKS).filter(|&index| report.comparisons[index].verdict == Verdict::Slower).collect()
}

#[test]
fn an_unchanged_suite_rarely_fails_however_noisy_the_machine() {
    for machine in [
        QUIET,
        Machine { noise: 0.2, ..QUIET },
        Machine { delays: 0.3, ..QUIET },
        Machine { placement: 0.02, ..QUIET },
        Machine { noise: 0.02, placement: 0.05, delays: 0.1 },
    ] {
        let failed = machine.how_often(|_| 1.0, |report| report.gate(None).outcome == GateOutcome::Regression);
        assert!(failed < 0.05, "{failed} on {machine:?}");
    }
}

#[test]
fn the_benchmarks_that_got_slower_are_the_ones_that_are_flagged() {
    let cases: [(Slowdown, Vec<usize>); 3] = [
        (|index| if index == 7 { 1.1 } else { 1.0 }, vec![7]),
        (|index| if index < 10 { 1.1 } else { 1.0 }, (0..10).collect()),
        (|_| 1.1, (0..BENCHMARKS).collect()),
    ];
    for (factor, planted) in cases {
        let caught = QUIET.how_often(factor, |report| slower(report) == planted);
        assert!(caught > 0.85, "{caught} of {planted:?}");
    }
}

#[test]
fn a_gate_never_passes_a_slowdown_well_over_its_limit() {
    let cases: [Slowdown; 3] = [
        |index| if index == 7 { 1.06 } else { 1.0 },
        |index| 1.06 + index as f64 / 100.0,
        |index| if index == 0 { 1.3 } else { [0.5, 1.0][index % 2] },
    ];
    for machine in [QUIET, Machine { noise: 0.03, ..QUIET }, Machine { delays: 0.3, ..QUIET }] {
        for factor in cases {
            assert_eq!(machine.how_often(factor, |report| report.gate(Some(3.0)).outcome == GateOutcome::Passed), 0.0);
        }
    }
}

#[test]
fn a_limit_below_what_could_be_seen_is_undecided() {
    let outcome = |passes_us: &[f64], slowdown: f64, limit| {
        let [old, new] = [1.0, slowdown].map(|factor| {
            let mut report = suite([100.0 * factor]);
            report.results[0].passes_us = passes_us.iter().map(|time| time * factor).collect();
            report
        });
        compare_reports(&old, &new, 1.0).unwrap().gate(limit).outcome
    };
    let (steady, scattered) = ([100.0, 100.2, 100.4], [100.0, 104.0, 108.0]);
    assert_eq!(outcome(&steady, 1.035, Some(3.0)), GateOutcome::Regression);
    assert_eq!(outcome(&steady, 1.0, Some(3.0)), GateOutcome::Passed);
    assert_eq!(outcome(&scattered, 1.0, Some(3.0)), GateOutcome::Undecided);
    assert_eq!(outcome(&scattered, 0.5, Some(3.0)), GateOutcome::Passed);
    assert_eq!(outcome(&[], 1.035, Some(3.0)), GateOutcome::Undecided);
    assert_eq!(outcome(&[], 1.0, None), GateOutcome::Passed);

    let said = complaint(&mut run(&saved(&[1.0, 2.0], &[1.0, 2.0]), "compare old.json new.json --fail-slower 3"), 4);
    assert_mentions(&said, &["cannot judge k at n=1", "the smallest that could be seen is 4.8%"]);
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
    let codes = [0.001, 0.1].map(|noise| {
        let [old, new] = [(); 2].map(|()| Machine { noise, ..QUIET }.run(&mut random, |_| 1.0));
        Vec::from_iter(compare_reports(&old, &new, 1.0).unwrap().warnings.into_iter().map(|warning| warning.code))
    });
    assert_eq!(codes, [vec![], vec!["noisy-runs".to_owned()]]);
}
