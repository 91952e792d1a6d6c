//! One comparison of another language's functions, from its options to its report.

use super::options::CompareOptions;
use super::ranking::{Blamed, Candidates, OLD, PointResults, Ranking};
use crate::device::Context;
use crate::error::{Error, Result, require};
use crate::isolate::Runner;
use crate::results::{
    Check, Clock, Device, DeviceInfo, Measurement, Method, Params, Report, Time, Warning, WarningKind,
};
use crate::stats::{difference, median};
use crate::study::check::{Call, FunctionChecker, Functions, secret_function_seed};
use crate::study::measure::{new_report, with_failed_check};
use crate::study::points::{SweepPoint, Visits, visit_each};
use crate::timing::{Options, Request, Sampler, Samples};
use crate::workload::Sweep;
use std::rc::Rc;
use std::time::Instant;

/// The empty spans that tell what the host's clock costs.
const EMPTY_SPANS: usize = 3;

/// As [`compare_many`](crate::compare_many), for the functions that `functions_at` gives for each point of a sweep.
/// `names` has the old one's, and then the new ones'.
pub fn compare_functions<F: Functions>(
    names: &[String],
    sweep: &Sweep,
    functions_at: impl FnMut(usize) -> Result<F>,
    settings: &CompareOptions,
) -> Result<Report> {
    let began = Instant::now();
    settings.options.check_has_no_accesses("a function")?;
    let ranking = Ranking::new(names.len() - 1, sweep.len(), settings)?;
    let seed = seed_for_functions(settings);
    let (visits, device) = visit_points(&ranking, names, sweep, functions_at, seed)?;
    let report = new_report(&device, Vec::new(), &settings.options, began);
    Ok(ranking.report(visits, Report { seed, ..report }))
}

/// The seed of the inputs that each function is first checked on.
pub fn seed_for_functions(settings: &CompareOptions) -> u64 {
    if settings.strict { secret_function_seed() } else { settings.options.seed }
}

/// Also gives the device that the functions work on.
pub(super) fn visit_points<F: Functions>(
    ranking: &Ranking,
    names: &[String],
    sweep: &Sweep,
    mut functions_at: impl FnMut(usize) -> Result<F>,
    seed: u64,
) -> Result<(Visits<PointResults>, DeviceInfo)> {
    let settings = ranking.settings;
    let mut device = None;
    let visits = visit_each(SweepPoint::all(sweep.points()), &settings.options.control, |point| {
        let functions = functions_at(point.index)?;
        let mut candidates = FunctionCandidates::new(&functions, names, &point.params, seed, settings)?;
        device.get_or_insert_with(|| candidates.ctx.info().clone());
        let results = ranking.compare_at(&mut candidates, point.index)?;
        let mut warnings = candidates.checker.warnings();
        if !settings.no_check && results.new.iter().any(|(result, _)| result.error.is_none() && result.check.is_none())
        {
            let message = "the outputs were not compared, since the two return no array or number of one type and size, each in its own memory";
            warnings.push(Warning::new(WarningKind::Unchecked, message));
        }
        Ok(PointResults { warnings, ..results })
    });
    Ok((visits.unless_all_failed()?, device.unwrap_or_default()))
}

/// How the pair in hand is timed.
enum Timing<'f, F: Functions> {
    /// Both are called again and again on one set of arguments.
    InBatches { runner: Box<Runner<'f>>, call: Rc<Call<F>> },
    /// Each call gets fresh arguments, since a function is quicker or slower on what it left.
    EachAfresh,
    /// Each call gets arguments that no function has seen, and is checked.
    Strictly,
}

struct FunctionCandidates<'f, F: Functions> {
    functions: &'f F,
    names: &'f [String],
    point: &'f Params,
    settings: &'f CompareOptions,
    checker: FunctionChecker<'f, F>,
    ctx: Context,
    timing: Timing<'f, F>,
    /// Whose fault an error would be.
    turn: usize,
    /// What comparing the new one's outputs showed.
    summary: Option<Check>,
}

impl<'f, F: Functions> FunctionCandidates<'f, F> {
    fn new(
        functions: &'f F,
        names: &'f [String],
        point: &'f Params,
        seed: u64,
        settings: &'f CompareOptions,
    ) -> Result<Self> {
        require!(
            functions.has_inputs() || (!settings.strict && point.is_empty()),
            "strict and sweep need inputs, a function that gives the arguments for a seed"
        );
        let checker =
            FunctionChecker::new(functions, seed, &settings.tolerances, settings.strict, settings.must_check())?;
        let is_timed_by_host = settings.strict || checker.device() == Some(Device::Cpu);
        require!(
            !(settings.options.cold && is_timed_by_host),
            "cold applies to functions that are timed with a GPU's events; leave it out"
        );
        Ok(FunctionCandidates {
            ctx: functions.context(checker.device())?,
            functions,
            names,
            point,
            settings,
            checker,
            timing: Timing::EachAfresh,
            turn: OLD,
            summary: None,
        })
    }

    /// Acts on the checker's verdict on the new one.
    fn heed(&mut self, verdict: Result<()>) -> Result<()> {
        if let Err(Error::Wrong(flaw)) = &verdict
            && self.summary.as_ref().is_some_and(|summary| summary.wrong > 0)
        {
            self.checker.doubt_old(flaw)?;
        }
        verdict
    }

