//! The programs of a comparison on their device: compiled ahead, checked, and unloaded when their turn is over.

use super::ranking::Rivals;
use crate::error::{Blame, Error, Result};
use crate::isolate::Runner;
use crate::results::{Check, Measurement, Time, Warning, WarningKind};
use crate::study::check::{Depth, OldOutputs, too_quick};
use crate::study::compilers::{Compilers, Compiling};
use crate::study::dump::DraftDump;
use crate::study::measure::{absorb, describe, failed_result, failure, point_failure, with_failed_check};
use crate::tensor::Tolerances;
use crate::timing::local::{Executable, Review};
use crate::timing::{Request, Sampler, Samples};
use std::collections::VecDeque;
use std::path::PathBuf;

/// The programs that are compiled ahead, for each compiler.
const AHEAD: usize = 8;

pub(super) struct Entry {
    pub executable: Executable,
    /// Why its file is no program. It then has only a name.
    pub flaw: Option<String>,
    /// Where its buffers are still to be saved.
    pub dump: Option<PathBuf>,
}

pub(super) struct Task {
    /// `None` if outputs are not looked at.
    pub depth: Option<Depth>,
    pub tolerances: Tolerances,
    /// Whether arguments that do not fit are that candidate's result, and not an error of the run.
    pub goes_on: bool,
    /// Whether other points follow, at which the old one may fit in memory.
    pub is_swept: bool,
}

pub(super) struct ProgramRivals<'r, 'a> {
    runner: &'r mut Runner<'a>,
    /// With none, loading compiles.
    compilers: Option<&'r mut Compilers>,
    entries: Vec<Entry>,
    task: Task,
    /// The code of the next candidates, from the first that has none yet.
    compiling: VecDeque<(usize, Compiling)>,
    next_to_compile: usize,
    old_outputs: Option<OldOutputs>,
    /// Whose fault an error would be.
    turn: usize,
    /// Of the pair in hand: its runs that are not samples, and what comparing showed.
    extras: [Samples; 2],
    check: Option<Check>,
    pub warnings: Vec<Warning>,
    /// They are published together, so that the sides are of one run.
    pub dumps: Vec<Result<DraftDump>>,
}

impl<'r, 'a> ProgramRivals<'r, 'a> {
    pub fn new(
        runner: &'r mut Runner<'a>,
        compilers: Option<&'r mut Compilers>,
        entries: Vec<Entry>,
        task: Task,
    ) -> Self {
        let (compiling, next_to_compile, old_outputs, turn, extras, check, warnings) = Default::default();
        ProgramRivals {
            runner,
            compilers,
            entries,
            task,
            compiling,
            next_to_compile,
            old_outputs,
            turn,
            extras,
            check,
            warnings,
            dumps: Vec::new(),
        }
    }

    fn is_strict(&self) -> bool {
        self.task.depth == Some(Depth::Strict)
    }

    /// Gives a candidate with its code, and keeps the compilers busy.
    fn compiled(&mut self, candidate: usize) -> Result<Executable> {
        self.turn = candidate;
        let control = self.runner.options.control.clone();
        self.compiling.retain(|(place, _)| *place >= candidate || candidate == 0);
        // Compilers would take the cores that are being measured, so the two alternate.
        let in_batches = self.runner.device.capabilities.uses_host_cores;
        if let Some(compilers) = self.compilers.as_mut().filter(|_| !in_batches || candidate >= self.next_to_compile) {
            let end = compilers.jobs().saturating_mul(AHEAD).saturating_add(candidate).min(self.entries.len());
            for place in self.next_to_compile..end {
                let program = &self.entries[place].executable.program;
                if program.calls().next().is_some() {
                    self.compiling.push_back((place, compilers.start(program.clone())?));
                }
            }
            self.next_to_compile = self.next_to_compile.max(end);
            self.compiling.iter().filter(|_| in_batches).for_each(|(_, code)| drop(code.wait(&control)));
        }
        let entry = &mut self.entries[candidate];
        if self.compiling.front().is_some_and(|(place, _)| *place == candidate)
            && let Some((_, code)) = self.compiling.pop_front()
        {
            entry.executable.code = Some(code.wait(&control)?);
        }
        entry.flaw.clone().map_or(Ok(entry.executable.clone()), |flaw| Err(Error::Compile(flaw)))
    }

