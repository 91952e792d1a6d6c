//! Measures programs. No Python runs meanwhile, so the GIL is released throughout.

use crate::context::Context;
use crate::errors::{OrRaise, bad_input, whole};
use crate::options::{CompareOptions, Options, TuneOptions};
use crate::reports::report_of;
use crate::workloads::{Program, ProgramFile, op_named};
use hiptime::shards::{self, Reference, Split};
use hiptime::{Control, Error, FuzzOptions, Params, Report};
use pyo3::prelude::*;
use std::path::PathBuf;
use std::time::{Duration, Instant};

const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// How long a stopped run has to end its worker and write its journal.
const GRACE: Duration = Duration::from_secs(2);
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Runs `work` on a thread of its own while this one looks for Ctrl-C.
///
/// Launches that this process has queued cannot be taken back, so work that does not stop in time is left to end by
/// itself. It keeps `tensors`, the owners of the memory that it uses, until then.
fn interruptibly(
    tensors: Bound<PyAny>,
    control: Control,
    work: impl FnOnce() -> hiptime::Result<Report> + Send + 'static,
) -> PyResult<String> {
    let (py, kept, waiting) = (tensors.py(), tensors.clone().unbind(), std::thread::current());
    let (sender, receiver) = std::sync::mpsc::channel();
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        drop(sender.send((work(), kept)));
        waiting.unpark();
    })?;
    let mut stopped: Option<(PyErr, Instant)> = None;
    loop {
        py.detach(|| std::thread::park_timeout(SIGNAL_CHECK_INTERVAL));
        let (has_ended, answer) = (thread.is_finished(), receiver.try_recv().ok());
        if let Some((raised, _)) = stopped.take_if(|(_, at)| has_ended || answer.is_some() || at.elapsed() > GRACE) {
            return Err(raised);
        }
        if let Some((outcome, _)) = answer {
            return outcome.map(|report| report.to_json()).or_raise();
        }
        if has_ended {
            std::panic::resume_unwind(thread.join().expect_err("a thread that sent no answer has panicked"));
        }
        if let Err(raised) = py.check_signals() {
            control.stop();
            stopped.get_or_insert((raised, Instant::now()));
        }
    }
}

#[pyfunction]
pub fn measure(ctx: &Context, program: &Program, options: &Options, tensors: Bound<PyAny>) -> PyResult<String> {
    let (ctx, program, options, began) = (ctx.0.clone(), program.0.clone(), options.fresh(), Instant::now());
    interruptibly(tensors, options.control.clone(), move || {
        hiptime::measure(&ctx, &program, &options).map(|measured| report_of(ctx.info(), vec![measured], began))
    })
}

/// The first of `programs` is the old one.
#[pyfunction]
pub fn compare(
    ctx: &Context,
    programs: Vec<PyRef<Program>>,
    compare: &CompareOptions,
    options: &Options,
    tensors: Bound<PyAny>,
) -> PyResult<String> {
    let (ctx, settings) = (ctx.0.clone(), compare.with(options));
    let programs: Vec<_> = programs.iter().map(|program| program.0.clone()).collect();
    interruptibly(tensors, settings.options.control.clone(), move || {
        hiptime::compare_many(&ctx, &programs[0], &programs[1..], &settings)
    })
}

/// The first of `paths` is the old one.
#[pyfunction]
pub fn compare_files(
    ctx: &Bound<Context>,
    paths: Vec<PathBuf>,
    compare: &CompareOptions,
    options: &Options,
) -> PyResult<String> {
    let (no_tensors, ctx) = (ctx.py().None().into_bound(ctx.py()), ctx.get().0.clone());
    let (settings, sweep) = (compare.with(options), compare.sweep.clone());
    interruptibly(no_tensors, settings.options.control.clone(), move || {
        hiptime::compare_files(&ctx, &paths[0], &paths[1..], (&Params::new(), &sweep), &settings)
    })
}

#[pyfunction]
pub fn tune(
    ctx: &Context,
    programs: Vec<PyRef<Program>>,
    tune: &TuneOptions,
    options: &Options,
    tensors: Bound<PyAny>,
) -> PyResult<String> {
    let (ctx, tune) = (ctx.0.clone(), tune.with(options));
    let programs: Vec<_> = programs.iter().map(|program| program.0.clone()).collect();
    interruptibly(tensors, tune.options.control.clone(), move || hiptime::tune(&ctx, programs, &tune))
}

#[pyfunction]
pub fn tune_file(
    ctx: &Context,
    file: &ProgramFile,
    tune: &TuneOptions,
    options: &Options,
    tensors: Bound<PyAny>,
) -> PyResult<String> {
    let (ctx, file, tune) = (ctx.0.clone(), file.0.clone(), tune.with(options));
    interruptibly(tensors, tune.options.control.clone(), move || hiptime::tune_file(&ctx, &file, &tune))
}

/// `run` takes the shards' places and their reference, if that is a candidate, and gives each shard's report.
#[pyfunction]
pub fn tune_shards(
    candidates: usize,
    workers: usize,
    sample: Option<usize>,
    seed: u64,
    is_checked: bool,
    run: &Bound<PyAny>,
) -> PyResult<String> {
    let run = |shards: &[Vec<usize>], reference: &Reference| {
        let as_text = |params: &Params| Vec::from_iter(params.iter().map(|(name, to)| (name.clone(), to.to_string())));
        let reference = reference.as_ref().map(|(place, params)| (*place, as_text(params)));
        let reports: Vec<String> =
            run.call1((shards, reference)).and_then(|reports| reports.extract()).map_err(Error::call)?;
        reports.iter().map(|text| Report::from_json(text)).collect()
    };
    shards::tune(&Split { candidates, workers, sample, seed, is_checked }, run)
        .map(|report| report.to_json())
        .or_raise()
}

#[pyfunction]
pub fn fuzz(
    ctx: &Bound<Context>,
    ops: Vec<String>,
    axis: Option<i64>,
    dtypes: Option<Vec<String>>,
    cases: Option<i128>,
    max_elements: Option<i128>,
    options: &Options,
) -> PyResult<String> {
    let mut sweep = FuzzOptions::default();
    if !ops.is_empty() {
        sweep.ops = ops.iter().map(|name| op_named(name, axis)).collect::<PyResult<_>>()?;
    }
    if let Some(names) = dtypes {
        let dtypes = names.iter().map(|name| name.parse().or_raise()).collect::<PyResult<Vec<_>>>()?;
        sweep.dtypes = dtypes.try_into().map_err(|_| bad_input("dtypes takes two types, like ('f32', 'i32')"))?;
    }
    sweep.cases = cases.map_or(Ok(sweep.cases), |cases| whole("cases", cases))?;
    sweep.max_elements = max_elements.map_or(Ok(sweep.max_elements), |most| whole("max_elements", most))?;
    sweep.options = options.fresh_or(sweep.options.max_time);
    let (no_tensors, ctx) = (ctx.py().None().into_bound(ctx.py()), ctx.get().0.clone());
    interruptibly(no_tensors, sweep.options.control.clone(), move || hiptime::fuzz(&ctx, &sweep))
}