    /// Whether a function takes another time on the arguments that it has left than on fresh ones.
    fn depends_on_its_own_results(&mut self, candidate: usize) -> Result<bool> {
        self.turn = candidate;
        let time_pair = || {
            let used = self.checker.fresh_call()?;
            let fresh = self.checker.fresh_call()?;
            // Each of the two follows another call, so that the code is as warm for both.
            self.checker.time_call(candidate, &used)?;
            Ok([self.checker.time_call(candidate, &fresh)?, self.checker.time_call(candidate, &used)?])
        };
        Ok(difference(time_pair)?.is_some())
    }

    fn choose_timing(&mut self, new: usize) -> Result<Timing<'f, F>> {
        if self.settings.strict {
            return Ok(Timing::Strictly);
        }
        // One that is not checked may change the arguments too.
        let may_change_arguments = self.checker.old_works_in_place() || self.settings.no_check;
        if may_change_arguments && (self.depends_on_its_own_results(OLD)? || self.depends_on_its_own_results(new)?) {
            return Ok(Timing::EachAfresh);
        }
        // Where arguments lie in memory changes a time, so the two get the very same.
        let call = Rc::new(self.checker.fresh_call()?);
        let mut runner = Runner::local(&self.ctx, &Options::default());
        for candidate in [OLD, new] {
            let functions = self.functions;
            let call = call.clone();
            runner.load_closure(candidate, move || functions.call(candidate, &call.arguments).map(drop))?;
        }
        Ok(Timing::InBatches { runner: runner.into(), call })
    }

    /// The time of one call, and that of the old function for checking it.
    fn time_one_call(&mut self, candidate: usize) -> Result<(f64, f64)> {
        if !self.settings.strict {
            return Ok((self.checker.time_call(candidate, &self.checker.fresh_call()?)?, 0.0));
        }
        let call = self.checker.call_strictly(candidate, &mut self.summary)?;
        Ok((call.time_us, call.checking_us))
    }

    fn named(&self, candidate: usize, mut result: Measurement) -> Measurement {
        if result.clock == Clock::Host {
            result.method = Method::HostSync;
        }
        Measurement { name: self.names[candidate].clone(), params: self.point.clone(), ..result }
    }
}

impl<F: Functions> Sampler for FunctionCandidates<'_, F> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.turn = candidate;
        if let Timing::InBatches { runner, .. } = &mut self.timing {
            return runner.sample(candidate, request);
        }
        let mut samples = Samples { largest_batch: Some(1), clock: Clock::Host, ..Default::default() };
        for _ in 0..request.count {
            let mut span_us = 0.0;
            for _ in 0..request.batch {
                let (time_us, checking_us) = self.time_one_call(candidate)?;
                span_us += time_us;
                samples.device_us += time_us + checking_us;
                samples.launches += 1;
            }
            samples.times_us.push(span_us / request.batch as f64);
        }
        Ok(samples)
    }

    fn event_cost(&mut self) -> Result<Time> {
        match &mut self.timing {
            Timing::InBatches { runner, .. } => runner.event_cost(),
            Timing::EachAfresh => Ok(Time::default()),
            Timing::Strictly => {
                let spans = (0..EMPTY_SPANS).map(|_| self.checker.time_empty_strict_span());
                Ok(Time::from_micros(median(&spans.collect::<Result<Vec<_>>>()?)))
            }
        }
    }
}

impl<F: Functions> Candidates for FunctionCandidates<'_, F> {
    fn prepare(&mut self, new: usize) -> Result<()> {
        self.turn = new;
        self.summary = None;

        // The last pair's arguments go before new ones are made.
        self.timing = Timing::EachAfresh;
        if new != OLD && !self.settings.no_check {
            let verdict = self.checker.check(new, &mut self.summary);
            self.heed(verdict)?;
        }
        self.timing = self.choose_timing(new)?;
        Ok(())
    }

    fn finish(&mut self, new: usize, results: &mut [Measurement]) -> Result<()> {
        self.turn = new;
        if let [_, measured] = results {
            if self.settings.strict {
                self.checker.check_enough_calls(new, measured.launches, &mut self.summary)?;
                self.checker.try_ranges(new, &mut self.summary)?;
                self.checker.check_old_is_unchanged()?;
            } else if !self.settings.no_check {
                let timed = if let Timing::InBatches { call, .. } = &self.timing { Some(&**call) } else { None };
                let verdict = self.checker.check_after_timing(new, timed, &mut self.summary);
                self.heed(verdict)?;
            }
            measured.check = self.summary.take().filter(|check| check.elements > 0 || self.functions.has_inputs());
        }
        for (result, candidate) in results.iter_mut().zip([OLD, new]) {
            *result = self.named(candidate, std::mem::take(result));
        }
        Ok(())
    }

    fn blame(&mut self, new: usize, error: Error) -> Result<Blamed> {
        if self.turn == OLD
            || !matches!(error, Error::Wrong(_) | Error::Inconclusive(_) | Error::Device(_) | Error::Fault(_))
        {
            return Err(error);
        }
        let failed = with_failed_check(Measurement::failed("", &error), self.summary.take());
        Ok(Blamed { candidate: new, result: self.named(new, failed) })
    }
}
