//! What each command does.

use super::describing::{devices, doctor, inspect};
use super::exit::{DONE, WORK_FAILED, tell_of_gate};
use super::grammar::{Cli, Command, CompareArgs, FuzzArgs, TuneArgs};
use super::invocation::Invocation;
use super::output::{JOURNAL, STORE, print, save, tell_not_written};
use super::programs::{At, kernel_program, op_program, op_with_axis};
use super::stores;
use super::terminal::{stopping_signal, tell};
use crate::error::{input, require};
use crate::render;
use crate::sampling::Recording;
use crate::study::{compare_several_reports, files_of};
use crate::text::{is_json, read_text};
use crate::workload::mxr::is_compiled_program;
use crate::{Code, CompareOptions, FuzzOptions, Op, Options, Params, ProgramFile, Report, TuneOptions};
use anyhow::Result;
use std::path::Path;

impl Invocation {
    pub fn run(&self, command: Command) -> Result<u8> {
        match command {
            Command::Op(op) => self.time_arguments(op.name(), |at| op_program(&op, at), &op.timing),
            Command::Kernel(kernel) => {
                self.time_arguments(kernel.name(), |at| kernel_program(&kernel, at), &kernel.timing)
            }
            Command::Run(arguments) => self.time_files(&arguments),
            Command::Lookup(arguments) => stores::lookup(&arguments),
            Command::Merge { store, others } => stores::merge(&store, &others),
            Command::Compare(arguments) => self.compare(&arguments),
            Command::Tune(arguments) => self.tune(&arguments),
            Command::Trace(arguments) => self.trace(arguments),
            Command::Capture(arguments) => self.capture(arguments),
            Command::Fuzz(arguments) => self.fuzz(&arguments),
            Command::Inspect(arguments) => inspect(&arguments),
            Command::Convert { file, out } => print(&ProgramFile::convert(file, out)?.to_string_lossy()).map(|()| DONE),
            Command::Devices { json } => devices(json),
            Command::Doctor { device, json } => doctor(device.unwrap_or_default(), json),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut <Cli as clap::CommandFactory>::command(), "hiptime", &mut script);
                print(&String::from_utf8_lossy(&script)).map(|()| DONE)
            }
            Command::Worker => Err(crate::serve_as_worker().into()),
        }
    }

    fn compare(&self, arguments: &CompareArgs) -> Result<u8> {
        let CompareArgs { old, new, check, strict, jobs, .. } = arguments;
        let paths = || [old].into_iter().chain(new);
        arguments.formats.check(None, &[], || paths().flat_map(|path| files_of(path)).collect())?;
        let sweep = arguments.overrides.sweep(&arguments.sweep)?;
        let params =
            arguments.overrides.params.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect();
        let tolerances = arguments.limits.tolerances();
        let are_reports = is_report(old)?;
        // Among several new programs, a file that is none is only that candidate's failure.
        if are_reports || new.len() == 1 {
            for path in new {
                if is_report(path)? != are_reports {
                    return Err(input!("one file is a report and the other a program; compare two of a kind").into());
                }
            }
        }
        let make = |device, options: Options| {
            if !are_reports {
                let settings = CompareOptions {
                    options,
                    check: *check,
                    no_check: arguments.no_check,
                    strict: *strict,
                    tolerances,
                    jobs: *jobs,
                    rewrite: arguments.rewrite.rewrite(),
                };
                return crate::compare_files(device, old, new, (&params, &sweep), &settings);
            }
            require!(
                !options.explain && !options.accesses,
                "saved reports cannot be explained; give that flag to the run that makes them"
            );
            require!(
                options.clock.is_default() && options.sustain.is_none(),
                "saved reports are not measured again; give --clock or --sustain to the runs that make them"
            );
            require!(arguments.rewrite.rewrite() == Default::default(), "saved reports have no launch to change");
            require!(params.is_empty(), "-D does not apply to saved reports");
            require!(arguments.sweep.is_empty(), "--sweep does not apply to saved reports");
            require!(
                !check && !strict && !tolerances.are_given(),
                "saved reports have no outputs to check; compare the programs"
            );
            let labelled = new.iter().map(|path| Ok((path.display().to_string(), Report::load(path)?)));
            compare_several_reports(
                &Report::load(old)?,
                &labelled.collect::<crate::Result<Vec<_>>>()?,
                options.precision,
            )
        };
        let (report, code) = self.produce(&arguments.sampling, &arguments.formats, Options::default(), make)?;
        match arguments.fail_slower {
            Some(limit) if code == DONE => Ok(tell_of_gate(&report.gate(limit))),
            _ => Ok(code),
        }
    }

    fn tune(&self, arguments: &TuneArgs) -> Result<u8> {
        let TuneArgs { jobs, budget, sample, strict, trials, strategy, objective, no_check, .. } = *arguments;
        let sweep = arguments.overrides.sweep(&arguments.sweep)?;
        let folder = arguments.file.as_deref().filter(|path| path.is_dir());
        let file = match (&arguments.file, &arguments.expected.reference) {
            (Some(path), None) if folder.is_none() => Some(arguments.overrides.open(path)?),
            (Some(path), Some(reference)) if folder.is_none() => {
                Some(arguments.overrides.open(path)?.with_reference(reference))
            }
            _ => None,
        };
        if folder.is_some() && (arguments.expected.reference.is_some() || !arguments.overrides.params.is_empty()) {
            return Err(input!("the candidates in a folder are checked against each other, and have no params").into());
        }
        let outputs = [("--t4", &arguments.t4), (JOURNAL, &arguments.journal), (STORE, &arguments.store)];
        let outputs = Vec::from_iter(outputs.into_iter().filter_map(|(option, path)| Some((option, path.clone()?))));
        let expect = arguments.expected.buffers(At(&Params::new()))?;
        let tolerances = arguments.expected.limits.tolerances();
        let tune = TuneOptions {
            expect,
            export_migraphx: arguments.export_migraphx.clone(),
            migraphx_format: arguments.migraphx_format,
            tolerances,
            strict,
            jobs,
            budget,
            sample,
            trials,
            strategy,
            objective,
            no_check,
            majority: arguments.majority,
            sweep,
            compile_only: arguments.sampling.arch.clone().filter(|_| arguments.compile_only),
            ..Default::default()
        };
        let named = arguments.replay.iter().chain(&arguments.expected.reference).cloned();
        let inputs = || file.iter().flat_map(ProgramFile::files).chain(named).chain(tune.files()).collect();
        arguments.formats.check(
            file.as_ref().and_then(|file| file.unchecked_program().ok()).as_ref(),
            &outputs,
            inputs,
        )?;
        let make = |device, options: Options| {
            let options = Options { arch: options.arch.filter(|_| !arguments.compile_only), ..options };
            let devices = arguments.devices.clone();
            let journal = arguments.journal.clone();
            let tune = TuneOptions { options, devices, journal, store: arguments.store.clone(), ..tune };
            match (&file, folder) {
                (Some(file), _) => crate::tune_file(device, file, &tune),
                (_, Some(folder)) => crate::tune_folder(device, folder, &tune),
                _ if tune.options.explain => Err(input!("a recording has no device to explain its times by")),
                _ => Recording::open(arguments.replay.clone().unwrap_or_default())?.tune(&tune),
            }
        };
        let (report, code) = self.produce(&arguments.sampling, &arguments.formats, Options::default(), make)?;
        match &arguments.t4 {
            Some(path) if stopping_signal().is_some() => tell_not_written(path),
            Some(path) => save(path, &render::t4(&report))?,
            None => {}
        }
        if code == WORK_FAILED && report.best.is_none() && report.winners.is_empty() {
            match report.results.iter().find(|result| result.status == crate::Status::Inconclusive) {
                Some(result) => tell(format_args!("error: {}", result.error.as_deref().unwrap_or_default())),
                None if arguments.compile_only => tell("error: no candidate compiled"),
                None => tell("error: no candidate was right"),
            }
        }
        Ok(code)
    }

    fn fuzz(&self, arguments: &FuzzArgs) -> Result<u8> {
        arguments.formats.check(None, &[], Vec::new)?;
        let usual = FuzzOptions::default();
        let make = |device, options| {
            require!(arguments.formats.dump.is_none(), "fuzz saves no buffers; add --dump to a case's own command");
            let dtypes =
                arguments.dtypes.as_slice().try_into().map_err(|_| input!("--dtypes takes two types, like f32,i32"))?;
            let ops = arguments
                .ops
                .iter()
                .map(|name| op_with_axis(name, arguments.axis))
                .collect::<crate::Result<Vec<_>>>()?;
            let ops = if ops.is_empty() { usual.ops.clone() } else { ops };
            crate::fuzz(
                device,
                &FuzzOptions { ops, cases: arguments.cases, max_elements: arguments.max_elements, dtypes, options },
            )
        };
        Ok(self.produce(&arguments.sampling, &arguments.formats, usual.options.clone(), make)?.1)
    }
}

fn is_report(path: &Path) -> crate::Result<bool> {
    if Code::in_file(path).is_some() || Op::in_place_of_file(path).is_some() || is_compiled_program(path) {
        return Ok(false);
    }
    let text = read_text(path)?;
    require!(!text.trim().is_empty(), "{} is empty; the command that was to write it may have failed", path.display());
    Ok(is_json(&text) && !text.contains("\"KernelSpecification\""))
}
