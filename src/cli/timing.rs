//! The commands that time programs: `op`, `kernel` and `run`.

use super::grammar::{RunArgs, Timing};
use super::invocation::Invocation;
use super::programs::{At, sweep_of};
use super::stores::StoredWinners;
use super::terminal::tell;
use crate::error::input;
use crate::expression::mentions;
use crate::results::settings_text;
use crate::{Options, Params, Program, ProgramFile, Report, Suite};
use anyhow::Result;
use std::path::PathBuf;

impl Invocation {
    /// For a program that the command line spells out.
    pub fn time_arguments(
        &self,
        name: String,
        build: impl Fn(At) -> crate::Result<Program>,
        timing: &Timing,
    ) -> Result<u8> {
        let sweep = sweep_of(&timing.sweep)?;
        let build = |point: &Params| timing.expected.apply(build(At(point))?, None, At(point));
        if let Some(name) = sweep.names().find(|name| !self.words.iter().any(|word| mentions(word, name))) {
            return Err(input!(
                "no argument uses `{name}`; write it in braces, like 'f32:{{{name}}}' or -D 'N={{{name}}}'"
            )
            .into());
        }
        if sweep.is_empty() && timing.processes.is_none() {
            return Ok(self.time_one(&build(&Params::new())?, Vec::new(), timing)?.1);
        }
        let name = if sweep.is_empty() { build(&Params::new())?.name } else { name };
        let inputs =
            || sweep.points().filter_map(|point| build(&point).ok()).flat_map(|program| program.files()).collect();
        Ok(self.time_suite(Suite::default().sweep(name, sweep.clone(), build), inputs, timing)?.1)
    }

    pub fn time_files(&self, RunArgs { files, overrides, store, timing }: &RunArgs) -> Result<u8> {
        let sweep = overrides.sweep(&timing.sweep)?;
        let files = overrides.open_all(files)?;
        let winners = store
            .as_ref()
            .map(|path| StoredWinners::open(path, timing.sampling.device.unwrap_or_default()))
            .transpose()?;
        let is_single = files.len() == 1 && sweep.is_empty() && files[0].sweep.is_empty() && timing.processes.is_none();
        for file in &files {
            let mut open = file.open_choices();
            if let Some(name) = sweep.names().find(|name| winners.is_some() && open.contains_key(*name)) {
                return Err(input!("`{name}` is tuned, and the store gives its value; sweep another param").into());
            }
            open.retain(|name, _| sweep.names().all(|swept| swept != name));
            if !open.is_empty() && winners.is_none() {
                tell(format_args!(
                    "running the first candidate, {}; choose another with -D or --store",
                    settings_text(&open)
                ));
            }
        }
        let build = |mut file: ProgramFile| {
            if let Some(winners) = &winners {
                file = winners.set_in(file, overrides, is_single)?;
            }
            let params = if is_single { Params::new() } else { file.params().clone() };
            let mut program = file.program()?;
            if winners.is_some() {
                // A winner was checked only at the problem that it won at.
                program.checking = file.checking_of_tuning()?;
            }
            timing.expected.apply(program, Some(&file), At(&params))
        };
        let own_files = Vec::from_iter(files.iter().flat_map(ProgramFile::own_files));
        let read_by = |file: &ProgramFile| {
            let own = sweep.only(|name| file.has_param(name)).over(&file.sweep).unwrap_or_default();
            Vec::from_iter(
                own.points()
                    .filter_map(|point| file.at(&point).and_then(build).ok())
                    .flat_map(|program| program.files()),
            )
        };
        let (report, code) = if is_single {
            self.time_one(&build(files[0].clone())?, own_files, timing)?
        } else {
            let inputs = || files.iter().flat_map(read_by).chain(own_files).collect();
            self.time_suite(Suite::default().files_with(files.clone(), &sweep, build)?, inputs, timing)?
        };
        // A check that flags have changed says nothing of the file's task.
        if let Some(winners) = &winners
            && !timing.expected.is_given()
        {
            winners.remember_failures(&report);
        }
        Ok(code)
    }

    fn time_one(&self, program: &Program, own_files: Vec<PathBuf>, timing: &Timing) -> Result<(Report, u8)> {
        let inputs = || program.files().into_iter().chain(own_files).chain(timing.expected.reference.clone()).collect();
        timing.formats.check(Some(program), &[], inputs)?;
        let make = |device, options| crate::report(device, program, &timing.methods.variants(options)?);
        self.produce(&timing.sampling, &timing.formats, Options::default(), make)
    }

    fn time_suite(&self, suite: Suite, inputs: impl FnOnce() -> Vec<PathBuf>, timing: &Timing) -> Result<(Report, u8)> {
        timing.formats.check(None, &[], || inputs().into_iter().chain(timing.expected.reference.clone()).collect())?;
        let suite = suite.processes(timing.processes);
        let make = |device, options| suite.report(device, &timing.methods.variants(options)?);
        self.produce(&timing.sampling, &timing.formats, Options::default(), make)
    }
}
