//! Timing one workload, from its description to its measurement.

use super::check::ProgramChecker;
use super::dump::{dump, not_saved, prepare_dump};
use super::explain::{add_accesses, check_has_source, explain, with_lines_of_flaw};
use crate::device::Context;
use crate::error::{Error, Result};
use crate::isolate::{Runner, Site};
use crate::results::keywords::warnings_in_keywords;
use crate::results::{Check, DeviceInfo, Measurement, Method, Report, Status, Time, Warning, WarningKind, WarningList};
use crate::tensor::Shape;
use crate::text::significant;
use crate::timing::local::{Executable, Review};
use crate::timing::{LoopTime, Options, Request, Sampler, Samples, measure_with};
use crate::workload::{Checking, DataHashes, Makers, Op, Program};
use std::time::Instant;

/// The most runs that go to timing a program's steps, and the fraction of `max_time` that they may take.
const STEP_RUNS: f64 = 7.0;
const STEP_FRACTION: f64 = 0.2;

/// Infers the op's output, generates its inputs, and times it as [`time_loop`](crate::time_loop) does.
///
/// ```
/// use hiptime::{Context, Device, time_op};
/// let ctx = Context::open(Device::Auto)?;
/// println!("{}", time_op(&ctx, &"softmax".parse()?, &["f32:64x256".parse()?], 10)?);
/// # Ok::<(), hiptime::Error>(())
/// ```
pub fn time_op(ctx: &Context, op: &Op, shapes: &[Shape], n: u64) -> Result<LoopTime> {
    time_program(ctx, &Program::op(op, shapes.iter().cloned())?, n)
}

/// Generates every buffer of the program, and times the whole as [`time_loop`](crate::time_loop) does.
///
/// A program with kernels of its own runs in a worker process, unless it is [trusted](Program::trust).
pub fn time_program(ctx: &Context, program: &Program, n: u64) -> Result<LoopTime> {
    let measured = measure(ctx, program, &Options { runs: Some(n), ..Default::default() })?;
    Ok(LoopTime::new(measured.time().unwrap_or_default(), measured.clock, measured.warnings))
}

/// Measures a program, and says how sure the figure is. `site` is a `&Context` or a `Device`.
///
/// If the program [says what right outputs are](Program::expect), one run before and one after are checked, and a
/// difference is [`Error::Wrong`].
///
/// ```
/// use hiptime::{Context, Device, Options, Program, Shape, measure};
/// let ctx = Context::open(Device::Auto)?;
/// let program = Program::op(&"sum".parse()?, ["f32:4096".parse::<Shape>()?])?;
/// let mut options = Options::default();
/// options.max_time = std::time::Duration::from_millis(100);
/// println!("{}", measure(&ctx, &program, &options)?);
/// # Ok::<(), hiptime::Error>(())
/// ```
pub fn measure(site: impl Into<Site>, program: &Program, options: &Options) -> Result<Measurement> {
    let mut runner = open_runner(&site.into(), program, options)?;
    let mut measurer =
        Measurer::new(&mut runner, Executable::new(0, program.clone(), options.seed), &program.checking)?;
    let mut measured = measurer.measure(options, &mut None)?;
    warnings_in_keywords(&mut measured.warnings);
    Ok(measured)
}

/// Measures a closure. One whose work is not on the context's stream is timed by the [host's clock](crate::Clock::Host).
pub fn measure_fn(ctx: &Context, call: impl FnMut() -> Result<()>, options: &Options) -> Result<Measurement> {
    options.check_has_no_accesses("a function")?;
    let mut runner = Runner::local(ctx, options);
    runner.load_closure(0, call)?;
    let mut measured = measure_with(&mut runner, 0, options)?;
    explain(&mut measured, &mut runner, 0, None)?;
    warnings_in_keywords(&mut measured.warnings);
    Ok(Measurement { name: "closure".into(), ..measured })
}

/// A [`Sampler`] whose candidate 0 is the closure, for measuring by rules of your own.
pub fn closure_sampler<'a>(ctx: &Context, call: impl FnMut() -> Result<()> + 'a) -> Result<impl Sampler + 'a> {
    let mut runner = Runner::local(ctx, &Options::default());
    runner.load_closure(0, call)?;
    Ok(runner)
}

/// Measures a program once for each of `variants`, of which the first also says how to run it.
///
/// A workload that does not compile, faults, hangs or is wrong is a result with that status. Bad input is still an error.
pub fn report(site: impl Into<Site>, program: &Program, variants: &[Options]) -> Result<Report> {
    let began = Instant::now();
    let usual = [Options::default()];
    let variants = if variants.is_empty() { &usual } else { variants };
    variants.iter().try_for_each(Options::check)?;
    let mut runner = open_runner(&site.into(), program, &variants[0])?;
    let executable = Executable::new(0, program.clone(), variants[0].seed);
    let mut results = Vec::new();
    let outcome = Measurer::new(&mut runner, executable, &program.checking)?.measure_each(variants, &mut results);
    let warnings = match outcome {
        Ok(()) => Vec::new(),
        Err(Error::Interrupted) if !results.is_empty() => vec![stopped_after(results.len(), variants.len())],
        Err(error) => return Err(error),
    };
    Ok(Report { warnings, ..new_report(&runner.device.info, results, &variants[0], began) })
}

