//! From a command's arguments to its program.

use super::flags::Expected;
use super::grammar::{Compiling, KernelArgs, OpArgs, Overrides};
use super::terminal::tell;
use crate::error::{Result, input, require};
use crate::results::settings_text;
use crate::{Argument, BufferSpec, Code, KernelCall, Op, Program, ProgramFile, Sweep};
use std::path::Path;

impl Overrides {
    pub fn open(&self, path: &Path) -> Result<ProgramFile> {
        let written = ProgramFile::open(path)?;
        let file =
            self.params.iter().try_fold(written.clone(), |file, (name, value)| file.set(name, value.as_str()))?;
        let left = file.sizes_left_behind(&written);
        if !left.is_empty() {
            tell(format_args!(
                "warning: ProblemSize is changed, and the kernel still has {}; set those that are sizes with -D too",
                settings_text(&left)
            ));
        }
        Ok(file)
    }

    pub fn sweep(&self, axes: &[String]) -> Result<Sweep> {
        let sweep = axes.iter().try_fold(Sweep::default(), |sweep, axis| sweep.parse_axis(axis))?;
        let point = sweep.points().next().unwrap_or_default();
        let both = self.params.iter().find(|(name, _)| point.contains_key(name));
        both.map_or(Ok(sweep), |(name, _)| Err(input!("`{name}` is both set and swept; give it once")))
    }
}

pub(super) fn op_with_axis(name: &str, axis: Option<i64>) -> Result<Op> {
    let op: Op = name.parse()?;
    Ok(if let Some(axis) = axis { op.axis(axis) } else { op })
}

pub(super) fn op_program(arguments: &OpArgs) -> Result<Program> {
    let op = op_with_axis(&arguments.op, arguments.axis)?;
    Program::op(&op, arguments.inputs.iter().map(|text| text.parse()).collect::<Result<Vec<BufferSpec>>>()?)
}

impl Compiling {
    pub fn code(&self, file: &Path) -> Result<Code> {
        let mut code = Code::file(file)?;
        for define in &self.defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            code = code.define(name, value);
        }
        Ok(self.flag.iter().fold(self.includes.iter().fold(code, Code::include), Code::flag))
    }

    /// As a command line has them.
    pub fn words(&self) -> Vec<String> {
        let defines = self.defines.iter().map(|define| format!("-D{define}"));
        let folders = self.includes.iter().map(|folder| format!("-I{}", folder.display()));
        defines.chain(folders).chain(self.flag.iter().map(|flag| format!("--flag={flag}"))).collect()
    }
}

pub(super) fn kernel_program(arguments: &KernelArgs) -> Result<Program> {
    let code = arguments.compiling.code(&arguments.file)?;
    let mut call =
        KernelCall::new(code).args(arguments.args.iter().map(|text| text.parse()).collect::<Result<Vec<_>>>()?);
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

impl Expected {
    pub fn buffers(&self) -> Result<Vec<(String, BufferSpec)>> {
        self.expect.iter().map(|(name, text)| Ok((name.clone(), text.parse()?))).collect()
    }

    /// The flags come before what the program's `file` says.
    pub fn apply(&self, mut program: Program, file: Option<&ProgramFile>) -> Result<Program> {
        if let Some(path) = &self.reference {
            let reference = match (file, Code::in_file(path)) {
                (Some(file), _) => file.reference(path),
                (None, Some(code)) => program.with_code(code),
                (None, None) => ProgramFile::open(path)?.unchecked_program(),
            };
            program = program.reference(reference.map_err(|error| error.within("the reference"))?);
        }
        for (name, values) in self.buffers()? {
            program = program.expect(name, values);
        }
        let tolerances = self.limits.tolerances();
        require!(
            program.checking.is_asked() || !tolerances.are_given(),
            "there is nothing to hold the outputs against; give --expect or --reference with the tolerance"
        );
        Ok(program.tolerances(&tolerances))
    }
}
