//! A trace and a capture, as text.

use super::columns::{cells, params, time, times};
use super::names::ShortNames;
use super::table::{Column, column, table};
use crate::pattern::Pattern;
use crate::text::{count, join, shell_word, size};
use crate::{Capture, Measurement, Report, Traced};
use indexmap::IndexSet;

const MOST_ROWS: usize = 25;
const LONGEST_NAME: usize = 26;

/// Half of the range from the 10th to the 90th percentile, beside the median.
fn spread(result: &Measurement) -> Option<String> {
    let Traced { spread_us, timed, .. } = **result.traced.as_ref()?;
    let ([_, low, high, _], median) = spread_us.zip(result.time_us).filter(|&(_, median)| timed > 1 && median > 0.0)?;
    Some(format!("±{:.0}%", 50.0 * (high - low) / median))
}

fn share(results: &[Measurement]) -> String {
    format!("{:.1}%", 100.0 * results.iter().flat_map(|result| &result.traced).map(|traced| traced.share).sum::<f64>())
}

fn short_names(results: &[Measurement], longest: usize) -> ShortNames<'_> {
    ShortNames::new(results.iter().map(|result| &result.name), longest)
}

pub(super) fn columns(results: &[Measurement], longest_name: usize) -> Vec<Column> {
    let all = Vec::from_iter(results);
    let names = short_names(results, longest_name);
    let mut columns = vec![
        column("share", results.chunks(1).map(|one| one[0].time_us.map(|_| share(one)).unwrap_or_default())),
        cells("kernel", &all, |result| names.of(&result.name)),
    ];
    let module = |result: &Measurement| Some(result.traced.as_ref()?.module?.to_string());
    columns.push(cells("module", &all, |result| module(result).unwrap_or_default()));
    columns.extend(params(&all, &["grid".into(), "block".into()]));
    let shared = |result: &Measurement| Some(result.traced.as_ref()?.shape?.shared_bytes).filter(|&bytes| bytes > 0);
    columns.extend([
        cells("LDS", &all, |result| shared(result).map(|bytes| bytes.to_string()).unwrap_or_default()),
        cells("launches", &all, |result| result.launches.to_string()),
        times("time", results.iter().map(|result| result.time_us)),
        cells("spread", &all, |result| spread(result).unwrap_or_default()).optional(),
        times("total", results.iter().map(|result| result.time_us.map(|_| 1e3 * result.device_ms))),
    ]);
    columns
}

pub(super) fn trace(report: &Report) -> Vec<String> {
    let (shown, rest) = report.results.split_at(report.results.len().min(MOST_ROWS));
    let more =
        (!rest.is_empty()).then(|| format!("and {} more, with {}; --json and --csv have all", rest.len(), share(rest)));
    let (launches, total_ms) = report
        .results
        .iter()
        .fold((0, 0.0), |(launches, total), result| (launches + result.launches, total + result.device_ms));
    let traced = report.results.iter().flat_map(|result| &result.traced);
    // A row with no shape is of launches that could not be told apart, and of no further kernel.
    let (with_shape, without): (Vec<_>, Vec<_>) = traced.partition(|traced| traced.shape.is_some());
    let names = IndexSet::<_>::from_iter(with_shape.iter().map(|traced| &traced.symbol));
    let others = without.into_iter().filter(|traced| !names.contains(&traced.symbol));
    let kernels = with_shape.iter().copied().chain(others).map(|traced| (&traced.symbol, traced.module));
    let kernels = IndexSet::<_>::from_iter(kernels);
    let totals = format!(
        "{}, launched {}, {}, in a run of {}",
        count(kernels.len(), "kernel"),
        count(launches, "time"),
        if total_ms > 0.0 {
            format!("took {} on the dispatch clock", time(Some(1e3 * total_ms)))
        } else {
            "with no times".into()
        },
        time(Some(1e3 * report.wall_ms))
    );
    let names = short_names(shown, LONGEST_NAME);
    vec![join(
        [table(columns(shown, LONGEST_NAME))].into_iter().chain(more).chain(names.legend()).chain([totals]),
        "\n",
    )]
}

/// The command that captures the first launch of the largest. The runtime's own kernels have no shape, and no case.
pub(super) fn capture_line(report: &Report) -> Option<String> {
    let command = &report.application.as_ref()?.command;
    let mut all = report.results.iter().filter_map(|result| Some((&result.name, result.traced.as_ref()?)));
    let (name, traced) = all.clone().find(|(name, _)| !name.starts_with("__amd_rocclr_"))?;
    let pattern = Pattern::new(name);
    let means_one = all.all(|(_, other)| pattern.matches(&other.symbol) == (other.symbol == traced.symbol));
    let launch = if traced.first_launch > 0 { format!(" --launch {}", traced.first_launch) } else { String::new() };
    Some(format!(
        "to take the largest out:\nhiptime capture --kernel {}{launch} --out case -- {}",
        shell_word(if means_one { name } else { &traced.symbol }),
        join(command.iter().map(|word| shell_word(word)), " ")
    ))
}

pub(crate) fn capture(made: &Capture) -> String {
    let names = IndexSet::<_>::from_iter(&made.kernels);
    let short = ShortNames::new(names.iter().copied(), 60);
    let program = shell_word(&made.program.to_string_lossy());
    let steps = count(made.kernels.len(), "step");
    let outcome =
        if made.reproduced { "reproduced: a replay left the same values as the application" } else { "not reproduced" };
    format!(
        "wrote {program}: {steps} of {}, with {} in {}\n{outcome}\n\nto time it:\nhiptime run {program}",
        crate::text::list(names.iter().map(|name| short.of(name))),
        count(made.buffers.len(), "buffer"),
        size(made.bytes)
    )
}
