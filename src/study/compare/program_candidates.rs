//! The programs of a comparison on their device: compiled ahead, checked, and unloaded when their turn is over.

use super::CompareOptions;
use super::ranking::{Blamed, Candidates, OLD};
use crate::error::{Blame, Error, Result};
use crate::isolate::Runner;
use crate::results::{Access, Check, Measurement, Time, Warning, WarningKind};
use crate::study::check::{Against, ProgramChecker, Rules, StrictSampler};
use crate::study::compilers::{Compilers, Compiling};
use crate::study::dump::DraftDump;
use crate::study::explain::{add_accesses, with_lines_of_flaw};
use crate::study::measure::{absorb, describe, failed_result, failure, with_failed_check};
use crate::tensor::Tolerances;
use crate::timing::local::{Executable, Review};
use crate::timing::{Request, Sampler, Samples};
use crate::workload::Program;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

/// The programs that are compiled ahead, for each compiler.
const AHEAD: usize = 8;

pub(super) struct Side {
    pub executable: Executable,
    /// Why its file is no program. It then has only a name.
    pub flaw: Option<String>,
    /// Where its buffers are still to be saved.
    pub dump: Option<PathBuf>,
}

/// How the sides are treated.
pub(super) struct Terms<'s> {
    pub settings: &'s CompareOptions,
    /// `None` if outputs are not looked at.
    pub tolerances: Option<Tolerances>,
    /// Whether arguments that do not fit are that candidate's result, and not an error of the run.
    pub goes_on: bool,
}

/// What is known of the pair that is being measured.
#[derive(Default)]
struct PairInHand {
    /// For the old one and the new one, the runs that are not samples.
    other_runs: [Samples; 2],
    /// What comparing the outputs showed.
    summary: Option<Check>,
    strict: Option<StrictSampler>,
}

pub(super) struct ProgramCandidates<'r, 'a> {
    runner: &'r mut Runner<'a>,
    /// With none, loading compiles.
    compilers: Option<&'r mut Compilers>,
    sides: Vec<Side>,
    terms: Terms<'r>,
    /// The code of the next candidates, from the first that has none yet.
    compiling: VecDeque<(usize, Compiling)>,
    next_to_compile: usize,
    /// It serves every new program that has the buffers of this one.
    checker: Option<(ProgramChecker, Arc<Program>)>,
    /// Whose fault an error would be.
    turn: usize,
    pair: PairInHand,
    old_accesses: Option<Vec<Access>>,
    pub warnings: Vec<Warning>,
    /// They are published together, so that the sides are of one run.
    pub dumps: Vec<Result<DraftDump>>,
}

impl<'r, 'a> ProgramCandidates<'r, 'a> {
    pub fn new(
        runner: &'r mut Runner<'a>,
        compilers: Option<&'r mut Compilers>,
        sides: Vec<Side>,
        terms: Terms<'r>,
    ) -> Self {
        ProgramCandidates {
            runner,
            compilers,
            sides,
            terms,
            compiling: VecDeque::new(),
            next_to_compile: 0,
            checker: None,
            turn: OLD,
            pair: PairInHand::default(),
            old_accesses: None,
            warnings: Vec::new(),
            dumps: Vec::new(),
        }
    }

    /// Keeps the compilers busy with this candidate and those after it.
    fn compile_ahead_of(&mut self, candidate: usize) -> Result<()> {
        let Some(compilers) = &mut self.compilers else { return Ok(()) };
        self.compiling.retain(|(index, _)| *index >= candidate || candidate == OLD);
        // Compilers would take the cores that are being measured, so the two alternate.
        let in_batches = self.runner.device.capabilities.uses_host_cores;
        if in_batches && candidate < self.next_to_compile {
            return Ok(());
        }
        let end = compilers.jobs().saturating_mul(AHEAD).saturating_add(candidate).min(self.sides.len());
        for index in self.next_to_compile..end {
            let program = &self.sides[index].executable.program;
            if program.calls().next().is_some() {
                self.compiling.push_back((index, compilers.start(program.clone())?));
            }
        }
        self.next_to_compile = self.next_to_compile.max(end);
        if in_batches {
            self.compiling.iter().for_each(|(_, code)| drop(code.wait(&self.runner.options.control)));
        }
        Ok(())
    }

