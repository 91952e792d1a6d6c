//! Measures a suite's points one after another, on one device.

use super::code::CompiledCode;
use super::entries::{SuiteEntry, of_files};
use super::passes::{Passes, PointResults};
use crate::error::{Blame, Error, Result, require};
use crate::isolate::{Runner, Site};
use crate::results::{DeviceInfo, Measurement, Params, Report, ReportKind, Warning, WarningKind};
use crate::study::measure::{Measurer, failed_result, new_report, stopped_after};
use crate::study::points::{SweepPoint, visit_each};
use crate::text::distinct;
use crate::timing::Options;
use crate::timing::local::Executable;
use crate::workload::{MOST_POINTS, Program, ProgramFile, Sweep};
use std::time::Instant;

/// Programs to time one after another, each at every point of its sweep.
///
/// ```
/// use hiptime::{Context, Device, Options, Program, Shape, Suite, Sweep};
/// let mut options = Options::default();
/// options.max_time = std::time::Duration::from_millis(20);
/// let suite = Suite::default().sweep("sum", Sweep::default().parse_axis("n=1024..16384*4")?, |point| {
///     Program::op(&"sum".parse()?, [format!("f32:{}", point["n"]).parse::<Shape>()?])
/// });
/// let report = suite.report(&Context::open(Device::Auto)?, &[options])?;
/// assert_eq!(report.results[2].params["n"], 16384.into());
/// # Ok::<(), hiptime::Error>(())
/// ```
#[derive(Default)]
pub struct Suite<'a> {
    entries: Vec<SuiteEntry<'a>>,
    processes: Option<u32>,
}

impl<'a> Suite<'a> {
    /// Adds the program that `build` gives at each point, under one name.
    pub fn sweep(
        mut self,
        name: impl Into<String>,
        sweep: Sweep,
        mut build: impl FnMut(&Params) -> Result<Program> + 'a,
    ) -> Self {
        let name = name.into();
        let own_name = name.clone();
        let build = Box::new(move |point: &Params| Ok(build(point)?.named(&own_name)));
        self.entries.push(SuiteEntry { name, sweep, build });
        self
    }

    /// Adds program files. Each takes those of `sweep`'s params that it has, and then its own `[sweep]`.
    pub fn files(self, files: Vec<ProgramFile>, sweep: &Sweep) -> Result<Self> {
        self.files_with(files, sweep, |file| file.program())
    }

    /// Like [`Suite::files`], where `build` makes the program of a file whose params are those of a point.
    pub fn files_with(
        mut self,
        files: Vec<ProgramFile>,
        sweep: &Sweep,
        build: impl Fn(ProgramFile) -> Result<Program> + Clone + 'a,
    ) -> Result<Self> {
        self.entries.extend(of_files(files, sweep, build)?);
        Ok(self)
    }

    /// Measures the whole suite exactly so many times, each in a new worker process if they are several.
    pub fn processes(self, count: impl Into<Option<u32>>) -> Self {
        Suite { processes: count.into(), ..self }
    }

    /// Measures every point for each of `variants`, as [`report`](crate::report) does one program.
    ///
    /// By the method `auto`, several points are built and measured in up to six passes, and each keeps its best figure.
    /// A point that fails has its status, and the rest go on. Bad input is an error only if it is so at every point. A
    /// run that is stopped gives what it has.
    pub fn report(self, site: impl Into<Site>, variants: &[Options]) -> Result<Report> {
        let began = Instant::now();
        let usual = [Options::default()];
        let variants = if variants.is_empty() { &usual } else { variants };
        variants.iter().try_for_each(Options::check)?;
        require!(
            variants[0].dump.is_none(),
            "a dump is of one program, at one point, in one process; measure that alone"
        );
        let swept = distinct(self.entries.iter().flat_map(|entry| entry.sweep.names().cloned()));
        let mut run = SuiteRun::new(self, site.into(), variants)?;

        let stopped_in = run.make_passes()?;

        let points = run.points.len();
        let results = Vec::from_iter(run.found.into_iter().flat_map(|point| point.finish(variants)));
        let warnings = Vec::from_iter(stopped_in.map(|pass| stopped(pass, results.len(), points * variants.len())));
        let processes = run.passes.processes().map(|count| stopped_in.unwrap_or(count)).filter(|&count| count > 1);
        let is_suite = points > 1 || !swept.is_empty();
        let sweep = if is_suite { Some(swept) } else { None };
        let kind = if is_suite { ReportKind::Suite } else { ReportKind::Measurements };
        let device = run.device.map(|open| open.runner.device.info.clone()).unwrap_or_default();
        Ok(Report { kind, warnings, sweep, processes, ..new_report(&device, results, &variants[0], began) })
    }
}

