//! One comparison of programs, from its options to its report.

use super::CompareOptions;
use super::program_candidates::{ProgramCandidates, Side, Terms};
use super::ranking::{PointResults, Ranking};
use super::report::role_name;
use crate::error::{Result, require};
use crate::isolate::{Runner, Site};
use crate::results::{Params, Report};
use crate::study::check::{NO_CALLERS_TENSORS, secret_seed};
use crate::study::compilers::Compilers;
use crate::study::dump::{DraftDump, not_saved, prepare_dump};
use crate::study::measure::new_report;
use crate::study::points::{SweepPoint, visit_each};
use crate::timing::local::Executable;
use crate::timing::{Control, Options};
use crate::workload::{BufferSpec, Program, Sweep};
use std::path::PathBuf;
use std::time::Instant;

/// The programs at one point of a sweep.
pub(super) struct Programs {
    pub old: Program,
    pub new: Vec<NewProgram>,
}

pub(super) struct NewProgram {
    pub program: Program,
    /// Why its file is no program. It then has only a name.
    pub flaw: Option<String>,
}

impl Programs {
    fn all(&self) -> impl Iterator<Item = &Program> {
        [&self.old].into_iter().chain(self.new.iter().map(|new| &new.program))
    }

    /// An input whose values a program leaves open gets those of the other side.
    fn on_the_same_inputs(mut self, is_strict: bool) -> Self {
        // Under a strict check the new one has no say, and among several none has.
        if let [only] = &self.new[..]
            && !is_strict
        {
            self.old = self.old.with_inputs_of(&only.program, BufferSpec::is_given);
        }
        for new in &mut self.new {
            new.program = std::mem::take(&mut new.program).with_inputs_of(&self.old, |_| true);
        }
        self
    }
}

/// Measures two programs interleaved, in shuffled order, on the same inputs.
///
/// The report has a result for each, and one comparison: the new time over the old. If a program does not compile,
/// faults or hangs, the report has its failure and no comparison. The same goes for a new one whose outputs differ.
pub fn compare(site: impl Into<Site>, old: &Program, new: &Program, options: &Options) -> Result<Report> {
    compare_many(
        site,
        old,
        std::slice::from_ref(new),
        &CompareOptions { options: options.clone(), ..Default::default() },
    )
}

/// Measures each new program beside the old one, as [`compare`] does, and ranks them.
///
/// The report has the old one's result and then each new one's, and a comparison for each that did not fail. The
/// intervals allow for their number.
///
/// ```
/// use hiptime::{CompareOptions, Context, Device, Program, Shape, Status, compare_many};
/// let program = |op: &str| Program::op(&op.parse()?, ["f32:4096".parse::<Shape>()?]);
/// let mut options = CompareOptions::default();
/// options.strict = true;
/// options.options.max_time = std::time::Duration::from_millis(50);
/// let ctx = Context::open(Device::Auto)?;
/// let report = compare_many(&ctx, &program("a + a")?, &[program("2 * a")?, program("a * a")?], &options)?;
/// assert_eq!([report.results[1].status, report.results[2].status], [Status::Ok, Status::Wrong]);
/// # Ok::<(), hiptime::Error>(())
/// ```
pub fn compare_many(site: impl Into<Site>, old: &Program, new: &[Program], options: &CompareOptions) -> Result<Report> {
    let programs_at = |_: &Params| {
        let new = new.iter().map(|program| NewProgram { program: program.clone(), flaw: None });
        Ok(Programs { old: old.clone(), new: new.collect() })
    };
    compare_programs(&site.into(), new.len(), &Sweep::default(), programs_at, options)
}

pub(super) fn compare_programs(
    site: &Site,
    new_ones: usize,
    sweep: &Sweep,
    programs_at: impl Fn(&Params) -> Result<Programs>,
    settings: &CompareOptions,
) -> Result<Report> {
    let began = Instant::now();
    require!(new_ones > 0, "there is no new program to compare");
    require!(
        settings.options.dump.is_none() || sweep.len() == 1,
        "a dump is of one point; give its values with -D, in place of the sweep"
    );
    let ranking = Ranking::new(new_ones, sweep.len(), settings)?;
    let seed = if settings.strict { secret_seed() } else { settings.options.seed };
    let mut comparison = ProgramComparison { site, ranking: &ranking, seed, device: None };
    let visits = visit_each(SweepPoint::all(sweep.points()), &settings.options.control, |point| {
        comparison.compare_at(point, programs_at(&point.params)?)
    });
    let visits = visits.unless_all_failed()?;
    let device = comparison.device.map(|(runner, _)| runner.device.info.clone()).unwrap_or_default();
    Ok(ranking.report(visits, Report { seed, ..new_report(&device, Vec::new(), &settings.options, began) }))
}

