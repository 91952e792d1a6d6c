//! What the dispatch clock and a sustained load add to a result, as text.

use super::columns::time;
use super::columns::times;
use super::names::ShortNames;
use super::table::{column, table, table_of_rows};
use crate::study::doctor::error_of;
use crate::text::{join, significant};
use crate::{Clock, Dispatches, Measurement};

const MOST_KERNELS: usize = 15;
const LONGEST_NAME: usize = 48;

/// Nothing for a single launch, which is the figure itself.
pub(super) fn dispatches(found: &Dispatches, whose: &str) -> Option<String> {
    let Dispatches { span_us, kernels_us, gaps_us, kernels } = found;
    let (shown, rest) = kernels.split_at(kernels.len().min(MOST_KERNELS));
    let share = |time_us: f64| format!("{:.1}%", 100.0 * time_us / kernels_us.max(f64::MIN_POSITIVE));
    let launches = |count: f64| if count.fract() == 0.0 { count.to_string() } else { significant(count) };
    let names = ShortNames::new(shown.iter().map(|kernel| &kernel.name), LONGEST_NAME);
    let rows = table(vec![
        column(format!("kernel{whose}"), shown.iter().map(|kernel| names.of(&kernel.name))),
        column("launches", shown.iter().map(|kernel| launches(kernel.launches))),
        times("time", shown.iter().map(|kernel| Some(kernel.time_us))),
        column("share", shown.iter().map(|kernel| share(kernel.time_us))),
    ]);
    let more = (!rest.is_empty())
        .then(|| format!("and {} more, with {}", rest.len(), share(rest.iter().map(|kernel| kernel.time_us).sum())));
    let [span, sum, gaps] = [span_us, kernels_us, gaps_us].map(|micros| time(Some(*micros)));
    let totals = format!("a run spans {span}: {sum} of kernels, and {gaps} of gaps");
    let is_several = kernels.iter().map(|kernel| kernel.launches).sum::<f64>() > 1.0;
    is_several.then(|| join([rows].into_iter().chain(more).chain(names.legend()).chain([totals]), "\n"))
}

pub(super) fn sustained(result: &Measurement, whose: &str) -> Option<String> {
    let burst_us = result.burst_us?;
    let time_us = result.time_us?;
    let last = result.history.last()?;
    let clocks = Vec::from_iter(result.history.iter().filter_map(|reading| reading.clock_mhz));
    let clock =
        clocks.first().zip(clocks.last()).map(|(first, last)| format!("; the clock went from {first} to {last} MHz"));
    Some(format!(
        "sustained{whose}: {} over {}, {:.3}× the burst{}",
        time(Some(time_us)),
        time(Some(1e6 * last.seconds)),
        time_us / burst_us.max(f64::MIN_POSITIVE),
        clock.unwrap_or_default()
    ))
}

/// Each clock's reading of kernels of known duration.
pub(crate) fn clock_errors(results: &[Measurement]) -> String {
    let cells = |result: &Measurement| {
        [time(result.time_us), error_of(result).map(|error| format!("{:+.2}%", 100.0 * error)).unwrap_or_default()]
    };
    let row = |pair: &[Measurement]| {
        [pair[0].name.trim_start_matches("spin ").to_owned()].into_iter().chain(pair.iter().flat_map(cells)).collect()
    };
    let header = ["kernel", "events", "error", "dispatch", "error"];
    let refusal =
        results.iter().filter(|result| result.clock == Clock::Dispatch).find_map(|result| result.error.clone());
    let rows = table_of_rows(&header, results.chunks(2).map(row).collect());
    join(["\nthe two clocks, on kernels of known duration".into(), rows].into_iter().chain(refusal), "\n")
}