    /// Each is reviewed before the other can write to the outputs that they share.
    fn review(&mut self, side: usize, candidate: usize) -> Result<()> {
        let review = self.runner.review(candidate, Review::MayRun, &[])?;
        self.extras[side].add_all_but_times(review);
        Ok(())
    }

    fn run_afresh(&mut self, executable: &Executable) -> Result<()> {
        self.turn = executable.candidate;
        let run = self.runner.run_afresh(executable)?;
        self.extras[executable.candidate.min(1)].add_all_but_times(run);
        Ok(())
    }

    fn learn_old_outputs(&mut self, old: &Executable, new: &Executable) -> Result<()> {
        if self.old_outputs.as_ref().is_some_and(|known| known.serves(&new.program)) {
            return Ok(());
        }
        (self.old_outputs, self.turn) = (None, 0);
        // Unless a check is asked for, a caller's outputs are never put back, so the two runs would differ.
        let is_lent = !self.runner.is_racing && [old, new].iter().any(|side| side.program.has_adopted_buffers());
        let Some(depth) = self.task.depth.filter(|_| !is_lent) else { return Ok(()) };
        match OldOutputs::new(self.runner, [old, new], &self.task.tolerances, depth, &mut self.extras[0]) {
            Ok(known) => {
                self.warnings.extend(known.warnings());
                self.old_outputs = Some(known);
            }
            Err(error) if depth == Depth::Advisory && error.blame() != Blame::Run => self.warn_unchecked(&error),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn warn_unchecked(&mut self, error: &Error) {
        self.warnings.push(Warning::new(WarningKind::Unchecked, format!("the outputs were not compared: {error}")));
    }

    /// Holds the run just made against the old one's.
    fn verify(&mut self, new: &Executable) -> Result<()> {
        let is_advisory = self.task.depth == Some(Depth::Advisory);
        let found = match self.old_outputs.as_ref().map_or(Ok(None), |known| known.verify(self.runner, new)) {
            Ok(Some(found)) => found,
            Err(error) if is_advisory && error.blame() == Blame::Machine => {
                self.warn_unchecked(&error);
                return Ok(());
            }
            other => return other.map(drop),
        };
        let values_differ = found.check.wrong > 0;
        found.check.add_to(&mut self.check);
        match found.flaw {
            Some(flaw) if is_advisory => {
                let message = format!("{flaw}; the ratio may compare different work, and --check refuses that");
                self.extras[1].warnings.push(Warning::new(WarningKind::OutputsDiffer, message));
                Ok(())
            }
            Some(flaw) => {
                self.dump(new.candidate);
                if let Some(known) = self.old_outputs.as_ref().filter(|_| values_differ) {
                    self.turn = 0;
                    known.check_repeatable(self.runner, &mut self.extras[0])?;
                    self.turn = new.candidate;
                }
                Err(Error::Wrong(flaw))
            }
            None => Ok(()),
        }
    }

    fn dump(&mut self, candidate: usize) {
        if let Some(folder) = self.entries[candidate].dump.take() {
            self.dumps.push(DraftDump::new(self.runner, candidate, &folder));
        }
    }

    /// A kernel that keeps state may be right only once, and fast because of it.
    fn check_again(&mut self, new: &Executable, [old_us, new_us]: [f64; 2]) -> Result<()> {
        self.turn = new.candidate;
        match &self.old_outputs {
            Some(known) if self.is_strict() => {
                known.try_ranges(self.runner, new, &mut self.extras[1])?;
                let impossible = |time_us| too_quick(time_us, known.least_bytes(), &self.runner.device.info);
                // If the old one is as quick, it is the count of bytes that is wrong.
                impossible(new_us)
                    .filter(|_| impossible(old_us).is_none())
                    .map_or(Ok(()), |flaw| Err(Error::Wrong(flaw)))
            }
            Some(_) if self.check.as_ref().is_some_and(|check| check.passed) => {
                self.run_afresh(new)?;
                self.verify(new).map_err(|error| error.within("its first launch was right, and a later one was not"))
            }
            _ => Ok(()),
        }
    }

    fn take_check(&mut self, new: usize) -> Option<Check> {
        if let Some(timed) = self.runner.strict_checks.remove(&new) {
            Check { against: "old".into(), ..timed }.add_to(&mut self.check);
        }
        self.check.take()
    }

    fn old_works_alone(&mut self) -> bool {
        self.runner.restart();
        self.enter(0).is_ok()
    }
}

impl Sampler for ProgramRivals<'_, '_> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.turn = candidate;
        self.runner.sample(candidate, request)
    }

