//! What each command does.

use super::exit::{DONE, REGRESSION, WORK_FAILED, exit_code, tell_of};
use super::flags::{Formats, Sampling};
use super::grammar::{Cli, Command, CompareArgs, FuzzArgs, InspectArgs, Timing, TuneArgs};
use super::output::{JOURNAL, STORE, print, save};
use super::programs::{kernel_program, op_program, op_with_axis};
use super::stores;
use super::terminal::{ProgressDisplay, tell};
use crate::error::{input, require};
use crate::render::{self, printable};
use crate::results::settings_text;
use crate::sampling::Recording;
use crate::study::{compare_several_reports, doctor, files_of};
use crate::text::{read_text, variable};
use crate::{
    Code, CompareOptions, Device, FuzzOptions, Options, Program, ProgramFile, Report, Time, TuneOptions, Verdict,
};
use anyhow::Result;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::time::Instant;

pub(super) struct Invocation {
    pub words: Vec<String>,
    pub worker: Vec<PathBuf>,
    pub began: Instant,
}

impl Invocation {
    pub fn run(&self, command: Command) -> Result<u8> {
        match command {
            Command::Op(arguments) => self.time(op_program(&arguments)?, None, &arguments.timing),
            Command::Kernel(arguments) => self.time(kernel_program(&arguments)?, None, &arguments.timing),
            Command::Run(arguments) => {
                let mut file = arguments.overrides.open(&arguments.file)?;
                if let Some(store) = &arguments.store {
                    file = stores::with_winner(file, &arguments, store)?;
                }
                let open = file.open_choices();
                if !open.is_empty() {
                    tell(format_args!(
                        "running the first candidate, {}; choose another with -D or --store",
                        settings_text(&open)
                    ));
                }
                self.time(file.program()?, Some(&file), &arguments.timing)
            }
            Command::Lookup(arguments) => stores::lookup(&arguments),
            Command::Merge { store, others } => stores::merge(&store, &others),
            Command::Compare(arguments) => self.compare(&arguments),
            Command::Tune(arguments) => self.tune(&arguments),
            Command::Fuzz(arguments) => self.fuzz(&arguments),
            Command::Inspect(arguments) => inspect(&arguments),
            Command::Devices { json } => devices(json),
            Command::Doctor { device, json } => run_doctor(device.unwrap_or_default(), json),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut <Cli as clap::CommandFactory>::command(), "hiptime", &mut script);
                print(&String::from_utf8_lossy(&script)).map(|()| DONE)
            }
            Command::Worker => Err(crate::serve_as_worker().into()),
        }
    }

    /// Makes a report under a progress bar, prints it, and gives it with the exit code that it calls for.
    fn produce(
        &self,
        sampling: &Sampling,
        formats: &Formats,
        base: Options,
        make: impl FnOnce(Device, Options) -> crate::Result<Report>,
    ) -> Result<(Report, u8)> {
        let (progress, device) = (ProgressDisplay::start(), sampling.device.unwrap_or_default());
        let worker = if variable("HIPTIME_WORKER").is_some() { Vec::new() } else { self.worker.clone() };
        let options =
            Options { worker, control: progress.control.clone(), dump: formats.dump.clone(), ..sampling.over(base) };
        let made = make(device, options);
        let stopped = progress.control.is_stopped();
        drop(progress);
        let made = made?;
        // Comparing saved reports runs nothing, and so takes no time of its own.
        let ran_on_cpu = made.device.device() == Device::Cpu && made.wall_ms > 0.0;
        let report =
            Report { command: self.words.clone(), wall_ms: Time::from(self.began.elapsed()).as_millis(), ..made };
        let was_chosen = device != Device::Auto
            || variable("HIPTIME_DEVICE").is_some()
            || self.words.iter().any(|word| word.starts_with("--devices"));
        if ran_on_cpu && !was_chosen {
            tell("no GPU was found, so this ran on the cpu back end");
        }
        let mut code = exit_code(&report, stopped);
        if let Err(error) = formats.show(&report) {
            code = tell_of(&error);
        }
        Ok((report, code))
    }

    fn time(&self, program: Program, file: Option<&ProgramFile>, timing: &Timing) -> Result<u8> {
        let program = &timing.expected.apply(program, file)?;
        let own_files = file.into_iter().flat_map(ProgramFile::own_files).chain(timing.expected.reference.clone());
        timing.formats.check(Some(program), &[], || program.files().into_iter().chain(own_files).collect())?;
        let make = |device, options| crate::report(device, program, &timing.methods.variants(options)?);
        Ok(self.produce(&timing.sampling, &timing.formats, Options::default(), make)?.1)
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
        for path in new.iter().filter(|_| are_reports || new.len() == 1) {
            if is_report(path)? != are_reports {
                return Err(input!("one file is a report and the other a program; compare two of a kind").into());
            }
        }
        let make = |device, options: Options| {
            if !are_reports {
                let settings = CompareOptions { options, check: *check, strict: *strict, tolerances, jobs: *jobs };
                return crate::compare_files(device, old, new, (&params, &sweep), &settings);
            }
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
        let Some(limit) = arguments.fail_slower.filter(|_| code == DONE) else { return Ok(code) };
        // With no interval, as between two plain loops, the ratio is all that there is to go by.
        let is_sure = |comparison: &crate::Comparison| {
            comparison.verdict != Verdict::Incomparable && comparison.ci95.is_none_or(|[low, _]| low > 1.0)
        };
        let regressions: Vec<_> = report
            .comparisons
            .iter()
            .filter(|comparison| is_sure(comparison) && comparison.ratio > 1.0 + limit / 100.0)
            .collect();
        regressions.iter().for_each(|comparison| tell(format_args!("regression of more than {limit}%: {comparison}")));
        Ok(if regressions.is_empty() { DONE } else { REGRESSION })
    }

    fn tune(&self, arguments: &TuneArgs) -> Result<u8> {
        let TuneArgs { jobs, budget, sample, strict, trials, strategy, objective, no_check, .. } = *arguments;
        let sweep = arguments.overrides.sweep(&arguments.sweep)?;
        let file = arguments.file.as_deref().map(|path| arguments.overrides.open(path)).transpose()?;
        let outputs = [("--t4", &arguments.t4), (JOURNAL, &arguments.journal), (STORE, &arguments.store)];
        let outputs = Vec::from_iter(outputs.into_iter().filter_map(|(option, path)| Some((option, path.clone()?))));
        let (expect, tolerances) = (arguments.expected.buffers()?, arguments.expected.limits.tolerances());
        let reference =
            file.as_ref().zip(arguments.expected.reference.as_ref()).map(|(file, path)| file.reference(path));
        let reference = reference.transpose().map_err(|error| error.within("the reference"))?;
        let tune = TuneOptions {
            expect,
            reference,
            tolerances,
            strict,
            jobs,
            budget,
            sample,
            trials,
            strategy,
            objective,
            no_check,
            sweep,
            compile_only: arguments.arch.clone(),
            ..Default::default()
        };
        let named = arguments.replay.iter().chain(&arguments.expected.reference).cloned();
        let inputs = || file.iter().flat_map(ProgramFile::files).chain(named).chain(tune.files()).collect();
        arguments.formats.check(
            file.as_ref().and_then(|file| file.unchecked_program().ok()).as_ref(),
            &outputs,
            inputs,
        )?;
        let make = |device, options| {
            let (devices, journal) = (arguments.devices.clone(), arguments.journal.clone());
            let tune = TuneOptions { options, devices, journal, store: arguments.store.clone(), ..tune };
            match &file {
                Some(file) => crate::tune_file(device, file, &tune),
                None => Recording::open(arguments.replay.clone().unwrap_or_default())?.tune(&tune),
            }
        };
        let (report, code) = self.produce(&arguments.sampling, &arguments.formats, Options::default(), make)?;
        arguments.t4.iter().try_for_each(|path| save(path, &render::t4(&report)))?;
        if code == WORK_FAILED && report.best.is_none() && report.winners.is_empty() {
            tell(if arguments.compile_only { "error: no candidate compiled" } else { "error: no candidate was right" });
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
    if Code::in_file(path).is_some() {
        return Ok(false);
    }
    let text = read_text(path)?;
    require!(!text.trim().is_empty(), "{} is empty; the command that was to write it may have failed", path.display());
    Ok(text.trim_start().starts_with('{') && !text.contains("\"KernelSpecification\""))
}

fn inspect(InspectArgs { file, arch, entry, compiling, json }: &InspectArgs) -> Result<u8> {
    let code = compiling.code(file)?;
    let kernels = match arch {
        Some(arch) => crate::inspect_for(&code, arch, &Vec::from_iter(entry.iter().map(String::as_str)))?,
        None => crate::inspect(&code)?,
    };
    if kernels.is_empty() && code.is_source() {
        tell("a template has no code until it has an instance; name one, like --entry 'scale<float, 4>'");
    }
    let triton = if code.is_source() { None } else { crate::code::triton::TritonLaunch::beside(file)? };
    print(&if *json {
        format!("{:#}", json!({"kernels": kernels}))
    } else {
        printable(&render::kernels(file, &compiling.words(), &kernels, triton.as_ref()))
    })?;
    Ok(DONE)
}

fn devices(json: bool) -> Result<u8> {
    let listed = crate::devices();
    listed.iter().filter_map(|device| device.as_ref().err()).for_each(|error| tell(format_args!("error: {error}")));
    let found: Vec<_> = listed.iter().flatten().collect();
    print(&if json { format!("{:#}", json!({"devices": found})) } else { render::devices(&found) })?;
    Ok(if found.len() == listed.len() { DONE } else { WORK_FAILED })
}

fn run_doctor(device: Device, json: bool) -> Result<u8> {
    let findings = doctor::survey();
    if json {
        findings
            .iter()
            .filter(|finding| !finding.found)
            .for_each(|finding| tell(format_args!("{}: {}", finding.topic.trim(), finding.detail)));
    } else {
        print(&render::findings(&findings))?;
    }
    let report = {
        let progress = ProgressDisplay::start();
        doctor::examine(device, &Options { control: progress.control.clone(), ..Default::default() })?
    };
    let mut whole = serde_json::to_value(&report)?;
    whole["findings"] = json!(findings);
    print(&if json { format!("{whole:#}") } else { render::timer_errors(&report) })?;
    Ok(DONE)
}
