//! From a command's arguments to its program.

use super::flags::{Expected, sizes, whole};
use super::grammar::{Compiling, KernelArgs, OpArgs, Overrides, RewriteFlags, Work};
use super::terminal::tell;
use crate::error::{Result, input, require};
use crate::expression::{amount, substitute};
use crate::results::settings_text;
use crate::{Argument, BufferSpec, Code, KernelCall, Op, Params, Program, ProgramFile, Rewrite, Sweep};
use std::path::{Path, PathBuf};

/// The point of a sweep that the arguments are read at. With no sweep, braces are plain text.
#[derive(Clone, Copy)]
pub(super) struct At<'a>(pub &'a Params);

impl At<'_> {
    fn text(self, template: &str) -> Result<String> {
        if self.0.is_empty() {
            Ok(template.into())
        } else {
            substitute(template, self.0).map_err(|error| error.within(format_args!("`{template}`")))
        }
    }

    fn parse<T: std::str::FromStr<Err = crate::Error>>(self, template: &str) -> Result<T> {
        self.text(template)?.parse()
    }

    fn flag<T>(self, flag: &str, template: &Option<String>, read: fn(&str) -> Result<T, String>) -> Result<Option<T>> {
        let value = |template: &String| {
            let text = self.text(template)?;
            read(&text).map_err(|cure| input!("invalid value '{text}' for {flag}: {cure}"))
        };
        template.as_ref().map(value).transpose()
    }
}

pub(super) fn sweep_of(axes: &[String]) -> Result<Sweep> {
    axes.iter().try_fold(Sweep::default(), |sweep, axis| sweep.parse_axis(axis))
}

impl Overrides {
    pub fn open(&self, path: &Path) -> Result<ProgramFile> {
        self.set_in(ProgramFile::open(path)?, &|_| true)
    }

    /// Each file takes the params that it has. One that none has is an error.
    pub fn open_all(&self, paths: &[PathBuf]) -> Result<Vec<ProgramFile>> {
        let files = paths.iter().map(ProgramFile::open).collect::<Result<Vec<_>>>()?;
        let is_known = |name: &str| files.iter().any(|file| file.has_param(name));
        files.iter().map(|file| self.set_in(file.clone(), &|name| file.has_param(name) || !is_known(name))).collect()
    }

    fn set_in(&self, written: ProgramFile, applies: &dyn Fn(&str) -> bool) -> Result<ProgramFile> {
        let mut params = self.params.iter().filter(|(name, _)| applies(name));
        let file = params.try_fold(written.clone(), |file, (name, value)| file.set(name, value.as_str()))?;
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
        let sweep = sweep_of(axes)?;
        let point = sweep.points().next().unwrap_or_default();
        let both = self.params.iter().find(|(name, _)| point.contains_key(name));
        both.map_or(Ok(sweep), |(name, _)| Err(input!("`{name}` is both set and swept; give it once")))
    }
}

pub(super) fn op_with_axis(name: &str, axis: Option<i64>) -> Result<Op> {
    let op: Op = name.parse()?;
    Ok(if let Some(axis) = axis { op.axis(axis) } else { op })
}

impl Work {
    fn apply(&self, program: Program, at: At) -> Result<Program> {
        let read = |flag: &str, text: &Option<String>| {
            text.as_ref()
                .map(|text| amount(text, at.0).map_err(|error| error.within(format_args!("{flag} `{text}`"))))
                .transpose()
        };
        Ok(program.with_work(read("--flops", &self.flops)?, read("--bytes", &self.bytes)?))
    }
}

pub(super) fn op_program(arguments: &OpArgs, at: At) -> Result<Program> {
    let axis = at.flag("--axis", &arguments.axis, |text| {
        text.trim().parse().map_err(|_| "write a whole number, like -1".into())
    })?;
    let op = op_with_axis(&at.text(&arguments.op)?, axis)?;
    let inputs = arguments.inputs.iter().map(|text| at.parse(text)).collect::<Result<Vec<BufferSpec>>>()?;
    arguments.work.apply(Program::op(&op, inputs)?, at)
}

