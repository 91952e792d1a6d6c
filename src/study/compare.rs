//! Two programs side by side.

use super::dump::{not_saved, prepare_dump};
use super::measure::{absorb, describe, failure, new_report};
use super::paired::compare_with;
use crate::error::{Result, require};
use crate::isolate::{Runner, Site};
use crate::results::{Comparison, Measurement, Method, Report};
use crate::timing::local::{Executable, Review};
use crate::timing::{Options, Request, Sampler, Samples};
use crate::workload::Program;
use std::time::Instant;

/// The folders of a dump.
const SIDES: [&str; 2] = ["old", "new"];

/// Measures two programs interleaved, in shuffled order, on the same inputs.
///
/// The report has a result for each, and one comparison: the new time over the old. If a program does not compile,
/// faults or hangs, the report has its failure and no comparison.
pub fn compare(site: impl Into<Site>, old: &Program, new: &Program, options: &Options) -> Result<Report> {
    let began = Instant::now();
    let folders = Vec::from_iter(options.dump.iter().flat_map(|folder| SIDES.map(|side| folder.join(side))));
    for (folder, program) in folders.iter().zip([old, new]) {
        prepare_dump(folder, program, None, || [old.files(), new.files()].concat())?;
    }
    let mut runner = Runner::open(&site.into(), old.is_trusted() && new.is_trusted(), options)?;
    let (results, comparison) = compare_programs(&mut runner, [old, new], options)?;
    // They share their buffers, so each runs once more before its own are saved.
    let dumped = folders.iter().enumerate().filter(|_| comparison.is_some()).try_for_each(|(candidate, folder)| {
        runner.sample(candidate, &Request::new(Method::Events, 1, 1))?;
        runner.dump(candidate, folder)
    });
    let (comparisons, warnings) = (Vec::from_iter(comparison), Vec::from_iter(dumped.err().map(not_saved)));
    Ok(Report { comparisons, warnings, ..new_report(&runner.device.info, results, options, began) })
}

/// Remembers whose turn it was, so that a failure is blamed on the right program.
struct Turns<'r, 'a>(&'r mut Runner<'a>, usize);

impl Sampler for Turns<'_, '_> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.1 = candidate;
        self.0.sample(candidate, request)
    }

    fn event_cost(&mut self) -> Result<crate::Time> {
        self.0.event_cost()
    }
}

pub(super) fn compare_programs(
    runner: &mut Runner,
    programs: [&Program; 2],
    options: &Options,
) -> Result<(Vec<Measurement>, Option<Comparison>)> {
    require!(
        options.method == Method::Auto && options.runs.is_none(),
        "a comparison samples by the method auto; leave out the method and the number of runs"
    );
    let executables = [0, 1].map(|candidate| Executable::new(candidate, programs[candidate].clone()));
    let mut turns = Turns(runner, 0);
    let mut run = || {
        let mut extras = Vec::new();
        // Each is reviewed before the other can write to the outputs that they share.
        for (candidate, executable) in executables.iter().enumerate() {
            turns.1 = candidate;
            turns.0.load(executable)?;
            let first = turns.sample(candidate, &Request::new(Method::Events, 1, 1))?;
            extras.push([first, turns.0.review(candidate, Review::MayRun)?]);
        }
        let (old, new, comparison) = compare_with(&mut turns, 0, 1, options)?;
        let finish = |((mut measured, extras), executable): ((Measurement, [Samples; 2]), &Executable)| {
            extras.into_iter().for_each(|extra| absorb(&mut measured, extra));
            describe(measured, executable, turns.0)
        };
        let name = format!("{} / {}", programs[1].name, programs[0].name);
        Ok((
            [old, new].into_iter().zip(extras).zip(&executables).map(finish).collect::<Result<_>>()?,
            Some(Comparison { name, ..comparison }),
        ))
    };
    run().or_else(|error| Ok((vec![failure(programs[turns.1], error, options)?], None)))
}