    /// Gives a candidate with its code.
    fn compiled(&mut self, candidate: usize) -> Result<Executable> {
        self.turn = candidate;
        self.compile_ahead_of(candidate)?;
        let side = &mut self.sides[candidate];
        if self.compiling.front().is_some_and(|(index, _)| *index == candidate)
            && let Some((_, code)) = self.compiling.pop_front()
        {
            side.executable.code = Some(code.wait(&self.runner.options.control)?);
        }
        match &side.flaw {
            Some(flaw) => Err(Error::Compile(flaw.clone())),
            None => Ok(side.executable.clone()),
        }
    }

    fn count_for(&mut self, candidate: usize, runs: Samples) {
        self.pair.other_runs[candidate.min(1)].add_all_but_times(runs);
    }

    /// Each is reviewed before the other can write to the outputs that they share.
    fn review(&mut self, candidate: usize) -> Result<()> {
        let review = self.runner.review(candidate, Review::MayRun, &[])?;
        self.count_for(candidate, review);
        Ok(())
    }

    fn run_afresh(&mut self, executable: &Executable) -> Result<()> {
        self.turn = executable.candidate;
        let run = self.runner.run_afresh(executable)?;
        self.count_for(executable.candidate, run);
        Ok(())
    }

    /// Runs the old one on the inputs that `new` gets, unless it has for such a program already.
    fn make_checker(&mut self, old: &Executable, new: &Executable) -> Result<()> {
        let settings = self.terms.settings;
        if !settings.must_check() && self.other_problem(new.candidate).is_some() {
            self.checker = None;
            return Ok(());
        }
        if self.checker.as_ref().is_some_and(|(_, model)| model.buffers.iter().eq(&new.program.buffers)) {
            return Ok(());
        }
        self.checker = None;
        self.turn = OLD;
        let Some(tolerances) = &self.terms.tolerances else { return Ok(()) };
        let rules =
            Rules { against: Against::Old, is_strict: settings.strict, needs_every_output: settings.must_check() };
        let spent = &mut self.pair.other_runs[0];
        let checker = ProgramChecker::by_old(self.runner, old, &new.program, tolerances, rules, spent)?;
        self.warnings.extend(checker.warnings_of_task());
        if checker.verified().is_empty() && !settings.must_check() {
            let message = "the outputs were not compared, since the two have none of one name, type and size";
            self.warnings.push(Warning::new(WarningKind::Unchecked, message));
        }
        self.checker = Some((checker, new.program.clone()));
        Ok(())
    }

    /// Acts on the checker's verdict on the run that `new` has just made.
    fn heed(&mut self, new: usize, verdict: Result<()>) -> Result<()> {
        let Err(Error::Wrong(flaw)) = verdict else { return verdict };
        self.dump(new);
        if let Some((checker, _)) = &self.checker
            && self.pair.summary.as_ref().is_some_and(|summary| summary.wrong > 0)
        {
            let doubt = checker.doubt_reference(self.runner, &flaw, &mut self.pair.other_runs[0]);
            self.turn = if matches!(doubt, Ok(()) | Err(Error::Inconclusive(_))) { new } else { OLD };
            doubt?;
        }
        Err(Error::Wrong(flaw))
    }

    fn check_first_run(&mut self, new: &Executable) -> Result<()> {
        let Some((checker, _)) = &self.checker else { return Ok(()) };
        let verdict = checker.check(self.runner, new, &mut self.pair.other_runs[1], &mut self.pair.summary);
        self.pair.strict = checker.strict_sampler(new).map(|sampler| sampler.exempting(OLD));
        self.heed(new.candidate, verdict)
    }

    fn check_after_timing(&mut self, new: &Executable, old_us: f64, new_us: f64) -> Result<()> {
        self.turn = new.candidate;
        let PairInHand { other_runs: [_, spent], summary, strict } = &mut self.pair;
        let (Some((checker, _)), Some(_)) = (&self.checker, &summary) else {
            return self.runner.probe(new.candidate, None).map(|runs| spent.add_cost_of(&runs));
        };
        let verdict = match strict {
            Some(strict) => strict.finish(self.runner, new, new_us, Some(old_us), spent),
            None => checker.check_after_timing(self.runner, new, spent, summary),
        };
        let verdict = verdict.and_then(|()| checker.probe(self.runner, new, spent));
        self.heed(new.candidate, verdict)
    }

    fn dump(&mut self, candidate: usize) {
        if let Some(folder) = self.sides[candidate].dump.take() {
            self.dumps.push(DraftDump::new(self.runner, candidate, &folder));
        }
    }

    fn take_summary(&mut self, new: usize) -> Option<Check> {
        if let Some(timed) = self.pair.strict.as_mut().and_then(|strict| strict.take_summary(new)) {
            timed.add_to(&mut self.pair.summary);
        }
        self.pair.summary.take()
    }

