//! One comparison of programs, from its options to its report.

use super::CompareOptions;
use super::ranking::Ranking;
use super::rivals::{Entry, ProgramRivals, Task};
use crate::error::{Result, require};
use crate::isolate::{Runner, Site};
use crate::results::{Comparison, Measurement, Params, Report};
use crate::study::check::{Depth, NO_CALLERS_TENSORS, secret_seed};
use crate::study::compilers::Compilers;
use crate::study::dump::{DraftDump, not_saved, prepare_dump};
use crate::study::measure::new_report;
use crate::timing::local::Executable;
use crate::timing::{Control, Options};
use crate::workload::{BufferSpec, Program, Sweep};
use std::collections::HashSet;
use std::time::Instant;

/// The old program at one point of a sweep, and then the new ones. One that is no program has a name, and why not.
pub(super) type Sides = Vec<(Program, Option<String>)>;

/// Measures two programs interleaved, in shuffled order, on the same inputs.
///
/// The report has a result for each, and one comparison: the new time over the old. If a program does not compile,
/// faults or hangs, the report has its failure and no comparison. Outputs that differ are the warning `outputs-differ`.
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
    let sides = |_: &Params| Ok([old].into_iter().chain(new).map(|program| (program.clone(), None)).collect());
    run(&site.into(), &Sweep::default(), sides, options)
}

pub(super) fn run(
    site: &Site,
    sweep: &Sweep,
    sides_at: impl Fn(&Params) -> Result<Sides>,
    settings: &CompareOptions,
) -> Result<Report> {
    // All that can be refused with no device.
    let (began, depth) = (Instant::now(), settings.depth());
    let mut with_an_old = sweep
        .points()
        .map(|point| sides_at(&point))
        .filter(|sides| !sides.as_ref().is_ok_and(|sides| sides[0].1.is_some()));
    let first = with_an_old.next().transpose()?.unwrap_or_default();
    let programs = || first.iter().map(|(program, _)| program);
    require!(first.len() > 1, "there is no new program to compare");
    let mut ranking = Ranking::new(first.len() - 1, sweep.len(), settings)?;
    let is_lent = programs().any(Program::has_adopted_buffers);
    require!(!(settings.strict && is_lent), "{NO_CALLERS_TENSORS}");
    settings.tolerances.over(&first[0].0.checking.tolerances).check(first[0].0.buffers.keys())?;
    let folder_of = |place: usize| {
        let name = if place == 0 {
            "old".into()
        } else if first.len() == 2 {
            "new".into()
        } else {
            format!("new{place}")
        };
        settings.options.dump.as_ref().map(|folder| folder.join(name))
    };
    require!(
        folder_of(0).is_none() || sweep.len() == 1,
        "a dump is of one point; give its values with -D, in place of the sweep"
    );
    for (folder, program) in programs().enumerate().filter_map(|(place, program)| Some((folder_of(place)?, program))) {
        prepare_dump(&folder, program, None, || programs().flat_map(Program::files).collect())?;
    }

    let options = Options {
        seed: if settings.strict { secret_seed() } else { settings.options.seed },
        ..settings.options.clone()
    };
    let mut runner = Runner::open(site, programs().all(|program| program.calls().all(|call| call.trusted)), &options)?;
    // A check has to put a caller's tensors back, as a race does.
    runner.is_racing = is_lent && depth > Depth::Advisory;
    let compiling = Options { control: Control::default(), ..options.clone() };
    let mut compilers = Compilers::new(settings.jobs, runner.is_local(), runner.device.toolchain.clone(), compiling);
    let mut warnings = Vec::new();
    for point in sweep.points() {
        let sides = on_the_same_inputs(sides_at(&point)?, settings.strict);
        let tolerances = settings.tolerances.over(&sides[0].0.checking.tolerances);
        let task =
            Task { depth: Some(depth), tolerances, goes_on: !ranking.is_plain_pair(), is_swept: sweep.len() > 1 };
        let entry = |(place, (program, flaw))| Entry {
            executable: Executable::new(place, program),
            flaw,
            dump: folder_of(place),
        };
        let entries = sides.into_iter().enumerate().map(entry).collect();
        let mut rivals = ProgramRivals::new(&mut runner, Some(&mut compilers), entries, task);
        let goes_on = ranking.add_point(&mut rivals, &point)?;
        warnings.append(&mut rivals.warnings);
        if !options.control.is_stopped() {
            let drafts = rivals.dumps.into_iter().collect::<Result<Vec<_>>>();
            let published = drafts.and_then(|drafts| drafts.into_iter().try_for_each(DraftDump::publish));
            warnings.extend(published.err().map(not_saved));
        }
        if !goes_on {
            break;
        }
    }
    let mut seen = HashSet::new();
    warnings.retain(|warning| seen.insert(warning.message.clone()));
    Ok(ranking.into_report(Report { warnings, ..new_report(&runner.device.info, Vec::new(), &options, began) }))
}

/// An input whose values a program leaves open gets those of the other side.
fn on_the_same_inputs(mut sides: Sides, is_strict: bool) -> Sides {
    // Under a strict check the new one has no say, and among several none has.
    if let [(old, _), (new, _)] = &mut sides[..]
        && !is_strict
    {
        *old = old.clone().with_inputs_of(new, BufferSpec::is_given);
    }
    let old = sides[0].0.clone();
    sides.into_iter().map(|(program, flaw)| (program.with_inputs_of(&old, |_| true), flaw)).collect()
}

/// For two programs whose outputs are not meant to agree.
pub(in crate::study) fn compare_unchecked(
    runner: &mut Runner,
    programs: [&Program; 2],
    options: &Options,
) -> Result<(Vec<Measurement>, Option<Comparison>)> {
    let mut ranking = Ranking::new(1, 1, &CompareOptions { options: options.clone(), ..Default::default() })?;
    let entry =
        |place: usize| Entry { executable: Executable::new(place, programs[place].clone()), flaw: None, dump: None };
    let task = Task { depth: None, tolerances: Default::default(), goes_on: false, is_swept: false };
    ranking.add_point(&mut ProgramRivals::new(runner, None, vec![entry(0), entry(1)], task), &Params::new())?;
    let Report { results, mut comparisons, .. } =
        ranking.into_report(Report::new(runner.device.info.clone(), Vec::new()));
    Ok((results, comparisons.pop().map(|comparison| Comparison { rank: None, ..comparison })))
}
