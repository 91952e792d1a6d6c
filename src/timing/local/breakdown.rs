//! What a span's records add up to.

use crate::code::demangle;
use crate::device::records::Record;
use crate::results::{Dispatches, KernelTime};
use crate::timing::Breakdown;
use indexmap::IndexMap;

/// The time in which any of them ran. They are in the order of their begins.
pub(super) fn busy_us(records: &[Record]) -> f64 {
    let mut busy_ns = 0;
    let mut busy_until_ns = 0;
    for record in records {
        let uncounted_from_ns = record.begin_ns.max(busy_until_ns);
        busy_ns += record.end_ns.saturating_sub(uncounted_from_ns);
        busy_until_ns = busy_until_ns.max(record.end_ns);
    }
    busy_ns as f64 / 1e3
}

/// `steps` has the number of launches of each step, if they all run in order.
pub(super) fn breakdown(records: &[Record], runs: u64, steps: &[usize]) -> Breakdown {
    let span_us = micros_per_run(span_ns(records), runs);
    let dispatches = Dispatches {
        span_us,
        kernels_us: micros_per_run(records.iter().map(Record::nanos).sum(), runs),
        gaps_us: (span_us - busy_us(records) / runs as f64).max(0.0),
        kernels: kernel_times(records, runs),
    };
    Breakdown { dispatches, steps_us: step_times_us(records, runs, steps) }
}

fn micros_per_run(nanos: u64, runs: u64) -> f64 {
    nanos as f64 / 1e3 / runs as f64
}

/// From the first begin to the last end.
fn span_ns(records: &[Record]) -> u64 {
    let Some(first) = records.first() else { return 0 };
    let end_ns = records.iter().map(|record| record.end_ns).fold(0, u64::max);
    end_ns - first.begin_ns
}

#[derive(Default)]
struct KernelTotal {
    launches: u64,
    nanos: u64,
}

/// The longest first.
fn kernel_times(records: &[Record], runs: u64) -> Vec<KernelTime> {
    let mut by_name = IndexMap::<&str, KernelTotal>::new();
    for record in records {
        let total = by_name.entry(&record.name).or_default();
        total.launches += 1;
        total.nanos += record.nanos();
    }
    by_name.sort_by(|_, left, _, right| right.nanos.cmp(&left.nanos));
    let per_run = |(name, total): (&str, KernelTotal)| KernelTime {
        name: demangle(name),
        launches: total.launches as f64 / runs as f64,
        time_us: micros_per_run(total.nanos, runs),
    };
    by_name.into_iter().map(per_run).collect()
}

/// Empty unless there is one record for each launch of each run.
fn step_times_us(records: &[Record], runs: u64, steps: &[usize]) -> Vec<f64> {
    let mut step_of_launch = Vec::new();
    for (step, &launches) in steps.iter().enumerate() {
        step_of_launch.extend(std::iter::repeat_n(step, launches));
    }
    if records.len() as u64 != step_of_launch.len() as u64 * runs {
        return Vec::new();
    }
    let mut steps_us = vec![0.0; steps.len()];
    for (record, &step) in records.iter().zip(step_of_launch.iter().cycle()) {
        steps_us[step] += micros_per_run(record.nanos(), runs);
    }
    steps_us
}

#[test]
fn overlaps_count_once_and_gaps_not_at_all() {
    let record = |(name, begin_us, end_us): (&str, u64, u64)| Record {
        name: name.into(),
        device: 0,
        begin_ns: 1000 * begin_us,
        end_ns: 1000 * end_us,
    };
    let records = [("a", 10, 20), ("_Z1bPf", 12, 14), ("a", 18, 30), ("_Z1bPf", 40, 42)].map(record);
    let Breakdown { dispatches, steps_us } = breakdown(&records, 2, &[1, 1]);
    assert_eq!(
        [busy_us(&records), dispatches.span_us, dispatches.kernels_us, dispatches.gaps_us],
        [22.0, 16.0, 13.0, 5.0]
    );
    let kernels =
        Vec::from_iter(dispatches.kernels.iter().map(|kernel| (&*kernel.name, kernel.launches, kernel.time_us)));
    assert_eq!((kernels, steps_us), (vec![("a", 1.0, 11.0), ("b", 1.0, 2.0)], vec![11.0, 2.0]));
    assert!(breakdown(&records, 1, &[1, 1]).steps_us.is_empty());
}