pub(super) fn stopped_after(done: usize, planned: usize) -> Warning {
    Warning::new(WarningKind::Interrupted, format!("the run was stopped after {done} of {planned} measurements"))
}

/// First refuses what can be refused with no device.
fn open_runner(site: &Site, program: &Program, options: &Options) -> Result<Runner<'static>> {
    program.checking.tolerances.check(program.buffers.keys())?;
    if options.accesses {
        check_has_source(program)?;
    }
    if let Some(folder) = &options.dump {
        prepare_dump(folder, program, None, || program.files())?;
    }
    Runner::open(site, program.is_trusted(), options)
}

pub(super) fn new_report(device: &DeviceInfo, results: Vec<Measurement>, options: &Options, began: Instant) -> Report {
    let wall_ms = Time::from(began.elapsed()).as_millis();
    Report { seed: options.seed, options: options.settings(), wall_ms, ..Report::new(device.clone(), results) }
}

/// The result of a workload that failed by its own fault. Any other error is passed on.
pub(super) fn failure(program: &Program, error: Error, options: &Options) -> Result<Measurement> {
    if !matches!(
        error,
        Error::Compile(_)
            | Error::Fault(_)
            | Error::Timeout(_)
            | Error::Device(_)
            | Error::Wrong(_)
            | Error::Inconclusive(_)
    ) {
        return Err(error);
    }
    Ok(failed_result(program, &error, options))
}

/// Adds what comparing showed, to a result that is wrong.
pub(super) fn with_failed_check(failed: Measurement, check: Option<Check>) -> Measurement {
    if failed.status != Status::Wrong {
        return failed;
    }
    Measurement { check: check.map(|check| Check { passed: false, ..check }), ..failed }
}

pub(super) fn failed_result(program: &Program, error: &Error, options: &Options) -> Measurement {
    let method = if options.method == Method::Auto && options.runs.is_some() { Method::Loop } else { options.method };
    Measurement {
        method,
        cache: options.cache(),
        clock: options.clock,
        params: program.params.clone(),
        ..Measurement::failed(&program.name, error)
    }
}

fn review_depth(options: &Options) -> Review {
    if options.runs.is_some() { Review::WithoutRunning } else { Review::MayRun }
}

/// A program on its device, with what its outputs are held against.
pub(super) struct Measurer<'r, 'a> {
    runner: &'r mut Runner<'a>,
    executable: Executable,
    checker: Option<ProgramChecker>,
}

impl<'r, 'a> Measurer<'r, 'a> {
    pub fn new(runner: &'r mut Runner<'a>, mut executable: Executable, checking: &Checking) -> Result<Self> {
        let mut checker = None;
        if checking.is_asked() {
            executable.restores_outputs = executable.program.has_adopted_buffers()
                || checking.reference.as_deref().is_some_and(Program::has_adopted_buffers);
            // The reference shares the buffers that the program is about to use.
            let model = Executable { is_private: false, ..executable.clone() };
            checker = Some(ProgramChecker::new(runner, &model, checking, false)?);
        }
        Ok(Measurer { runner, executable, checker })
    }

