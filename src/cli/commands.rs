//! What each command does.

use super::exit::{DONE, REGRESSION, WORK_FAILED, exit_code, tell_of};
use super::flags::{Formats, Sampling};
use super::grammar::{Cli, Command, CompareArgs, FuzzArgs, KernelArgs, OpArgs, Overrides, Timing, TuneArgs};
use super::output::{JOURNAL, print, save};
use super::terminal::{ProgressDisplay, tell};
use crate::error::{input, require};
use crate::render::{self, printable};
use crate::sampling::Recording;
use crate::study::doctor;
use crate::text::{read_text, variable};
use crate::{
    Argument, BufferSpec, Code, Device, FuzzOptions, KernelCall, Op, Options, Program, ProgramFile, Report, Time,
    TuneOptions, Verdict,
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
            Command::Op(arguments) => self.time(&op_program(&arguments)?, None, &arguments.timing),
            Command::Kernel(arguments) => self.time(&kernel_program(&arguments)?, None, &arguments.timing),
            Command::Run(arguments) => self.time(
                &arguments.overrides.open(&arguments.file)?.program()?,
                Some(&arguments.file),
                &arguments.timing,
            ),
            Command::Compare(arguments) => self.compare(&arguments),
            Command::Tune(arguments) => self.tune(&arguments),
            Command::Fuzz(arguments) => self.fuzz(&arguments),
            Command::Inspect { file, json } => inspect(&file, json),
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

    fn time(&self, program: &Program, file: Option<&PathBuf>, timing: &Timing) -> Result<u8> {
        timing.formats.check(Some(program), &[], || program.files().into_iter().chain(file.cloned()).collect())?;
        let make = |device, options| crate::report(device, program, &timing.methods.variants(options)?);
        Ok(self.produce(&timing.sampling, &timing.formats, Options::default(), make)?.1)
    }

    fn compare(&self, arguments: &CompareArgs) -> Result<u8> {
        let is_report = |path: &Path| {
            let text = read_text(path)?;
            require!(
                !text.trim().is_empty(),
                "{} is empty; the command that was to write it may have failed",
                path.display()
            );
            Ok(text.trim_start().starts_with('{'))
        };
        arguments.formats.check(None, &[], || {
            let read =
                |path: &PathBuf| ProgramFile::open(path).map_or_else(|_| vec![path.clone()], |file| file.files());
            [&arguments.old, &arguments.new].into_iter().flat_map(read).collect()
        })?;
        let make = |device, options: Options| match (is_report(&arguments.old)?, is_report(&arguments.new)?) {
            (true, true) => {
                require!(arguments.overrides.params.is_empty(), "-D does not apply to saved reports");
                crate::compare_reports(
                    &Report::load(&arguments.old)?,
                    &Report::load(&arguments.new)?,
                    options.precision,
                )
            }
            (false, false) => {
                let [old, new] = arguments.overrides.open_both([&arguments.old, &arguments.new])?;
                crate::compare(device, &old, &new, &options)
            }
            _ => Err(input!("one file is a report and the other a program; compare two of a kind")),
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
        let TuneArgs { jobs, budget, sample, .. } = *arguments;
        let file = arguments.file.as_deref().map(|path| arguments.overrides.open(path)).transpose()?;
        let outputs = [("--t4", &arguments.t4), (JOURNAL, &arguments.journal)];
        let outputs = Vec::from_iter(outputs.into_iter().filter_map(|(option, path)| Some((option, path.clone()?))));
        let inputs = || file.iter().flat_map(ProgramFile::files).chain(arguments.replay.clone()).collect();
        arguments.formats.check(file.as_ref().and_then(|file| file.program().ok()).as_ref(), &outputs, inputs)?;
        let make = |device, options| {
            let (devices, journal) = (arguments.devices.clone(), arguments.journal.clone());
            let tune = TuneOptions { options, jobs, devices, journal, budget, sample, ..Default::default() };
            match &file {
                Some(file) => crate::tune_file(device, file, &tune),
                None => crate::study::replay(&Recording::open(arguments.replay.clone().unwrap_or_default())?, &tune),
            }
        };
        let (report, code) = self.produce(&arguments.sampling, &arguments.formats, Options::default(), make)?;
        arguments.t4.iter().try_for_each(|path| save(path, &render::t4(&report)))?;
        if code == WORK_FAILED && report.best.is_none() {
            tell("error: no candidate was right");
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

impl Overrides {
    fn open(&self, path: &Path) -> crate::Result<ProgramFile> {
        self.params.iter().try_fold(ProgramFile::open(path)?, |file, (name, value)| file.set(name, value.as_str()))
    }

    /// A param needs to be in only one of the two.
    fn open_both(&self, paths: [&PathBuf; 2]) -> crate::Result<[Program; 2]> {
        let (mut old, mut new) = (ProgramFile::open(paths[0])?, ProgramFile::open(paths[1])?);
        for (name, value) in &self.params {
            if old.has_param(name) || !new.has_param(name) {
                old = old.set(name, value.as_str())?;
            }
            if new.has_param(name) {
                new = new.set(name, value.as_str())?;
            }
        }
        Ok([old.program()?, new.program()?])
    }
}

fn op_with_axis(name: &str, axis: Option<i64>) -> crate::Result<Op> {
    let op: Op = name.parse()?;
    Ok(if let Some(axis) = axis { op.axis(axis) } else { op })
}

fn op_program(arguments: &OpArgs) -> crate::Result<Program> {
    let op = op_with_axis(&arguments.op, arguments.axis)?;
    Program::op(&op, arguments.inputs.iter().map(|text| text.parse()).collect::<crate::Result<Vec<BufferSpec>>>()?)
}

fn kernel_program(arguments: &KernelArgs) -> crate::Result<Program> {
    let mut code = Code::file(&arguments.file)?;
    for define in &arguments.defines {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        code = code.define(name, value);
    }
    code = arguments.flag.iter().fold(arguments.includes.iter().fold(code, Code::include), Code::flag);
    let mut call =
        KernelCall::new(code).args(arguments.args.iter().map(|text| text.parse()).collect::<crate::Result<Vec<_>>>()?);
    if let Some(entry) = &arguments.entry {
        call = call.entry(entry);
    }
    if let Some(blocks) = &arguments.grid {
        call = call.grid(blocks);
    }
    if let Some(work_items) = &arguments.global {
        call = call.global(work_items);
    }
    if let Some(threads) = &arguments.block {
        call = call.block(threads);
    }
    if let Some(bytes) = arguments.shared {
        call = call.shared(bytes);
    }
    for (name, buffer) in &arguments.symbol {
        call = call.symbol(name, buffer.parse::<Argument>()?);
    }
    Program::kernel(call)
}

fn inspect(file: &Path, json: bool) -> Result<u8> {
    let kernels = crate::inspect(&Code::file(file)?)?;
    let triton = crate::code::triton::TritonLaunch::beside(file)?;
    print(&if json {
        format!("{:#}", json!({"kernels": kernels}))
    } else {
        printable(&render::kernels(file, &kernels, triton.as_ref()))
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