    /// A side that has none, such as a library's op, is still compared.
    fn add_accesses(&mut self, result: &mut Measurement, executable: &Executable) -> Result<()> {
        if let Some(known) = self.old_accesses.as_ref().filter(|_| executable.candidate == OLD) {
            result.accesses.clone_from(known);
            return Ok(());
        }
        match add_accesses(result, executable, self.runner) {
            Ok(()) => {}
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => result.warnings.push(Warning::new(WarningKind::NoAccesses, error.to_string())),
        }
        if executable.candidate == OLD && !result.accesses.is_empty() {
            self.old_accesses = Some(result.accesses.clone());
        }
        Ok(())
    }

    fn old_works_alone(&mut self) -> bool {
        self.runner.restart();
        self.prepare(OLD).is_ok()
    }
}

impl Sampler for ProgramCandidates<'_, '_> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.turn = candidate;
        match &mut self.pair.strict {
            Some(strict) => strict.sample(self.runner, candidate, request),
            None => self.runner.sample(candidate, request),
        }
    }

    fn event_cost(&mut self) -> Result<Time> {
        self.runner.event_cost()
    }
}

impl Candidates for ProgramCandidates<'_, '_> {
    fn prepare(&mut self, new: usize) -> Result<()> {
        self.pair = PairInHand::default();
        self.runner.keep_at_most(0)?;
        if new > 1 {
            self.sides[new - 1].executable.code = None;
        }
        let old = self.compiled(OLD)?;
        let new = (new != OLD).then(|| self.compiled(new)).transpose()?;
        self.run_afresh(&old)?;
        self.review(OLD)?;
        let Some(new) = new else { return Ok(()) };
        self.make_checker(&old, &new)?;
        self.turn = OLD;
        if self.runner.load(&old)? {
            self.run_afresh(&old)?;
        }
        self.run_afresh(&new)?;
        self.check_first_run(&new)?;
        self.review(new.candidate)
    }

    fn finish(&mut self, new: usize, results: &mut [Measurement]) -> Result<()> {
        let executables = [OLD, new].map(|candidate| self.sides[candidate].executable.clone());
        if let [old, measured] = results {
            self.check_after_timing(
                &executables[1],
                old.time_us.unwrap_or_default(),
                measured.time_us.unwrap_or_default(),
            )?;
            measured.check = self.take_summary(new);
        }
        for (side, (result, executable)) in results.iter_mut().zip(&executables).enumerate() {
            // They share their buffers, so each runs once more before its own are saved.
            if self.sides[executable.candidate].dump.is_some() {
                match self.run_afresh(executable) {
                    Ok(()) => self.dump(executable.candidate),
                    Err(error) => self.dumps.push(Err(error)),
                }
            }
            // They stay, since `blame` asks whether the new one has run if a further load fails.
            absorb(result, self.pair.other_runs[side].clone());
            *result = describe(std::mem::take(result), executable, self.runner)?;
            if self.runner.options.accesses {
                self.add_accesses(result, executable)?;
            }
        }
        Ok(())
    }

    fn reload(&mut self, order: [usize; 2]) -> Result<()> {
        self.runner.keep_at_most(0)?;
        for candidate in order {
            self.turn = candidate;
            self.runner.load(&self.sides[candidate].executable)?;
        }
        Ok(())
    }

    fn speed_varies_by_load(&self) -> bool {
        self.runner.device.capabilities.uses_host_cores
    }

    fn other_problem(&self, new: usize) -> Option<String> {
        self.sides[OLD].executable.program.other_size_in(&self.sides[new].executable.program)
    }

    fn blame(&mut self, new: usize, mut error: Error) -> Result<Blamed> {
        if error.blame() == Blame::Run {
            return Err(error);
        }
        let mut candidate = self.turn;
        let summary = self.take_summary(new);
        // A strict candidate may have harmed the old one, or the worker.
        if self.terms.settings.strict && self.pair.other_runs[1].launches > 0 {
            if candidate == OLD && self.old_works_alone() {
                candidate = new;
                error = error.within("the old program works alone, and failed beside this one");
            }
            self.runner.restart();
        }
        let error = with_lines_of_flaw(error, &self.sides[candidate].executable, self.runner);
        let program = &self.sides[candidate].executable.program;
        let result = if candidate != OLD && self.terms.goes_on {
            failed_result(program, &error, &self.runner.options)
        } else {
            failure(program, error, &self.runner.options)?
        };
        Ok(Blamed { candidate, result: with_failed_check(result, summary) })
    }
}
