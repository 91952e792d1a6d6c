//! One tuning run, from its options to its report.

use super::TuneOptions;
use super::bench::{Bench, Spent, hash_file};
use super::confirm::{Leaders, confirm};
use super::field::{Closure, Field};
use super::journal::{Journal, Record};
use super::judge::Judge;
use super::screen::screen;
use crate::error::{Error, Result, require};
use crate::isolate::{Runner, Site};
use crate::lock;
use crate::results::{Measurement, Method, Report, Status, Time, Tuning, Warning, WarningKind};
use crate::study::measure::new_report;
use crate::study::race::{Entrant, Outcome, race};
use crate::timing::{Control, Request, RunTotals};
use crate::workload::Program;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::ScopedJoinHandle;
use std::time::{Duration, Instant};

/// Of each device's winner and those level with it, how many go to the final.
const FINALISTS_PER_DEVICE: usize = 4;

pub(super) struct Run<'r> {
    pub field: &'r Field,
    pub tune: &'r TuneOptions,
    pub journal: Journal,
    /// The hash of the options that every record depends on.
    pub setting: blake3::Hasher,
    pub jobs: usize,
    pub done: AtomicUsize,
    chosen: Vec<usize>,
    began: Instant,
}

/// One device's candidates.
#[derive(Default)]
struct Share {
    pending: Vec<usize>,
    screened: Vec<(usize, Record)>,
    entrants: Vec<Entrant>,
    outcome: Option<Outcome>,
}

/// Joins threads, and meanwhile keeps asking whether to stop: Python sees Ctrl-C only on its main thread.
pub(super) fn join_all<T>(threads: Vec<ScopedJoinHandle<T>>, control: &Control) -> Vec<T> {
    let began = Instant::now();
    while !threads.iter().all(ScopedJoinHandle::is_finished) && !control.is_stopped() {
        std::thread::sleep((began.elapsed() / 10).min(Duration::from_millis(20)));
    }
    threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
}

/// All of the candidates in order, or a shuffled sample of them.
pub(super) fn choose(candidates: usize, sample: Option<usize>, seed: u64) -> Vec<usize> {
    let mut chosen: Vec<_> = (0..candidates).collect();
    if let Some(sample) = sample {
        chosen.shuffle(&mut rand::rngs::StdRng::seed_from_u64(seed));
        chosen.truncate(sample);
    }
    chosen
}

pub(super) fn run<'a>(
    site: &Site,
    field: &Field,
    closures: Vec<(usize, Closure<'a>)>,
    tune: &TuneOptions,
) -> Result<Report> {
    require!(
        closures.is_empty() || (tune.journal.is_none() && tune.devices.is_empty()),
        "closures cannot be journalled, or shared among devices"
    );
    let run = Run::new(field, tune)?;
    let model = run.model()?;
    let first_site = tune.devices.first().map_or_else(|| site.clone(), |&device| device.into());
    let mut runner = Runner::open(
        &first_site,
        field.is_trusted() && tune.reference.as_ref().is_none_or(Program::is_trusted),
        &tune.options,
    )?;
    closures.into_iter().try_for_each(|(candidate, call)| runner.load_closure(candidate, call))?;
    let checking = Instant::now();
    let judge = Mutex::new(Judge::new(&mut runner, model.as_ref(), tune)?);
    let mut bench = Bench::new(runner, &run);
    bench.spent.checking += checking.elapsed();

    let mut shares: Vec<Share> =
        tune.devices.iter().skip(1).map(|_| Share::default()).chain([Share::default()]).collect();
    let count = shares.len();
    run.chosen.iter().enumerate().for_each(|(place, &candidate)| shares[place % count].pending.push(candidate));
    run.on_each_device(&mut bench, &mut shares, &|bench, share| {
        run.resume(bench, &judge, share);
        Ok(())
    })?;
    let resumed = run.done.load(Relaxed) as u64;
    let screening = (if resumed < run.chosen.len() as u64 { lock(&judge).revive(&mut bench) } else { Ok(()) })
        .and_then(|()| {
            run.on_each_device(&mut bench, &mut shares, &|bench, share| {
                screen(&run, bench, &judge, &share.pending, &mut share.screened)
            })
        });
    screening.or_else(|error| if matches!(error, Error::Interrupted) { Ok(()) } else { Err(error) })?;

    let mut results = BTreeMap::new();
    shares.iter_mut().for_each(|share| run.admit(share, &lock(&judge), &mut results));
    run.on_each_device(&mut bench, &mut shares, &|bench, share| {
        share.outcome = Some(race(bench, std::mem::take(&mut share.entrants), &tune.options, &|| run.is_past(1.0))?);
        Ok(())
    })?;
    let leaders = run.conclude(&mut bench, shares, &mut results)?;
    let (winner, ties) = confirm(&run, &mut bench, &judge, leaders, &mut results)?;
    let judge = lock(&judge);
    if let Some((winner, folder)) =
        winner.zip(tune.options.dump.as_ref()).filter(|_| !tune.options.control.is_stopped())
    {
        bench.measure(winner, &Request::new(Method::Events, 1, 1))?;
        bench.runner.dump(winner, folder, false)?;
    }

    let Spent { compiling, checking, measuring } = bench.spent;
    let [compile_ms, check_ms, measure_ms] =
        [compiling, checking, measuring].map(|spent| Time::from(spent).as_millis());
    let (space, checked_against, ties) =
        (field.tuned_names(), judge.basis.into(), ties.into_iter().map(|tie| field.name(tie)).collect());
    let tuning = Tuning {
        candidates: field.len() as u64,
        resumed,
        space,
        checked_against,
        ties,
        compile_ms,
        check_ms,
        measure_ms,
    };
    let best = winner.map(|winner| field.labelled(winner, results[&winner].clone()));
    let warnings = run.warnings(&judge, results.len());
    let results = results.into_iter().map(|(candidate, result)| field.labelled(candidate, result)).collect();
    Ok(Report {
        best,
        tuning: Some(tuning),
        warnings,
        ..new_report(&bench.runner.info, results, &tune.options, run.began)
    })
}

