//! Timing one workload, from its description to its measurement.

use super::check::{Checker, Depth};
use super::dump::{dump, not_saved, prepare_dump};
use super::explain::explain;
use crate::device::Context;
use crate::error::{Error, Result};
use crate::isolate::{Runner, Site};
use crate::results::keywords::warnings_in_keywords;
use crate::results::{Check, DeviceInfo, Measurement, Method, Report, Status, Time, Warning, WarningKind};
use crate::tensor::Shape;
use crate::text::significant;
use crate::timing::local::{Executable, Review};
use crate::timing::{LoopTime, Options, Request, Sampler, Samples, measure_with};
use crate::workload::{DataHashes, Op, Program};
use std::time::Instant;

/// The most runs that go to timing a program's steps, and the share of `max_time` that they may take.
const STEP_RUNS: f64 = 7.0;
const STEP_SHARE: f64 = 0.2;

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
    let mut measurer = Measurer::new(&mut runner, Executable::new(0, program.clone()), program)?;
    let mut measured = measurer.measure(options, &mut None)?;
    warnings_in_keywords(&mut measured.warnings);
    Ok(measured)
}

/// Measures a closure. One whose work is not on the context's stream is timed by the [host's clock](crate::Clock::Host).
pub fn measure_fn(ctx: &Context, call: impl FnMut() -> Result<()>, options: &Options) -> Result<Measurement> {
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
    let (began, usual) = (Instant::now(), [Options::default()]);
    let variants = if variants.is_empty() { &usual } else { variants };
    variants.iter().try_for_each(Options::check)?;
    let (mut runner, mut results, mut warnings) =
        (open_runner(&site.into(), program, &variants[0])?, Vec::new(), Vec::new());
    match Measurer::new(&mut runner, Executable::new(0, program.clone()), program)?.measure_each(variants, &mut results)
    {
        Err(Error::Interrupted) if !results.is_empty() => warnings.push(stopped_after(results.len(), variants.len())),
        outcome => outcome?,
    }
    Ok(Report { warnings, ..new_report(&runner.device.info, results, &variants[0], began) })
}

pub(super) fn stopped_after(done: usize, planned: usize) -> Warning {
    Warning::new(WarningKind::Interrupted, format!("the run was stopped after {done} of {planned} measurements"))
}

/// First refuses what can be refused with no device.
fn open_runner(site: &Site, program: &Program, options: &Options) -> Result<Runner<'static>> {
    program.checking.tolerances.check(program.buffers.keys())?;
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
    if !matches!(error, Error::Compile(_) | Error::Fault(_) | Error::Timeout(_) | Error::Device(_) | Error::Wrong(_)) {
        return Err(error);
    }
    Ok(failed_result(program, &error, options))
}

