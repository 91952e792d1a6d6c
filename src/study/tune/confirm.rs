//! Checks the winner again after its race. A kernel that keeps state may be right only on its first launch, and fast
//! because of it.

use super::bench::{Bench, is_fatal};
use super::journal::Record;
use super::judge::{Judge, Ruling};
use super::run::Run;
use super::screen::launch_and_check;
use crate::error::{Error, Result};
use crate::lock;
use crate::results::{Measurement, Method, Status};
use crate::study::race::{Entrant, race};
use crate::timing::{Request, RunTotals};
use std::collections::BTreeMap;
use std::sync::Mutex;

/// The winner and those that cannot be told from it.
pub(super) type Leaders = (Option<usize>, Vec<usize>);

/// Strikes out winners that fail, and races the rest again, until one holds.
pub(super) fn confirm(
    run: &Run,
    bench: &mut Bench,
    judge: &Mutex<Judge>,
    mut leaders: Leaders,
    results: &mut BTreeMap<usize, Measurement>,
) -> Result<Leaders> {
    let objection = lock(judge).objection();
    for round in 0.. {
        let Some(winner) = leaders.0 else { break };
        let record = match check_again(run, bench, judge, winner) {
            Err(Error::Interrupted) => break,
            record => record?,
        };
        let (launches, device_ms) = (
            results[&winner].launches + record.samples.launches,
            results[&winner].device_ms + record.samples.device_us / 1e3,
        );
        let Some((status, flaw)) = record.failure.or_else(|| Some((Status::Wrong, objection(&record.group?)?))) else {
            results.entry(winner).and_modify(|result| (result.launches, result.device_ms) = (launches, device_ms));
            break;
        };
        let error = Some(format!("its first launch was right, and a later one was not: {flaw}"));
        results.insert(
            winner,
            Measurement { status, error, launches, device_ms, cache: run.tune.options.cache(), ..Default::default() },
        );

        // The others were dropped for being slower than a false pace, so all of them race again.
        let entrant = |(&candidate, result): (&usize, &Measurement)| {
            let totals =
                RunTotals { launches: result.launches, device_us: result.device_ms * 1e3, ..Default::default() };
            Some(Entrant { candidate, first_us: result.time_us?, totals })
        };
        bench.begin(format!("rerun{round}"));
        let outcome =
            race(bench, results.iter().filter_map(entrant).collect(), &run.tune.options, &|| run.is_past(1.0))?;
        results.extend(outcome.results);
        leaders = (outcome.winner, outcome.ties);
    }
    Ok(leaders)
}

fn check_again(run: &Run, bench: &mut Bench, judge: &Mutex<Judge>, candidate: usize) -> Result<Record> {
    let key = format!("{} last", bench.key(candidate));
    if let Some(record) = run.journal.get(&key) {
        return Ok(record.clone());
    }
    let mut check = || {
        run.tune.options.control.check()?;
        lock(judge).revive(bench)?;
        // It may have been loaded anew since its race, so the launch that is checked is at least its second.
        let before = bench.measure(candidate, &Request::new(Method::Events, 1, 1))?;
        bench.runner.start_afresh(candidate)?;
        let (mut samples, ruling) = launch_and_check(run, bench, judge, candidate)?;
        (samples.launches, samples.device_us) =
            (samples.launches + before.launches, samples.device_us + before.device_us);
        Ok(Ruling::into_record(ruling, samples))
    };
    let record = check().or_else(|error| if is_fatal(&error) { Err(error) } else { Ok(Record::failed(&error)) })?;
    run.journal.put(key, run.field.name(candidate), &record)?;
    Ok(record)
}