/// Has `measure` time whatever it likes at each point of a sweep, once, and reports that as a suite is reported.
pub fn sweep_with(
    name: &str,
    sweep: &Sweep,
    device: &DeviceInfo,
    options: &Options,
    mut measure: impl FnMut(usize) -> Result<Measurement>,
) -> Result<Report> {
    let began = Instant::now();
    let visits = visit_each(SweepPoint::all(sweep.points()), &options.control, |point| measure(point.index))
        .unless_all_failed()?;
    let result = |(point, outcome): (SweepPoint, Result<_>)| match outcome {
        Ok(measured) => Measurement { name: name.into(), params: point.params, ..measured },
        Err(error) => point.failure(name, &error),
    };
    let results = Vec::from_iter(visits.outcomes.into_iter().map(result));
    let mut warnings = Vec::new();
    if visits.ended_early {
        warnings.push(stopped_after(results.len(), sweep.len()));
    }
    let sweep = Some(sweep.names().cloned().collect());
    Ok(Report { kind: ReportKind::Suite, warnings, sweep, ..new_report(device, results, options, began) })
}

fn at_point(mut program: Program, point: &Params) -> Program {
    for (name, value) in point {
        program.params.entry(name.clone()).or_insert_with(|| value.clone());
    }
    // A param that could be tuned is the problem's once it is swept.
    program.tuned.retain(|name| !point.contains_key(name));
    program
}

fn stopped(pass: u32, results: usize, planned: usize) -> Warning {
    if pass == 1 {
        return stopped_after(results, planned);
    }
    Warning::new(WarningKind::Interrupted, format!("the run was stopped in pass {pass}; every point has a result"))
}

struct SuitePoint {
    point: SweepPoint,
    /// The index of its entry.
    entry: usize,
}

struct OpenDevice {
    runner: Runner<'static>,
    code: CompiledCode,
}

impl OpenDevice {
    fn can_run(&self, program: &Program) -> bool {
        if self.runner.is_local() { program.is_trusted() } else { !program.has_adopted_buffers() }
    }
}

struct SuiteRun<'a> {
    entries: Vec<SuiteEntry<'a>>,
    points: Vec<SuitePoint>,
    site: Site,
    /// Those of the whole run.
    options: Options,
    /// Those of one pass.
    variants: Vec<Options>,
    passes: Passes,
    /// For each point that has been reached.
    found: Vec<PointResults>,
    /// It is opened for the first program.
    device: Option<OpenDevice>,
}

impl<'a> SuiteRun<'a> {
    fn new(Suite { entries, processes }: Suite<'a>, site: Site, variants: &[Options]) -> Result<Self> {
        let count: usize = entries.iter().map(|entry| entry.sweep.len()).sum();
        require!(count > 0, "the suite has no program");
        require!(count <= MOST_POINTS, "the sweeps have {count} points in all; the limit is 10,000");
        let mut points = Vec::new();
        for (entry, SuiteEntry { name, sweep, .. }) in entries.iter().enumerate() {
            for params in sweep.points() {
                let point = SweepPoint { index: points.len(), workload: name.clone(), params };
                points.push(SuitePoint { point, entry });
            }
        }
        let passes = Passes::new(processes, count, variants)?;
        let for_a_pass = |whole: &Options| Options {
            control: whole.control.silent(),
            max_time: passes.time_for_one(whole.max_time),
            ..whole.clone()
        };
        let options = variants[0].clone();
        let variants = variants.iter().map(for_a_pass).collect();
        Ok(SuiteRun { entries, points, site, options, variants, passes, found: Vec::new(), device: None })
    }