/// Adds what comparing showed, to a result that is wrong.
pub(super) fn with_failed_check(failed: Measurement, check: Option<Check>) -> Measurement {
    let check = check.filter(|_| failed.status == Status::Wrong).map(|check| Check { passed: false, ..check });
    Measurement { check, ..failed }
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

pub(super) fn point_failure(program: &Program, error: &Error, options: &Options) -> Measurement {
    let failed = failed_result(program, error, options);
    if matches!(error, Error::OutOfMemory(_)) { Measurement { status: Status::OutOfMemory, ..failed } } else { failed }
}

fn review_depth(options: &Options) -> Review {
    if options.runs.is_some() { Review::WithoutRunning } else { Review::MayRun }
}

/// A program on its device, with what its outputs are held against.
pub(super) struct Measurer<'r, 'a> {
    runner: &'r mut Runner<'a>,
    executable: Executable,
    checker: Option<Checker>,
}

impl<'r, 'a> Measurer<'r, 'a> {
    /// `program` is that of `executable`, with what it says of right outputs.
    pub fn new(runner: &'r mut Runner<'a>, executable: Executable, program: &Program) -> Result<Self> {
        let checking = &program.checking;
        // A check has to put a caller's tensors back, as a race does.
        let reference = checking.reference.as_deref();
        runner.is_racing =
            checking.is_asked() && [program].into_iter().chain(reference).any(Program::has_adopted_buffers);
        let checker = checking.is_asked().then(|| Checker::new(runner, Some(program), checking, Depth::Checked));
        Ok(Measurer { checker: checker.transpose()?, runner, executable })
    }

    /// Adds a result for each of `variants`, up to one whose failure the rest would share.
    pub fn measure_each(&mut self, variants: &[Options], results: &mut Vec<Measurement>) -> Result<()> {
        for options in variants {
            let mut check = None;
            let outcome = self.measure(options, &mut check);
            let lost =
                matches!(outcome, Err(Error::Compile(_) | Error::Fault(_) | Error::Timeout(_) | Error::Wrong(_)));
            let failed = |error| failure(&self.executable.program, error, options);
            results.push(outcome.or_else(|error| failed(error).map(|failed| with_failed_check(failed, check)))?);
            if lost {
                break;
            }
        }
        Ok(())
    }

    /// What comparing showed is left in `check` if it fails.
    fn measure(&mut self, options: &Options, check: &mut Option<Check>) -> Result<Measurement> {
        let Executable { candidate, program, .. } = self.executable.clone();
        if let Some(folder) = options.dump.as_ref().filter(|_| options.dump != self.runner.options.dump) {
            prepare_dump(folder, &program, None, || program.files())?;
        }
        options.control.report("preparing", 0.0, || program.name.clone());
        self.runner.load(&self.executable)?;
        let before = self.check(options, check)?;
        let runner = &mut *self.runner;
        let mut measured = measure_with(runner, candidate, options)?;
        if program.steps.len() > 1
            && options.runs.is_none()
            && options.sustain.is_none()
            && measured.method != Method::HostNosync
        {
            let runs = STEP_SHARE * Time::from(options.max_time).as_micros() / measured.time_us.unwrap_or(0.0);
            let steps = runner.step_times(
                candidate,
                Request::new(Method::Auto, runs.clamp(1.0, STEP_RUNS) as u64, 1).under(options),
            )?;
            measured.steps = program.step_times(&steps.times_us);
            absorb(&mut measured, steps);
        }
        let verified = self.checker.as_ref().map(Checker::verified).unwrap_or_default();
        absorb(&mut measured, runner.review(candidate, review_depth(options), &verified)?);
        if let Some(folder) = &options.dump {
            measured.warnings.extend(dump(runner, candidate, folder).err().map(not_saved));
        }
        let after = self.check(options, check).map_err(|error| match error {
            Error::Wrong(_) => error.within("its first launch was right, and a later one was not"),
            other => other,
        })?;
        [before, after].into_iter().for_each(|runs| absorb(&mut measured, runs));
        if self.runner.is_racing {
            absorb(&mut measured, self.runner.run_afresh(&self.executable)?);
            self.runner.leave_outputs(candidate)?;
        }
        measured.warnings.extend(self.checker.iter().flat_map(Checker::warnings));
        describe(Measurement { check: check.take(), ..measured }, &self.executable, self.runner)
    }

    /// Checks one run on fresh buffers, if there is anything to hold it against. A wrong run is the one that is dumped.
    fn check(&mut self, options: &Options, summary: &mut Option<Check>) -> Result<Samples> {
        let Some(checker) = &self.checker else { return Ok(Samples::default()) };
        let mut spent = self.runner.run_afresh(&self.executable)?;
        let checked = checker.check(self.runner, &self.executable, "", &mut spent, summary).and_then(|result| {
            checker.count(&result, &self.executable, spent.times_us[0]);
            checker.objection()(&result).map_or(Ok(()), |flaw| Err(Error::Wrong(flaw)))
        });
        let Err(Error::Wrong(mut flaw)) = checked else { return checked.map(|()| spent) };
        if let Some(error) =
            summary.as_ref().filter(|check| check.wrong > 0).and_then(|_| checker.blame_reference(&flaw))
        {
            return Err(error);
        }
        if let Some(Err(error)) =
            options.dump.as_ref().map(|folder| dump(self.runner, self.executable.candidate, folder))
        {
            flaw += &format!("; {}", not_saved(error).message);
        }
        Err(Error::Wrong(flaw))
    }
}

/// Adds the runs and the warnings of something other than the figure's own samples.
pub(super) fn absorb(measured: &mut Measurement, extra: Samples) {
    measured.launches += extra.launches;
    measured.device_ms += extra.device_us / 1e3;
    for warning in extra.warnings {
        if measured.warnings.iter().all(|known| known.code != warning.code) {
            measured.warnings.push(warning);
        }
    }
}

/// Fills in what the program knows of itself.
pub(super) fn describe(mut measured: Measurement, executable: &Executable, runner: &mut Runner) -> Result<Measurement> {
    let (program, device) = (&executable.program, &runner.device.info);
    measured.benchmark = Some(program.benchmark(&mut DataHashes::default())?);
    measured.compiler = runner.compiler(executable.candidate);
    (measured.name, measured.params, (measured.flops, measured.bytes)) =
        (program.name.clone(), program.params.clone(), program.work());
    if let (Some(time_us), 1) = (measured.time_us, program.steps.len()) {
        measured.steps = program.step_times(&[time_us]);
    }
    if let Some((rate, peak)) = measured.gb_per_s().zip(device.peak_gb_per_s).filter(|(rate, peak)| rate > peak) {
        let (rate, peak) = (significant(rate), significant(peak));
        let message = format!(
            "{rate} GB/s is above the memory's {peak} GB/s, so the data came from a cache or was not all moved; measure cold"
        );
        measured.warnings.push(Warning::new(WarningKind::AboveBandwidth, message));
    }
    explain(&mut measured, runner, executable.candidate, Some(program))?;
    Ok(measured)
}
