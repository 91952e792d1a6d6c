//! What a span's records add up to.

use crate::code::demangle;
use crate::device::records::Record;
use crate::results::{Dispatches, KernelTime};
use crate::timing::Breakdown;
use indexmap::IndexMap;

/// The time in which any of them ran. They are in the order of their begins.
pub(super) fn busy_us(records: &[Record]) -> f64 {
    let add = |(busy_ns, until_ns): (u64, u64), record: &Record| {
        (busy_ns + record.end_ns.saturating_sub(record.begin_ns.max(until_ns)), until_ns.max(record.end_ns))
    };
    records.iter().fold((0, 0), add).0 as f64 / 1e3
}

/// `steps` has the number of launches of each step, if they all run in order.
pub(super) fn breakdown(records: &[Record], runs: u64, steps: &[usize]) -> Breakdown {
    let each_run = |nanos: u64| nanos as f64 / 1e3 / runs as f64;
    let mut by_name = IndexMap::<&str, (u64, u64)>::new();
    for record in records {
        let (launches, nanos) = by_name.entry(&record.name).or_default();
        (*launches, *nanos) = (*launches + 1, *nanos + record.nanos());
    }
    by_name.sort_by(|_, a, _, b| b.1.cmp(&a.1));
    let kernel = |(name, (launches, nanos))| KernelTime {
        name: demangle(name),
        launches: launches as f64 / runs as f64,
        time_us: each_run(nanos),
    };
    let end_ns = records.iter().map(|record| record.end_ns).max();
    let span_us = each_run(end_ns.zip(records.first()).map_or(0, |(end_ns, first)| end_ns - first.begin_ns));
    let dispatches = Dispatches {
        span_us,
        kernels_us: each_run(records.iter().map(Record::nanos).sum()),
        gaps_us: (span_us - busy_us(records) / runs as f64).max(0.0),
        kernels: by_name.into_iter().map(kernel).collect(),
    };
    let owners = Vec::from_iter(steps.iter().enumerate().flat_map(|(step, &count)| std::iter::repeat_n(step, count)));
    let is_in_order = records.len() as u64 == owners.len() as u64 * runs;
    let mut steps_us = vec![0.0; if is_in_order { steps.len() } else { 0 }];
    for (record, &step) in records.iter().zip(owners.iter().cycle()).filter(|_| is_in_order) {
        steps_us[step] += each_run(record.nanos());
    }
    Breakdown { dispatches, steps_us }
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
