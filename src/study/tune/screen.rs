//! Gives each candidate its first launch, and checks what that wrote.

use super::bench::{Bench, is_fatal};
use super::compiling::Compilers;
use super::journal::Record;
use super::judge::{Judge, Ruling};
use super::run::{Run, join_all};
use crate::error::{Error, Result};
use crate::lock;
use crate::results::{Method, Time};
use crate::timing::local::Review;
use crate::timing::{Request, Samples};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// The candidates compiled at a time, for each job. More would delay the first results.
const BATCH_PER_JOB: usize = 8;
/// No first launch misleads by this much, so a candidate that is still running then is cut off.
const HOPELESS: f64 = 50.0;
/// A first launch may spend this long on loading.
const SHORTEST_CUT_OFF: Duration = Duration::from_secs(1);
/// The share of a budget that screening may take. The rest is the race's.
const SCREENING_SHARE: f64 = 0.75;

/// Appends to `screened` as it goes, so that an interruption loses nothing.
pub(super) fn screen(
    run: &Run,
    bench: &mut Bench,
    judge: &Mutex<Judge>,
    candidates: &[usize],
    screened: &mut Vec<(usize, Record)>,
) -> Result<()> {
    let (options, on_cpu) = (&run.tune.options, bench.runner.info.backend == "cpu");
    let mut compilers = Compilers::new(run.jobs, bench.runner.is_local(), bench.runner.toolchain.clone());
    let is_late = || run.is_past(SCREENING_SHARE) && lock(judge).has_any();
    let mut compile = |batch: &[usize]| compilers.compile(run.field, batch, options, &is_late);
    let mut batches = candidates.chunks(BATCH_PER_JOB * run.jobs).peekable();
    let mut ahead = None;
    while let Some(batch) = batches.next() {
        let began = Instant::now();
        let mut errors = ahead.take().unwrap_or_else(|| {
            run.report("compiling", lock(judge).best_us());
            compile(batch)
        });
        bench.spent.compiling += began.elapsed();
        std::thread::scope(|scope| {
            // On the cpu back end, compilers would take the cores that are being measured.
            let next = batches.peek().filter(|_| !on_cpu).map(|&next| scope.spawn(|| compile(next)));
            for &candidate in batch.iter().take_while(|_| !is_late()) {
                options.control.check()?;
                let outcome = errors.remove(&candidate).map_or_else(|| first_launch(run, bench, judge, candidate), Err);
                let record =
                    outcome.or_else(|error| if is_fatal(&error) { Err(error) } else { Ok(Record::failed(&error)) })?;
                run.journal.put(format!("{} first", bench.key(candidate)), run.field.name(candidate), &record)?;
                screened.push((candidate, record));
                run.done.fetch_add(1, Relaxed);
                run.report("screening", lock(judge).best_us());
            }
            let began = Instant::now();
            ahead = join_all(Vec::from_iter(next), &options.control).pop();
            bench.spent.compiling += began.elapsed();
            Ok::<_, Error>(())
        })?;
        if is_late() {
            break;
        }
    }
    Ok(())
}

fn first_launch(run: &Run, bench: &mut Bench, judge: &Mutex<Judge>, candidate: usize) -> Result<Record> {
    let (samples, ruling) = launch_and_check(run, bench, judge, candidate)?;
    if let Some(Ruling::Group(group)) = &ruling {
        lock(judge).count_in(group, candidate, samples.times_us[0]);
    }
    Ok(Ruling::into_record(ruling, samples))
}

/// A closure gets no ruling.
pub(super) fn launch_and_check(
    run: &Run,
    bench: &mut Bench,
    judge: &Mutex<Judge>,
    candidate: usize,
) -> Result<(Samples, Option<Ruling>)> {
    let (options, program) = (&run.tune.options, run.field.program(candidate).transpose()?);
    let hopeless =
        lock(judge).bound_us().map(|micros| Duration::from_secs_f64(HOPELESS * micros / 1e6).max(SHORTEST_CUT_OFF));
    let cut_off = hopeless.filter(|limit| *limit < options.timeout);
    bench.load(candidate)?;
    bench.runner.options.timeout = cut_off.unwrap_or(options.timeout);
    let first = bench.measure(candidate, &Request::new(Method::Auto, 1, 1).cold(options.cold));
    bench.runner.options.timeout = options.timeout;
    let mut samples = first.map_err(|error| match (error, cut_off, &program) {
        (Error::Timeout(_), Some(limit), _) => Error::Timeout(format!(
            "cut off after {}, over {HOPELESS} times the best so far: it hangs, or is hopelessly slow",
            Time::from(limit)
        )),
        (error, _, Some(program)) => program.explain(error),
        (error, ..) => error,
    })?;

    let (began, key) = (Instant::now(), bench.key(candidate));
    let mut check = |program| {
        let ruling = lock(judge).rule(&mut bench.runner, candidate, program, &key)?;
        let review = bench.runner.review(candidate, Review::MayRun)?;
        (samples.launches, samples.device_us) =
            (samples.launches + review.launches, samples.device_us + review.device_us);
        let unwritten = review.warnings.into_iter().find(|warning| warning.is(crate::results::WarningKind::Unwritten));
        Ok::<_, Error>(unwritten.map_or(ruling, |warning| Ruling::Wrong(warning.message)))
    };
    let ruling = program.as_ref().map(&mut check).transpose();
    bench.spent.checking += began.elapsed();
    Ok((samples, ruling?))
}