struct ProgramComparison<'c> {
    site: &'c Site,
    ranking: &'c Ranking<'c>,
    seed: u64,
    /// It is opened for the first point that is valid.
    device: Option<(Runner<'static>, Compilers)>,
}

impl ProgramComparison<'_> {
    fn compare_at(&mut self, point: &SweepPoint, programs: Programs) -> Result<PointResults> {
        let settings = self.ranking.settings;
        let programs = programs.on_the_same_inputs(settings.strict);
        let is_lent = programs.all().any(Program::has_adopted_buffers);
        require!(!(settings.strict && is_lent), "{NO_CALLERS_TENSORS}");
        let tolerances = settings.tolerances.over(&programs.old.checking.tolerances);
        tolerances.check(programs.old.buffers.keys())?;
        self.prepare_dumps(&programs)?;

        let mut device = self.device.take().map_or_else(|| self.open(&programs), Ok)?;
        let is_checked = !settings.no_check;
        let terms =
            Terms { settings, tolerances: is_checked.then_some(tolerances), goes_on: !self.ranking.is_plain_pair() };
        let sides = self.sides(programs, is_lent && is_checked);
        let mut candidates = ProgramCandidates::new(&mut device.0, Some(&mut device.1), sides, terms);
        let found = self.ranking.compare_at(&mut candidates, point.index);
        let ProgramCandidates { mut warnings, dumps, .. } = candidates;
        self.device = Some(device);

        let found = found?;
        if !settings.options.control.is_stopped() {
            warnings.extend(publish(dumps).err().map(not_saved));
        }
        Ok(PointResults { warnings, ..found })
    }

    fn dump_folder(&self, candidate: usize) -> Option<PathBuf> {
        Some(self.ranking.settings.options.dump.as_ref()?.join(role_name(candidate, self.ranking.candidates)))
    }

    fn prepare_dumps(&self, programs: &Programs) -> Result<()> {
        for (candidate, program) in programs.all().enumerate() {
            if let Some(folder) = self.dump_folder(candidate) {
                prepare_dump(&folder, program, None, || programs.all().flat_map(Program::files).collect())?;
            }
        }
        Ok(())
    }

    fn open(&self, programs: &Programs) -> Result<(Runner<'static>, Compilers)> {
        let settings = self.ranking.settings;
        let is_trusted = programs.all().all(|program| program.calls().all(|call| call.trusted));
        let runner = Runner::open(self.site, is_trusted, &settings.options)?;
        let compiling = Options { control: Control::default(), ..settings.options.clone() };
        let compilers = Compilers::new(settings.jobs, runner.is_local(), runner.device.toolchain.clone(), compiling);
        Ok((runner, compilers))
    }

    fn sides(&self, programs: Programs, restores_outputs: bool) -> Vec<Side> {
        let all = [NewProgram { program: programs.old, flaw: None }].into_iter().chain(programs.new);
        let side = |(candidate, NewProgram { program, flaw })| Side {
            executable: Executable { restores_outputs, ..Executable::new(candidate, program, self.seed) },
            flaw,
            dump: self.dump_folder(candidate),
        };
        all.enumerate().map(side).collect()
    }
}

/// All of them, or none.
fn publish(dumps: Vec<Result<DraftDump>>) -> Result<()> {
    dumps.into_iter().collect::<Result<Vec<_>>>()?.into_iter().try_for_each(DraftDump::publish)
}

/// For two programs whose outputs are not meant to agree. The report has only their results and their comparison.
pub(in crate::study) fn compare_unchecked(
    runner: &mut Runner,
    programs: [&Program; 2],
    options: &Options,
) -> Result<Report> {
    let settings = CompareOptions { options: options.clone(), no_check: true, ..Default::default() };
    let ranking = Ranking::new(1, 1, &settings)?;
    let side = |candidate: usize| Side {
        executable: Executable::new(candidate, programs[candidate].clone(), options.seed),
        flaw: None,
        dump: None,
    };
    let report = Report::new(runner.device.info.clone(), Vec::new());
    let terms = Terms { settings: &settings, tolerances: None, goes_on: false };
    let mut candidates = ProgramCandidates::new(runner, None, vec![side(0), side(1)], terms);
    let only_point = SweepPoint::all([Params::new()].into_iter());
    let visits = visit_each(only_point, &options.control, |_| ranking.compare_at(&mut candidates, 0));
    Ok(ranking.report(visits.unless_all_failed()?, report))
}