    /// Adds a result for each of `variants`, up to one whose failure the rest would share.
    pub fn measure_each(&mut self, variants: &[Options], results: &mut Vec<Measurement>) -> Result<()> {
        for options in variants {
            let mut summary = None;
            // They are the same for every variant.
            let options = &if results.is_empty() { options.clone() } else { options.without_accesses() };
            match self.measure(options, &mut summary) {
                Ok(measured) => results.push(measured),
                Err(error) => {
                    let may_be_the_methods = matches!(error, Error::Device(_));
                    results.push(with_failed_check(failure(&self.executable.program, error, options)?, summary));
                    if !may_be_the_methods {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// What comparing showed is left in `summary` if it fails.
    fn measure(&mut self, options: &Options, summary: &mut Option<Check>) -> Result<Measurement> {
        let timed = self.time_and_check(options, summary);
        let mut measured = timed.map_err(|error| with_lines_of_flaw(error, &self.executable, self.runner))?;
        if options.accesses {
            add_accesses(&mut measured, &self.executable, self.runner)?;
        }
        Ok(measured)
    }

    fn time_and_check(&mut self, options: &Options, summary: &mut Option<Check>) -> Result<Measurement> {
        let Executable { candidate, program, .. } = self.executable.clone();
        if options.dump != self.runner.options.dump
            && let Some(folder) = &options.dump
        {
            prepare_dump(folder, &program, None, || program.files())?;
        }
        options.control.report("preparing", 0.0, || program.name.clone());
        self.runner.load(&self.executable)?;
        let mut other_runs = Samples::default();
        let verdict = self.check_first_run(&mut other_runs, summary);
        self.act_on_verdict(verdict, options, summary)?;

        let mut measured = measure_with(self.runner, candidate, options)?;
        self.add_step_times(&mut measured, options)?;
        let verified = self.checker.as_ref().map(ProgramChecker::verified).unwrap_or_default();
        absorb(&mut measured, self.runner.review(candidate, review_depth(options), &verified)?);
        if let Some(folder) = &options.dump
            && let Err(error) = dump(self.runner, candidate, folder)
        {
            measured.warnings.push(not_saved(error));
        }

        if let Some(checker) = &self.checker {
            let verdict = checker.check_after_timing(self.runner, &self.executable, &mut other_runs, summary);
            measured.warnings.extend(checker.warnings());
            self.act_on_verdict(verdict, options, summary)?;
        }
        match &self.checker {
            Some(checker) => checker.probe(self.runner, &self.executable, &mut other_runs)?,
            None if review_depth(options) == Review::MayRun => {
                other_runs.add_cost_of(&self.runner.probe(candidate, None)?)
            }
            None => {}
        }
        absorb(&mut measured, other_runs);
        if self.executable.restores_outputs {
            absorb(&mut measured, self.runner.run_afresh(&self.executable)?);
            self.runner.leave_outputs(candidate)?;
        }
        describe(Measurement { check: summary.take(), ..measured }, &self.executable, self.runner)
    }

    fn check_first_run(&mut self, spent: &mut Samples, summary: &mut Option<Check>) -> Result<()> {
        let Some(checker) = &self.checker else { return Ok(()) };
        *spent = self.runner.run_afresh(&self.executable)?;
        let result = checker.check_among_peers(self.runner, &self.executable, "", spent, summary)?;
        // It has no peers, but they are what remembers what was left unchecked.
        checker.peers.count(&result, &self.executable, spent.times_us[0]);
        Ok(())
    }

    /// The verdict is the checker's, on the run just made. A wrong run is the one that is dumped.
    fn act_on_verdict(&mut self, verdict: Result<()>, options: &Options, summary: &Option<Check>) -> Result<()> {
        let Err(Error::Wrong(mut flaw)) = verdict else { return verdict };
        if let Some(folder) = &options.dump
            && let Err(error) = dump(self.runner, self.executable.candidate, folder)
        {
            flaw += &format!("; {}", not_saved(error).message);
        }
        if let Some(checker) = &self.checker
            && summary.as_ref().is_some_and(|summary| summary.wrong > 0)
        {
            checker.doubt_reference(self.runner, &flaw, &mut Samples::default())?;
        }
        Err(Error::Wrong(flaw))
    }

    fn add_step_times(&mut self, measured: &mut Measurement, options: &Options) -> Result<()> {
        let Executable { candidate, program, .. } = &self.executable;
        let has_runs_to_spare = options.runs.is_none() && options.sustain.is_none();
        if program.steps.len() > 1 && has_runs_to_spare && measured.method != Method::HostNosync {
            let runs = STEP_FRACTION * Time::from(options.max_time).as_micros() / measured.time_us.unwrap_or(0.0);
            let request = Request::new(Method::Auto, runs.clamp(1.0, STEP_RUNS) as u64, 1).under(options);
            let steps = self.runner.step_times(*candidate, request)?;
            measured.steps = program.step_times(&steps.times_us);
            absorb(measured, steps);
        }
        Ok(())
    }
}

/// Adds the runs and the warnings of something other than the figure's own samples.
pub(super) fn absorb(measured: &mut Measurement, extra: Samples) {
    measured.launches += extra.launches;
    measured.device_ms += extra.device_us / 1e3;
    measured.warnings.add_new_codes(extra.warnings);
}

/// Fills in what the program knows of itself.
pub(super) fn describe(mut measured: Measurement, executable: &Executable, runner: &mut Runner) -> Result<Measurement> {
    let program = &executable.program;
    measured.benchmark = Some(program.benchmark(&mut DataHashes::default())?);
    Makers { compiler: measured.compiler, library: measured.library } = runner.makers(executable.candidate);
    measured.name = program.name.clone();
    measured.params = program.params.clone();
    (measured.flops, measured.bytes) = program.work();
    if let Some(time_us) = measured.time_us
        && program.steps.len() == 1
    {
        measured.steps = program.step_times(&[time_us]);
    }
    if let Some(rate) = measured.gb_per_s()
        && let Some(peak) = runner.device.info.peak_gb_per_s
        && rate > peak
    {
        measured.warnings.push(above_bandwidth(rate, peak));
    }
    explain(&mut measured, runner, executable.candidate, Some(program))?;
    Ok(measured)
}

fn above_bandwidth(gb_per_s: f64, peak_gb_per_s: f64) -> Warning {
    let rate = significant(gb_per_s);
    let peak = significant(peak_gb_per_s);
    let message = format!(
        "{rate} GB/s is above the memory's {peak} GB/s, so the data came from a cache or was not all moved; measure cold"
    );
    Warning::new(WarningKind::AboveBandwidth, message)
}
