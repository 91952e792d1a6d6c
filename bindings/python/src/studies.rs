//! Measures programs. The GIL is released meanwhile.

use crate::context::Context;
use crate::errors::{OrRaise, bad_input, whole};
use crate::interrupting::{interruptibly, interruptibly_serving};
use crate::options::{Axes, CompareOptions, Options, TuneOptions, sweep_of};
use crate::reports::report_of;
use crate::spaces::{Space, dict_of};
use crate::workloads::{Program, ProgramFile, op_named, reference_maker};
use hiptime::binding::ReferenceMaker;
use hiptime::binding::shards::{self, Candidates, Reference, Split};
use hiptime::{Control, Error, FuzzOptions, Params, Report, Suite};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::path::PathBuf;
use std::sync::mpsc::{Sender, channel};
use std::time::Instant;

#[pyfunction]
pub fn measure(ctx: &Context, program: &Program, options: &Options, tensors: Bound<PyAny>) -> PyResult<String> {
    let ctx = ctx.0.clone();
    let program = program.0.clone();
    let options = options.fresh();
    let began = Instant::now();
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
    let ctx = ctx.0.clone();
    let settings = compare.with(options);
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
    let no_tensors = ctx.py().None().into_bound(ctx.py());
    let ctx = ctx.get().0.clone();
    let settings = compare.with(options);
    let sweep = compare.sweep.clone();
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
    let ctx = ctx.0.clone();
    let tune = tune.with(options);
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
    let ctx = ctx.0.clone();
    let file = file.0.clone();
    let tune = tune.with(options);
    interruptibly(tensors, tune.options.control.clone(), move || hiptime::tune_file(&ctx, &file, &tune))
}

#[pyfunction]
pub fn tune_folder(ctx: &Bound<Context>, folder: PathBuf, tune: &TuneOptions, options: &Options) -> PyResult<String> {
    let no_tensors = ctx.py().None().into_bound(ctx.py());
    let ctx = ctx.get().0.clone();
    let tune = tune.with(options);
    interruptibly(no_tensors, tune.options.control.clone(), move || hiptime::tune_folder(&ctx, folder, &tune))
}

type Build = Box<dyn FnMut(&Params) -> hiptime::Result<hiptime::Program> + Send>;

/// `build` runs on the caller's thread, which may have its own device, context variables and signals. It gives a program,
/// or the text of its error.
fn with_builder(
    build: &Bound<PyAny>,
    (tensors, control): (Bound<PyAny>, Control),
    failure: fn(String) -> Error,
    work: impl FnOnce(Build) -> hiptime::Result<Report> + Send + 'static,
) -> PyResult<String> {
    let caller = std::thread::current();
    let (ask, questions) = channel::<(Params, Sender<_>)>();
    let ask_caller = move |params: &Params| {
        let (reply, answer) = channel();
        drop(ask.send((params.clone(), reply)));
        caller.unpark();
        answer.recv().unwrap_or(Err(Error::Interrupted))
    };
    let serve = || {
        for (params, reply) in questions.try_iter() {
            if control.is_stopped() {
                continue;
            }
            let built = build.call1((dict_of(build.py(), &params)?,))?;
            let program = built.cast::<Program>().map(|program| program.get().0.clone());
            drop(reply.send(program.map_err(|_| failure(built.to_string()))));
        }
        Ok(())
    };
    interruptibly_serving(tensors, control.clone(), move || work(Box::new(ask_caller)), serve)
}

#[pyfunction]
pub fn tune_space(
    ctx: &Context,
    space: &Space,
    build: &Bound<PyAny>,
    tune: &TuneOptions,
    options: &Options,
    tensors: Bound<PyAny>,
) -> PyResult<String> {
    let ctx = ctx.0.clone();
    let space = space.0.clone();
    let tune = tune.with(options);
    let lent = (tensors, tune.options.control.clone());
    with_builder(build, lent, Error::Compile, move |build| hiptime::tune_space(&ctx, &space, build, &tune))
}

fn process_count(given: Option<i128>) -> PyResult<Option<u32>> {
    given.map(|count| whole("processes", count)).transpose()
}

