//! The columns of results.

use super::table::{Column, column};
use crate::{Measurement, Method, Status, Time};

/// Times further apart than this each get their own unit.
const WIDE_RANGE: f64 = 100.0;

pub(super) fn time(micros: Option<f64>) -> String {
    micros.map(|micros| Time::from_micros(micros).to_string()).unwrap_or_default()
}

fn least(values: &[Option<f64>]) -> f64 {
    values.iter().flatten().copied().filter(|&value| value > 0.0).reduce(f64::min).unwrap_or(1.0)
}

/// All have as many decimals, so that they line up: enough for four figures in the least, or two in a wide range.
fn figures(values: &[Option<f64>]) -> impl Iterator<Item = Option<String>> {
    let least = least(values);
    let most = values.iter().flatten().copied().fold(0.0, f64::max);
    let wanted = if most > WIDE_RANGE * least { 2.0 } else { 4.0 };
    let decimals = (wanted - 1.0 - least.log10().floor()).clamp(0.0, 9.0) as usize;
    values.iter().map(move |value| value.map(|value| format!("{value:.decimals$}")))
}

pub(super) fn numbers(heading: &str, values: impl IntoIterator<Item = Option<f64>>) -> Column {
    column(heading, figures(&Vec::from_iter(values)).map(Option::unwrap_or_default))
}

pub(super) fn times(heading: &str, micros: impl IntoIterator<Item = Option<f64>>) -> Column {
    let micros = Vec::from_iter(micros);
    let most = micros.iter().flatten().copied().fold(0.0, f64::max);
    if most > WIDE_RANGE * least(&micros) {
        return column(heading, micros.into_iter().map(time));
    }
    let (unit, size) = Time::from_micros((least(&micros) * most).sqrt()).unit();
    let values = Vec::from_iter(micros.iter().map(|micros| micros.map(|micros| micros / size)));
    column(heading, figures(&values).map(|figure| figure.map(|figure| format!("{figure} {unit}")).unwrap_or_default()))
}

/// A candidate that a race dropped has too few samples for its interval to tell anything.
pub(super) fn uncertainty(result: &Measurement) -> String {
    match (result.status, result.uncertainty()) {
        (Status::Slower, _) => result.status.to_string(),
        (_, Some(1.0..)) => "unsure".into(),
        (_, Some(fraction)) => format!("±{:.*}%", if fraction < 0.1 { 2 } else { 0 }, 100.0 * fraction),
        _ => String::new(),
    }
}

pub(super) fn method(result: &Measurement) -> String {
    let label = if result.method == Method::HostNosync { " (launch only)" } else { "" };
    let unusual = Vec::from_iter(result.unusual_conditions()).join(", ");
    if unusual.is_empty() { format!("{}{label}", result.method) } else { format!("{} ({unusual})", result.method) }
}

pub(super) fn cells(heading: &str, results: &[&Measurement], cell: impl Fn(&Measurement) -> String) -> Column {
    column(heading, results.iter().map(|result| cell(result)))
}

pub(super) fn time_and_interval(results: &[&Measurement]) -> [Column; 3] {
    [
        times("time", results.iter().map(|result| result.time_us)),
        cells("95%", results, uncertainty),
        times("burst", results.iter().map(|result| result.burst_us)),
    ]
}

pub(super) fn rates(results: &[&Measurement]) -> [Column; 2] {
    [
        numbers("GB/s", results.iter().map(|result| result.gb_per_s())).optional(),
        numbers("GFLOP/s", results.iter().map(|result| result.gflop_per_s())).optional(),
    ]
}

pub(super) fn param(result: &Measurement, name: &str) -> String {
    result.params.get(name).map(ToString::to_string).unwrap_or_default()
}

pub(super) fn params<'a>(results: &[&Measurement], names: impl IntoIterator<Item = &'a String>) -> Vec<Column> {
    names.into_iter().map(|name| cells(name, results, |result| param(result, name))).collect()
}

/// Those of `names` that do not have one value in all the results.
pub(super) fn varying<'a>(results: &[Measurement], names: impl IntoIterator<Item = &'a String>) -> Vec<&'a String> {
    let varies = |name: &&String| {
        let mut values = results.iter().filter_map(|result| result.params.get(*name));
        values.next().is_some_and(|first| values.any(|value| value != first))
    };
    names.into_iter().filter(varies).collect()
}

#[test]
fn a_column_has_one_unit_unless_its_range_is_wide() {
    let cells = |micros: &[f64]| times("time", micros.iter().copied().map(Some)).cells;
    assert_eq!(cells(&[750.14, 1204.0]), ["750.1 µs", "1204.0 µs"]);
    assert_eq!(cells(&[4.6, 11e3]), ["4.600 µs", "11.00 ms"]);
    assert_eq!(numbers("GFLOP/s", [Some(0.3022), None, Some(1.5)]).cells, ["0.3022", "", "1.5000"]);
}