    fn event_cost(&mut self) -> Result<Time> {
        self.runner.event_cost()
    }
}

impl Rivals for ProgramRivals<'_, '_> {
    fn enter(&mut self, new: usize) -> Result<()> {
        (self.extras, self.check, self.runner.strictness) = Default::default();
        self.runner.keep_at_most(0)?;
        if new > 1 {
            self.entries[new - 1].executable.code = None;
        }
        let old = self.compiled(0)?;
        let new = (new > 0).then(|| self.compiled(new)).transpose()?;
        self.run_afresh(&old)?;
        self.review(0, 0)?;
        let Some(new) = new else { return Ok(()) };
        self.learn_old_outputs(&old, &new)?;
        self.turn = 0;
        if self.runner.load(&old)? {
            self.run_afresh(&old)?;
        }
        self.run_afresh(&new)?;
        self.verify(&new)?;
        self.review(1, new.candidate)?;
        self.runner.strictness =
            self.old_outputs.as_ref().filter(|_| self.is_strict()).map(|known| known.strictness(0));
        Ok(())
    }

    fn finish(&mut self, new: usize, results: &mut [Measurement]) -> Result<()> {
        let sides = [0, new].map(|candidate| self.entries[candidate].executable.clone());
        if let [old, measured] = results {
            self.check_again(&sides[1], [old.time_us, measured.time_us].map(Option::unwrap_or_default))?;
            measured.check = self.take_check(new);
        }
        for (side, (result, executable)) in results.iter_mut().zip(&sides).enumerate() {
            // They share their buffers, so each runs once more before its own are saved.
            if self.entries[executable.candidate].dump.is_some() {
                match self.run_afresh(executable) {
                    Ok(()) => self.dump(executable.candidate),
                    Err(error) => self.dumps.push(Err(error)),
                }
            }
            absorb(result, std::mem::take(&mut self.extras[side]));
            *result = describe(std::mem::take(result), executable, self.runner)?;
        }
        Ok(())
    }

    fn blame(&mut self, new: usize, mut error: Error) -> Result<(usize, Measurement)> {
        if error.blame() == Blame::Run {
            return Err(error);
        }
        let (mut culprit, check, new_has_run) = (self.turn, self.take_check(new), self.extras[1].launches > 0);
        if self.is_strict() && culprit == 0 && new_has_run && self.old_works_alone() {
            (culprit, error) = (new, error.within("the old program works alone, and failed beside this one"));
        }
        if self.is_strict() && new_has_run {
            self.runner.restart();
        }
        let (program, options) = (&self.entries[culprit].executable.program, &self.runner.options);
        let result = match culprit > 0 && self.task.goes_on {
            _ if self.task.is_swept && matches!(error, Error::OutOfMemory(_)) => {
                point_failure(program, &error, options)
            }
            true => failed_result(program, &error, options),
            false => failure(program, error, options)?,
        };
        Ok((culprit, with_failed_check(result, check)))
    }
}
