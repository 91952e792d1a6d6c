//! Timing one workload, from its description to its measurement.

use super::dump::{not_saved, prepare_dump};
use crate::device::Context;
use crate::error::{Error, Result};
use crate::isolate::{Runner, Site};
use crate::results::{DeviceInfo, Measurement, Method, Report, StepTime, Time, Warning, WarningKind};
use crate::tensor::Shape;
use crate::text::significant;
use crate::timing::local::{Executable, Review};
use crate::timing::{LoopTime, Options, Sampler, Samples, measure_with};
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
    Ok(LoopTime { time: measured.time().unwrap_or_default(), warnings: measured.warnings })
}

/// Measures a program, and says how sure the figure is. `site` is a `&Context` or a `Device`.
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
    let mut runner = Runner::open(&site.into(), program.is_trusted(), options)?;
    measure_program(&mut runner, &Executable::new(0, program.clone()), options)
}

/// Measures a closure that queues its work on the context's stream.
pub fn measure_fn(ctx: &Context, call: impl FnMut() -> Result<()>, options: &Options) -> Result<Measurement> {
    let mut runner = Runner::local(ctx, options);
    runner.load_closure(0, call)?;
    let mut measured = measure_with(&mut runner, 0, options)?;
    absorb(&mut measured, runner.review(0, review_depth(options))?);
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
/// A workload that does not compile, faults or hangs is a result with that status. Bad input is still an error.
pub fn report(site: impl Into<Site>, program: &Program, variants: &[Options]) -> Result<Report> {
    let (began, usual) = (Instant::now(), [Options::default()]);
    let variants = if variants.is_empty() { &usual } else { variants };
    variants.iter().try_for_each(Options::check)?;
    let mut runner = Runner::open(&site.into(), program.is_trusted(), &variants[0])?;
    let (mut results, mut warnings, executable) = (Vec::new(), Vec::new(), Executable::new(0, program.clone()));
    for options in variants {
        let outcome = measure_program(&mut runner, &executable, options);
        if matches!(outcome, Err(Error::Interrupted)) && !results.is_empty() {
            let message = format!("the run was stopped after {} of {} measurements", results.len(), variants.len());
            warnings.push(Warning::new(WarningKind::Interrupted, message));
            break;
        }
        let lost = matches!(outcome, Err(Error::Compile(_) | Error::Fault(_) | Error::Timeout(_)));
        results.push(outcome.or_else(|error| failure(program, error, options))?);
        if lost {
            break;
        }
    }
    Ok(Report { warnings, ..new_report(&runner.device.info, results, &variants[0], began) })
}

pub(super) fn new_report(device: &DeviceInfo, results: Vec<Measurement>, options: &Options, began: Instant) -> Report {
    let wall_ms = Time::from(began.elapsed()).as_millis();
    Report { seed: options.seed, options: options.settings(), wall_ms, ..Report::new(device.clone(), results) }
}

/// The result of a workload that failed by its own fault. Any other error is passed on.
pub(super) fn failure(program: &Program, error: Error, options: &Options) -> Result<Measurement> {
    if !matches!(error, Error::Compile(_) | Error::Fault(_) | Error::Timeout(_) | Error::Device(_)) {
        return Err(error);
    }
    let method = if options.method == Method::Auto && options.runs.is_some() { Method::Loop } else { options.method };
    Ok(Measurement {
        method,
        cache: options.cache(),
        params: program.params.clone(),
        ..Measurement::failed(&program.name, &error)
    })
}

fn review_depth(options: &Options) -> Review {
    if options.runs.is_some() { Review::WithoutRunning } else { Review::MayRun }
}

fn measure_program(runner: &mut Runner, executable: &Executable, options: &Options) -> Result<Measurement> {
    let Executable { candidate, ref program, .. } = *executable;
    if let Some(folder) = &options.dump {
        prepare_dump(folder, program, None, || program.files())?;
    }
    options.control.report("preparing", 0.0, || program.name.clone());
    runner.load(executable)?;
    let mut measured = measure_with(runner, candidate, options)?;
    if program.steps.len() > 1 && options.runs.is_none() && measured.method != Method::HostNosync {
        let runs = STEP_SHARE * Time::from(options.max_time).as_micros() / measured.time_us.unwrap_or(0.0);
        let steps = runner.step_times(candidate, runs.clamp(1.0, STEP_RUNS) as u64, options.cold)?;
        let step_time = |(name, &time_us): (&String, _)| StepTime { name: name.clone(), time_us };
        measured.steps = program.steps.keys().zip(&steps.times_us).map(step_time).collect();
        absorb(&mut measured, steps);
    }
    absorb(&mut measured, runner.review(candidate, review_depth(options))?);
    if let Some(folder) = &options.dump {
        measured.warnings.extend(runner.dump(candidate, folder).err().map(not_saved));
    }
    describe(measured, executable, runner)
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
pub(super) fn describe(mut measured: Measurement, executable: &Executable, runner: &Runner) -> Result<Measurement> {
    let (program, device) = (&executable.program, &runner.device.info);
    measured.benchmark = Some(program.benchmark(&mut DataHashes::default())?);
    measured.compiler = runner.compiler(executable.candidate);
    (measured.name, measured.params, (measured.flops, measured.bytes)) =
        (program.name.clone(), program.params.clone(), program.work());
    if let (Some(time_us), 1) = (measured.time_us, program.steps.len()) {
        measured.steps = program.steps.keys().map(|name| StepTime { name: name.clone(), time_us }).collect();
    }
    if !runner.device.capabilities.has_lockstep && program.modules().keys().any(|code| code.may_need_lockstep()) {
        let message = "the source has volatile shared memory; lanes do not run in lockstep on the cpu back end, so put __syncwarp() between its steps";
        measured.warnings.push(Warning::new(WarningKind::NoLockstep, message));
    }
    if let Some((rate, peak)) = measured.gb_per_s().zip(device.peak_gb_per_s).filter(|(rate, peak)| rate > peak) {
        let (rate, peak) = (significant(rate), significant(peak));
        let message = format!(
            "{rate} GB/s is above the memory's {peak} GB/s, so the data came from a cache or was not all moved; measure cold"
        );
        measured.warnings.push(Warning::new(WarningKind::AboveBandwidth, message));
    }
    Ok(measured)
}