impl<'r> Run<'r> {
    fn new(field: &'r Field, tune: &'r TuneOptions) -> Result<Self> {
        let (began, options) = (Instant::now(), &tune.options);
        options.check()?;
        require!(field.len() > 0 && tune.sample != Some(0), "there are no candidates");
        require!(tune.jobs != Some(0), "jobs is 0; allow at least one compiler");
        require!(
            options.method == Method::Auto && options.runs.is_none(),
            "a race decides its own runs; leave out the method and the number of runs"
        );
        require!(
            [tune.rtol, tune.atol].iter().flatten().all(|tolerance| *tolerance >= 0.0),
            "rtol and atol cannot be negative"
        );
        // A run that may not finish should not spend itself on one corner of the space.
        let sampled = || choose(field.len(), tune.sample.or(tune.budget.map(|_| usize::MAX)), options.seed);
        let chosen = tune.only.clone().unwrap_or_else(sampled);
        require!(
            !chosen.is_empty() && chosen.iter().all(|&place| place < field.len()),
            "`only` needs at least one place, and each below {}",
            field.len()
        );
        let journal = tune.journal.as_deref().map(Journal::open).transpose()?.unwrap_or_default();
        let mut setting = blake3::Hasher::new();
        if journal.is_kept() {
            setting.update(
                format!(
                    "{:?}",
                    (options.settings(), options.seed, options.cold, options.compile_timeout, tune.rtol, tune.atol)
                )
                .as_bytes(),
            );
            let mut expected = tune.reference.clone().unwrap_or_default();
            expected.buffers.extend(tune.expect.iter().map(|(name, spec)| (format!("expect:{name}"), spec.clone())));
            expected.fingerprint(&mut setting)?;
            for path in expected.data_files() {
                setting.update(hash_file(path)?.as_bytes());
            }
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let jobs = (tune.jobs.unwrap_or(cores) / tune.devices.len().max(1)).clamp(1, chosen.len());
        Ok(Run { field, tune, journal, setting, jobs, done: 0.into(), chosen, began })
    }

    /// The first candidate that is a valid program. If none is, the fault is the description's, and is an error.
    fn model(&self) -> Result<Option<Program>> {
        let mut programs = self.chosen.iter().filter_map(|&candidate| self.field.program(candidate));
        match programs.next() {
            Some(Err(error)) => programs.find_map(Result::ok).map(Some).ok_or(error),
            first => first.transpose(),
        }
    }

    pub fn is_past(&self, share_of_budget: f64) -> bool {
        self.tune
            .budget
            .is_some_and(|budget| self.began.elapsed().as_secs_f64() > budget.as_secs_f64() * share_of_budget)
    }

    pub fn report(&self, stage: &'static str, best_us: Option<f64>) {
        let (done, all) = (self.done.load(Relaxed), self.chosen.len());
        let best = best_us.map(|best| format!(", best so far {}", Time::from_micros(best))).unwrap_or_default();
        self.tune.options.control.report(stage, done as f64 / all as f64, || format!("{done} of {all}{best}"));
    }

    /// Does `work` for each share on its own device: at once on GPUs, and in turn where they are the same cores.
    fn on_each_device(
        &self,
        first: &mut Bench,
        shares: &mut [Share],
        work: &(dyn Fn(&mut Bench, &mut Share) -> Result<()> + Sync),
    ) -> Result<()> {
        // Opening must work even after Ctrl-C, to turn what was measured into results.
        let opening = crate::Options { control: Control::default(), ..self.tune.options.clone() };
        let elsewhere = |device: crate::Device, share: &mut Share| {
            let mut runner = Runner::open(&device.into(), false, &opening)?;
            runner.options = self.tune.options.clone();
            work(&mut Bench::new(runner, self), share)
        };
        let (own, others) = shares.split_at_mut(1);
        let others = self.tune.devices.iter().skip(1).copied().zip(others);
        if first.runner.info.backend == "cpu" {
            return work(first, &mut own[0])
                .and_then(|()| others.into_iter().try_for_each(|(device, share)| elsewhere(device, share)));
        }
        std::thread::scope(|scope| {
            let threads = others.map(|(device, share)| scope.spawn(move || elsewhere(device, share))).collect();
            let own = work(first, &mut own[0]);
            join_all(threads, &self.tune.options.control).into_iter().fold(own, Result::and)
        })
    }

    fn resume(&self, bench: &mut Bench, judge: &Mutex<Judge>, share: &mut Share) {
        share.pending.retain(|&candidate| {
            let Some(record) = self.journal.get(&format!("{} first", bench.key(candidate))) else { return true };
            record
                .group
                .iter()
                .zip(&record.samples.times_us)
                .for_each(|(group, &time)| lock(judge).count_in(group, candidate, time));
            share.screened.push((candidate, record.clone()));
            self.done.fetch_add(1, Relaxed);
            false
        });
    }

    /// Makes entrants of the right candidates, and results of the rest.
    fn admit(&self, share: &mut Share, judge: &Judge, results: &mut BTreeMap<usize, Measurement>) {
        let objection = judge.objection();
        share.screened.sort_by_key(|(candidate, _)| *candidate);
        for (candidate, record) in share.screened.drain(..) {
            let mut totals = RunTotals::default();
            let times = totals.add(record.samples);
            match record.failure.or_else(|| Some((Status::Wrong, objection(&record.group?)?))) {
                Some((status, error)) => drop(results.insert(
                    candidate,
                    Measurement {
                        status,
                        error: Some(error),
                        ..totals.into_measurement(Method::Auto, &self.tune.options)
                    },
                )),
                None => share.entrants.push(Entrant { candidate, first_us: times[0], totals }),
            }
        }
    }

    /// Gives the winner and its ties. Times from different devices are never ranked together.
    fn conclude(
        &self,
        bench: &mut Bench,
        shares: Vec<Share>,
        results: &mut BTreeMap<usize, Measurement>,
    ) -> Result<Leaders> {
        let mut outcomes: Vec<_> = shares.into_iter().filter_map(|share| share.outcome).collect();
        outcomes.iter_mut().for_each(|outcome| results.extend(outcome.results.drain(..)));
        if outcomes.len() == 1 || self.tune.options.control.is_stopped() {
            return Ok((outcomes[0].winner, std::mem::take(&mut outcomes[0].ties)));
        }
        bench.begin("final".into());
        let mut entrants = Vec::new();
        results
            .values_mut()
            .filter(|result| result.status == Status::Ok)
            .for_each(|result| result.status = Status::Slower);
        for &candidate in
            outcomes.iter().flat_map(|outcome| outcome.winner.iter().chain(&outcome.ties).take(FINALISTS_PER_DEVICE))
        {
            let mut totals = RunTotals {
                launches: results[&candidate].launches,
                device_us: results[&candidate].device_ms * 1e3,
                ..Default::default()
            };
            match totals.take(bench, candidate, &Request::new(Method::Auto, 1, 1).cold(self.tune.options.cold)) {
                Ok(times) => entrants.push(Entrant { candidate, first_us: times[0], totals }),
                Err(Error::Interrupted) => break,
                Err(error @ Error::Unavailable(_)) => return Err(error),
                Err(error) => drop(results.insert(candidate, Measurement::failed("", &error))),
            }
        }
        let outcome = race(bench, entrants, &self.tune.options, &|| self.is_past(1.0))?;
        results.extend(outcome.results);
        Ok((outcome.winner, outcome.ties))
    }

    fn warnings(&self, judge: &Judge, tried: usize) -> Vec<Warning> {
        let (all, mut warnings) = (self.chosen.len(), Vec::new());
        if self.tune.options.control.is_stopped() {
            let cure = if self.journal.is_kept() {
                "the same command goes on from here"
            } else {
                "with a journal, a run can go on where it stopped"
            };
            warnings.push(Warning::new(
                WarningKind::Interrupted,
                format!("the run was stopped after {tried} of {all} candidates; {cure}"),
            ));
        } else if tried < all {
            warnings.push(Warning::new(
                WarningKind::BudgetSpent,
                format!("the budget covered {tried} of {all} candidates; raise it to try more"),
            ));
        }
        warnings.extend(judge.warnings());
        warnings
    }
}