    /// Gives the pass that it was stopped in, from 1, if it was.
    fn make_passes(&mut self) -> Result<Option<u32>> {
        let control = self.options.control.clone();
        for pass in 0..self.passes.most() {
            if self.passes.processes().is_some()
                && let Some(device) = &mut self.device
            {
                device.runner.restart();
            }
            let mut visits =
                visit_each(self.points_to_measure().into_iter(), &control, |point| self.measure_point(point, pass));
            if pass == 0 {
                visits = visits.unless_all_failed()?;
                self.found.resize_with(visits.outcomes.len(), PointResults::default);
            }
            // They are the same in every pass.
            self.variants = self.variants.iter().map(Options::without_accesses).collect();
            for (point, outcome) in visits.outcomes {
                self.add(&point, outcome, pass);
            }
            if visits.ended_early {
                return Ok(Some(pass + 1));
            }
        }
        Ok(None)
    }

    fn points_to_measure(&self) -> Vec<SweepPoint> {
        let is_wanted =
            |point: &SweepPoint| self.found.get(point.index).is_none_or(|found| self.passes.wants_another(found));
        self.points.iter().map(|SuitePoint { point, .. }| point).filter(|point| is_wanted(point)).cloned().collect()
    }

    fn add(&mut self, point: &SweepPoint, outcome: Result<Vec<Measurement>>, pass: u32) {
        let found = &mut self.found[point.index];
        match outcome {
            Ok(results) => found.add(results),
            Err(error @ Error::Input(_)) if pass > 0 => found.close(&error.to_string()),
            Err(error) => {
                let unbuilt = Program::new(&*point.workload).with_params(point.params.clone());
                found.add(vec![failed_result(&unbuilt, &error, &self.variants[0])]);
            }
        }
    }

    /// A result for each variant, up to one that fails. It is an error if the input is bad, or nothing more can run.
    fn measure_point(&mut self, point: &SweepPoint, pass: u32) -> Result<Vec<Measurement>> {
        let done = pass as usize * self.points.len() + point.index;
        let expected = self.passes.usual() as usize * self.points.len();
        self.options.control.report("measuring", done as f64 / expected as f64, || point.label());
        self.options.control.check()?;
        let entry = &mut self.entries[self.points[point.index].entry];
        let program = at_point((entry.build)(&point.params)?, &point.params);
        let mut results = Vec::new();
        match self.measure(&program, &mut results) {
            Ok(()) => {}
            Err(Error::Interrupted) if !results.is_empty() => {}
            Err(error) if error.blame() == Blame::Run || matches!(error, Error::Input(_) | Error::Mismatch(_)) => {
                return Err(error);
            }
            Err(error) => {
                let variant = &self.variants[results.len().min(self.variants.len() - 1)];
                results.push(failed_result(&program, &error, variant));
            }
        }
        Ok(results)
    }

    fn measure(&mut self, program: &Program, results: &mut Vec<Measurement>) -> Result<()> {
        let options = &self.variants[0];
        program.checking.tolerances.check(program.buffers.keys())?;
        let OpenDevice { runner, code } = match &mut self.device {
            Some(device) if device.can_run(program) => device,
            device => {
                let may_be_local = program.is_trusted() && self.passes.processes().is_none();
                let runner = Runner::open(&self.site, may_be_local, options)?;
                let code = CompiledCode::new(&runner);
                device.insert(OpenDevice { runner, code })
            }
        };
        let mut executable = Executable::new(0, program.clone(), options.seed);
        // With buffers of its own, a point starts as it would alone.
        executable.is_private = !program.has_adopted_buffers();
        executable.code = code.of(&executable.program, &options.control)?;
        let outcome = Measurer::new(runner, executable, &program.checking)
            .and_then(|mut measurer| measurer.measure_each(&self.variants, results));
        // The program is unloaded even if it failed.
        let unloaded = runner.keep_at_most(0).map(drop);
        outcome.and(unloaded)
    }
}