/// Refuses axes that are no sweep, and gives its points.
#[pyfunction]
pub fn sweep_points(py: Python<'_>, axes: Axes) -> PyResult<Vec<Bound<'_, PyDict>>> {
    sweep_of(&axes)?.points().map(|point| dict_of(py, &point)).collect()
}

#[pyfunction]
pub fn sweep_built(
    ctx: &Context,
    suite: (String, Axes, Option<i128>),
    build: &Bound<PyAny>,
    options: &Options,
    tensors: Bound<PyAny>,
) -> PyResult<String> {
    let (name, axes, processes) = suite;
    let ctx = ctx.0.clone();
    let sweep = sweep_of(&axes)?;
    let processes = process_count(processes)?;
    let options = options.fresh();
    with_builder(build, (tensors, options.control.clone()), Error::Input, move |build| {
        Suite::default().sweep(name, sweep, build).processes(processes).report(&ctx, &[options])
    })
}

/// Each of `params` is set in the files that have it.
#[pyfunction]
pub fn sweep_files(
    ctx: &Bound<Context>,
    paths: Vec<PathBuf>,
    params: Vec<(String, String)>,
    suite: (Axes, Option<i128>),
    options: &Options,
    check: Option<Py<PyAny>>,
) -> PyResult<String> {
    let (axes, processes) = suite;
    let maker = check.map(reference_maker);
    let no_tensors = ctx.py().None().into_bound(ctx.py());
    let ctx = ctx.get().0.clone();
    let sweep = sweep_of(&axes)?;
    let processes = process_count(processes)?;
    let options = options.fresh();
    interruptibly(no_tensors, options.control.clone(), move || {
        let mut files = paths.iter().map(hiptime::ProgramFile::open).collect::<hiptime::Result<Vec<_>>>()?;
        for (name, value) in &params {
            let is_known = files.iter().any(|file| file.has_param(name));
            for file in files.iter_mut().filter(|file| file.has_param(name) || !is_known) {
                *file = file.clone().set(name, value.as_str())?;
            }
        }
        let build = move |file: hiptime::ProgramFile| match &maker {
            Some(ReferenceMaker(make)) => make(file.program()?),
            None => file.program(),
        };
        Suite::default().files_with(files, &sweep, build)?.processes(processes).report(&ctx, &[options])
    })
}

#[pyfunction]
pub fn peaks(py: Python, ctx: &Context, options: &Options) -> PyResult<String> {
    let ctx = ctx.0.clone();
    let options = options.fresh();
    Ok(serde_json::json!(py.detach(|| hiptime::peaks(&ctx, &options)).or_raise()?).to_string())
}

/// `candidates` is a file or a list of programs. `run` takes the shards' places and their reference, if that is a
/// candidate, and gives each shard's report.
#[pyfunction]
pub fn tune_shards(
    candidates: &Bound<PyAny>,
    workers: usize,
    tune: &TuneOptions,
    options: &Options,
    is_checked: bool,
    run: &Bound<PyAny>,
) -> PyResult<String> {
    let programs: Vec<_>;
    let candidates = match candidates.cast::<ProgramFile>() {
        Ok(file) => Candidates::File(&file.get().0),
        Err(_) => {
            programs = candidates.extract::<Vec<PyRef<Program>>>()?.iter().map(|program| program.0.clone()).collect();
            Candidates::List(&programs)
        }
    };
    let run = |shards: &[Vec<usize>], reference: &Reference| {
        let as_text = |params: &Params| Vec::from_iter(params.iter().map(|(name, to)| (name.clone(), to.to_string())));
        let reference = reference.as_ref().map(|(place, params)| (*place, as_text(params)));
        let reports: Vec<String> =
            run.call1((shards, reference)).and_then(|reports| reports.extract()).map_err(Error::call)?;
        reports.iter().map(|text| Report::from_json(text)).collect()
    };
    shards::tune(&Split { candidates, workers, options: &tune.with(options), is_checked }, run)
        .map(|report| report.to_json())
        .or_raise()
}

#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn fuzz(
    ctx: &Bound<Context>,
    ops: Vec<String>,
    axis: Option<i64>,
    dtypes: Option<Vec<String>>,
    cases: Option<i128>,
    max_elements: Option<i128>,
    options: &Options,
    has_max_time: bool,
) -> PyResult<String> {
    let mut settings = FuzzOptions::default();
    if !ops.is_empty() {
        settings.ops = ops.iter().map(|name| op_named(name, axis)).collect::<PyResult<_>>()?;
    }
    if let Some(names) = dtypes {
        let dtypes = names.iter().map(|name| name.parse().or_raise()).collect::<PyResult<Vec<_>>>()?;
        settings.dtypes = dtypes.try_into().map_err(|_| bad_input("dtypes takes two types, like ('f32', 'i32')"))?;
    }
    settings.cases = cases.map_or(Ok(settings.cases), |cases| whole("cases", cases))?;
    settings.max_elements = max_elements.map_or(Ok(settings.max_elements), |most| whole("max_elements", most))?;
    let usual_time = settings.options.max_time;
    settings.options = options.fresh();
    if !has_max_time {
        settings.options.max_time = usual_time;
    }
    let no_tensors = ctx.py().None().into_bound(ctx.py());
    let ctx = ctx.get().0.clone();
    interruptibly(no_tensors, settings.options.control.clone(), move || hiptime::fuzz(&ctx, &settings))
}
