//! Tables of plain results: one or a few, every method, and a program's steps.

use super::columns::{cells, method, numbers, rates, time_and_interval, times, uncertainty};
use super::names::ShortNames;
use super::table::{column, table, whole};
use crate::{Measurement, Method, Status, StepTime};

const LONGEST_STEP_NAME: usize = 48;

pub(super) fn measurements(results: &[Measurement]) -> String {
    let results = Vec::from_iter(results);
    let timed = |heading, cell: fn(&Measurement) -> String| {
        cells(heading, &results, |result| result.time_us.map(|_| cell(result)).unwrap_or_default())
    };
    let status = |result: &Measurement| if result.status == Status::Ok { "".into() } else { result.status.to_string() };
    let mut columns = vec![cells("name", &results, |result| result.name.clone()), cells("status", &results, status)];
    columns.extend(time_and_interval(&results));
    columns.extend(rates(&results));
    columns.push(timed("runs", |result| result.launches.to_string()).optional());
    columns.push(times("host", results.iter().map(|result| result.host_us)).optional());
    let mut hows =
        results.iter().filter(|result| result.time_us.is_some()).map(|result| (method(result), result.cache));
    let shared = hows.next().filter(|first| hows.all(|how| how == *first));
    if shared.is_none() {
        columns.extend([timed("method", method), timed("cache", |result| result.cache.to_string())]);
    }
    let text = match &results[..] {
        [only] => whole(&columns).unwrap_or_else(|| format!("{}\n{}", only.name, table(columns.split_off(1)))),
        _ => table(columns),
    };
    text + &shared.map(|(method, cache)| format!("\nmethod: {method}, with a {cache} cache")).unwrap_or_default()
}

/// Each method's warm and cold results on one line.
pub(super) fn methods(results: &[Measurement]) -> String {
    let (warm, cold) = results.split_at(Method::ALL.len());
    let side = |heading, results: &[Measurement]| {
        let interval = |result: &Measurement| match result.error {
            Some(_) => result.status.to_string(),
            None => uncertainty(result),
        };
        [
            times(heading, results.iter().map(|result| result.time_us)),
            column("95%", results.iter().map(interval)),
            numbers("GB/s", results.iter().map(Measurement::gb_per_s)),
        ]
    };
    let names = column("method", warm.iter().map(method));
    let columns = [names].into_iter().chain(side("warm", warm)).chain(side("cold", cold));
    format!("{}\n{}", results[0].name, table(columns.collect()))
}

pub(super) fn steps(steps: &[StepTime]) -> String {
    let all = steps.iter().map(|step| step.time_us).sum::<f64>().max(f64::MIN_POSITIVE);
    let names = ShortNames::new(steps.iter().map(|step| &step.name), LONGEST_STEP_NAME);
    let rows = table(vec![
        column("step", steps.iter().map(|step| names.of(&step.name))),
        column("repeats", steps.iter().map(|step| step.repeats.map(|repeats| repeats.to_string()).unwrap_or_default())),
        times("time", steps.iter().map(|step| Some(step.time_us))),
        column("share", steps.iter().map(|step| format!("{:.1}%", 100.0 * step.time_us / all))),
        column(
            "bytes",
            steps.iter().map(|step| step.bytes.map(|bytes| crate::text::size(bytes as u64)).unwrap_or_default()),
        ),
    ]);
    crate::text::join([rows].into_iter().chain(names.legend()), "\n")
}
