//! Measures a suite's points one after another, on one device.

use super::code::CompiledCode;
use super::entries::{Entry, of_files};
use super::passes::{Passes, PointResults};
use crate::error::{Blame, Error, Result, input, require};
use crate::isolate::{Runner, Site};
use crate::results::{Measurement, Params, Report, Warning, WarningKind, settings_text};
use crate::study::measure::{Measurer, new_report, point_failure, stopped_after};
use crate::timing::Options;
use crate::timing::local::Executable;
use crate::workload::{MOST_POINTS, Program, ProgramFile, Sweep};
use indexmap::IndexSet;
use std::ops::ControlFlow;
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
    entries: Vec<Entry<'a>>,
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
        self.entries.push(Entry { name, sweep, build });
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
    pub fn report(mut self, site: impl Into<Site>, variants: &[Options]) -> Result<Report> {
        let (began, usual) = (Instant::now(), [Options::default()]);
        let variants = if variants.is_empty() { &usual } else { variants };
        let (options, points) = (&variants[0], self.entries.iter().map(|entry| entry.sweep.len()).sum::<usize>());
        variants.iter().try_for_each(Options::check)?;
        require!(points <= MOST_POINTS, "the sweeps have {points} points in all; the limit is 10,000");
        let passes = Passes::new(self.processes, points, variants)?;
        require!(options.dump.is_none(), "a dump is of one program, at one point, in one process; measure that alone");

        let for_a_pass = |one: &Options| Options {
            control: one.control.silent(),
            max_time: passes.share_of(one.max_time),
            ..one.clone()
        };
        let (variants, processes) = (Vec::from_iter(variants.iter().map(for_a_pass)), passes.processes());
        let (found, bad_input, open) = Default::default();
        let mut run = SuiteRun {
            site: site.into(),
            variants: &variants,
            needs_worker: processes.is_some(),
            found,
            bad_input,
            open,
        };
        let ((usual_passes, most_passes), mut stopped_in) = (passes.counts(), None);
        'all: for pass in 0..most_passes {
            run.open.iter_mut().filter(|_| processes.is_some()).for_each(|(runner, _)| runner.restart());
            let mut places = 0..;
            for Entry { name, sweep, build } in &mut self.entries {
                for (point, place) in sweep.points().zip(&mut places) {
                    if run.found.get(place).is_some_and(|known| !passes.wants_another(known)) {
                        continue;
                    }
                    let share_done = (pass as usize * points + place) as f64 / (usual_passes as usize * points) as f64;
                    options.control.report("measuring", share_done.min(1.0), || label(name, &point));
                    let built = options.control.check().and_then(|()| build(&point));
                    if run.add_pass(place, name, &point, built)?.is_break() {
                        stopped_in = Some(pass + 1);
                        break 'all;
                    }
                }
            }
        }
        let SuiteRun { found, bad_input, open, .. } = run;
        let results = Vec::from_iter(found.into_iter().flat_map(|point| point.finish(&variants)));
        let warnings = Vec::from_iter(stopped_in.map(|pass| stopped(pass, results.len(), points * variants.len())));
        let processes = processes.map(|count| stopped_in.unwrap_or(count)).filter(|&count| count > 1);
        let Some((runner, _)) = open.filter(|_| bad_input.len() < results.len()) else {
            return Err(bad_input.into_iter().next().unwrap_or_else(|| first_error(results.iter())));
        };
        let names = IndexSet::<_>::from_iter(self.entries.iter().flat_map(|entry| entry.sweep.names().cloned()));
        let sweep = (points > 1 || !names.is_empty()).then(|| names.into_iter().collect());
        Ok(Report { warnings, sweep, processes, ..new_report(&runner.device.info, results, options, began) })
    }
}

fn first_error<'m>(mut results: impl Iterator<Item = &'m Measurement>) -> Error {
    input!("{}", results.find_map(|result| result.error.as_deref()).unwrap_or("the suite has no program"))
}

fn label(name: &str, point: &Params) -> String {
    format!("{name} {}", settings_text(point))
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

struct SuiteRun<'v> {
    site: Site,
    variants: &'v [Options],
    needs_worker: bool,
    /// For each point that has been reached.
    found: Vec<PointResults>,
    bad_input: Vec<Error>,
    /// Opened for the first program.
    open: Option<(Runner<'static>, CompiledCode)>,
}

impl SuiteRun<'_> {
    /// Measures the point at `place` once more. Breaks if the run cannot go on, and fails if it also has no result.
    fn add_pass(
        &mut self,
        place: usize,
        name: &str,
        point: &Params,
        built: Result<Program>,
    ) -> Result<ControlFlow<()>> {
        let (mut results, mut program) = (Vec::new(), Program::new(name).with_params(point.clone()));
        let outcome = built.and_then(|built| {
            program = at_point(built, point);
            self.measure(&program, &mut results)
        });
        let ends = outcome.as_ref().is_err_and(|error| error.blame() == Blame::Run);
        let is_first = place == self.found.len();
        self.found.extend(is_first.then(PointResults::default));
        match outcome {
            Err(error) if ends && is_first && place == 0 && results.is_empty() => return Err(error),
            Ok(()) | Err(Error::Interrupted) => {}
            Err(error @ Error::Input(_)) if !is_first => self.found[place].close(&error.to_string()),
            Err(error) => {
                let variant = &self.variants[results.len().min(self.variants.len() - 1)];
                results.push(point_failure(&program, &error, variant));
                if is_first && matches!(error, Error::Input(_) | Error::Mismatch(_)) {
                    self.bad_input.push(error.within(label(name, point).trim_end()));
                }
            }
        }
        self.found[place].add(results);
        Ok(if ends { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn measure(&mut self, program: &Program, results: &mut Vec<Measurement>) -> Result<()> {
        let options = &self.variants[0];
        program.checking.tolerances.check(program.buffers.keys())?;
        let suits =
            |runner: &Runner| if runner.is_local() { program.is_trusted() } else { !program.has_adopted_buffers() };
        if !self.open.as_ref().is_some_and(|(runner, _)| suits(runner)) {
            let runner = Runner::open(&self.site, program.is_trusted() && !self.needs_worker, options)?;
            let code = CompiledCode::new(&runner);
            self.open = Some((runner, code));
        }
        let Some((runner, code)) = &mut self.open else { return Ok(()) };
        // With buffers of its own, a point starts as it would alone.
        let mut executable =
            Executable { is_private: !program.has_adopted_buffers(), ..Executable::new(0, program.clone()) };
        executable.code = code.of(&executable.program, &options.control)?;
        let outcome =
            Measurer::new(runner, executable, program).and_then(|mut one| one.measure_each(self.variants, results));
        outcome.and(runner.keep_at_most(0).map(drop))
    }
}