impl OpArgs {
    /// For all points of a sweep.
    pub fn name(&self) -> String {
        let axis = self.axis.as_ref().map(|axis| format!("axis={axis}"));
        crate::text::join([&self.op].into_iter().chain(&axis).chain(&self.inputs), " ")
    }
}

impl KernelArgs {
    /// For all points of a sweep.
    pub fn name(&self) -> String {
        self.entry.clone().unwrap_or_else(|| self.file.file_stem().unwrap_or_default().to_string_lossy().into())
    }
}

impl Compiling {
    pub fn code(&self, file: &Path, at: At) -> Result<Code> {
        let mut code = Code::file(file.to_str().map_or(Ok(file.into()), |file| at.text(file).map(PathBuf::from))?)?;
        for define in &self.defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            code = code.define(name, at.text(value)?);
        }
        code = self.includes.iter().fold(code, Code::include);
        for flag in &self.flag {
            code = code.flag(at.text(flag)?);
        }
        self.compile_commands.iter().try_fold(code, Code::with_compile_commands)
    }

    /// As a command line has them.
    pub fn words(&self) -> Vec<String> {
        let defines = self.defines.iter().map(|define| format!("-D{define}"));
        let folders = self.includes.iter().map(|folder| format!("-I{}", folder.display()));
        let flags = self.flag.iter().map(|flag| format!("--flag={flag}"));
        let database = self.compile_commands.iter().map(|path| format!("--compile-commands={}", path.display()));
        defines.chain(folders).chain(flags).chain(database).collect()
    }
}

pub(super) fn kernel_program(arguments: &KernelArgs, at: At) -> Result<Program> {
    let code = arguments.compiling.code(&arguments.file, at)?;
    let mut call =
        KernelCall::new(code).args(arguments.args.iter().map(|text| at.parse(text)).collect::<Result<Vec<_>>>()?);
    if let Some(entry) = &arguments.entry {
        call = call.entry(at.text(entry)?);
    }
    if let Some(blocks) = at.flag("--grid", &arguments.grid, sizes)? {
        call = call.grid(&blocks);
    }
    if let Some(work_items) = at.flag("--global", &arguments.global, sizes)? {
        call = call.global(&work_items);
    }
    if let Some(threads) = at.flag("--block", &arguments.block, sizes)? {
        call = call.block(&threads);
    }
    if let Some(bytes) = at.flag("--shared", &arguments.shared, whole)? {
        call = call.shared(bytes);
    }
    for (name, buffer) in &arguments.symbol {
        call = call.symbol(name, at.parse::<Argument>(buffer)?);
    }
    arguments.work.apply(Program::kernel(call)?, at)
}

impl RewriteFlags {
    pub fn rewrite(&self) -> Rewrite {
        Rewrite {
            entry: self.entry.clone(),
            grid: self.grid.clone(),
            global: self.global.clone(),
            block: self.block.clone(),
            shared: self.shared,
            include: self.include.clone(),
            flags: self.flag.clone(),
        }
    }
}

impl Expected {
    pub fn is_given(&self) -> bool {
        !self.expect.is_empty() || self.reference.is_some() || self.limits.tolerances().are_given()
    }

    pub fn buffers(&self, at: At) -> Result<Vec<(String, BufferSpec)>> {
        self.expect.iter().map(|(name, text)| Ok((name.clone(), at.parse(text)?))).collect()
    }

    /// The flags come before what the program's `file` says.
    pub fn apply(&self, mut program: Program, file: Option<&ProgramFile>, at: At) -> Result<Program> {
        if let Some(path) = &self.reference {
            let reference = match (file, Op::in_place_of_file(path), Code::in_file(path)) {
                (Some(file), ..) => file.reference(path),
                (None, Some(op), _) => program.as_op(&op?),
                (None, None, Some(code)) => program.with_code(code),
                (None, None, None) => {
                    let file = ProgramFile::open(path)?;
                    let shared = at.0.clone().into_iter().filter(|(name, _)| file.has_param(name)).collect();
                    file.at(&shared)?.unchecked_program()
                }
            };
            program = program.reference(reference.map_err(|error| error.within("the reference"))?);
        }
        for (name, values) in self.buffers(at)? {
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
